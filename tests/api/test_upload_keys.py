from concurrent.futures import ThreadPoolExecutor

from tests.api.helpers import figure, post


def test_a_key_is_stored_once_even_when_retries_overlap(http, path):
    def send(person):
        return post(http, f"{path}/images", *[figure(person)] * 2, upload_key="k").json()["items"]

    with ThreadPoolExecutor(2) as pool:
        receipts = [receipt for answer in pool.map(send, [1, 1]) for receipt in answer]
    [image_id] = {receipt["id"] for receipt in receipts}
    assert sum("existing" in receipt for receipt in receipts) == 3
    assert "other content" in send(2)[0]["error"]
    assert http.get(path).json()["image_count"] == 1
    found = http.post(f"{path}/images/lookup", json={"upload_keys": ["k", "new"]})
    assert found.json() == {"ids": {"k": image_id}}
