import torch
from transformers import Dinov2Model

from reidserve.cues import dinov2
from reidserve.cues.weights import DINOV2_REPOSITORY, DINOV2_REVISION
from reidserve.datasets.synthetic import draw_person
from reidserve.imaging.geometry import stack
from reidserve.imaging.tensors import network_input


def test_tokens_agree_with_the_makers_implementation(extractor):
    crops = [draw_person(0, 0), draw_person(1, 1)]
    reference = Dinov2Model.from_pretrained(DINOV2_REPOSITORY, revision=DINOV2_REVISION)
    with torch.inference_mode():
        states = reference(network_input(stack(crops, 224, 84)), output_hidden_states=True)
    expected = states.hidden_states[1 : dinov2.LAYERS + 1]
    for ours, theirs in zip(extractor.networks.dinov2().tokens(crops), expected, strict=True):
        torch.testing.assert_close(ours, theirs[:, 1:], atol=1e-3, rtol=1e-3)
