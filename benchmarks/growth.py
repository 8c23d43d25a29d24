"""The space that retraining leaves in use, and what deleting a large gallery costs uploads.

python -m benchmarks.growth [--people 100] [--images 100000]
"""

import argparse
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.speed.filling import fill
from reidserve.api.server import background_server
from reidserve.client import Client
from reidserve.datasets.synthetic import draw_person, png_bytes
from reidserve.settings import Settings, find_api_key

RETRAINS, UPLOADS_AT_REST = 8, 100


def megabytes_in_use(folder: Path) -> float:
    """The database without its free pages, and the saved indexes."""
    with closing(sqlite3.connect(folder / "reid.db")) as database:
        pages, free, size = (
            database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
    return ((pages - free) * size + sum(f.stat().st_size for f in folder.glob("indexes/*"))) / 1e6


def enrol(client: Client, gallery: str, people: range) -> None:
    client.create_gallery(gallery)
    for camera in (0, 1):
        files = {f"{person}.png": png_bytes(draw_person(person, camera)) for person in people}
        client.upload(gallery, files, identity=list(map(str, people)), camera=str(camera))


def retraining(client: Client, folder: Path, people: int) -> None:
    """A person is added before each training, so that no two models are alike."""
    enrol(client, "lobby", range(people))
    sizes = []
    for person in range(people, people + RETRAINS):
        enrol(client, "lobby", range(person, person + 1))
        client.wait(client.train("lobby", activate_on="lobby", force=True))
        sizes.append(megabytes_in_use(folder))
    for model in list(client.models()):
        if not model.builtin and model.id != client.gallery("lobby").model_id:
            client.delete_model(model.id)
    left = megabytes_in_use(folder)
    print(
        f"In use after one training {sizes[0]:.1f} MB, after {RETRAINS} {sizes[-1]:.1f} MB, and "
        f"without the unused models {left:.1f} MB: {left / sizes[0]:.2f} times the first"
    )


def deleting(client: Client, folder: Path, images: int) -> None:
    crop = png_bytes(draw_person(0, 0))
    enrol(client, "large", range(10))
    fill(folder, "large", images, [crop])
    client.search("large", crop)  # It waits for the index.
    client.create_gallery("other")

    def upload() -> float:
        start = perf_counter()
        client.upload("other", {"a.png": crop})
        return 1000 * (perf_counter() - start)

    at_rest, beside = [upload() for _ in range(UPLOADS_AT_REST)], []
    start = perf_counter()
    with ThreadPoolExecutor(1) as pool, closing(sqlite3.connect(folder / "reid.db")) as database:
        deletion = pool.submit(client.delete_gallery, "large")
        while not deletion.done() or database.execute("SELECT 1 FROM pending_wipes").fetchall():
            beside.append(upload())
        deletion.result()
    print(f"{images:,} images were deleted and wiped in {perf_counter() - start:.0f} s")
    for name, share in (("median", 50), ("99th percentile", 99), ("slowest", 100)):
        rest, busy = (np.percentile(each, share) for each in (at_rest, beside))
        print(f"Uploads' {name}: {rest:.0f} ms at rest, {busy:.0f} ms beside, {busy / rest:.1f}×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--people", type=int, default=100, help="0 leaves retraining out")
    parser.add_argument("--images", type=int, default=100_000, help="0 leaves deleting out")
    arguments = parser.parse_args()
    for measure, size in ((retraining, arguments.people), (deleting, arguments.images)):
        if not size:
            continue
        with tempfile.TemporaryDirectory() as folder:
            settings = Settings(port=0, data_dir=Path(folder), database_url=None)
            with background_server(settings) as url, Client(url, find_api_key(settings)) as client:
                measure(client, Path(folder), size)


if __name__ == "__main__":
    main()
