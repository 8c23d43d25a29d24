"""The types of single values in requests and responses."""

from typing import Annotated, Literal

from fastapi import Depends, Path, Query
from pydantic import BeforeValidator, GetPydanticSchema
from pydantic_core.core_schema import literal_schema

from reidserve.datasets.records import Name
from reidserve.matching.builtin import BUILTIN
from reidserve.matching.presets import PRESET_NAMES
from reidserve.service.lookup import NUMBER
from reidserve.storage.paging import PageRequest

Id = Annotated[str, BeforeValidator(str)]
"""An id in a response. The database counts them, and users treat them as text."""

PresetName = Annotated[str, GetPydanticSchema(lambda *_: literal_schema([*PRESET_NAMES]))]
MethodName = Annotated[str, GetPydanticSchema(lambda *_: literal_schema([*PRESET_NAMES, *BUILTIN]))]

GalleryName = Annotated[Name, Path(description="The gallery's name.", examples=["lobby"])]


async def _page_request(
    cursor: Annotated[
        str | None, Query(pattern=f"^{NUMBER}$", description="`next_cursor` of the page before.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")] = 100,
    order: Literal["oldest", "newest"] = "oldest",
) -> PageRequest:
    return PageRequest(int(cursor or 0), limit, newest_first=order == "newest")


Paging = Annotated[PageRequest, Depends(_page_request)]
