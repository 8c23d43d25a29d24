"""How often strangers match when both crops are poor in the same way, with 5% asked for.

    python -m benchmarks.poor_crops viper.zip --splits 5

The `default` preset is trained on good crops of the training people. A gallery holds 150 test
people, either as good crops beside poor ones of 10 more people, or all as poor crops. The other
test people probe as strangers, with poor crops. No gallery image is named, which is the harder
case. Each figure is given without the remedies, then with them, then with drawn figures in place
of the training images.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.common import from_command_line
from benchmarks.verdicts import best_verdicts, poorness
from reidserve.arrays import Doubles, Halves, Ints, Pixels
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.dataset import Dataset
from reidserve.evaluation.described import Described
from reidserve.imaging.geometry import resize
from reidserve.matching.calibration import FALSE_MATCH_RATE
from reidserve.matching.learning.poor_crops import with_compensation
from reidserve.matching.matcher import Matcher
from reidserve.matching.presets import preset

ENROLLED, POOR, DRAWS = 150, 10, 10
_RNG = np.random.default_rng(0)


def _grey(crop: Pixels) -> Pixels:
    return cv2.cvtColor(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def _interlaced(crop: Pixels) -> Pixels:
    combed = crop.copy()
    combed[::2] = np.roll(crop[::2], 5, axis=1)
    return combed


def _in_rain(crop: Pixels) -> Pixels:
    streaks = np.zeros_like(crop)
    for x, y in _RNG.integers((0, -10), (54, 128), (45, 2)).tolist():
        cv2.line(streaks, (x, y), (x - 4, y + 16), (110, 110, 115), 1, cv2.LINE_AA)
    return cv2.addWeighted(crop, 0.8, streaks, 1, 10)


def _in_a_spotlight(crop: Pixels) -> Pixels:
    light = np.outer(cv2.getGaussianKernel(128, 32), cv2.getGaussianKernel(48, 14))
    return np.clip(crop * (1.5 * light / light.max())[..., None], 0, 255).astype(np.uint8)


def _behind_a_fence(crop: Pixels) -> Pixels:
    rows, columns = np.indices(crop.shape[:2]) + _RNG.integers(12, size=(2, 1, 1))
    wire = ((rows + columns) % 12 == 0) | ((rows - columns) % 12 == 0)
    return np.where(wire[..., None], np.uint8(170), crop)


def _rippled(crop: Pixels) -> Pixels:
    rows, columns = np.indices(crop.shape[:2], np.float32)
    shift = 3 * np.sin(rows / 2.5 + _RNG.uniform(0, 6))
    return cv2.remap(crop, columns + shift, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


DEGRADATIONS: dict[str, Callable[[Pixels], Pixels]] = {
    "None": lambda crop: crop,
    "Grey": _grey,
    "Dark": lambda crop: crop // 4,
    "Blurred": lambda crop: cv2.GaussianBlur(crop, (0, 0), 2.5),
    "16×8": lambda crop: resize(crop, 16, 8),
    "Interlaced": _interlaced,
    "Rain": _in_rain,
    "Spotlight": _in_a_spotlight,
    "Behind a fence": _behind_a_fence,
    "Rippled": _rippled,
}
"""Training is shown nothing like the last four."""


def _rates(matcher: Matcher, probes: Halves, poor: Halves, good: Halves) -> Doubles:
    """False matches in a mixed and a poor gallery, true ones in the latter, rank-1 in the first."""
    with_poor, with_good = (matcher.pair_scores(probes, each) for each in (poor, good))
    surely_poor = poorness(matcher, probes)

    def matches(scores: Doubles, among: Ints) -> list[bool]:
        given = scores[among], surely_poor[among], np.arange(scores.shape[1]), FALSE_MATCH_RATE
        return [each.decision == "match" for each in best_verdicts(matcher, *given, named=False)]

    rng, rates = np.random.default_rng(0), []
    for _ in range(DRAWS):
        enrolled, added, strangers = np.split(
            rng.permutation(len(good)), [ENROLLED, ENROLLED + POOR]
        )
        mixed, all_poor = (
            np.hstack([with_good[:, enrolled], with_poor[:, added]]),
            with_poor[:, enrolled],
        )
        first = [each[enrolled].argmax(axis=1) == np.arange(ENROLLED) for each in (all_poor, mixed)]
        outcomes = (
            matches(mixed, strangers),
            matches(all_poor, strangers),
            matches(all_poor, enrolled) & first[0],
            first[1],
        )
        rates.append([np.mean(each) for each in outcomes])
    return np.asarray(100 * np.mean(rates, axis=0))


def measure(dataset: Dataset, extractor: Extractor, splits: int) -> None:
    recipe = preset("default", Sources())
    described = Described.of(dataset, recipe.descriptors, extractor, lambda *_: None)
    models = []
    for split in map(described.split, range(splits)):
        plain = described.train(split, recipe).matcher
        own = described.images[split.train]
        safe = (with_compensation(plain, dataset.crops, each, extractor) for each in (own, own[:0]))
        models.append((split, [plain, *safe]))
    print("| Crops | False, 10 poor | False, all poor | Accepted, all poor | Rank-1, 10 poor |")
    for name, degrade in DEGRADATIONS.items():
        crops = (degrade(resize(dataset.crops[image])) for image in described.images.tolist())
        features = extractor.extract(crops, len(described.images), recipe.descriptors)
        spoilt, rates = replace(described, features=features), defaultdict(list)
        for split, matchers in models:
            good = described.test_vectors(split, matchers[0])[1]
            vectors = spoilt.test_vectors(split, matchers[0])
            for kind, matcher in enumerate(matchers):
                rates[kind].append(_rates(matcher, *vectors, good))
        means = np.mean(list(rates.values()), axis=1).T
        print(
            f"| {name} |",
            " | ".join(", ".join(f"{x:.1f}" for x in row) for row in means),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    with from_command_line(__doc__) as given:
        measure(*given)
