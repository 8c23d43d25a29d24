"""Finding people in frames, to list, store or search with them."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from PIL import Image

from reidserve.client import Client, ServiceError, SeveralPeopleError, import_path
from reidserve.datasets.synthetic import draw_person, png_bytes
from reidserve.errors import WeightsUnavailableError
from reidserve.video.detection import Detector
from tests.api.helpers import assert_problem, enrol, figure, post
from tests.detectors import photo, places_of, scene

NOBODY, ONE, THREE = photo(), photo(1), photo(2, 0, 1)


def assert_near(boxes, count):
    np.testing.assert_allclose(boxes, places_of(count), atol=2)


@pytest.fixture
def known(client, gallery):
    enrol(client, gallery, range(4))
    return gallery


@pytest.fixture
def no_detector(monkeypatch):
    def fail(_):
        raise WeightsUnavailableError("The weights cannot be had. Set REID_DETR_DIR.")

    monkeypatch.setattr(Detector, "load", fail)


def test_people_are_listed_from_the_left_and_a_bad_file_fails_alone(client):
    three, broken, empty = client.detect({"a.png": THREE, "b.png": b"text", "c.png": NOBODY})
    assert_near([person.box for person in three.people], 3)
    assert (three.filename, three.error, empty.people, empty.error) == ("a.png", None, [], None)
    assert broken.error
    assert next(client.audit(action="detect", newest_first=True)).details == {"frame_count": 3}


def test_detecting_takes_the_role_search(client, gallery):
    def detect(role, galleries=None):
        key = client.create_key("limited", role, galleries).secret
        with Client(str(client.http.base_url), key) as limited:
            return limited.detect(ONE)

    assert detect("search", gallery)[0].people
    with pytest.raises(ServiceError) as refusal:
        detect("monitor")
    assert refusal.value.status == 403


@pytest.mark.parametrize("call", ["/v1/detect", "{}/images", "{}/search/batch"])
def test_frames_past_a_limit_are_refused_before_detection(http, path, settings, no_detector, call):
    url, fields = call.format(path), {"detect": True} if "{}" in call else {}
    many = [ONE] * (settings.max_frames + 1)
    assert_problem(post(http, url, *many, **fields), 413, "REID_MAX_FRAMES")
    huge = png_bytes(np.zeros((400, 400, 3), np.uint8))
    assert_problem(post(http, url, ONE, huge, **fields), 413, "REID_MAX_IMAGE_PIXELS")
    assert_problem(post(http, url, ONE, **fields), 503, "REID_DETR_DIR")


def test_an_upload_stores_each_person_once_and_not_the_frame(client, http, gallery, path):
    def upload():
        response = post(http, f"{path}/images", THREE, NOBODY, ONE, detect=True, camera=list("abc"))
        return response.json()["items"]

    items = upload()
    assert [each["file_index"] for each in items] == [0, 0, 0, 1, 2]
    assert "No person" in items[3]["error"]
    stored = list(client.images(gallery))
    assert [each.camera for each in stored] == list("aaac")
    assert_near([each.box for each in stored[:3]], 3)
    assert [list(each.box) for each in stored] == [each["box"] for each in items if "id" in each]
    assert client.search(gallery, figure(2)).results[0].image_id == items[0]["id"]
    assert [each.get("existing") for each in upload()] == [True, True, True, None, True]


def test_a_name_is_never_given_to_several_people(client, gallery):
    boxes = [None, None, places_of(1)[0]]
    crowd, alone, boxed = client.upload(
        gallery, [THREE, ONE, THREE], boxes=boxes, detect=True, identity=["Ada", "Ben", "Cy"]
    )
    assert "shows 3 people" in crowd.error
    names = {each.id: each.identity for each in client.images(gallery)}
    assert names == {alone.id: "Ben", boxed.id: "Cy"}


def test_a_batch_answers_for_each_person(client, known):
    *found, nobody = client.search_batch(known, [THREE, NOBODY], detect=True)
    assert [each.answer.results[0].identity for each in found] == ["2", "0", "1"]
    assert_near([each.box for each in found], 3)
    assert (nobody.file_index, nobody.answer) == (1, None)


def test_a_photo_of_one_person_is_cropped(client, known):
    answer = client.search(known, [figure(1), ONE])
    assert answer.results[0].identity == "1"
    assert [each.code for each in answer.warnings] == ["cropped"]
    boxed = client.search(known, [figure(1), ONE], boxes=answer.detected_boxes)
    assert (boxed.results, boxed.detected_boxes) == (answer.results, [])
    assert_near(client.verify(ONE, figure(1)).detected_boxes[:1], 1)
    confirmed = client.confirm(known, answer.results[0].image_id, ONE)
    assert_near([client.image(known, confirmed.probe_id).box], 1)
    assert len(list(client.audit(action="search", gallery=known))) == 2


def test_a_photo_of_several_is_answered_with_the_people_to_choose_from(client, known):
    with pytest.raises(SeveralPeopleError) as refusal:
        client.search(known, [figure(0), THREE])
    assert (refusal.value.status, refusal.value.file_index) == (422, 1)
    chosen = client.search(known, THREE, boxes=[refusal.value.people[1].box])
    assert chosen.results[0].identity == "0"


def test_a_photo_is_used_whole_if_asked_or_if_nobody_is_found(client, known):
    for answer in (client.search(known, THREE, detect=False), client.search(known, NOBODY)):
        assert [each.code for each in answer.warnings] == ["not_a_person"]
        assert answer.decision != "match"


def test_crops_need_no_detector_and_photos_say_that_they_do(client, known, no_detector):
    large = np.asarray(Image.fromarray(draw_person(1, 0)).resize((150, 400)))
    for crop in (figure(1), large):
        assert client.search(known, crop).warnings == []
    codes = [each.code for each in client.search(known, ONE).warnings]
    assert codes == ["no_detector", "not_a_person"]


def test_an_upright_photo_is_cut_to_the_person_who_fills_its_height(client, known):
    subject = np.asarray(Image.fromarray(draw_person(3, 0)).resize((96, 256)))
    frame = scene({(40, 20): subject, (220, 60): draw_person(0, 0)}, 300, 300)
    answer = client.search(known, frame, detect=True)
    np.testing.assert_allclose(answer.detected_boxes, [(40, 20, 136, 276)], atol=2)


def test_a_crops_search_does_not_wait_for_photos(client, known, settings, monkeypatch):
    begun, may_end, load = Event(), Event(), Detector.load

    def slowly(detector):
        begun.set()
        may_end.wait(60)
        return load(detector)

    monkeypatch.setattr(Detector, "load", slowly)
    with ThreadPoolExecutor() as threads:
        photos = [threads.submit(client.search, known, ONE) for _ in range(3)]
        begun.wait(60)
        assert client.search(known, figure(2)).results[0].identity == "2"
        assert not any(each.done() for each in photos)
        may_end.set()
    assert [each.result().results[0].identity for each in photos] == ["1"] * 3


@pytest.mark.parametrize("first", ["client", "server"])
def test_client_and_server_import_frames_alike(client, gallery, settings, tmp_path, first):
    (folder := tmp_path / "frames" / "door").mkdir(parents=True)
    frames = {"three": THREE, "empty": NOBODY, "broken": b"text"}
    frames |= {f"one-{person}": photo(person) for person in range(settings.max_frames)}
    for name, content in frames.items():
        (folder / f"{name}.png").write_bytes(content)
    archive = shutil.make_archive(tmp_path / "frames", "zip", folder.parent)
    options = {"detect": True, "pattern": "{camera}/*"}

    def by_server():
        job = client.wait(client.import_archive(gallery, archive, **options))
        return client.import_summary(gallery, job.id)

    def by_client():
        return import_path(client, gallery, folder.parent, **options)

    people = 3 + settings.max_frames
    order = (by_client, by_server) if first == "client" else (by_server, by_client)
    for run, before in zip(order, (0, people), strict=True):
        summary = run()
        assert (summary.images, summary.already_stored, summary.cameras) == (people, before, 1)
        assert {each.path for each in summary.skipped} == {"door/empty.png", "door/broken.png"}
    assert client.try_archive(gallery, archive, **options).already_stored == people
    assert [bool(each.box) for each in client.images(gallery)] == [True] * people
