"""Ranking a gallery for a probe."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reidserve.arrays import Halves, Pixels
from reidserve.datasets.synthetic import draw_person
from reidserve.errors import BadImageError
from reidserve.imaging.decode import decode
from reidserve.matching.matcher import SHORTLIST, SMALL_GALLERY, Matcher
from reidserve.service import galleries, limits
from reidserve.service.context import Context
from reidserve.service.limits import IncomingFile
from reidserve.storage import descriptors, images
from reidserve.storage.gallery_index import GalleryIndex, StaleIndexError
from reidserve.storage.images import Image
from reidserve.storage.index import Filters, GroupBy, Selection

Decision = Literal["match", "no_match", "uncalibrated"]


@dataclass(frozen=True)
class Result:
    rank: int
    image: Image
    score: float
    probability: float | None
    match: bool | None


@dataclass(frozen=True)
class Answer:
    model_id: str
    decision: Decision
    results: list[Result]


def search(
    context: Context,
    gallery_name: str,
    files: Sequence[IncomingFile],
    top_k: int,
    filters: Filters | None = None,
    group_by: GroupBy | None = None,
) -> Answer:
    """Rank a gallery for one or more shots of one person. The probe is not stored."""
    limits.check_search(context.settings, len(files), top_k)
    crops = [_read_shot(context, file) for file in files]
    return search_crops(context, gallery_name, crops, top_k, filters, group_by)


def search_crops(
    context: Context,
    gallery_name: str,
    crops: Sequence[Pixels],
    top_k: int,
    filters: Filters | None = None,
    group_by: GroupBy | None = None,
) -> Answer:
    """`search` for decoded shots. If the gallery switches meanwhile, it starts over."""
    depth = context.settings.max_top_k
    selection = Selection(top_k, SHORTLIST, SMALL_GALLERY, depth, filters or Filters(), group_by)
    while True:
        gallery = galleries.get(context, gallery_name)
        matcher = context.matcher(gallery.model_id)
        index = context.indexes.of(gallery, matcher.index_dimension)
        shots = matcher.describe(crops, context.extractor)
        with suppress(StaleIndexError):
            return _decide(gallery.model_id, _rank(index, matcher, shots, selection))


def stand_in() -> Pixels:
    """A probe for searches that are run only to exercise the code."""
    return draw_person(0, 0)


def rehearse(context: Context, model_id: str) -> None:
    """Use a model once, which loads all that it needs, or raises why it cannot serve."""
    matcher = context.matcher(model_id)
    shots = matcher.describe([stand_in()], context.extractor)
    matcher.rank(shots, np.repeat(shots, 2, axis=0))


def _read_shot(context: Context, file: IncomingFile) -> Pixels:
    try:
        content, _ = limits.read_image(context.settings, file)
        return decode(content, context.settings.max_image_pixels)
    except BadImageError as error:
        raise BadImageError(f"{file.name!r} cannot be a probe. {error}") from None


def _rank(
    index: GalleryIndex, matcher: Matcher, shots: Halves, selection: Selection
) -> list[tuple[Image, float]]:
    """The best image of each of the first `top_k` groups, with its score."""
    with index.search(matcher, matcher.index_query(shots), selection) as (connection, hits):
        if hits.shortlisted == 0:
            return []
        vectors = descriptors.read(connection, matcher.reduction_id, hits.ids.tolist())
        shortlist, tail = np.split(vectors, [hits.shortlisted])
        ranking = matcher.rank(shots, shortlist, tail if len(tail) else None)
        _, firsts = np.unique(hits.groups[ranking.order], return_index=True)
        places = np.sort(firsts)[: selection.top_k]
        ids = hits.ids[ranking.order[places]].tolist()
        records = images.by_ids(connection, ids)
    scores = ranking.scores[places].tolist()
    return [(records[image_id], score) for image_id, score in zip(ids, scores, strict=True)]


def _decide(model_id: str, ranked: Sequence[tuple[Image, float]]) -> Answer:
    """Someone always comes first, so without a calibration no match is claimed or denied."""
    results = [
        Result(rank, image, score, probability=None, match=None)
        for rank, (image, score) in enumerate(ranked, start=1)
    ]
    return Answer(model_id, "uncalibrated", results)
