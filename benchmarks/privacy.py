"""What erasing an image costs on SQLite as a gallery grows, and what an audit entry costs.

python -m benchmarks.privacy
"""

import random
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from uuid import uuid4

from reidserve.datasets.records import ImageLabels
from reidserve.service.context import Context, open_context
from reidserve.service.galleries import galleries
from reidserve.service.privacy import audit, erasure
from reidserve.service.runtime.startup import prepare
from reidserve.settings import Settings
from reidserve.storage.engine import wipes
from reidserve.storage.galleries import images

SIZES = (10_000, 1_000_000)
ROUNDS, ENTRIES, BATCH = 100, 20_000, 10_000


def seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def fill(context: Context, count: int) -> None:
    """Ten images for each person, with files of 1,000 bytes and no descriptors."""
    gallery = galleries.ensure(context, "lobby")
    for _ in range(count // BATCH):
        names = [uuid4().hex for _ in range(BATCH // 10)] * 10
        labels = (ImageLabels(identity=name) for name in names)
        new = [images.NewImage("a.png", "image/png", bytes(1000), each) for each in labels]
        with context.database.writing() as connection:
            images.add(connection, gallery, new)


def filled(stack: ExitStack, count: int) -> Context:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    settings = Settings(data_dir=folder, database_url=None)
    prepare(settings)
    with open_context(settings) as context:
        fill(context, count)
    return stack.enter_context(open_context(settings))


def erase(context: Context, image_id: int) -> tuple[float, float]:
    deleting = seconds(partial(erasure.erase_image, context, "lobby", str(image_id)))
    return deleting, seconds(partial(wipes.run_pending, context.database, 3600))


def main(stack: ExitStack) -> None:
    """The sizes take turns, since the disk's speed drifts."""
    contexts, chance = [filled(stack, count) for count in SIZES], random.Random(0)
    doomed = zip(*(chance.sample(range(1, count + 1), ROUNDS + 1) for count in SIZES), strict=True)
    rounds = [list(map(erase, contexts, ids)) for ids in doomed]
    for count, context, first, *later in zip(SIZES, contexts, *rounds, strict=True):
        deleting, wiping = (1000 * median(each) for each in zip(*later, strict=True))
        size = (context.settings.data_dir / "reid.db").stat().st_size
        print(
            f"{count:,} images, {size / 1e6:,.0f} MB: deleting {deleting:.1f} ms, "
            f"wiping {wiping:.1f} ms, checking the whole file {first[1]:.2f} s"
        )
    context = contexts[0]
    noting = [seconds(partial(audit.note, context, "search", "lobby")) for _ in range(ENTRIES)]
    storing = seconds(context.audit_spool.flush) / ENTRIES
    print(f"An audit entry: noting {1e6 * median(noting):.1f} µs, storing {1e6 * storing:.0f} µs")


if __name__ == "__main__":
    with ExitStack() as opened:
        main(opened)
