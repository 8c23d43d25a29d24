"""Which build of torch `make` installs, with a stand-in for pip that notes its arguments."""

import shutil
import subprocess
from pathlib import Path

import pytest

MAKEFILE = Path(__file__).parents[2] / "Makefile"

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


def pip_calls(folder, target, index_answers=True):
    for name in ("pyproject.toml", "requirements-dev.txt"):
        (folder / name).touch()
    pip = folder / ".venv" / "bin" / "pip"
    pip.parent.mkdir(parents=True)
    status = 0 if index_answers else 1
    pip.write_text(
        f'#!/bin/sh\necho "$@" >> calls\ncase "$*" in *--index-url*) exit {status}; esac\n'
    )
    pip.chmod(0o700)
    subprocess.run(["make", "--file", MAKEFILE, "PYTHON=true", target], cwd=folder, check=True)
    return (folder / "calls").read_text().splitlines()


@pytest.mark.parametrize("index_answers", [True, False])
def test_the_cpu_build_is_tried_once_and_the_install_goes_on(tmp_path, index_answers):
    torch, rest = pip_calls(tmp_path, ".venv/installed", index_answers)
    assert "/whl/cpu --constraint requirements-dev.txt torch" in " ".join(torch.split())
    assert "--retries 0" in torch
    assert "--editable" in rest


def test_cuda_replaces_the_cpu_build(tmp_path):
    *_, removal, install = pip_calls(tmp_path, "cuda")
    assert removal.startswith("uninstall")
    assert install == "install --requirement requirements-dev.txt"
