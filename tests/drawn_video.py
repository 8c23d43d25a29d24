"""Videos of drawn figures who cross a black frame, and a detector for them."""

from dataclasses import dataclass

import cv2
import numpy as np

from reidserve.datasets.synthetic import draw_person
from tests.detectors import scene

HEIGHT, WIDTH = 240, 480


@dataclass(frozen=True)
class Walk:
    """A figure of 128×48 whose left edge goes from `left` to `to` between two times."""

    person: int
    start: float
    end: float
    left: int = 10
    to: int = WIDTH - 58
    top: int = 50

    def place(self, seconds):
        share = (seconds - self.start) / (self.end - self.start)
        return round(self.left + share * (self.to - self.left)), self.top

    def box(self, seconds):
        left, top = self.place(seconds)
        return left, top, left + 48, top + 128


def drawn_frames(walks, seconds, fps=10):
    figures = {walk: draw_person(walk.person, 0) for walk in walks}
    for time in np.arange(round(seconds * fps)) / fps:
        present = (walk for walk in walks if walk.start <= time < walk.end)
        yield scene({walk.place(time): figures[walk] for walk in present}, HEIGHT, WIDTH)


def write_frames(path, frames, fps=10):
    """MJPEG in an .avi or .mkv file, and MPEG-4 in any other."""
    codec = cv2.VideoWriter.fourcc(*("MJPG" if path.suffix in (".avi", ".mkv") else "mp4v"))
    writer = None
    for frame in frames:
        writer = writer or cv2.VideoWriter(str(path), codec, fps, frame.shape[1::-1])
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def write_video(path, walks, seconds, fps=10):
    """`tests.detectors.figure_finder` finds the figures, as long as none is above another."""
    return write_frames(path, drawn_frames(walks, seconds, fps), fps)


def find_drawn(frame, scale=None, least_confidence=0.9):
    """Called as a `Detector` is. Figures that touch become one box."""
    lit = cv2.morphologyEx(np.uint8(frame.max(axis=2) > 25), cv2.MORPH_OPEN, np.ones((7, 7)))
    _, _, parts, _ = cv2.connectedComponentsWithStats(lit)
    boxes = [(x, y, x + width, y + height, 1) for x, y, width, height, _ in parts[1:]]
    return np.array(boxes, np.float32).reshape(-1, 5)


find_drawn.confident = 0.9
