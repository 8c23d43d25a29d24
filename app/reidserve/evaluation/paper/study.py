"""Running the experiments over data sets and splits, in a way that can be resumed."""

from pathlib import Path

from reidserve.cues.extractor import Extractor
from reidserve.datasets.dataset import Dataset
from reidserve.errors import BadDatasetError
from reidserve.evaluation.described import Described
from reidserve.evaluation.paper.experiments import SplitResult, baselines, run_split
from reidserve.evaluation.paper.published import DATASETS
from reidserve.matching.presets import Preset
from reidserve.progress import Progress, within

TIMED_SPLITS = 2
"""How many of VIPeR's splits also time single representations, for Table 6."""

Results = dict[str, list[SplitResult]]
"""By data set."""


def run_study(
    dataset: Dataset,
    paper: Preset,
    extractor: Extractor,
    splits: int,
    folder: Path,
    progress: Progress,
) -> None:
    """Write a JSON file into `folder` for each split that does not have one yet."""
    if dataset.name not in DATASETS:
        raise BadDatasetError(
            f"The paper measures {', '.join(DATASETS)}, and this is laid out as {dataset.name}. "
            "Use `reid evaluate` for other data."
        )
    files = {seed: folder / f"{dataset.name}-{seed}.json" for seed in range(splits)}
    missing = [seed for seed, file in files.items() if not file.exists()]
    if not missing:
        return
    descriptors = paper.descriptors | baselines(paper).descriptors
    described = Described.of(dataset, descriptors, extractor, within(progress, 0, 0.1))
    folder.mkdir(parents=True, exist_ok=True)
    for done, seed in enumerate(missing):
        own = within(within(progress, 0.1, 1), done / len(missing), (done + 1) / len(missing))
        timed = dataset.name == "VIPeR" and seed < TIMED_SPLITS
        result = run_split(described, seed, paper, timed, own)
        partial = files[seed].with_suffix(".partial")
        partial.write_text(result.model_dump_json(), "utf-8")
        partial.replace(files[seed])


def read_results(folder: Path) -> Results:
    """Every split that `run_study` has written there."""
    found = {name: sorted(folder.glob(f"{name}-*.json")) for name in DATASETS}
    return {
        name: [SplitResult.model_validate_json(file.read_bytes()) for file in files]
        for name, files in found.items()
        if files
    }
