import subprocess
import sys

import pytest

from reidserve.cli.main import main


def test_help_lists_the_commands_and_loads_nothing_heavy():
    script = """
import sys
from reidserve.cli.main import build_cli
build_cli()(["--help"], standalone_mode=False)
print(sorted({"faiss", "numba", "sqlalchemy", "torch"} & sys.modules.keys()))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert all(command in output for command in ("serve", "demo", "evaluate", "import", "models"))
    assert output.endswith("[]\n")


def test_serving_does_not_import_the_client():
    script = """
import sys
from reidserve.cli.main import main
main(["serve", "--help"])
print(sorted({"httpx", "reidserve.client"} & sys.modules.keys()))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "--port" in output
    assert output.endswith("[]\n")


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("REID_MAX_FILES", "many"),
        ("REID_DATABASE_URL", "reid.db"),
        ("REID_DATABASE_URL", "sqlite:///absent/reid.db"),
    ],
)
def test_a_bad_setting_is_one_line_that_names_it(monkeypatch, tmp_path, variable, value):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(variable, value)
    monkeypatch.setattr(sys, "argv", ["reid", "serve", "--port", "0", "--data-dir", "data"])
    with pytest.raises(SystemExit, match=rf"^error: [^\n]*{variable}[^\n]*\Z"):
        main()
