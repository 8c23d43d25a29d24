import shutil

import numpy as np
import pytest
from PIL import Image

from reidserve.datasets.reading import open_dataset
from reidserve.datasets.synthetic import draw_person
from reidserve.errors import BadDatasetError


@pytest.fixture
def folder(tmp_path):
    for person, name in enumerate(("007", "Zoë")):
        (tmp_path / "people" / name).mkdir(parents=True)
        for shot in range(2):
            Image.fromarray(draw_person(person, shot)).save(
                tmp_path / "people" / name / f"{shot}.PNG"
            )
    (tmp_path / "people" / "007" / "cut.png").write_bytes(b"\x89PNG\r\n")
    (tmp_path / "people" / "Thumbs.db").write_bytes(b"")
    return tmp_path / "people"


@pytest.mark.parametrize("zipped", [False, True])
def test_a_folder_and_its_zip_read_alike(folder, zipped):
    if zipped:
        shutil.make_archive(folder, "zip", folder.parent, folder.name)
    with open_dataset(folder.with_suffix(".zip") if zipped else folder) as dataset:
        assert dataset.labels.person.tolist() == [0, 0, 1, 1]
        np.testing.assert_array_equal(dataset.crops[3], draw_person(1, 1))
        assert len(dataset.skipped) == 2
        assert "cut.png" in dataset.skipped[1]


def test_anything_else_is_refused(folder):
    with (
        pytest.raises(BadDatasetError, match="neither a folder nor a zip"),
        open_dataset(folder / "Thumbs.db"),
    ):
        pass


@pytest.mark.parametrize(("archive", "people"), [("viper.zip", 632), ("prid450s.zip", 450)])
def test_real_archives(shared_data, archive, people):
    with open_dataset(shared_data / archive) as dataset:
        pairs = set(zip(dataset.labels.person, dataset.labels.camera, strict=True))
        assert len(pairs) == len(dataset.crops) == 2 * people
