"""A client that imports one drawn video after another, each as the footage of another camera."""

import threading
from itertools import count
from pathlib import Path

from benchmarks.faults.clients import User
from benchmarks.faults.ledger import Ledger
from benchmarks.faults.site import wait_for
from reidserve.client import Client, Job
from reidserve.client.connection import ServiceError
from tests.passers_by import write_video

GALLERY = "footage"

_PEOPLE = range(12)
_UNDISTURBED = "undisturbed"


def may_fail(job: Job) -> bool:
    return "crash of PostgreSQL" in (job.error or "")


class VideoUser:
    def __init__(self, user: User, ledger: Ledger, folder: Path) -> None:
        self._insist, self._ledger = user.insist, ledger
        self._path = write_video(folder / "walk.avi", _PEOPLE)
        self._cameras: list[str] = []
        self._insist(lambda client, _: client.create_gallery(GALLERY))
        self._import(_UNDISTURBED)

    def work(self, stopped: threading.Event) -> None:
        for camera in map(str, count()):
            if stopped.is_set():
                return
            try:
                self._import(camera)
            except ServiceError as error:
                self._ledger.violations.append(f"A video's import failed: {error}")
            else:
                self._cameras.append(camera)
                self._ledger.count("videos imported")

    def check(self, client: Client) -> None:
        def crops(camera: str) -> list[tuple[object, ...]]:
            found = client.images(GALLERY, camera=camera)
            return sorted((each.frame, each.track_id, each.box) for each in found)

        expected = crops(_UNDISTURBED)
        tracks = {track for _, track, _ in expected}
        self._ledger.require(len(tracks) == len(_PEOPLE), f"A video gave {len(tracks)} tracks.")
        for camera in self._cameras:
            self._ledger.require(crops(camera) == expected, f"Video {camera} has other crops.")

    def _import(self, camera: str) -> None:
        """Import the video until a job succeeds. The audit of jobs judges those that fail."""
        while True:
            job_id = self._insist(lambda c, _: c.import_video(GALLERY, self._path, camera))
            self._ledger.job_ids.append(job_id)
            if self._ended(job_id).state == "succeeded":
                return
            self._ledger.count("videos that were sent again")

    def _ended(self, job_id: str) -> Job:
        def ask() -> Job | None:
            job = self._insist(lambda client, _: client.job(job_id))
            return job if job.finished_at else None

        return wait_for("a video's job", ask, pause=0.5)
