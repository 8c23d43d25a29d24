"""Deleting models and galleries, and the rows that go by themselves."""

import gc
import weakref
from contextlib import contextmanager
from dataclasses import replace

import pytest
import sqlalchemy as sa

from reidserve.service.context import open_context
from reidserve.service.errors import ConflictError, ForbiddenError, NotFoundError
from reidserve.service.galleries import galleries, images
from reidserve.service.jobs import jobs
from reidserve.service.models import models, switching, training, warm_up
from reidserve.service.privacy import audit, cleanup, erasure
from reidserve.service.runtime import housekeeping
from reidserve.service.search import search
from reidserve.storage import counts, tables
from reidserve.storage.audit.audit import AuditFilters
from reidserve.storage.galleries import changes, purging
from reidserve.storage.index.indexes import Indexes
from reidserve.storage.index.selection import Filters
from reidserve.storage.paging import PageRequest
from tests.api.helpers import eventually, figure, files_holding, pieces, record_training


def count(context, table, *conditions):
    with context.database.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table).where(*conditions))


def reductions_of(context, image_id):
    query = sa.select(tables.descriptors.c.reduction_id).filter_by(image_id=image_id)
    with context.database.reading() as connection:
        return set(connection.scalars(query))


def reductions(context, *model_ids):
    return {context.matcher(each).reduction_id for each in model_ids}


def clean(context):
    while cleanup.clean_batch(context):
        pass


def found(context, gallery, **filters):
    query = search.Query(50, Filters(**filters))
    answer = search.search_crops(context, gallery.name, [warm_up.drawn_probe()], query)
    return sorted(int(result.image_id) for result in answer.results)


@pytest.fixture
def retrain(context, gallery, add, run):
    """Replaces a person, so that each model has a reduction of its own, trains, and switches."""
    people = iter(range(4, 100))
    for shot in (0, 1):
        add(gallery, range(4), shot=shot)

    def train():
        new = [next(people)]
        erasure.erase_person(context, gallery.name, str(new[0] - 4))
        for shot in (0, 1):
            add(gallery, new, shot=shot)
        job = run(training.start(context, [gallery.name], "fast", [gallery.name], force=True))
        assert galleries.get(context, gallery.name).model_id == job.model_id
        return job.model_id

    return train


def test_only_the_current_and_the_previous_models_keep_descriptors(context, gallery, add, retrain):
    [image_id] = add(gallery, [3], shot=2)
    first, second = retrain(), retrain()
    assert len(reductions_of(context, image_id)) == 3
    clean(context)
    assert reductions_of(context, image_id) == reductions(context, first, second)

    erasure.erase_model(context, first)
    assert reductions_of(context, image_id) == reductions(context, second)
    assert galleries.get(context, gallery.name).previous_model_id is None
    assert image_id in found(context, gallery)


@pytest.mark.only_on("sqlite")
def test_eight_retrains_leave_little_more_in_use_than_one(context, gallery, retrain):
    def pages_in_use():
        clean(context)
        with context.database.reading() as connection:
            names = ("page_count", "freelist_count")
            pages, free = (connection.scalar(sa.text(f"PRAGMA {name}")) for name in names)
        return pages - free

    others, trained = pages_in_use(), [retrain()]
    after_one = pages_in_use() - others
    trained += [retrain() for _ in range(7)]
    assert pages_in_use() - others > 4 * after_one
    for model_id in trained[:-1]:
        erasure.erase_model(context, model_id)
    assert pages_in_use() - others <= 1.3 * after_one


def test_a_switch_keeps_its_descriptors_until_it_is_cancelled(context, gallery, add, trained):
    [image_id] = add(gallery, [0])
    job = switching.start(context, gallery.name, trained.model_id)

    def meanwhile(stage, done):
        if done:
            clean(context)
            assert len(reductions_of(context, image_id)) == 2
            with pytest.raises(ConflictError, match=f"needs {trained.model_id}"):
                erasure.erase_model(context, trained.model_id)
            jobs.cancel(context, str(job.id))

    with pytest.raises(jobs.JobEndedError):
        switching.switch_galleries(context, job, meanwhile)
    clean(context)
    assert reductions_of(context, image_id) == reductions(context, gallery.model_id)


def test_a_deleted_model_is_in_no_file_and_no_process(context, gallery, retrain, run):
    model_id = retrain()
    with pytest.raises(ConflictError, match="still serves"):
        erasure.erase_model(context, model_id)
    run(switching.start(context, gallery.name, gallery.model_id))
    with open_context(context.settings) as other:
        reduction_id = other.matcher(model_id).reduction_id
        erasure.erase_model(context, model_id)
        for ask in (other.matcher, lambda each: models.get(other, each)):
            with pytest.raises(NotFoundError):
                ask(model_id)
    assert count(context, tables.reductions, tables.reductions.c.id == reduction_id) == 0
    assert files_holding(context.settings.data_dir, reduction_id.encode()) == []
    entries = audit.page(context, PageRequest(), AuditFilters("delete_model")).items
    assert entries[-1].details == {"model_id": model_id}
    assert jobs.get(context, model_id.removeprefix("trained-")).model_id == model_id


def test_a_deleted_models_weights_leave_the_memory_of_every_process(context, gallery, retrain, run):
    model_id = retrain()
    run(switching.start(context, gallery.name, gallery.model_id))
    with open_context(context.settings) as other:
        loaded = [weakref.ref(each.matcher(model_id)) for each in (context, other)]
        erasure.sweep(other)
        assert other.matcher(model_id) is loaded[1]()
        erasure.erase_model(context, model_id)
        erasure.sweep(other)
        gc.collect()
        assert [each() for each in loaded] == [None, None]


def test_a_built_in_model_and_another_gallerys_rollback_are_kept(context, gallery):
    with pytest.raises(ConflictError, match="built in"):
        erasure.erase_model(context, "untrained-1")
    _, model_id = record_training(context.database, gallery.name, serve=True)
    record_training(context.database, gallery.name, serve=True)
    with pytest.raises(ForbiddenError, match="can roll back"):
        erasure.erase_model(context, model_id, within=["another"])
    erasure.erase_gallery(context, gallery.name)
    erasure.erase_model(context, model_id)


def test_old_changes_go_and_an_index_that_missed_them_is_right(
    context, gallery, add, tmp_path, monkeypatch
):
    monkeypatch.setattr(changes, "_ALWAYS_KEPT", 2)
    gone, moved, edited = add(gallery, range(3), camera="a", metadata={"floor": 1})
    behind = replace(context, indexes=Indexes(context.database, tmp_path))
    for replica in (context, behind):
        assert found(replica, gallery, metadata={"floor": 1}) == [gone, moved, edited]
    erasure.erase_image(context, gallery.name, str(gone))
    images.relabel(context, gallery.name, str(moved), {"camera": "b", "metadata": None})
    for number in range(5):
        images.relabel(context, gallery.name, str(edited), {"external_id": str(number)})
    assert found(context, gallery) == [moved, edited]
    clean(context)
    assert (
        count(context, tables.image_changes, tables.image_changes.c.gallery_id == gallery.id) == 3
    )
    for replica in (context, behind):
        assert found(replica, gallery) == [moved, edited]
        assert found(replica, gallery, cameras=("b",)) == [moved]
        assert found(replica, gallery, metadata={"floor": 1}) == [edited]


def test_a_gallery_goes_in_batches_between_which_others_write(context, gallery, add, monkeypatch):
    monkeypatch.setattr(purging, "_BATCH_ROWS", 2)
    add(gallery, range(5))
    writing, left = context.database.writing, []

    @contextmanager
    def counting():
        with writing() as connection:
            yield connection
        left.append(count(context, tables.images, tables.images.c.gallery_id == gallery.id))

    monkeypatch.setattr(context.database, "writing", counting)
    assert erasure.erase_gallery(context, gallery.name).image_count == 5
    assert list(dict.fromkeys(left)) == [5, 3, 1, 0]
    assert count(context, tables.galleries, tables.galleries.c.id == gallery.id) == 0


def test_a_deletion_that_a_crash_cut_short_shows_nowhere_and_is_finished(
    context, gallery, add, monkeypatch
):
    add(gallery, [918_273_645])
    _, model_id = record_training(context.database, gallery.name, serve=True)
    monkeypatch.setattr(cleanup, "_REQUEST_SECONDS", 0)
    erasure.erase_gallery(context, gallery.name)
    assert count(context, tables.images, tables.images.c.gallery_id == gallery.id) == 1
    assert not context.database.is_sqlite or count(context, tables.pending_wipes)
    assert gallery.id not in [each.id for each in galleries.page(context, PageRequest()).items]
    assert models.get(context, model_id)[1] == []
    assert jobs.get(context, model_id.removeprefix("trained-")).galleries == []
    with context.database.reading() as connection:
        assert None not in counts.images_by_gallery(connection, None)
    assert found(context, galleries.ensure(context, gallery.name)) == []

    monkeypatch.setattr(housekeeping, "_CLEANUP_SECONDS", 0.01)
    with housekeeping.housekeeping(context):
        eventually(lambda: not count(context, tables.galleries, tables.galleries.c.name.is_(None)))
    assert count(context, tables.pending_wipes) == 0
    traces = (b"918273645", *pieces(figure(918_273_645)))
    assert files_holding(context.settings.data_dir, *traces) == []
