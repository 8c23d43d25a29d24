"""The records that go into an index, and those of a search and its result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple, Protocol

from reidserve.arrays import Bools, Floats, Halves, Ints

GroupBy = Literal["identity", "track"]


class Projection(Protocol):
    """What an index needs of a model: vectors whose inner product approximates its score."""

    @property
    def reduction_id(self) -> str: ...

    @property
    def dimension(self) -> int:
        """The length of a stored descriptor."""

    @property
    def index_dimension(self) -> int: ...

    @property
    def term_count(self) -> int: ...

    def terms(self, vectors: Halves) -> Floats:
        """The parts of the images' exact scores that no probe changes, (images, term_count)."""

    def index_vectors(self, vectors: Halves, terms: Floats) -> Floats:
        """(images, dimension) to (images, index_dimension). The last column is a bias."""

    def index_query(self, shots: Halves) -> Floats:
        """(shots, dimension) of one probe to (index_dimension,)."""


class Entry(NamedTuple):
    """An image's id, and the labels that searches filter and group by."""

    id: int
    identity_id: int | None = None
    camera: str | None = None
    track: int | None = None
    captured_at: datetime | None = None
    created_at: datetime | None = None


@dataclass(frozen=True)
class Filters:
    """Which images may be results. An image without a time fails any filter on time."""

    cameras: Sequence[str] = ()
    excluded_cameras: Sequence[str] = ()
    captured_from: datetime | None = None
    captured_before: datetime | None = None
    metadata: Mapping[str, Any] | None = None
    """Entries that an image's metadata must hold. The database resolves this one."""
    created_after: datetime | None = None
    excluded_image_id: int | None = None
    excluded_track: int | None = None


@dataclass(frozen=True)
class Selection:
    """What a search asks of the index."""

    top_k: int
    shortlist: int
    """How many tracks the ranking sees. An image without a track counts as one."""
    scored_whole: int
    """Up to this many eligible images, or else tracks, are all handed over."""
    depth: int
    """How many results the shortlist and tail hold together.

    It is fixed, so that `top_k` never changes the order.
    """
    filters: Filters = Filters()
    group_by: GroupBy | None = None


@dataclass(frozen=True)
class Population:
    """Everyone who passed the filters. A person is an identity, else a track, else one image."""

    people: int
    sightings: int
    """The number of tracks, and of images that have none."""
    images: int
    """The number of sightings, with each person's count capped at the 90th percentile."""
    sample: Ints
    """The id of the first image of each of a few people, evenly spread."""


@dataclass(frozen=True)
class TrackFrames:
    """Two frames of each hit's track, as image ids, (hits,). An image without a track is both."""

    shown: Ints
    """The result's own image. With `group_by`, it is the track's frame most like the probe."""
    shown_terms: Floats
    typical: Ints
    """The frame whose score is the track's. With `group_by`, these are the hits themselves."""
    typical_terms: Floats


@dataclass(frozen=True)
class Hits:
    """The shortlist, then a tail of further results. Each is in the order of the shown ids.

    Every array but `terms` is (images,).
    """

    ids: Ints
    groups: Ints
    """Equal for images that count as one result."""
    shortlisted: int
    """How many of the images belong to the shortlist."""
    persons: Ints
    """Equal for the images of one identity, or else of one track."""
    named: Bools
    """Which images have an identity."""
    searched: Population
    terms: Floats
    """The own terms of the images and then of `searched.sample`, (images + sample, term count)."""
    unknown_cameras: Sequence[str]
    """Cameras that the filters name, and that the gallery has no image from."""
    tracks: TrackFrames | None = None
    """None if no track has several eligible images."""
