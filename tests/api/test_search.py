import io
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import ExifTags, Image

from reidserve.datasets.synthetic import draw_person, png_bytes
from tests.api.helpers import assert_problem, enrol, figure, figures, ranked_ids

CROP = draw_person(2, 0)


def saved(kind, change=lambda picture: picture, **options):
    file = io.BytesIO()
    change(Image.fromarray(CROP)).save(file, kind, **options)
    return file.getvalue()


def turned_jpeg():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return saved("JPEG", lambda picture: picture.rotate(90, expand=True), exif=exif, quality=95)


@pytest.fixture(scope="module")
def ids(client):
    """Gallery `site`: people 0 to 3 under camera 0, and an hour later under camera 1."""
    return [
        enrol(
            client, "site", range(4), camera, captured_at=f"2026-01-01T0{camera}:00Z", track_id="1"
        )
        for camera in (0, 1)
    ]


def test_the_answer_follows_the_contract(http, ids):
    answer = http.post("/v1/galleries/site/search", files={"files": figure(2)}).json()
    assert answer["model_id"] == http.get("/v1/galleries/site").json()["model_id"]
    results = answer["results"]
    first = {"image_id": ids[0][2], "identity": "2", "camera": "0", "probability": None}
    assert first.items() <= results[0].items()
    assert [result["rank"] for result in results] == list(range(1, 9))
    scores = [result["score"] for result in results]
    assert scores == sorted(scores, reverse=True)


def test_top_k_never_changes_the_first_results(client, ids):
    assert ranked_ids(client, "site", top_k=3) == ranked_ids(client, "site")[:3]


def test_an_empty_gallery_gives_no_results(client, gallery):
    assert ranked_ids(client, gallery) == []


def test_a_stranger_gets_a_ranking_and_no_claimed_match(client, gallery):
    enrol(client, gallery, [0, 1])
    answer = client.search(gallery, figures([50]))
    assert answer.decision == "uncalibrated"
    assert [(result.probability, result.match) for result in answer.results] == [(None, None)] * 2


@pytest.mark.parametrize(
    ("options", "camera"),
    [
        ({"camera": "1"}, 1),
        ({"camera": "0", "exclude_camera": "", "captured_from": "", "group_by": ""}, 0),
        ({"exclude_camera": ["1", "9"]}, 0),
        ({"captured_from": "2026-01-01T01:00:00Z"}, 1),
        ({"captured_before": "2026-01-01T01:00:00"}, 0),
    ],
)
def test_filters(client, ids, options, camera):
    assert set(ranked_ids(client, "site", **options)) == set(ids[camera])


@pytest.mark.parametrize("group_by", ["identity", "track"])
def test_grouping_keeps_each_groups_best_image(client, ids, group_by):
    best = {}
    for result in client.search("site", figures([0])).results:
        best.setdefault(getattr(result, group_by), result.image_id)
    assert ranked_ids(client, "site", group_by=group_by) == list(best.values())


def test_several_shots_are_one_probe(client, ids):
    shots = {"first.png": figure(3, 0, 1), "second.png": figure(3, 0, 2)}
    together = client.search("site", shots).results[0]
    assert together.identity == "3"
    assert together.score != client.search("site", {"first.png": figure(3, 0, 1)}).results[0].score


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(turned_jpeg(), id="exif"),
        pytest.param(saved("PNG", lambda picture: picture.convert("RGBA")), id="alpha"),
        pytest.param(saved("PNG", lambda picture: picture.quantize()), id="palette"),
        pytest.param(saved("JPEG", lambda picture: picture.convert("CMYK"), quality=95), id="cmyk"),
        *(pytest.param(saved(kind), id=kind) for kind in ("WEBP", "TIFF", "BMP")),
    ],
)
def test_any_format_under_a_wrong_name_finds_the_plain_picture(client, ids, content):
    assert client.search("site", {"PROBE.GIF": content}).results[0].image_id == ids[0][2]


def test_grey_and_black_crops_give_finite_scores(client, gallery):
    files = {
        "grey.png": saved("PNG", lambda picture: picture.convert("L")),
        "black.png": png_bytes(np.zeros_like(CROP)),
    }
    client.upload(gallery, files)
    for name, content in files.items():
        results = client.search(gallery, {name: content}).results
        assert [math.isfinite(result.score) for result in results] == [True, True]


def test_a_bad_probe_is_named(http, path):
    response = http.post(f"{path}/search", files={"files": ("notes.txt", b"text")})
    assert_problem(response, 422, "notes.txt", "not an image")


def test_a_deleted_image_never_comes_back_while_others_change_the_gallery(
    client, http, gallery, path
):
    def add_and_delete(person):
        [image_id] = enrol(client, gallery, [person])
        assert image_id in ranked_ids(client, gallery)
        assert http.delete(f"{path}/images/{image_id}").status_code == 204
        assert image_id not in ranked_ids(client, gallery)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_and_delete, range(6)))
    assert client.gallery(gallery).image_count == 0
