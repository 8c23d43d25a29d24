"""What the tests of the service, the API and the commands share."""

import subprocess
import sys
import time
from contextlib import closing
from functools import cache
from http.client import HTTPConnection

from prometheus_client.parser import text_string_to_metric_families

from reidserve.datasets.synthetic import draw_person, png_bytes
from reidserve.storage.galleries import galleries, identities
from reidserve.storage.jobs import jobs
from reidserve.storage.jobs.arguments import TrainArguments
from reidserve.storage.models import models
from reidserve.storage.paging import PageRequest

MULTIPART = {"Content-Type": "multipart/form-data; boundary=edge"}
OPENING = b'--edge\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'

_PATIENCE_SECONDS = 600
"""Only there to end a hang."""


@cache
def figure(person, camera=0, shot=0):
    return png_bytes(draw_person(person, camera, shot))


def figures(people, camera=0):
    return {f"{person}.png": figure(person, camera) for person in people}


def enrol(client, gallery, people, camera=0, **labels):
    """Upload one figure of each person, named by number, and return the images' ids."""
    client.create_gallery(gallery)
    labels = {"identity": [str(person) for person in people], "camera": str(camera)} | labels
    return [receipt.id for receipt in client.upload(gallery, figures(people, camera), **labels)]


def ranked_ids(client, gallery, person=0, **options):
    answer = client.search(gallery, figures([person]), **{"top_k": 100} | options)
    return [result.image_id for result in answer.results]


def eventually(ask):
    """The first true answer."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (answer := ask()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return answer


def assert_problem(response, status, *words):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert problem.keys() == {"type", "title", "status", "detail", "request_id"}
    assert problem["request_id"] == response.headers["x-request-id"]
    assert problem["status"] == status
    for word in words:
        assert word in problem["detail"]


def post(http, url, *contents, **fields):
    """Send a form whose `files` have these contents."""
    return http.post(url, files=[("files", ("a.png", each)) for each in contents], data=fields)


def announce(http, path, length):
    """Send a request's headers and none of its body."""
    connection = HTTPConnection(http.base_url.host, http.base_url.port)
    headers = {"Authorization": http.headers["authorization"], "Content-Length": str(length)}
    connection.request("POST", path, headers=headers | MULTIPART)
    return closing(connection)


def listed(http, url, **params):
    return http.get(url, params=params).json()["items"]


def scrape(http):
    """Each sample's value, by its name and the values of its labels in alphabetical order."""
    families = text_string_to_metric_families(http.get("/metrics").raise_for_status().text)
    samples = (sample for family in families for sample in family.samples)
    return {(each.name, *each.labels.values()): each.value for each in samples}


def record_training(database, *names, serve=False):
    """The ids of a job and a model without weights, as a training on the galleries leaves them."""
    with database.writing() as connection:
        sources = [galleries.by_name(connection, name) for name in names]
        ids = [gallery.id for gallery in sources]
        flags = dict.fromkeys(("shared_identities", "force", "fine_tune"), False)
        arguments = TrainArguments(galleries=ids, preset="default", activate_on=[], **flags)
        job_id = jobs.add(connection, arguments, None, ids)
        model_id = f"trained-{job_id}"
        models.add(connection, model_id, {}, preset="default")
        for gallery in sources:
            if people := identities.page(connection, gallery.id, PageRequest()).items:
                models.add_people(connection, model_id, [person.id for person in people])
            if serve:
                galleries.set_model(connection, gallery, model_id)
        jobs.update(connection, job_id, model_id=model_id)
        jobs.finish(connection, job_id, "succeeded")
    return str(job_id), model_id


_FIND = """
import ast, pathlib, sys
wanted = ast.literal_eval(sys.stdin.read())
for path in filter(pathlib.Path.is_file, pathlib.Path(sys.argv[1]).rglob("*")):
    if any(map(path.read_bytes().__contains__, wanted)):
        print(path.name)
"""


def files_holding(folder, *wanted):
    """Another process reads them, since closing a database's file would drop this one's locks."""
    command = [sys.executable, "-c", _FIND, str(folder)]
    return subprocess.check_output(command, input=repr(wanted), text=True).split()


def pieces(*contents):
    """SQLite splits a file over pages, so it is looked for in parts. Its ends are any PNG's."""
    return [each[at : at + 32] for each in contents for at in range(100, len(each) - 100, 500)]
