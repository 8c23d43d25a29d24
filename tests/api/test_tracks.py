"""Tracks over HTTP: how they form, and listing, labelling, confirming, erasing and searching."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from reidserve.client import Client
from tests.api.helpers import (
    assert_problem,
    eventually,
    figure,
    files_holding,
    listed,
    pieces,
    post,
    ranked_ids,
)

NOON = datetime(2026, 3, 31, 12, tzinfo=UTC)


@pytest.fixture
def walk(client, gallery):
    """Uploads shots of one person, a second apart, and returns the images."""

    def upload(person, camera=0, hours=0, shots=3, **labels):
        times = [NOON + timedelta(hours=hours, seconds=shot) for shot in range(shots)]
        labels = {"camera": str(camera), "track_id": str(person), "captured_at": times} | labels
        crops = [figure(person, camera, shot) for shot in range(shots)]
        return [client.image(gallery, each.id) for each in client.upload(gallery, crops, **labels)]

    return upload


@pytest.fixture
def names(client, gallery):
    return lambda: [image.identity for image in client.images(gallery)]


def ids(*tracks):
    return {image.id for images in tracks for image in images}


def test_a_track_is_listed_and_shown_with_its_images(client, http, gallery, path, walk):
    first, *_ = images = walk(0, identity="Zoë")
    client.upload(gallery, figure(1))
    expected = {
        "id": first.track,
        "camera": "0",
        "track_id": "0",
        "identity": "Zoë",
        "first_seen": "2026-03-31T12:00:00Z",
        "last_seen": "2026-03-31T12:00:02Z",
        "image_count": 3,
        "cover_image_id": first.id,
    }
    [track] = listed(http, f"{path}/tracks")
    assert track.items() >= expected.items()
    assert http.get(f"{path}/tracks/{first.track}").json() == track
    assert list(client.track_images(gallery, first.track)) == images


def test_tracks_are_filtered_and_a_route_is_in_time_order(client, http, gallery, path, walk):
    late, untimed, early, other = (
        walk(0, 0, 2, shots=1, identity="a/route")[0].track,
        walk(0, 2, shots=1, identity="a/route", captured_at=None)[0].track,
        walk(0, 1, identity="a/route")[0].track,
        walk(1, 1, 1, shots=1)[0].track,
    )

    def kept(**filters):
        return [track.id for track in client.tracks(gallery, **filters)]

    assert kept(camera="1") == [early, other]
    assert kept(identity="a/route") == [late, untimed, early]
    assert kept(unlabelled=True) == kept(track_id="1") == [other]
    during = NOON + timedelta(seconds=1), NOON + timedelta(hours=2)
    assert kept(captured_from=during[0], captured_before=during[1]) == [early, other]
    assert "camera" in http.get(f"{path}/tracks?camera=dor").json()["warnings"][0]
    assert client.identity(gallery, "a/route").image_count == 5
    assert [track.id for track in client.route(gallery, "a/route")] == [early, late, untimed]
    route = f"{path}/identities/a%2Froute/route"
    cursor = http.get(route, params={"limit": 1}).json()["next_cursor"]
    assert [track["id"] for track in listed(http, route, cursor=cursor)] == [late, untimed]
    assert_problem(http.get(f"{path}/identities/nobody/route"), 404, "nobody")


def test_a_number_that_is_used_again_later_is_another_track(client, gallery, walk, names):
    first, later = walk(0, track_id="1", identity="Ada"), walk(1, hours=33, track_id="1")
    assert first[0].track != later[0].track
    assert names() == ["Ada"] * 3 + [None] * 3
    results = client.search(gallery, figure(0), group_by="track").results
    assert [(each.track, each.identity) for each in results] == [
        (first[0].track, "Ada"),
        (later[0].track, None),
    ]


def test_a_name_covers_the_whole_track_and_its_later_images(client, gallery, walk, names):
    track = walk(0, shots=2)[0].track
    assert client.label_track(gallery, track, "Ada").identity == "Ada"
    walk(0, hours=0.01, shots=1)
    assert names() == ["Ada"] * 3
    assert client.label_track(gallery, track, None).identity is None
    assert names() == [None] * 3
    assert list(client.identities(gallery)) == []


def test_an_image_with_another_name_is_never_reached_through_its_track(
    client, gallery, walk, names
):
    ada, ben, _ = walk(0, identity=["Ada", "Ben", "Ada"])
    client.label_track(gallery, ada.track, "Eve")
    assert names() == ["Eve", "Ben", "Eve"]
    assert client.erase_identity(gallery, "Eve").image_count == 2
    assert list(client.images(gallery)) == [ben]


def test_confirming_names_whole_tracks_once_and_can_be_undone(client, gallery, walk, names):
    door, hall, _ = walk(0), walk(0, 1), walk(1, shots=1)
    first = client.confirm(gallery, door[0].id, image_id=hall[0].id)
    second = client.confirm(gallery, door[1].id, image_id=hall[2].id)
    assert second.identity == first.identity
    assert names() == [first.identity] * 6 + [None]
    client.undo(gallery, second.id)
    client.undo(gallery, first.id)
    assert names() == [None] * 7


def test_erasing_a_confirmed_person_erases_their_tracks(client, settings, gallery, walk):
    door, hall, other = walk(9101), walk(9101, 1), walk(1, shots=1)
    name = client.confirm(gallery, door[0].id, image_id=hall[0].id).identity
    assert client.erase_identity(gallery, name).image_count == 6
    assert ranked_ids(client, gallery, 9101) == [other[0].id]
    assert [track.id for track in client.tracks(gallery)] == [other[0].track]
    crops = pieces(*(figure(9101, camera, shot) for camera in (0, 1) for shot in range(3)))
    assert eventually(lambda: not files_holding(settings.data_dir, *crops))


def test_an_erased_track_is_gone_and_audited(client, http, settings, gallery, path, walk):
    number = uuid4().hex
    track, other = walk(9102, identity="Ada", track_id=number)[0].track, walk(1, shots=1)
    assert client.erase_track(gallery, track).image_count == 3
    assert ranked_ids(client, gallery) == [other[0].id]
    assert list(client.identities(gallery)) == []
    assert_problem(http.delete(f"{path}/tracks/{track}"), 404, "no track")
    [entry] = client.audit(gallery=gallery, action="erase_track")
    assert entry.details == {"track": track, "image_count": 3, "models": []}
    traces = number.encode(), *pieces(figure(9102))
    assert eventually(lambda: not files_holding(settings.data_dir, *traces))


def test_a_track_is_reached_only_through_its_gallery_and_by_its_role(client, gallery, path, walk):
    track, elsewhere = walk(0, shots=1)[0].track, client.create_gallery(uuid4().hex).name
    wrong = f"/v1/galleries/{elsewhere}"
    for method in ("GET", "DELETE"):
        assert_problem(client.http.request(method, f"{wrong}/tracks/{track}"), 404, "no track")
    for probe in (track, "door", "9" * 30):
        assert_problem(post(client.http, f"{wrong}/search", track=probe), 404, "no track")
    with Client(str(client.http.base_url), client.create_key("desk").secret) as reader:
        assert reader.track(gallery, track).id == track
        assert_problem(reader.http.patch(f"{path}/tracks/{track}", json={"identity": "A"}), 403)
        assert_problem(reader.http.delete(f"{path}/tracks/{track}"), 403)


def test_a_stored_probe_leaves_its_own_track_out_unless_asked(client, http, gallery, path, walk):
    door, hall, other = walk(0), walk(0, 1), walk(1, 1)

    def found(**options):
        return [result.image_id for result in client.search(gallery, **options).results]

    for probe in ({"image_id": door[0].id}, {"track": door[0].track}):
        assert set(found(**probe)) == ids(hall, other)
        assert found(**probe)[0] in ids(hall)
    assert set(found(image_id=door[0].id, include_own_track=True)) == ids(door[1:], hall, other)
    assert set(found(track=door[0].track, include_own_track=True)) == ids(door, hall, other)
    entry = next(client.audit(gallery=gallery, action="search_track"))
    assert entry.details == {"track": door[0].track}
    assert_problem(post(http, f"{path}/search", figure(0), track=door[0].track), 422, "either")


def test_a_result_has_its_own_score_and_its_tracks(client, gallery, walk):
    images, _ = walk(0), client.upload(gallery, figure(1))
    *frames, lone = client.search(gallery, figure(0, 0, 2)).results
    best, _ = client.search(gallery, figure(0, 0, 2), group_by="track", explain=True).results
    assert best.image_id == frames[0].image_id == images[2].id
    assert best.score == pytest.approx(frames[0].score, abs=1e-3)
    assert best.explanation
    assert best.track_score in [pytest.approx(each.score, abs=1e-3) for each in frames[1:]]
    for result in (best, *frames):
        assert result.track_score == pytest.approx(best.track_score, abs=1e-3)
        assert (result.first_seen, result.last_seen) == (NOON, images[2].captured_at)
    assert (lone.track, lone.track_score) == (None, None)


def test_created_after_keeps_what_was_stored_since(client, gallery, walk):
    old, new = walk(0, shots=1), walk(1, hours=-5, shots=2)
    since = {"created_after": old[0].created_at, "probe_camera": "gate"}
    assert set(ranked_ids(client, gallery, **since)) == ids(new)
    [outcome] = client.search_batch(gallery, [figure(0)], **since)
    assert {result.image_id for result in outcome.answer.results} == ids(new)
    assert ranked_ids(client, gallery, created_after=new[1].created_at) == []


def test_an_export_keeps_tracks_boxes_and_frames(client, gallery, walk, tmp_path):
    walk(0, shots=2, cut_from={"box": [4, 8, 52, 136], "frame": 7}, identity="Ada")
    walk(1, hours=33, shots=1, track_id="0")
    client.upload(gallery, figure(2), boxes=[(2, 3, 40, 120)])
    client.relabel(gallery, next(client.images(gallery)).id, identity=None)
    client.export_gallery(gallery, tmp_path / "all.tar")
    copy = client.create_gallery(uuid4().hex).name
    client.wait(client.import_archive(copy, tmp_path / "all.tar"))

    def contents(name):
        tracks = [track.id for track in client.tracks(name)]
        return [
            (image.identity, image.box, image.frame, image.track and tracks.index(image.track))
            for image in client.images(name)
        ]

    assert contents(gallery) == [
        (None, [4, 8, 52, 136], 7, 0),
        ("Ada", [4, 8, 52, 136], 7, 0),
        (None, None, None, 1),
        (None, [2, 3, 40, 120], None, None),
    ]
    assert contents(copy) == contents(gallery)
