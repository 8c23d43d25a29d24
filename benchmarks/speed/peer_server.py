"""What a user would otherwise write: OSNet behind FastAPI, with a NumPy search in memory."""

import asyncio
import timeit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
import uvicorn
from fastapi import FastAPI, Form, UploadFile
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.speed import peer_networks
from benchmarks.speed.peer_networks import CORES, Network
from reidserve.arrays import Floats

_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255
_BATCHES = (1, 2, 4, 8)
_SEARCHED_ON_ALL_CORES = 100_000
"""Below this many images, BLAS's threads cost the network more than they save the search."""


class Peer:
    def __init__(self, network: Network, capacity: int) -> None:
        self.threads = CORES
        """For a lone search."""
        self.batch = 1
        """How many of an upload's images the network takes at once."""
        self._network = network
        self._vectors = np.empty((capacity, 512), np.float32)
        self._identities: list[str | None] = []
        self._distances = np.zeros((0, 0), np.float32)

    @property
    def gallery(self) -> Floats:
        return self._vectors[: len(self._identities)]

    def tune(self) -> dict[str, int]:
        """Take the threads for a lone search and the batch for uploads that are fastest here."""
        images = np.random.default_rng(0).standard_normal((max(_BATCHES), 256, 128, 3), np.float32)

        def seconds(count: int, threads: int) -> float:
            times = timeit.repeat(
                lambda: self._network(images[:count], threads), number=1, repeat=3 + 8 // count
            )
            return min(times) / count

        self.threads = min((1, CORES), key=lambda threads: seconds(1, threads))
        self.batch = min(_BATCHES, key=lambda count: seconds(count, 1))
        return {"threads": self.threads, "batch": self.batch}

    def embed(self, files: list[UploadFile], threads: int) -> Floats:
        size, smooth = (128, 256), Image.Resampling.BILINEAR
        crops = [Image.open(each.file).convert("RGB").resize(size, smooth) for each in files]
        vectors = self._network((np.array(crops, np.float32) - _MEAN) / _DEVIATION, threads)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def add(self, vectors: Floats, identities: list[str] | list[None]) -> range:
        start = len(self._identities)
        self._vectors[start : start + len(vectors)] = vectors
        self._identities += identities
        return range(start, len(self._identities))

    def resize(self, size: int, real: int) -> None:
        """Keep the first `real` images, and pad them to `size`."""
        from benchmarks.padding import mixed  # Here, so that its imports do not slow the start.

        del self._identities[real:]
        for batch in mixed(self.gallery[:, None], size - real):
            self.add(batch[:, 0], [None] * len(batch))
        threadpool_limits(CORES if size >= _SEARCHED_ON_ALL_CORES else 1, "blas")

    def prepare_reranking(self) -> None:
        self._distances = _distances(self.gallery, self.gallery)

    def search(self, file: UploadFile, top_k: int, rerank: bool, threads: int) -> list[Any]:
        probe = self.embed([file], threads)
        if rerank:
            re_ranking = peer_networks.torchreid_module("rerank").re_ranking
            distances = _distances(probe, self.gallery), _distances(probe, probe), self._distances
            scores = -re_ranking(*distances)[0]
        else:
            scores = self.gallery @ probe[0]
        best = np.argpartition(scores, -top_k)[-top_k:]
        return [
            {"image_id": str(n), "identity": self._identities[n], "score": float(scores[n])}
            for n in best[np.argsort(-scores[best])]
        ]


def _distances(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.sqrt(np.maximum(2 - 2 * left @ right.T, 0)))


def create_app(peer: Peer) -> FastAPI:
    """Uploads and concurrent searches have a core each."""
    app = FastAPI()
    alone, shared = ThreadPoolExecutor(1), ThreadPoolExecutor(CORES)
    searching = 0

    @app.get("/readyz")
    async def ready() -> None:
        """The network is loaded before the port opens."""

    @app.post("/tune")
    def tune() -> dict[str, int]:
        return alone.submit(peer.tune).result()

    app.post("/resize")(peer.resize)
    app.post("/prepare-reranking")(peer.prepare_reranking)

    @app.post("/v1/galleries/speed/images")
    async def upload(files: list[UploadFile], identity: Annotated[list[str], Form()]) -> Any:
        batches = (files[at : at + peer.batch] for at in range(0, len(files), peer.batch))
        work = (asyncio.wrap_future(shared.submit(peer.embed, batch, 1)) for batch in batches)
        ids = peer.add(np.concatenate(await asyncio.gather(*work)), identity)
        return {"items": [{"id": str(each)} for each in ids]}

    @app.post("/v1/galleries/speed/search")
    async def search(
        files: UploadFile, top_k: Annotated[int, Form()], rerank: Annotated[bool, Form()] = False
    ) -> Any:
        nonlocal searching
        pool, threads = (shared, 1) if searching else (alone, peer.threads)
        searching += 1
        try:
            results = pool.submit(peer.search, files, top_k, rerank, threads)
            return {"results": await asyncio.wrap_future(results)}
        finally:
            searching -= 1

    return app


def main(
    port: Annotated[int, typer.Option()],
    capacity: Annotated[int, typer.Option(help="The most images that it will hold.")],
    network: Annotated[Path, typer.Option(help="An ONNX or TorchScript file.")],
) -> None:
    app = create_app(Peer(peer_networks.load(network), capacity))
    uvicorn.run(app, port=port, loop="uvloop", http="httptools", access_log=False)


if __name__ == "__main__":
    typer.run(main)
