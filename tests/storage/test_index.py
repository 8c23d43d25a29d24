import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pytest

from reidserve.storage.index import Entry, Filters, Selection, VectorIndex

QUERY = np.ones(1, np.float32)


def index_of(entries):
    """An index in which a lower id scores higher."""
    index = VectorIndex(1)
    for entry in entries:
        index.add([entry], np.array([[-entry.id]], np.float32))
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


def test_deleted_images_stay_gone_through_compaction():
    index = index_of(map(Entry, range(1, 21)))
    for image_id in range(1, 21):
        index.remove(image_id)
        index.remove(image_id)
        left = list(range(image_id + 1, 21))
        assert len(index) == len(left)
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


def test_a_track_belongs_to_its_camera():
    index = index_of([Entry(1, None, "a", "7"), Entry(2, None, "a", "7"), Entry(3, None, "b", "7")])
    first, second, third = index.search(QUERY, Selection(3, 3, 6, 5, group_by="track")).groups
    assert first == second != third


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
