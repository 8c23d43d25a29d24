"""What an index is told, what it is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple, Protocol

from reidserve.arrays import Bools, Floats, Halves, Ints

GroupBy = Literal["identity", "track"]


class Projection(Protocol):
    """What an index needs of a model. An index vector ends in the image's own term."""

    @property
    def reduction_id(self) -> str: ...

    @property
    def dimension(self) -> int: ...

    @property
    def index_dimension(self) -> int: ...

    def index_vectors(self, vectors: Halves) -> Floats: ...

    def index_query(self, shots: Halves) -> Floats: ...


class Entry(NamedTuple):
    """An image as the index knows it."""

    id: int
    identity_id: int | None = None
    camera: str | None = None
    track_id: str | None = None
    captured_at: datetime | None = None


@dataclass(frozen=True)
class Filters:
    """Which images may be results. One of unknown time passes no limit on time."""

    cameras: Sequence[str] = ()
    excluded_cameras: Sequence[str] = ()
    captured_from: datetime | None = None
    captured_before: datetime | None = None
    metadata: Mapping[str, Any] | None = None
    """Entries that an image's metadata must hold. The database resolves this one."""
    excluded_image_id: int | None = None


@dataclass(frozen=True)
class Selection:
    """What a search asks of the index."""

    top_k: int
    shortlist: int
    """How many images the ranking sees."""
    scored_whole: int
    """Up to this many eligible images are all handed over, without a scan."""
    depth: int
    """How many results a tail reaches to. It is fixed, so that `top_k` never changes the order."""
    filters: Filters = Filters()
    group_by: GroupBy | None = None


@dataclass(frozen=True)
class Searched:
    """Everyone who passed the filters. A person is an identity, else a track, else one image."""

    people: int
    images: int
    """Nobody counts with more images than nine in ten people have at most."""
    sample: Ints
    """The id of the first image of each of a few people, evenly spread."""


@dataclass(frozen=True)
class Hits:
    """The shortlist, and after it the tail, each in the order of ids."""

    ids: Ints
    groups: Ints
    """Equal for images that count as one result."""
    shortlisted: int
    persons: Ints
    """Equal for the images of one identity, or else of one track."""
    named: Bools
    """Which images have an identity."""
    searched: Searched
    unknown_cameras: Sequence[str]
    """Those that the filters name, and that the gallery has no image of."""
