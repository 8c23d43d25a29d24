"""Filling a gallery straight in its SQLite file, since describing a million crops takes hours."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.padding import mixed
from reidserve.halves import narrow
from reidserve.service.context import open_context
from reidserve.service.galleries.galleries import get
from reidserve.settings import Settings
from reidserve.storage.galleries import descriptors, images
from reidserve.storage.paging import PageRequest

RARE_CAMERA = "camera 0"
"""One of a hundred, which have equally many of the filled images."""

_IMAGES_A_PERSON = 10
_PARENTS = 300
_MOMENT = "2026-01-01 00:00:00.000000"


def settings_of(folder: Path) -> Settings:
    return Settings(data_dir=folder, database_url=None)


def fill(folder: Path, name: str, size: int, files: Sequence[bytes] = ()) -> None:
    """Add images up to `size`, with descriptors mixed from the gallery's first ones.

    They have identities and cameras, and no files unless some are given to repeat.
    """
    with open_context(settings_of(folder)) as context:
        gallery = get(context, name)
        matcher = context.matcher(gallery.model_id)
        with context.database.reading() as connection:
            first = images.page(connection, gallery.id, PageRequest(limit=_PARENTS)).items
            real = descriptors.read(connection, matcher.reduction_id, [each.id for each in first])
    with closing(sqlite3.connect(folder / "reid.db", timeout=120)) as database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("PRAGMA cache_size = -200000")
        for batch in mixed(matcher.blocks(real), size - gallery.image_count, seed=size):
            with database:
                ids = _add_images(database, gallery.id, len(batch))
                vectors = narrow(batch)
                database.executemany(
                    "INSERT INTO descriptors (image_id, reduction_id, vector) VALUES (?, ?, ?)",
                    zip(ids, cycle([matcher.reduction_id]), map(np.ndarray.tobytes, vectors)),
                )
                database.executemany(
                    "INSERT INTO image_files (image_id, content) VALUES (?, ?)",
                    zip(ids, cycle(files)),
                )
    os.sync()  # So that no timing shares the disk with this.


def _add_images(database: sqlite3.Connection, gallery_id: int, count: int) -> range:
    database.execute(
        "UPDATE galleries SET revision = revision + 1, image_count = image_count + ? WHERE id = ?",
        (count, gallery_id),
    )
    last = dict(database.execute("SELECT name, seq FROM sqlite_sequence"))
    ids = range(last["images"] + 1, last["images"] + 1 + count)
    people = [last["identities"] + 1 + n // _IMAGES_A_PERSON for n in range(count)]
    database.executemany(
        "INSERT INTO identities (id, gallery_id, name, created_at) VALUES (?, ?, ?, ?)",
        ((person, gallery_id, f"filled {person}", _MOMENT) for person in sorted(set(people))),
    )
    database.executemany(
        "INSERT INTO images (id, gallery_id, identity_id, camera, upload_key, created_at,"
        " filename, media_type) VALUES (?, ?, ?, ?, ?, ?, 'crop.jpg', 'image/jpeg')",
        (
            (image, gallery_id, person, f"camera {image % 100}", os.urandom(16).hex(), _MOMENT)
            for image, person in zip(ids, people, strict=True)
        ),
    )
    return ids
