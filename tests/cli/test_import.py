import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from reidserve.client import Client, ServiceError, import_path
from reidserve.datasets.synthetic import png_bytes
from tests.api.helpers import figure
from tests.cli.served import write_figures

pytest_plugins = ["tests.cli.served"]


def test_the_summary_names_each_skipped_file_as_text(reid, user, tmp_path):
    crops = write_figures(tmp_path / "crops", ["007", "[red]Zoë :cat:"])
    (crops / "007/empty.png").touch()
    (crops / "007/huge.png").write_bytes(png_bytes(np.zeros((700, 700, 3), np.uint8)))
    (crops / "\x1b[2J[bold].txt").touch()
    out = reid("import", "made by import", crops).out
    assert "2 images of 2 people from 0 known cameras" in out
    assert "007/empty.png: The file is empty" in out
    assert "007/huge.png: 'huge.png' is past REID_MAX_IMAGE_PIXELS" in out
    assert r"\x1b[2J[bold].txt: " in out
    people = reid("galleries", "people", "made by import").out.splitlines()[1:]
    assert [line.split("  ")[0] for line in people] == ["007", "[red]Zoë :cat:"]


def test_a_name_that_is_not_utf8_stops_no_other_file(reid, site, tmp_path):
    crops = write_figures(tmp_path / "crops", ["Ada"])
    (crops / "Ada" / os.fsdecode(b"caf\xe9.png")).write_bytes(figure(1))
    out = reid("import", site, crops).out
    assert "Imported 1 image " in out
    assert r"'Ada/caf\udce9.png': the name is not UTF-8" in out


def test_after_a_break_only_the_rest_is_sent(reid, user, site, tmp_path, monkeypatch):
    crops = write_figures(tmp_path / "crops", "abcde", cameras=(0, 1))
    upload, sent = Client.upload, []

    def breaks_once(*arguments, **labels):
        if sent == [5]:
            sent.append("break")
            raise ServiceError("The server did not answer.")
        receipts = upload(*arguments, **labels)
        sent.append(len(receipts))
        return receipts

    monkeypatch.setattr(Client, "upload", breaks_once)
    reid("import", site, crops, status=1)
    summary = json.loads(reid("import", site, crops, "--json").out)
    assert (summary["images"], summary["already_stored"], sent) == (10, 5, [5, "break", 5])

    archive = shutil.make_archive("crops", "zip", crops)
    job = user.wait(user.import_archive(site, archive))
    assert user.import_summary(site, job.id) == import_path(user, site, archive)
    assert user.gallery(site).image_count == 10


def test_export_then_import_gives_the_same_gallery(reid, user, site):
    labels = {"identity": ["=1+1", None], "camera": "door", "metadata": {"floor": 2}}
    user.upload(site, [figure(0), figure(1)], captured_at="2026-03-31T14:05", **labels)
    Path("site.tar").write_text("precious")
    assert "exists" in reid("export", site, "site.tar", status=1).err
    assert Path("site.tar").read_text() == "precious"
    reid("export", site, "site.tar", "--overwrite")
    reid("import", f"{site} copy", "site.tar")
    original, copy = (
        [
            (user.content(name, image.id), image.model_dump(exclude={"id", "created_at"}))
            for image in user.images(name)
        ]
        for name in (site, f"{site} copy")
    )
    assert copy == original


def test_a_sheets_key_does_not_hide_other_content(reid, user, site):
    user.upload(site, figure(0), upload_key="taken")
    Path("a.png").write_bytes(figure(1))
    Path("labels.csv").write_text("file,upload_key\na.png,taken\n")
    outcome = reid("import", site, ".", status=1)
    assert "a.png: Its upload_key belongs to an image with other content" in outcome.out


def test_a_wrong_path_creates_no_gallery(reid, user):
    assert "no folder or file" in reid("import", "never made", "absent", status=1).err
    with pytest.raises(ServiceError, match="no gallery"):
        user.gallery("never made")
