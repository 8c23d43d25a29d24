"""`reid models delete` and `reid expiry`."""

import json
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from reidserve.settings import Settings
from reidserve.storage import expiry_clock
from reidserve.storage.engine.database import Database, lock
from tests.api.helpers import record_training

pytest_plugins = ["tests.cli.served"]


@pytest.fixture
def database(served):
    url = Settings(data_dir=served[1], database_url=None).resolved_database_url
    with closing(Database(url)) as opened:
        yield opened


def test_a_model_is_deleted_only_with_consent(reid, database, site):
    _, model_id = record_training(database, site)
    assert "--yes" in reid("models", "delete", model_id, status=1).err
    reid("models", "show", model_id)
    assert reid("models", "delete", model_id, "--yes").out == f"Erased {model_id}.\n"
    assert "no model" in reid("models", "delete", model_id, status=1).err


def test_a_model_in_use_or_built_in_is_not_deleted(reid, user, database, site):
    builtin = user.gallery(site).model_id
    _, model_id = record_training(database, site, serve=True)
    assert "still serves" in reid("models", "delete", model_id, "--yes", status=1).err
    assert "built in" in reid("models", "delete", builtin, "--yes", status=1).err
    reid("models", "switch", site, builtin)
    assert f"{site} can roll back" in reid("models", "delete", model_id, status=1).err
    reid("models", "delete", model_id, "--yes")
    assert user.gallery(site).previous_model_id is None


def test_paused_expiry_is_shown_and_resumed_only_with_consent(reid, database):
    assert "running" in reid("expiry", "show").out
    assert reid("expiry", "resume").out == "Expiry is running.\n"
    with database.writing() as connection:
        lock(connection, "clock")
        clock = expiry_clock.read(connection)
        expiry_clock.write(connection, replace(clock, trusted_at=clock.trusted_at - timedelta(30)))
    assert "--yes" in reid("expiry", "resume", status=1).err
    assert "paused" in reid("expiry", "show").out
    reid("expiry", "resume", "--yes")
    assert json.loads(reid("expiry", "show", "--json").out)["paused"] is False
