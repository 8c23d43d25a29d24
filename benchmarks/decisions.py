"""How often strangers are called a match, when half of the probes are strangers.

    python -m benchmarks.decisions viper.zip
    python -m benchmarks.decisions market1501

The `default` preset is trained and calibrated on the training people. Galleries of 20 and of 150
test people are drawn 20 times a split; of Market-1501, all images of 375 people, 10 times. As many
other test people probe as strangers. A probe's own camera is left out of Market-1501's gallery for
its own person only, as in that set's protocol.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from benchmarks.common import from_command_line
from benchmarks.verdicts import best_verdicts, poorness
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import UNKNOWN
from reidserve.evaluation.run import Trial, trials
from reidserve.matching.presets import preset
from reidserve.progress import silent

RATES = (0.01, 0.05, 0.2)


def searches(
    trial: Trial, size: int, draws: int
) -> Iterator[tuple[tuple[float, bool], list[float]]]:
    """For each rate and probe: whether the probe is enrolled, and what came of it."""
    matcher, rng = trial.matcher, np.random.default_rng(0)
    probing, enrolled = trial.probe_labels, trial.gallery_labels
    scores = matcher.pair_scores(trial.probes, trial.gallery)
    same = probing.person[:, None] == enrolled.person
    scores[same & (probing.camera[:, None] == enrolled.camera) & (enrolled.camera != UNKNOWN)] = -99
    surely_poor = poorness(matcher, trial.probes)
    for _ in range(draws):
        people = rng.permutation(np.unique(probing.person))
        held = np.flatnonzero(np.isin(enrolled.person, people[:size]))
        probes = np.flatnonzero(np.isin(probing.person, people[: 2 * size]))
        found = scores[np.ix_(probes, held)]
        is_right = same[probes, held[found.argmax(axis=1)]]
        is_enrolled = np.isin(probing.person[probes], people[:size])
        for rate in RATES:
            given = found, surely_poor[probes], enrolled.person[held], rate
            verdicts = best_verdicts(matcher, *given, named=True)
            for verdict, right, known in zip(verdicts, is_right, is_enrolled, strict=True):
                assert verdict.threshold and verdict.probabilities[0] is not None  # noqa: PT018
                match = verdict.decision == "match"
                outcome = [match, match and right, verdict.threshold.extrapolated]
                yield (rate, bool(known)), [*outcome, verdict.probabilities[0], right]


def report(all_trials: list[Trial], sizes: tuple[int, ...], draws: int) -> None:
    print("| People | Asked | False matches | True matches accepted | Extrapolated |")
    for size in sizes:
        outcomes = defaultdict(list)
        for trial in all_trials:
            for key, outcome in searches(trial, size, draws):
                outcomes[key].append(outcome)
        for rate in RATES:
            strangers, known = (np.mean(outcomes[rate, each], axis=0) for each in (False, True))
            print(f"| {size} | {rate:.0%} | {strangers[0]:.1%} | {known[1]:.1%} | {known[2]:.0%} |")
        said, right = np.array(outcomes[RATES[0], False] + outcomes[RATES[0], True]).T[3:]
        for low, high in ((0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1)):
            among = (low < said) & (said <= high)
            chance, share = said[among].mean(), right[among].mean()
            print(f"  First results given {chance:.0%} were right {share:.0%} of the time")


def measure(dataset: Dataset, extractor: Extractor, splits: int) -> None:
    each = [trial for trial, _ in trials(dataset, preset("default", Sources()), extractor, splits)]
    figures = [trial.figures(trial.matcher, silent) for trial in each]
    rank1, precisions = np.array([(f.cmc[0], f.mean_average_precision) for f in figures]).T
    print(f"Rank-1 {np.mean(rank1):.1%} ± {np.std(rank1):.1%}, mAP {np.mean(precisions):.1%}")
    report(each, *(((375,), 10) if dataset.fixed_split else ((20, 150), 20)))


if __name__ == "__main__":
    with from_command_line(__doc__) as given:
        measure(*given)
