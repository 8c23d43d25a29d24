"""Where one search's time goes.

    python -m benchmarks.search_stages viper.zip [--preset default] [--size 10000]

Each stage is timed by itself, on the gallery that `benchmarks.speed` would search.
"""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.speed import calls
from benchmarks.speed.crops import Crop, read_crops
from benchmarks.speed.filling import fill, settings_of
from benchmarks.speed.ours import our_server, train_and_enrol
from reidserve.cues.descriptors import descriptor
from reidserve.imaging.quality import assess
from reidserve.matching.calibration import FALSE_MATCH_RATE
from reidserve.matching.matcher import SMALL_GALLERY
from reidserve.service.context import Context, open_context
from reidserve.service.galleries import galleries
from reidserve.service.limits import IncomingFile
from reidserve.service.runtime.threads import limit_this_thread, single_threaded_libraries
from reidserve.service.search import index_refresh, search
from reidserve.service.search.answering import Query
from reidserve.service.search.decisions import decide
from reidserve.storage.galleries import images
from reidserve.storage.index.selection import Selection

_TOP_K = 10
_WHOLE = "Whole search, without HTTP"


class Stopwatch:
    def __init__(self) -> None:
        self.milliseconds: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.milliseconds[stage].append(1000 * (time.perf_counter() - start))


def time_stages(context: Context, probe: Crop, timed: Stopwatch) -> None:
    gallery = galleries.get(context, "speed")
    matcher = context.matcher(gallery.model_id)
    index = context.indexes.of((gallery.id, gallery.model_id), matcher)
    names = matcher.reduction.descriptors
    with timed("Checking and decoding"):
        crops = search.read_shots(context, [IncomingFile("", BytesIO(probe.jpeg))])
    with timed("Checking the crop's quality"):
        assess(crops[0])
    for cue in sorted({descriptor(name).family for name in names}):
        with timed(f"Cue `{cue}` alone, with what it shares with others"):
            own = [name for name in names if descriptor(name).family == cue]
            dict(next(context.extractor.batches(crops, own)))
    features = dict(next(context.extractor.batches(crops, names)))
    with timed("Reduction alone"):
        matcher.reduce(features)
    with timed("All cues and their reduction, side by side"):
        shots = matcher.describe(crops, context.extractor)
    selection = Selection(_TOP_K, matcher.shortlist, SMALL_GALLERY, _TOP_K)
    with timed("Index"), index.search(matcher, matcher.index_query(shots), selection) as found:
        hits = found[1]
    with context.database.reading() as connection:
        with timed("Reading the shortlist's vectors"):
            vectors = index.vectors(connection, matcher, hits.ids)
        with timed("Reading the results' records"):
            images.result_labels(connection, hits.ids[:_TOP_K].tolist())
    with timed("Exact scores and post-ranking"):
        ranking = matcher.rank(shots, vectors, terms=hits.terms[: len(vectors)])
    with timed("Decision"):
        people, count = hits.searched.people, hits.searched.images
        decide(
            matcher.calibration,
            ranking.scores[:_TOP_K],
            FALSE_MATCH_RATE,
            people=people,
            images=count,
        )


def main(
    path: Annotated[Path, typer.Argument(help="A folder or zip that `reid evaluate` reads.")],
    preset: str = "default",
    size: Annotated[int, typer.Option(help="Images in the gallery.")] = 10_000,
    images: Annotated[int, typer.Option(help="The most real crops to use.")] = 1264,
) -> None:
    """Print each stage's median time as Markdown."""
    crops, timed = read_crops(path, images), Stopwatch()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with our_server(folder) as server:
            train_and_enrol(server.http, crops, preset)
        fill(folder, "speed", size)
        with our_server(folder) as server:
            over_http = calls.median(server.http, calls.searches(server.http, crops.probes), np.inf)
        with open_context(settings_of(folder)) as context, single_threaded_libraries():
            limit_this_thread()
            index_refresh.IndexRefresher(context).refresh()
            for probe in crops.probes:
                time_stages(context, probe, timed)
            for probe in crops.probes:
                with timed(_WHOLE):
                    files = [IncomingFile("", BytesIO(probe.jpeg))]
                    search.search(context, "speed", files, Query(_TOP_K))
    medians = {stage: float(np.median(times)) for stage, times in timed.milliseconds.items()}
    medians["HTTP, multipart and JSON, at both ends"] = over_http - medians[_WHOLE]
    medians["Whole search"] = over_http
    print("| Stage | ms |\n|---|---|")
    for stage, median in medians.items():
        print(f"| {stage} | {median:.2f} |")


if __name__ == "__main__":
    typer.run(main)
