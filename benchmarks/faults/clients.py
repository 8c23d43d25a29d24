"""A client that uploads, searches, deletes and retrains, and repeats what is not answered."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random
from typing import TypeVar
from uuid import uuid4

import httpx

from benchmarks.faults.ledger import Entry, Ledger
from benchmarks.faults.site import Site, wait_for
from reidserve.client import Client
from reidserve.client.connection import ServiceError
from reidserve.datasets.synthetic import draw_person, png_bytes

Answer = TypeVar("Answer")

RETRAINED, LARGE = GALLERIES = ("retrained", "large")
CAMERAS = 32
PRESET = "fast"
TOP_K = 1000

_PEOPLE = {RETRAINED: 4, LARGE: 100}
"""Each client has people of its own, and deletes only their images."""

_MEAN_PAUSE_SECONDS = 0.4


class User:
    def __init__(self, number: int, seed: int, site: Site, ledger: Ledger) -> None:
        self._number, self._site, self._ledger = number, site, ledger
        self._chance = Random(f"{seed} {number}")
        self._routing = Random(f"{seed} {number} routing")
        self._own: list[Entry] = []
        self._last_deleted: Entry | None = None

    def work(self, stopped: threading.Event) -> None:
        weights = {self.upload: 30, self.search: 40, self.delete: 24, self.erase: 1, self.train: 5}
        while not stopped.wait(self._chance.expovariate(1 / _MEAN_PAUSE_SECONDS)):
            [act] = self._chance.choices(list(weights), list(weights.values()))
            try:
                act(self._chance.choice(GALLERIES))
            except ServiceError as error:
                self._ledger.violations.append(f"{act.__name__} failed: {error}")

    def upload(self, gallery: str, count: int | None = None) -> None:
        new = [self._draw(gallery) for _ in range(count or self._chance.randint(1, 3))]
        files = {f"{place}.png": each.content for place, each in enumerate(new)}
        labels = {
            "identity": [each.identity for each in new],
            "camera": [each.camera for each in new],
            "upload_key": [uuid4().hex for _ in new],
        }
        receipts = self.insist(lambda client, _: client.upload(gallery, files, **labels), True)
        self._ledger.require(
            len({each.existing for each in receipts}) == 1, "An upload was stored in part."
        )
        for entry, receipt in zip(new, receipts, strict=True):
            self._ledger.store(entry, receipt.id)
        self._own += new
        self._ledger.count("images uploaded", len(new))
        self._ledger.count("uploads that were stored but not answered", receipts[0].existing)
        self._ledger.count("writes")

    def search(self, gallery: str) -> None:
        """For all of one camera's images, or else for the image that was deleted last."""
        probe, camera = self._last_deleted, None
        if probe is None or self._chance.random() < 0.5:
            probe = self._draw(gallery)
            camera = probe.camera
        self.insist(lambda client, _: checked_search(client, self._ledger, probe, camera))
        self._ledger.count("searches")

    def delete(self, gallery: str) -> None:
        for entry in self._pick(gallery):
            self._remove([entry], Client.delete_image, entry.id)

    def erase(self, gallery: str) -> None:
        for entry in self._pick(gallery):
            person = [e for e in self._own if (e.gallery, e.identity) == (gallery, entry.identity)]
            self._remove(person, Client.erase_identity, entry.identity)
            self._ledger.count("people erased")

    def train(self, _: str = RETRAINED) -> None:
        def submit(client: Client, _: bool) -> None:
            if not unfinished(client):
                self._ledger.job_ids.append(client.train(RETRAINED, PRESET, RETRAINED, force=True))

        self.insist(submit)

    def _draw(self, gallery: str) -> Entry:
        people, chance = _PEOPLE[gallery], self._chance
        person, camera = self._number * people + chance.randrange(people), chance.randrange(CAMERAS)
        content = png_bytes(draw_person(person, camera, chance.getrandbits(48)))
        return Entry(gallery, str(person), str(camera), content)

    def _pick(self, gallery: str) -> list[Entry]:
        own = [each for each in self._own if each.gallery == gallery]
        return self._chance.sample(own, min(1, len(own)))

    def _remove(
        self, entries: Sequence[Entry], call: Callable[[Client, str, str], object], name: str
    ) -> None:
        def send(client: Client, again: bool) -> None:
            try:
                call(client, entries[0].gallery, name)
            except ServiceError as error:
                if not (again and error.status == 404):
                    raise

        for each in entries:
            each.doomed_at = time.monotonic()
        self._own = [each for each in self._own if each.is_kept]
        self.insist(send, True)
        for each in entries:
            each.deleted_at = time.monotonic()
        self._last_deleted = entries[0]
        self._ledger.count("images deleted", len(entries))
        self._ledger.count("writes")

    def insist(self, call: Callable[[Client, bool], Answer], writes: bool = False) -> Answer:
        """Call any server until one answers. The call is told whether it is a repeat."""
        again = False

        def attempt() -> list[Answer]:
            nonlocal again
            server = self._routing.choice(self._site.servers)
            if client := server.client:
                if writes:
                    server.writes.append(self)
                try:
                    return [call(client, again)]
                except ServiceError as error:
                    if isinstance(error.__cause__, httpx.TimeoutException):
                        raise
                    if error.status and error.status < 500:
                        raise
                    self._ledger.count(f"requests answered {error.status or 'by nobody'}")
                    again = True
                finally:
                    with suppress(ValueError):
                        server.writes.remove(self)
            return []

        return wait_for("an answer", attempt)[0]


def checked_search(client: Client, ledger: Ledger, probe: Entry, camera: str | None) -> None:
    options = {"camera": camera, "top_k": TOP_K} if camera else {}
    sent_at = time.monotonic()
    answer = client.search(probe.gallery, probe.content, **options)
    found = {result.image_id for result in answer.results}
    ledger.check_search(probe.gallery, camera, sent_at, found)


def unfinished(client: Client) -> list[str]:
    return [job.id for job in client.jobs(kind="train") if job.finished_at is None]
