import pytest

from tests.api.helpers import assert_problem, figure, post


def verify(http, people, **fields):
    shots = (figure(person, 0, shot) for shot, person in enumerate(people))
    return post(http, "/v1/verify", *shots, **fields)


def test_the_built_in_model_scores_but_does_not_decide(http, gallery):
    same, other = verify(http, [1, 1]).json(), verify(http, [1, 2], gallery=gallery).json()
    assert same["score"] > other["score"]
    assert same["decision"] == "uncalibrated"
    assert same["probability"] is same["threshold"] is None


@pytest.mark.parametrize(
    ("people", "fields", "status", "cause"),
    [
        ([1], {}, 422, "two files"),
        ([1, 2, 3], {}, 422, "two files"),
        ([1, 2], {"false_match_rate": "5"}, 422, "false_match_rate"),
        ([1, 2], {"false_match_rate": "nan"}, 422, "false_match_rate"),
        ([1, 2], {"gallery": "a", "model_id": "b"}, 422, "either gallery or model_id"),
        ([1, 2], {"model_id": "absent"}, 404, "no model"),
    ],
)
def test_a_bad_request_names_its_cause(http, people, fields, status, cause):
    assert_problem(verify(http, people, **fields), status, cause)
