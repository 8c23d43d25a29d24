"""Whole frames and photos on the command line."""

import json
from pathlib import Path

from tests.api.helpers import enrol
from tests.detectors import photo

pytest_plugins = ["tests.cli.served"]


def test_a_photos_people_are_offered_and_one_is_chosen(reid, user, site):
    ids = enrol(user, site, range(3))
    Path("two.png").write_bytes(photo(2, 1))
    offer = reid("search", site, "two.png", status=1)
    assert "--person" in offer.err
    assert offer.out in reid("detect", "two.png", "--sheet", "people.png").out
    assert Path("people.png").exists()
    assert len(json.loads(reid("search", site, "two.png", "--json", status=1).out)["people"]) == 2
    answer = json.loads(reid("search", site, "two.png", "--person", 2, "--json").out)
    assert answer["results"][0]["identity"] == "1"
    assert "no person 3" in reid("search", site, "two.png", "--person", 3, status=1).err
    done = json.loads(reid("confirm", site, ids[1], "two.png", "--person", 2, "--json").out)
    assert tuple(user.image(site, done["probe_id"]).box) == user.detect("two.png")[0].people[1].box


def test_a_photo_of_one_person_needs_no_choice(reid, user, site):
    enrol(user, site, range(2))
    Path("one.png").write_bytes(photo(1))
    assert "was cut out" in reid("search", site, "one.png", "--sheet", "answer.png").out
    assert "was cut out" not in reid("search", site, "one.png", "--no-detect").out


def test_a_folder_of_frames_is_not_taken_for_a_person(reid, user, site):
    Path("frames/door").mkdir(parents=True)
    Path("frames/door/1.png").write_bytes(photo(0, 1))
    assert "--pattern" in reid("import", site, "frames", "--detect").out
    assert [each.identity for each in user.images(site)] == [None, None]
    assert "--detect" in reid("import", f"{site}-whole", "frames").out
