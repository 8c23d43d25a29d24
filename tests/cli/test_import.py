import io
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pytest
from PIL import Image

from reidserve.client import Client, ServiceError, import_path
from reidserve.datasets.synthetic import png_bytes
from tests.api.helpers import figure
from tests.archives import zipped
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


@pytest.fixture(params=["client", "server"])
def send(request, user, site):
    """Imports files by either route, and returns the summary."""

    def run(files, dry_run=False, **options):
        Path("crops.zip").write_bytes(zipped(files))
        if request.param == "client":
            return import_path(user, site, "crops.zip", dry_run=dry_run, **options)
        if dry_run:
            return user.try_archive(site, "crops.zip", **options)
        job = user.wait(user.import_archive(site, "crops.zip", **options), timeout=120)
        return user.import_summary(site, job.id)

    return run


def test_corrected_labels_are_reported_and_applied_only_when_asked(send, user, site):
    def labels():
        return [(image.identity, image.camera, image.track_id) for image in user.images(site)]

    files = {"door/1.png": figure(0), "door/2.png": figure(1)}
    assert send(files, dry_run=True, pattern="{identity}/{track}").names == ["door"]
    assert labels() == []
    send(files, pattern="{identity}/{track}")
    files["labels.csv"] = "file,identity,camera\n1.png,Ada,door\n2.png,Ben,door"

    kept = send(files)
    assert (kept.names, kept.cameras, kept.labels_differ, kept.relabelled) == (["door"], 0, 2, 0)
    assert "relabel=true" in kept.notes[0]
    foreseen = send(files, dry_run=True, relabel=True)
    assert labels() == [("door", None, "1"), ("door", None, "2")]

    assert send(files, relabel=True) == foreseen
    assert (foreseen.names, foreseen.labels_differ, foreseen.relabelled) == (["Ada", "Ben"], 0, 2)
    assert labels() == [("Ada", "door", "1"), ("Ben", "door", "2")]
    assert [person.name for person in user.identities(site)] == ["Ada", "Ben"]
    assert send(files).notes == []


def test_a_sheets_boxes_give_the_crops_that_an_upload_gives(send, user, site):
    frame = png_bytes(np.random.default_rng(0).integers(0, 255, (160, 200, 3), np.uint8))
    sheet = "file,x_min,y_min,x_max,y_max,tracker_id\nf.png,20,30,68,158,7\nf.png,90,0,138,128,8"
    files = {"f.png": frame, "tracks.csv": sheet}
    assert (send(files).images, send(files).already_stored) == (2, 2)
    user.upload(site, frame, boxes=[(20, 30, 68, 158), (90, 0, 138, 128)])
    images = list(user.images(site))
    assert [image.track_id for image in images] == ["7", "8", None, None]
    contents = [user.content(site, image.id) for image in images]
    assert contents[:2] == contents[2:]


def test_import_takes_what_upload_decodes(send):
    def encoded(kind):
        Image.open(io.BytesIO(figure(0))).save(file := io.BytesIO(), kind)
        return file.getvalue()

    kinds = {"1.avif": "AVIF", "2.MPO": "MPO", "3": "PNG", "4.jp2": "JPEG2000"}
    summary = send({f"Ada/{name}": encoded(kind) for name, kind in kinds.items()})
    assert summary.images == 3
    assert [each.path for each in summary.skipped] == ["Ada/4.jp2"]
    assert "JPEG" in summary.skipped[0].reason


def test_the_server_reads_names_in_the_given_encoding(user, site):
    Path("a.zip").write_bytes(zipped({"ZoX/1.png": figure(0)}).replace(b"ZoX/", b"Zo\x89/"))
    job = user.wait(user.import_archive(site, "a.zip", encoding="cp850"), timeout=120)
    assert user.import_summary(site, job.id) == replace(
        import_path(user, site, "a.zip", encoding="cp850"), already_stored=0, warnings=ANY
    )
    assert [person.name for person in user.identities(site)] == ["Zoë"]


def test_a_refusal_names_the_flag_and_a_dry_run_creates_no_gallery(reid, user, tmp_path):
    crops = write_figures(tmp_path / "crops", ["Ada/door", "Ben/door"])
    assert "--pattern '{identity}/{camera}/*'" in reid("import", "dry", crops, status=1).err
    out = reid("import", "dry", crops, "--pattern", "{identity}/{camera}/*", "--dry-run").out
    assert "Would import 2 images of 2 people from 1 known camera" in out
    assert "People: Ada, Ben\n" in out
    assert "dry" not in [gallery.name for gallery in user.galleries()]
