"""Tracks and crops against a sequence's labels, and IDF1 beside ByteTrack on the same detections.

    python benchmarks/tracking.py VIDEO GT.txt [--sheet tracks.png]

A sequence of images is first packed without loss:

    ffmpeg -framerate 25 -i img1/%06d.jpg -c copy sequence.mkv

It needs `motmetrics` and `trackers`, which are no dependencies of reidserve.
"""

import argparse
import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import cv2
import motmetrics
import numpy as np
import supervision
from scipy.optimize import linear_sum_assignment
from trackers import ByteTrackTracker
from trackers.utils.iou import BIoU, IoU

from reidserve.arrays import Doubles, Floats
from reidserve.cues.networks.weights import Sources
from reidserve.imaging.geometry import resize
from reidserve.video.crops import Track
from reidserve.video.detection import CONFIDENT, Detector, overlaps
from reidserve.video.footage import TrackBuilder, large_enough
from reidserve.video.frames import open_video
from reidserve.video.sampling import Sample, sample_rate, samples

Boxes = dict[int, Floats]
"""The detections in each sampled frame."""
Ids = dict[int, dict[int, object]]
"""For each sampled frame, the track of each detection that has one, by its row."""


class Truth:
    def __init__(self, path: Path, height: int, width: int) -> None:
        table = np.loadtxt(path, delimiter=",")
        table[:, 4:6] += table[:, 2:4]
        table[:, 2:6] = table[:, 2:6].clip(0, (width, height) * 2)
        if table.shape[1] == 9:  # From MOT16 on, vehicles and the like are labelled too.
            table = table[np.isin(table[:, 7], (1, 2, 7, 8, 12))]
        self.table = table
        self.people = set(table[table[:, 6] == 1, 1])

    def at(self, frame: int) -> Doubles:
        return self.table[self.table[:, 0] == frame]

    def person(self, frame: int, box: tuple[int, ...]) -> float | None:
        """Whom a box overlaps best, if by at least half (intersection over union)."""
        rows = self.at(frame)
        shares = overlaps(np.array([box]), rows[:, 2:6])[0]
        return rows[shares.argmax(), 1] if len(rows) and shares.max() >= 0.5 else None


def follow(sampled: Iterable[Sample]) -> tuple[list[Track], Boxes, Ids]:
    builder, tracks, boxes, ids = TrackBuilder(CONFIDENT), [], {}, {}
    for sample in sampled:
        tracks += builder.ended(sample.position.seconds)
        boxes[sample.position.frame] = sample.people
        ids[sample.position.frame] = builder.see(sample)
    tracks += builder.ended()
    kept = {track.key for track in tracks}
    ids = {frame: {r: key for r, key in keys.items() if key in kept} for frame, keys in ids.items()}
    return tracks, boxes, ids


def crop_figures(tracks: list[Track], truth: Truth) -> dict[str, float]:
    shown = [[truth.person(crop.frame, crop.box) for crop in track.crops] for track in tracks]
    counts = [Counter(person for person in each if person is not None) for each in shown]
    commonest = [count.most_common(1)[0] for count in counts if count]
    owners = [person for person, _ in commonest if person in truth.people]
    true_crops = sum(count.total() for count in counts)
    return {
        "tracks": len(tracks),
        "crops": sum(map(len, shown)),
        "crops on a person": true_crops / sum(map(len, shown)),
        "of those, on their track's person": sum(n for _, n in commonest) / true_crops,
        "people": len(truth.people),
        "people in a crop": len(truth.people & set().union(*counts)) / len(truth.people),
        "people with a track": len(set(owners)) / len(truth.people),
        "tracks a person": len(owners) / len(set(owners)),
    }


def idf1(boxes: Boxes, ids: Ids, truth: Truth) -> float:
    """On the sampled frames. A box on somebody whom the labels say to ignore does not count."""
    numbers: dict[object, int] = defaultdict(itertools.count().__next__)
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for frame, keys in ids.items():
        rows = truth.at(frame)
        shares = overlaps(rows[:, 2:6], boxes[frame][list(keys)])
        counted, kept = rows[:, 6] == 1, np.ones(len(keys), bool)
        for row, box in zip(*linear_sum_assignment(shares, maximize=True), strict=True):
            kept[box] = counted[row] or shares[row, box] < 0.5
        accumulator.update(
            rows[counted, 1],
            np.array([numbers[key] for key in keys.values()])[kept],
            np.where(shares >= 0.5, 1 - shares, np.nan)[counted][:, kept],
        )
    return float(motmetrics.metrics.create().compute(accumulator, metrics=["idf1"]).idf1.iloc[0])


def best_bytetrack(boxes: Boxes, truth: Truth, rate: float) -> tuple[float, str]:
    """Its best IDF1 over a grid of settings, chosen on this very sequence."""
    results = []
    grid = itertools.product((0.9, 0.95, 0.99), (0.01, 0.1), (30, 90), (0, 0.5, 1))
    for confidence, overlap, buffer, widening in grid:
        tracker = ByteTrackTracker(
            lost_track_buffer=buffer,
            frame_rate=rate,
            track_activation_threshold=confidence,
            high_conf_det_threshold=confidence,
            minimum_consecutive_frames=1,
            minimum_iou_threshold=overlap,
            iou=BIoU(widening) if widening else IoU(),
        )
        ids: Ids = {}
        for frame, people in boxes.items():
            tall = large_enough(people)
            found = tracker.update(
                supervision.Detections(people[tall, :4], confidence=people[tall, 4], class_id=tall)
            )
            pairs = zip(found.class_id, found.tracker_id, strict=True) if len(found) else ()
            ids[frame] = {row: track for row, track in pairs if track >= 0}
        results.append((idf1(boxes, ids, truth), f"{confidence=} {overlap=} {buffer=} {widening=}"))
    return max(results)


def write_sheet(tracks: list[Track], path: Path, columns: int = 5) -> None:
    sheet = np.full((-(-len(tracks) // columns) * 148, columns * 310, 3), 255, np.uint8)
    for place, track in enumerate(sorted(tracks, key=lambda track: track.first_seconds)):
        top, left = place // columns * 148 + 18, place % columns * 310
        title = f"{track.key}: {track.first_seconds:.1f} to {track.last_seconds:.1f} s"
        cv2.putText(sheet, title, (left, top - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0))
        for x, crop in zip(itertools.count(left, 49), track.crops):
            sheet[top : top + 128, x : x + 48] = resize(crop.pixels)
    cv2.imwrite(str(path), sheet[..., ::-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--sheet", type=Path, help="write a contact sheet of the tracks here")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    detector = Detector(Sources())
    detector.load()
    wall, cpu = time.perf_counter(), time.process_time()
    with arguments.video.open("rb") as file, open_video(file, arguments.threads) as video:
        tracks, boxes, ids = follow(samples(video, detector, threads=arguments.threads))
    print(f"{time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of CPU")
    truth = Truth(arguments.labels, video.info.height, video.info.width)
    for name, figure in crop_figures(tracks, truth).items():
        print(f"{name}: {round(figure, 3)}")
    print(f"IDF1: {idf1(boxes, ids, truth):.3f}")
    best, settings = best_bytetrack(boxes, truth, sample_rate(video.info))
    print(f"ByteTrack's IDF1: {best:.3f} ({settings})")
    if arguments.sheet:
        write_sheet(tracks, arguments.sheet)


if __name__ == "__main__":
    main()
