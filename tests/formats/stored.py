"""What a release stored, made from drawn figures, and what it then answered.

    python -m tests.formats.stored tests/formats/2

Run this when a release changes a stored format. Never make a released folder again.
"""

import hashlib
import json
import lzma
import sqlite3
import sys
import tempfile
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from reidserve.api.server import background_server
from reidserve.client import Client
from reidserve.matching.cues import embedding
from reidserve.matching.presets import Group, preset
from reidserve.service.context import open_context
from reidserve.service.jobs import jobs
from reidserve.service.jobs.steps import run_task
from reidserve.service.models import training
from reidserve.service.runtime import backups
from reidserve.settings import Settings, find_api_key
from tests.api.helpers import enrol, figures
from tests.service.inline import InlineQueue

PEOPLE = range(500, 548)
PROBES = (500, 501, 502)
LABELS = {
    "track_id": "7",
    "captured_at": "2026-05-01T08:30:00Z",
    "external_id": "=SUM(A1)",
    "metadata": {"site": "Köln", "floor": 2},
}


def settings_in(folder, database_url=None):
    """The audit log must not expire."""
    return Settings(
        data_dir=folder, database_url=database_url, port=0, worker=False, audit_days=36_500
    )


@contextmanager
def serving(settings):
    with background_server(settings) as url, Client(url, find_api_key(settings)) as client:
        yield client


def records(client):
    """Everything that the API shows, by path."""
    found = {}

    def listed(path):
        items = client.http.get(path, params={"limit": 200}).raise_for_status().json()["items"]
        found[path] = items
        return items

    for gallery in listed("/v1/galleries"):
        path = f"/v1/galleries/{gallery['name']}"
        contents = (
            client.content(gallery["name"], each["id"]) for each in listed(f"{path}/images")
        )
        found[f"{path}/contents"] = [hashlib.sha256(each).hexdigest() for each in contents]
        listed(f"{path}/identities")
        listed(f"{path}/confirmations")
    for name in ("models", "jobs", "keys", "audit"):
        listed(f"/v1/{name}")
    return found


def answers(client, gallery):
    """The decision, and the first result's person, score and probability, for each probe."""
    each = (client.search(gallery, figures([person], camera=2)) for person in PROBES)
    firsts = ((answer.decision, answer.results[0]) for answer in each)
    return [[decision, one.identity, one.score, one.probability] for decision, one in firsts]


def _small_preset(name, sources):
    """`default` and the fusion net, so that the model rests on every shipped network."""
    whole = preset(name, sources)
    return replace(
        whole,
        groups={**whole.groups, "fusion": Group(embedding("fusion", "fusion", 3), learned=False)},
        dimension=4,
        prior=None,
    )


def _fill(settings):
    """Return a key's secret."""
    with serving(settings) as client:
        for camera in (0, 1):
            enrol(client, "trained", PEOPLE, camera)
        client.set_retention("trained", 36_500)
        ids = enrol(client, "lobby", PEOPLE[:6], **LABELS)
        client.delete_image("lobby", ids[-1])
        client.rename_identity("lobby", str(PEOPLE[3]), "Zoë")
        client.confirm("lobby", ids[0], figures(PEOPLE[:1], camera=1))
        client.revoke_key(client.create_key("revoked").id)
        secret = client.create_key("lobby only", galleries="lobby").secret
    with open_context(settings) as opened, patch.object(training, "preset", _small_preset):
        context = InlineQueue(opened).context
        job = training.start(context, ["trained"], activate_on=["trained"], force=True)
        run_task(context, jobs.task_of(job))
    return secret


def make(target):
    target.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        settings = settings_in(Path(folder))
        expected = {"key": _fill(settings)}
        with serving(settings) as client:
            expected["records"] = records(client)
            expected["answers"] = {name: answers(client, name) for name in ("lobby", "trained")}
            client.export_model(client.gallery("trained").model_id, target / "model.zip")
            client.export_gallery("lobby", target / "lobby.tar")
        with (target / "all.backup").open("wb") as sink:
            backups.back_up(settings, sink)
        with closing(sqlite3.connect(settings.data_dir / "reid.db")) as database:
            (target / "reid.db.xz").write_bytes(lzma.compress(database.serialize()))
    (target / "expected.json").write_text(json.dumps(expected, ensure_ascii=False), "utf-8")


if __name__ == "__main__":
    make(Path(sys.argv[1]))
