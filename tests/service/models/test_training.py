from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from reidserve.datasets.labels import UNKNOWN
from reidserve.datasets.synthetic import draw_person
from reidserve.service.errors import InvalidRequestError
from reidserve.service.galleries import galleries, images
from reidserve.service.models import models, training
from reidserve.service.models.labelled import ImageGoneError, labelled_images
from reidserve.service.privacy import erasure
from reidserve.storage.galleries import descriptors


def test_without_cameras_a_model_trains_and_claims_no_validation(context, trained):
    assert trained.state == "succeeded"
    model, people = models.get(context, trained.model_id)
    assert (model.validation, model.people_count) == (None, 5)
    assert [person.identity for person in people] == list("01234")


def test_a_repeated_step_does_not_train_again(context, trained):
    stages = []
    training.train_model(context, trained, lambda stage, _: stages.append(stage))
    assert stages == []


@pytest.mark.parametrize("copies", [0, 1, 2], ids=["nobody", "single images", "duplicates"])
def test_labels_that_make_no_pairs_are_refused_clearly(context, gallery, add, run, copies):
    for camera in range(copies):
        add(gallery, range(4), camera=str(camera))
    job = run(training.start(context, [gallery.name], activate_on=[gallery.name]))
    assert (job.state, job.model_id) == ("failed", None)
    assert "two images that are not near-duplicates" in job.error
    assert galleries.get(context, gallery.name).model_id == gallery.model_id


def test_a_job_whose_gallery_is_gone_says_so(context, gallery, run):
    job = training.start(context, [gallery.name])
    erasure.erase_gallery(context, gallery.name)
    assert "gallery was deleted" in run(job).error


@pytest.mark.parametrize(("shared", "people"), [(False, 2), (True, 1)])
def test_one_name_in_two_galleries_is_one_person_only_if_asked(
    context, gallery, add, shared, people
):
    other = galleries.ensure(context, f"{gallery.name}-other")
    ids = add(gallery, [0]) + add(other, [0])
    with labelled_images(context, [gallery.id, other.id], shared) as read:
        assert len(read.dataset.labels) == len(ids)
        assert len(set(read.dataset.labels.person)) == people


def test_training_sees_tracks_and_times_and_no_unlabelled_image(context, gallery, add):
    moment = datetime(2026, 1, 1, tzinfo=UTC)
    add(gallery, [0], track_id="1", captured_at=moment)
    add(gallery, [0], track_id="2")
    [unlabelled] = add(gallery, [1])
    images.relabel(context, gallery.name, str(unlabelled), {"identity": None})
    with labelled_images(context, [gallery.id]) as read:
        labels = read.dataset.labels
    assert labels.camera.tolist() == [UNKNOWN] * 2
    assert len(set(labels.track) - {UNKNOWN}) == 2
    np.testing.assert_array_equal(labels.seconds, [moment.timestamp(), np.nan])


def test_upload_and_training_read_the_same_pixels(context, gallery, add):
    ids, crop = add(gallery, [0]), draw_person(0, 0)
    matcher = context.matcher(gallery.model_id)
    with context.database.reading() as connection:
        stored = descriptors.read(connection, matcher.reduction_id, ids)
    np.testing.assert_array_equal(stored, matcher.describe([crop], context.extractor))
    with labelled_images(context, [gallery.id]) as read:
        erasure.erase_person(context, gallery.name, "0")
        np.testing.assert_array_equal(read.dataset.crops[0], crop)


def test_only_the_sample_is_copied_and_another_that_is_deleted_drops_out(context, gallery, add):
    add(gallery, [0, 1, 2])
    add(gallery, [0], shot=1)
    with labelled_images(context, [gallery.id], sampled=True) as read:
        for name in "01":
            erasure.erase_person(context, gallery.name, name)
        np.testing.assert_array_equal(read.dataset.crops[0], draw_person(0, 0))
        np.testing.assert_array_equal(read.dataset.crops[2], draw_person(2, 0))
        with pytest.raises(ImageGoneError):
            read.dataset.crops[1]
        assert read.of([gallery.id]).labels.person.tolist() == [0, UNKNOWN, 2, 0]


def test_a_comparison_goes_on_without_a_person_erased_during_the_training(
    context, gallery, add, run, trained, monkeypatch
):
    for camera in (0, 1):
        add(gallery, range(20, 38), shot=camera, camera=str(camera))

    def train_and_erase(*arguments, train=training.train):
        erasure.erase_person(context, gallery.name, "20")
        return train(*arguments)

    monkeypatch.setattr(training, "train", train_and_erase)
    job = run(training.start(context, ["few"], "fast", [gallery.name]))
    assert job.activations[0]["comparison"]["people"] == 17


def test_a_preset_without_a_network_has_nothing_to_fine_tune(context, gallery):
    apache = context.settings.model_copy(update={"research_weights": False})
    with pytest.raises(InvalidRequestError, match="no network"):
        training.start(replace(context, settings=apache), [gallery.name], "paper", fine_tune=True)
