"""Ranking a gallery for a probe."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reidserve.arrays import Halves, Pixels
from reidserve.datasets.synthetic import draw_person
from reidserve.errors import BadImageError
from reidserve.matching.calibration import FALSE_MATCH_RATE
from reidserve.matching.explanation import Explanation, explain
from reidserve.matching.matcher import SMALL_GALLERY, Matcher
from reidserve.service import limits, lookup
from reidserve.service.context import Context
from reidserve.service.decisions import AppliedThreshold, Decision, decide
from reidserve.service.intake import Crop, Intake
from reidserve.service.limits import IncomingFile
from reidserve.service.tracing import note, stage
from reidserve.storage import descriptors, images
from reidserve.storage.images import Image
from reidserve.storage.index.gallery_index import GalleryIndex, StaleIndexError
from reidserve.storage.index.selection import Filters, GroupBy, Selection


@dataclass(frozen=True)
class Result:
    rank: int
    image: Image
    score: float
    probability: float | None
    match: bool | None
    explanation: Explanation | None = None


@dataclass(frozen=True)
class Answer:
    model_id: str
    decision: Decision
    threshold: AppliedThreshold | None
    results: list[Result]


@dataclass(frozen=True)
class Outcome:
    """What became of one probe of a batch: it has an answer or an error."""

    filename: str
    answer: Answer | None = None
    error: str | None = None


@dataclass(frozen=True)
class Query:
    """What to return, whatever the probe is."""

    top_k: int
    filters: Filters = field(default_factory=Filters)
    group_by: GroupBy | None = None
    explain: bool = False
    false_match_rate: float = FALSE_MATCH_RATE


def search(
    context: Context, gallery_name: str, files: Sequence[IncomingFile], query: Query
) -> Answer:
    """Rank a gallery for one or more shots of one person. The probe is not stored."""
    limits.check_search(context.settings, len(files), query.top_k)
    return search_crops(context, gallery_name, read_shots(context, files), query)


def search_crops(
    context: Context, gallery_name: str, crops: Sequence[Pixels], query: Query
) -> Answer:
    """`search` for decoded shots."""

    def describe(matcher: Matcher) -> list[Halves]:
        return [matcher.describe(crops, context.extractor)]

    return _search(context, gallery_name, describe, query)[0]


def search_batch(
    context: Context, gallery_name: str, files: Sequence[IncomingFile], query: Query
) -> list[Outcome]:
    """Rank a gallery for each file by itself, all under one model. A bad file fails alone."""
    limits.check_batch(context.settings, len(files), query.top_k)
    intake = Intake(context.settings)
    crops: dict[int, Crop] = {}
    errors: dict[int, str] = {}
    for place, file in enumerate(files):
        try:
            with stage("decode"):
                crops[place] = intake.read(file)
        except BadImageError as error:
            errors[place] = str(error)

    def describe(matcher: Matcher) -> list[Halves]:
        pixels = (crop.pixels() for crop in crops.values())
        return list(matcher.describe(pixels, context.extractor)[:, None])

    answers = dict(zip(crops, _search(context, gallery_name, describe, query), strict=True))
    return [Outcome(file.name, answers.get(at), errors.get(at)) for at, file in enumerate(files)]


def search_stored(context: Context, gallery_name: str, image_id: str, query: Query) -> Answer:
    """Rank the rest of a gallery for one of its images, from the vector that is stored."""
    limits.check_search(context.settings, 1, query.top_k)
    with context.database.reading() as connection:
        probe = lookup.image(connection, lookup.gallery(connection, gallery_name), image_id)

    def stored_vector(matcher: Matcher) -> list[Halves]:
        with context.database.reading() as connection:
            lookup.image(connection, lookup.gallery(connection, gallery_name), image_id)
            return [descriptors.read(connection, matcher.reduction_id, [probe.id])]

    filters = replace(query.filters, excluded_image_id=probe.id)
    return _search(context, gallery_name, stored_vector, replace(query, filters=filters))[0]


def _search(
    context: Context, gallery_name: str, describe: Callable[[Matcher], list[Halves]], query: Query
) -> list[Answer]:
    """Answer each probe whose shots `describe` gives. If the gallery switches, it starts over."""
    limits.check_metadata(context.settings, dict(query.filters.metadata or {}))
    depth = context.settings.max_top_k
    while True:
        with context.database.reading() as connection:
            gallery = lookup.gallery(connection, gallery_name)
        matcher = context.matcher(gallery.model_id)
        index = context.indexes.of((gallery.id, gallery.model_id), matcher.index_dimension)
        selection = Selection(
            query.top_k, matcher.shortlist, SMALL_GALLERY, depth, query.filters, query.group_by
        )
        with stage("describe"):
            probes = describe(matcher)
        with suppress(StaleIndexError):
            return [_rank(index, matcher, shots, selection, query) for shots in probes]


def stand_in() -> Pixels:
    """A probe for searches that are run only to exercise the code."""
    return draw_person(0, 0)


def rehearse(context: Context, model_id: str) -> None:
    """Use a model once, which loads all that it needs, or raises why it cannot serve."""
    exercise(context, context.matcher(model_id))


def exercise(context: Context, matcher: Matcher) -> list[NDArray[Any]]:
    """Run every part of a model, and return what each gives."""
    shots = matcher.describe([stand_in()], context.extractor)
    scores = matcher.rank(shots, np.repeat(shots, 2, axis=0)).scores
    return [shots, scores, matcher.index_vectors(shots) @ matcher.index_query(shots)]


def read_shots(context: Context, files: Sequence[IncomingFile]) -> list[Pixels]:
    """Decode probes, or raise why one of them cannot be used."""
    intake, crops = Intake(context.settings), []
    for file in files:
        try:
            with stage("decode"):
                crops.append(intake.read(file).pixels())
        except BadImageError as error:
            raise BadImageError(f"{file.name!r} cannot be a probe. {error}") from None
    return crops


def _rank(
    index: GalleryIndex, matcher: Matcher, shots: Halves, selection: Selection, query: Query
) -> Answer:
    """The best image of each of the first `top_k` groups, with its score and its verdict."""
    start = perf_counter()
    with index.search(matcher, matcher.index_query(shots), selection) as (connection, hits):
        start = note("shortlist", start)
        vectors = np.empty((0, matcher.dimension), np.float16)
        if hits.shortlisted:
            vectors = descriptors.read(connection, matcher.reduction_id, hits.ids.tolist())
        shortlist, tail = np.split(vectors, [hits.shortlisted])
        start = note("read", start)
        ranking = matcher.rank(shots, shortlist, tail if len(tail) else None)
        start = note("rank", start)
        _, firsts = np.unique(hits.groups[ranking.order], return_index=True)
        places = np.sort(firsts)[: selection.top_k]
        numbers = ranking.order[places]
        records = images.by_ids(connection, hits.ids[numbers].tolist())
    verdict = decide(
        matcher.calibration,
        ranking.scores,
        hits.persons[ranking.order],
        hits.people,
        hits.images,
        query.false_match_rate,
    )
    reasons = {}
    if query.explain and hits.shortlisted:
        which = numbers[numbers < hits.shortlisted]
        reasons = dict(zip(which.tolist(), explain(matcher, shots, shortlist, which), strict=True))
    results = [
        Result(
            rank,
            records[int(hits.ids[number])],
            float(ranking.scores[place]),
            verdict.probabilities[place],
            verdict.matches[place],
            reasons.get(number),
        )
        for rank, (place, number) in enumerate(zip(places, numbers.tolist(), strict=True), start=1)
    ]
    note("results", start)
    return Answer(index.model_id, verdict.decision, verdict.threshold, results)
