"""`reid import` on videos."""

import json
from pathlib import Path

from tests.passers_by import write_video

pytest_plugins = ["tests.cli.served"]


def test_a_video_is_imported_once_and_corrected_with_replace(reid, user):
    write_video(Path("door.mp4"), (1, 2))
    out = reid("import", "arcade", "door.mp4").out
    assert "Imported 2 tracks" in out
    assert "No --start was given" in out
    labelled = ("import", "arcade", "door.mp4", "--camera", "door", "--start", "2026-03-31T14:00")
    assert "give --replace" in reid(*labelled, status=1).err
    assert "camera door, from 2026-03-31 14:00:00 UTC" in reid(*labelled, "--replace").out
    job_id = reid(*labelled, "--no-wait").out.strip()
    assert "Imported before: 2 of the tracks" in reid("jobs", "wait", job_id).out
    assert [each.camera for each in user.tracks("arcade")] == ["door", "door"]


def test_a_bad_video_in_a_folder_spoils_only_itself(reid, user, site):
    Path("footage").mkdir()
    write_video(Path("footage/door_20260331T1400.avi"), [1])
    write_video(Path("footage/yard_20260331T1500.mp4"), [2])
    Path("footage/hall_20260331T1400.mp4").write_text("<html>Sign in</html>")
    command = ("import", site, "footage", "--pattern", "{camera}_{time}")
    assert "2026-03-31 15:00:00Z" in reid(*command, "--dry-run").out
    assert user.gallery(site).image_count == 0
    done = reid(*command, "--json", status=1)
    door, hall, yard = json.loads(done.out)
    assert (door["summary"]["tracks"], yard["summary"]["camera"]) == (1, "yard")
    assert "not an MP4" in hall["error"]
    assert "1 of the 3 videos" in done.err
    assert "for images" in reid(*command, "--relabel", status=1).err
