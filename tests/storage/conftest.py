from contextlib import closing

import pytest

from reidserve.storage.engine.database import Database


@pytest.fixture
def database(tmp_path, new_database_url):
    url = new_database_url() or f"sqlite:///{tmp_path / 'reid.db'}"
    with closing(Database(url)) as opened:
        opened.migrate()
        yield opened
