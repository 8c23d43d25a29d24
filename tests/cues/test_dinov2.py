import pytest
import torch
from torch.nn import functional
from transformers import Dinov2Model

from reidserve.cues import dinov2
from reidserve.cues.weights import DINOV2_REPOSITORY, DINOV2_REVISION, dinov2_file
from reidserve.datasets.synthetic import draw_person
from reidserve.imaging.geometry import stack
from reidserve.imaging.tensors import network_input


@pytest.mark.parametrize(("rounded", "error"), [(False, 1e-3), (True, 0.15)])
def test_tokens_agree_with_the_makers_implementation(rounded, error):
    crop = draw_person(0, 0)
    reference = Dinov2Model.from_pretrained(DINOV2_REPOSITORY, revision=DINOV2_REVISION)
    with torch.inference_mode():
        states = reference(network_input(stack([crop], 224, 84)), output_hidden_states=True)
    layers = states.hidden_states[1 : dinov2.LAYERS + 1]
    expected = torch.cat([functional.layer_norm(each[:, 1:], (384,)) for each in layers], dim=2)
    ours = dinov2.Dinov2(dinov2_file(None), rounded).tokens(crop).flatten(1, 2)
    assert (ours - expected).norm() < error * expected.norm()
