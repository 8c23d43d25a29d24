from contextlib import closing

import pytest

from reidserve.storage.database import Database


@pytest.fixture
def database(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path / 'reid.db'}")) as opened:
        opened.migrate()
        yield opened
