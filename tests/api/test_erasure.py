"""After an erasure, neither the images nor the name are in any file of the data folder."""

from contextlib import closing
from uuid import uuid4

import pytest

from reidserve.storage.engine.database import Database
from tests.api.helpers import (
    enrol,
    eventually,
    figure,
    files_holding,
    pieces,
    ranked_ids,
    record_training,
)
from tests.archives import zipped

pytestmark = pytest.mark.only_on("sqlite")


def test_an_erased_person_is_in_no_file(client, settings, gallery, tmp_path):
    name, shots = uuid4().hex, [figure(9001, camera) for camera in range(3)]
    others = enrol(client, gallery, [0, 1])
    # A confirmation keeps the name of somebody whose last image it moves.
    [moved] = client.upload(gallery, figure(0, 1), identity=name)
    client.confirm(gallery, others[0], image_id=moved.id, move=True)
    archive = tmp_path / "crops.zip"
    archive.write_bytes(zipped({f"{name}/{name}.png": shots[0], f"{name}/Thumbs.db": b""}))
    job = client.wait(client.import_archive(gallery, archive))
    labels = {"external_id": name, "upload_key": name, "track_id": name, "metadata": {"who": name}}
    [stored] = client.upload(gallery, {f"{name}.png": shots[1]}, identity=name, **labels)
    client.confirm(gallery, stored.id, shots[2])
    with closing(Database(settings.resolved_database_url)) as database:
        _, model_id = record_training(database, gallery)
    traces = [name.encode(), *pieces(*shots)]
    assert files_holding(settings.data_dir, traces[0])
    assert files_holding(settings.data_dir, *traces[1:])

    erased = client.erase_identity(gallery, name)
    assert dict(erased) == {"image_count": 3, "models": [model_id], "jobs": []}
    assert eventually(lambda: not files_holding(settings.data_dir, *traces))
    assert set(ranked_ids(client, gallery)) == {*others, moved.id}
    assert [each.path for each in client.import_summary(gallery, job.id).skipped] == ["*"]


def test_a_deleted_image_is_soon_in_no_file(client, settings, gallery):
    [image_id] = enrol(client, gallery, [9002])
    assert files_holding(settings.data_dir, *pieces(figure(9002)))
    client.delete_image(gallery, image_id)
    assert eventually(lambda: not files_holding(settings.data_dir, *pieces(figure(9002))))


def test_a_probe_is_in_no_file(client, http, settings, gallery, path):
    enrol(client, gallery, [0])
    name, probe = uuid4().hex, figure(9004)
    client.search(gallery, {name: probe})
    client.verify(probe, probe, gallery=gallery)
    assert http.post(f"{path}/search/batch", files={"files": (name, probe)}).is_success
    assert len(list(client.audit(gallery=gallery))) == 3
    assert files_holding(settings.data_dir, name.encode(), *pieces(probe)) == []
