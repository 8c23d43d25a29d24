from io import BytesIO

import pytest

from reidserve.service.galleries import galleries, images
from reidserve.service.models import model_files, switching, training
from reidserve.service.privacy import erasure
from reidserve.storage.galleries import descriptors
from reidserve.storage.models import models


@pytest.fixture
def retrain(context, run):
    """Trains, switches the gallery, and returns the ids of the model and of its reduction."""

    def train(gallery, sources=()):
        names = [each.name for each in sources or [gallery]]
        job = run(training.start(context, names, "fast", [gallery.name], force=True))
        assert galleries.get(context, gallery.name).model_id == job.model_id
        return job.model_id, context.matcher(job.model_id).reduction_id

    return train


@pytest.fixture
def enrol(add):
    return lambda gallery, people: add(gallery, people) + add(gallery, people, shot=1)


def test_a_retrain_describes_no_stored_image_and_erasure_names_both_models(
    context, gallery, enrol, retrain, monkeypatch
):
    enrol(gallery, range(12))
    first, reduction = retrain(gallery)
    enrol(gallery, range(12, 15))
    monkeypatch.setattr(switching, "decode_accepted", lambda _: pytest.fail("described again"))
    second, kept = retrain(gallery)
    assert kept == reduction
    assert erasure.erase_person(context, gallery.name, "0").models == [first, second]
    erasure.erase_model(context, first)
    with context.database.reading() as connection:
        assert descriptors.undescribed(connection, [gallery.id], kept) == []


def test_growth_in_small_steps_counts_from_the_images_of_the_pca(gallery, enrol, retrain):
    reductions = []
    for people in (range(12), range(12, 15), range(15, 18)):
        enrol(gallery, people)
        reductions.append(retrain(gallery)[1])
    assert reductions[0] == reductions[1] != reductions[2]


@pytest.mark.parametrize("loss", ["erased", "image deleted", "label removed"])
def test_a_reduction_goes_with_any_image_that_it_learned_from(
    context, gallery, enrol, retrain, loss
):
    image_id = str(enrol(gallery, range(20, 32))[0])
    old, reduction = retrain(gallery)
    if loss == "erased":
        erasure.erase_person(context, gallery.name, "20")
    elif loss == "image deleted":
        erasure.erase_image(context, gallery.name, image_id)
    else:
        images.relabel(context, gallery.name, image_id, {"identity": None})
    assert retrain(gallery)[1] != reduction
    erasure.erase_model(context, old)
    with context.database.reading() as connection:
        assert not connection.execute(models.reductions.select().filter_by(id=reduction)).first()


def test_a_reduction_from_a_gallery_outside_the_training_is_not_kept(
    context, gallery, enrol, retrain
):
    other = galleries.ensure(context, f"{gallery.name}-other")
    enrol(gallery, range(12))
    enrol(other, range(12, 24))
    assert retrain(gallery)[1] != retrain(gallery, [other])[1]


def test_an_imported_reduction_is_not_kept(context, gallery, enrol, retrain, run):
    enrol(gallery, range(40, 52))
    model_id, reduction = retrain(gallery)
    file = BytesIO(model_files.export_model(context, model_id))
    run(switching.start(context, gallery.name, model_files.import_model(context, file).id))
    enrol(gallery, [52])
    assert retrain(gallery)[1] != reduction
