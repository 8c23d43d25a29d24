from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from reidserve.cues.networks import runtime
from reidserve.cues.networks.definition import Weights
from reidserve.cues.networks.table import DDN
from reidserve.host import priority

ROWS = np.random.default_rng(0).standard_normal((8, 33, 384), np.float32)
MATRIX = np.random.default_rng(1).standard_normal((384, 384), np.float32)


def layer(do, x):
    return do("SelfAttention", do("Linear", x, MATRIX, MATRIX[0]), heads=2)


@pytest.fixture
def loaded(monkeypatch):
    """The thread count of each session that has been loaded, on a host with four cores."""
    counts, on_threads = [], runtime.on_threads
    monkeypatch.setattr(runtime, "cuda_is_present", lambda: False)
    monkeypatch.setattr(runtime, "thread_count", lambda: 4)
    monkeypatch.setattr(runtime, "on_threads", lambda n: counts.append(n) or on_threads(n))
    return counts


@pytest.fixture
def run(loaded):
    return runtime.compiled(Weights(DDN, None, None, tuned={}), layer, ROWS.shape[1:])


def test_a_lone_image_takes_every_core_and_gives_the_same_numbers(run, loaded):
    together = run(ROWS)
    assert loaded == [1]
    with priority.urgent():
        alone = [run(row[None])[0] for row in ROWS]
    assert loaded == [1, 4]
    assert np.array_equal(alone, together)


def test_bulk_work_and_concurrent_searches_keep_to_one_core_each(run, loaded):
    with ThreadPoolExecutor(1, initializer=priority.mark_as_bulk) as bulk:
        bulk.submit(run, ROWS[:1]).result()
    with priority.urgent(), priority.urgent():
        run(ROWS[:1])
    assert loaded == [1]
