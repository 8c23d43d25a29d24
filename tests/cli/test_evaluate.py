import json

import pytest
from PIL import Image
from typer.testing import CliRunner

from reidserve.cli.main import build_cli
from reidserve.datasets.synthetic import draw_person
from reidserve.errors import ReidError


def evaluate(*arguments):
    return CliRunner().invoke(
        build_cli(), ["evaluate", *map(str, arguments)], catch_exceptions=False
    )


def test_evaluate_prints_a_table_and_writes_both_files(tmp_path):
    for camera, name in enumerate(("cam_a", "cam_b")):
        (tmp_path / name).mkdir()
        for person in range(10):
            Image.fromarray(draw_person(person, camera)).save(
                tmp_path / name / f"{person:03}_0.bmp"
            )
    figures, page = tmp_path / "figures.json", tmp_path / "report.html"
    result = evaluate(tmp_path, "--splits", 2, "--json", figures, "--html", page)
    report = json.loads(figures.read_text())
    assert (report["dataset"], report["method"], report["probes"]) == ("VIPeR", "default", 5)
    rank1 = f"{100 * report['results']['as served']['mean']['cmc'][0]:.1f}"
    assert rank1 in result.stdout
    assert rank1 in page.read_text()


def test_an_unknown_preset_is_refused_with_the_choices(tmp_path):
    with pytest.raises(ReidError, match="not one of default, paper"):
        evaluate(tmp_path, "--preset", "best")


def test_an_output_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    with pytest.raises(ReidError, match="folder does not exist"):
        evaluate(tmp_path, "--json", tmp_path / "missing" / "figures.json")
