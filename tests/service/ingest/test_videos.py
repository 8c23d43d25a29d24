"""Importing drawn videos, with a test deciding when each job runs and where it is interrupted."""

import io
import os
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from reidserve.cues.networks.weights import Sources
from reidserve.service.context import open_context
from reidserve.service.errors import ConflictError
from reidserve.service.galleries import galleries, images
from reidserve.service.ingest import imports, videos
from reidserve.service.jobs import jobs, queue
from reidserve.service.jobs.steps import run_task
from reidserve.service.models import switching, training
from reidserve.service.privacy import erasure
from reidserve.service.runtime import backups
from reidserve.service.runtime.startup import prepare
from reidserve.settings import Settings
from reidserve.storage.galleries import descriptors
from reidserve.storage.galleries import images as stored_images
from reidserve.storage.jobs import video_files
from reidserve.storage.paging import PageRequest
from reidserve.video.detection import Detector
from tests.api.helpers import figure, files_holding, pieces
from tests.archives import zipped
from tests.detectors import figure_finder
from tests.passers_by import FPS, PERIOD_SECONDS, mot_text, walks, write_video
from tests.service.inline import InlineQueue

PEOPLE = (3, 4, 5)
NOON = datetime(2026, 3, 31, 12, tzinfo=UTC)


class Killed(BaseException):
    """Stands for the end of the worker's process: nothing handles it."""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("footage")


@pytest.fixture(scope="module")
def video(folder):
    return write_video(folder / "door.avi", PEOPLE).read_bytes()


@pytest.fixture(scope="module")
def worker(context, folder):
    detector = Detector(Sources(detector=figure_finder(folder)))
    return InlineQueue(replace(context, detector=detector)).context


@pytest.fixture
def send(context, gallery, video):
    def start(content=video, name="door.avi", mot=None, replace=False, into=gallery, **labels):
        labels = {"camera": "door", "started_at": NOON} | labels
        tracks = mot and io.BytesIO(mot.encode())
        incoming = videos.IncomingVideo(name, io.BytesIO(content), tracks=tracks, **labels)
        return videos.start(context, into.name, incoming, replace)

    return start


@pytest.fixture
def work(worker, gallery):
    """Runs a job, and calls `then` once when the gallery holds `after` tracks."""

    def run(job, after=0, then=None):
        waiting = [then] if then else []

        def observe(*_):
            if waiting and len({each.track_id for each in crops(worker, gallery)}) >= after:
                waiting.pop()()

        with suppress(Killed):
            run_task(worker, jobs.task_of(job), observe)
        assert not waiting
        return jobs.get(worker, str(job.id))

    return run


def kill():
    raise Killed


def crops(context, gallery):
    with context.database.reading() as connection:
        return stored_images.page(connection, gallery.id, PageRequest(limit=1000)).items


def keys(context, gallery):
    return sorted(each.upload_key for each in crops(context, gallery))


def summary(context, gallery, job):
    return SimpleNamespace(**videos.summary(context, gallery.name, str(job.id)))


def name_first_track(context, gallery, name):
    """Returns the files of that track."""
    first = crops(context, gallery)[0]
    own = [each.id for each in crops(context, gallery) if each.track_id == first.track_id]
    images.relabel(context, gallery.name, str(first.id), {"identity": name})
    with context.database.reading() as connection:
        return list(stored_images.contents(connection, own).values())


def is_kept(context):
    """Whether the service holds any uploaded video."""
    if context.database.is_sqlite:
        return any(video_files.folder(context.database).glob("*"))
    with context.database.reading() as connection:
        return connection.scalar(sa.text("SELECT pg_total_relation_size('video_parts')")) > 32768


@pytest.fixture(scope="module")
def expected(worker, video):
    """The upload keys that an undisturbed import gives."""
    gallery = galleries.ensure(worker, "undisturbed")
    incoming = videos.IncomingVideo("door.avi", io.BytesIO(video), "door")
    run_task(worker, jobs.task_of(videos.start(worker, gallery.name, incoming)))
    return keys(worker, gallery)


def test_each_person_gives_a_track_with_frames_boxes_and_times(context, gallery, send, work):
    job = work(send())
    stored = crops(context, gallery)
    tracks = {(each.track_id, (each.frame - 1) // (FPS * PERIOD_SECONDS)) for each in stored}
    assert sorted(turn for _, turn in tracks) == [0, 1, 2]
    assert len({track for track, _ in tracks}) == 3
    for each in stored:
        seconds = (each.frame - 1) / FPS
        assert (each.camera, each.captured_at) == ("door", NOON + timedelta(seconds=seconds))
        assert each.metadata == {"video": "door.avi", "seconds": seconds}
        walk = walks(PEOPLE)[int(seconds // PERIOD_SECONDS)]
        assert tuple(each.box) == pytest.approx(walk.box(seconds), abs=6)
    found = summary(context, gallery, job)
    assert (found.tracks, found.new_tracks, found.images, found.notes) == (3, 3, len(stored), [])


def test_a_mot_file_needs_no_detector_and_keeps_its_ids(context, gallery, send, run):
    assert run(send(mot=mot_text(PEOPLE), started_at=None)).state == "succeeded"
    stored = {(each.track_id, each.captured_at) for each in crops(context, gallery)}
    assert stored == {("3", None), ("4", None), ("5", None)}


def test_a_cut_off_file_says_where_it_ends(context, gallery, send, work, video):
    found = summary(context, gallery, work(send(video[: len(video) // 2])))
    assert found.tracks == 2
    assert f"it ends at 0:0{int(found.seconds)}" in found.notes[0]


def test_importing_again_stores_nothing(context, gallery, send, work, expected):
    first = send()
    assert send(name="at once.avi").id == first.id
    work(first)
    for again in (send(name="renamed.mp4"), send(camera=None, started_at=None)):
        found = summary(context, gallery, again)
        assert (found.tracks, found.new_tracks, found.new_images) == (3, 0, 0)
    assert keys(context, gallery) == expected
    assert not is_kept(context)


def test_a_correction_needs_replace_and_another_camera_is_other_footage(
    context, gallery, send, work, expected
):
    work(send(camera=None, started_at=None))
    for labels, cause in (
        ({}, "without a camera"),
        ({"camera": None}, "without a starting time"),
        ({"camera": None, "started_at": None, "mot": mot_text(PEOPLE)}, "without a MOT file"),
    ):
        with pytest.raises(ConflictError, match=cause):
            send(**labels)
    mistyped = send(camera="dor", replace=True)
    work(send(replace=True))
    assert jobs.get(context, str(mistyped.id)).state == "failed"
    assert keys(context, gallery) == expected
    with pytest.raises(ConflictError, match="starting at 2026-03-31T12:00"):
        send(started_at=NOON + timedelta(hours=2))
    assert "another camera" in summary(context, gallery, work(send(camera="hall"))).notes[0]
    assert len(keys(context, gallery)) == 2 * len(expected)


@pytest.mark.parametrize("after", [1, 2, 3])
def test_a_killed_job_resumes(context, gallery, send, work, expected, after):
    job = work(send(), after, kill)
    assert job.state == "running"
    found = summary(context, gallery, work(job))
    assert keys(context, gallery) == expected
    assert (found.new_tracks, found.new_images) == (3, len(expected))


def test_a_resumed_job_does_not_read_the_start_again(send, work, monkeypatch, tmp_path):
    calls, detect = [], Detector.__call__
    monkeypatch.setattr(Detector, "__call__", lambda *a, **k: calls.append(1) or detect(*a, **k))
    job = work(send(write_video(tmp_path / "long.avi", range(7)).read_bytes()), 7, kill)
    before = len(calls)
    assert work(job).state == "succeeded"
    assert len(calls) - before < before / 2


def test_after_a_cancellation_the_next_import_goes_on(context, gallery, send, work, expected):
    job = send()
    assert work(job, 1, lambda: jobs.cancel(context, str(job.id))).state == "cancelled"
    assert not is_kept(context)
    stored = len({each.track_id for each in crops(context, gallery)})
    assert 0 < stored < 3
    assert summary(context, gallery, work(send())).new_tracks == 3 - stored
    assert keys(context, gallery) == expected


def test_an_erased_person_stays_erased(context, gallery, send, work, expected):
    files = []

    def erase():
        files.extend(name_first_track(context, gallery, "Ada"))
        erasure.erase_person(context, gallery.name, "Ada")

    job = work(send(), 1, erase)
    assert (job.state, "erased" in job.error, is_kept(context)) == ("failed", True, False)
    for again in (work(send()), send()):
        assert f"{len(files)} of its crops" in summary(context, gallery, again).notes[0]
        assert len(keys(context, gallery)) == len(expected) - len(files)
    work(send(replace=True))
    assert keys(context, gallery) == expected


@pytest.mark.only_on("sqlite")
def test_no_file_holds_the_video_or_an_erased_persons_crops(context, gallery, send, work, tmp_path):
    video = write_video(tmp_path / "other.avi", (901, 902)).read_bytes()
    secret = os.urandom(4096)  # Black frames hold runs of bytes that any file may have.
    data_dir, footage = context.settings.data_dir, pieces(secret)
    job = send(video + secret)
    assert files_holding(data_dir, *footage) == [f"{job.arguments.upload}.video"]
    work(job)
    assert files_holding(data_dir, *footage) == []
    # A JPEG starts with tables that all the crops share.
    own = pieces(*(each[700:] for each in name_first_track(context, gallery, "Ada")))
    assert files_holding(data_dir, *own)
    erasure.erase_person(context, gallery.name, "Ada")
    assert files_holding(data_dir, *own) == []
    assert len({each.track_id for each in crops(context, gallery)}) == 1


@pytest.mark.only_on("postgresql")
def test_no_file_of_postgresql_holds_the_video(cluster, context, send, work, video):
    secret = os.urandom(4096)
    job = send(video + secret)

    def holders():
        with context.database.writing() as connection:
            connection.exec_driver_sql("CHECKPOINT")
        cluster.stop("fast")  # Only a shutdown writes out an unlogged table's pages.
        found = files_holding(cluster.folder / "data", *pieces(secret))
        cluster.start()
        return found

    assert len(holders()) == 1
    assert work(job).state == "succeeded"
    assert holders() == []


def test_the_video_goes_when_its_job_fails_or_its_gallery_is_deleted(context, gallery, send):
    job = send()
    assert is_kept(context)
    jobs.fail(context, jobs.task_of(job), "It hangs.")
    assert not is_kept(context)
    job = send()
    erasure.erase_gallery(context, gallery.name)
    assert (jobs.get(context, str(job.id)).state, is_kept(context)) == ("failed", False)


def test_an_upload_is_discarded_only_once_no_job_can_take_it(context):
    files = {"video": io.BytesIO(os.urandom(100_000))}
    with video_files.storing(context.database, files) as (_, upload):
        video_files.discard_unused(context.database)
    with video_files.opened(context.database, upload, None, lambda: None) as kept:
        assert kept["video"].read() == files["video"].getvalue()
    video_files.discard_unused(context.database)
    assert not is_kept(context)


def test_an_upload_that_fails_halfway_leaves_nothing(context):
    class Failing(io.BytesIO):
        def read(self, size):
            if self.tell():
                raise OSError("full")
            return super().read(size)

    files = {"name": io.BytesIO(b"door"), "video": Failing(bytes(100_000))}
    with pytest.raises(OSError, match="full"), video_files.storing(context.database, files):
        pass
    video_files.discard_unused(context.database)
    assert not is_kept(context)


def test_the_gallery_switches_during_an_import(context, gallery, send, work, run, trained):
    def switch():
        assert run(switching.start(context, gallery.name, trained.model_id)).state == "succeeded"

    assert work(send(), 1, switch).state == "succeeded"
    reduction_id = context.matcher(trained.model_id).reduction_id
    with context.database.reading() as connection:
        assert descriptors.undescribed(connection, [gallery.id], reduction_id) == []


def test_videos_stand_outside_the_order_of_a_gallerys_jobs(context, gallery, send, add):
    add(gallery, range(4))
    add(gallery, range(4), shot=1)
    first = send()
    trainer = training.start(context, [gallery.name])
    archive = imports.start(context, gallery.name, io.BytesIO(zipped({"Ada/1.png": figure(0)})))
    second = send(camera="hall")
    assert [job.attempt for job in (first, trainer, archive, second)] == [1, 1, 0, 1]
    for job in (first, archive):
        jobs.cancel(context, str(job.id))
    for job in (trainer, second):
        assert jobs.get(context, str(job.id)).state == "queued"
        jobs.cancel(context, str(job.id))


def test_long_videos_have_a_queue_of_their_own(context, send, monkeypatch):
    names = []
    monkeypatch.setattr(context.queue, "put", lambda _, task, name, rank: names.append(name))
    sent = [send()]
    monkeypatch.setattr(jobs, "CLIP_SECONDS", 10)
    sent.append(send(camera="hall"))
    for job in sent:
        jobs.cancel(context, str(job.id))
    assert names == [queue.CLIPS, queue.VIDEOS]


def test_a_backup_lacks_the_video_and_importing_it_again_goes_on(
    context, worker, gallery, send, work, video, expected, tmp_path, new_database_url
):
    job = work(send(), 1, kill)
    with (path := tmp_path / "reid.backup").open("wb") as sink:
        assert backups.back_up(context.settings, sink).tables["video_parts"].rows == 0
    jobs.cancel(context, str(job.id))
    settings = Settings(data_dir=tmp_path / "restored", database_url=new_database_url())
    backups.restore(settings, path)
    prepare(settings)
    with open_context(settings) as opened:
        restored = replace(opened, detector=worker.detector, matcher=context.matcher)
        run_task(restored, jobs.task_of(jobs.get(restored, str(job.id))))
        assert "Import it again" in jobs.get(restored, str(job.id)).error
        again = videos.start(restored, gallery.name, videos.IncomingVideo("a", io.BytesIO(video)))
        run_task(restored, jobs.task_of(again))
        assert summary(restored, gallery, again).new_tracks == 2
        assert keys(restored, gallery) == expected
