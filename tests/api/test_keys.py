"""Roles, limits to galleries and revocation, over every route."""

import re
from contextlib import ExitStack, closing
from uuid import uuid4

import pytest
from fastapi import APIRouter
from fastapi.routing import iter_route_contexts

from reidserve.api.app import create_app
from reidserve.api.authentication import PUBLIC_PATHS
from reidserve.api.router import GuardedRoute
from reidserve.api.server import background_server
from reidserve.client import Client, ServiceError
from reidserve.roles import ROLES
from reidserve.service.context import open_context
from reidserve.settings import Settings, find_api_key
from reidserve.storage.engine.database import Database
from tests.api.helpers import assert_problem, enrol, figure, files_holding, record_training, scrape


@pytest.fixture(scope="module")
def operations(stranger, operations):
    """Also the call outside `/v1` that needs a key."""
    paths = stranger.get("/openapi.json").json()["paths"]
    return operations | {("GET", "/metrics"): paths["/metrics"]["get"]}


@pytest.fixture
def holder(client):
    """Makes a key, and gives a client that holds it."""
    with ExitStack() as stack:

        def connect(role, galleries=None):
            secret = client.create_key("test", role, galleries).secret
            return stack.enter_context(Client(str(client.http.base_url), secret))

        yield connect


def call(client, method, path, **values):
    filled = re.sub(r"{(\w+)}", lambda found: values.get(found[1], "0"), path)
    return client.http.request(method, filled)


def status_of(method, *arguments, **options):
    with pytest.raises(ServiceError) as refused:
        method(*arguments, **options)
    return refused.value.status


def test_every_route_is_public_or_declares_a_role(client, settings, operations):
    with open_context(settings) as context:
        paths = {route.path_format for route in iter_route_contexts(create_app(context).routes)}
    console_and_docs = {"/", "/console/{path}", "/docs", "/docs/{path}"}
    assert paths - PUBLIC_PATHS - console_and_docs == {path for _, path in operations}
    assert {operation.get("x-role") for operation in operations.values()} == set(ROLES)


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
def test_every_call_needs_the_key(stranger, operations, headers):
    for method, path in operations:
        response = stranger.request(method, re.sub(r"{\w+}", "1", path), headers=headers)
        assert_problem(response, 401, "Authorization: Bearer")
        assert response.headers["www-authenticate"] == "Bearer"


def test_a_route_without_a_right_cannot_be_made():
    with pytest.raises(TypeError, match="declares no right"):
        APIRouter(route_class=GuardedRoute).add_api_route("/open", lambda: None)


@pytest.mark.parametrize("role", ROLES)
def test_every_route_refuses_exactly_the_roles_below_its_own(holder, operations, role):
    user = holder(role)
    for (method, path), operation in operations.items():
        response = call(user, method, path, gallery=uuid4().hex)
        if ROLES.index(role) < ROLES.index(operation["x-role"]):
            assert_problem(response, 403, operation["x-role"])
        else:
            assert response.status_code in (200, 404, 422), (method, path)


def test_the_monitor_role_reads_the_metrics_alone(operations):
    allowed = [call for call, operation in operations.items() if operation["x-role"] == "monitor"]
    assert allowed == [("GET", "/metrics")]


def test_the_search_role_changes_nothing(operations):
    for (method, path), operation in operations.items():
        if operation["x-role"] == "search" and method != "GET":
            assert path.endswith(("/search", "/search/batch", "/verify", "/detect"))


def test_every_route_keeps_a_limited_key_from_what_is_not_its_own(
    client, settings, holder, operations, gallery
):
    with closing(Database(settings.resolved_database_url)) as database:
        job_id, model_id = record_training(database, gallery)
    user = holder("admin", "elsewhere")
    for (method, path), operation in operations.items():
        response = call(user, method, path, gallery=gallery, job_id=job_id, model_id=model_id)
        if "{gallery}" in path or operation.get("x-all-galleries"):
            assert_problem(response, 403, "limited")
        elif "{" in path:
            assert_problem(response, 404, "There is no")
        elif method == "GET":
            assert gallery not in response.text
            assert f'"{model_id}"' not in response.text
    assert status_of(user.create_key, "more", "admin") == 403


def test_a_limited_keys_metrics_are_its_galleries_alone(client, settings, holder, gallery):
    enrol(client, gallery, [0, 1])
    other = client.create_gallery(uuid4().hex).name
    with closing(Database(settings.resolved_database_url)) as database:
        record_training(database, gallery)
        record_training(database, gallery, other)
    assert {
        key: value for key, value in scrape(holder("search", gallery).http).items() if value
    } == {
        ("reid_gallery_images", gallery): 2,
        ("reid_jobs", "succeeded"): 1,
    }


def test_a_limited_keys_model_id_is_checked_before_it_is_looked_up(holder):
    assert_problem(holder("search", "lobby").http.get("/v1/models/a%00"), 422, "model's id")


def test_a_limit_holds_for_what_a_body_names(settings, holder, gallery):
    own = uuid4().hex
    user = holder("write", own)
    user.create_gallery(own)
    with closing(Database(settings.resolved_database_url)) as database:
        _, model_id = record_training(database, gallery)
    assert status_of(user.train, gallery) == 403
    assert status_of(user.train, own, activate_on=gallery) == 403
    assert status_of(user.evaluate, gallery) == 403
    assert status_of(user.verify, figure(0), figure(1), gallery=gallery) == 403
    assert status_of(user.verify, figure(0), figure(1), model_id=model_id) == 404
    assert status_of(user.switch, own, model_id) == 404
    assert user.verify(figure(0), figure(1), gallery=own).decision == "uncalibrated"


def test_a_shared_model_shows_a_limited_key_only_its_own_people(client, settings, holder, gallery):
    other = uuid4().hex
    enrol(client, gallery, [0])
    enrol(client, other, [1])
    with closing(Database(settings.resolved_database_url)) as database:
        _, shared = record_training(database, gallery, other, serve=True)
        job_id, own = record_training(database, gallery)
    user = holder("admin", gallery)
    assert [each.name for each in user.galleries()] == [gallery]
    assert [(job.id, job.galleries) for job in user.jobs()] == [(job_id, [gallery])]
    assert [model.id for model in user.models() if not model.builtin] == [shared, own]
    assert [person.identity for person in user.model(shared).people] == ["0"]
    assert len(client.model(shared).people) == 2
    assert_problem(user.http.get(f"/v1/models/{shared}/export"), 403, "not trained within")
    client.delete_gallery(other)
    assert [job.id for job in user.jobs()] == [job_id]
    client.delete_gallery(gallery)


def test_a_key_is_stored_hashed_and_ends_with_its_revocation(client, settings):
    key = client.create_key("desk", galleries="cafe\u0301")
    with Client(str(client.http.base_url), key.secret) as user:
        assert dict(user.rights()) == {"role": "search", "galleries": ["caf\u00e9"]}
        assert status_of(user.gallery, "cafe\u0301") == 404
        client.revoke_key(key.id)
        assert status_of(user.rights) == 401
    assert next(client.keys(newest_first=True)).revoked_at is not None
    assert status_of(client.revoke_key, key.secret) == 404
    assert status_of(client.create_key, "nothing", galleries=[]) == 422
    assert key.secret not in client.http.get("/v1/keys").text
    assert files_holding(settings.data_dir, key.secret.encode()) == []


@pytest.mark.only_on("postgresql")
def test_a_replica_refuses_its_own_key_file_once_that_is_revoked(new_database_url, tmp_path):
    settings = Settings(port=0, data_dir=tmp_path, database_url=new_database_url(), worker=False)
    with background_server(settings) as url, Client(url, find_api_key(settings)) as owner:
        [listed] = owner.keys()
        owner.revoke_key(listed.id)
        assert status_of(owner.rights) == 401


def test_a_trailing_slash_does_not_delete_a_gallery(client, http, gallery, path):
    assert_problem(http.delete(f"{path}/", follow_redirects=True), 404)
    assert client.gallery(gallery).name == gallery
