from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from reidserve.datasets.records import Label, Moment, tidy

read_label = TypeAdapter(Label).validate_python
read_time = TypeAdapter(Moment).validate_python
AFTERNOON = datetime(2026, 3, 31, 14, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    "name",
    [
        " Zoë Li ",
        "Zoë  Li",
        "Zoë\xa0Li\u202f",
        "\ufeffZoë\u3000Li\u200b",
        "\u202aZo\xade\u0308 Li\u200d\u202c",
        "Zoe\u200b\u0308 \u200c Li",
    ],
)
def test_names_that_look_alike_are_one_label(name):
    assert read_label(name) == "Zoë Li"


@pytest.mark.parametrize("name", ["007", "ada", "می\u200cخواهم", "👩\u200d🚀", "x²"])
def test_a_label_keeps_what_can_be_seen(name):
    assert read_label(name) == name


@pytest.mark.parametrize("name", ["", " ", "\u200b\xa0", ".. ", "a\0"])
def test_a_label_of_nothing_is_refused(name):
    with pytest.raises(ValidationError):
        read_label(name)


@given(st.text(" \xa0\u2000\u200b\u200c\ufeffe\u0308a"))
def test_tidying_twice_changes_nothing(name):
    assert tidy(tidy(name)) == tidy(name)


@pytest.mark.parametrize(
    "value",
    [
        *("2026-03-31T14:05:00Z", "2026-03-31t16:05+02:00", " 2026-03-31\xa014:05:00 UTC"),
        *("2026/3/31 9:05 -0500", "2026:03:31 14:05:00", "2026-03-31 16:05:00.000000000+02"),
        *("20260331T140500", "20260331T160500+0200", "20260331_140500", "2026-W14-2T14:05"),
        *("20260331140500", "202603311405", 20260331140500, 20260331140500.0, 202603311405.0),
        *("1774965900", 1774965900, 1774965900.0, "1774965900000", 1774965900 * 10**9),
    ],
)
def test_a_time_is_read_as_meant(value):
    assert read_time(value) == AFTERNOON


@pytest.mark.parametrize("value", ["20260331", 20260331, "2026-03-31"])
def test_a_date_is_its_midnight(value):
    assert read_time(value) == datetime(2026, 3, 31, tzinfo=UTC)


@pytest.mark.parametrize(
    "value",
    [
        *("2026", "260331", "31032026", "01021012", "20261331", "2099033114", "260331140500"),
        *("03/04/2026", "2026-03-31-14-05", "2026-03-31 14-05", "2026-03-31+02:00", "14:05"),
        *("2026-03-31T14:05:00 02:00", "46112.58", "1.77497E+12", "", 0, -1, True, []),
    ],
)
def test_a_time_that_could_mean_something_else_is_refused(value):
    with pytest.raises(ValidationError, match="2026-03-31T14:05:00"):
        read_time(value)


@given(st.datetimes(datetime(2002, 1, 1), datetime(2026, 1, 1), timezones=st.just(UTC)))
def test_every_form_of_a_time_agrees(moment):
    assert read_time(moment.isoformat()) == read_time(moment.timestamp()) == moment
    second = moment.replace(microsecond=0)
    for value in (f"{second:%Y%m%d%H%M%S}", int(second.timestamp()), second.timestamp() * 1000):
        assert read_time(value) == second
