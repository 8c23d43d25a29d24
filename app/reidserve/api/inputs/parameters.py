"""The path and query parameters that several routes share."""

from typing import Annotated, Literal

from fastapi import Depends, Path, Query

from reidserve.datasets.records import Name
from reidserve.service.lookup import NUMBER
from reidserve.storage.paging import PageRequest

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
