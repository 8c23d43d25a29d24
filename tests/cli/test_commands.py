import json
import sys
from pathlib import Path

import pytest
from PIL import Image

from reidserve.cli.display.job_results import print_activations
from reidserve.cli.display.search_results import print_answer
from reidserve.client import Answer, Client, Job
from reidserve.client.results import Activation
from tests.api.helpers import enrol, figure

pytest_plugins = ["tests.cli.served"]


@pytest.fixture
def ids(user, site):
    """Three people on two floors, and the first one's image as the probe."""
    Path("probe.png").write_bytes(figure(0))
    return enrol(user, site, range(3), metadata=[{"floor": 1}, {"floor": 2}, {"floor": 2}])


def test_search_as_a_table_as_json_and_as_a_picture(reid, site, ids):
    table = reid("search", site, "probe.png", "--explain", "--sheet", "sheet.png").out
    assert table.startswith("Decision: ")
    assert table.splitlines()[2].split()[:3] == ["1", ids[0], "0"]
    assert "stripe1" in table
    with Image.open("sheet.png") as sheet:
        probe, first, second = (sheet.crop((left, 50, left + 90, 250)) for left in (22, 146, 270))
        assert probe.tobytes() == first.tobytes() != second.tobytes()
    assert "exists" in reid("search", site, "probe.png", "--sheet", "sheet.png", status=1).err

    filtered = reid("search", site, "--image-id", ids[1], "--metadata", '{"floor": 2}', "--json")
    assert [result["image_id"] for result in json.loads(filtered.out)["results"]] == ids[2:]
    assert "No image" in reid("search", site, "probe.png", "--exclude-camera", "0").out


def test_a_calibrated_answer_shows_its_probabilities(capsys):
    blank = dict.fromkeys(("camera", "track_id", "captured_at", "external_id", "explanation"))
    result = {"rank": 1, "image_id": "17", "identity": "[/]", "score": 2.5, "match": True}
    threshold = {"score": 2, "false_match_rate": 0.05, "people": 9, "extrapolated": False}
    results = [blank | result | {"probability": 0.98}]
    print_answer(Answer(model_id="m", decision="match", threshold=threshold, results=results))
    decision, _, row = capsys.readouterr().out.splitlines()
    assert decision.startswith("Decision: match (model m, threshold 2.000 for 5% false matches")
    assert row.split() == ["1", "17", "[/]", "2.500", "98.0%", "yes"]


def test_verify_scores_a_person_above_a_stranger(reid, ids):
    Path("other.png").write_bytes(figure(1))
    same, other = (
        json.loads(reid("verify", "probe.png", file, "--json").out)["score"]
        for file in ("probe.png", "other.png")
    )
    assert same > other


def test_confirming_twice_stores_one_probe_and_undoing_removes_it(reid, user, site, ids):
    first, second = (reid("confirm", site, ids[0], "probe.png", "--json").out for _ in range(2))
    assert first == second
    assert user.identity(site, "0").image_count == 2
    assert "--yes" in reid("undo", site, json.loads(first)["id"], status=1).err
    reid("undo", site, json.loads(first)["id"], "--yes")
    assert user.identity(site, "0").image_count == 1


def test_deleting_needs_consent(reid, site, monkeypatch):
    assert "--yes" in reid("galleries", "delete", site, status=1).err
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    for reply, status in (("n", 1), ("y", 0)):
        assert site in reid("galleries", "list").out
        monkeypatch.setattr("sys.stdin.readline", lambda reply=reply: f"{reply}\n")
        reid("galleries", "delete", site, status=status)
    assert site not in reid("galleries", "list").out


def test_training_reports_its_validation_and_its_switch(reid, user, site):
    for camera in (0, 1):
        for people in (range(100, 108), range(108, 116)):
            enrol(user, site, people, camera)
    before = user.gallery(site).model_id
    assert "never switched" in reid("models", "rollback", site, status=1).err
    outcome = reid("train", site)
    model = user.model(user.gallery(site).model_id)
    assert "%" in outcome.err
    assert f"{model.validation.rank1:.1%}" in outcome.out
    assert f"Gallery {site} switched to {model.id}. Not " in outcome.out
    assert site in reid("models", "show", model.id).out
    assert reid("models", "rollback", site).out == f"Switched to {before}.\n"


def test_a_gallery_that_stays_is_reported_with_the_reason(capsys):
    stays = Activation(gallery="yard", switches=False, reason="Clearly worse.", comparison=None)
    print_activations(Job.model_construct(state="succeeded", activations=[stays]))
    assert capsys.readouterr().out == "Gallery yard has not switched. Clearly worse.\n"


def test_trainings_options_reach_the_client(reid, monkeypatch):
    calls = []
    monkeypatch.setattr(Client, "train", lambda _, *a, **k: calls.append((a, k)) or "9")
    assert reid("train", "a", "--activate-on=b", "--force", "--fine-tune", "--no-wait").out == "9\n"
    reid("train", "a", "--no-activate", "--no-wait")
    assert [(a[2], k["force"], k["fine_tune"]) for a, k in calls] == [
        (["b"], True, True),
        ([], False, False),
    ]


def test_a_job_can_be_cancelled(reid, user, site, ids):
    job_id = reid("train", site, "--no-wait").out.strip()
    queued = user.evaluate(site)
    reid("jobs", "cancel", queued)
    assert "cancelled" in reid("jobs", "wait", queued, status=1).err
    assert "Label more people" in reid("jobs", "wait", job_id, status=1).err
    assert "Label more people" in reid("jobs", "show", job_id).out


def test_an_interrupted_wait_says_that_the_job_goes_on(reid, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Client, "job", interrupt)
    assert "reid jobs cancel 9" in reid("jobs", "wait", "9", status=130).err


def test_the_key_alone_is_on_standard_output(reid, served):
    assert reid("keys", "show").out == (served[1] / "api-key").read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["galleries", "show", "[/absent]"], 1, "holds '/'"),
        (["galleries", "show", "absent"], 1, "no gallery 'absent'"),
        (["galleries", "list", "--url", "localhost:8000"], 1, "http://HOST:PORT"),
        (["galleries", "list", "--data-dir", "line\nbreak"], 1, "no API key"),
        (["search", "lobby"], 1, "--image-id"),
        (["search", "lobby", "absent.png"], 1, "absent.png"),
        (["search", "lobby", "a.png", "--box", "1,2"], 1, "no box"),
        (["search", "lobby", "a.png", "--metadata", "[1]"], 1, "no JSON object"),
        (["search", "lobby", "a.png", "--sheet", "a.txt"], 1, ".png"),
        (["search", "lobby", "a.png", "--top-k", "many"], 2, "--top-k"),
        (["export", "absent", "absent.tar"], 1, "no gallery"),
    ],
)
def test_an_error_is_one_line(reid, tmp_path, arguments, status, cause):
    outcome = reid(*arguments, status=status)
    [line] = outcome.err.splitlines()
    assert line.startswith("error: ")
    assert cause in line
    assert (outcome.out, list(tmp_path.iterdir())) == ("", [])


def test_a_key_is_created_used_and_revoked(reid, user, site, monkeypatch):
    secret = reid("keys", "create", "desk", "--gallery", site).out.strip()
    key = next(user.keys(newest_first=True))
    assert site in reid("keys", "list").out
    with monkeypatch.context() as lesser:
        lesser.setenv("REID_API_KEY", secret)
        assert site in reid("galleries", "list").out
        assert "'admin'" in reid("galleries", "delete", site, "--yes", status=1).err
    reid("keys", "revoke", key.id, "--yes")
    monkeypatch.setenv("REID_API_KEY", secret)
    assert "revoked" in reid("galleries", "list", status=1).err


def test_a_retention_period_is_asked_about_shown_and_audited(reid, user, site):
    assert "--yes" in reid("galleries", "retain", site, "--days", 30, status=1).err
    assert "either" in reid("galleries", "retain", site, status=1).err
    reid("galleries", "retain", site, "--days", 30, "--yes")
    assert "for 30 days" in reid("galleries", "show", site).out
    assert "for ever" in reid("galleries", "retain", site, "--forever").out
    _, newest, oldest = reid("audit", "--gallery", site, "--since", "2020-01-01").out.splitlines()
    assert "days: -" in newest
    assert all(word in oldest for word in ("set_retention", "owner", "days: 30"))
