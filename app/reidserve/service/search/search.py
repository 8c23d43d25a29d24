"""Ranking a gallery for a probe."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import sqlalchemy as sa

from reidserve.arrays import Pixels
from reidserve.errors import BadImageError
from reidserve.imaging.quality import assess
from reidserve.matching.matcher import SMALL_GALLERY, Matcher
from reidserve.records.search import Answer, Notice, Outcome
from reidserve.service import limits, lookup
from reidserve.service.context import Context
from reidserve.service.ingest.intake import Crop, Intake, decode_accepted
from reidserve.service.limits import IncomingFile
from reidserve.service.runtime.timing import stage
from reidserve.service.search.answering import Probe, Query, answer_probe
from reidserve.storage.galleries import descriptors, images, tracks
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.index.gallery_index import StaleIndexError
from reidserve.storage.index.indexes import Key
from reidserve.storage.index.selection import Selection

_TRACK_SHOTS = 8
"""A track probes with so many of its images, evenly spread."""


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

    def describe(matcher: Matcher) -> list[Probe]:
        return [Probe(matcher.describe(crops, context.extractor), warnings)]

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

    def describe(matcher: Matcher) -> list[Probe]:
        pixels = (crop.pixels() for crop in crops.values())
        return list(map(Probe, matcher.describe(pixels, context.extractor)[:, None], warnings))

    answers = dict(zip(crops, _search(context, gallery_name, describe, query), strict=True))
    return [
        Outcome(filename=file.name, answer=answers.get(at), error=errors.get(at))
        for at, file in enumerate(files)
    ]


def search_stored(context: Context, gallery_name: str, image_id: str, query: Query) -> Answer:
    """Rank the rest of a gallery for one of its images, from the vector that is stored."""
    with context.database.reading() as connection:
        probe = lookup.image(connection, lookup.gallery(connection, gallery_name), image_id)
    query = replace(query, filters=replace(query.filters, excluded_image_id=probe.id))

    def shots(connection: sa.Connection, gallery: Gallery) -> list[int]:
        return [lookup.image(connection, gallery, image_id).id]

    return _search_by_stored(context, gallery_name, shots, probe.track, query)


def search_track(context: Context, gallery_name: str, track: str, query: Query) -> Answer:
    """Rank the rest of a gallery for one of its tracks, from the vectors that are stored."""

    def shots(connection: sa.Connection, gallery: Gallery) -> list[int]:
        ids = tracks.image_ids(connection, int(lookup.track(connection, gallery, track).id))
        count = min(len(ids), _TRACK_SHOTS)
        return [ids[(2 * shot + 1) * len(ids) // (2 * count)] for shot in range(count)]

    return _search_by_stored(context, gallery_name, shots, lookup.row_id(track), query)


def _search_by_stored(
    context: Context,
    gallery_name: str,
    shots: Callable[[sa.Connection, Gallery], list[int]],
    own_track: int | None,
    query: Query,
) -> Answer:
    """`shots` gives the ids of the probe's images, or raises if they are gone."""
    limits.check_search(context.settings, 1, query.top_k)

    def stored_vectors(matcher: Matcher) -> list[Probe]:
        with context.database.reading() as connection:
            ids = shots(connection, lookup.gallery(connection, gallery_name))
            vectors = descriptors.read(connection, matcher.reduction_id, ids)
            contents = images.contents(connection, ids).values()
        return [Probe(vectors, _common_warnings([*map(decode_accepted, contents)]))]

    if not query.include_own_track:
        query = replace(query, filters=replace(query.filters, excluded_track=own_track))
    return _search(context, gallery_name, stored_vectors, query)[0]


def _search(
    context: Context,
    gallery_name: str,
    describe: Callable[[Matcher], list[Probe]],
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
            answers = [answer_probe(index, matcher, probe, selection, query) for probe in probes]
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
