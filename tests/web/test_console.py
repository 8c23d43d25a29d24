"""The console in headless Chromium, on drawn figures."""

import tarfile

from reidserve.client import Client
from reidserve.datasets.synthetic import draw_person, png_bytes
from tests.api.helpers import enrol
from tests.archives import zipped
from tests.web.console import KEY

MARKUP = "<img src=x onerror=alert(1)>"
PEOPLE = 48
"""The fewest whose model gives decisions."""


def figure(person, camera=0, shot=0):
    return png_bytes(draw_person(person, camera, shot))


def labelled_archive():
    files, sheet = {"notes.txt": b"no image"}, ["file,identity,camera"]
    for person in range(PEOPLE):
        for camera, place in enumerate(("door", "hall")):
            files[f"{place}/{person}.png"] = figure(person, camera)
            sheet.append(f"{place}/{person}.png,{f'{person:03}' if person else MARKUP},{place}")
    return zipped(files | {"labels.csv": "\n".join(sheet)})


def test_import_train_search_confirm_and_roll_back(console):
    page = console.page
    console.start_gallery("lobby")
    console.choose("Drop an archive", {"crops.zip": labelled_archive()})
    counts = {"Images": "96", "People": "48", "Cameras": "2", "Stored before": "0"}
    assert console.figures() == counts
    console.see("notes.txt")

    console.follow("Train on it")
    console.press("Start training")
    console.see("Compare models")
    assert console.figures()["Held out"] == "16"
    assert page.locator(".badge").all_inner_texts() == ["Succeeded", "Switched"]

    console.follow("Search")
    console.choose("Drop a probe", {"probe.png": figure(0, shot=1)})
    console.see(f"Match: {MARKUP}")
    console.see("5% of strangers are called a match in a search of 48 people")
    first = page.locator(".result").first
    first.locator("img[src^='blob:']").wait_for()
    assert first.get_by_role("heading").inner_text() == MARKUP
    assert first.locator(".stripes li").count() == 4

    console.press("Confirm")
    console.press("Confirm match")
    console.see("97 images")
    page.locator("dialog").wait_for(state="detached")
    assert console.focus() == "Undo"
    console.follow(MARKUP)
    console.see("3 images")
    console.follow("Confirmed")
    console.find("button", "Undo").wait_for()
    console.see_pictures()
    console.press("Undo")
    console.see("No confirmed matches")
    console.see("96 images")

    console.follow("Models")
    assert len(page.locator(".chart > svg polyline").get_attribute("points").split()) == 16
    page.get_by_role("button", name="Roll back").press("Enter")
    console.see("lobby switched to")
    console.follow("Search")
    console.choose("Drop a probe", {"probe.png": figure(0, shot=1)})
    console.see("Ranked, without a decision")


def test_odd_names_through_upload_rename_filter_export_and_delete(console):
    page, gallery, name = console.page, f"{MARKUP} ?#%2F&", "../a/b?c=d&e#f%41 +"
    console.start_gallery(gallery)
    console.field("Person").fill("Zoë")
    console.field("Camera").fill(MARKUP)
    console.choose("Drop images", {"a.png": figure(1), "b.png": figure(1, 1), MARKUP: b""})
    console.see("Added 2 images")
    assert page.get_by_role("cell").first.inner_text() == MARKUP

    console.follow("People")
    console.follow("Zoë 2 images")
    console.press("Rename")
    console.enter("Name", name)
    console.find("heading", name).wait_for()
    page.reload()
    console.follow("Search for this person")
    page.locator(".result").wait_for()
    assert page.locator(".result h3").all_inner_texts() == [name]
    page.get_by_text("Filters and options").press("Enter")
    console.field("Leave out camera").select_option(MARKUP)
    console.see("No results")

    with page.expect_download() as download:
        console.press("Export")
    with tarfile.open(download.value.path()) as export:
        assert name in export.extractfile("labels.csv").read().decode()

    console.press("Delete gallery")
    assert console.focus() == "Cancel"
    page.keyboard.press("Escape")
    assert console.focus() == "Delete gallery"
    console.press("Delete gallery")
    console.press("Delete")
    console.find("heading", "Galleries").wait_for()
    page.locator(".cards .card, .empty").first.wait_for()
    assert gallery not in page.locator("main").inner_text()


def test_relabel_move_and_erase(console):
    page = console.page
    console.start_gallery("corrected")
    console.field("Person").fill("001")
    console.choose("Drop images", {"a.png": figure(1), "b.png": figure(1, 1)})
    console.see("Added 2 images")
    console.follow("Images")
    console.press("001 No camera")
    console.enter("Person", "002")
    console.press("002 No camera")
    console.follow("Search with it")

    console.press("Confirm")
    console.field("The probe is labelled 002. Move it to 001").press("Space")
    console.press("Confirm match")
    console.see("1 person")
    console.press("Undo")
    console.see("2 people")

    console.follow("001")
    console.press("Delete person")
    console.see_pictures()
    console.press("Delete")
    console.find("link", "002 1 image").wait_for()
    assert page.locator(".tile").count() == 1
    console.follow("Images")
    console.press("002 No camera")
    console.see_pictures()
    console.press("Delete")
    page.get_by_role("dialog", name="Delete image").get_by_text("Delete", exact=True).press("Enter")
    console.see("This gallery is empty")


def test_a_person_named_like_a_parent_folder_never_stands_for_the_gallery(console):
    console.start_gallery("dots")
    console.field("Person").fill("..")
    console.choose("Drop images", {"a.png": figure(1)})
    console.see("a name cannot be . or ..")
    console.expect_refusal(422)
    console.page.evaluate("location.hash = '#/person?gallery=dots&name=..'")
    console.see("cannot put the name")


def test_an_archive_can_be_imported_without_labels(console):
    console.start_gallery("mixed")
    console.field("Labels").select_option("none")
    console.choose("Drop an archive", {"crops.zip": zipped({"crops/1.png": figure(1)})})
    assert console.figures() == {"Images": "1", "People": "0", "Cameras": "0", "Stored before": "0"}
    console.follow("Train on it")
    console.press("Start training")
    console.see("Failed")
    assert "people" in console.page.get_by_role("alert").inner_text()


def test_a_wrong_key_is_refused_and_signing_out_forgets_the_right_one(console):
    console.see("reid-data/api-key")
    console.enter("API key", "wröng ключ")
    console.see("does not accept this key")
    console.expect_refusal(401)
    console.enter("API key", KEY)
    console.press("Sign out")
    console.find("heading", "Sign in").wait_for()
    assert console.page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_a_search_key_is_offered_only_what_it_may_do(console, url):
    with Client(url, KEY) as admin:
        enrol(admin, "porch", [0, 1])
        admin.create_gallery("vault")
        console.enter("API key", admin.create_key("desk", "search", "porch").secret)
    console.find("heading", "porch").wait_for()
    assert console.page.locator("a.card").count() == 1
    console.page.locator("a.card").click()
    console.page.locator("a.tile").first.click()
    console.follow("Search for this person")
    console.page.locator(".result").wait_for()
    assert console.page.get_by_role("button", name="Confirm").count() == 0
    for role, name in [("link", "Train"), ("link", "Add"), ("button", "Delete gallery")]:
        assert console.find(role, name).count() == 0
    console.page.goto(f"{url}/#/train")
    console.see("This key can only search")
