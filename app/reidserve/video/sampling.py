"""The people in a few frames of each second.

Now and then the detector sees a whole frame. In between it sees only what moved, and people who
have not moved keep their boxes. So a still frame costs no detection.
"""

import math
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from reidserve.arrays import Bools, Floats, Pixels
from reidserve.host.priority import mark_as_bulk
from reidserve.video import motion
from reidserve.video.detection import distinct
from reidserve.video.frames import Position, Video, VideoInfo, with_square_pixels
from reidserve.video.mosaic import Detect, detect_in

SAMPLES_A_SECOND = 3
_SHORT_CLIP_SAMPLES, _MOST_SAMPLES_A_SECOND = 30, 10
_WHOLE_FRAME_SECONDS, _STILL_WHOLE_FRAME_SECONDS = 15, 120

_AHEAD = 4
"""How many samples are being detected at once. Where to look in a sample depends on the people in
the sample this far back, so it is fixed: the result must not depend on the number of threads."""

_NOBODY = np.zeros((0, 5), np.float32)


@dataclass(frozen=True)
class Sample:
    position: Position
    pixels: Pixels
    """The frame, with square pixels."""
    thumbnail: Pixels
    people: Floats
    """(people, 5): left, top, right and bottom in `pixels`, and the confidence."""
    moved: Bools
    """(people,): whether anything changed in the box since the sample before."""
    is_restart: bool
    """Whether sampling that starts at this frame gives the same samples from here on."""


@dataclass(frozen=True)
class _Pending:
    position: Position
    pixels: Pixels
    thumbnail: Pixels
    changed: Bools
    is_whole: bool
    found: Future[Floats] | None

    def sample(self, before: Floats) -> Sample:
        """Waits for the detector. `before` has the people of the sample before."""
        people = self.found.result() if self.found else _NOBODY
        if not self.is_whole:
            people = np.concatenate([people[self._moved(people)], before[~self._moved(before)]])
        people = distinct(people)
        return Sample(
            self.position, self.pixels, self.thumbnail, people, self._moved(people), self.is_whole
        )

    def _moved(self, people: Floats) -> Bools:
        scale = len(self.thumbnail) / len(self.pixels)
        return motion.changed_boxes(self.changed, people[:, :4] * scale)


def samples(
    video: Video, detect: Detect, start: Position | None = None, threads: int = 1
) -> Generator[Sample]:
    pending: deque[_Pending] = deque()
    people, last_whole = _NOBODY, -math.inf
    reference = np.zeros((0, 0, 3), np.uint8)
    with ThreadPoolExecutor(min(threads, _AHEAD), "detection", mark_as_bulk) as pool:
        for position in _sampled(video.positions(start), sample_rate(video.info)):
            pixels = with_square_pixels(video.pixels(), video.info.pixel_aspect)
            small = motion.thumbnail(pixels)
            if not reference.size:
                reference = small.copy()
            changed = motion.changed_pixels(reference, small)
            # A whole frame is finished before the next is planned, so nothing older counts.
            while len(pending) >= _AHEAD or (pending and pending[-1].is_whole):
                sample = pending.popleft().sample(people)
                people = sample.people
                yield sample

            scale = len(small) / len(pixels)
            regions = motion.moving_regions(changed, people[:, :4] * scale)
            period = _WHOLE_FRAME_SECONDS if len(regions) else _STILL_WHOLE_FRAME_SECONDS
            is_whole = position.seconds - last_whole >= period
            found = None
            if is_whole:
                last_whole, reference, changed = position.seconds, small.copy(), changed & False
                found = pool.submit(detect_in, detect, pixels)
            else:
                # Elsewhere the reference stays, so that a slow change adds up until it is seen.
                seen = np.zeros_like(changed)
                for left, top, right, bottom in regions:
                    seen[top:bottom, left:right] = True
                    reference[top:bottom, left:right] = small[top:bottom, left:right]
                changed &= seen
                if len(regions):
                    height, width, _ = pixels.shape
                    regions = np.minimum(regions / scale, (width, height) * 2).astype(np.int64)
                    found = pool.submit(detect_in, detect, pixels, regions)
            pending.append(_Pending(position, pixels, small, changed, is_whole, found))
        for each in pending:
            sample = each.sample(people)
            people = sample.people
            yield sample


def sample_rate(info: VideoInfo) -> float:
    """Samples a second. A short clip can afford more, and each of its people is seen briefly."""
    wanted = _SHORT_CLIP_SAMPLES / (info.seconds or math.inf)
    return min(max(wanted, SAMPLES_A_SECOND), _MOST_SAMPLES_A_SECOND)


def _sampled(positions: Iterator[Position], rate: float) -> Iterator[Position]:
    """The first frame in each equal part of a second."""
    last = -1
    for position in positions:
        if (part := math.floor(position.seconds * rate + 1e-3)) > last:
            last = part
            yield position
