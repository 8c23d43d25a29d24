import pytest

from tests.api.helpers import assert_problem, figure, listed, post


@pytest.fixture
def add(http, path):
    def upload(identity):
        return post(http, f"{path}/images", figure(1), identity=identity).json()["items"][0]["id"]

    return upload


@pytest.fixture
def url(path):
    return f"{path}/confirmations"


def people(http, path):
    return [image["identity"] for image in listed(http, f"{path}/images")]


@pytest.mark.parametrize("known", ["", "Zoë"])
def test_a_probe_is_stored_once_with_the_result_s_identity_and_undone(http, path, url, add, known):
    form = {"result_id": add(known), "camera": "door", "upload_key": "once"}
    done = post(http, url, figure(1, 1), **form).json()
    assert post(http, url, figure(1, 1), **form).json() == done
    assert done["identity"].startswith(known or "person-")
    assert people(http, path) == [done["identity"]] * 2
    assert listed(http, url) == [done]
    assert http.delete(f"{url}/{done['id']}").status_code == 204
    assert people(http, path) == [known or None]
    assert len(listed(http, f"{path}/identities")) == bool(known)
    assert_problem(http.delete(f"{url}/{done['id']}"), 404, "undone")


def test_a_refused_confirmation_stores_nothing(http, path, url, add):
    result = add("Zoë")
    assert_problem(post(http, url, figure(2), result_id=result, identity="007"), 409, "'Zoë'")
    assert_problem(post(http, url, figure(2), result_id="0"), 404, "no image")
    assert_problem(post(http, url, result_id=result, image_id=result), 422, "one image")
    assert people(http, path) == ["Zoë"]


@pytest.mark.parametrize("images", [1, 2])
def test_a_probe_leaves_another_identity_only_when_told_to(http, path, url, add, images):
    result, probe, *_ = map(add, ["Zoë", *["007"] * images])
    form = {"result_id": result, "image_id": probe}
    before = people(http, path)
    assert_problem(post(http, url, **form), 409, "move=true")
    done = post(http, url, **form, move=True).json()
    assert people(http, path) == ["Zoë", "Zoë", *before[2:]]
    http.delete(f"{url}/{done['id']}")
    assert people(http, path) == before


def test_undoing_never_loses_later_work(http, path, url, add):
    result = add("")
    first, second = (
        post(http, url, result_id=result, image_id=add(name)).json() for name in ("Zoë", "")
    )
    assert people(http, path) == ["Zoë"] * 3
    assert_problem(http.delete(f"{url}/{first['id']}"), 409, f"Confirmation {second['id']}")
    http.patch(f"{path}/images/{second['probe_id']}", json={"identity": "007"})
    assert_problem(http.delete(f"{url}/{second['id']}"), 409, "relabelled")
