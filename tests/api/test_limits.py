from contextlib import ExitStack

import numpy as np
import pytest

from reidserve.datasets.synthetic import png_bytes
from reidserve.settings import Settings
from tests.api.helpers import (
    MULTIPART,
    OPENING,
    announce,
    assert_problem,
    enrol,
    eventually,
    figure,
)

GOOD = ("files", ("good.png", figure(0)))
HEAVY = ("files", ("heavy.png", bytes(100_001)))
VAST = ("files", ("vast.png", png_bytes(np.zeros((400, 251, 3), np.uint8))))


def test_the_defaults_are_the_contracts():
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    assert defaults.items() >= {
        ("host", "127.0.0.1"),
        ("max_image_bytes", 20 * 2**20),
        ("max_image_pixels", 50_000_000),
        ("max_files", 1000),
        ("max_request_bytes", 256 * 2**20),
        ("max_metadata_bytes", 16 * 2**10),
        ("max_top_k", 1000),
    }


@pytest.mark.parametrize(
    ("call", "files", "fields", "status", "setting"),
    [
        ("images", [GOOD, HEAVY], {}, 413, "REID_MAX_IMAGE_BYTES"),
        ("search", [HEAVY], {}, 413, "REID_MAX_IMAGE_BYTES"),
        ("images", [GOOD, VAST], {}, 413, "REID_MAX_IMAGE_PIXELS"),
        ("search", [VAST], {}, 413, "REID_MAX_IMAGE_PIXELS"),
        ("images", [GOOD] * 21, {}, 422, "REID_MAX_FILES"),
        (
            "images",
            [GOOD],
            {"metadata": f'{{"a": "{"x" * 1000}"}}'},
            413,
            "REID_MAX_METADATA_BYTES",
        ),
        ("search", [GOOD], {"top_k": 101}, 422, "REID_MAX_TOP_K"),
        ("search", [GOOD] * 4, {}, 413, "REID_MAX_SHOTS"),
    ],
)
def test_a_request_past_a_limit_is_refused_whole(http, path, call, files, fields, status, setting):
    assert_problem(http.post(f"{path}/{call}", files=files, data=fields), status, setting)
    assert http.get(path).json()["image_count"] == 0


@pytest.mark.parametrize(
    ("size", "setting"), [(1000, "REID_MAX_METADATA_BYTES"), (10_000, "REID_MAX_JSON_BYTES")]
)
def test_a_patch_is_limited_too(client, http, gallery, path, size, setting):
    [image_id] = enrol(client, gallery, [0])
    response = http.patch(f"{path}/images/{image_id}", json={"metadata": {"a": "x" * size}})
    assert_problem(response, 413, setting)


def test_a_long_body_is_refused_before_it_is_sent(http, path, settings):
    with announce(http, f"{path}/images", settings.max_request_bytes + 1) as connection:
        response = connection.getresponse()
        assert response.status == 413
        assert b"REID_MAX_REQUEST_BYTES" in response.read()


def test_a_body_of_unstated_length_is_limited_as_it_arrives(http, path, settings):
    chunks = iter([OPENING, bytes(settings.max_request_bytes)])
    response = http.post(f"{path}/images", content=chunks, headers=MULTIPART)
    assert_problem(response, 413, "REID_MAX_REQUEST_BYTES")


def test_a_full_queue_answers_429_and_holds_up_nothing_else(http, path, caplog):
    def upload():
        return http.post(f"{path}/images", files={"files": b""})

    with ExitStack() as stalled:

        def stall_another_and_try():
            stalled.enter_context(announce(http, f"{path}/images", 100))
            return (response := upload()).is_error and response

        refusal = eventually(stall_another_and_try)
        assert_problem(refusal, 429, "REID_MAX_QUEUED_REQUESTS")
        assert int(refusal.headers["retry-after"]) > 0
        assert http.post(f"{path}/search", files=[GOOD]).is_success
    assert eventually(lambda: upload().is_success)
    assert "ClientDisconnect" not in caplog.text
