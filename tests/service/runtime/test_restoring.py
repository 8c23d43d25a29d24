"""A restored service goes on where its backup was made."""

import io
from contextlib import ExitStack
from itertools import count

import pytest

from reidserve.service.context import open_context
from reidserve.service.galleries import galleries, images
from reidserve.service.ingest import imports
from reidserve.service.jobs import jobs
from reidserve.service.jobs.dispatcher import Dispatcher
from reidserve.service.jobs.steps import run_task
from reidserve.service.limits import IncomingFile
from reidserve.service.models import switching
from reidserve.service.privacy import erasure
from reidserve.service.runtime import backups
from reidserve.service.runtime.startup import prepare
from reidserve.service.search import index_refresh, search
from reidserve.settings import Settings
from reidserve.storage.index import index_file
from reidserve.storage.paging import PageRequest
from tests.api.helpers import figure
from tests.archives import zipped
from tests.service.inline import InlineQueue, handed_out


@pytest.fixture
def start(tmp_path, new_database_url):
    """Starts a service, from a backup if one is given. All use the same folder of indexes."""
    numbers = count()
    with ExitStack() as stack:

        def started(backup=None):
            url = new_database_url() or f"sqlite:///{tmp_path / str(next(numbers))}.db"
            settings = Settings(data_dir=tmp_path, database_url=url)
            if backup:
                backups.restore(settings, backup)
            prepare(settings)
            return InlineQueue(stack.enter_context(open_context(settings))).context

        yield started


def back_up(context):
    path = context.settings.data_dir / "reid.backup"
    with path.open("wb") as sink:
        backups.back_up(context.settings, sink)
    return path


def ranking(context, gallery):
    probe = IncomingFile("a.png", io.BytesIO(figure(0, 1)))
    return search.search(context, gallery.name, [probe], search.Query(top_k=50)).results


def test_jobs_that_were_under_way_are_finished(start, add, monkeypatch):
    old = start()
    gallery = galleries.ensure(old, "lobby")
    add(gallery, range(2), through=old)
    switch = switching.start(old, gallery.name, "untrained-1")
    archive = zipped({f"Ada/{shot}.png": figure(5, 0, shot) for shot in range(3)})
    waiting = imports.start(old, gallery.name, io.BytesIO(archive))

    def back_up_and_die():
        raise SystemExit(back_up(old))

    monkeypatch.setattr(old.queue, "pause", back_up_and_die)
    with pytest.raises(SystemExit) as death:
        run_task(old, jobs.task_of(switch))
    assert len(handed_out(old, switch)) == 2

    new = start(death.value.code)
    for job in (switch, waiting):
        Dispatcher(new).run_round()
        [task] = handed_out(new, job)
        assert not new.queue.workers_of([task]), "it waits in the queue"
        run_task(new, task)
        assert jobs.get(new, str(job.id)).state == "succeeded"
    assert galleries.get(new, gallery.name).model_id == "untrained-1"
    assert len(images.page(new, gallery.name, PageRequest()).items) == 5
    assert len(ranking(new, gallery)) == 5


def test_ids_past_32_bits_and_an_index_from_after_the_backup_do_no_harm(start, add, monkeypatch):
    monkeypatch.setattr(index_file, "MIN_IMAGES", 2)
    monkeypatch.setattr(backups.copying, "_IDS_A_SECOND", 2**40)
    old = start()
    gallery = galleries.ensure(old, "lobby")
    ids = add(gallery, range(3), through=old)
    before, path = ranking(old, gallery), back_up(old)
    erasure.erase_image(old, gallery.name, str(ids[0]))
    add(gallery, range(3, 5), through=old)
    index_refresh.maintain(old, (gallery.id, gallery.model_id))
    assert list(old.settings.data_dir.glob(f"indexes/*{index_file.SUFFIX}"))

    new = start(path)
    assert ranking(new, gallery) == before
    ids += add(gallery, [5], through=new)
    job = switching.start(new, gallery.name, "untrained-1")
    run_task(new, jobs.task_of(job))
    assert min(job.id, ids[-1]) > 2**40
    assert jobs.get(new, str(job.id)).state == "succeeded"
    assert sorted(int(result.image_id) for result in ranking(new, gallery)) == ids
