"""Whether a new model should replace the current one, and why, in an operator's words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reidserve.datasets.labels import Labels
from reidserve.evaluation.comparison import NEAR_CHANCE, Describer, Ranks, compare, rank1_among
from reidserve.matching.learning.training import Trained
from reidserve.matching.learning.validation import FEWEST_PEOPLE
from reidserve.matching.presets import Preset
from reidserve.records.models import Validation

FEWEST_TO_COMPARE = 5
"""So few people show only a gross loss. It takes `FEWEST_PEOPLE` to rely on a comparison."""

FEWEST_WITHOUT_PRIOR = 48
"""With fewer people, a model that does not lean on the built-in one tends to rank below it."""

FALL, FALL_TO_ANOTHER_PRESET = 0.15, 1 / 3
"""The share by which rank-1 may fall below the current validation. Other presets may be faster."""


@dataclass(frozen=True)
class Rival:
    """A model that the new one is compared with."""

    id: str
    model: Trained
    preset: str | None = None
    """None for a built-in model."""
    people_count: int = 0
    is_known: bool = True
    """Whether all the people that it was trained on can be recognised."""


@dataclass(frozen=True)
class Verdict:
    """Whether the new model passes, and a sentence that says why."""

    passes: bool
    finding: str
    fair: Ranks | None = None
    """The comparison with the current model, on people whom neither has seen."""


def verdict(
    describer: Describer,
    preset: Preset,
    current: Rival | None,
    builtin: Rival,
    labels: Sequence[Labels],
) -> Verdict:
    """Compare the describer's new model with chance, the current model and the built-in one.

    `current` is None if it cannot run. Models are compared on the first of `labels` that serves.
    """
    checks = _Checks(describer, preset, labels)
    own = describer.new.validation
    if own and rank1_among(2, own.cmc, own.people) <= 1 - NEAR_CHANCE:
        finding = f"rank-1 {own.rank1:.0%} on {own.people} held-out people. Check the labels."
        return Verdict(False, f"Hardly better than chance: {finding}")
    if current is None or current.preset is None:
        found = checks.against_builtin(current or builtin)
        return found if current else replace(found, fair=None)
    found = checks.against_current(current)
    is_shown_better = found.fair and found.fair.gain >= 0
    keeps_a_chosen_preset = current.preset == preset.name and not preset.prior
    if not found.passes or is_shown_better or keeps_a_chosen_preset:
        return found
    floor = checks.against_builtin(builtin)
    return found if floor.passes else replace(floor, fair=found.fair)


@dataclass(frozen=True)
class _Checks:
    """The comparisons of a new model with the built-in and the current one."""

    describer: Describer
    preset: Preset
    labels: Sequence[Labels]

    def against_builtin(self, builtin: Rival) -> Verdict:
        new = self.describer.new
        ranks = self._compare(builtin.model, FEWEST_PEOPLE, FEWEST_TO_COMPARE)
        leans_on_builtin = self.preset.prior and not new.matcher.tuned
        has_too_few = not leans_on_builtin and len(new.people) < FEWEST_WITHOUT_PRIOR
        if has_too_few and (ranks is None or (ranks.gain < 0 and not ranks.clearly_worse)):
            return Verdict(
                False,
                f"Too few people: with {len(new.people)}, the preset '{self.preset.name}' tends to "
                f"rank worse than the built-in {builtin.id}. Label {FEWEST_WITHOUT_PRIOR} or more, "
                "or train the preset 'default' without fine-tuning.",
                ranks,
            )
        if ranks:
            return _fair_verdict(ranks, builtin)
        return Verdict(True, f"Not measured against {builtin.id}: {_TOO_FEW}.")

    def against_current(self, current: Rival) -> Verdict:
        ranks = self._compare(current.model, FEWEST_PEOPLE)
        if ranks and current.is_known:
            return _fair_verdict(ranks, current)
        # The current model may know these people by heart, so only a win against it is proof.
        if ranks is None:
            unaware = Trained(current.model.matcher, np.empty(0, np.int64))
            ranks = self._compare(unaware, FEWEST_PEOPLE, FEWEST_TO_COMPARE)
        if ranks and (
            ranks.gain > 0 or (ranks.people >= FEWEST_PEOPLE and not ranks.clearly_worse)
        ):
            figures = _figures(ranks, current)
            return Verdict(
                True, f"Not clearly worse: {figures} whom only the latter may have seen."
            )
        people = len(self.describer.new.people)
        if 2 * people < current.people_count:
            return Verdict(
                False,
                f"Too few people: it learned from {people} and {current.id} from "
                f"{current.people_count:,}, and nothing shows that it is as good. Train on the "
                "earlier labels too.",
            )
        if ranks and current.model.validation:
            return self._against_validation(ranks, current, current.model.validation)
        lack = f"{current.id} has no validation, and may have seen these people"
        return Verdict(True, f"Not measured against {current.id}: {lack if ranks else _TOO_FEW}.")

    def _against_validation(self, ranks: Ranks, current: Rival, validation: Validation) -> Verdict:
        """Harder images lower both models' figures, so a fall counts only if `ranks` agree."""
        size = min(ranks.people, validation.people)
        now = rank1_among(size, ranks.cmc, ranks.people)
        before = rank1_among(size, validation.cmc, validation.people)
        error = np.sqrt(now * (1 - now) / ranks.people + before * (1 - before) / validation.people)
        fall = FALL if current.preset == self.preset.name else FALL_TO_ANOTHER_PRESET
        figures = (
            f"rank-1 {now:.0%} among {size} people, where {current.id} had {before:.0%} in its "
            "own validation"
        )
        if ranks.clearly_worse and before - now > max(2 * error, fall * before):
            return Verdict(False, f"Clearly worse: {figures}. Check what changed in the labels.")
        why = "They are not compared on the same people, whom the current model may have seen."
        return Verdict(True, f"Not far below the current model: {figures}. {why}")

    def _compare(self, other: Trained, *fewest: int) -> Ranks | None:
        attempts = (compare(self.describer, other, own, n) for n in fewest for own in self.labels)
        return next(filter(None, attempts), None)


_TOO_FEW = "too few people unknown to it were seen by two cameras, on two tracks or a minute apart"


def _figures(ranks: Ranks, rival: Rival) -> str:
    new, other = ranks.rank1
    return f"rank-1 {new:.0%} against {other:.0%} for {rival.id}, on {ranks.people} people"


def _fair_verdict(ranks: Ranks, rival: Rival) -> Verdict:
    figures = f"{_figures(ranks, rival)} whom neither has seen"
    if ranks.clearly_worse:
        return Verdict(False, f"Clearly worse: {figures}.", ranks)
    return Verdict(True, f"Not clearly worse: {figures}.", ranks)
