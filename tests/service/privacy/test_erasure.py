"""What is erased is in no file of the data folder, with no server to tidy up afterwards."""

import io
from uuid import uuid4

import numpy as np
import pytest

from reidserve.datasets.records import ImageLabels
from reidserve.service.galleries import feedback
from reidserve.service.ingest import imports
from reidserve.service.jobs import jobs
from reidserve.service.limits import IncomingFile
from reidserve.service.models import training
from reidserve.service.models.labelled import labelled_images
from reidserve.service.privacy import erasure
from reidserve.service.search import index_refresh
from reidserve.storage.galleries import descriptors, galleries, images
from reidserve.storage.index import index_file
from tests.api.helpers import figure, files_holding, pieces
from tests.archives import zipped
from tests.service.inline import handed_out


@pytest.fixture
def name(gallery, add):
    """That of the gallery's one person."""
    person = uuid4().int % 10**15
    add(gallery, [person])
    return str(person)


def holders(context, name):
    return files_holding(context.settings.data_dir, name.encode())


@pytest.mark.only_on("sqlite")
def test_a_training_does_not_hold_the_erasure_up_and_is_named(context, gallery, name):
    job = training.start(context, [gallery.name])
    jobs.reporter(context, job)("training", 0)
    with labelled_images(context, [gallery.id]):
        assert holders(context, name)
        assert erasure.erase_person(context, gallery.name, name).jobs == [str(job.id)]
        assert holders(context, name) == []


@pytest.mark.only_on("sqlite")
def test_the_sweep_wipes_what_a_long_reader_held(context, gallery, name):
    with context.database.reading() as connection:
        galleries.every(connection)
        erasure.erase_person(context, gallery.name, name)
        erasure.sweep(context)
        assert holders(context, name)
    erasure.sweep(context)
    assert holders(context, name) == []


def test_a_probe_that_undoing_deletes_leaves_the_saved_index(context, gallery, add, monkeypatch):
    monkeypatch.setattr(index_file, "MIN_IMAGES", 2)
    [result_id], probe = add(gallery, [0]), IncomingFile("a.png", io.BytesIO(figure(1)))
    claim = feedback.Claim(str(result_id))
    done = feedback.confirm_file(context, gallery.name, probe, ImageLabels(), claim)
    index_refresh.maintain(context, (gallery.id, gallery.model_id))
    [file] = context.settings.data_dir.glob(f"indexes/{gallery.id}-*")
    vector = np.load(file)["codes"][-1].tobytes()
    feedback.undo(context, gallery.name, str(done.id))
    assert vector not in file.read_bytes()


def test_a_waiting_archive_goes_and_brings_nobody_back(context, gallery, name, run):
    job = imports.start(context, gallery.name, io.BytesIO(zipped({f"{name}/a.png": figure(0)})))
    erasure.erase_person(context, gallery.name, name)
    assert "erased" in run(job).error
    assert holders(context, name) == []


def test_a_gallery_leaves_no_name_in_its_jobs(context, gallery, add, run, name):
    add(gallery, range(4))
    add(gallery, range(4), shot=1)
    job = run(training.start(context, [gallery.name], "fast", [gallery.name]))
    assert job.activations[0]["gallery"] == gallery.name
    erased = erasure.erase_gallery(context, gallery.name)
    assert (erased.image_count, erased.models, erased.jobs) == (9, [job.model_id], [])
    assert holders(context, name) == []
    assert gallery.name not in repr(jobs.get(context, str(job.id)))


@pytest.mark.only_on("sqlite")
def test_an_import_that_is_under_way_leaves_no_chunk_and_no_vector(
    context, gallery, name, run, monkeypatch
):
    shot = figure(9003)
    job = imports.start(context, gallery.name, io.BytesIO(zipped({f"{name}/a.png": shot})))
    with context.database.reading() as connection:
        [image] = images.labelled(connection, [gallery.id])
        reduction_id = context.matcher(gallery.model_id).reduction_id
        vector = descriptors.read(connection, reduction_id, [image.id]).tobytes()
    traces = [name.encode(), *pieces(shot, vector)]

    def erase():
        assert files_holding(context.settings.data_dir, *pieces(vector))
        assert any(task.chunk_id for task in handed_out(context, job))
        erasure.erase_person(context, gallery.name, name)

    monkeypatch.setattr(context.queue, "pause", erase)
    assert "erased" in run(job).error
    assert files_holding(context.settings.data_dir, *traces) == []
