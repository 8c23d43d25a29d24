"""`reid demo`: upload, search, train and search again, on drawn figures."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import track
from typer import Option

from reidserve.cli.display.progress_bar import progress_bar
from reidserve.cli.display.search_results import print_answer
from reidserve.client import Answer, Client
from reidserve.settings import find_api_key, read_settings

_TRAINING, _WATCHED = "labelled", "lobby"
_PROBE_CAMERA, _GALLERY_CAMERA = 0, 1
_ROWS_SHOWN = 3


def demo(
    people: Annotated[
        int, Option(min=8, max=1000, help="How many figures to train on, and to search.")
    ] = 60,
) -> None:
    """Try upload, training and search on synthetic figures, with a temporary server."""
    from reidserve.api.server import background_server

    console = Console(highlight=False)
    console.print(
        "The people here are [bold]synthetic[/]: drawn figures under two made-up cameras."
    )
    with tempfile.TemporaryDirectory(prefix="reid-demo-") as folder:
        settings = read_settings(host="127.0.0.1", port=0, data_dir=Path(folder))
        # Whatever the environment says, the demo must never write to a real database.
        settings = settings.model_copy(update={"database_url": None})
        with background_server(settings) as url, Client(url, find_api_key(settings)) as client:
            _tour(console, client, people)
    console.print(
        "\nDrawn figures say nothing of the accuracy on real people. "
        "For your own images, run [bold]reid serve[/] and then [bold]reid import[/]."
    )


def _tour(console: Console, client: Client, people: int) -> None:
    watched, labelled = range(people), range(people, 2 * people)

    console.rule(f"1. Upload {people} people, as camera {_GALLERY_CAMERA} saw them")
    console.print(f"POST /v1/galleries/{_WATCHED}/images", style="dim")
    with console.status("Uploading. The first run also fetches weights and compiles kernels."):
        _upload(client, _WATCHED, watched, _GALLERY_CAMERA)

    console.rule(f"2. Search for each, as camera {_PROBE_CAMERA} saw them")
    before = _search_all(console, client, watched)

    console.rule(f"3. Train on {people} other people, whom both cameras saw")
    console.print("POST /v1/models", style="dim")
    with console.status("Uploading"):
        for camera in (_PROBE_CAMERA, _GALLERY_CAMERA):
            _upload(client, _TRAINING, labelled, camera)
    with progress_bar() as progress:
        job = client.wait(client.train([_TRAINING], activate_on=[_WATCHED]), progress)
    console.print(f"Model {job.model_id} now serves the gallery.")

    console.rule("4. Search again")
    after = _search_all(console, client, watched)

    console.rule("5. Someone always comes first, so ask for the decision")
    for who, person in (("is enrolled", watched[0]), ("is a stranger", 2 * people)):
        console.print(f"\n[bold]{_name(person)} {who}.")
        print_answer(_search(client, person))
    console.print(f"\n[bold]Right at rank 1: {before:.0%} before training, {after:.0%} after.")


def _name(person: int) -> str:
    return f"figure-{person:03}"


def _files(people: Sequence[int], camera: int) -> dict[str, bytes]:
    from reidserve.datasets.synthetic import draw_person, png_bytes

    return {f"{_name(person)}.png": png_bytes(draw_person(person, camera)) for person in people}


def _upload(client: Client, gallery: str, people: Sequence[int], camera: int) -> None:
    client.create_gallery(gallery)
    names = [_name(person) for person in people]
    client.upload(gallery, _files(people, camera), identity=names, camera=str(camera))


def _search(client: Client, person: int) -> Answer:
    return client.search(_WATCHED, _files([person], _PROBE_CAMERA), top_k=_ROWS_SHOWN)


def _search_all(console: Console, client: Client, people: Sequence[int]) -> float:
    """Probe with each person, and return the share that ranked first."""
    console.print(f"POST /v1/galleries/{_WATCHED}/search", style="dim")
    right = sum(
        _search(client, person).results[0].identity == _name(person)
        for person in track(people, "Searching", console=console, transient=True)
    )
    console.print(f"{right} of {len(people)} probes found their person first.")
    return right / len(people)
