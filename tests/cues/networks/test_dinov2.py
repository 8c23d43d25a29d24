import pytest
import torch
from torch.nn import functional
from transformers import Dinov2Model

from reidserve.cues.networks import dinov2
from reidserve.cues.networks.operations import Eager
from reidserve.cues.networks.weights import DINOV2_REPOSITORY, DINOV2_REVISION, dinov2_file
from reidserve.datasets.synthetic import draw_person
from reidserve.imaging.geometry import stack
from reidserve.imaging.tensors import network_input

CROPS = [draw_person(0, 0), draw_person(1, 1)]
IMAGES = torch.from_numpy(stack(CROPS, *dinov2.SIZE))


@pytest.fixture(scope="module")
@torch.no_grad()
def expected():
    reference = Dinov2Model.from_pretrained(DINOV2_REPOSITORY, revision=DINOV2_REVISION)
    states = reference(network_input(IMAGES), output_hidden_states=True).hidden_states
    return torch.stack(states[1 : dinov2.LAYERS + 1], dim=2)


def test_tokens_agree_with_the_makers_implementation(expected):
    layers = dinov2.layers(Eager(), dinov2.patches(IMAGES), dinov2.read(dinov2_file(None)))
    assert (torch.stack(list(layers), dim=2) - expected).norm() < 1e-3 * expected.norm()


def test_the_cue_is_near_the_mean_of_each_bands_normalised_tokens(expected, extractor):
    means = functional.layer_norm(expected[:, 1:], (384,)).unflatten(1, (8, -1)).mean(2).flatten(1)
    ours = extractor.networks.dinov2()(CROPS, torch.ones(2, 128, 48)).bands
    assert (torch.from_numpy(ours) - means).norm() < 0.1 * means.norm()
