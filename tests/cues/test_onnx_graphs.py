import pytest
import torch

from reidserve.datasets.synthetic import draw_person
from reidserve.imaging.foreground import hog_input, load_ddn
from reidserve.imaging.geometry import stack
from reidserve.imaging.tensors import network_input

CROPS = [draw_person(0, 0), draw_person(1, 1), 0 * draw_person(2, 0)]


@pytest.mark.parametrize("name", ["ddn", "fusion"])
@torch.no_grad()
def test_a_compiled_net_agrees_with_torch(extractor, name):
    networks = extractor.networks
    if name == "ddn":
        fast, plain, images = networks.ddn(), load_ddn(), hog_input(stack(CROPS))
    else:
        fast, plain = networks.fusion().trunk, networks.fusion().net.trunk
        images = network_input(stack(CROPS, 192, 96))
    for ours, expected in zip(fast(images), plain(images), strict=True):
        torch.testing.assert_close(ours, expected, atol=5e-3, rtol=1e-3)
