"""Ranking a gallery for a probe."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np

from reidserve.arrays import Floats, Halves, Pixels
from reidserve.errors import BadImageError
from reidserve.imaging.quality import assess
from reidserve.matching.calibration import FALSE_MATCH_RATE, Rivals
from reidserve.matching.matcher import SMALL_GALLERY, Matcher
from reidserve.matching.ranking.explanation import explain
from reidserve.matching.ranking.ranker import Ranking
from reidserve.records.search import Answer, Notice, Outcome, Result
from reidserve.service import limits, lookup
from reidserve.service.context import Context
from reidserve.service.ingest.intake import Crop, Intake, decode_accepted
from reidserve.service.limits import IncomingFile
from reidserve.service.runtime.timing import note, stage
from reidserve.service.search.decisions import decide, shows_person
from reidserve.storage.galleries import descriptors, images
from reidserve.storage.index.gallery_index import GalleryIndex, StaleIndexError
from reidserve.storage.index.indexes import Key
from reidserve.storage.index.selection import Filters, GroupBy, Hits, Selection


@dataclass(frozen=True)
class Query:
    """What to return, whatever the probe is."""

    top_k: int
    filters: Filters = field(default_factory=Filters)
    group_by: GroupBy | None = None
    explain: bool = False
    false_match_rate: float = FALSE_MATCH_RATE


@dataclass(frozen=True)
class _Probe:
    shots: Halves
    """The stored vector of each shot, (shots, dimension)."""
    warnings: list[Notice]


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

    warnings = _common_warnings(crops)

    def describe(matcher: Matcher) -> list[_Probe]:
        return [_Probe(matcher.describe(crops, context.extractor), warnings)]

    return _search(context, gallery_name, describe, query, _last_model(context, gallery_name))[0]


def search_batch(
    context: Context, gallery_name: str, files: Sequence[IncomingFile], query: Query
) -> list[Outcome]:
    """Rank a gallery for each file by itself, all under one model. A bad file fails alone."""
    limits.check_batch(context.settings, len(files), query.top_k)
    intake = Intake(context.settings)
    crops: dict[int, Crop] = {}
    errors: dict[int, str] = {}
    warnings = []
    for place, file in enumerate(files):
        try:
            with stage("decode"):
                crops[place] = intake.read(file)
                warnings.append(assess(crops[place].pixels()))
        except BadImageError as error:
            errors[place] = str(error)

    def describe(matcher: Matcher) -> list[_Probe]:
        pixels = (crop.pixels() for crop in crops.values())
        return list(map(_Probe, matcher.describe(pixels, context.extractor)[:, None], warnings))

    answers = dict(zip(crops, _search(context, gallery_name, describe, query), strict=True))
    return [
        Outcome(filename=file.name, answer=answers.get(at), error=errors.get(at))
        for at, file in enumerate(files)
    ]


def search_stored(context: Context, gallery_name: str, image_id: str, query: Query) -> Answer:
    """Rank the rest of a gallery for one of its images, from the vector that is stored."""
    limits.check_search(context.settings, 1, query.top_k)
    with context.database.reading() as connection:
        probe = lookup.image(connection, lookup.gallery(connection, gallery_name), image_id)
        content = images.content(connection, probe.id)
    warnings = assess(decode_accepted(content))

    def stored_vector(matcher: Matcher) -> list[_Probe]:
        with context.database.reading() as connection:
            lookup.image(connection, lookup.gallery(connection, gallery_name), image_id)
            return [
                _Probe(descriptors.read(connection, matcher.reduction_id, [probe.id]), warnings)
            ]

    filters = replace(query.filters, excluded_image_id=probe.id)
    return _search(context, gallery_name, stored_vector, replace(query, filters=filters))[0]


def _search(
    context: Context,
    gallery_name: str,
    describe: Callable[[Matcher], list[_Probe]],
    query: Query,
    likely: tuple[Key, Matcher] | None = None,
) -> list[Answer]:
    """Answer each probe that `describe` gives. If the gallery switches, it starts over.

    The `likely` gallery and model are tried first, which saves looking them up.
    """
    limits.check_metadata(context.settings, dict(query.filters.metadata or {}))
    depth = context.settings.max_top_k
    while True:
        key, matcher = likely or _present_model(context, gallery_name)
        index = context.indexes.of(key, matcher)
        selection = Selection(
            query.top_k, matcher.shortlist, SMALL_GALLERY, depth, query.filters, query.group_by
        )
        with stage("describe"):
            probes = describe(matcher)
        try:
            answers = [_answer(index, matcher, probe, selection, query) for probe in probes]
        except StaleIndexError:
            likely = None
        else:
            context.indexes.last_keys[gallery_name] = key
            return answers


def _last_model(context: Context, gallery_name: str) -> tuple[Key, Matcher] | None:
    """The gallery and its model as of its last search. The index checks that both still hold."""
    key = context.indexes.last_keys.get(gallery_name)
    matcher = context.model_cache.loaded(key[1]) if key else None
    return (key, matcher) if key and matcher else None


def _present_model(context: Context, gallery_name: str) -> tuple[Key, Matcher]:
    with context.database.reading() as connection:
        gallery = lookup.gallery(connection, gallery_name)
    return (gallery.id, gallery.model_id), context.matcher(gallery.model_id)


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


def _common_warnings(shots: Sequence[Pixels]) -> list[Notice]:
    """The warnings that hold for at least half of a probe's shots."""
    counts = Counter(warning for shot in shots for warning in assess(shot))
    return [warning for warning, count in counts.items() if 2 * count >= len(shots)]


def _answer(
    index: GalleryIndex, matcher: Matcher, probe: _Probe, selection: Selection, query: Query
) -> Answer:
    """The best image of each of the first `top_k` groups, with its score and its verdict."""
    start = perf_counter()
    with index.search(matcher, matcher.index_query(probe.shots), selection) as (connection, hits):
        start = note("shortlist", start)
        vectors = index.vectors(connection, matcher, np.append(hits.ids, hits.searched.sample))
        found = len(hits.ids)
        shortlist, tail = vectors[: hits.shortlisted], vectors[hits.shortlisted : found]
        start = note("read", start)
        terms = hits.terms[:found]
        ranking = matcher.rank(probe.shots, shortlist, tail if len(tail) else None, terms)
        excess = _excess(matcher, probe.shots, hits, ranking, vectors[found:], hits.terms[found:])
        start = note("rank", start)
        shown = ranking.best_of_each(hits.groups, query.top_k)
        image_ids = hits.ids[shown.order].tolist()
        labels = images.result_labels(connection, image_ids)
    verdict = decide(
        matcher.calibration,
        shown.scores,
        query.false_match_rate,
        people=hits.searched.people,
        images=hits.searched.images,
        excess=excess,
        is_person=shows_person(probe.warnings),
    )
    explanations = {}
    if query.explain and hits.shortlisted:
        rows = shown.order[shown.order < hits.shortlisted]
        explained = explain(matcher, probe.shots, shortlist, rows)
        explanations = dict(zip(hits.ids[rows].tolist(), explained, strict=True))
    scores = shown.scores.tolist()
    results = [
        Result(
            rank=place + 1,
            image_id=image_id,
            score=scores[place],
            probability=verdict.probabilities[place],
            match=verdict.matches[place],
            explanation=explanations.get(image_id),
            **labels[image_id],
        )
        for place, image_id in enumerate(image_ids)
    ]
    note("results", start)
    warnings = [*probe.warnings, *map(_unknown_camera, hits.unknown_cameras)]
    return Answer(
        model_id=index.model_id,
        decision=verdict.decision,
        threshold=verdict.threshold,
        warnings=warnings,
        results=results,
    )


def _excess(
    matcher: Matcher, shots: Halves, hits: Hits, ranking: Ranking, sample: Halves, terms: Floats
) -> float:
    """`Calibration.excess`, from the shortlist alone, so that `top_k` cannot change it."""
    if not (matcher.calibration and matcher.ranker.compensation):
        return 0
    falling = np.argsort(-ranking.scores[: hits.shortlisted])
    by_score = Ranking(ranking.order[falling], ranking.scores[falling])
    people = by_score.best_of_each(hits.persons, hits.shortlisted)
    poorness = matcher.ranker.compensation.poorness(matcher.blocks(shots))
    rivals = Rivals(
        people.scores, hits.named[people.order], matcher.scores(shots, sample, terms), poorness
    )
    return matcher.calibration.excess(rivals, hits.searched.people, hits.searched.images)


def _unknown_camera(camera: str) -> Notice:
    return Notice(
        code="unknown_camera",
        message=f"The gallery has no image from the camera {camera!r}. Check its spelling.",
    )
