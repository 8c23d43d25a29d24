"""What a release stored, made from drawn figures, and what it then answered.

    python -m tests.formats.stored 2

Run this when a release changes a stored format. It writes the folders `2` and `fine-tuned-2`, and
how each ranks in `rankings`. Never make a released folder again.
"""

import hashlib
import json
import lzma
import sqlite3
import sys
import tempfile
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

from reidserve.api.server import background_server
from reidserve.client import Client
from reidserve.matching.cues import embedding
from reidserve.matching.presets import Group, preset
from reidserve.nets.training import Schedule
from reidserve.service.context import open_context
from reidserve.service.jobs import jobs
from reidserve.service.jobs.steps import run_task
from reidserve.service.models import training
from reidserve.service.runtime import backups
from reidserve.settings import Settings, find_api_key
from tests.api.helpers import enrol, figures
from tests.service.inline import InlineQueue

FORMATS = Path(__file__).parent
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


def rankings(client):
    """For each gallery and probe, every image's id and score, the best first."""
    return {
        gallery.name: [
            {each.image_id: each.score for each in answer.results}
            for answer in (
                client.search(gallery.name, figures([person], camera=2), top_k=100)
                for person in PROBES
            )
        ]
        for gallery in client.galleries()
    }


def unpack_database(stored, folder):
    """Make `folder` the data folder that was stored, and return its settings."""
    (folder / "reid.db").write_bytes(lzma.decompress((stored / "reid.db.xz").read_bytes()))
    return settings_in(folder)


def _pack_database(settings, target):
    with closing(sqlite3.connect(settings.data_dir / "reid.db")) as database:
        (target / "reid.db.xz").write_bytes(lzma.compress(database.serialize()))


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
        _pack_database(settings, target)
    (target / "expected.json").write_text(json.dumps(expected, ensure_ascii=False), "utf-8")


def _tuning_preset(name, sources):
    """The cues of `default` that come from the network that is tuned."""
    whole = preset(name, sources)
    groups = {name: whole.groups[name] for name in ("network", "embedding")}
    return replace(whole, groups=groups, representations={"all": tuple(groups)}, dimension=6)


def make_fine_tuned(target):
    """A database whose gallery is served by a model with a network of its own."""
    target.mkdir()
    # The learning rate rises over the first round and is zero at the end of the last.
    schedule = Schedule(rounds=2, steps=1, learning_rate=3e-3, people_a_batch=4)
    briefly = partial(training.train_with_fine_tuning, schedule=schedule)
    with tempfile.TemporaryDirectory() as folder:
        settings = settings_in(Path(folder))
        with serving(settings) as client:
            for camera in (0, 1):
                enrol(client, "tuned", PEOPLE[:24], camera)
        with (
            open_context(settings) as opened,
            patch.multiple(training, preset=_tuning_preset, train_with_fine_tuning=briefly),
        ):
            context = InlineQueue(opened).context
            job = training.start(
                context, ["tuned"], activate_on=["tuned"], force=True, fine_tune=True
            )
            run_task(context, jobs.task_of(job))
            expected = {"reduction_id": context.matcher(f"trained-{job.id}").reduction_id}
        with serving(settings) as client:
            expected["records"] = records(client)
        _pack_database(settings, target)
    (target / "expected.json").write_text(json.dumps(expected), "utf-8")


def record_rankings(stored):
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(unpack_database(stored, Path(folder))) as client,
    ):
        (FORMATS / "rankings" / f"{stored.name}.json").write_text(json.dumps(rankings(client)))


if __name__ == "__main__":
    for maker, name in ((make, sys.argv[1]), (make_fine_tuned, f"fine-tuned-{sys.argv[1]}")):
        maker(FORMATS / name)
        record_rankings(FORMATS / name)
