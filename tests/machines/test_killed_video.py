"""A real worker is killed in the middle of a video, and another finishes it."""

import os
from contextlib import ExitStack

from tests.api.helpers import eventually, files_holding, pieces
from tests.detectors import figure_finder
from tests.machines.processes import Machine
from tests.passers_by import write_video

PEOPLE = range(14)


def test_kill_9_loses_and_doubles_nothing(tmp_path, new_database_url):
    video = write_video(tmp_path / "door.avi", PEOPLE)
    secret = os.urandom(4096)  # To look for afterwards.
    video.write_bytes(video.read_bytes() + secret)
    url = new_database_url()
    settings = {"database_url": url or "", "detector": figure_finder(tmp_path), "lease_seconds": 4}
    with ExitStack() as stack:

        def start(name, *command):
            """On PostgreSQL, the processes share no folder."""
            data_dir = tmp_path / "data" / (name if url else "shared")
            machine = Machine(data_dir, *command, log=tmp_path / f"{name}.log", **settings)
            stack.callback(machine.kill)
            return machine

        server, doomed = start("server", "serve", "--no-worker"), start("doomed", "worker")
        client = stack.enter_context(server.client())

        def crops(gallery):
            found = client.images(gallery)
            return sorted((each.frame, each.box, each.track_id) for each in found)

        for gallery in ("killed", "whole"):
            client.create_gallery(gallery)
        job_id = client.import_video("killed", video)
        eventually(lambda: client.gallery("killed").image_count or client.job(job_id).error)
        doomed.kill()
        assert 0 < len(list(client.tracks("killed"))) < len(PEOPLE)

        start("heir", "worker")
        for each in (client.import_video("whole", video), job_id):
            client.wait(each)
        assert crops("killed") == crops("whole")
        assert len(list(client.tracks("killed"))) == len(PEOPLE)
        summary = client.video_summary("killed", job_id)
        assert (summary.new_tracks, summary.new_images) == (len(PEOPLE), len(crops("whole")))
        eventually(lambda: not any(tmp_path.glob("data/*/*-videos/*")))
        assert files_holding(tmp_path / "data", *pieces(secret)) == []
