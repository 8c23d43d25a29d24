import io
import tarfile

from tests.api.helpers import assert_problem, eventually, figure, listed, post
from tests.archives import tarred, zipped


def imported(http, path, archive):
    job_id = http.post(f"{path}/imports", files={"file": archive}).json()["job_id"]
    eventually(lambda: http.get(f"/v1/jobs/{job_id}").json()["finished_at"])
    return http.get(f"{path}/imports/{job_id}").json()


def test_an_import_sums_up_and_can_be_repeated(http, path):
    good = {"Zoë/1.PNG": figure(1), "007/0002_c12s1_000451_03.jpg": figure(2)}
    bad = {"-1/1.png": figure(3), "Thumbs.db": b"", "__MACOSX/._1.png": b"", "007/0.png": b""}
    summary = imported(http, path, zipped(good | bad))
    assert [summary[key] for key in ("images", "people", "cameras")] == [2, 2, 1]
    reasons = {each["path"]: each["reason"] for each in summary["skipped"]}
    assert reasons.keys() == bad.keys()
    assert "empty" in reasons["007/0.png"]
    assert imported(http, path, tarred(good))["already_stored"] == 2
    labels = [(image["identity"], image["camera"]) for image in listed(http, f"{path}/images")]
    assert labels == [("007", "12"), ("Zoë", None)]


def test_a_bad_archive_is_refused_at_once(http, path):
    def sent(files):
        return http.post(f"{path}/imports", files={"file": zipped(files)})

    assert_problem(sent({"../a.png": b""}), 422, "escapes")
    assert_problem(sent({"a.csv": b"file\n\xeb"}), 422, "a.csv", "UTF-8")
    assert_problem(sent({f"{n}.png": b"" for n in range(51)}), 413, "REID_MAX_ARCHIVE_ENTRIES")
    assert_problem(http.post("/v1/models/imports", files={"file": b"x"}), 422, "no usable model")
    assert_problem(http.get("/v1/galleries/nowhere/export"), 404, "nowhere")


def test_an_export_is_read_back_whole(http, path):
    labels = {
        "identity": ["=1+1", "'t Hooft", "-1", ""],
        "camera": "007",
        "captured_at": "2026-02-01T12:00:00.25+01:00",
        "metadata": '{"note": "a\\n\\"b\\";", "n": 1.5}',
    }
    post(http, f"{path}/images", *map(figure, (1, 2, 3, 3)), **labels)
    archive = http.get(f"{path}/export").content
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        assert b",'=1+1,'007," in opened.extractfile("labels.csv").read()
    copy = f"{path}-copy"
    http.put(copy)
    assert imported(http, copy, archive)["skipped"] == []
    assert imported(http, path, archive)["already_stored"] == 4

    def state(at):
        images = listed(http, f"{at}/images")
        results = post(http, f"{at}/search", figure(1, 1)).json()["results"]
        return (
            [image | {"id": None, "created_at": None} for image in images],
            [http.get(f"{at}/images/{image['id']}/content").content for image in images],
            [result | {"image_id": None} for result in results],
        )

    assert state(copy) == state(path)


def test_a_misspelt_label_clears_nothing(http, path):
    post(http, f"{path}/images", figure(1), identity="Ada", upload_key="k")

    def sent(**labels):
        body = {"images": [{"upload_key": "k", **labels}], "fields": ["identity"], "relabel": True}
        return http.post(f"{path}/imports/labels", json=body)

    assert_problem(sent(identiy="Ben"), 422, "identiy")
    assert sent(identity="Ben").json()["differing"]["k"]["identity"] == "Ada"
    assert sent(identity="Ben").json() == {"differing": {}}
