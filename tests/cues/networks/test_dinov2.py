from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn import functional
from transformers import Dinov2Model

from reidserve.cues.networks import dinov2
from reidserve.cues.networks.pixels import network_input
from reidserve.cues.networks.table import DINOV2
from reidserve.cues.networks.weights import DINOV2_REPOSITORY, DINOV2_REVISION
from reidserve.datasets.synthetic import draw_person
from reidserve.nets.eager import eagerly

CROPS = [draw_person(0, 0), draw_person(1, 1)]


@pytest.fixture(scope="module")
@torch.no_grad()
def expected():
    reference = Dinov2Model.from_pretrained(DINOV2_REPOSITORY, revision=DINOV2_REVISION)
    images = torch.from_numpy(network_input(CROPS, *dinov2.SIZE))
    states = reference(images, output_hidden_states=True).hidden_states
    return torch.stack(states[1 : dinov2.LAYERS + 1], dim=2)


def test_tokens_agree_with_the_makers_implementation(expected, extractor):
    arrays = dinov2.read(extractor.networks.weights(DINOV2).file)
    parameters = {name: torch.from_numpy(array) for name, array in arrays.items()}
    layers = dinov2.layers(eagerly, torch.from_numpy(dinov2.patches(CROPS)), parameters)
    assert (torch.stack(list(layers), dim=2) - expected).norm() < 1e-3 * expected.norm()


def test_the_cue_is_near_the_mean_of_each_bands_normalised_tokens(expected, extractor):
    means = functional.layer_norm(expected[:, 1:], (384,)).unflatten(1, (8, -1)).mean(2).flatten(1)
    inputs = SimpleNamespace(crops=CROPS, masks=np.ones((2, 128, 48), np.float32))
    ours = extractor.networks.loaded(DINOV2)(inputs)["bands"]
    assert (torch.from_numpy(ours) - means).norm() < 0.1 * means.norm()
