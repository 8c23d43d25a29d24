"""What the service has acknowledged, and what it has done against that."""

import math
import threading
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass


@dataclass
class Entry:
    """An image. A moment that has not come is infinite."""

    gallery: str
    identity: str
    camera: str
    content: bytes
    id: str = ""
    stored_at: float = math.inf
    doomed_at: float = math.inf
    """When its deletion was first sent."""
    deleted_at: float = math.inf

    @property
    def is_kept(self) -> bool:
        return self.doomed_at == math.inf


class Ledger:
    """Thread-safe."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.violations: list[str] = []
        self.job_ids: list[str] = []
        self._entries: dict[str, Entry] = {}
        self._lock = threading.Lock()

    def count(self, what: str, number: int = 1) -> None:
        with self._lock:
            self.counts[what] += number

    def require(self, holds: object, violation: str) -> None:
        if not holds:
            self.violations.append(violation)

    def store(self, entry: Entry, image_id: str) -> None:
        with self._lock:
            self.require(image_id not in self._entries, f"Id {image_id} was given twice.")
            entry.id, entry.stored_at = image_id, time.monotonic()
            self._entries[image_id] = entry

    def entries(self, gallery: str) -> list[Entry]:
        with self._lock:
            return [each for each in self._entries.values() if each.gallery == gallery]

    def check_search(
        self, gallery: str, camera: str | None, sent_at: float, found: Collection[str]
    ) -> None:
        """Call it once the answer is there. That for a camera must have all its images."""
        for each in self.entries(gallery):
            if each.id in found and each.deleted_at < sent_at:
                self.violations.append(f"A search returned the deleted image {each.id}.")
            if each.camera == camera and each.stored_at < sent_at and each.is_kept:
                self.require(each.id in found, f"A search missed the stored image {each.id}.")
