"""The client's calls that no command makes, against a real server."""

from datetime import UTC, datetime

import httpx

from reidserve.client import Client, ServiceError
from reidserve.client.discovery import find_access
from reidserve.datasets.synthetic import draw_person
from tests.api.helpers import enrol, eventually, figure

pytest_plugins = ["tests.cli.served"]


def test_odd_names_stay_text(user, site):
    enrol(user, site, [0], identity="start")
    former = "start"
    for name in ("a/../b", "...", "100%2F", "who?#", "Zoë/"):
        assert user.rename_identity(site, former, name).name == name
        assert user.identity(site, name).image_count == 1
        former = name
    user.erase_identity(site, former)
    assert user.gallery(site).image_count == 0
    for name in ("...", "50% ?#ë"):
        assert user.create_gallery(name).name == user.gallery(name).name == name
        user.delete_gallery(name)


def test_an_images_life(user, site):
    noon = datetime(2026, 3, 31, 12, tzinfo=UTC)
    labels = {"captured_at": noon, "metadata": [{"floor": 2}, None], "upload_key": ["a", None]}
    first, second = user.upload(site, [draw_person(0, 0), figure(1)], **labels)
    assert [(image.captured_at, image.metadata) for image in user.images(site)] == [
        (noon, {"floor": 2}),
        (noon, None),
    ]
    assert user.stored_ids(site, ["a", "b"]) == {"a": first.id}
    assert user.content(site, second.id) == figure(1)
    changed = user.relabel(site, first.id, identity="007", captured_at=None)
    assert (changed.identity, changed.captured_at) == ("007", None)
    assert user.image(site, first.id) == changed
    user.delete_image(site, second.id)
    assert list(user.images(site, unlabelled=True)) == []


def test_a_lost_answer_stores_nothing_twice(user, site):
    class LosesEveryOtherAnswer(httpx.HTTPTransport):
        lose = False

        def handle_request(self, request):
            response = super().handle_request(request)
            self.lose = not self.lose
            if self.lose:
                response.close()
                raise httpx.ReadError("reset")
            return response

    access = find_access()
    with Client(access.url, access.key, transport=LosesEveryOtherAnswer()) as unlucky:
        [receipt] = unlucky.upload(site, figure(0))
        confirmation = unlucky.confirm(site, receipt.id, figure(0, 1))
    assert user.gallery(site).image_count == 2
    assert list(user.confirmations(site)) == [confirmation]


def test_an_evaluation(user, site):
    for camera in (0, 1):
        enrol(user, site, range(8), camera)
    job_id = user.evaluate(site, user.gallery(site).model_id, splits=1)
    user.wait(job_id)
    assert user.evaluation(job_id).people == 8
    assert "<table" in user.evaluation_html(job_id)


def test_health_and_readiness(user):
    def is_ready():
        try:
            user.check_ready()
        except ServiceError as error:
            if error.kind != "not-ready":
                raise
            return False
        return True

    user.check_health()
    assert eventually(is_ready)
