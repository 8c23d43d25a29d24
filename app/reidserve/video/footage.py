"""From a video file to finished tracks with their crops."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from reidserve.arrays import Floats, Ints
from reidserve.video import motion
from reidserve.video.appearance import colours
from reidserve.video.crops import CropChooser, Track, cut_out, hidden_shares
from reidserve.video.frames import Position, Video, open_video, with_square_pixels
from reidserve.video.mosaic import Detect
from reidserve.video.mot import MotTracks
from reidserve.video.sampling import SAMPLES_A_SECOND, Sample, samples
from reidserve.video.tracking import Target, Tracker

_LEAST_HEIGHT = 32
"""In pixels. A smaller figure cannot be recognised, and is often no person."""

_LEAST_PART_HEIGHT = 48
"""The same for a box over half as wide as it is high, which shows only a part of somebody."""

_LONGEST_BUSY_SAMPLES = 15 * 60 * SAMPLES_A_SECOND
"""After this many samples with movement and no place to resume from, all tracks are ended."""

_REUSED_ID_SECONDS = 30
"""An id in a tracks file that comes back after this long may be somebody else."""


@dataclass(frozen=True)
class Step:
    tracks: list[Track]
    """Those that have ended since the step before."""
    frame: int
    seconds: float
    """How far the video has been read."""
    resume: Position
    """Where to start again once these tracks and all earlier ones are stored."""
    warnings: list[str] = field(default_factory=list)
    """Only the last step has any."""


def scan(
    file: BinaryIO, people: Detect | MotTracks, start: Position | None = None, threads: int = 1
) -> Generator[Step]:
    """Read a video, with a step for each sampled frame. Memory does not grow with its length.

    From a step's `resume`, it gives every track that had not been given by that step. It may also
    repeat some that had, with the same keys and crops.
    """
    with open_video(file, threads) as video:
        if isinstance(people, MotTracks):
            yield from _given_tracks(video, people, start)
        else:
            with closing(samples(video, people, start, threads)) as sampled:
                builder = TrackBuilder(people.confident, video.info.pixel_aspect)
                yield from _found_tracks(video, sampled, builder, start)


class TrackBuilder:
    """Turns samples into tracks."""

    def __init__(self, confident: float, pixel_aspect: float = 1.0) -> None:
        self._pixel_aspect = pixel_aspect
        self._tracker = Tracker(confident)
        self._choosers: dict[Target, CropChooser] = {}
        self._before: Sample | None = None

    @property
    def is_idle(self) -> bool:
        return not self._choosers

    def see(self, sample: Sample) -> dict[int, str]:
        """The key of the track that each of the sample's people joined, by their row."""
        seconds = sample.position.seconds
        if self._before and self._tracker.targets:
            camera = motion.camera_motion(self._before.thumbnail, sample.thumbnail)
            camera[:, 2] *= len(sample.pixels) / len(sample.thumbnail)
            for target in self._tracker.targets:
                target.follow_camera(camera)
        self._before = sample
        rows = large_enough(sample.people)
        people, moved = sample.people[rows], sample.moved[rows]
        looks = colours([cut_out(sample.pixels, box) for box in people])
        keys = {}
        for box, (target, clarity) in self._tracker.update(people, looks, moved, seconds).items():
            if target not in self._choosers:
                key = f"{sample.position.frame}-{box + 1}"
                self._choosers[target] = CropChooser(key, sample.position, self._pixel_aspect)
            chooser = self._choosers[target]
            chooser.offer(sample.pixels, sample.position, people[box], clarity, moved[box])
            keys[int(rows[box])] = chooser.key
        return keys

    def ended(self, seconds: float = math.inf) -> list[Track]:
        """Take out the tracks that are over by this time. Without one, all of them."""
        self._tracker.drop_lost(seconds)
        over = [target for target in self._choosers if target not in self._tracker.targets]
        choosers = {target: self._choosers.pop(target) for target in over}
        return _tracks(each for target, each in choosers.items() if target.is_confirmed)


def large_enough(people: Floats) -> Ints:
    """The rows of the boxes, (people, 5), that are worth following."""
    widths, heights = (people[:, 2:4] - people[:, :2]).T
    least = np.where(heights >= 2 * widths, _LEAST_HEIGHT, _LEAST_PART_HEIGHT)
    return np.flatnonzero((heights >= least) & (widths >= 2))


def _found_tracks(
    video: Video, sampled: Iterable[Sample], builder: TrackBuilder, start: Position | None
) -> Iterator[Step]:
    resume, busy = start or video.position, 0
    for sample in sampled:
        tracks = builder.ended(sample.position.seconds)
        if sample.is_restart and (builder.is_idle or busy >= _LONGEST_BUSY_SAMPLES):
            tracks += builder.ended()
            resume, busy = sample.position, 0
        busy += bool(sample.moved.any())
        builder.see(sample)
        yield Step(tracks, *sample.position, resume)
    yield Step(builder.ended(), *video.position, resume, video.warnings())


def _given_tracks(video: Video, given: MotTracks, start: Position | None) -> Iterator[Step]:
    """Cuts out each track's first box, and then a few boxes a second."""
    aspect = video.info.pixel_aspect
    passages = given.passages(_REUSED_ID_SECONDS / video.frame_seconds)
    choosers: dict[int, CropChooser] = {}
    resume, reported, outside = start or video.position, -math.inf, 0
    skipped = np.searchsorted(given.frames, resume.frame)
    for position in video.positions(start):
        first, end = np.searchsorted(given.frames, (position.frame, position.frame + 1)).tolist()
        due = []
        for row in range(first, end):
            # A track that began before the start was given then.
            if (began := int(passages.first_rows[row])) < skipped:
                continue
            if row == began:
                key = str(given.ids[row]) + (
                    f"-{position.frame}" if passages.is_return[row] else ""
                )
                choosers[began] = CropChooser(key, position, aspect)
            waited = position.seconds - choosers[began].last.seconds
            if row == began or passages.is_last[row] or waited >= 1 / SAMPLES_A_SECOND:
                due.append(row)
        over = []
        if due:
            pixels = with_square_pixels(video.pixels(), aspect)
            boxes = given.boxes[first:end] * np.array([aspect, 1, aspect, 1], np.float32)
            hidden = hidden_shares(boxes)
            for row in due:
                began = int(passages.first_rows[row])
                choosers[began].offer(pixels, position, boxes[row - first], 1 - hidden[row - first])
                if passages.is_last[row]:
                    over.append(choosers.pop(began))
        tracks = _tracks(over)
        outside += len(over) - len(tracks)
        if tracks or position.seconds - reported >= 1 / SAMPLES_A_SECOND:
            resume = min((chooser.first for chooser in choosers.values()), default=position)
            reported = position.seconds
            yield Step(tracks, *position, resume)

    warnings = video.warnings() + given.warnings
    if late := np.count_nonzero(given.frames > video.position.frame):
        warnings.append(
            f"The video ends at frame {video.position.frame:,}, and the tracks file has {late:,} "
            "boxes after that. Check that it belongs to this video."
        )
    if outside:
        warnings.append(
            f"{outside:,} of the tracks were left out: their boxes are tiny, or lie outside the "
            f"frame of {video.info.width}×{video.info.height}."
        )
    yield Step(_tracks(choosers.values()), *video.position, resume, warnings)


def _tracks(choosers: Iterable[CropChooser]) -> list[Track]:
    return [track for chooser in choosers if (track := chooser.track())]
