import json
from pathlib import Path

from tests.api.helpers import figure

pytest_plugins = ["tests.cli.served"]


def test_tracks_are_searched_labelled_followed_and_erased(reid, user, site):
    for camera, time in enumerate(("2026-03-31T14:05", "2026-03-31T14:00")):
        crops = [figure(0, camera, shot) for shot in range(2)]
        user.upload(site, crops, camera=f"cam{camera}", track_id="7", captured_at=time)

    def answer(*arguments):
        return json.loads(reid(*arguments, "--json").out)

    late, early = (track["id"] for track in answer("tracks", "list", site))
    search = "search", site, "--track", late
    assert [each["track"] for each in answer(*search)["results"]] == [early]
    assert len(answer(*search, "--group-by", "image", "--include-own-track")["results"]) == 4
    assert answer(*search, "--created-after", "2999-01-01")["results"] == []
    assert "14:00" in reid(*search, "--sheet", "answer.png").out
    assert Path("answer.png").exists()
    assert "either" in reid(*search, "--image-id", "1", status=1).err

    for track in (late, early):
        assert "2 images" in reid("tracks", "label", site, track, "Ada").out
    assert [track["id"] for track in answer("tracks", "route", site, "Ada")] == [early, late]
    assert "cam1" in reid("tracks", "show", site, early).out
    reid("tracks", "erase", site, early, "--yes")
    assert [track.id for track in user.tracks(site)] == [late]
