"""Lone searches do not queue behind bulk work."""

import threading
from concurrent.futures import ThreadPoolExecutor

from reidserve.cues import extractor
from reidserve.host import priority
from tests.api.helpers import enrol, figure, post


def test_search_and_verify_answer_while_batches_and_uploads_hold_all_their_threads(
    client, http, gallery, path, settings, monkeypatch
):
    enrol(client, gallery, [0, 1])
    describing, release = threading.Semaphore(0), threading.Event()
    start, compute = extractor.Extractor._start, extractor._compute

    def counted(*arguments):
        describing.release()
        return start(*arguments)

    def held_if_bulk(*arguments):
        if priority.is_bulk():
            release.wait()
        return compute(*arguments)

    monkeypatch.setattr(extractor.Extractor, "_start", counted)
    monkeypatch.setattr(extractor, "_compute", held_if_bulk)
    calls = ["search/batch"] * settings.search_threads + ["images"] * settings.upload_threads
    with ThreadPoolExecutor(len(calls)) as clients:
        bulk = [clients.submit(post, http, f"{path}/{c}", figure(2), figure(3)) for c in calls]
        try:
            assert all(describing.acquire(timeout=120) for _ in calls)
            for url, count in ((f"{path}/search", 1), ("/v1/verify", 2)):
                assert http.post(url, files=[("files", figure(0))] * count, timeout=120).is_success
            assert not any(each.done() for each in bulk)
        finally:
            release.set()
        assert all(each.result().is_success for each in bulk)
