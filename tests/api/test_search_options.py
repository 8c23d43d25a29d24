import pytest

from tests.api.helpers import assert_problem, enrol, figure, post


def found(http, path, *contents, **fields):
    return post(http, f"{path}/search", *contents, **fields).json()["results"]


def test_a_stored_image_ranks_the_others(client, http, gallery, path):
    probe, *others = enrol(client, gallery, range(3))
    results = found(http, path, image_id=probe)
    assert sorted(result["image_id"] for result in results) == sorted(others)
    http.delete(f"{path}/images/{probe}")
    assert [each["image_id"] for each in found(http, path, figure(0))] == [
        each["image_id"] for each in results
    ]
    assert_problem(post(http, f"{path}/search", image_id=probe), 404, "no image")
    assert_problem(post(http, f"{path}/search", figure(0), image_id=probe), 422, "either")


def test_metadata_filters_follow_changes(http, path):
    metadata = ['{"a.\\"b": 2, "bag": true}', '{"a.\\"b": "2", "bag": true}', ""]
    receipts = post(http, f"{path}/images", *map(figure, range(3)), metadata=metadata).json()
    ids = [receipt["id"] for receipt in receipts["items"]]

    def kept(wanted):
        return {each["image_id"] for each in found(http, path, image_id=ids[2], metadata=wanted)}

    assert kept('{"bag": true}') == set(ids[:2])
    assert kept('{"bag": true, "a.\\"b": 2.0}') == {ids[0]}
    assert kept('{"bag": 1}') == set()
    http.patch(f"{path}/images/{ids[0]}", json={"metadata": None})
    assert kept('{"bag": true}') == {ids[1]}


def test_explaining_leaves_the_ranking_as_it_is(client, http, gallery, path):
    probe, *_ = enrol(client, gallery, range(4))
    explained = found(http, path, image_id=probe, explain=True)
    assert [each | {"explanation": None} for each in explained] == found(http, path, image_id=probe)
    for result in explained:
        assert sum(map(abs, result["explanation"]["regions"].values())) == pytest.approx(1, 1e-3)
        assert result["explanation"]["ranks"]
