from pathlib import Path

import pytest
from hypothesis import settings

from tests import postgres

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_addoption(parser):
    parser.addoption(
        "--database",
        choices=["sqlite", "postgresql"],
        default="sqlite",
        help="what the storage, service and API tests run on",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(database): a test of what only that one does")


def pytest_runtest_setup(item):
    for mark in item.iter_markers("only_on"):
        if mark.args[0] != item.config.getoption("database"):
            pytest.skip(f"is for --database {mark.args[0]}")


@pytest.fixture(scope="session")
def cluster():
    if not postgres.programs():
        pytest.skip(postgres.MISSING)
    with postgres.running_cluster() as running:
        yield running


@pytest.fixture(scope="session")
def new_database_url(request):
    """Gives the setting for an empty database of the kind under test."""
    if request.config.getoption("database") == "sqlite":
        return lambda: None
    return request.getfixturevalue("cluster").new_database


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real benchmark archives, which is not part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip(f"needs the benchmark archives in {SHARED_DATA}")
    return SHARED_DATA


@pytest.fixture(scope="session")
def extractor():
    from reidserve.cues.extractor import Extractor
    from reidserve.cues.networks.weights import Sources

    return Extractor(Sources())
