"""Whether a gallery should move to a model that has just been trained."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from reidserve.arrays import Ints
from reidserve.cues.fingerprints import fingerprints
from reidserve.errors import IncompatibleModelError, WeightsUnavailableError
from reidserve.evaluation.comparison import Describer, Ranks
from reidserve.evaluation.label_check import LabelCheck
from reidserve.evaluation.verdict import Rival, Verdict, verdict
from reidserve.matching.builtin import day_one_model
from reidserve.matching.learning.sample import training_images
from reidserve.matching.learning.training import Trained
from reidserve.matching.presets import Preset
from reidserve.matching.saving import training_fingerprints
from reidserve.progress import Progress
from reidserve.records.jobs import Activation, Comparison
from reidserve.service.context import Context
from reidserve.service.models.labelled import ImageGoneError, Labelled
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.models import models

_CANNOT_RUN = (IncompatibleModelError, WeightsUnavailableError)


@dataclass
class SwitchCheck:
    """Decides for any number of galleries whether they should switch to one new model."""

    context: Context
    new: Trained
    preset: Preset
    read: Labelled
    sources: Sequence[int]
    """The galleries that it was trained on."""
    _labels: LabelCheck | None = None

    def judge(self, gallery: Gallery, force: bool, progress: Progress) -> Activation:
        """Switch if the labels look right and the model holds up, or if forced."""
        describer = Describer(self.read.dataset, self.new, self.context.extractor, progress)
        progress("checking the model", 0)
        while True:
            # The matrices are small, and on a busy machine more threads only wait for each other.
            with suppress(ImageGoneError), threadpool_limits(1):
                found, labels_look_wrong = self._examine(gallery, describer)
                break
        reason = found.finding
        if not found.passes and force:
            reason = f"Forced. {reason}"
        elif not found.passes:
            reason += " The new model is stored, and you can still switch to it yourself."
        return Activation(
            gallery=gallery.name,
            switches=found.passes or force,
            reason=reason,
            comparison=_comparison(found.fair) if found.fair else None,
            labels_look_wrong=labels_look_wrong,
        )

    def _examine(self, gallery: Gallery, describer: Describer) -> tuple[Verdict, bool]:
        """The verdict, and whether the labels look wrong."""
        try:
            builtin = self._rival(day_one_model(self.context.settings.research_weights), describer)
            self._labels = self._labels or LabelCheck.of(describer, builtin.model.matcher)
        except _CANNOT_RUN as error:
            return Verdict(False, f"Not checked: the built-in model cannot run. {error}"), False
        choices = dict.fromkeys([(gallery.id,), tuple(self.sources)])
        labels = [self.read.of(gallery_ids).labels for gallery_ids in choices]
        try:
            current = self._rival(gallery.model_id, describer)
            found = verdict(describer, self.preset, current, builtin, labels)
        except _CANNOT_RUN:
            current, found = builtin, verdict(describer, self.preset, None, builtin, labels)
            found = replace(found, finding=f"{gallery.model_id} cannot run here. {found.finding}")
        if fault := self._label_fault(self._labels, current):
            return Verdict(False, fault, found.fair), True
        if found.passes:
            found = replace(found, finding=f"{found.finding} The labels look right.")
        return found, False

    def _label_fault(self, check: LabelCheck, current: Rival) -> str | None:
        parts = {
            f"of camera {name!r}": np.any(check.cameras == number, axis=0)
            for number, name in enumerate(self.read.cameras)
        }
        parts[f"of the people added since {current.id}"] = ~np.isin(
            check.person, current.model.people
        )
        if (wrong := check.wrong(parts)) is None:
            return None
        part, share = wrong
        return (
            f"The labels {f'{part} ' if part else ''}look wrong: about {round(share, 1):.0%} of "
            "the pairs of images that share a name look no more alike than strangers. Look through "
            "a few people's images, correct the names and train again. If the names are right, "
            "these images are very hard to match."
        )

    def _rival(self, model_id: str, describer: Describer) -> Rival:
        """A stored model, with all that is known of whom it has seen."""
        matcher = self.context.matcher(model_id)
        with self.context.database.reading() as connection:
            model, saved = models.by_id(connection, model_id), models.files(connection, model_id)
            seen = models.identity_ids(connection, model_id)
        people = np.array([p for p, ids in self.read.identity_ids.items() if ids & seen], np.int64)
        if model is None or saved is None:
            return Rival(model_id, Trained(matcher, people))
        checksums = training_fingerprints(saved)
        is_known = checksums is not None or len(people) >= model.people_count
        if checksums is None:
            checksums = self._fingerprints_of(people, describer)
        trained = Trained(matcher, people, model.validation, fingerprints=checksums)
        return Rival(model_id, trained, model.preset, model.people_count, is_known)

    def _fingerprints_of(self, people: Ints, describer: Describer) -> Ints:
        """For a model stored without checksums, those of its people's images as they are now."""
        labels = self.read.of(np.unique(self.read.gallery_ids).tolist()).labels
        theirs = np.flatnonzero(np.isin(labels.person, people))
        images = theirs[training_images(labels.select(theirs))]
        return fingerprints(describer.thumbnails(images)) if len(images) else images


def _comparison(ranks: Ranks) -> Comparison:
    return Comparison(
        people=ranks.people,
        rank1_new=ranks.rank1[0],
        rank1_current=ranks.rank1[1],
        clearly_worse=ranks.clearly_worse,
        by_trial=ranks.by_trial,
    )
