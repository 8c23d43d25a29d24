"""Each compiled network against the torch one that was trained."""

import numpy as np
import torch

from reidserve.cues.networks.devices import best_device
from reidserve.cues.networks.fusion_net import MIRROR_SIZE
from reidserve.cues.networks.net_training import embed
from reidserve.cues.networks.onnx_graphs import compiled
from reidserve.datasets.synthetic import draw_person
from reidserve.imaging.foreground import Person, foreground, load_ddn
from reidserve.imaging.geometry import stack
from reidserve.imaging.tensors import network_input

CROPS = [draw_person(0, 0), draw_person(1, 1), draw_person(2, 0)]


def cosines(extractor, name, expected):
    ours = torch.from_numpy(extractor.extract(CROPS, len(CROPS), [name])[name])
    return torch.cosine_similarity(ours, expected.cpu())


def test_masks_agree(extractor):
    images = stack([*CROPS, 0 * CROPS[0]])
    np.testing.assert_allclose(
        foreground(extractor.networks.ddn(), images),
        foreground(Person(load_ddn()), images),
        atol=5e-3,
    )


@torch.no_grad()
def test_the_fusion_nets_feature_maps_agree(extractor):
    net = extractor.networks.fusion_net()
    images = network_input(stack([*CROPS, 0 * CROPS[0]], *net.SIZE))
    ours = compiled(net.trunk, (3, *net.SIZE))(images)
    torch.testing.assert_close(ours, net.trunk(images), atol=5e-3, rtol=1e-3)


def test_the_adapted_embedding_agrees(extractor):
    expected = embed(extractor.networks.adapted_net().to(best_device()), CROPS).feature()
    assert cosines(extractor, "adapted_embedding", expected).min() > 0.97


@torch.no_grad()
def test_the_fusion_cue_is_the_mean_of_two_views(extractor):
    net = extractor.networks.fusion_net()
    images, elf = net.inputs(stack(CROPS, *net.SIZE))
    mirrored = torch.from_numpy(stack([crop[:, ::-1] for crop in CROPS], *MIRROR_SIZE))
    expected = net(images, elf).feature() + net(mirrored, elf).feature()
    assert cosines(extractor, "fusion", expected).min() > 0.999
