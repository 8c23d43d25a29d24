"""Rank-1 of the service on one split of a data set, over HTTP alone.

    python benchmarks/http_accuracy.py viper.zip --split 0 --preset default

It uploads the training half and trains, uploads each test person's gallery image, and probes with
their other one. The split is that of `reid evaluate`. The server and its data are temporary.
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from reidserve.api.server import background_server
from reidserve.arrays import Ints
from reidserve.cli.display.progress_bar import progress_bar
from reidserve.client import Client, ServiceError
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import UNKNOWN
from reidserve.datasets.reading import open_dataset
from reidserve.datasets.synthetic import png_bytes
from reidserve.evaluation.protocol import random_split
from reidserve.matching.learning.pairs import find_pairs
from reidserve.settings import Settings, find_api_key

FILES_A_REQUEST = 64


@contextmanager
def timed(what: str, images: int) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds = time.perf_counter() - start
    print(f"{what}: {images} images in {seconds:.1f} s, {1000 * seconds / images:.0f} ms each")


def files(dataset: Dataset, images: Ints) -> dict[str, bytes]:
    return {f"{image}.png": png_bytes(dataset.crops[image]) for image in images.tolist()}


def upload(client: Client, gallery: str, dataset: Dataset, images: Ints) -> None:
    client.create_gallery(gallery)
    with timed(f"Upload to {gallery}", len(images)):
        for batch in np.split(images, range(FILES_A_REQUEST, len(images), FILES_A_REQUEST)):
            labels = dataset.labels.select(batch)
            receipts = client.upload(
                gallery,
                files(dataset, batch),
                identity=[str(person) for person in labels.person],
                camera=["" if camera == UNKNOWN else str(camera) for camera in labels.camera],
            )
            if errors := [receipt.error for receipt in receipts if receipt.error]:
                raise ServiceError(errors[0])


def measure(client: Client, dataset: Dataset, seed: int, preset: str) -> None:
    thumbnails = Extractor(Sources()).extract(dataset.crops, len(dataset.crops), {"thumbnail"})[
        "thumbnail"
    ]
    split = random_split(dataset.labels, find_pairs(dataset.labels, thumbnails), seed)

    upload(client, "training", dataset, split.train)
    client.create_gallery("test")
    with timed("Training", len(split.train)), progress_bar() as progress:
        job = client.wait(client.train(["training"], preset, activate_on=["test"]), progress)
    upload(client, "test", dataset, split.gallery)

    probes = files(dataset, split.probes)
    with timed("Search", len(probes)):
        answers = [client.search("test", {name: probe}, top_k=1) for name, probe in probes.items()]
    firsts = [answer.results[0].identity for answer in answers]
    rank1 = np.mean(np.array(firsts) == dataset.labels.person[split.probes].astype(str))
    print(f"Rank-1 of {job.model_id} on {dataset.name}, split {seed}: {rank1:.1%}")


def main(
    path: Annotated[Path, typer.Argument(help="A folder or zip that `reid evaluate` reads.")],
    split: Annotated[int, typer.Option(min=0, help="The split's number.")] = 0,
    preset: str = "default",
) -> None:
    """Measure rank-1 through the API, on a temporary server."""
    with tempfile.TemporaryDirectory() as folder, open_dataset(path) as dataset:
        settings = Settings(host="127.0.0.1", port=0, data_dir=Path(folder), database_url=None)
        with background_server(settings) as url, Client(url, find_api_key(settings)) as client:
            measure(client, dataset, split, preset)


if __name__ == "__main__":
    typer.run(main)
