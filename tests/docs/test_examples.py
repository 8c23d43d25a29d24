"""The examples of the README and the docs, run on drawn figures against a real server."""

import io
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from reidserve.client import Client
from tests.api.helpers import enrol, figure
from tests.cli.served import write_figures
from tests.detectors import photo
from tests.passers_by import write_video

pytest_plugins = ["tests.cli.served"]

ROOT = Path(__file__).parents[2]
DOCUMENTED_URL = re.compile(r"(http://)?(127\.0\.0\.1|localhost):8000")


def blocks(page, language):
    text = (ROOT / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def picture(person, camera):
    return Image.open(io.BytesIO(figure(person, camera)))


@pytest.fixture(autouse=True)
def _readers_folder(user, served, tmp_path):
    """The files that the examples name. Each page starts on a server without galleries."""
    for gallery in user.galleries():
        user.delete_gallery(gallery.name)
    crops = write_figures(tmp_path / "crops", ["Ada", "Ben", "007", "008"], cameras=(0, 1))
    shutil.make_archive("crops", "zip", crops)
    for name, person, camera in (("ada", 0, 2), ("ben", 1, 2), ("probe", 0, 3)):
        picture(person, camera).save(f"{name}.jpg")
    frame = Image.new("RGB", (640, 360), "grey")
    frame.paste(picture(0, 0).resize((64, 192)), (412, 96))
    frame.save("frame.jpg")
    Path("photo.jpg").write_bytes(photo(0))
    write_video(Path("door.mp4"), (0, 1, 0))
    Path("reid-data").mkdir()
    shutil.copy(served[1] / "api-key", "reid-data")


def with_real_ids(example, client):
    """The docs say image 17, confirmation 3, job 4 and model trained-1, for whatever one has."""
    newest = {"newest_first": True}
    for pattern, records in {
        r"(?<=[ =])17\b": lambda: client.images("lobby", identity="Ada"),
        r"(?<=undo lobby )3\b": lambda: client.confirmations("lobby", **newest),
        r"(?<=jobs (show|wait) )4\b": lambda: client.jobs(kind="train", **newest),
        r"\btrained-1\b": lambda: (m for m in client.models(**newest) if "trained-" in m.id),
    }.items():
        if re.search(pattern, example):
            example = re.sub(pattern, next(records()).id, example)
    return example


@pytest.mark.parametrize("page", ["docs/quick-start.md", "docs/cli.md"])
def test_commands(reid, user, page):
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(with_real_ids(line, user), comments=True)
        assert program == "reid"
        if arguments != ["serve"]:
            assert reid(*arguments).out, line
    assert user.gallery("lobby").previous_model_id is not None
    assert Path("answer.png").exists()


def test_python(user, capsys):
    exec("".join(blocks("docs/client.md", "python")), {})
    assert "404 not-found There is no gallery 'attic'." in capsys.readouterr().out
    assert user.gallery("lobby").image_count == 11
    assert user.gallery("lobby").model_id.startswith("trained-")


def test_the_clients_page_lists_every_method():
    listed = set(re.findall(r"`(\w+)(?:\(\))?`", (ROOT / "docs/client.md").read_text()))
    assert {name for name in dir(Client) if not name.startswith("_")} <= listed


def run_curl(example, url):
    """Run a block, failing on any refusal. The server is running already."""
    script = DOCUMENTED_URL.sub(url, re.sub(r"(?m)^reid serve.*$", "", example))
    assert set(re.findall(r"https?://[\w.:-]+", script)) == {url}, "an example names another host"
    strict = f"PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH\n"
    strict += 'curl() { command curl --noproxy "*" --fail-with-body "$@"; }\n'
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", strict + script], capture_output=True, text=True
    )
    assert done.returncode == 0, f"{example}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def test_curl_in_the_api_reference(user, served):
    first, *rest = blocks("docs/api.md", "sh")
    assert '"rank":1' in run_curl(first, served[0])
    enrol(user, "labelled", [0])
    definition = first.splitlines()[0]
    for example in rest:
        output = run_curl(f"{definition}\n{with_real_ids(example, user)}", served[0])
        assert output.startswith("{")
        assert '"error":"' not in output


def test_curl_in_the_readme(served):
    examples = "".join(block for block in blocks("README.md", "sh") if "curl" in block)
    if not examples:
        pytest.skip("the README has no curl example")
    for person, name in enumerate(re.findall(r"@([\w-]+\.(?:jpg|png))", examples)):
        if not Path(name).exists():
            picture(person, 0).save(name)
    assert "rank" in run_curl(examples, served[0])
