from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real benchmark archives, which is not part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip(f"needs the benchmark archives in {SHARED_DATA}")
    return SHARED_DATA


@pytest.fixture(scope="session")
def extractor():
    from reidserve.cues.extractor import Extractor
    from reidserve.cues.weights import Sources

    return Extractor(Sources())
