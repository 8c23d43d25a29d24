"""A request is read as it was meant, or refused."""

import base64
import re
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from reidserve.datasets.synthetic import draw_person, png_bytes
from reidserve.imaging.decode import decode
from reidserve.storage import tables
from reidserve.storage.engine.database import Database
from tests.api.helpers import assert_problem, enrol, figure, listed, post


def test_every_call_refuses_an_unknown_query_parameter(http, operations):
    for method, template in operations:
        response = http.request(method, re.sub(r"{\w+}", "0", template), params={"bogus": 1})
        assert_problem(response, 422, "no query parameter 'bogus'")


@pytest.mark.parametrize(
    ("method", "url", "words"),
    [
        ("GET", "images?track_id=43", ["'track_id'", "external_id, camera", "limit"]),
        ("GET", "images?camera=a&camera=b", ["camera is given 2 times"]),
        ("POST", "images?identity=Ada", ["identity in the request's body"]),
        ("POST", "search?top_k=1", ["top_k in the request's body"]),
    ],
)
def test_a_query_that_would_be_ignored_is_refused(http, path, method, url, words):
    assert_problem(http.request(method, f"{path}/{url}", files={"files": figure(0)}), 422, *words)
    assert not listed(http, f"{path}/images")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"image_id": ["1", "2"]}, ["image_id is given 2 times"]),
        ({"image_id": "1", "topk": "1"}, ["'topk'", "top_k"]),
        ({"image_id": "1", "box": "1,2,30,40"}, ["stored image"]),
        ({"image_id": "1", "captured_from": "20260402", "captured_before": "20260401"}, ["later"]),
    ],
)
def test_a_field_that_would_be_ignored_is_refused(http, path, fields, words):
    assert_problem(http.post(f"{path}/search", data=fields), 422, *words)


@pytest.mark.parametrize(
    ("method", "url", "body", "words"),
    [
        ("PATCH", "/images/1", '{"camera": "a", "camera": "b"}', ["camera is given 2 times"]),
        ("PATCH", "/images/1", '{"person": "Ada"}', ["'person'", "identity, camera"]),
        ("DELETE", "", '{"image_id": "1"}', ["no body"]),
    ],
)
def test_json_that_would_be_ignored_is_refused(http, path, method, url, body, words):
    headers = {"Content-Type": "application/json"}
    assert_problem(http.request(method, path + url, content=body, headers=headers), 422, *words)
    assert http.put(path, json={}).status_code == 200


@pytest.mark.parametrize(
    "body",
    [
        {"json": {"files": [base64.b64encode(figure(0)).decode()]}},
        {"data": {"files": "a.png"}},
        {"content": figure(0), "headers": {"Content-Type": "image/png"}},
        {"content": figure(0), "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"content": figure(0)},
    ],
)
@pytest.mark.parametrize("call", ["images", "search"])
def test_a_body_that_is_not_multipart_is_told_what_to_send(http, path, call, body):
    response = http.post(f"{path}/{call}", **body)
    assert_problem(response, 422, "multipart/form-data", "`files`")
    assert len(response.text) < 400


def test_a_file_under_another_name_is_told_the_name(http, path):
    response = http.post(f"{path}/search", files={"file": figure(0)})
    assert_problem(response, 422, "'file'", "It takes files")


def test_times_are_read_alike_in_labels_and_in_filters(http, path):
    times = ["20260331", "20260331140500", "1774965900000"]
    post(http, f"{path}/images", *map(figure, range(3)), captured_at=times)
    images = listed(http, f"{path}/images")
    expected = [f"2026-03-31T{time}:00Z" for time in ("00:00", "14:05", "14:05")]
    assert [each["captured_at"] for each in images] == expected
    answer = post(http, f"{path}/search", figure(0), captured_before="20260331T1200").json()
    assert [result["image_id"] for result in answer["results"]] == [images[0]["id"]]
    changed = http.patch(f"{path}/images/{images[0]['id']}", json={"captured_at": 20260401})
    assert changed.json()["captured_at"].startswith("2026-04-01")
    assert_problem(post(http, f"{path}/images", figure(0), captured_at="260331"), 422, "year first")


def test_boxes_are_cut_as_their_format_says(client, http, gallery, path):
    person = draw_person(1, 0)
    frame = png_bytes(np.pad(person, ((30, 42), (100, 12), (0, 0))))
    [bare] = post(http, f"{path}/images", frame, box="100,30,148,158").json()["items"]
    [sized] = client.upload(gallery, frame, boxes=[(100, 30, 48, 128)], box_format="xywh")
    [shares] = client.upload(gallery, frame, boxes=[(0.625, 0.15, 0.3, 0.64)], box_format="xywhn")
    for image_id in (bare["id"], sized.id, shares.id):
        np.testing.assert_array_equal(
            decode(http.get(f"{path}/images/{image_id}/content").content), person
        )
    [misread] = client.upload(gallery, frame, boxes=[(100, 30, 48, 128)])
    assert "box_format=xywh" in misread.error


def test_stray_spaces_make_no_second_person_camera_or_gallery(client, http, gallery, path):
    names = ["Ada Li", "Ada Li ", "\ufeffAda\xa0Li", " "]
    ids = enrol(client, gallery, range(4), identity=names, track_id=[" 7", "7", "7 ", "8"])
    http.patch(f"{path}/images/{ids[0]}", json={"identity": " Ada  Li", "camera": "0 "})
    assert [(each.name, each.image_count) for each in client.identities(gallery)] == [("Ada Li", 3)]
    tracks = [(each.camera, each.track_id) for each in client.tracks(gallery)]
    assert tracks == [("0", "7"), ("0", "8")]
    assert client.identity(gallery, "Ada Li\u200b").image_count == 3
    assert len(client.search(gallery, figure(0), camera="0\xa0").results) == 4
    confirmation = client.confirm(gallery, ids[0], image_id=ids[3], identity="Ada Li ")
    assert confirmation.identity == "Ada Li"
    assert_problem(http.put(f"{path}%20"), 422, "spaces")


def test_names_that_were_once_stored_with_spaces_stay_reachable(
    client, http, gallery, path, settings
):
    names = {"1": "Ada ", "2": "Bo\xa0", "3": " Cy"}
    ids = enrol(client, gallery, range(4), identity=["Ada", *(gallery + each for each in names)])
    with (
        closing(Database(settings.resolved_database_url)) as database,
        database.writing() as connection,
    ):
        for number, name in names.items():
            connection.execute(
                tables.identities.update().filter_by(name=gallery + number).values(name=name)
            )
        connection.execute(tables.images.update().filter_by(id=int(ids[0])).values(camera="door "))

    def people():
        return {each.name: each.image_count for each in client.identities(gallery)}

    client.upload(gallery, figure(4), identity="Ada ")
    assert people() == {"Ada": 1, "Ada ": 2, "Bo\xa0": 1, " Cy": 1}
    assert {each.identity for each in client.images(gallery, identity="Ada ")} == {"Ada "}
    assert [each.camera for each in client.images(gallery, camera="door")] == ["door "]
    assert client.erase_identity(gallery, "Ada ").image_count == 2
    for name, new_name in (("Bo%C2%A0", "Bo"), ("%20Cy", "Ada ")):
        http.patch(f"{path}/identities/{name}", json={"name": new_name}).raise_for_status()
    assert people() == {"Ada": 2, "Bo": 1}


def test_a_part_of_a_name_is_found_in_any_case_and_is_no_pattern(client, gallery):
    enrol(client, gallery, range(4), identity=["Émile", "Οδυσσέας", "a.b (1)", "axb_"])
    found = {
        "émile": "Émile",
        "E\u0301MILE ": "Émile",
        "ΈΑΣ": "Οδυσσέας",
        "A.B (": "a.b (1)",
        "_": "axb_",
    }
    for part, name in found.items():
        assert [each.name for each in client.identities(gallery, contains=part)] == [name]


def test_a_listing_warns_of_a_camera_or_a_person_that_is_not_there(client, http, gallery, path):
    enrol(client, gallery, [0], identity="Ada")
    for query, word in (("camera=dor", "camera 'dor'"), ("identity=Adda", "identity 'Adda'")):
        page = http.get(f"{path}/images?{query}").json()
        assert not page["items"]
        assert word in page["warnings"][0]
    assert http.get(f"{path}/images?camera=0&unlabelled=true").json()["warnings"] == []


def test_a_lack_of_memory_is_the_servers_fault_and_stores_nothing(http, path, monkeypatch):
    def load(_):
        raise MemoryError

    content = figure(0)
    monkeypatch.setattr(Image.Image, "load", load)
    assert_problem(post(http, f"{path}/images", content), 503, "not enough memory")
    assert not listed(http, f"{path}/images")
