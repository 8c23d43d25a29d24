import asyncio
import threading

import pytest

from reidserve.api.request_pool import RequestPool
from tests.api.helpers import announce, assert_problem, enrol, eventually, ranked_ids, scrape

SEARCH = "/v1/galleries/{gallery}/search"
STAGES = ("receive", "wait", "decode", "describe", "shortlist", "read", "rank", "results")


def test_a_search_is_counted_by_route_and_by_stage(client, http, gallery):
    enrol(client, gallery, [0, 1, 2])
    before = scrape(http)
    ranked_ids(client, gallery)
    after = scrape(http)

    def rise(*key):
        return after[key] - before.get(key, 0)

    assert rise("reid_requests_total", "POST", SEARCH, "200") == 1
    assert {rise("reid_stage_seconds_count", SEARCH, stage) for stage in STAGES} == {1}
    staged = sum(rise("reid_stage_seconds_sum", SEARCH, stage) for stage in STAGES)
    assert 0 < staged < rise("reid_request_seconds_sum", "POST", SEARCH)
    assert after["reid_gallery_images", gallery] == 3


def test_an_upload_is_timed_by_stage(client, http, gallery):
    enrol(client, gallery, [0])
    route, figures = "/v1/galleries/{gallery}/images", scrape(http)
    for stage in ("receive", "wait", "decode", "describe", "store"):
        assert figures["reid_stage_seconds_sum", route, stage] > 0


def test_no_path_becomes_a_label_and_a_deleted_gallery_leaves_none(client, http, gallery, path):
    http.get(f"{path}/identities/Zelda")
    http.get("/Zelda")
    http.get("/console/Zelda")
    assert gallery in http.get("/metrics").text
    client.delete_gallery(gallery)
    text = http.get("/metrics").text
    assert 'route="/v1/galleries/{gallery}/identities/{name}",status="404"' in text
    assert "Zelda" not in text
    assert gallery not in text


def test_a_request_that_is_being_received_is_in_its_pool(http, path):
    def admitted():
        return scrape(http)["reid_queued_requests", "searches", "admitted"]

    with announce(http, f"{path}/search", 100):
        assert eventually(admitted) == 1
    assert eventually(lambda: admitted() == 0)


def test_work_beyond_a_pools_threads_is_waiting():
    async def crowd():
        pool, release = RequestPool(threads=2, length=10), threading.Event()
        runs = [asyncio.create_task(pool.run(release.wait)) for _ in range(5)]
        await asyncio.sleep(0)
        crowded = pool.waiting()
        release.set()
        await asyncio.gather(*runs)
        return crowded, pool.waiting()

    assert asyncio.run(crowd()) == (3, 0)


@pytest.mark.parametrize(
    ("offered", "kept"),
    [("req_7-a.b", True), ("", False), ("a b", False), ("a" * 129, False), ("reid_key", False)],
)
def test_a_sane_request_id_is_kept_and_another_is_replaced(stranger, offered, kept):
    response = stranger.get("/v1/galleries", headers={"X-Request-ID": offered})
    assert_problem(response, 401)
    assert response.json()["request_id"]
    assert (response.json()["request_id"] == offered) == kept
