"""The fault script's verdict is worth something only if its ledger notices what is wrong."""

import time

import pytest

from benchmarks.faults.ledger import Entry, Ledger


@pytest.mark.parametrize(
    ("found", "violations"),
    [
        ({"kept"}, []),
        ({"kept", "going", "late"}, []),
        (set(), ["A search missed the stored image kept."]),
        ({"kept", "gone"}, ["A search returned the deleted image gone."]),
    ],
)
def test_a_search_is_held_to_what_was_acknowledged_before_it(found, violations):
    ledger = Ledger()
    moments = {"kept": {}, "going": {"doomed_at": 0}, "gone": {"doomed_at": 0, "deleted_at": 0}}
    for name, given in moments.items():
        ledger.store(Entry("lobby", "Ada", "door", b"", **given), name)
    sent_at = time.monotonic()
    ledger.store(Entry("lobby", "Ada", "door", b""), "late")
    ledger.check_search("lobby", "door", sent_at, found)
    assert ledger.violations == violations
