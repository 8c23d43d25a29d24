import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from reidserve.datasets.synthetic import draw_person, png_bytes
from tests.api.helpers import enrol, figure

pytest_plugins = ["tests.cli.served"]


def test_what_an_ascii_terminal_cannot_show_is_printed_as_an_escape(user, site):
    enrol(user, site, [0], identity="Zoë")
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-c", "from reidserve.cli.main import main; main()", "galleries"]
    shown = subprocess.check_output([*command, "people", site], env=os.environ | plain)
    assert b"Zo\\xeb" in shown


def test_a_box_is_read_as_its_format_says(user, site, reid):
    enrol(user, site, [0, 1])
    Path("frame.png").write_bytes(png_bytes(np.pad(draw_person(1, 0), ((9, 9), (60, 9), (0, 0)))))
    Path("crop.png").write_bytes(figure(1))
    box = ("frame.png", "--box", "60,9,48,128")
    cut = reid("search", site, *box, "--box-format", "xywh", "--json", "--sheet", "sheet.png")
    assert json.loads(cut.out) == json.loads(reid("search", site, "crop.png", "--json").out)
    assert "xywh" in reid("search", site, *box, status=1).err


def test_a_mistyped_camera_gets_a_warning(user, site, reid):
    enrol(user, site, [0])
    assert "The cameras are: 0." in reid("galleries", "images", site, "--camera", "O").err


def test_a_name_that_the_terminal_could_not_decode_is_one_line(site, reid):
    assert "UTF-8 locale" in reid("galleries", "erase", site, "Zo\udcc3\udcab", status=1).err
