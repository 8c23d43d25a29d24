"""Which track an image belongs to. Callers hold the gallery's lock.

An image joins a track of its camera and `track_id` that was seen within `LONGEST_GAP` of it, and
does not have another name. If it closes the gap between two tracks, they become one, so the order
of arrival does not matter. Images without a time form a track of their own. Those with a
`track_key` are one track whatever their times.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from reidserve.storage.galleries import changes, naming
from reidserve.storage.galleries import tracks as stored_tracks
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.tables import images, tracks

LONGEST_GAP = timedelta(minutes=10)
"""After a longer gap, the same camera and `track_id` are taken for a number that was used again."""

_NO_TIME = timedelta(0)
_ADD = tracks.insert().returning(tracks.c.id)
_SET_TRACK = images.update().where(images.c.id == sa.bindparam("image"))
_SET_SUMMARY = tracks.update().where(tracks.c.id == sa.bindparam("track"))
_SAME_NUMBER = tracks.select().where(
    tracks.c.gallery_id == sa.bindparam("gallery"),
    tracks.c.track_id == sa.bindparam("number"),
    tracks.c.camera.is_not_distinct_from(sa.bindparam("camera", type_=sa.Text)),
)
_BY_KEY = _SAME_NUMBER.where(tracks.c.track_key == sa.bindparam("key"))
_UNTIMED = _SAME_NUMBER.where(tracks.c.last_seen.is_(None))
_BETWEEN = _SAME_NUMBER.where(
    tracks.c.last_seen >= sa.bindparam("start"), tracks.c.first_seen <= sa.bindparam("end")
)


class Arrival(NamedTuple):
    """A stored image that is in no track yet."""

    id: int
    camera: str | None
    track_id: str
    captured_at: datetime | None
    identity_id: int | None
    track_key: str | None = None


@dataclass(eq=False)
class _Draft:
    """A track while images are being placed: stored tracks and arrivals that will be one row."""

    identity_id: int | None
    first_seen: datetime | None
    last_seen: datetime | None
    track_key: str | None
    rows: dict[int, int | None] = field(default_factory=dict)
    """The identity that each of the stored tracks had, by its id."""
    arrivals: list[Arrival] = field(default_factory=list)

    def gap(self, other: "_Draft") -> timedelta:
        if not (self.first_seen and self.last_seen and other.first_seen and other.last_seen):
            return _NO_TIME
        return max(self.first_seen - other.last_seen, other.first_seen - self.last_seen, _NO_TIME)

    def may_join(self, other: "_Draft") -> bool:
        names, keys = {self.identity_id, other.identity_id}, {self.track_key, other.track_key}
        return len(names - {None}) < 2 and len(keys - {None}) < 2

    def absorb(self, other: "_Draft") -> None:
        self.identity_id = self.identity_id or other.identity_id
        self.track_key = self.track_key or other.track_key
        self.first_seen = min(filter(None, (self.first_seen, other.first_seen)), default=None)
        self.last_seen = max(filter(None, (self.last_seen, other.last_seen)), default=None)
        self.rows |= other.rows
        self.arrivals += other.arrivals


def place(
    connection: sa.Connection, gallery: Gallery, arrivals: Iterable[Arrival], inherit: bool = True
) -> None:
    """Put images into tracks. A track's name spreads to the unnamed images that come into it.

    The arrivals themselves keep their labels if they have a `track_key`, or without `inherit`.
    """
    alike = defaultdict(list)
    for each in arrivals:
        timed = bool(each.captured_at and not each.track_key)
        alike[each.camera, each.track_id, each.track_key, timed].append(each)
    for (*_, key, timed), some in alike.items():
        if timed:
            some.sort(key=lambda each: each.captured_at or 0)
        drafts = _nearby(connection, gallery, some)
        for arrival in some:
            _join(drafts, arrival)
        for draft in drafts:
            if draft.arrivals:
                _store(connection, gallery, draft, inherit and not key)


def split_at_gap(
    connection: sa.Connection, gallery: Gallery, track: int, vacated: datetime
) -> None:
    """Split a track if only an image that has left the time `vacated` held its parts together."""
    own, time = images.c.track == track, images.c.captured_at
    before = connection.scalar(sa.select(sa.func.max(time)).where(own, time <= vacated))
    after = connection.scalar(sa.select(sa.func.min(time)).where(own, time >= vacated))
    if before and after and max(after - vacated, vacated - before) <= LONGEST_GAP < after - before:
        split_off(connection, gallery, track, time >= after)


def split_off(
    connection: sa.Connection, gallery: Gallery, track: int, which: sa.ColumnElement[bool]
) -> int:
    """Move some of a track's images to a new track, and return its id."""
    row = connection.execute(tracks.select().filter_by(id=track)).one()
    kept = {name: getattr(row, name) for name in ("gallery_id", "camera", "track_id", "track_key")}
    new: int = connection.execute(_ADD, kept).scalar_one()
    _move(connection, gallery, (images.c.track == track) & which, new)
    stored_tracks.refresh(connection, [track, new])
    return new


def join_namesakes(connection: sa.Connection, gallery: Gallery, track: int) -> None:
    """Join a track that has just been named with the pieces of its passage that have that name."""
    row = connection.execute(tracks.select().filter_by(id=track)).one()
    own = _draft(row)
    number = {"gallery": gallery.id, "number": row.track_id, "camera": row.camera}
    namesakes = _SAME_NUMBER.filter_by(identity_id=row.identity_id, track_key=row.track_key)
    pieces = [
        each.id
        for each in connection.execute(namesakes, number)
        if row.track_key
        or (bool(each.last_seen) == bool(row.last_seen) and own.gap(_draft(each)) <= LONGEST_GAP)
    ]
    if len(pieces) > 1:
        _merge(connection, gallery, pieces)
        stored_tracks.refresh(connection, [min(pieces)])


def _draft(row: sa.Row[tuple[object, ...]]) -> _Draft:
    stored = {row.id: row.identity_id}
    return _Draft(row.identity_id, row.first_seen, row.last_seen, row.track_key, stored)


def _nearby(connection: sa.Connection, gallery: Gallery, some: Sequence[Arrival]) -> list[_Draft]:
    """The stored tracks that arrivals of one camera, number and key, in time order, may join."""
    first, last = some[0], some[-1]
    values: dict[str, object] = {"gallery": gallery.id, "number": first.track_id}
    values |= {"camera": first.camera, "key": first.track_key}
    query = _BY_KEY if first.track_key else _UNTIMED
    if first.captured_at and last.captured_at and not first.track_key:
        query = _BETWEEN
        values |= {"start": first.captured_at - LONGEST_GAP, "end": last.captured_at + LONGEST_GAP}
    return [_draft(row) for row in sorted(connection.execute(query, values), key=lambda r: r.id)]


def _join(drafts: list[_Draft], arrival: Arrival) -> None:
    """Add an image to the nearest track that can take it, and move that to the end of the list."""
    time, name = arrival.captured_at, arrival.identity_id
    new = _Draft(name, time, time, arrival.track_key, arrivals=[arrival])
    near = [each for each in reversed(drafts) if arrival.track_key or new.gap(each) <= LONGEST_GAP]
    near = [each for each in near if new.may_join(each)]
    if not near:
        drafts.append(new)
        return
    home, *others = sorted(near, key=lambda d: (bool(name) and not d.identity_id, new.gap(d)))
    # Tracks that were near each other already were kept apart on purpose, as by a name.
    for other in [each for each in others if home.gap(each) > LONGEST_GAP]:
        if home.may_join(other):
            home.absorb(other)
            drafts.remove(other)
    home.absorb(new)
    drafts.remove(home)
    drafts.append(home)


def _store(connection: sa.Connection, gallery: Gallery, draft: _Draft, inherit: bool) -> None:
    first = draft.arrivals[0]
    fields = ("identity_id", "first_seen", "last_seen", "track_key")
    summary = {name: getattr(draft, name) for name in fields}
    unnamed_tracks = [track for track, name in draft.rows.items() if not name]
    unnamed = [each.id for each in draft.arrivals if inherit and not each.identity_id]
    if draft.identity_id and not first.track_key and (unnamed_tracks or unnamed):
        which = images.c.track.in_(unnamed_tracks) | images.c.id.in_(unnamed)
        naming.set_identity(connection, gallery, which, draft.identity_id)
    if draft.rows:
        track = min(draft.rows)
        if len(draft.rows) > 1:
            _merge(connection, gallery, list(draft.rows))
        connection.execute(_SET_SUMMARY, summary | {"track": track})
    else:
        number = {"gallery_id": gallery.id, "camera": first.camera, "track_id": first.track_id}
        track = connection.execute(_ADD, summary | number).scalar_one()
    connection.execute(_SET_TRACK, [{"image": each.id, "track": track} for each in draft.arrivals])


def _merge(connection: sa.Connection, gallery: Gallery, ids: Sequence[int]) -> None:
    """Give the images of these tracks to the oldest of them."""
    oldest, *others = sorted(ids)
    _move(connection, gallery, images.c.track.in_(others), oldest)
    connection.execute(tracks.delete().where(tracks.c.id.in_(others)))


def _move(
    connection: sa.Connection, gallery: Gallery, which: sa.ColumnElement[bool], track: int
) -> None:
    changes.log(connection, gallery, which)
    connection.execute(images.update().where(which).values(track=track))
