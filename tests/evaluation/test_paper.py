from dataclasses import replace

import pytest

from reidserve.cues.networks.weights import Sources
from reidserve.errors import BadDatasetError
from reidserve.evaluation.paper import study
from reidserve.evaluation.paper.document import write_document
from reidserve.matching.learning.admm import Learner
from reidserve.matching.presets import preset
from reidserve.progress import silent
from tests.drawn import drawn_dataset

PAPER = replace(preset("paper", Sources(research_weights=False)), learner=Learner(rounds=3))


def test_a_study_writes_every_table_and_figure_and_resumes(extractor, tmp_path):
    dataset = replace(drawn_dataset(32), name="VIPeR")
    study.run_study(dataset, PAPER, extractor, 1, tmp_path, silent)
    study.run_study(dataset, PAPER, None, 1, tmp_path, silent)
    page = write_document(study.read_results(tmp_path), tmp_path).read_text()
    assert all(f"## Table {number}" in page for number in (3, 4, 5, 6))
    assert "(67.21)" in page
    assert "nan" not in page
    assert sorted(file.name for file in tmp_path.glob("*.svg")) == [
        f"figure-{number}.svg" for number in range(5, 10)
    ]


def test_other_data_sets_are_sent_to_evaluate(extractor, tmp_path):
    with pytest.raises(BadDatasetError, match="reid evaluate"):
        study.run_study(drawn_dataset(4), PAPER, extractor, 1, tmp_path, silent)
