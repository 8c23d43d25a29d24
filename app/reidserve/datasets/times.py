"""Times as people and programs write them. One that could mean two things is refused."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS_PER_SECOND = {9: 1, 10: 1, 13: 10**3, 16: 10**6, 19: 10**9}
"""By a Unix time's number of digits. For the years 2001 to 2286, each unit has its own."""

_NUMBER = re.compile(r"([0-9]+)(\.[0-9]+)?")
_COMPACT = re.compile(r"((?:19|20)\d{6})(?:\.0|(\d{4}|\d{6}(?:\.\d+)?)(?:\.0)?)?", re.ASCII)
_WRITTEN = re.compile(
    r"""(?P<date> \d{4}[-/.:]\d\d?[-/.:]\d\d? | (19|20)\d{6} | \d{4}-?W\d\d-?\d )
    ( [T_\ ]
      (?P<time> \d\d?:\d\d(:\d\d([.,]\d+)?)? | \d{4}(\d\d([.,]\d+)?)? | (?<=T)\d\d | \d\d$ )
      \ ?(?P<zone> Z | UTC | [+-]\d\d(:?\d\d){0,2} )?
    )?""",
    re.ASCII | re.VERBOSE,
)
"""`fromisoformat` alone is too lenient: it reads `2026-03-31-14-05` as 14:00 in zone -05."""

_REMEDY = (
    "write it year first, as 2026-03-31T14:05:00+02:00 (in a URL, + is %2B), "
    "or as Unix time in seconds or milliseconds"
)


def parse_time(value: object) -> datetime:
    """The time in UTC, which is also its zone where it names none.

    It may be ISO 8601 in the extended or the basic form, a compact date such as 20260331 or
    20260331140500, or a Unix time. Anything else raises a `ValueError` that says what to write.
    """
    moment = value if isinstance(value, datetime) else _read(" ".join(str(value).upper().split()))
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("the time is out of range") from None


def _read(text: str) -> datetime:
    if compact := _COMPACT.fullmatch(text):
        text = "T".join(filter(None, compact.groups()))
    elif (number := _NUMBER.fullmatch(text)) and len(number[1]) in _UNITS_PER_SECOND:
        moment = _EPOCH + timedelta(seconds=float(text) / _UNITS_PER_SECOND[len(number[1])])
        if len(text) == 10 and moment > datetime.now(UTC) and _iso(f"{text[:8]}T{text[8:]}"):
            raise ValueError(f"it could be a date with an hour, or a Unix time: {_REMEDY}")
        return moment
    if written := _iso(text):
        return written
    raise ValueError(f"it is no time, or could be read in two ways: {_REMEDY}")


def _iso(text: str) -> datetime | None:
    if parts := _WRITTEN.fullmatch(text):
        date, zone = re.sub("[/.:]", "-", parts["date"]), (parts["zone"] or "").replace("UTC", "Z")
        date = date if "W" in date else "-".join(part.zfill(2) for part in date.split("-"))
        time = re.sub(r"^\d:", r"0\g<0>", parts["time"] or "00")
        with suppress(ValueError):
            return datetime.fromisoformat(f"{date}T{time}{zone}")
    return None
