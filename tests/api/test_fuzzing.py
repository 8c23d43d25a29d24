"""Seeded, generated input meets no 5xx and no hang. FUZZ_SCALE=50 runs fifty times as much."""

import csv
import io
import json
import os
from functools import cache, partial

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from PIL import Image
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from reidserve.api.server import background_server
from reidserve.client import Client
from reidserve.datasets.synthetic import draw_person
from reidserve.settings import find_api_key
from tests.api.helpers import MULTIPART, enrol, eventually, figure
from tests.archives import tarred, zipped

HANG_SECONDS = 60
LOBBY = "/v1/galleries/lobby"
TAKING_IMAGES = ("/images", "/search", "/batch", "/verify", "/confirmations")
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def examples(count):
    """Without shrinking, which would replay a failure on a server that has changed since."""
    return hypothesis_settings(
        max_examples=count * int(os.environ.get("FUZZ_SCALE", "1")),
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


@pytest.fixture(scope="module")
def client(settings, tmp_path_factory):
    """A server of its own, since generated calls delete galleries and start jobs."""
    own = settings.model_copy(
        update={"data_dir": tmp_path_factory.mktemp("fuzzed"), "database_url": None}
    )
    with background_server(own) as url, Client(url, find_api_key(own)) as connected:
        connected.http.timeout = HANG_SECONDS
        yield connected


@pytest.fixture
def http(client):
    client.create_gallery("lobby")
    yield client.http
    client.delete_gallery("lobby")


def make_real(case, image_id):
    """Generated names and files rarely get past the first check, so put in some that exist."""
    known = {"gallery": "lobby", "galleries": ["lobby"], "activate_on": ["lobby"], "name": "0"}
    known |= {"image_id": image_id, "result_id": image_id, "model_id": "untrained-1", "job_id": "1"}
    for values in (case.path_parameters, case.body):
        if isinstance(values, dict):
            values.update({name: known[name] for name in values.keys() & known})
    if isinstance(case.body, dict) and case.path.endswith(TAKING_IMAGES):
        case.body = {k: v for k, v in case.body.items() if k not in ("image_id", "box")}
        case.body["files"] = [figure(0)] * (2 if case.path == "/v1/verify" else 1)


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
def test_every_call_answers_as_the_openapi_document_says(client, http, mode):
    document = http.get("/openapi.json").json()
    for methods in document["paths"].values():
        for described in methods.values():
            described.pop("security", None)  # Wrong keys have tests of their own.
    schema = schemathesis.openapi.from_dict(document)
    session = requests.Session()
    session.trust_env = False

    def call(case, real):
        if real:
            make_real(case, image_id)
        response = case.call(
            str(http.base_url),
            session=session,
            headers={"Authorization": http.headers["authorization"]},
            timeout=HANG_SECONDS,
            allow_redirects=False,
        )
        case.validate_response(response, checks=CHECKS)

    image_id = None
    for operation in (each.ok() for each in schema.get_all_operations()):
        can_be_wrong = operation.query or operation.body
        if operation.path.startswith("/v1") and (mode.is_positive or can_be_wrong):
            for job in client.jobs(state="queued"):
                http.post(f"/v1/jobs/{job.id}/cancel")
            if not (image_id and http.get(f"{LOBBY}/images/{image_id}").is_success):
                [image_id] = enrol(client, "lobby", [0])
            cases = operation.as_strategy(generation_mode=mode)
            examples(6)(given(cases, st.sampled_from([True, True, False]))(call))()
    session.close()


@st.composite
def damaged(draw, files):
    """A file with some of its bytes replaced, mostly near its ends, where the headers are."""
    content = bytearray(draw(files))
    places = st.integers(-120, 200) | st.integers(0, len(content))
    patches = st.sampled_from([b"\0", b"\xff", b"\0" * 4, b"\xff" * 4]) | st.binary(max_size=4)
    for place, patch in draw(st.lists(st.tuples(places, patches), max_size=3)):
        start = place % len(content)
        content[start : start + len(patch)] = patch
    return bytes(content[: draw(st.sampled_from([None, None, None, -1, len(content) // 2, 20]))])


@cache
def saved(file_format, mode, options, size):
    file = io.BytesIO()
    exif = Image.Exif()
    exif[0x0112] = 6
    picture = Image.fromarray(draw_person(0, 0)).resize(size)
    picture = picture.convert("I" if mode == "I;16" else mode).convert(mode)
    picture.save(file, file_format, exif=exif, **dict(options))
    return file.getvalue()


KINDS = [
    *(("PNG", mode, ()) for mode in ("1", "P", "LA", "RGBA", "I;16")),
    *(("JPEG", mode, (("progressive", mode == "L"),)) for mode in ("L", "RGB", "CMYK")),
    *(("TIFF", mode, ()) for mode in ("F", "I", "CMYK", "YCbCr")),
    *(("TIFF", "RGB", (("compression", method),)) for method in ("tiff_lzw", "jpeg")),
    *((file_format, "RGB", ()) for file_format in ("WEBP", "BMP", "GIF", "PPM")),
]
PICTURES = st.builds(
    lambda kind, size: saved(*kind, size),
    st.sampled_from(KINDS),
    st.sampled_from([(24, 64), (16, 8), (1, 1), (1200, 8)]),
)
AWKWARD = ["", "-1", ".", "..", "a/b", "a\0b", "'=1", "Zoë", "\U0001d160" * 256, "1" * 300]
TEXTS = st.sampled_from(["Ada", "door"]) | st.sampled_from(AWKWARD) | st.text(max_size=8)
VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | TEXTS | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=3,
)
TIMES = ["0001-01-01T00:00+23:59", "0001-01-01T00:00", "9999-12-31T23:59:59.999999", "1e99", "0"]
LABELS = {
    **dict.fromkeys(("identity", "camera", "track_id", "external_id", "upload_key"), TEXTS),
    "captured_at": st.sampled_from(TIMES) | st.datetimes().map(str),
    "metadata": st.dictionaries(TEXTS, VALUES, max_size=2).map(json.dumps),
}
BOXES = st.lists(st.integers(-5, 70) | st.floats(), min_size=4, max_size=4).map(json.dumps)


def some(fields):
    """Two at most, since one bad field hides the others."""
    names = st.lists(st.sampled_from(sorted(fields)), max_size=2, unique=True)
    return names.flatmap(lambda chosen: st.fixed_dictionaries({n: fields[n] for n in chosen}))


def answered(response):
    assert response.status_code in (200, 202, 413, 422), response.text
    return response.is_success


def assert_served(http):
    """Whatever got in can be got out again."""
    for call in ("images?order=newest&limit=5", "identities?order=newest&limit=5", "census"):
        http.get(f"{LOBBY}/{call}").raise_for_status()


@examples(150)
@given(content=damaged(PICTURES), form=some({"box": BOXES}))
def test_a_damaged_image_is_stored_whole_or_refused(http, content, form):
    response = http.post(f"{LOBBY}/images", files={"files": content}, data=form)
    if answered(response) and (image_id := response.json()["items"][0].get("id")):
        http.get(f"{LOBBY}/images/{image_id}/thumbnail").raise_for_status()
        http.post(f"{LOBBY}/search", data={"image_id": image_id}).raise_for_status()


@examples(40)
@given(labels=some(LABELS), filename=TEXTS)
def test_any_labels_are_stored_and_searched_by_or_refused(http, labels, filename):
    name = filename.replace('"', "").replace("\r", "").replace("\n", "")
    part = '--edge\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n'.format
    # By hand, since httpx would escape the file's name.
    fields = "".join(f"{part(field, '')}{value}\r\n" for field, value in labels.items())
    body = (fields + part("files", f'; filename="{name}"')).encode() + figure(0) + b"\r\n--edge--"
    response = http.post(f"{LOBBY}/images", content=body, headers=MULTIPART)
    if answered(response) and (image_id := response.json()["items"][0].get("id")):
        assert "\0" not in name + "".join(labels.values())
        assert_served(http)
        filters = {"captured_at": "captured_from", "camera": "camera", "metadata": "metadata"}
        form = {filters[field]: labels[field] for field in labels.keys() & filters}
        http.post(f"{LOBBY}/search", data=form | {"image_id": image_id}).raise_for_status()


@pytest.fixture
def imported(client, http):
    """Posts archives, and then sees that each job that they started has succeeded."""
    job_ids = []

    def post(archive, **form):
        response = http.post(f"{LOBBY}/imports", files={"file": archive}, data=form)
        if answered(response):
            job_ids.append(response.json()["job_id"])
        if len(job_ids) > 20:
            finish()

    def ended(job_id):
        job = client.job(job_id)
        return job.finished_at and job.state

    def finish():
        while job_ids:
            job_id = job_ids.pop(0)
            assert eventually(partial(ended, job_id)) == "succeeded"
            assert "\\u0000" not in http.get(f"{LOBBY}/imports/{job_id}").raise_for_status().text
        assert_served(http)

    yield post
    finish()


PACKERS = [zipped, *(partial(tarred, mode=mode) for mode in ("w", "w:bz2", "w:xz", "w:gz"))]
PATHS = st.builds("{}/{}.png".format, TEXTS, TEXTS | TEXTS.map("0002_c{}_1".format))
ARCHIVES = st.builds(
    lambda pack, paths: pack(dict.fromkeys(paths, figure(0))),
    st.sampled_from(PACKERS),
    st.lists(PATHS, min_size=1, max_size=2),
)


@examples(40)
@given(archive=damaged(ARCHIVES))
def test_a_damaged_archive_is_imported_or_refused(http, imported, archive):
    imported(archive)
    assert not answered(http.post("/v1/models/imports", files={"file": archive}))


@st.composite
def sheets(draw):
    text = io.StringIO()
    row = {"file": "a.png"} | draw(some(LABELS | {"uploaded_as": TEXTS}))
    other = [draw(TEXTS), *list(row.values())[1:]]
    csv.writer(text, delimiter=draw(st.sampled_from(",;\t"))).writerows([row, row.values(), other])
    return text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-8", "utf-16"])))


@examples(40)
@given(
    sheet=sheets() | damaged(sheets()),
    form=some({"time_format": st.sampled_from(["%Y-%m-%d %H:%M:%S", "%", "%d%d", "%G", "%z"])}),
)
def test_any_sheet_is_imported_or_refused(imported, sheet, form):
    imported(zipped({"labels.csv": sheet, "a.png": figure(0)}), **form)
