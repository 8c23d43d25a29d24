import pytest

from tests.api.helpers import assert_problem, enrol, figure, post


def test_each_probe_gets_the_answer_that_it_would_get_alone(client, http, gallery, path):
    enrol(client, gallery, range(4), camera=0)
    enrol(client, gallery, range(4), camera=1)
    probes, fields = [figure(2, 1), b"", figure(0, 1)], {"top_k": 3, "camera": "1"}
    first, bad, last = post(http, f"{path}/search/batch", *probes, **fields).json()["items"]
    assert bad["answer"] is None
    assert "empty" in bad["error"]
    for item, probe, person in [(first, probes[0], "2"), (last, probes[2], "0")]:
        alone = post(http, f"{path}/search", probe, **fields).json()
        results = item["answer"]["results"]
        assert item["error"] is None
        assert item["answer"].keys() == alone.keys()
        assert results[0]["identity"] == person
        assert [each["camera"] for each in results] == ["1"] * 3
        scores = [each["score"] for each in alone["results"]]
        assert [each["score"] for each in results] == pytest.approx(scores, abs=0.05)


def test_each_box_of_a_frame_is_a_probe(client, gallery):
    enrol(client, gallery, [0])
    whole, tiny = client.search_batch(gallery, figure(0), boxes=[(0, 0, 40, 100), (0, 0, 2, 2)])
    assert len(whole.answer.results) == 1
    assert "The box" in tiny.error


def test_a_batch_of_bad_files_is_answered(http, path):
    [item] = post(http, f"{path}/search/batch", b"text").json()["items"]
    assert "not an image" in item["error"]


def test_what_refuses_a_whole_batch(http, path):
    url = f"{path}/search/batch"
    assert_problem(post(http, url, *[figure(0)] * 3, top_k=100), 413, "REID_MAX_BATCH_RESULTS")
    assert_problem(post(http, url, figure(0), top_k=101), 422, "REID_MAX_TOP_K")
    assert_problem(post(http, url, top_k=1), 422, "files")
    assert_problem(post(http, "/v1/galleries/absent/search/batch", b""), 404, "no gallery")
