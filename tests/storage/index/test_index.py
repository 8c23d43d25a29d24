import subprocess
import sys
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest

from reidserve.storage.index.pq_index import PqIndex
from reidserve.storage.index.quantization import inner_products, quantize
from reidserve.storage.index.selection import Entry, Filters, Selection
from reidserve.storage.index.vector_index import VectorIndex

QUERY = np.ones(1, np.float32)


def index_of(entries):
    """An index in which a lower id scores higher."""
    index = VectorIndex(1)
    for entry in entries:
        index.add([entry], quantize(np.array([[-entry.id]], np.float32)))
    return index


def found(index, top_k=3, **options):
    """The shortlist and the tail."""
    hits = index.search(QUERY, Selection(top_k, shortlist=3, scored_whole=6, depth=5, **options))
    return hits.ids[: hits.shortlisted].tolist(), hits.ids[hits.shortlisted :].tolist()


def hour(number):
    return datetime(2026, 1, 1, number, tzinfo=UTC)


def test_an_empty_index_finds_nothing():
    assert found(index_of([])) == ([], [])


def test_a_small_gallery_is_scored_whole_and_a_larger_one_is_shortlisted():
    assert found(index_of(map(Entry, range(1, 7)))) == ([1, 2, 3, 4, 5, 6], [])
    assert found(index_of(map(Entry, range(1, 8)))) == ([1, 2, 3], [])


def test_a_larger_top_k_adds_a_tail_and_keeps_the_shortlist():
    assert found(index_of(map(Entry, range(1, 20))), top_k=4) == ([1, 2, 3], [4, 5])


def test_deleted_images_stay_gone():
    index = index_of(map(Entry, range(1, 21)))
    for image_id in range(1, 21):
        index.labels.remove(np.array([image_id, image_id, 99]))
        left = list(range(image_id + 1, 21))
        assert index.labels.alive.sum() == len(left)
        assert found(index) == (left if len(left) <= 6 else left[:3], [])


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (Filters(cameras=["rare"]), [20]),
        (Filters(cameras=["unheard of"]), []),
        (Filters(cameras=["even"]), [2, 4, 6]),
        (Filters(excluded_cameras=["odd", "even"]), [20, 21]),
        (Filters(captured_from=hour(10)), [10, 11, 12]),
        (Filters(captured_from=hour(18), captured_before=hour(20)), [18, 19]),
    ],
)
def test_filters_apply_before_the_shortlist_is_cut(filters, expected):
    entries = [Entry(n, None, "odd" if n % 2 else "even", None, hour(n)) for n in range(1, 20)]
    index = index_of([*entries, Entry(20, camera="rare"), Entry(21)])
    assert found(index, filters=filters) == (expected, [])


def test_grouping_widens_the_scan_past_one_persons_burst():
    burst = [Entry(n, identity_id=1) for n in range(1, 101)]
    index = index_of([*burst, Entry(101, 2), Entry(102, 2), Entry(103), Entry(104)])
    assert found(index, group_by="identity") == ([1, 2, 3], [101, 103, 104])


@pytest.mark.parametrize("scored_whole", [1, 100])
def test_a_track_takes_one_place_in_a_grouped_shortlist(scored_whole):
    index = index_of(Entry(n, track=1 if n <= 3000 else n // 2) for n in range(1, 3006))
    hits = index.search(QUERY, Selection(3, 4, scored_whole, 5, group_by="track"))
    assert hits.tracks.shown.tolist() == [1, 3001, 3002, 3004]
    assert 500 < hits.ids[0] < 1500, "it is scored by a typical frame, not by its best"
    assert hits.searched.images == hits.searched.sightings == 4


@pytest.mark.parametrize("group_by", [None, "track", "identity"])
def test_long_tracks_crowd_nobody_out_of_the_shortlist(group_by):
    index = index_of(Entry(n, track=1 + n // 500 if n < 1500 else None) for n in range(1, 1600))
    hits = index.search(QUERY, Selection(1, 8, 6, 5, group_by=group_by))
    shown = hits.tracks.shown[: hits.shortlisted].tolist()
    assert shown == [*range(1, 2 if group_by else 9), 500, 1000, *range(1500, 1505)]


@pytest.mark.parametrize(("frames", "typical"), [(1, 1), (2, 1), (3, 2), (6, 3), (160, 55)])
def test_a_track_scores_as_the_frame_a_third_of_the_way_down(frames, typical):
    entries = [Entry(n, track=1) for n in range(1, frames + 1)]
    index = index_of([*entries, Entry(200, track=2), Entry(201, track=2), Entry(202)])
    hits = index.search(QUERY, Selection(3, 3, 6, 5, group_by="track"))
    assert hits.ids.tolist() == [typical, 200, 202]


def test_tracks_follow_additions_relabellings_and_deletions():
    random, index, stored = np.random.default_rng(0), VectorIndex(1), {}
    for number in range(1, 150):
        entry = Entry(number, track=int(random.integers(12)) or None)
        index.add([entry], quantize(np.array([[-number]], np.float32)))
        stored[number] = entry.track
        other = int(random.choice(list(stored)))
        if number % 5 == 0:
            stored[other] = int(random.integers(14)) or None
            index.labels.relabel(Entry(other, track=stored[other]))
        elif number % 7 == 0:
            del stored[other]
            index.labels.remove(np.array([other]))
        hits = index.search(QUERY, Selection(99, 99, 99, 99, Filters(excluded_track=3), "track"))
        members = {}
        for image, track in stored.items():
            if track != 3:
                members.setdefault(track or -image, []).append(image)
        assert hits.ids.tolist() == [each[len(each) // 3] for each in members.values()]


def test_a_track_is_scored_only_by_frames_that_pass_the_filters():
    index = index_of(Entry(n, track=1, captured_at=hour(n)) for n in range(1, 20))
    hits = index.search(QUERY, Selection(3, 3, 6, 5, Filters(captured_from=hour(18)), "track"))
    assert hits.ids.tolist() == [18]


def test_an_unnamed_frame_of_a_named_track_is_that_person():
    index = index_of([Entry(1, track=7), Entry(2, 9, track=7), Entry(3, 9), Entry(4, track=8)])
    assert index.search(QUERY, Selection(3, 3, 6, 5)).searched.people == 2
    index.labels.remove(np.array([2]))
    assert index.search(QUERY, Selection(3, 3, 6, 5)).searched.people == 3


def test_people_are_counted_by_identity_or_else_track_or_else_image():
    tracked = [Entry(3, None, "a", 7), Entry(4, None, "a", 7), Entry(5, None, "b", 8)]
    index = index_of([Entry(1, 9, "a", 6), Entry(2, 9, "b"), *tracked, Entry(6), Entry(7)])

    def people(**filters):
        return index.search(QUERY, Selection(3, 3, 6, 5, Filters(**filters))).searched.people

    assert (people(), people(cameras=["a"]), people(excluded_image_id=1)) == (5, 2, 5)
    index.labels.remove(np.array([5]))
    assert people() == 4
    index.labels.relabel(Entry(6, 9))
    assert people() == 3


@pytest.mark.parametrize(
    ("counts", "images"),
    [([5], 5), ([1, 600], 2), ([3] * 19 + [600], 60), ([1] * 10 + [4] * 10, 50)],
)
def test_a_few_long_tracks_count_as_ordinary_ones(counts, images):
    people = np.repeat(np.arange(len(counts)) + 1, counts).tolist()
    index = index_of(Entry(number, person) for number, person in enumerate(people, 1))
    searched = index.search(QUERY, Selection(3, 3, 6, 5)).searched
    assert (searched.people, searched.images) == (len(counts), images)
    assert searched.sample.tolist() == (np.cumsum(counts) - counts + 1).tolist()


def test_a_track_that_fills_the_shortlist_leaves_room_for_others():
    index = index_of(Entry(number, 1 if number < 50 else number) for number in range(1, 60))
    hits = index.search(QUERY, Selection(1, shortlist=48, scored_whole=6, depth=5))
    assert hits.ids[: hits.shortlisted].tolist() == [*range(1, 49), 50, 51]


def test_quantized_rows_score_as_their_vectors_do():
    vectors = np.random.default_rng(0).standard_normal((50, 256), np.float32)
    vectors[:, -1] += 1000
    vectors[7] = 0
    query, rows = np.append(vectors[0, :-1], np.float32(1)), np.arange(50)[::-1].copy()
    assert inner_products(quantize(vectors), query, rows) == pytest.approx(
        vectors[rows] @ query, abs=0.5
    )


def with_pq(vectors, queries, covered):
    index = VectorIndex(vectors.shape[1])
    entries = [Entry(n + 1, camera=str(n % 100)) for n in range(len(vectors))]
    index.add(entries, quantize(vectors))
    index.pq = PqIndex.fit(index.rows[:covered], SimpleNamespace(index_query=np.ravel), queries)
    return index


@pytest.mark.parametrize(
    "filters", [Filters(), Filters(cameras=["3"]), Filters(excluded_cameras=["3", "4"])]
)
def test_a_pq_index_keeps_the_best_images(filters, monkeypatch):
    monkeypatch.setattr("reidserve.storage.index.pq_index.SHARD_ROWS", 9001)
    rng = np.random.default_rng(0)
    vectors = (rng.standard_normal((24_050, 48)) / np.arange(1, 49) ** 0.5).astype(np.float32)
    queries, vectors = vectors[:50], vectors[50:]
    index = with_pq(vectors, queries, covered=22_000)
    index.labels.remove(np.arange(1, 24_000, 7))
    selection = Selection(10, 64, 128, 64, filters)
    eligible = index.labels.eligible(filters, None)
    for query in queries:
        best = np.argsort(-np.where(eligible, vectors @ query, -np.inf))[:10] + 1
        ids = index.search(query, selection).ids
        assert len(ids) == 64
        assert eligible[ids - 1].all()
        assert set(best) <= set(ids)


def test_a_pq_index_of_identical_images_still_gives_a_shortlist():
    vectors = np.ones((20_000, 5), np.float32)
    index = with_pq(vectors, vectors[:9], covered=20_000)
    assert len(set(index.search(vectors[0], Selection(3, 3, 6, 5)).ids)) == 3


@pytest.mark.parametrize("modules", ["faiss, torch", "torch, faiss"])
def test_faiss_and_torch_share_a_process(modules):
    script = f"""
import {modules}
torch.set_num_threads(2)
faiss.omp_set_num_threads(2)
vectors = (torch.eye(300) @ torch.eye(300)).numpy()
index = faiss.IndexFlatIP(300)
index.add(vectors)
print(index.search(vectors, 1)[1].ravel().tolist() == list(range(300)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True\n"
