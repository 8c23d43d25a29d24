import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
import pytest

from reidserve.datasets.records import ImageLabels
from reidserve.storage.engine.database import Database
from reidserve.storage.galleries import descriptors, galleries, identities, images
from reidserve.storage.galleries.images import NewImage
from reidserve.storage.galleries.labels import relabel
from reidserve.storage.index import gallery_index, index_file, parallel, pq_index, vector_index
from reidserve.storage.index.gallery_index import StaleIndexError
from reidserve.storage.index.indexes import Indexes
from reidserve.storage.index.selection import Filters, Selection
from reidserve.storage.models import models

DIMENSION = 6


class Projection:
    """Indexes descriptors as they are, and counts them."""

    reduction_id = "r"
    dimension = index_dimension = DIMENSION
    term_count = 1

    def __init__(self, sign=1):
        self.sign, self.projected = sign, 0

    def terms(self, vectors):
        return vectors.sum(axis=1, keepdims=True, dtype=np.float32)

    def index_vectors(self, vectors, terms):
        self.projected += len(vectors)
        return self.sign * vectors.astype(np.float32)

    def index_query(self, shots):
        return shots[0].astype(np.float32)


class Lobby:
    """A gallery that is changed through the database alone, and an index that has to follow."""

    def __init__(self, database, folder):
        self.database, self.folder = database, folder
        with database.writing() as connection:
            models.add(connection, "plain", {})
            self.gallery = galleries.create(connection, "lobby", "plain")
        self.restart()

    def restart(self, sign=1):
        self.projection = Projection(sign)
        self.indexes = Indexes(self.database, self.folder)
        self.index = self.indexes.of((self.gallery.id, "plain"), self.projection)

    def maintain(self):
        self.index.maintain(self.projection)

    def saved_ids(self):
        [file] = self.folder.iterdir()
        rows = np.load(file)[1:]
        return rows["id"][rows["codes"].any(axis=1)].tolist()

    @contextmanager
    def change(self):
        with self.database.writing() as connection:
            yield connection, galleries.revise(connection, self.gallery.id)

    def add(self, count, vectors=1, **labels):
        new = [NewImage("a.png", "image/png", b"", ImageLabels(**labels))] * count
        with self.change() as (connection, gallery):
            ids = images.add(connection, gallery, new)
            descriptors.add(connection, "r", ids, np.full((count, DIMENSION), vectors, np.float16))
        return ids

    def delete(self, image_id):
        with self.change() as (connection, gallery):
            images.delete(connection, gallery, images.by_ids(connection, [image_id])[image_id])

    def relabel(self, image_id, **changes):
        with self.change() as (connection, gallery):
            image = images.by_ids(connection, [image_id])[image_id]
            relabel(connection, gallery, image, changes)

    def search(self, shortlist=50, query=1, **options):
        query = np.full(DIMENSION, query, np.float32)
        selection = Selection(shortlist, shortlist, shortlist, shortlist, **options)
        with self.index.search(self.projection, query, selection) as (connection, hits):
            ids = hits.ids.tolist()
            assert sorted(images.by_ids(connection, ids)) == ids, "every hit can be read"
            if read := [*ids, *hits.searched.sample.tolist()]:
                stored = descriptors.read(connection, "r", read)
                cached = self.index.vectors(connection, self.projection, np.array(read))
                np.testing.assert_array_equal(cached, stored)
                np.testing.assert_array_equal(hits.terms, self.projection.terms(stored))
        return ids


@pytest.fixture
def lobby(database, tmp_path, monkeypatch):
    """PQ indexes and index files start at a few images."""
    monkeypatch.setattr(index_file, "MIN_IMAGES", 8)
    monkeypatch.setattr(pq_index, "SUBQUANTIZERS", ((90, 3), (30, 2)))
    monkeypatch.setattr(pq_index, "SHARD_ROWS", 25)
    monkeypatch.setattr(gallery_index, "PQ_BACKLOG", 8)
    monkeypatch.setattr(vector_index, "SCANNED_WHOLE", 4)
    monkeypatch.setattr(vector_index, "_OVERSAMPLING", 2)
    return Lobby(database, tmp_path / "indexes")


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
    lobby.relabel(first, camera="hall")
    assert lobby.search(filters=Filters(cameras=["hall"])) == [first]


def test_the_index_follows_an_erasure(lobby):
    gone, kept = lobby.add(3, identity="a"), lobby.add(2, identity="b")
    assert lobby.search() == gone + kept
    with lobby.change() as (connection, gallery):
        images.delete_person(
            connection, gallery, identities.by_name(connection, gallery.id, "a").id
        )
    assert lobby.search() == kept


@pytest.mark.only_on("sqlite")
def test_erasing_a_person_takes_no_more_steps_in_a_larger_gallery(lobby):
    def steps():
        lobby.add(3, identity="a", metadata={"site": 1})
        counted = []
        with lobby.change() as (connection, gallery):
            driver = connection.connection.driver_connection
            driver.set_progress_handler(lambda: counted.append(1), 1)
            images.delete_person(
                connection, gallery, identities.by_name(connection, gallery.id, "a").id
            )
            driver.set_progress_handler(None, 1)
        return len(counted)

    few = steps()
    lobby.add(1000, identity="b", metadata={"site": 1})
    assert 0 < steps() < 1.2 * few


def test_an_index_refuses_a_gallery_that_has_moved_to_another_model(lobby):
    with lobby.change() as (connection, gallery):
        models.add(connection, "other", {})
        galleries.set_model(connection, gallery, "other")
    with pytest.raises(StaleIndexError):
        lobby.search()


def test_searches_during_adds_and_deletes(lobby):
    lasting = lobby.add(30)

    def churn(_):
        added = lobby.add(3)
        assert set(added) <= set(lobby.search())
        lobby.maintain()
        for image_id in added:
            lobby.delete(image_id)
            assert len(lobby.search(shortlist=4)) == 4
        assert set(added).isdisjoint(lobby.search())

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(churn, range(24)))
    assert lobby.search() == lasting


@pytest.mark.parametrize("seed", range(4))
def test_whatever_happens_a_search_finds_what_the_database_holds(lobby, seed):
    rng = np.random.default_rng(seed)
    held = {}

    def labels():
        return {"camera": str(rng.integers(2)), "metadata": {"site": int(rng.integers(2))}}

    def some(most):
        return rng.permutation(list(held))[: rng.integers(most + 1)].tolist()

    def add():
        count, given = int(rng.integers(1, 30)), labels()
        vectors = rng.uniform(-1, 1, (count, DIMENSION))
        held.update(dict.fromkeys(lobby.add(count, vectors, **given), given))

    def delete():
        for image_id in some(rng.choice([3, len(held)], p=[0.8, 0.2])):
            lobby.delete(image_id)
            del held[image_id]

    def relabel():
        for image_id in some(3):
            held[image_id] = labels()
            lobby.relabel(image_id, **held[image_id])

    def add_the_best():
        query, given = rng.choice([-1, 1], DIMENSION), labels()
        [best] = lobby.add(1, 2 * query, **given)
        assert best in lobby.search(3, query)
        lobby.delete(best)
        assert best not in lobby.search(3, query)

    steps = [add, add, delete, relabel, add_the_best, lobby.maintain, lobby.maintain, lobby.restart]
    for _ in range(60):
        for step in rng.choice(steps, 2):
            step()
        wanted = labels()
        for filters, fields in [
            (Filters(), []),
            (Filters(cameras=[wanted["camera"]]), ["camera"]),
            (Filters(metadata=wanted["metadata"]), ["metadata"]),
        ]:
            expected = [n for n, has in held.items() if all(has[f] == wanted[f] for f in fields)]
            assert lobby.search(10_000, filters=filters) == expected
            few = lobby.search(3, rng.uniform(-1, 1, DIMENSION), filters=filters)
            assert len(few) == min(3, len(expected))
            assert set(few) <= set(expected)


def test_a_restart_projects_only_what_the_file_lacks(lobby):
    ids = lobby.add(20)
    lobby.maintain()
    ids += lobby.add(3)
    lobby.delete(ids.pop(0))
    lobby.restart()
    assert lobby.search() == ids
    assert lobby.projection.projected == 3 + 1, "the new images, and the file's fingerprint"


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content.replace(b"\x7f" * 5, b"\x81" * 5),
    ],
)
def test_a_damaged_file_is_not_used(lobby, damage):
    lobby.add(20, -1)
    best = lobby.add(1, 1)
    lobby.maintain()
    [file] = lobby.folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    lobby.restart()
    assert lobby.search(1) == best
    assert lobby.projection.projected >= 21


def test_a_file_from_another_projection_is_not_used(lobby):
    lobby.add(20, 1)
    best = lobby.add(1, -1)
    lobby.maintain()
    lobby.restart(sign=-1)
    assert lobby.search(1) == best


@pytest.mark.only_on("sqlite")
def test_a_file_from_before_a_restore_is_not_trusted_for_an_id_used_again(lobby, tmp_path):
    lobby.add(20, 0.5)
    lobby.database.close()
    shutil.copy(tmp_path / "reid.db", tmp_path / "backup.db")
    lost = lobby.add(1, -1)
    lobby.maintain()
    with closing(Database(f"sqlite:///{tmp_path / 'backup.db'}")) as lobby.database:
        assert lobby.add(1, 1) == lost
        lobby.restart()
        assert lobby.search(1) == lost


@pytest.mark.parametrize("restarted", [False, True])
def test_a_deleted_image_leaves_the_file(lobby, restarted):
    ids = lobby.add(20)
    lobby.maintain()
    lobby.delete(ids.pop(3))
    if restarted:
        lobby.restart()
    lobby.maintain()
    assert lobby.saved_ids() == ids


def test_erasing_overwrites_one_vector_in_place_and_the_rest_still_serve(lobby):
    ids = [*lobby.add(10), *lobby.add(1, -1), *lobby.add(10)]
    lobby.maintain()
    [file] = lobby.folder.iterdir()
    inode, vector = file.stat().st_ino, b"\x81" * 5
    assert vector in file.read_bytes()
    lobby.delete(deleted := ids.pop(10))
    lobby.indexes.erase(lobby.gallery.id, [deleted, 10_000])
    assert vector not in file.read_bytes()
    lobby.restart()
    lobby.maintain()
    assert lobby.search() == ids
    assert lobby.projection.projected == 1, "the file's fingerprint"
    assert file.stat().st_ino == inode


def test_a_file_from_another_reduction_is_not_used(lobby):
    lobby.add(20)
    lobby.maintain()
    [file] = lobby.folder.iterdir()
    assert index_file.IndexFile(file).load(lobby.projection) is not None
    lobby.projection.reduction_id = "other"
    assert index_file.IndexFile(file).load(lobby.projection) is None


def test_the_file_and_its_folder_are_for_their_owner_only(lobby):
    lobby.add(20)
    umask = os.umask(0)
    try:
        lobby.maintain()
    finally:
        os.umask(umask)
    [file] = lobby.folder.iterdir()
    assert [each.stat().st_mode & 0o777 for each in (lobby.folder, file)] == [0o700, 0o600]


@pytest.mark.parametrize("erased_here", [True, False])
def test_a_file_in_the_first_format_keeps_no_deleted_image(lobby, erased_here):
    """That format had the reduction's id, a fingerprint and the shape before the rows."""
    kept, [deleted], vector = lobby.add(20), lobby.add(1, -1), b"\x81" * 5
    lobby.folder.mkdir()
    with (lobby.folder / f"{lobby.gallery.id}-plain.vectors").open("wb") as file:
        for header in ("r", np.zeros((1, DIMENSION), np.float32), (21, DIMENSION - 1)):
            np.save(file, header)
        file.write(bytes(20 * 40 + 32) + vector + bytes(3))
    lobby.delete(deleted)
    if erased_here:
        lobby.indexes.erase(lobby.gallery.id, [deleted])
    else:
        lobby.maintain()
    assert not any(vector in each.read_bytes() for each in lobby.folder.iterdir())
    assert lobby.search() == kept


def test_pruning_removes_the_file_of_a_gallery_that_is_gone(lobby):
    ids = lobby.add(20)
    lobby.maintain()
    lobby.indexes.prune(lambda: {(lobby.gallery.id, "plain")})
    assert lobby.saved_ids() == ids
    lobby.indexes.prune(set)
    assert list(lobby.folder.iterdir()) == []


@pytest.mark.parametrize("deleted", [False, True])
def test_vectors_read_on_two_threads_are_those_of_the_searchs_snapshot(lobby, monkeypatch, deleted):
    monkeypatch.setattr(parallel, "LEAST_SPLIT_READ", 2)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    ids = lobby.add(5, vectors=np.arange(5)[:, None])
    query, selection = np.ones(DIMENSION, np.float32), Selection(9, 9, 9, 9)
    with lobby.index.search(lobby.projection, query, selection) as (connection, hits):
        if deleted:
            lobby.delete(ids[-1])
        vectors = lobby.index.vectors(connection, lobby.projection, hits.ids)
    assert vectors[:, 0].tolist() == [0, 1, 2, 3, 4]


def test_cached_vectors_go_with_their_image_and_with_their_index(lobby):
    def cached():
        vectors = lobby.indexes._cache._vectors
        return vectors[:9, 0][vectors[:9].any(axis=1)].tolist()

    [first], _ = lobby.add(1, vectors=2), lobby.add(1, vectors=3)
    lobby.search()
    assert cached() == [2, 3]
    lobby.delete(first)
    lobby.maintain()
    assert cached() == [3]
    lobby.indexes.prune(set)
    assert cached() == []
