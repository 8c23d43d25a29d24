"""Warnings about poor crops, from the server to the client and the commands."""

import json
from pathlib import Path

import numpy as np
import pytest

from reidserve.datasets.synthetic import draw_person, png_bytes
from reidserve.imaging.quality import MESSAGES
from tests.api.helpers import figure, post
from tests.archives import zipped

pytest_plugins = ["tests.cli.served"]

FILES = {
    "good.png": figure(0),
    "grey.png": png_bytes(draw_person(1, 0)[..., 1]),
    "black.png": png_bytes(np.zeros((128, 48, 3), np.uint8)),
}


@pytest.fixture
def folder(user):
    Path("crops").mkdir()
    for name, content in FILES.items():
        Path("crops", name).write_bytes(content)
    return "crops"


def test_a_poor_crop_is_stored_and_its_receipt_warns_again_on_a_retry(user, site):
    for _ in range(2):
        receipts = user.upload(site, FILES, upload_key=list(FILES))
        codes = [[warning.code for warning in receipt.warnings] for receipt in receipts]
        assert codes == [[], ["grey"], ["not_a_person"]]
    assert user.gallery(site).image_count == 3


def test_a_good_crop_has_no_warnings_field(user, site):
    good, grey, _ = post(user.http, f"/v1/galleries/{site}/images", *FILES.values()).json()["items"]
    assert "warnings" not in good
    assert grey["warnings"] == [{"code": "grey", "message": MESSAGES["grey"]}]


def test_an_import_counts_the_warnings_of_what_it_stores(reid, site, folder):
    printed = reid("import", site, folder, "--labels", "none").out
    assert "grey (1)" in printed
    assert "not a person (1)" in printed
    again = reid("import", site, folder, "--labels", "none", "--json").out
    assert json.loads(again)["warnings"] == {}


def test_the_servers_import_counts_them_too(user, site):
    Path("crops.zip").write_bytes(zipped(FILES))
    job = user.wait(user.import_archive(site, "crops.zip", labels="none"))
    assert user.import_summary(site, job.id).warnings == {"grey": 1, "not_a_person": 1}


def test_search_and_verify_print_the_warnings(reid, user, site, folder):
    user.upload(site, FILES)
    assert "Warning" not in reid("search", site, "crops/good.png").out
    assert f"Warning: {MESSAGES['grey']}" in reid("search", site, "crops/grey.png").out
    assert MESSAGES["not_a_person"] in reid("verify", "crops/good.png", "crops/black.png").out
