"""What any release stored opens whole, and searches as it did."""

import json
import lzma
from pathlib import Path

import pytest

from reidserve.client import Client
from reidserve.service.runtime import backups
from tests.api.helpers import enrol
from tests.formats.stored import PEOPLE, answers, records, serving, settings_in


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def stored(request):
    return request.param


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_bytes())


def assert_holds(found, expected):
    """A later release may add fields, and entries at a list's end."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value)
    elif isinstance(expected, list):
        for pair in zip(found[: len(expected)], expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == expected


def assert_answers(client, gallery, expected):
    """Processors round differently. Strangers' scores have a deviation of about 1."""
    for found, wanted in zip(answers(client, gallery), expected["answers"][gallery], strict=True):
        assert found == pytest.approx(wanted, abs=0.25)


def assert_whole(settings, expected):
    with serving(settings) as client:
        assert_holds(records(client), expected["records"])
        assert_answers(client, "trained", expected)
        with Client(str(client.http.base_url), expected["key"]) as limited:
            assert [gallery.name for gallery in limited.galleries()] == ["lobby"]
            assert_answers(limited, "lobby", expected)
        [new] = enrol(client, "lobby", [0])
        images = expected["records"]["/v1/galleries/lobby/images"]
        assert int(new) > max(int(image["id"]) for image in images)


@pytest.mark.only_on("sqlite")
def test_the_database_opens(stored, expected, tmp_path):
    (tmp_path / "reid.db").write_bytes(lzma.decompress((stored / "reid.db.xz").read_bytes()))
    assert_whole(settings_in(tmp_path), expected)


def test_the_backup_restores(stored, expected, tmp_path, new_database_url):
    settings = settings_in(tmp_path, new_database_url())
    backups.restore(settings, stored / "all.backup")
    assert_whole(settings, expected)


@pytest.mark.only_on("sqlite")
def test_the_exports_import(stored, expected, tmp_path):
    with serving(settings_in(tmp_path).model_copy(update={"worker": True})) as client:
        for gallery in ("lobby", "trained"):
            client.create_gallery(gallery)
        client.wait(client.import_archive("lobby", stored / "lobby.tar"))
        client.wait(client.switch("trained", client.import_model(stored / "model.zip").id))
        for camera in (0, 1):
            enrol(client, "trained", PEOPLE, camera)
        assert_answers(client, "trained", expected)
        found, path = records(client), "/v1/galleries/lobby"
    assert found[f"{path}/contents"] == expected["records"][f"{path}/contents"]
    labels = ("identity", "camera", "track_id", "captured_at", "external_id", "metadata")
    wanted = [{n: image[n] for n in labels} for image in expected["records"][f"{path}/images"]]
    assert_holds(found[f"{path}/images"], wanted)
