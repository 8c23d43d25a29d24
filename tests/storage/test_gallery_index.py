from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from reidserve.datasets.records import ImageLabels
from reidserve.storage import descriptors, galleries, identities, images, models
from reidserve.storage.gallery_index import GalleryIndex, StaleIndexError
from reidserve.storage.images import NewImage
from reidserve.storage.index import Filters, Selection

PROJECTION = SimpleNamespace(reduction_id="r", index_vectors=lambda half: half.astype(np.float32))


class Lobby:
    """A gallery that is changed through the database alone, and an index that has to follow."""

    def __init__(self, database):
        self.database = database
        with database.writing() as connection:
            models.add(connection, "plain", {})
            self.gallery = galleries.create(connection, "lobby", "plain")
        self.restart()

    def restart(self):
        self.index = GalleryIndex(self.database, self.gallery, dimension=2)

    @contextmanager
    def change(self):
        with self.database.writing() as connection:
            yield connection, galleries.revise(connection, self.gallery.id)

    def add(self, count, **labels):
        new = [NewImage("a.png", "image/png", b"", ImageLabels(**labels))] * count
        with self.change() as (connection, gallery):
            ids = images.add(connection, gallery, new)
            descriptors.add(connection, "r", ids, np.ones((count, 2), np.float16))
        return ids

    def delete(self, image_id):
        with self.change() as (connection, gallery):
            images.delete(connection, gallery, images.by_ids(connection, [image_id])[image_id])

    def search(self, shortlist=50, **options):
        selection = Selection(shortlist, shortlist, shortlist, shortlist, **options)
        with self.index.search(PROJECTION, np.ones(2, np.float32), selection) as (connection, hits):
            ids = hits.ids.tolist()
            assert sorted(images.by_ids(connection, ids)) == ids, "every hit can be read"
        return ids


@pytest.fixture
def lobby(database):
    return Lobby(database)


@pytest.mark.parametrize("place", [0, -1])
def test_enrol_ten_delete_one_restart_and_add_one(lobby, place):
    ids = lobby.add(10)
    assert lobby.search() == ids
    deleted = ids.pop(place)
    lobby.delete(deleted)
    lobby.restart()
    ids += lobby.add(1)
    assert lobby.search() == ids
    assert deleted not in ids


def test_the_index_follows_a_new_label(lobby):
    first, _ = lobby.add(2, camera="door")
    assert lobby.search(filters=Filters(cameras=["hall"])) == []
    with lobby.change() as (connection, gallery):
        image = images.by_ids(connection, [first])[first]
        images.relabel(connection, gallery, image, {"camera": "hall"})
    assert lobby.search(filters=Filters(cameras=["hall"])) == [first]


def test_the_index_follows_an_erasure(lobby):
    gone, kept = lobby.add(3, identity="a"), lobby.add(2, identity="b")
    assert lobby.search() == gone + kept
    with lobby.change() as (connection, gallery):
        images.delete_person(connection, gallery, identities.id_of(connection, gallery.id, "a"))
    assert lobby.search() == kept


def test_an_index_refuses_a_gallery_that_has_moved_to_another_model(lobby):
    with lobby.change() as (connection, gallery):
        models.add(connection, "other", {})
        galleries.set_model(connection, gallery, "other")
    with pytest.raises(StaleIndexError):
        lobby.search()


def test_searches_during_adds_and_deletes(lobby):
    lasting = lobby.add(8)

    def churn(_):
        added = lobby.add(3)
        assert set(added) <= set(lobby.search())
        for image_id in added:
            lobby.delete(image_id)
            assert len(lobby.search(shortlist=4)) == 4
        assert set(added).isdisjoint(lobby.search())

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(churn, range(24)))
    assert lobby.search() == lasting
