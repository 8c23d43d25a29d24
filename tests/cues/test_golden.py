import numpy as np
import pytest

from tests.cues import golden

RECORDS = golden.read()


def assert_near(found, key, tolerance):
    assert key in RECORDS, "Record it with `python -m tests.cues.golden`."
    change = np.linalg.norm(found - RECORDS[key]) / np.linalg.norm(RECORDS[key])
    assert change < tolerance, (
        "Stored vectors no longer match this cue. Undo the change, or give it a new version."
    )


@pytest.mark.parametrize("name", golden.NAMES)
def test_a_cue_gives_what_was_recorded_for_its_version(extractor, name):
    found = golden.projected(extractor, name, RECORDS)
    assert_near(found, golden.key(name), 0.12 if name in golden.QUANTISED else 0.002)


def test_quantised_cues_give_what_was_recorded_without_their_rounding():
    with golden.on_torch() as extractor:
        for name in golden.QUANTISED:
            found = golden.projected(extractor, name, RECORDS)
            assert_near(found, f"{golden.key(name)} unrounded", 0.002)
