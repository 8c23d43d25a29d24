"""Galleries, their images and their people."""

import pytest

from reidserve.client import ServiceError
from reidserve.datasets.synthetic import draw_person, png_bytes
from tests.api.helpers import assert_problem, enrol, figure, figures, ranked_ids


def names(http, path):
    people = http.get(f"{path}/identities").json()["items"]
    return {person["name"]: person["image_count"] for person in people}


def test_creating_a_gallery_again_keeps_it(client, http, gallery):
    enrol(client, gallery, [0])
    assert client.create_gallery(gallery).image_count == 1
    listed = http.get("/v1/galleries", params={"limit": 1000}).json()["items"]
    assert [each["name"] for each in listed].count(gallery) == 1


def test_a_deleted_gallery_leaves_nothing_to_its_namesake(client, http, gallery, path):
    old = enrol(client, gallery, [0])
    assert ranked_ids(client, gallery) == old
    assert http.delete(path).status_code == 200
    assert_problem(http.get(path), 404)
    new = enrol(client, gallery, [1])
    assert ranked_ids(client, gallery) == new != old
    assert names(http, path) == {"1": 1}


def test_labels_are_given_once_or_per_file_and_come_back(client, http, gallery, path):
    first, second = client.upload(
        gallery,
        figures([0, 1]),
        identity=["007", ""],
        camera="door",
        track_id=["4", "5"],
        captured_at=["2026-03-01T12:00:00+02:00", ""],
        external_id=["a", "b"],
        metadata='{"box": [1, 2]}',
    )
    record = http.get(f"{path}/images/{first.id}").json()
    del record["created_at"]
    assert record.pop("track")
    assert record == {
        "box": None,
        "frame": None,
        "id": first.id,
        "filename": "0.png",
        "media_type": "image/png",
        "identity": "007",
        "camera": "door",
        "track_id": "4",
        "captured_at": "2026-03-01T10:00:00Z",
        "external_id": "a",
        "metadata": {"box": [1, 2]},
    }
    [other] = http.get(f"{path}/images", params={"external_id": "b"}).json()["items"]
    assert (other["id"], other["identity"], other["camera"]) == (second.id, None, "door")
    assert http.get(f"{path}/images/{second.id}/content").content == figure(1)


def test_one_empty_label_leaves_all_files_without_it(client, http, gallery, path):
    [image_id] = enrol(client, gallery, [0], identity="", metadata="")
    assert http.get(f"{path}/images/{image_id}").json()["identity"] is None


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({"identity": ["a", "b"]}, "given 2 times for 3 files"),
        ({"captured_at": "yesterday"}, "captured_at"),
        ({"metadata": "[1]"}, "metadata"),
        ({"person": "a"}, "person"),
    ],
)
def test_bad_labels_refuse_the_upload(client, gallery, labels, cause):
    with pytest.raises(ServiceError, match=cause):
        client.upload(gallery, figures(range(3)), **labels)
    assert client.gallery(gallery).image_count == 0


def test_bad_files_fail_alone_and_the_others_keep_their_labels(http, path):
    files = {
        "empty": b"",
        "good": figure(0),
        "cut": figure(1)[:2000],
        "dot": png_bytes(draw_person(0, 0)[:1, :1]),
        "text": b"name,camera",
        "fine": figure(2),
    }
    parts = [("files", file) for file in files.items()]
    response = http.post(f"{path}/images", files=parts, data={"identity": list(files)})
    items = {item.pop("filename"): item for item in response.json()["items"]}
    assert list(items) == list(files)
    causes = {"empty": "empty", "cut": "cut off", "dot": "too small", "text": "not an image"}
    for name, cause in causes.items():
        assert list(items[name]) == ["error"]
        assert cause in items[name]["error"]
    stored = http.get(f"{path}/images").json()["items"]
    assert [{"id": image["id"]} for image in stored] == [items["good"], items["fine"]]
    assert [image["identity"] for image in stored] == ["good", "fine"]


def test_images_are_listed_by_cursor(client, http, gallery, path):
    ids = enrol(client, gallery, range(3))
    first = http.get(f"{path}/images", params={"limit": 2}).json()
    last = http.get(f"{path}/images", params={"cursor": first["next_cursor"]}).json()
    assert [image["id"] for image in first["items"] + last["items"]] == ids
    assert last["next_cursor"] is None
    [one] = http.get(f"{path}/images", params={"identity": "1"}).json()["items"]
    assert one["id"] == ids[1]


def test_a_patch_sets_clears_and_keeps_labels(client, http, gallery, path):
    [image_id] = enrol(client, gallery, [0], track_id="4")
    record = http.patch(f"{path}/images/{image_id}", json={"identity": "Ada", "camera": None})
    labels = [record.json()[field] for field in ("identity", "camera", "track_id")]
    assert labels == ["Ada", None, "4"]
    assert names(http, path) == {"Ada": 1}


def test_an_image_is_reached_only_through_its_gallery(client, http, gallery, path):
    [image_id] = enrol(client, f"{gallery}-other", [0])
    assert_problem(http.delete(f"{path}/images/{image_id}"), 404, "no image")


def test_people_are_renamed_merged_and_erased(client, http, gallery, path):
    ids = enrol(client, gallery, range(3), identity=["a/b", "Zoe\u0308", "kept"])
    assert http.get(f"{path}/identities/Zo\u00eb").json()["image_count"] == 1

    assert http.patch(f"{path}/identities/a%2Fb", json={"name": "c"}).json()["name"] == "c"
    assert len(ranked_ids(client, gallery, group_by="identity")) == 3
    http.patch(f"{path}/identities/c", json={"name": "Zo\u00eb"})
    assert names(http, path) == {"Zo\u00eb": 2, "kept": 1}
    assert len(ranked_ids(client, gallery, group_by="identity")) == 2

    assert http.delete(f"{path}/identities/Zo\u00eb").status_code == 200
    assert names(http, path) == {"kept": 1}
    assert ranked_ids(client, gallery) == ids[2:]
    assert client.gallery(gallery).image_count == 1
