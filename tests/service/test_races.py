"""Transactions that really run at once. On SQLite they take turns, and must end the same."""

import io
import random
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest
import sqlalchemy as sa

from reidserve.datasets.records import ImageLabels
from reidserve.matching.matcher import Matcher
from reidserve.service.errors import BusyError, ConflictError, InvalidRequestError, NotFoundError
from reidserve.service.galleries import feedback, galleries, identities, images
from reidserve.service.ingest import imports, uploads
from reidserve.service.ingest.intake import Intake
from reidserve.service.jobs import jobs
from reidserve.service.limits import IncomingFile
from reidserve.service.models import model_files, switching, training, warm_up
from reidserve.service.privacy import erasure
from reidserve.service.search import search
from reidserve.storage.galleries import descriptors
from reidserve.storage.galleries import galleries as stored_galleries
from reidserve.storage.index.indexes import Indexes
from reidserve.storage.jobs import jobs as stored_jobs
from reidserve.storage.models import models as stored_models
from reidserve.storage.models import switches
from reidserve.storage.paging import PageRequest
from tests.api.helpers import eventually, figure
from tests.archives import zipped

_BLOCKED = sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted")


def together(work, count=6):
    barrier = threading.Barrier(count)

    def run(number):
        barrier.wait()
        return work(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


@pytest.fixture
def rival(context, monkeypatch):
    """Starts other work when a function next returns, and goes on once it has ended or waits."""

    def is_blocked():
        with context.database.reading() as connection:
            return context.database.is_sqlite or connection.scalar(_BLOCKED)

    @contextmanager
    def after(module, name, work):
        original, started = getattr(module, name), []

        def interrupted(*arguments, **options):
            monkeypatch.setattr(module, name, original)
            outcome = original(*arguments, **options)
            started.append(pool.submit(work))
            eventually(lambda: started[0].done() or is_blocked())
            return outcome

        monkeypatch.setattr(module, name, interrupted)
        with ThreadPoolExecutor(1) as pool:
            yield started
        started[0].result()

    return after


@pytest.fixture
def quick(monkeypatch):
    """Describing takes no time, so that transactions meet."""

    def describe(matcher, crops, extractor):
        shape = len(list(crops)), matcher.dimension
        return np.random.default_rng(0).normal(0, 0.1, shape).astype(np.float16)

    monkeypatch.setattr(Matcher, "describe", describe)


@pytest.fixture
def replica(context, tmp_path):
    return replace(context, indexes=Indexes(context.database, tmp_path))


def found(context, name):
    answer = search.search_crops(context, name, [warm_up.drawn_probe()], search.Query(1000))
    return sorted(int(result.image_id) for result in answer.results)


@contextmanager
def storing(context, gallery):
    """Keeps the transaction of an upload open."""
    file = IncomingFile("a.png", io.BytesIO(figure(0)))
    new = uploads.accept(context, Intake(context.settings), file, ImageLabels())
    vectors = uploads.Vectors()
    uploads.describe(context, gallery.name, [new], vectors)
    with context.database.writing() as connection:
        yield uploads.commit(connection, gallery.name, [new], vectors)


@pytest.mark.only_on("postgresql")
def test_a_replica_sees_an_image_that_commits_after_one_of_a_higher_id(
    context, replica, gallery, add, quick
):
    other = galleries.ensure(context, uuid4().hex)
    with ThreadPoolExecutor(1) as pool:
        with storing(context, gallery) as slow:
            [low] = [int(receipt.id) for receipt in slow.receipts]
            [high] = add(other, [1])
            behind = pool.submit(add, gallery, [2])
            assert not wait([behind], 0.3).done, "a gallery's own images commit in order"
            assert (found(replica, gallery.name), found(replica, other.name)) == ([], [high])
        assert low < high
        assert low in found(replica, gallery.name)
        assert [low, *behind.result()] == found(replica, gallery.name)


def test_a_key_that_is_freed_after_describing_is_described_and_stored(
    context, gallery, add, quick, monkeypatch
):
    [first] = add(gallery, [0], upload_key="same")
    describe = uploads.describe

    def describe_then_erase(*arguments):
        monkeypatch.setattr(uploads, "describe", describe)
        describe(*arguments)
        erasure.erase_image(context, gallery.name, str(first))

    monkeypatch.setattr(uploads, "describe", describe_then_erase)
    [second] = add(gallery, [0], upload_key="same")
    assert found(context, gallery.name) == [second] != [first]


def test_one_gallery_is_made_of_a_name(context, rival):
    name = uuid4().hex
    with rival(stored_galleries, "by_name", lambda: galleries.ensure(context, name)) as other:
        made = galleries.ensure(context, name)
    assert other[0].result() == made


def test_one_person_and_one_image_are_made_of_a_name_and_a_key(context, gallery, add, quick):
    ids = together(lambda _: add(gallery, [0], upload_key="same") + add(gallery, [1]))
    assert len({first for first, _ in ids}) == 1
    people = identities.page(context, gallery.name, PageRequest()).items
    assert [person.image_count for person in people] == [1, 6]
    assert galleries.get(context, gallery.name).image_count == 7


def test_one_model_is_made_of_a_file(context, trained, rival):
    content = model_files.export_model(context, trained.model_id)

    def import_it():
        return model_files.import_model(context, io.BytesIO(content))

    with rival(stored_models, "by_id", import_it) as other:
        model = import_it()
    assert other[0].result() == model


def test_the_queues_limit_holds(context, gallery, rival):
    with context.database.reading() as connection:
        limit = {"max_queued_jobs": len(stored_jobs.unfinished(connection)) + 1}
    full = replace(context, settings=context.settings.model_copy(update=limit))

    def start():
        return switching.start(full, gallery.name, gallery.model_id)

    with pytest.raises(BusyError), rival(stored_jobs, "unfinished", start):
        start()


def test_deleting_a_gallery_ends_an_import_that_is_being_submitted(context, gallery, rival):
    archive = io.BytesIO(zipped({"Ada/a.png": figure(0)}))
    with rival(stored_jobs, "add", lambda: erasure.erase_gallery(context, gallery.name)):
        job = imports.start(context, gallery.name, archive)
    assert "deleted" in jobs.get(context, str(job.id)).error


def test_an_image_is_deleted_while_its_new_vector_is_stored(
    context, gallery, add, trained, run, rival, quick
):
    gone, kept = add(gallery, [0, 1])
    job = switching.start(context, gallery.name, trained.model_id)
    with rival(np, "isin", lambda: erasure.erase_image(context, gallery.name, str(gone))):
        assert run(job).state == "succeeded"
    assert found(context, gallery.name) == [kept]


def test_a_switch_that_is_cancelled_as_it_is_announced_leaves_nothing(
    context, gallery, trained, run, rival
):
    job = switching.start(context, gallery.name, trained.model_id)

    def cancel():
        with suppress(ConflictError):  # SQLite does not say whose turn is next.
            jobs.cancel(context, str(job.id))

    with rival(switches, "announce", cancel):
        run(job)
    gallery = galleries.get(context, gallery.name)
    with context.database.reading() as connection:
        assert switches.models_needed(connection, gallery) == {gallery.model_id}


def test_a_gallery_is_deleted_while_its_training_is_stored(context, gallery, add, run, rival):
    add(gallery, range(4))
    add(gallery, range(4), shot=1)
    job = training.start(context, [gallery.name], "fast", [gallery.name])
    with rival(
        stored_models, "add_files", lambda: erasure.erase_gallery(context, gallery.name)
    ) as erased:
        job = run(job)
    assert (job.state, job.error) == ("succeeded", None)
    assert erased[0].result().models == [job.model_id]
    assert jobs.get(context, str(job.id)).activations == []


def test_every_kind_of_write_at_once(context, replica, add, run, trained, quick):
    names = [uuid4().hex for _ in range(2)]
    archive = zipped({f"{person}/a.png": figure(person) for person in range(2)})
    started = []

    def job(submitted, chance):
        started.append(submitted)
        if chance.random() < 0.2:
            jobs.cancel(context, str(submitted.id))
        run(submitted)

    def step(chance):
        gallery = galleries.ensure(context, chance.choice(names))
        name, (one, two) = gallery.name, map(str, chance.sample(range(3), 2))
        held = [str(image.id) for image in images.page(context, name, PageRequest()).items]
        first, second = chance.choices(held or ["1"], k=2)
        model_id = chance.choice([trained.model_id, "generic-1"])
        claim = feedback.Claim(second, move=True)
        chance.choice(
            [lambda: add(gallery, [int(one), int(two)])] * 6
            + [
                lambda: erasure.erase_image(context, name, first),
                lambda: erasure.erase_person(context, name, one),
                lambda: chance.random() < 0.3 and erasure.erase_gallery(context, name),
                lambda: identities.rename(context, name, one, two),
                lambda: images.relabel(context, name, first, {"identity": one}),
                lambda: feedback.undo(
                    context, name, str(feedback.confirm_stored(context, name, first, claim).id)
                ),
                lambda: job(switching.start(context, name, model_id), chance),
                lambda: job(imports.start(context, name, io.BytesIO(archive)), chance),
                lambda: found(replica, name),
            ]
        )()

    def steps(seed):
        chance = random.Random(seed)
        for _ in range(40):
            with suppress(NotFoundError, ConflictError, InvalidRequestError):
                step(chance)

    together(steps)
    for ended in (jobs.get(context, str(each.id)) for each in started):
        assert ended.finished_at
        assert "unexpected" not in (ended.error or "")
    for gallery in (galleries.ensure(context, name) for name in names):
        held = images.page(context, gallery.name, PageRequest(limit=1000)).items
        assert found(replica, gallery.name) == [int(image.id) for image in held]
        assert gallery.image_count == len(held)
        people = identities.page(context, gallery.name, PageRequest()).items
        assert {each.name for each in people} == {image.identity for image in held} - {None}
        with context.database.reading() as connection:
            reduction_id = context.matcher(gallery.model_id).reduction_id
            assert descriptors.undescribed(connection, [gallery.id], reduction_id) == []
