"""`reid import` against the raw upload call, on the same images and the same server.

    python benchmarks/cli_import.py viper.zip --images 300

The raw call is one request whose body is already in memory. The command is a process of its own,
so its time includes starting, listing, reading and hashing. The images are split into rounds in
which the two take turns at going first, so that a change in the machine's load falls on both.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from reidserve.api.server import background_server
from reidserve.client import Client
from reidserve.datasets.importing.batches import list_import
from reidserve.datasets.importing.sources import open_path
from reidserve.settings import Settings, find_api_key


def raw_seconds(client: Client, gallery: str, crops: Mapping[str, bytes]) -> float:
    client.create_gallery(gallery)
    parts = [("files", crop) for crop in crops.items()]
    start = time.perf_counter()
    client.http.post(f"/v1/galleries/{gallery}/images", files=parts).raise_for_status()
    return time.perf_counter() - start


def command_seconds(url: str, key: str, gallery: str, crops: Mapping[str, bytes]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in crops.items():
            Path(folder, name).write_bytes(content)
        reid = str(Path(sys.executable).with_name("reid"))
        command = [reid, "import", gallery, folder, "--url", url]
        start = time.perf_counter()
        subprocess.run(
            command, env=os.environ | {"REID_API_KEY": key}, check=True, capture_output=True
        )
        return time.perf_counter() - start


def measure(url: str, key: str, crops: list[tuple[str, bytes]], rounds: int) -> None:
    seconds = {"raw": 0.0, "command": 0.0}
    with Client(url, key) as client:
        raw_seconds(client, "warm-up", dict(crops[:8]))
        for turn in range(rounds):
            some = dict(crops[turn::rounds])
            for way in sorted(seconds, reverse=turn % 2 == 0):
                gallery = f"{way}-{turn}"
                if way == "raw":
                    seconds[way] += raw_seconds(client, gallery, some)
                else:
                    seconds[way] += command_seconds(url, key, gallery, some)
                if client.gallery(gallery).image_count != len(some):
                    sys.exit(f"The {way} upload did not store every image.")
    for way, total in seconds.items():
        print(f"{way}: {len(crops)} images in {total:.1f} s, {len(crops) / total:.1f} a second")
    print(f"reid import takes {seconds['command'] / seconds['raw']:.2f} times as long")


def main(
    path: Annotated[Path, typer.Argument(help="A folder or archive that `reid import` reads.")],
    images: Annotated[int, typer.Option(min=8, max=1000, help="How many to take.")] = 300,
    rounds: Annotated[int, typer.Option(min=1, max=8)] = 2,
) -> None:
    """Time both on a temporary server."""
    with open_path(path) as files:
        records = list_import(files).records[:images]
        crops = [
            (f"{at}-{each.filename}", files[each.path].read()) for at, each in enumerate(records)
        ]
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(host="127.0.0.1", port=0, data_dir=Path(folder), database_url=None)
        with background_server(settings) as url:
            measure(url, find_api_key(settings), crops, rounds)


if __name__ == "__main__":
    typer.run(main)
