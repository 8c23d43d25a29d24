"""Queries for a list of ids that is bound as one parameter.

Binding the ids one by one makes a new statement each time, which takes as long as running it.
"""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

_LISTED = sa.func.json_each(sa.bindparam("ids", type_=sa.JSON)).table_valued("value")
_ARRAY = sa.bindparam("ids", type_=sa.ARRAY(sa.BigInteger))


class ByIds:
    """A query, narrowed to the rows whose `column` is among the ids."""

    def __init__(self, query: sa.Select[*tuple[Any, ...]], column: sa.ColumnElement[int]) -> None:
        self._by_dialect = {
            "sqlite": query.where(column.in_(sa.select(_LISTED.c.value))),
            "postgresql": query.where(column == sa.any_(_ARRAY)),
        }

    def rows(
        self, connection: sa.Connection, ids: Sequence[int], **parameters: Any
    ) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        query = self._by_dialect[connection.dialect.name]
        return connection.execute(query, {"ids": ids, **parameters}).all()
