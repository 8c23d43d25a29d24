"""What any release stored opens whole, and searches as it did."""

import json

import numpy as np
import pytest
from scipy import stats

from reidserve.client import Client
from reidserve.imaging.degradations import DEGRADATIONS
from reidserve.matching.learning import poor_crops
from reidserve.service.context import open_context
from reidserve.service.runtime import backups
from tests.api.helpers import enrol
from tests.formats.stored import (
    FORMATS,
    PEOPLE,
    answers,
    rankings,
    records,
    serving,
    settings_in,
    unpack_database,
)


@pytest.fixture(params=sorted(FORMATS.glob("[0-9]*")), ids=lambda path: path.name)
def stored(request):
    return request.param


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_bytes())


@pytest.fixture(autouse=True)
def few_spoilt_crops(monkeypatch):
    """A released model is compensated for poor crops when it is first loaded, on 472 crops.

    The stored ones run every shipped network, so here they see a seventh as many.
    """
    monkeypatch.setattr(poor_crops, "DEGRADATIONS", dict(list(DEGRADATIONS.items())[::11]))
    monkeypatch.setattr(poor_crops, "GOOD_CROPS", 32)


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


def assert_ranks_as_before(client, stored):
    """Only close neighbours may swap.

    Processors round differently, and a calibrated model now lowers the scores of poor crops.
    """
    found = rankings(client)
    for gallery, lists in json.loads(
        (FORMATS / f"rankings/{stored.name}.json").read_bytes()
    ).items():
        for now, before in zip(found[gallery], lists, strict=True):
            assert now.keys() == before.keys()
            assert np.median([abs(now[image] - before[image]) for image in before]) < 0.1
            places = [list(now).index(image) for image in before]
            assert places[0] <= 1
            assert stats.kendalltau(places, range(len(places))).statistic >= 0.9


def assert_whole(settings, stored, expected):
    with serving(settings) as client:
        assert_holds(records(client), expected["records"])
        assert_answers(client, "trained", expected)
        assert_ranks_as_before(client, stored)
        with Client(str(client.http.base_url), expected["key"]) as limited:
            assert [gallery.name for gallery in limited.galleries()] == ["lobby"]
            assert_answers(limited, "lobby", expected)
        [new] = enrol(client, "lobby", [0])
        images = expected["records"]["/v1/galleries/lobby/images"]
        assert int(new) > max(int(image["id"]) for image in images)


@pytest.mark.only_on("sqlite")
def test_the_database_opens(stored, expected, tmp_path):
    assert_whole(unpack_database(stored, tmp_path), stored, expected)


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize("stored", sorted(FORMATS.glob("fine-tuned-*")), ids=lambda path: path.name)
def test_a_fine_tuned_model_opens_with_its_own_network(stored, expected, tmp_path):
    settings = unpack_database(stored, tmp_path)
    with serving(settings) as client:
        assert_holds(records(client), expected["records"])
        assert_ranks_as_before(client, stored)
        model_id = client.gallery("tuned").model_id
        client.export_model(model_id, tmp_path / "model.zip")
        imported = client.import_model(tmp_path / "model.zip")
    with open_context(settings) as context:
        for each in (model_id, imported.id):
            assert context.matcher(each).reduction_id == expected["reduction_id"]


def test_the_backup_restores(stored, expected, tmp_path, new_database_url):
    settings = settings_in(tmp_path, new_database_url())
    backups.restore(settings, stored / "all.backup")
    assert_whole(settings, stored, expected)


@pytest.mark.only_on("sqlite")
def test_the_exports_import(stored, expected, tmp_path):
    settings = settings_in(tmp_path)
    with serving(settings.model_copy(update={"worker": True})) as client:
        for gallery in ("lobby", "trained"):
            client.create_gallery(gallery)
        client.wait(client.import_archive("lobby", stored / "lobby.tar"))
        model_id = client.import_model(stored / "model.zip").id
        # The worker is another process, where the first load would spoil all the crops.
        with open_context(settings) as context:
            assert context.matcher(model_id).ranker.compensation
        client.wait(client.switch("trained", model_id))
        for camera in (0, 1):
            enrol(client, "trained", PEOPLE, camera)
        assert_answers(client, "trained", expected)
        found, path = records(client), "/v1/galleries/lobby"
    assert found[f"{path}/contents"] == expected["records"][f"{path}/contents"]
    labels = ("identity", "camera", "track_id", "captured_at", "external_id", "metadata")
    wanted = [{n: image[n] for n in labels} for image in expected["records"][f"{path}/images"]]
    assert_holds(found[f"{path}/images"], wanted)
