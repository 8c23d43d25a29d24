"""What the index's shortlist loses against scoring every image exactly.

    python -m benchmarks.prefilter market1501 [--padded-to 1000000]

It trains on the data set's training images, and searches its gallery as the service does: as it is,
and padded with mixed and perturbed real descriptors.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.padding import mixed
from reidserve.arrays import Bools, Halves, Ints
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import UNKNOWN, Labels
from reidserve.datasets.reading import open_dataset
from reidserve.evaluation.metrics import match_places
from reidserve.matching import presets
from reidserve.matching.learning.training import train
from reidserve.matching.matcher import SMALL_GALLERY, Matcher
from reidserve.storage.index.pq_index import TRAINING_QUERIES, PqIndex, subquantizers_for
from reidserve.storage.index.quantization import quantize
from reidserve.storage.index.selection import Entry, Selection
from reidserve.storage.index.vector_index import VectorIndex

RANKED_WHOLE = 25_000
"""Up to this many images, exhaustive means that DCIA and Stuart's method see every one."""

RANKED_OF_MORE = 2048
"""Beyond, every image is scored exactly, and they see this many of the best."""

_BATCH = 8192
_PROBES_AT_ONCE = 256


@dataclass(frozen=True)
class Finding:
    images: int
    filter_name: str
    same_first: float
    rank1: float
    exhaustive_rank1: float

    def __str__(self) -> str:
        shares = f"{self.same_first:.1%} | {self.rank1:.1%} | {self.exhaustive_rank1:.1%}"
        return f"| {self.images:,} | {self.filter_name} | {shares} |"


HEADER = "| Images | Filter | Same first result | Rank-1 | Exhaustive |\n|---|---|---|---|---|"


def compare(
    matcher: Matcher,
    probes: Halves,
    gallery: Halves,
    probe_labels: Labels,
    gallery_labels: Labels,
    padded_to: int = 0,
) -> Iterator[Finding]:
    """Search with no filter, without the probe's camera and, if padded, in a random 1%."""
    gallery, labels = _padded(matcher, gallery, gallery_labels, padded_to)
    index = _indexed(matcher, gallery)
    everyone = np.arange(len(probes))
    filters = {
        "none": [(everyone, np.ones(len(gallery), np.bool_))],
        "other cameras": [
            (np.flatnonzero(probe_labels.camera == camera), labels.camera != camera)
            for camera in np.unique(probe_labels.camera)
        ],
    }
    if padded_to:
        filters["keeps 1%"] = [(everyone, np.random.default_rng(0).random(len(gallery)) < 0.01)]
    for name, groups in filters.items():
        same, right = [], []
        for which, eligible in groups:
            exhaustive = _exhaustive(matcher, probes[which], gallery, np.flatnonzero(eligible))
            for probe, exact in zip(which, exhaustive, strict=True):
                served = _served(matcher, index, probes[probe][None], gallery, eligible)
                same.append(served[0] == exact[0])
                person, camera = probe_labels.person[probe], probe_labels.camera[probe]
                right.append(
                    [0 in match_places(order, labels, person, camera) for order in (served, exact)]
                )
        yield Finding(len(gallery), name, float(np.mean(same)), *np.mean(right, axis=0))


def _padded(matcher: Matcher, real: Halves, labels: Labels, size: int) -> tuple[Halves, Labels]:
    """The padding shows nobody, and its cameras are drawn from the real images'."""
    gallery = np.empty((max(size, len(real)), real.shape[1]), np.float16)
    gallery[: len(real)], end = real, len(real)
    more = len(gallery) - len(real)
    for batch in mixed(matcher.blocks(real), more):
        gallery[end : end + len(batch)] = batch.reshape(len(batch), -1)
        end += len(batch)
    cameras = np.random.default_rng(0).choice(labels.camera, more)
    people = np.append(labels.person, np.full(more, UNKNOWN))
    return gallery, Labels.of(people, np.append(labels.camera, cameras))


def _indexed(matcher: Matcher, gallery: Halves) -> VectorIndex:
    """An index in which an image's id is its row."""
    index = VectorIndex(matcher.index_dimension)
    for start in range(0, len(gallery), _BATCH):
        vectors = matcher.index_vectors(gallery[start : start + _BATCH])
        index.add([Entry(start + row) for row in range(len(vectors))], quantize(vectors))
    if subquantizers_for(len(gallery)):
        sample = gallery[np.random.default_rng(0).integers(len(gallery), size=TRAINING_QUERIES)]
        index.pq = PqIndex.fit(index.rows, matcher, sample)
    return index


def _served(
    matcher: Matcher, index: VectorIndex, shots: Halves, gallery: Halves, eligible: Bools
) -> Ints:
    selection = Selection(1, matcher.shortlist, SMALL_GALLERY, 1)
    rows = index.search(matcher.index_query(shots), selection, eligible).ids
    return rows[matcher.rank(shots, gallery[rows]).order]


def _exhaustive(matcher: Matcher, probes: Halves, gallery: Halves, rows: Ints) -> Iterator[Ints]:
    if len(rows) <= RANKED_WHOLE:
        ranker = matcher.ranker.bind(matcher.blocks(gallery[rows]))
        yield from (rows[ranker.rank(probe).order] for probe in matcher.blocks(probes))
        return
    exact = matcher.ranker.mean_similarity(matcher.reduction.shape)
    for some in np.split(probes, range(_PROBES_AT_ONCE, len(probes), _PROBES_AT_ONCE)):
        parts = np.split(rows, range(_BATCH, len(rows), _BATCH))
        blocks = matcher.blocks(some)
        scores = np.hstack([exact.scores(blocks, matcher.blocks(gallery[part])) for part in parts])
        for probe, own in zip(some, scores, strict=True):
            best = rows[np.sort(np.argpartition(own, -RANKED_OF_MORE)[-RANKED_OF_MORE:])]
            yield best[matcher.rank(probe[None], gallery[best]).order]


def main(
    path: Annotated[Path, typer.Argument(help="A data set with a fixed split, as Market-1501.")],
    preset: str = "default",
    padded_to: Annotated[int, typer.Option(help="0 leaves the padded runs out.")] = 1_000_000,
    padded_probes: Annotated[int, typer.Option(min=1, help="How many probe those.")] = 512,
) -> None:
    """Compare the service's shortlist with exhaustive scoring."""
    extractor = Extractor(Sources())
    with open_dataset(path) as dataset:
        if not (split := dataset.fixed_split):
            raise typer.BadParameter("The data set has no training, query and gallery folders.")
        crops, labels = dataset.crops, dataset.labels
        training = Dataset(
            dataset.name, [crops[n] for n in split.train], labels.select(split.train)
        )
        matcher = train(training, presets.preset(preset, Sources()), extractor).matcher
        probes, gallery = (
            matcher.describe((crops[n] for n in images), extractor)
            for images in (split.probes, split.gallery)
        )
    print(HEADER)
    order = np.random.default_rng(0).permutation(len(probes))
    for size, chosen in {padded_to: order[:padded_probes], 0: order}.items():
        own = labels.select(split.probes[chosen]), labels.select(split.gallery)
        for finding in compare(matcher, probes[chosen], gallery, *own, size):
            print(finding, flush=True)


if __name__ == "__main__":
    typer.run(main)
