"""Deleting a model and resuming expiry, over HTTP."""

from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from reidserve.storage import expiry_clock
from reidserve.storage.engine.database import Database, lock
from tests.api.helpers import assert_problem, record_training


@pytest.fixture
def database(client, settings):
    with closing(Database(settings.resolved_database_url)) as opened:
        yield opened


def test_a_model_is_deleted_once(client, http, database, gallery):
    job_id, model_id = record_training(database, gallery)
    client.delete_model(model_id)
    assert model_id not in [model.id for model in client.models()]
    assert client.job(job_id).model_id == model_id
    assert (
        next(client.audit(action="delete_model", newest_first=True)).details["model_id"] == model_id
    )
    # On PostgreSQL the key in the file is a listed key, the first.
    assert next(client.audit(action="delete_model", newest_first=True)).actor in ("owner", "1")
    assert_problem(http.delete(f"/v1/models/{model_id}"), 404, model_id)
    assert_problem(http.delete("/v1/models/generic-1"), 409, "built in")


def test_an_admin_sees_and_ends_a_pause(client, database):
    assert not client.expiry().paused
    with database.writing() as connection:
        lock(connection, "clock")
        clock = expiry_clock.read(connection)
        expiry_clock.write(connection, replace(clock, trusted_at=clock.trusted_at - timedelta(30)))
    paused = client.expiry()
    assert paused.paused
    assert paused.resumes_at > clock.trusted_at + timedelta(hours=29)
    assert not client.resume_expiry().paused
