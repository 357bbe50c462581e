"""Scores of one predicted mask, class by class, in the scan's own geometry."""

import math
import warnings
from typing import Any

import numpy as np
import torch

lazy from skipbench.bench.training.monai_parts import metrics

SCORES = ("dice", "surface_dice", "hd95")


def dice_by_class(predicted: np.ndarray, truth: np.ndarray, classes: int) -> np.ndarray:
    """Without the background. NaN for a class that is in neither mask."""
    overlap, *sizes = (
        np.bincount(each.ravel(), minlength=classes) for each in (truth[predicted == truth], predicted, truth)
    )
    with np.errstate(invalid="ignore"):
        return (2 * overlap / (sizes[0] + sizes[1]))[1:]


def score_mask(
    predicted: np.ndarray, truth: np.ndarray, classes: int, spacing: tuple[float, ...], tolerance: float
) -> dict[str, np.ndarray]:
    """A class in neither mask is not scored. In just one, it gets the worst scores: 0, 0 and the scan's diagonal."""
    dice = dice_by_class(predicted, truth, classes)
    surface = np.where(np.isnan(dice), np.nan, 0.0)
    distance = surface + math.hypot(*np.multiply(truth.shape, spacing))
    for index in np.flatnonzero(~np.isnan(dice)):
        found, true = (torch.from_numpy(mask == index + 1)[None, None] for mask in (predicted, truth))
        if found.any() and true.any():
            options: dict[str, Any] = {"include_background": True, "spacing": spacing}
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                surface[index] = metrics.compute_surface_dice(found, true, [tolerance], **options).item()
                distance[index] = metrics.compute_hausdorff_distance(found, true, percentile=95, **options).item()
    return dict(zip(SCORES, (dice, surface, distance), strict=True))


def mean_over_cases_then_classes(scores: torch.Tensor) -> float:
    """nnU-Net's order, on (cases, classes)."""
    return scores.nanmean(0).nanmean().item()
