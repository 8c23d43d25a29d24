"""A plugin with the one server that the tests of the client, the commands and the docs share.

Tests also import it, before pytest could rewrite its asserts: PYTEST_DONT_REWRITE
"""

import os
from dataclasses import dataclass
from uuid import uuid4

import pytest

from reidserve.api.server import background_server
from reidserve.cli.main import main
from reidserve.client import connect
from reidserve.settings import Settings
from tests.api.helpers import figure
from tests.detectors import figure_finder


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """The server's address and data folder. Its low limits make an import split its batches."""
    settings = Settings(
        host="127.0.0.1",
        port=0,
        data_dir=tmp_path_factory.mktemp("shared"),
        database_url=None,
        api_key=None,
        worker_niceness=0,
        detector=figure_finder(tmp_path_factory.mktemp("detector")),
        max_files=8,
        max_image_pixels=400_000,
    )
    with background_server(settings) as url:
        yield url, settings.data_dir


@pytest.fixture
def user(served, monkeypatch, tmp_path):
    """The client of a user in an empty folder, whose environment names the shared server."""
    url, data_dir = served
    for name in [name for name in os.environ if name.startswith("REID_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("REID_URL", url)
    monkeypatch.setenv("REID_DATA_DIR", str(data_dir))
    monkeypatch.chdir(tmp_path)
    with connect() as client:
        yield client


@pytest.fixture
def site(user):
    """The name of a new, empty gallery."""
    return user.create_gallery(uuid4().hex).name


@pytest.fixture
def reid(user, capsys):
    """Runs a command as the shell would see it, and checks its exit status."""

    def run(*arguments, status=0):
        try:
            main([str(argument) for argument in arguments])
            code = 0
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        outcome = (
            Outcome(1, out, f"{err}{code}\n") if isinstance(code, str) else Outcome(code, out, err)
        )
        assert outcome.status == status, outcome
        return outcome

    return run


def write_figures(folder, names, cameras=(0,)):
    """One folder for each person, numbered in the order of the names."""
    for person, name in enumerate(names):
        (folder / name).mkdir(parents=True)
        for camera in cameras:
            (folder / name / f"{camera}.png").write_bytes(figure(person, camera))
    return folder
