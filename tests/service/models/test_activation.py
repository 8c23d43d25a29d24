"""The guard on switching, from upload to the gallery's model."""

import io
from dataclasses import replace
from uuid import uuid4

import pytest

from reidserve.datasets.records import ImageLabels
from reidserve.errors import IncompatibleModelError
from reidserve.service.galleries import galleries
from reidserve.service.ingest import uploads
from reidserve.service.limits import IncomingFile
from reidserve.service.models import model_files, switching, training
from reidserve.storage.models import models
from tests.api.helpers import figure

PEOPLE = range(800, 818)


@pytest.fixture(scope="module")
def site(context, run):
    """Makes a gallery of people seen by two cameras. `shifted` moves one camera's names by one."""

    def make(people, shifted=False, model_id=None):
        name, people = galleries.ensure(context, uuid4().hex).name, list(people)
        if model_id:
            run(switching.start(context, name, model_id))
        for camera, shown in enumerate([people, people[shifted:] + people[:shifted]]):
            files = [IncomingFile("a.png", io.BytesIO(figure(each, camera, 0))) for each in shown]
            labels = [ImageLabels(identity=str(each), camera=str(camera)) for each in people]
            if people:
                uploads.upload(context, name, list(zip(files, labels, strict=True)))
        return name

    return make


@pytest.fixture(scope="module")
def retrain(context, run):
    """Trains, and gives the activation, having checked that the gallery did as it says."""

    def activation(source, target=None, **options):
        target = target or source
        before = galleries.get(context, target).model_id
        job = run(training.start(context, [source], activate_on=[target], **options))
        assert job.state == "succeeded", job.error
        [found] = job.activations
        serving = galleries.get(context, target).model_id
        assert serving == (job.model_id if found["switches"] else before)
        return found | {"model_id": job.model_id}

    return activation


@pytest.fixture(scope="module")
def first(site, retrain):
    name = site(PEOPLE)
    return retrain(name)


def test_a_first_training_and_a_retrain_on_the_same_people_switch(first, retrain):
    again = retrain(first["gallery"])
    assert (first["switches"], first["comparison"]["people"]) == (True, 6)
    assert (again["switches"], again["comparison"]) == (True, None)
    assert "neither has seen" not in again["reason"]


def test_shifted_labels_on_the_same_people_leave_the_gallery(site, first, retrain):
    found = retrain(site(PEOPLE, shifted=True, model_id=first["model_id"]))
    assert (found["switches"], found["labels_look_wrong"]) == (False, True)
    assert "labels look wrong" in found["reason"]


@pytest.mark.parametrize("force", [False, True])
def test_four_wrong_people_switch_a_gallery_without_labels_only_by_force(site, retrain, force):
    found = retrain(site(range(4), shifted=True), site([]), force=force)
    assert (found["switches"], found["labels_look_wrong"]) == (force, True)


@pytest.mark.parametrize("shifted", [False, True])
def test_a_current_model_that_cannot_run_yields_to_right_labels_only(
    site, first, retrain, monkeypatch, shifted
):
    def refuse(_):
        raise IncompatibleModelError("Other weights.")

    name = site(range(4), shifted, first["model_id"])
    monkeypatch.setattr("reidserve.service.models.activation.training_fingerprints", refuse)
    assert retrain(name)["switches"] != shifted


def test_a_few_people_do_not_replace_many(site, first, retrain):
    found = retrain(site(range(4), model_id=first["model_id"]))
    assert (found["switches"], found["labels_look_wrong"]) == (False, False)
    assert "learned from 4" in found["reason"]


def test_fast_on_a_few_people_does_not_replace_the_builtin_model(site, retrain):
    found = retrain(site(range(4)), preset_name="fast")
    assert (found["switches"], found["labels_look_wrong"]) == (False, False)


@pytest.mark.parametrize(
    ("checksums", "compared"), [(True, 16), (False, None)], ids=["with checksums", "without"]
)
def test_images_seen_under_other_ids_are_not_called_unseen(
    context, site, first, retrain, monkeypatch, checksums, compared
):
    """The old model comes as a file, so no identity ties it to the people enrolled anew."""

    def as_first_released(*arguments, files=models.files):
        saved = files(*arguments)
        settings = {key: value for key, value in saved.settings.items() if key != "fingerprints"}
        return replace(saved, settings=settings)

    with monkeypatch.context() as patch:
        if not checksums:
            patch.setattr(models, "files", as_first_released)
        file = io.BytesIO(model_files.export_model(context, first["model_id"]))
    imported = model_files.import_model(context, file).id
    anew = site([*PEOPLE[:4], *range(900, 916)], model_id=imported)
    found = retrain(first["gallery"], anew)
    assert found["switches"]
    assert (found["comparison"] and found["comparison"]["people"]) == compared
    assert ("neither has seen" in found["reason"]) == checksums
