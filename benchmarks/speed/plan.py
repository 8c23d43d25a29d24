"""What a run is to measure, and where its figures go."""

import json
import sys
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from benchmarks.speed.crops import Crops

REFERENCE = 10_000
"""The size at which contenders are compared, and up to which the slow parts are run."""

PEERS = "torchreid", "torchreid-bf16", "onnx-x1.0", "onnx-x0.25"
TORCH, HALF_TORCH, ONNX, SMALL_ONNX = PEERS


class Part(StrEnum):
    SEARCH = "search"
    CLIENTS = "clients"
    UPLOAD = "upload"
    RETRAIN = "retrain"
    SWITCH = "switch"
    RERANK = "rerank"
    START = "start"
    RESTART = "restart"


class Figure(StrEnum):
    """Each is a row of the report."""

    P50 = "Search p50, ms"
    P99 = "Search p99, ms"
    FILTERED = "Search p50 under a filter that keeps 1%, ms"
    RERANKED = "Search with k-reciprocal re-ranking, ms"
    RETRAINING = "Search p50 during a retrain, ms"
    CLIENTS = "Searches a second, 8 clients"
    BATCH = "Searches a second, in batches of 32"
    UPLOAD = "Upload, images a second"
    DELETION = "Deletion, ms"
    LISTING = "Listing, ms a page of 100"
    SWITCH = "Model switch, s"
    START = "Start-up, s"
    RESTART = "Start-up from a saved index, s"
    MEMORY = "Peak memory, GB"
    TRAINING = "Training, s"
    RANK1 = "Rank-1, %"


Key = tuple[str, Figure, int]
"""A contender, a figure and a gallery's size. Size 0 also holds what depends on none."""


def save_figures(figures: dict[Key, float], path: Path) -> None:
    path.write_text(json.dumps([[*key, value] for key, value in figures.items()]))


def load_figures(path: Path) -> dict[Key, float]:
    rows = json.loads(path.read_text())
    return {(contender, Figure(figure), size): value for contender, figure, size, value in rows}


@dataclass(frozen=True)
class Plan:
    crops: Crops
    sizes: list[int]
    parts: list[Part]
    seconds: float
    """How long each timing goes on."""
    figures: dict[Key, float] = field(default_factory=dict)

    def record(self, contender: str, figure: Figure, size: int, value: float) -> None:
        self.figures[contender, figure, size] = value
        print(f"{contender} at {size:,}: {figure} {value:.4g}", file=sys.stderr, flush=True)
