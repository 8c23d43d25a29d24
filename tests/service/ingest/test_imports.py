import io

import pytest
import sqlalchemy as sa

from reidserve.matching.matcher import Matcher
from reidserve.service.galleries import galleries
from reidserve.service.ingest import imports
from reidserve.service.jobs import jobs
from reidserve.service.privacy import erasure
from reidserve.storage.tables import archive_parts
from tests.api.helpers import figure
from tests.archives import zipped


@pytest.fixture
def job(context, gallery):
    files = {f"{person}/a.png": figure(person) for person in range(2)}
    return imports.start(context, gallery.name, io.BytesIO(zipped(files)))


def parts(context):
    with context.database.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(archive_parts))


def test_a_job_that_is_cut_short_resumes_without_describing_again(
    context, gallery, job, run, monkeypatch
):
    def die(stage, done):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        imports.import_archive(context, job, die)
    assert parts(context) == 1
    monkeypatch.delattr(Matcher, "describe")
    assert run(job).state == "succeeded"
    assert galleries.get(context, gallery.name).image_count == 2
    assert parts(context) == 0


def test_cancelling_removes_the_archive(context, gallery, job, run):
    jobs.cancel(context, str(job.id))
    assert parts(context) == 0
    assert run(job).state == "cancelled"
    assert galleries.get(context, gallery.name).image_count == 0


def test_a_new_gallery_of_the_same_name_gets_nothing(context, gallery, job, run):
    erasure.erase_gallery(context, gallery.name)
    galleries.ensure(context, gallery.name)
    assert "deleted" in run(job).error
    assert galleries.get(context, gallery.name).image_count == 0
