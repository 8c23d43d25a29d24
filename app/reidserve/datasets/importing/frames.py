"""From a whole frame to an image for each person in it, for uploads and imports alike."""

import hashlib
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace

from reidserve.datasets.importing.batches import Loaded, Tally
from reidserve.datasets.records import ImageLabels
from reidserve.errors import BadImageError
from reidserve.imaging.boxes import Box
from reidserve.records.detection import Detection, FramePeople

MOST_PEOPLE = 100
"""How many people of one frame are kept: the surest."""

FRAMES_AT_ONCE = 8
"""How many frames an import searches between two reports of its progress."""

_LONGEST_FRAME_KEY = 250
_NOT_SEARCHED = "A dry run looks for no people, and counts each new frame as one image."


def people_of(frame: FramePeople) -> list[Detection]:
    """A frame's people, or a `BadImageError` that says why it has none."""
    if not frame.people:
        raise BadImageError(frame.error or "No person was found. If there is one, give their box.")
    return frame.people


def labelled_people(frame: FramePeople, labels: ImageLabels) -> list[tuple[Detection, ImageLabels]]:
    """Each person with the frame's labels, and with a key that is made from the frame's."""
    people = people_of(frame)
    personal = [name for name in ("identity", "track_id") if getattr(labels, name)]
    if personal and len(people) > 1:
        raise BadImageError(
            f"The frame shows {len(people)} people, and its {personal[0]} fits only one. Give that "
            f"person's box, or leave the label out. The boxes are {listed(people)}."
        )
    numbered = enumerate(people, 1 if len(people) > 1 else 0)
    return [(person, _with_person_key(labels, number)) for number, person in numbered]


def listed(people: Iterable[Detection]) -> str:
    return ", ".join(str(list(person.box)) for person in people)


def _with_person_key(labels: ImageLabels, number: int) -> ImageLabels:
    """A person who is alone has the number 0, and others count from 1 at the left."""
    key = str(labels.upload_key)
    if len(key) > _LONGEST_FRAME_KEY:
        key = hashlib.sha256(key.encode()).hexdigest()
    return replace(labels, upload_key=f"{key}#{number}")


def cut_into_people(
    batches: Iterable[list[Loaded]],
    tally: Tally,
    stored_keys: Callable[[list[str]], Container[str]],
    count_stored: Callable[[list[Loaded]], None],
    find: Callable[[list[Loaded]], Sequence[FramePeople]] | None,
) -> Iterator[list[Loaded]]:
    """An import's batches, with each frame replaced by its people. A dry run has no `find`.

    A frame that has any person in the gallery is not searched again: those go to `count_stored`.
    """
    if find is None:
        tally.listing = replace(tally.listing, notes=(*tally.listing.notes, _NOT_SEARCHED))
    for batch in _in_parts(batches):
        images = [each for each in batch if not _is_frame(each)]
        new_frames = []
        for frame in filter(_is_frame, batch):
            possible = [_person(frame, number) for number in range(MOST_PEOPLE + 1)]
            keys = stored_keys([each.key for each in possible])
            if stored := [each for each in possible if each.key in keys]:
                tally.added += len(stored) - 1
                count_stored(stored)
            else:
                new_frames.append(frame)
        if find and new_frames:
            for frame, found in zip(new_frames, find(new_frames), strict=True):
                images += _people(frame, found, tally)
        else:
            images += new_frames
        yield sorted(images, key=lambda each: each.place)


def _in_parts(batches: Iterable[list[Loaded]]) -> Iterator[list[Loaded]]:
    for batch in batches:
        for at in range(0, len(batch), FRAMES_AT_ONCE):
            yield batch[at : at + FRAMES_AT_ONCE]


def _is_frame(file: Loaded) -> bool:
    return not (file.record.box or file.record.labels.cut_from)


def _person(frame: Loaded, number: int) -> Loaded:
    labels = _with_person_key(frame.record.labels, number)
    if number:
        labels = replace(labels, identity=None, track_id=None)
    return replace(frame, record=replace(frame.record, labels=labels))


def _people(frame: Loaded, found: FramePeople, tally: Tally) -> list[Loaded]:
    try:
        people = labelled_people(found, frame.record.labels)
    except BadImageError as error:
        tally.skip(frame.record, str(error))
        return []
    tally.added += len(people) - 1
    records = (replace(frame.record, labels=labels, box=Box(one.box)) for one, labels in people)
    return [replace(frame, record=record) for record in records]
