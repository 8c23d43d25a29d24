"""A service without a server or a worker, so that a test decides when each step runs."""

from io import BytesIO
from uuid import uuid4

import pytest

from reidserve.datasets.records import ImageLabels
from reidserve.service.context import open_context
from reidserve.service.galleries import galleries
from reidserve.service.ingest import uploads
from reidserve.service.jobs import jobs
from reidserve.service.jobs.steps import run_task
from reidserve.service.limits import IncomingFile
from reidserve.service.models import training
from reidserve.service.runtime.startup import prepare
from reidserve.settings import Settings
from tests.api.helpers import figure
from tests.service.inline import InlineQueue


@pytest.fixture(scope="session")
def context(tmp_path_factory, new_database_url):
    settings = Settings(
        data_dir=tmp_path_factory.mktemp("service"), database_url=new_database_url()
    )
    prepare(settings)
    with open_context(settings) as opened:
        yield InlineQueue(opened).context


@pytest.fixture
def gallery(context):
    return galleries.ensure(context, uuid4().hex)


@pytest.fixture(scope="session")
def add(context):
    """Uploads one figure of each person, and returns the ids."""

    def upload(gallery, people, shot=0, through=context, **labels):
        files = [
            (
                IncomingFile("a.png", BytesIO(figure(person, 0, shot))),
                ImageLabels(identity=str(person), **labels),
            )
            for person in people
        ]
        return [int(receipt.id) for receipt in uploads.upload(through, gallery.name, files)]

    return upload


@pytest.fixture(scope="session")
def run(context):
    """Runs a job's steps as the worker would, and returns the job as it ends."""

    def run_steps(job):
        run_task(context, jobs.task_of(job))
        return jobs.get(context, str(job.id))

    return run_steps


@pytest.fixture(scope="session")
def trained(context, add, run):
    """A job that trained on five people of no stated camera, and saw one with a single image."""
    gallery = galleries.ensure(context, "few")
    add(gallery, range(6))
    add(gallery, range(5), shot=1)
    return run(training.start(context, [gallery.name]))
