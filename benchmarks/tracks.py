"""Ways to score a track as a whole, with the built-in model.

    python -m benchmarks.tracks WARD

WARD's file names are four digits each of person, camera and frame. The gallery is camera 2's
tracks, and the probes are three frames of each person from each other camera. A stranger is a
probe whose own track is left out. The asked rate's threshold is set on one random frame of each
track, since a track counts once.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from reidserve.arrays import Bools, Doubles, Halves
from reidserve.cues.extractor import Extractor
from reidserve.matching.builtin import BUILTIN, GENERIC
from reidserve.settings import read_settings
from reidserve.storage.index.vector_index import SAMPLED_FRAMES, typical_place

_DRAWS = 20

RULES: dict[str, Callable[[Doubles], Doubles]] = {
    "Best frame": lambda scores: scores.max(axis=1),
    "Mean": lambda scores: scores.mean(axis=1),
    "A third of the way down": lambda scores: (
        -np.sort(-scores)[:, typical_place(np.array(scores.shape[1]))]
    ),
}
"""From a track's scores, (probes, frames), to one for each probe."""


def spread(files: Sequence[Path], most: int) -> list[Path]:
    count = min(len(files), most)
    return [files[(2 * each + 1) * len(files) // (2 * count)] for each in range(count)]


def best_strangers(scores: Doubles, own: Bools) -> Doubles:
    """Each probe's best score among other people's tracks. Both arrays are (probes, tracks)."""
    return np.asarray(np.where(own, -np.inf, scores).max(axis=1))


def rates(scores: Doubles, own: Bools) -> tuple[float, float]:
    """Rank-1, and the share that come first and pass a threshold which 5% of strangers pass."""
    strangers = best_strangers(scores, own)
    first = scores[own] > strangers
    return float(first.mean()), float(np.mean(first & (scores[own] > np.quantile(strangers, 0.95))))


def measure(folder: Path) -> None:
    matcher, extractor = BUILTIN[GENERIC](), Extractor(read_settings().sources)

    def described(files: Sequence[Path]) -> Halves:
        crops = (np.asarray(Image.open(file).convert("RGB")) for file in files)
        return matcher.describe(crops, extractor)

    files = defaultdict(list)
    for file in sorted(folder.glob("*.png")):
        files[int(file.name[:4]), int(file.name[4:8])].append(file)
    people = sorted(person for person, camera in files if camera == 2)
    probing = [each for person in people for c in (1, 3) for each in spread(files[person, c], 3)]
    own = np.array([int(file.name[:4]) for file in probing])[:, None] == people
    probes = described(probing)
    whole = [
        matcher.pair_scores(probes, described(spread(files[person, 2], SAMPLED_FRAMES)))
        for person in people
    ]
    random = np.random.default_rng(0)
    singles = [
        np.stack([track[:, random.integers(track.shape[1])] for track in whole], axis=1)
        for _ in range(_DRAWS)
    ]
    threshold = np.quantile([best_strangers(each, own) for each in singles], 0.95)
    print(f"{len(people)} tracks, {len(probes)} probes")
    print("| A track's score | Rank-1 | Accepted at a true 5% | False matches at an asked 5% |")
    for name, rule in RULES.items():
        scores = np.stack([*map(rule, whole)], axis=1)
        figures = *rates(scores, own), np.mean(best_strangers(scores, own) > threshold)
        print(f"| {name} | {' | '.join(f'{figure:.1%}' for figure in figures)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="WARD's images")
    measure(parser.parse_args().folder)
