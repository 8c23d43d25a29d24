"""Tracks: reading them, and keeping each row true to its images. `track_placement` makes them.

A track has at most one name, which is that of its named images. It lasts as long as its images do.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from reidserve.records import galleries as records
from reidserve.storage.paging import Page, PageRequest, read_page
from reidserve.storage.tables import identities, images, tracks


class Track(records.Track):
    """A track, with the columns that users do not see."""

    identity_id: int | None


_NEVER = datetime.max.replace(tzinfo=UTC)
_OWN_IMAGES = images.c.track == tracks.c.id
_RECORDS = sa.select(
    tracks,
    identities.c.name.label("identity"),
    sa.select(sa.func.count()).where(_OWN_IMAGES).label("image_count"),
    sa.select(sa.func.min(images.c.id)).where(_OWN_IMAGES).label("cover_image_id"),
).outerjoin_from(tracks, identities)
_SUMMARY = {
    "identity_id": sa.func.min(images.c.identity_id),
    "first_seen": sa.func.min(images.c.captured_at),
    "last_seen": sa.func.max(images.c.captured_at),
}


def by_id(connection: sa.Connection, gallery_id: int, track: int) -> Track | None:
    query = _RECORDS.where(tracks.c.id == track, tracks.c.gallery_id == gallery_id)
    row = connection.execute(query).first()
    return Track.of(row) if row else None


def page(
    connection: sa.Connection,
    gallery_id: int,
    request: PageRequest,
    seen_from: datetime | None,
    seen_before: datetime | None,
    /,
    **equal_to: int | str | None,
) -> Page[Track]:
    """A page of the tracks whose columns have the given values, and that overlap a time range."""
    matching = (tracks.c[column] == value for column, value in equal_to.items())
    query = _RECORDS.where(tracks.c.gallery_id == gallery_id, *matching)
    if seen_from:
        query = query.where(tracks.c.last_seen >= seen_from)
    if seen_before:
        query = query.where(tracks.c.first_seen < seen_before)
    return read_page(connection, query, tracks.c.id, Track, request)


def route(
    connection: sa.Connection, identity_id: int, request: PageRequest, after: Track | None
) -> Page[Track]:
    """A page of a person's tracks in time order, from the one that follows `after`."""
    time = tracks.c.first_seen
    order = sa.func.coalesce(time, sa.literal(_NEVER, time.type)), tracks.c.id.expression
    query = _RECORDS.where(tracks.c.identity_id == identity_id)
    if after:
        place = sa.tuple_(*order)
        last = sa.tuple_(sa.literal(after.first_seen or _NEVER, time.type), int(after.id))
        query = query.where(place < last if request.newest_first else place > last)
    query = query.order_by(*(each.desc() if request.newest_first else each for each in order))
    rows = connection.execute(query.limit(request.limit + 1)).all()
    shown = rows[: request.limit]
    return Page(list(map(Track.of, shown)), shown[-1].id if len(rows) > len(shown) else None)


def image_ids(connection: sa.Connection, track: int) -> Sequence[int]:
    """A track's images in time order."""
    query = sa.select(images.c.id).filter_by(track=track)
    return connection.scalars(query.order_by(images.c.captured_at, images.c.id)).all()


def export_keys(connection: sa.Connection, ids: Iterable[int | None]) -> dict[int | None, str]:
    """A `track_key` for each track, which no track of another server shares."""
    query = sa.select(tracks.c.id, tracks.c.created_at).where(tracks.c.id.in_(set(ids)))
    return {
        row.id: f"{row.id}@{row.created_at:%Y%m%d%H%M%S%f}" for row in connection.execute(query)
    }


def refresh(connection: sa.Connection, ids: Iterable[int | None]) -> None:
    """Work out the name and times of tracks whose images have changed, and delete empty ones."""
    listed = sorted(filter(None, set(ids)))
    summary = {
        name: sa.select(value).where(_OWN_IMAGES).scalar_subquery()
        for name, value in _SUMMARY.items()
    }
    for start in range(0, len(listed), 10_000):
        some = tracks.c.id.in_(listed[start : start + 10_000])
        connection.execute(tracks.delete().where(some, ~sa.exists().where(_OWN_IMAGES)))
        connection.execute(tracks.update().where(some).values(summary))
