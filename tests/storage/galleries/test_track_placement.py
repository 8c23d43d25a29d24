"""Whatever happens to images, each track stays one person's, and true to its images."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from random import Random

import pytest

from reidserve.datasets.records import ImageLabels
from reidserve.storage import tables
from reidserve.storage.galleries import galleries, images, labels, tracks
from reidserve.storage.galleries.images import NewImage
from reidserve.storage.galleries.track_placement import LONGEST_GAP
from reidserve.storage.models import models
from reidserve.storage.paging import PageRequest

NAMES = (None, None, "Ada", "Ben")


@pytest.fixture
def connection(database):
    with database.writing() as opened:
        models.add(opened, "model", {})
        opened.execute(tables.galleries.insert().values(name="site", model_id="model"))
        yield opened


def minute(number):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)


def add(connection, times, name=None):
    each = (ImageLabels(identity=name, track_id="1", captured_at=time) for time in times)
    new = [NewImage("a.png", "image/png", b"", own) for own in each]
    images.add(connection, galleries.revise(connection, 1), new)


def stored(connection):
    return images.page(connection, 1, PageRequest()).items


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_arrival_does_not_matter(connection, seed):
    times = [minute(each) for each in Random(seed).sample(range(200), 30)]
    for start in range(0, 30, 2):
        add(connection, times[start : start + 2])
    for earlier, later in pairwise(sorted(stored(connection), key=lambda each: each.captured_at)):
        near = later.captured_at - earlier.captured_at <= LONGEST_GAP
        assert (earlier.track == later.track) == near


@pytest.mark.parametrize("seed", range(3))
def test_no_change_renames_another_image_or_gives_a_track_two_names(connection, seed):
    random = Random(seed)
    add(connection, map(minute, range(0, 90, 7)))
    for _ in range(50):
        before = stored(connection)
        image, gallery = random.choice(before), galleries.revise(connection, 1)
        name, time = random.choice(NAMES), minute(random.randrange(120))
        match random.randrange(5):
            case 0:
                images.delete(connection, gallery, image)
            case 1:
                add(connection, [time], name)
            case 2:
                labels.relabel(connection, gallery, image, {"identity": name})
            case 3:
                labels.relabel(connection, gallery, image, {"captured_at": time})
            case 4:
                labels.relabel(connection, gallery, image, {"identity": name, "captured_at": time})
        after = {each.id: each for each in stored(connection)}
        for other in before:
            if other.identity and other.id != image.id:
                assert after[other.id].identity == other.identity
        found = tracks.page(connection, 1, PageRequest(), None, None).items
        assert {int(track.id) for track in found} == {each.track for each in after.values()}
        for track in found:
            own = [each for each in after.values() if each.track == int(track.id)]
            assert {each.identity for each in own} - {None} == {track.identity} - {None}
            times = [each.captured_at for each in own]
            assert (track.first_seen, track.last_seen) == (min(times), max(times))
