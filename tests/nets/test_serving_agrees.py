"""Each network as it is served, against the torch one that was trained."""

from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from reidserve.cues.networks.fusion_net import MIRROR_SIZE
from reidserve.cues.networks.table import ADAPTED_DINOV2, DDN, FAST_TRANSFORMER, FUSION_NET
from reidserve.datasets.synthetic import draw_person
from reidserve.imaging.geometry import stack
from reidserve.nets import cuda
from reidserve.nets.adapted_dinov2 import AdaptedDinov2
from reidserve.nets.ddn import foreground, load_ddn
from reidserve.nets.fusion_net import FusionNet
from reidserve.nets.person_transformer import PersonTransformer
from tests.cues.golden import on_torch

CROPS = [draw_person(0, 0), draw_person(1, 1), draw_person(2, 0)]
INPUTS = SimpleNamespace(crops=CROPS, masks=np.ones((3, 128, 48), np.float32))


@pytest.fixture(params=["ONNX Runtime", "torch"])
def networks(request, extractor):
    with on_torch() if request.param == "torch" else nullcontext(extractor) as chosen:
        yield chosen.networks


def cosine(networks, network, expected):
    ours = torch.from_numpy(networks.loaded(network)(INPUTS)["embedding"])
    return torch.cosine_similarity(ours, expected).min()


def test_masks_agree(networks):
    images = stack([*CROPS, 0 * CROPS[0]])
    masks = networks.loaded(DDN)(SimpleNamespace(crops=images))["masks"]
    np.testing.assert_allclose(masks, foreground(load_ddn(), images), atol=5e-3)


@pytest.mark.parametrize(
    ("kind", "network"), [(AdaptedDinov2, ADAPTED_DINOV2), (PersonTransformer, FAST_TRANSFORMER)]
)
@torch.no_grad()
def test_a_transformers_embedding_agrees(networks, kind, network):
    net = kind.trained(networks.weights(network))
    expected = net(*net.inputs(stack(CROPS, *net.SIZE))).feature()
    assert cosine(networks, network, expected) > 0.97


@torch.no_grad()
def test_the_fusion_cue_is_the_mean_of_two_views(networks):
    net = FusionNet.trained(networks.weights(FUSION_NET))
    images, elf = net.inputs(stack(CROPS, *net.SIZE))
    mirrored = torch.from_numpy(stack(CROPS, *MIRROR_SIZE)).flip(2)
    expected = net(images, elf).feature() + net(mirrored, elf).feature()
    assert cosine(networks, FUSION_NET, expected) > 0.9999


def test_a_gpu_that_torch_cannot_compute_on_is_passed_over(monkeypatch, caplog):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    assert cuda.best_device.__wrapped__().type == "cpu"
    assert "no kernel image" in caplog.text
