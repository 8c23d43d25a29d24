"""The calls that import a video, and what they refuse."""

import errno
import json
import os
import shutil
import tracemalloc
from types import SimpleNamespace

import pytest

from reidserve.client import Client, ServiceError
from reidserve.storage.jobs import video_files
from tests.api.helpers import announce, assert_problem, figure
from tests.passers_by import mot_text, write_video

PEOPLE = (1, 2)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("footage") / "door.mp4", PEOPLE)


def post(http, path, content, tracks=None, **fields):
    files = {"file": ("door.mp4", content)} | ({"tracks": ("t.txt", tracks)} if tracks else {})
    return http.post(f"{path}/videos", files=files, data=fields)


def test_a_video_is_imported_audited_and_found(client, http, gallery, path, video):
    labels = {"camera": " door ", "started_at": "2026-03-31T14:00+02:00"}
    answer = post(http, path, video.read_bytes(), mot_text(PEOPLE), **labels)
    assert answer.status_code == 202
    job = client.wait(answer.json()["job_id"])
    summary = http.get(f"{path}/videos/{job.id}").json()
    assert (job.kind, summary["camera"], summary["tracks"]) == ("video", "door", 2)
    assert summary["started_at"] == "2026-03-31T12:00:00Z"
    assert client.search(gallery, figure(2)).results[0].track_id == "2"
    [entry] = client.audit(action="import_video", gallery=gallery)
    assert entry.details == {"job_id": job.id}
    assert_problem(http.get(f"{path}/imports/{job.id}"), 404)
    other = client.create_gallery(f"{gallery}-other").name
    assert_problem(http.get(f"/v1/galleries/{other}/videos/{job.id}"), 404)
    assert_problem(post(http, path, video.read_bytes(), started_at="2020-01-01"), 409, "replace")


def test_bad_requests_are_refused_with_the_cause(client, http, gallery, path, video):
    content = video.read_bytes()
    assert_problem(post(http, path, b""), 422, "empty")
    assert_problem(post(http, path, figure(0)), 422, "not an MP4")
    assert_problem(post(http, path, content[: len(content) // 2]), 422, "index")
    assert_problem(post(http, path, content, "1,1,5,5,20,40\n2,1,5\n"), 422, "ine 2")
    assert_problem(post(http, path, content, started_at="31/03/2026"), 422, "year first")
    assert_problem(post(http, path, content, started_at="9999-12-31T23:59:59"), 422, "range")
    assert_problem(post(http, path, content, start="2026-03-31"), 422, "started_at")
    assert_problem(post(http, "/v1/galleries/absent", content), 404, "absent")
    assert_problem(http.post(f"{path}/videos", content=content), 422, "multipart")
    assert_problem(http.post(f"{path}/videos", files=[("file", content)] * 3), 422, "one video")
    assert [job for job in client.jobs(kind="video") if gallery in job.galleries] == []


def test_it_takes_a_key_that_may_write_to_the_gallery(client, gallery, video):
    for role, galleries in (("search", None), ("write", "elsewhere")):
        key = client.create_key("limited", role, galleries).secret
        with Client(str(client.http.base_url), key) as limited, pytest.raises(ServiceError) as no:
            limited.import_video(gallery, video)
        assert no.value.status == 403


def test_a_video_past_the_limit_is_refused_while_it_is_being_sent(
    client, gallery, settings, tmp_path
):
    with (path := tmp_path / "sparse.mp4").open("wb") as file:
        file.truncate(settings.max_video_bytes + 1)
    with pytest.raises(ServiceError, match="REID_MAX_VIDEO_BYTES"):
        client.import_video(gallery, path)


def test_a_video_that_would_fill_the_disk_is_refused_unread(http, path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**9))
    with announce(http, f"{path}/videos", 10**9) as connection:
        answer = connection.getresponse()
        assert (answer.status, "Make room" in json.load(answer)["detail"]) == (507, True)


@pytest.mark.only_on("sqlite")
def test_a_disk_that_fills_up_keeps_nothing(http, path, video, settings, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(video_files, "os", SimpleNamespace(fsync=full))
    assert_problem(post(http, path, video.read_bytes()), 507, "full")
    assert list(settings.data_dir.glob("*-videos/*")) == []


def test_neither_end_holds_the_video_in_memory(client, gallery, video, tmp_path):
    size = 100 * 2**20
    with shutil.copy(video, tmp_path / "padded.mp4").open("r+b") as file:
        file.truncate(size)
    (tracks := tmp_path / "tracks.txt").write_text(mot_text(PEOPLE))
    tracemalloc.start()
    try:
        job_id = client.import_video(gallery, file.name, tracks=tracks)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < size / 3
    assert client.video_summary(gallery, client.wait(job_id).id).tracks == 2
