"""Accuracy on real images: split 0 of VIPeR, with 316 test people."""

import numpy as np
import pytest

from reidserve.cues.networks.weights import Sources
from reidserve.datasets.reading import open_dataset
from reidserve.evaluation.described import Described
from reidserve.evaluation.ranking import rank_gallery
from reidserve.matching.builtin import BUILTIN, GENERIC
from reidserve.matching.presets import preset
from reidserve.progress import silent

DEFAULT = preset("default", Sources())


@pytest.fixture(scope="module")
def viper(shared_data, extractor):
    descriptors = DEFAULT.descriptors | BUILTIN[GENERIC]().reduction.descriptors
    with open_dataset(shared_data / "viper.zip") as dataset:
        return Described.of(dataset, descriptors, extractor, silent)


def rank1(viper, matcher):
    orders = rank_gallery(matcher, *viper.test_vectors(viper.split(0), matcher))
    found = [order[0] == probe for probe, order in enumerate(orders)]
    assert len(found) == 316
    return np.mean(found)


def test_the_built_in_model_keeps_its_accuracy(viper):
    assert rank1(viper, BUILTIN[GENERIC]()) >= 0.42


def test_the_default_preset_keeps_its_accuracy(viper):
    assert rank1(viper, viper.train(viper.split(0), DEFAULT).matcher) >= 0.73
