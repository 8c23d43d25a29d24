"""The choices of an import, which are the same by HTTP, in the client and on the command line."""

from typing import Literal, TypedDict

from pydantic import BaseModel, ConfigDict, Field

from reidserve.datasets.records import Name
from reidserve.imaging.boxes import BoxFormat

LabelSource = Literal["auto", "paths", "none"]
SheetBoxes = Literal[BoxFormat, "none"]


class ImportOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    labels: LabelSource = Field(
        default="auto",
        description="`auto` reads a sheet if there is one, else the paths. `paths` ignores any "
        "sheet, and takes folders of one name for one person. `none` reads no labels.",
    )
    pattern: Name | None = Field(
        default=None,
        description="Where the paths hold the labels. Any sheet is then ignored.",
        examples=["{camera}/{identity}/{track}/*"],
    )
    time_format: Name | None = Field(
        default=None,
        description="How times are written, if not as ISO 8601 or Unix time.",
        examples=["%d/%m/%Y %H:%M"],
    )
    box_format: SheetBoxes | None = Field(
        default=None,
        description="How the sheet writes boxes. `none` if the files are crops already.",
    )
    encoding: Name | None = Field(
        default=None,
        description="The encoding of the archive's names and of a CSV, if it is not UTF-8.",
        examples=["cp850"],
    )
    sheet_encoding: Name | None = Field(
        default=None,
        description="The CSV's encoding, if it differs from the names'.",
        examples=["cp1252"],
    )
    relabel: bool = Field(
        default=False, description="Give images that are stored already the labels of this import."
    )
    detect: bool = Field(
        default=False, description="The files are whole frames. Store each person found in them."
    )


DEFAULT_OPTIONS = ImportOptions()


class MoreOptions(TypedDict, total=False):
    """The client's keywords for the options after `labels` and `time_format`."""

    pattern: str | None
    box_format: SheetBoxes | None
    encoding: str | None
    sheet_encoding: str | None
    relabel: bool
    detect: bool
