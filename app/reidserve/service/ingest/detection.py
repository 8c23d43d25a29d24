"""Finding the people in a request's frames, to list, store or search with them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from reidserve.datasets.importing.batches import content_key
from reidserve.datasets.importing.frames import MOST_PEOPLE, labelled_people, people_of
from reidserve.datasets.records import ImageLabels
from reidserve.errors import BadImageError
from reidserve.imaging.boxes import Box
from reidserve.imaging.decode import MIN_HEIGHT, MIN_WIDTH, Frame
from reidserve.records.detection import Detection, FramePeople
from reidserve.records.search import Outcome
from reidserve.records.uploads import Receipt
from reidserve.service import limits
from reidserve.service.context import Context
from reidserve.service.errors import TooLargeError
from reidserve.service.galleries import galleries
from reidserve.service.ingest import uploads
from reidserve.service.limits import IncomingFile
from reidserve.service.runtime.timing import stage
from reidserve.service.search.answering import Query
from reidserve.service.search.search import search_batch

Item = TypeVar("Item", Receipt, Outcome)
_Labelled = tuple[IncomingFile, ImageLabels]


def detect(context: Context, files: Sequence[IncomingFile]) -> list[FramePeople]:
    """The people in each file. A bad file fails alone, and one past a limit refuses them all."""
    return find_people(context, _checked(context, files))


def find_people(context: Context, frames: Sequence[tuple[str, bytes]]) -> list[FramePeople]:
    """The people in each named file. Each of the detection threads decodes one at a time."""

    def one(frame: tuple[str, bytes]) -> FramePeople:
        name, content = frame
        try:
            people = people_in(context, Frame(content, context.settings.max_image_pixels))
        except BadImageError as error:
            return FramePeople(filename=name, people=[], error=str(error))
        return FramePeople(filename=name, people=people, error=None)

    with stage("detect"):
        return list(context.detection_threads.map(one, frames))


def people_in(context: Context, frame: Frame) -> list[Detection]:
    """The people who are large enough to be crops, from left to right."""
    pixels, people = frame.overview(), []
    width, height = frame.size
    found = context.detector(pixels)
    edges = found[:, :4] * ((width / pixels.shape[1], height / pixels.shape[0]) * 2)
    for box, confidence in zip(edges.round().astype(int).tolist(), found[:, 4], strict=True):
        if box[2] - box[0] >= MIN_WIDTH and box[3] - box[1] >= MIN_HEIGHT:
            people.append(Detection(box=box, confidence=round(float(confidence), 4)))
    return sorted(people[:MOST_PEOPLE], key=lambda person: person.box)


def upload_people(context: Context, gallery_name: str, files: Sequence[_Labelled]) -> list[Receipt]:
    """`uploads.upload`, for each person in the files that are not marked as one person already."""
    galleries.get(context, gallery_name)
    for _, labels in files:
        limits.check_metadata(context.settings, labels.metadata)

    def keyed(frame: tuple[str, bytes], labels: ImageLabels) -> ImageLabels:
        return replace(labels, upload_key=labels.upload_key or content_key(*frame))

    return _for_each_person(
        context,
        files,
        lambda found, frame, labels: labelled_people(found, keyed(frame, labels)),
        partial(uploads.upload, context, gallery_name),
        Receipt,
    )


def search_people(
    context: Context, gallery_name: str, files: Sequence[IncomingFile], query: Query
) -> list[Outcome]:
    """`search_batch`, for each person in the files that have no box."""
    galleries.get(context, gallery_name)
    limits.check_batch(context.settings, len(files), query.top_k)
    return _for_each_person(
        context,
        [(file, ImageLabels()) for file in files],
        lambda found, _, labels: [(person, labels) for person in people_of(found)],
        lambda crops: search_batch(context, gallery_name, [file for file, _ in crops], query),
        partial(Outcome, answer=None),
    )


def _for_each_person(
    context: Context,
    files: Sequence[_Labelled],
    people: Callable[
        [FramePeople, tuple[str, bytes], ImageLabels], list[tuple[Detection, ImageLabels]]
    ],
    handle: Callable[[list[_Labelled]], list[Item]],
    failed: Callable[..., Item],
) -> list[Item]:
    """Have all crops handled at once. A frame for which `people` raises gets a `failed` item."""
    places = [at for at, (file, labels) in enumerate(files) if not (file.box or labels.cut_from)]
    frames = _checked(context, [files[at][0] for at in places])
    found = dict(zip(places, zip(find_people(context, frames), frames, strict=True), strict=True))
    crops: list[_Labelled] = []
    origins: list[dict[str, object]] = []
    items: list[Item] = []
    for at, (file, labels) in enumerate(files):
        try:
            for person, own in people(*found[at], labels) if at in found else [(None, labels)]:
                crops.append((replace(file, box=Box(person.box)) if person else file, own))
                origins.append({"file_index": at, "box": person and person.box})
        except BadImageError as error:
            items.append(failed(filename=file.name, file_index=at, error=str(error)))
    handled = zip(handle(crops) if crops else [], origins, strict=True)
    items += [item.model_copy(update=origin) for item, origin in handled]
    return sorted(items, key=lambda item: item.file_index or 0)


def _checked(context: Context, files: Sequence[IncomingFile]) -> list[tuple[str, bytes]]:
    """Each file's name and content, once the request has passed the limits."""
    if len(files) > (most := context.settings.max_frames):
        raise TooLargeError(
            f"People are to be found in {len(files):,} frames, over the limit of {most:,} "
            "(REID_MAX_FRAMES). Send fewer at a time, or import them."
        )
    frames = []
    for file in files:
        with suppress(BadImageError):  # Decoding it gives the same error, for this file alone.
            limits.read_image(context.settings, file)
        file.stream.seek(0)
        frames.append((file.name, file.stream.read()))
    return frames
