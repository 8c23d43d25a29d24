import importlib
import re

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from reidserve.nets.ddn import PARTS, foreground, hog_input, load_ddn
from reidserve.resources import MODELS
from tests import crops


@pytest.fixture(scope="module")
def net():
    return load_ddn()


def test_masks_are_probabilities_even_on_extreme_crops(net):
    masks = foreground(net, crops.extreme())
    assert (masks.shape, masks.dtype) == ((8, 128, 48), np.float32)
    assert ((masks >= 0) & (masks <= 1)).all()


def test_a_mask_does_not_depend_on_its_batch(net):
    images = np.concatenate([crops.varied(), crops.extreme()])
    alone = np.concatenate([foreground(net, image[None]) for image in images])
    assert_allclose(foreground(net, images), alone, atol=1e-4)


def test_a_drawn_figure_is_told_from_its_background(net):
    masks = foreground(net, crops.figures(8))
    assert masks[:, 35:60, 20:28].mean() > 0.9
    assert masks[:, :15, :6].mean() < 0.1


def test_the_mask_follows_the_figure(net):
    images = crops.figures(8)
    left, right = (foreground(net, np.roll(images, x, axis=2)).sum(axis=1) for x in (-4, 4))
    moved = (right @ np.arange(48)) / right.sum(axis=1) - (left @ np.arange(48)) / left.sum(axis=1)
    assert np.median(moved) == pytest.approx(8, abs=2)


@torch.inference_mode()
def test_upper_clothes_lie_above_lower_clothes(net):
    parts = net(hog_input(crops.figures(8))).parts.softmax(dim=1).sum(dim=(0, 3))
    rows = dict(zip(PARTS, parts @ torch.arange(64.0) / parts.sum(dim=1), strict=True))
    assert rows["hair"] < rows["upper clothes"] < rows["lower clothes"] < rows["shoes"]


@torch.inference_mode()
def test_hidden_legs_are_found_and_filled_in(net):
    images = crops.figures(8)
    covered = images.copy()
    covered[:, 92:] = (120, 110, 100)
    truth, seen = hog_input(images), hog_input(covered)
    occlusion, completed, _ = net(seen)
    assert occlusion[..., 48:, 8:16].sigmoid().mean() > 0.5
    assert occlusion[..., :40, :].sigmoid().mean() < 0.1
    before, after = ((x - truth)[..., 46:, :].square().mean() for x in (seen, completed))
    assert after < before


def test_held_out_photos_are_segmented_better_than_by_a_mean_mask(
    net, shared_data, monkeypatch, capsys
):
    monkeypatch.syspath_prepend(MODELS / "recipes")
    recipe = importlib.import_module("train_ddn")
    monkeypatch.setattr(recipe, "VIEWS", 1)
    split = recipe.ccp.read_split(shared_data / "ccp.zip")
    recipe.report(net, split.test, split.train)
    figures = re.findall(r"IoU ([\d.]+), mean mask ([\d.]+)", capsys.readouterr().out)
    assert len(figures) == 2
    for learned, fixed in figures:
        assert float(learned) > max(0.8, float(fixed))
