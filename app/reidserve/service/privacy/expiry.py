"""The time by which images and audit entries expire, and pausing that when the clock jumps.

A clock that was set ahead cannot be told from a real outage, and what expires is gone for good. So
after either, expiry waits until the clock is back, an admin confirms it, or the servers have run
for an hour for each day of the gap. All state is in the database, so a restart changes nothing.
"""

import logging
from dataclasses import replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from reidserve.records.privacy import Expiry
from reidserve.service.context import Context
from reidserve.service.privacy import audit
from reidserve.storage import expiry_clock
from reidserve.storage.engine.database import lock
from reidserve.storage.expiry_clock import Clock
from reidserve.storage.galleries import galleries
from reidserve.storage.tables import now

logger = logging.getLogger(__name__)

_TOLERANCE = timedelta(hours=2)
"""A smaller gap is taken for a restart or a correction."""

_WAIT_PER_GAP = 1 / 24
_RECORD_EVERY = timedelta(minutes=1)
_LONGEST_ROUND = timedelta(minutes=10)
"""A longer gap between two readings of the clock does not count as time in which a server ran."""


def trusted_now(context: Context) -> datetime | None:
    """The time to expire by, or None while expiry is paused. A server asks every few seconds."""
    with context.database.reading() as connection:
        clock, moment = expiry_clock.read(connection), now()
    if clock and abs(moment - (clock.doubted_at or clock.trusted_at)) < _RECORD_EVERY:
        return None if clock.doubted_at else moment
    with context.database.writing() as connection:
        lock(connection, "clock")
        clock, moment = _clock(connection), now()
        if _wait(clock, moment) > timedelta(0):
            _pause(connection, clock, moment)
            return None
        if not clock.doubted_at:
            expiry_clock.write(connection, expiry_clock.trusted(connection, moment))
            return moment
    return _resume(context, moment)


def state(context: Context) -> Expiry:
    with context.database.reading() as connection:
        clock, moment = _clock(connection), now()
    paused = (wait := _wait(clock, moment)) > timedelta(0)
    resumes_at = moment + wait if paused else None
    return Expiry(paused=paused, trusted_at=clock.trusted_at, resumes_at=resumes_at)


def confirm_clock(context: Context) -> Expiry:
    """Resume a paused expiry, because an admin says that the clock is right."""
    if state(context).paused:
        _resume(context, now())
    return state(context)


def _clock(connection: sa.Connection) -> Clock:
    """The stored clock state. If there is none yet, the time of the last activity is trusted."""
    return expiry_clock.read(connection) or expiry_clock.trusted(
        connection, expiry_clock.last_activity(connection) or now()
    )


def _wait(clock: Clock, moment: datetime) -> timedelta:
    """How much longer the servers must run before this time is trusted."""
    if (gap := abs(moment - clock.trusted_at)) <= _TOLERANCE:
        return timedelta(0)
    return gap * _WAIT_PER_GAP - timedelta(seconds=clock.paused_seconds)


def _pause(connection: sa.Connection, clock: Clock, moment: datetime) -> None:
    """Start or continue a pause, counting the time that servers have run during it."""
    ran = moment - (clock.doubted_at or moment)
    seconds = ran.total_seconds() if timedelta(0) < ran <= _LONGEST_ROUND else 0
    paused = replace(clock, doubted_at=moment, paused_seconds=clock.paused_seconds + seconds)
    expiry_clock.write(connection, paused)
    if not clock.doubted_at:
        audit.record(connection, "pause_expiry", trusted_at=clock.trusted_at.isoformat())
    times = clock.trusted_at, moment, moment + _wait(paused, moment)
    logger.warning(
        "Expiry of images and audit entries is paused: the clock jumped, or no server ran, from %s "
        "to %s. Set the clock right, or if it is right run `reid expiry resume`. Otherwise expiry "
        "resumes at %s",
        *(each.isoformat(timespec="seconds") for each in times),
    )


def _resume(context: Context, moment: datetime) -> datetime:
    """Trust a time. What was stored under a wrong clock meanwhile is dated to it."""
    with context.database.writing() as connection:
        galleries.lock(connection, [each.id for each in galleries.every(connection)])
        lock(connection, "clock")
        clock = _clock(connection)
        if clock.doubted_at or abs(moment - clock.trusted_at) > _TOLERANCE:
            earliest, latest = min(clock.trusted_at, moment) - _TOLERANCE, moment + _TOLERANCE
            expiry_clock.redate(connection, clock, earliest, latest, to=moment)
            audit.record(connection, "resume_expiry", trusted_at=clock.trusted_at.isoformat())
            expiry_clock.write(connection, expiry_clock.trusted(connection, moment))
            logger.warning("The clock is trusted again, and expiry resumes")
    return moment
