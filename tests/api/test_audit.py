"""What the audit log holds, and who reads it."""

from contextlib import closing
from uuid import uuid4

import pytest

from reidserve.client import Client, ServiceError
from reidserve.storage.engine.database import Database
from tests.api.helpers import assert_problem, enrol, figure, post


def test_each_action_is_recorded_without_a_name_and_outlives_key_and_gallery(
    client, gallery, path, tmp_path
):
    first, second, _ = enrol(client, gallery, range(3), identity="Zelda")
    key = client.create_key("Zelda's", "admin", gallery)
    with Client(str(client.http.base_url), key.secret) as user:
        searched = post(user.http, f"{path}/search", figure(0))
        post(user.http, f"{path}/search/batch", figure(0), figure(1))
        user.search(gallery, image_id=first)
        model_id = user.verify(figure(0), figure(1), gallery=gallery).model_id
        user.export_gallery(gallery, tmp_path / "a.tar")
        assert len(list(user.audit())) == 5
        confirmed = user.confirm(gallery, first, figure(5))
        user.undo(gallery, confirmed.id)
        user.delete_image(gallery, second)
        assert user.set_retention(gallery, 30).retention_days == 30
        user.erase_identity(gallery, "Zelda")
        user.delete_gallery(gallery)
    client.revoke_key(key.id)
    client.revoke_key(key.id)

    entries = list(client.audit(actor=key.id))
    assert entries[0].request_id == searched.headers["x-request-id"]
    assert {entry.gallery for entry in entries} == {gallery}
    assert entries[-2].details.pop("person_id").isdigit()
    assert [(entry.action, entry.details) for entry in entries] == [
        ("search", {}),
        ("search_batch", {"probe_count": 2}),
        ("search_stored", {"image_id": first}),
        ("verify", {"model_id": model_id}),
        ("export_gallery", {}),
        ("delete_image", {"image_ids": [confirmed.probe_id]}),
        ("delete_image", {"image_ids": [second]}),
        ("set_retention", {"days": 30}),
        ("erase_person", {"image_count": 2, "models": []}),
        ("delete_gallery", {"image_count": 0, "models": []}),
    ]
    own = [each for each in client.audit() if each.details.get("key_id") == key.id]
    assert [entry.action for entry in own] == ["create_key", "revoke_key"]
    everything = repr(list(client.audit()))
    assert "Zelda" not in everything
    assert key.secret not in everything
    between = client.audit(
        gallery=gallery, since=entries[1].created_at, before=entries[3].created_at
    )
    assert list(between) == entries[1:3]
    assert list(client.audit(gallery=gallery, action="verify")) == [entries[3]]


def test_a_limited_key_reads_only_its_galleries_entries(client, gallery):
    client.search(gallery, figure(0))
    key = client.create_key("other", "admin", uuid4().hex)
    with Client(str(client.http.base_url), key.secret) as user:
        assert list(user.audit()) == []
        with pytest.raises(ServiceError, match="limited"):
            next(user.audit(gallery=gallery))


def test_a_search_does_not_wait_for_the_writer(client, settings, gallery):
    with closing(Database(settings.resolved_database_url)) as database, database.writing():
        client.search(gallery, figure(0))
    assert [entry.action for entry in client.audit(gallery=gallery)] == ["search"]


@pytest.mark.parametrize("body", [{}, {"days": 0}, {"days": True}, {"days": 10**9}])
def test_a_retention_period_is_a_plain_number_of_days(http, path, body):
    assert_problem(http.put(f"{path}/retention", json=body), 422, "days")
