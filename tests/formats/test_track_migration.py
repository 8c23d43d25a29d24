"""The first release's `track_id` labels become tracks, and no label changes."""

from contextlib import closing
from datetime import datetime, timedelta

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from reidserve.datasets.records import ImageLabels
from reidserve.resources import MIGRATIONS
from reidserve.storage.engine.database import Database
from reidserve.storage.galleries import galleries, images, tracks
from reidserve.storage.galleries.images import NewImage
from reidserve.storage.paging import PageRequest

NOON = datetime(2026, 3, 31, 12)
ADA, BEN = 1, 2

# Gallery, camera, track_id, minutes after noon, identity, and a letter for the right track.
STORED = [
    (1, "door", "1", 9, None, "a"),
    (1, "door", "1", 0, None, "a"),
    (1, "door", "1", 18, ADA, "a"),
    (1, "door", "1", 19, BEN, "b"),
    (1, "door", "1", 20, ADA, "a"),
    (1, "door", "1", 33 * 60, None, "c"),
    (1, "door", "1", None, None, "d"),
    (1, "door", "1", None, None, "d"),
    (1, "hall", "1", 0, None, "e"),
    (1, None, "1", 0, None, "f"),
    (1, None, "1", 1, None, "f"),
    (1, "door", "2", 0, BEN, "g"),
    (1, "door", None, 0, ADA, None),
    (2, "door", "1", 0, None, "h"),
]
LABELS = sa.text("SELECT id, camera, track_id, captured_at, identity_id FROM images ORDER BY id")


def store_as_released(connection):
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS))
    command.upgrade(config, "0001")
    schema = sa.MetaData()
    schema.reflect(connection)

    def add(table, **columns):
        connection.execute(schema.tables[table].insert().values(created_at=NOON, **columns))

    add("models", id="model", provenance={}, people_count=0)
    for name in ("first", "second"):
        add("galleries", name=name, model_id="model", revision=1, image_count=len(STORED))
    for name in ("Ada", "Ben"):
        add("identities", gallery_id=1, name=name)
    for key, (gallery, camera, number, minutes, person, _) in enumerate(STORED):
        time = None if minutes is None else NOON + timedelta(minutes=minutes)
        labels = {"camera": camera, "track_id": number, "captured_at": time, "identity_id": person}
        file = {"filename": "a.png", "media_type": "image/png", "upload_key": str(key)}
        add("images", gallery_id=gallery, **labels, **file)


@pytest.fixture
def migrated(tmp_path, new_database_url):
    """The database, and its images' labels as they were before."""
    with closing(Database(new_database_url() or f"sqlite:///{tmp_path / 'reid.db'}")) as database:
        with database.writing() as connection:
            store_as_released(connection)
            before = connection.execute(LABELS).all()
        database.migrate()
        yield database, before


def test_tracks_split_at_gaps_and_at_other_names(migrated):
    database, before = migrated
    with database.reading() as connection:
        assert connection.execute(LABELS).all() == before
        found = connection.scalars(sa.text("SELECT track FROM images ORDER BY id")).all()
        first = tracks.by_id(connection, 1, found[0])
    letters = [row[-1] for row in STORED]
    assert [found.index(each) for each in found] == [letters.index(each) for each in letters]
    assert found[letters.index(None)] is None
    assert (first.identity, first.image_count) == ("Ada", 4)
    assert first.last_seen - first.first_seen == timedelta(minutes=20)


def test_erasing_a_person_takes_the_unnamed_images_of_their_tracks(migrated):
    with migrated[0].writing() as connection:
        erased = images.delete_person(connection, galleries.revise(connection, 1), ADA)
    assert sorted(erased) == [1, 2, 3, 5, 13]


def test_a_new_track_gets_a_new_id(migrated):
    new = NewImage("a.png", "image/png", b"", ImageLabels(track_id="new"))
    with migrated[0].writing() as connection:
        images.add(connection, galleries.revise(connection, 2), [new])
        found = tracks.page(connection, 2, PageRequest(), None, None).items
    assert [track.id for track in found] == ["8", "9"]
