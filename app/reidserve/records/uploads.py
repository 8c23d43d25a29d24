"""What became of uploaded files."""

from pydantic import Field

from reidserve.records.base import Id, Reply
from reidserve.records.galleries import Labelled
from reidserve.records.search import Notice


class Receipt(Reply):
    """What became of one file. It has either an `id` or an `error`."""

    filename: str
    id: Id | None = None
    error: str | None = None
    existing: bool = Field(default=False, description="True if its `upload_key` was there already.")
    warnings: list[Notice] = Field(default=[], description="If the crop is poor. It is stored.")
    file_index: int | None = Field(default=None, description="With `detect`: its file, from 0.")
    box: tuple[int, int, int, int] | None = Field(
        default=None, description="With `detect`: where the person was found."
    )


class Receipts(Reply):
    """The answer to an upload."""

    items: list[Receipt] = Field(
        description="In the order of the files.",
        examples=[
            [
                {"filename": "0001.jpg", "id": "17"},
                {"filename": "0002.jpg", "error": "The file is empty. Send the image's bytes."},
            ]
        ],
    )


class StoredKeys(Reply):
    """The upload keys that a gallery holds, of those asked about."""

    ids: dict[str, Id] = Field(description="The image of each key that the gallery holds.")


class StoredLabels(Labelled):
    """The labels of the image that is stored under an upload key."""

    upload_key: str


class OtherLabels(Reply):
    """The stored labels that differ from those of an import."""

    differing: dict[str, StoredLabels] = Field(
        description="By upload key, the labels that each differing image had before this call."
    )
