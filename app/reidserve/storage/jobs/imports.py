"""The archive that an import reads, and the summary that it leaves."""

from functools import partial
from typing import IO, Any

import sqlalchemy as sa

from reidserve.storage.tables import archive_parts, import_summaries

_PART_BYTES = 4 * 2**20


def add_archive(connection: sa.Connection, job_id: int, gallery_id: int, stream: IO[bytes]) -> None:
    """Keep an archive until `jobs.finish`."""
    stream.seek(0)
    insert = archive_parts.insert().values(job_id=job_id, gallery_id=gallery_id)
    for number, content in enumerate(iter(partial(stream.read, _PART_BYTES), b"")):
        connection.execute(insert, {"number": number, "content": content})


def copy_archive(connection: sa.Connection, job_id: int, target: IO[bytes]) -> None:
    query = sa.select(archive_parts.c.content).filter_by(job_id=job_id)
    ordered = query.order_by(archive_parts.c.number).execution_options(yield_per=1)
    target.writelines(connection.scalars(ordered))


def add_summary(
    connection: sa.Connection,
    job_id: int,
    gallery_id: int,
    figures: dict[str, Any],
    names_people: bool = True,
) -> None:
    """Without `names_people`, the summary holds no names, and erasure leaves it as it is."""
    row = {"job_id": job_id, "gallery_id": gallery_id, "summary": figures}
    names_people = names_people and any(figures[part] for part in ("skipped", "names", "notes"))
    connection.execute(import_summaries.insert(), row | {"lists_files": names_people})


def summary(connection: sa.Connection, job_id: int) -> dict[str, Any] | None:
    query = sa.select(import_summaries.c.summary).filter_by(job_id=job_id)
    return connection.execute(query).scalar()
