import numpy as np
import pytest

from reidserve.cues.descriptors import descriptor_names
from tests.cues import golden

RECORDS = golden.read()

QUANTISED = {"dinov2", "adapted_bands", "adapted_embedding"}
"""Their activations are rounded to bytes, which magnifies small differences between processors."""


@pytest.mark.parametrize("name", descriptor_names())
def test_a_cue_gives_what_was_recorded_for_its_version(extractor, name):
    assert golden.key(name) in RECORDS, "Record it with `python -m tests.cues.golden`."
    expected, found = RECORDS[golden.key(name)], golden.projected(extractor, name, RECORDS)
    change = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    assert change < (0.1 if name in QUANTISED else 0.002), (
        "Stored vectors no longer match this cue. Undo the change, or give it a new version."
    )
