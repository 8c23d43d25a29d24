"""Answering one described probe: from the index's hits to results and their verdicts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter

import numpy as np
import sqlalchemy as sa

from reidserve.arrays import Doubles, Floats, Halves, Ints
from reidserve.matching.calibration import FALSE_MATCH_RATE, Rivals
from reidserve.matching.matcher import Matcher
from reidserve.matching.ranking.explanation import explain
from reidserve.matching.ranking.ranker import Ranking
from reidserve.records.search import Answer, Notice, Result
from reidserve.service.runtime.timing import note
from reidserve.service.search.decisions import decide, shows_person
from reidserve.storage.galleries import images
from reidserve.storage.index.gallery_index import GalleryIndex
from reidserve.storage.index.selection import Filters, GroupBy, Hits, Selection, TrackFrames

_SCORED_TOGETHER = 16
"""Shown frames are scored in batches of one size, so that `top_k` cannot change their rounding."""


@dataclass(frozen=True)
class Query:
    """What to return, whatever the probe is."""

    top_k: int
    filters: Filters = field(default_factory=Filters)
    group_by: GroupBy | None = None
    explain: bool = False
    false_match_rate: float = FALSE_MATCH_RATE
    include_own_track: bool = False
    """Whether the results of a stored probe may come from its own track."""
    probe_camera: str | None = None
    """The camera that took the probe. No model's scores depend on it."""


@dataclass(frozen=True)
class Probe:
    shots: Halves
    """The stored vector of each shot, (shots, dimension)."""
    warnings: list[Notice]


def answer_probe(
    index: GalleryIndex, matcher: Matcher, probe: Probe, selection: Selection, query: Query
) -> Answer:
    """The best image of each of the first `top_k` groups, with its score and its verdict.

    A verdict rests on the score of the image's whole track. With `group_by`, so does the order.
    """
    start = perf_counter()
    with index.search(matcher, matcher.index_query(probe.shots), selection) as (connection, hits):
        start = note("shortlist", start)
        vectors = index.vectors(connection, matcher, np.append(hits.ids, hits.searched.sample))
        found = len(hits.ids)
        shortlist, tail = vectors[: hits.shortlisted], vectors[hits.shortlisted : found]
        start = note("read", start)
        terms = hits.terms[:found]
        ranking = matcher.rank(probe.shots, shortlist, tail if len(tail) else None, terms)
        score = partial(_scores, index, connection, matcher, probe.shots)
        judged = ranking if query.group_by else _by_whole_tracks(ranking, hits, score)
        excess = _excess(matcher, probe.shots, hits, judged, vectors[found:], hits.terms[found:])
        start = note("rank", start)
        shown = ranking.best_of_each(hits.groups, query.top_k)
        judged = shown if judged is ranking else judged.best_of_each(hits.groups, query.top_k)
        shown_ids = hits.tracks.shown if hits.tracks else hits.ids
        if hits.tracks and query.group_by:
            groups = ranking.best_of_each(hits.groups, found).order
            shown = _by_own_scores(groups, query.top_k, hits.tracks, score)
        image_ids = shown_ids[shown.order].tolist()
        labels = images.result_labels(connection, image_ids)
    verdict = decide(
        matcher.calibration,
        judged.scores,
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
        explanations = dict(zip(shown_ids[rows].tolist(), explained, strict=True))
    scores, track_scores = shown.scores.tolist(), judged.scores.tolist()
    results = [
        Result(
            rank=place + 1,
            image_id=image_id,
            score=scores[place],
            track_score=track_scores[place] if labels[image_id]["track"] else None,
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


def _scores(
    index: GalleryIndex,
    connection: sa.Connection,
    matcher: Matcher,
    shots: Halves,
    image_ids: Ints,
    terms: Floats,
) -> Doubles:
    """The exact scores of stored images. One that is listed twice is scored once."""
    distinct, firsts, places = np.unique(image_ids, return_index=True, return_inverse=True)
    vectors = index.vectors(connection, matcher, distinct)
    return np.asarray(matcher.scores(shots, vectors, terms[firsts])[places])


def _by_whole_tracks(
    ranking: Ranking, hits: Hits, score: Callable[[Ints, Floats], Doubles]
) -> Ranking:
    """The same order, with each image's score replaced by its track's."""
    if not (tracks := hits.tracks):
        return ranking
    typical, terms = tracks.typical[ranking.order], tracks.typical_terms[ranking.order]
    ids, known = hits.ids[ranking.order], dict[int, float]()
    # The tail comes second, so that its length cannot change how the shortlist's scores round.
    for part in (slice(hits.shortlisted), slice(hits.shortlisted, None)):
        known = dict(zip(ids[part].tolist(), ranking.scores[part].tolist(), strict=True)) | known
        if (missing := ~np.isin(typical[part], list(known))).any():
            frames = typical[part][missing]
            scores = score(frames, terms[part][missing])
            known.update(zip(frames.tolist(), scores.tolist(), strict=True))
    return Ranking(ranking.order, np.array([known[frame] for frame in typical.tolist()]))


def _by_own_scores(
    order: Ints, top_k: int, tracks: TrackFrames, score: Callable[[Ints, Floats], Doubles]
) -> Ranking:
    """The first `top_k` of these hits, with the scores of the frames that they show."""
    starts = range(0, min(top_k, len(order)), _SCORED_TOGETHER)
    batches = (order[start : start + _SCORED_TOGETHER] for start in starts)
    scores = [score(tracks.shown[each], tracks.shown_terms[each]) for each in batches]
    return Ranking(order[:top_k], np.concatenate(scores)[:top_k])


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
