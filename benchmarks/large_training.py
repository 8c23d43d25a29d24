"""Time and peak memory of training on 10,000 and on 100,000 labelled images.

    python -m benchmarks.large_training --preset fast

The images are drawn figures, written straight into the database without descriptors. Each person
has ten: five copies of one drawing under each of two cameras. A new process then runs the service's
training step, from reading the gallery to storing the model. No gallery is switched to the model:
that describes every image, and so takes time in proportion to their number.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.speed.filling import settings_of
from reidserve.datasets.records import ImageLabels
from reidserve.datasets.synthetic import draw_person, png_bytes
from reidserve.matching.presets import PRESET_NAMES
from reidserve.progress import silent
from reidserve.service.context import open_context
from reidserve.service.galleries import galleries
from reidserve.service.models import training
from reidserve.service.runtime.startup import prepare
from reidserve.storage.galleries import images
from reidserve.storage.galleries.galleries import revise

SIZES = (10_000, 100_000)

_GALLERY = "large"
_IMAGES_A_PERSON = 10
_BATCH = 1000
_WARM_UP = 1000
"""A first training on this many compiles the kernels, and does not count."""


def _drawn(person: int) -> list[images.NewImage]:
    return [
        images.NewImage(
            "crop.png",
            "image/png",
            png_bytes(draw_person(person, camera)),
            ImageLabels(identity=str(person), camera=str(camera)),
        )
        for camera in range(2)
    ] * (_IMAGES_A_PERSON // 2)


def _fill(folder: Path, size: int) -> None:
    with open_context(settings_of(folder)) as context:
        gallery = galleries.ensure(context, _GALLERY)
        for first in range(gallery.image_count, size, _BATCH):
            people = range(first // _IMAGES_A_PERSON, (first + _BATCH) // _IMAGES_A_PERSON)
            batch = [image for person in people for image in _drawn(person)]
            with context.database.writing() as connection:
                images.add(connection, revise(connection, gallery.id) or gallery, batch)


def _train(folder: Path, preset: str) -> tuple[float, float, float]:
    """Seconds on the clock, CPU seconds, and the process's peak resident gigabytes."""
    with open_context(settings_of(folder)) as context:
        job = training.start(context, [_GALLERY], preset)
        clock, cpu = time.perf_counter(), time.process_time()
        training.train_model(context, job, silent)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        return time.perf_counter() - clock, time.process_time() - cpu, peak


def measure(folder: Path, preset: str) -> None:
    prepare(settings_of(folder))
    figures = {}
    for size in (_WARM_UP, *SIZES):
        _fill(folder, size)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            figures[size] = clock, cpu, peak = process.submit(_train, folder, preset).result()
        if size in SIZES:
            print(f"{size:,} images: {clock:.1f} s, {cpu:.1f} s of CPU, {peak:.2f} GB", flush=True)
    small, large = (figures[size] for size in SIZES)
    clock, cpu, peak = (more / less for more, less in zip(large, small, strict=True))
    print(f"Ratios: {clock:.2f} in time, {cpu:.2f} in CPU time, {peak:.2f} in memory")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--preset", choices=PRESET_NAMES, default="default")
    with tempfile.TemporaryDirectory() as temporary:
        measure(Path(temporary), parser.parse_args().preset)
