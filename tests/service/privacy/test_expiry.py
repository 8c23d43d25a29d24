"""A clock that jumps erases nothing."""

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from reidserve.service.context import open_context
from reidserve.service.galleries import galleries
from reidserve.service.privacy import audit, expiry, retention
from reidserve.service.runtime.startup import prepare
from reidserve.settings import Settings
from reidserve.storage import tables
from reidserve.storage.audit.audit import AuditFilters
from reidserve.storage.galleries import images
from reidserve.storage.paging import PageRequest


class Site:
    """A gallery that keeps its images for 30 days, on a server whose clock can be set."""

    def __init__(self, settings, stack):
        self.settings, self._stack, self.offset = settings, stack, timedelta(0)

    def now(self, zone):
        return datetime.now(zone) + self.offset

    def start(self):
        self.context = self._stack.enter_context(open_context(self.settings))

    def store(self):
        new = images.NewImage("a.png", "image/png", b"", images.ImageLabels())
        gallery = galleries.ensure(self.context, "lobby")
        with self.context.database.writing() as connection:
            images.add(connection, gallery, [new])

    def after(self, **jump):
        """Move the clock, run a round of expiry, and return how many images are left."""
        self.offset += timedelta(**jump)
        while retention.expire_batch(self.context) | retention.expire_audit_batch(self.context):
            pass
        return galleries.get(self.context, "lobby").image_count

    def actions(self):
        return [
            each.action for each in audit.page(self.context, PageRequest(), AuditFilters()).items
        ]


@pytest.fixture
def site(tmp_path, new_database_url, monkeypatch):
    settings = Settings(data_dir=tmp_path, database_url=new_database_url())
    prepare(settings, serving=False)
    with ExitStack() as stack:
        site = Site(settings, stack)
        monkeypatch.setattr(tables, "datetime", site)
        site.start()
        site.store()
        retention.set_period(site.context, "lobby", 30)
        yield site


@pytest.mark.parametrize("has_run", [True, False], ids=["running", "never read the clock"])
def test_a_jump_ahead_erases_nothing_also_across_a_restart(site, caplog, has_run):
    if has_run:
        site.after()
    assert site.after(days=400) == 1
    assert "paused" in caplog.text
    site.start()
    assert site.after(minutes=5) == 1
    assert expiry.state(site.context).paused
    assert site.after(days=-400) == 1
    assert not expiry.state(site.context).paused
    assert site.actions() == ["set_retention", "pause_expiry", "resume_expiry"]


@pytest.mark.parametrize("days", [-400, 400])
def test_what_was_stored_under_a_wrong_clock_gets_its_own_period(site, days):
    site.after()
    site.offset += timedelta(days)
    site.store()
    site.after()
    assert site.after(days=-days) == 2
    for days_later, left in ((29, 2), (2, 0)):
        site.after(days=days_later)
        expiry.confirm_clock(site.context)
        assert site.after() == left


def test_an_admin_resumes_after_a_real_outage(site):
    site.after()
    assert site.after(days=400) == 1
    waiting = expiry.state(site.context).resumes_at - site.now(UTC)
    assert waiting.total_seconds() == pytest.approx(400 * 3600, rel=0.01)
    assert not expiry.confirm_clock(site.context).paused
    assert site.after() == 0
    assert "set_retention" not in site.actions()


def test_it_resumes_by_itself_after_an_hour_of_running_for_each_day(site):
    retention.set_period(site.context, "lobby", 1)
    site.after()
    site.after(days=2)
    assert [site.after(minutes=9) for _ in range(15)] == [1] * 14 + [0]


def test_more_jumps_do_not_count_as_running(site):
    site.after()
    assert [site.after(days=40) for _ in range(5)] == [1] * 5


def test_a_clock_that_only_runs_never_pauses(site):
    retention.set_period(site.context, "lobby", 1)
    assert [site.after(minutes=100) for _ in range(15)] == [1] * 14 + [0]
    assert "pause_expiry" not in site.actions()
