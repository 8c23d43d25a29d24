"""The tables of sizes in docs/deployment.md, as Markdown.

    python -m benchmarks.sizing [--images 4000]

It measures the bytes that an image takes in both databases and in a backup. All else is arithmetic
on those and on the first table of docs/speed.md, so run it again when that changes.
"""

import argparse
import io
import tempfile
from collections.abc import Callable
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from PIL import Image

from reidserve.arrays import Halves
from reidserve.cues.extractor import Extractor
from reidserve.datasets.records import ImageLabels
from reidserve.matching.learning.training import train
from reidserve.matching.presets import preset
from reidserve.settings import read_settings
from reidserve.storage.backups.copying import back_up
from reidserve.storage.engine.database import Database
from reidserve.storage.galleries import descriptors, galleries, images
from reidserve.storage.models import models
from reidserve.storage.tables import now
from tests.drawn import drawn_dataset
from tests.postgres import running_cluster

_SPEED = Path(__file__).parents[1] / "docs" / "speed.md"
_MEASURED = (0, 1_000, 10_000, 100_000, 1_000_000)
"""The galleries in its columns."""

_SIZES = (10**6, 10**7, 10**8)
_PEOPLE = 160
"""Enough for descriptors of full length, without the built-in model's."""

_BATCH = 64
_BYTES = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    "postgresql": "SELECT pg_database_size(current_database())",
}


def fill(
    database: Database, files: list[bytes], vectors: Halves, reduction: str, count: int
) -> float:
    """The bytes that an image adds, with a camera, a time, and a name for each ten."""

    def size() -> int:
        with database.reading() as connection:
            return connection.scalar(sa.text(_BYTES[connection.dialect.name]))

    def labels(number: int) -> ImageLabels:
        return ImageLabels(identity=f"person {number // 10}", camera="door", captured_at=now())

    database.migrate()
    with database.writing() as connection:
        models.add(connection, "model", {})
        gallery = galleries.create(connection, "lobby", "model")
    before, described = size(), enumerate(islice(cycle(zip(files, vectors, strict=True)), count))
    while batch := list(islice(described, _BATCH)):
        new = [images.NewImage(f"{n}.jpg", "image/jpeg", file, labels(n)) for n, (file, _) in batch]
        with database.writing() as connection:
            ids = images.add(connection, gallery, new)
            descriptors.add(connection, reduction, ids, np.stack([row for _, (_, row) in batch]))
    return (size() - before) / count


def measure(name: str, count: int, new_url: Callable[[], str]) -> dict[str, float]:
    sources, drawn = read_settings().sources, drawn_dataset(_PEOPLE)
    extractor, crops, files = Extractor(sources), drawn.crops[:_BATCH], []
    matcher = train(drawn, preset(name, sources), extractor).matcher
    vectors = matcher.describe(crops, extractor)
    for crop in crops:
        Image.fromarray(crop).save(file := io.BytesIO(), "JPEG", quality=95)
        files.append(file.getvalue())
    found = {"File": np.mean([len(each) for each in files]), "Descriptor": vectors[0].nbytes}
    with tempfile.TemporaryDirectory() as folder, Path(folder, "backup").open("wb") as sink:
        for kind, url in {"SQLite": f"sqlite:///{folder}/db", "PostgreSQL": new_url()}.items():
            with closing(Database(url)) as database:
                found[kind] = fill(database, files, vectors, matcher.reduction_id, count)
                if not database.is_sqlite:
                    back_up(database, sink)
        return found | {"Backup": sink.tell() / count}


def speed(figure: str, name: str) -> dict[int, float]:
    """A row of the table, by the gallery's size."""
    lines = _SPEED.read_text().splitlines()
    row = next(line for line in lines if line.startswith(f"| {figure} | `{name}` |"))
    cells = zip(_MEASURED, row.replace(",", "").split("|")[3:-1], strict=True)
    return {size: float(cell) for size, cell in cells if cell.strip()}


def extended(figure: str, name: str, size: int) -> float:
    """On the straight line through the two largest galleries."""
    *_, (small, low), (large, high) = speed(figure, name).items()
    return high + (high - low) * (size - large) / (large - small)


def estimates(name: str, image_bytes: float, size: int) -> dict[str, float]:
    return {
        "PostgreSQL, GB": size * image_bytes / 1e9,
        "Memory of a server with its worker, GB": extended("Peak memory, GB", name, size),
        "Search of one gallery, ms": extended("Search p50, ms", name, size),
        "Start with no saved index, minutes": extended("Start-up, s", name, size) / 60,
        "Uploading all, hours": size / speed("Upload, images a second", name)[10**6] / 3600,
        "Model switch, hours": extended("Model switch, s", name, size) / 3600,
    }


def print_rows(*rows: list[str]) -> None:
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("|", " | ".join(row), "|")
    print()


def rounded(number: float) -> str:
    return f"{float(f'{number:.2g}'):,g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=4000)
    count = parser.parse_args().images
    with running_cluster() as cluster:
        found = {name: measure(name, count, cluster.new_database) for name in ("default", "fast")}
    print_rows(
        ["Bytes an image", *found["default"]],
        *([f"`{name}`", *(f"{n:,.0f}" for n in each.values())] for name, each in found.items()),
    )
    worked_out = {
        name: [estimates(name, each["PostgreSQL"], size) for size in _SIZES]
        for name, each in found.items()
    }
    print_rows(
        ["Estimate", "Preset", *(f"{size:,}" for size in _SIZES)],
        *(
            [figure, f"`{name}`", *(rounded(each[figure]) for each in columns)]
            for figure in worked_out["default"][0]
            for name, columns in worked_out.items()
        ),
    )


if __name__ == "__main__":
    main()
