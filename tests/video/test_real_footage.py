"""DETR and the tracker on the first ten seconds of PETS09-S2L1."""

from itertools import takewhile
from pathlib import Path

import pytest

from reidserve.cues.networks.weights import Sources
from reidserve.video.detection import Detector
from reidserve.video.footage import TrackBuilder
from reidserve.video.frames import open_video
from reidserve.video.sampling import samples

VTEST = Path("/usr/share/doc/opencv-doc/examples/data/vtest.avi")

PLACES = {
    "red and blue jacket": {51: (525, 250), 91: (476, 185)},
    "long coat": {51: (567, 250), 91: (502, 187)},
    "black jacket": {51: (692, 295), 91: (583, 200)},
    "brown jacket": {51: (385, 208), 91: (390, 207)},
}
"""Model-labelled: where each of four walkers is in two frames, as a point on their trunk."""


@pytest.mark.skipif(not VTEST.is_file(), reason=f"needs {VTEST}, from Debian's opencv-doc")
def test_walkers_are_followed_each_in_a_track_of_their_own():
    detector = Detector(Sources())
    builder, keys = TrackBuilder(detector.confident), {person: set() for person in PLACES}
    with VTEST.open("rb") as file, open_video(file) as video:
        tracks = []
        for sample in takewhile(lambda each: each.position.seconds < 10, samples(video, detector)):
            tracks += builder.ended(sample.position.seconds)
            for row, key in builder.see(sample).items():
                left, top, right, bottom, _ = sample.people[row]
                for person, places in PLACES.items():
                    x, y = places.get(sample.position.frame, (-1, -1))
                    if left < x < right and top < y < bottom:
                        keys[person].add((sample.position.frame, key))
    crops = {track.key: len(track.crops) for track in tracks + builder.ended()}
    assert all(len(seen) == 2 for seen in keys.values())
    followed = [{key for _, key in seen} for seen in keys.values()]
    assert [len(each) for each in followed] == [1] * len(PLACES)
    assert len({key for [key] in followed if crops[key] >= 3}) == len(PLACES)
    assert len(crops) <= 12
