"""A typed record for each kind of job and chunk, which is stored as JSON beside its `kind`.

Stored jobs outlive a release. So never rename a kind or a field, and give a new field a default.
Galleries, images and models are given by id.
"""

from typing import ClassVar

from pydantic import BaseModel, Field

from reidserve.datasets.importing.options import ImportOptions
from reidserve.records.jobs import JobKind


class JobArguments(BaseModel):
    """What a job was asked to do. Each direct subclass in this file is a kind of job."""

    kind: ClassVar[JobKind]


class TrainArguments(JobArguments):
    """Train a model on `galleries`, then switch those in `activate_on` to it."""

    kind = "train"
    galleries: list[int]
    preset: str
    activate_on: list[int]
    shared_identities: bool
    force: bool
    fine_tune: bool


class SwitchArguments(JobArguments):
    """Switch the one gallery in `activate_on` to the model in the job's `model_id`."""

    kind = "switch"
    activate_on: list[int]


class EvaluateArguments(JobArguments):
    """Evaluate a preset or a built-in model on random splits of a gallery's people."""

    kind = "evaluate"
    gallery: int
    preset: str
    splits: int


class ImportArguments(JobArguments, ImportOptions):
    """Import the archive that is stored with the job into a gallery."""

    kind = "import"
    gallery: int
    image_count: int | None = None


class VideoArguments(JobArguments):
    """Import the files of an `upload` as a gallery's `video`, from where that was last stopped."""

    kind = "video"
    gallery: int
    video: int
    upload: str
    seconds: float | None
    """The length that the file states."""
    tracks_before: int
    """How many earlier jobs have stored, like `images_before`."""
    images_before: int


class Chunk(BaseModel):
    """A piece of a job that any worker may take. Each direct subclass in this file is a kind."""

    kind: ClassVar[str]
    content: bytes = Field(default=b"", exclude=True, repr=False)
    """Bulky input, which has a column of its own."""


class DescribeStored(Chunk):
    """Store a model's vectors for some `images` of `galleries`."""

    kind = "describe stored"
    model: str
    galleries: list[int]
    images: list[int]


class DescribeFiles(Chunk):
    """Return a model's vectors for the files, of `sizes` bytes, that are joined in `content`."""

    kind = "describe files"
    model: str
    sizes: list[int]


JOB_RECORDS = {record.kind: record for record in JobArguments.__subclasses__()}
CHUNK_RECORDS = {record.kind: record for record in Chunk.__subclasses__()}
