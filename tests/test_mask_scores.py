import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import tiny_unet
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist

import skipbench
from skipbench.bench.training.mask_scores import mean_over_cases_then_classes, score_mask
from skipbench.bench.training.monai_parts import losses, metrics

pytestmark = pytest.mark.filterwarnings("ignore")


def blobs(seed):
    field = ndimage.gaussian_filter(np.random.RandomState(seed).normal(size=(12, 10, 8)), 1.2)
    return np.digitize(field, np.quantile(field, [0.7, 0.9])).astype(np.uint8)


def one_hot(mask):
    return F.one_hot(torch.from_numpy(mask).long(), 3).movedim(-1, 0)[None]


def surface(mask, spacing):
    padded = np.pad(mask, 1)
    buried = np.all([np.roll(padded, step, axis) for axis in range(3) for step in (1, -1)], axis=0)
    return np.argwhere(padded & ~buried) * spacing


@given(seed=st.integers(0, 10_000), spacing=st.sampled_from([(1.0, 1.0, 1.0), (0.6, 1.0, 3.0)]))
def test_scores_equal_a_direct_computation_and_monais(seed, spacing):
    predicted, truth = blobs(seed), blobs(seed + 1)
    scores = score_mask(predicted, truth, 3, spacing, 1.1)
    for label in (1, 2):
        found, true = predicted == label, truth == label
        distances = cdist(surface(found, spacing), surface(true, spacing))
        there, back = distances.min(1), distances.min(0)
        direct = {
            "dice": 2 * (found & true).sum() / (found.sum() + true.sum()),
            "surface_dice": (np.concatenate([there, back]) <= 1.1).mean(),
            "hd95": max(np.percentile(there, 95), np.percentile(back, 95)),
        }
        assert {name: values[label - 1] for name, values in scores.items()} == pytest.approx(direct, rel=1e-5)
    pair = one_hot(predicted), one_hot(truth)
    assert scores["dice"] == pytest.approx(metrics.DiceMetric(include_background=False)(*pair)[0].numpy())
    assert scores["surface_dice"] == pytest.approx(
        metrics.SurfaceDiceMetric([1.1, 1.1])(*pair, spacing=spacing)[0].numpy()
    )
    assert scores["hd95"] == pytest.approx(
        metrics.HausdorffDistanceMetric(percentile=95)(*pair, spacing=spacing)[0].numpy()
    )


def test_empty_masks():
    some, none = blobs(0).clip(max=1), np.zeros((12, 10, 8), np.uint8)
    for pair in ((some, none), (none, some)):
        scores = score_mask(*pair, 3, (1.0, 2.0, 0.5), 1)
        assert [scores[name][0] for name in ("dice", "surface_dice", "hd95")] == [
            0,
            0,
            pytest.approx(np.linalg.norm([12, 20, 4])),
        ]
        assert all(np.isnan(values[1]) for values in scores.values())
        assert metrics.DiceMetric(include_background=False, ignore_empty=False)(*map(one_hot, pair))[0, 0] == 0


def test_the_mean_is_over_cases_and_then_classes():
    assert mean_over_cases_then_classes(
        torch.tensor([[1.0, 0.2], [0.8, torch.nan], [0.6, torch.nan]])
    ) == pytest.approx(0.5)


def test_the_loss_is_monais_dice_plus_cross_entropy():
    torch.manual_seed(0)
    logits, target = torch.randn(2, 6, 5, 4, 3), torch.randint(6, (2, 5, 4, 3))
    reference = losses.DiceCELoss(include_background=False, to_onehot_y=True, softmax=True)(logits, target[:, None])
    torch.testing.assert_close(skipbench.build_task(tiny_unet()).loss(logits, target), reference)
