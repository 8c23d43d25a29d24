"""Probes that are whole photos: the person is cut out, or the caller is asked to choose one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from reidserve.datasets.importing.frames import listed
from reidserve.errors import BadImageError, WeightsUnavailableError
from reidserve.imaging.boxes import Box, Edges
from reidserve.imaging.quality import LANDSCAPE_ASPECT, shows_one_person
from reidserve.records.detection import Detection
from reidserve.records.search import Decided, Notice
from reidserve.service.context import Context
from reidserve.service.errors import InvalidRequestError
from reidserve.service.ingest.detection import people_in
from reidserve.service.ingest.intake import Intake, is_photo
from reidserve.service.limits import IncomingFile
from reidserve.service.runtime.timing import stage

Reply = TypeVar("Reply", bound=Decided)

_SUBJECT_HEIGHT = 0.7
"""The share of an upright picture's height that a person fills whom it is a picture of."""

_CROP_WIDTH = 0.6
"""A subject who also fills this share of the width has been cut out already."""


class SeveralPeopleError(InvalidRequestError):
    """A probe shows several people, and nothing says which one is meant."""

    def __init__(self, name: str, file_index: int, people: list[Detection]) -> None:
        super().__init__(
            f"{name!r} shows {len(people)} people. Send it again with the box of the one whom you "
            f"mean: {listed(people)}."
        )
        self.file_index, self.people = file_index, people


@dataclass(frozen=True)
class Shots:
    """A request's files, with a box for each photo in which the person was found."""

    files: list[IncomingFile]
    detected_boxes: list[Edges | None]
    warnings: list[Notice]

    def noted_in(self, reply: Reply) -> Reply:
        """The reply, with what was done to the photos."""
        warnings = [*self.warnings, *reply.warnings]
        boxes = self.detected_boxes if any(self.detected_boxes) else []
        return reply.model_copy(update={"warnings": warnings, "detected_boxes": boxes})


def crop_photos(context: Context, files: Sequence[IncomingFile], always: bool) -> Shots:
    """Find the person in each file that looks like a photo, or `always` in each without a box.

    A file in which nobody is found is used whole. Unless `always`, so is any without a detector.
    """
    intake, shots = Intake(context.settings), Shots([], [], [])
    for place, file in enumerate(files):
        file, box = IncomingFile(file.name, file.stream, file.box), None
        try:
            with stage("detect"):
                box = None if file.box else _subject(context, intake, file, place, always)
        except BadImageError as error:
            raise BadImageError(f"{file.name!r} cannot be a probe. {error}") from None
        except WeightsUnavailableError as error:
            if always:
                raise
            message = f"{file.name!r} looks like a whole photo, and was used as it is. {error}"
            shots.warnings.append(Notice(code="no_detector", message=message))
        if box:
            message = f"{file.name!r} is a whole photo, so the person at {list(box)} was cut out."
            shots.warnings.append(Notice(code="cropped", message=message))
        shots.files.append(IncomingFile(file.name, file.stream, Box(box)) if box else file)
        shots.detected_boxes.append(box)
    return shots


def _subject(
    context: Context, intake: Intake, file: IncomingFile, place: int, always: bool
) -> Edges | None:
    """The box of the one person whom a file is meant to show, or None to use it whole."""
    crop = intake.read(file)
    if not (always or is_photo(crop)):
        return None
    frame = intake.frame(file)
    people, (width, height) = people_in(context, frame), frame.size
    if width <= LANDSCAPE_ASPECT * height:
        tall = [each for each in people if each.box[3] - each.box[1] >= _SUBJECT_HEIGHT * height]
        is_cut_out = any(each.box[2] - each.box[0] >= _CROP_WIDTH * width for each in tall)
        if is_cut_out and not always and shows_one_person(crop.pixels()):
            return None
        people = tall if len(tall) == 1 else people
    if len(people) > 1:
        raise SeveralPeopleError(file.name, place, people)
    return people[0].box if people else None
