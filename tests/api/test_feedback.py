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


@pytest.mark.parametrize("order", [1, -1])
def test_undoing_every_move_of_a_person_restores_all_their_images(http, path, url, add, order):
    result, *probes = map(add, ["Zoë", "007", "007", "007"])
    moves = [post(http, url, result_id=result, image_id=each, move=True).json() for each in probes]
    assert people(http, path) == ["Zoë"] * 4
    for move in moves[::order]:
        assert http.delete(f"{url}/{move['id']}").status_code == 204
    assert people(http, path) == ["Zoë", "007", "007", "007"]


@pytest.mark.parametrize(
    ("steps", "restored"),
    [
        ("relabel", "007"),
        ("rename", "Ada"),
        ("merge", "Bo"),
        ("relabel enrol rename", "Ada"),
        ("relabel enrol merge", "Bo"),
        ("delete", None),
        ("erase", None),
        ("relabel erase", None),
    ],
)
def test_undoing_a_move_follows_what_became_of_the_person(http, path, url, add, steps, restored):
    result, probe, last, _ = map(add, ["Zoë", "007", "007", "Bo"])
    move = post(http, url, result_id=result, image_id=probe, move=True).json()
    image, person = f"{path}/images/{last}", f"{path}/identities/007"
    actions = {
        "relabel": lambda: http.patch(image, json={"identity": None}),
        "enrol": lambda: http.patch(image, json={"identity": "007"}),
        "rename": lambda: http.patch(person, json={"name": "Ada"}),
        "merge": lambda: http.patch(person, json={"name": "Bo"}),
        "delete": lambda: http.delete(image),
        "erase": lambda: http.delete(person),
    }
    for step in steps.split():
        assert actions[step]().is_success
    assert http.delete(f"{url}/{move['id']}").status_code == 204
    assert people(http, path)[1] == restored


def test_undoing_never_loses_later_work(http, path, url, add):
    result = add("")
    first, second = (
        post(http, url, result_id=result, image_id=add(name)).json() for name in ("Zoë", "")
    )
    assert people(http, path) == ["Zoë"] * 3
    assert_problem(http.delete(f"{url}/{first['id']}"), 409, f"Confirmation {second['id']}")
    http.patch(f"{path}/images/{second['probe_id']}", json={"identity": "007"})
    assert_problem(http.delete(f"{url}/{second['id']}"), 409, "relabelled")
