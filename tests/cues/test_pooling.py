import torch

from reidserve.cues.pooling import pool_bands

CELLS = torch.tensor([[1.0, 5], [2, 8]])[None, :, :, None]


def test_the_person_outweighs_the_background():
    mask = torch.tensor([[1.0, 0], [0, 1]]).repeat_interleave(4, 0).repeat_interleave(3, 1)
    torch.testing.assert_close(
        pool_bands(CELLS, mask[None], 2).ravel(), torch.tensor([1.0, 8]), atol=0.15, rtol=0
    )


def test_a_band_with_no_person_has_its_plain_mean():
    torch.testing.assert_close(
        pool_bands(CELLS, torch.zeros(1, 8, 6), 2).ravel(), torch.tensor([3.0, 5])
    )
