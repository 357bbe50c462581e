"""A segmentation's error rate by distance to the nearest boundary between labels."""

import numpy as np
import torch
from scipy import ndimage

from skipbench.bench.probes.subject import IMAGES_PER_VOLUME, Finding, Refused, Subject, lines
from skipbench.bench.training.segmentation import Segmenter
from skipbench.configs.probes import Boundary

FARTHEST = 5


def errors_by_distance(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(wrong, all) voxels at 1, 2, ... voxels from another label. The last bin takes the rest."""
    faces = ndimage.generate_binary_structure(truth.ndim, 1)
    inside = ndimage.maximum_filter(truth, footprint=faces) == ndimage.minimum_filter(truth, footprint=faces)
    bins = np.minimum(ndimage.distance_transform_edt(inside).round().astype(int), FARTHEST - 1).ravel()
    return np.stack([np.bincount(bins, (predicted != truth).ravel(), FARTHEST), np.bincount(bins, None, FARTHEST)])


@torch.no_grad()
def measure(subject: Subject, spec: Boundary) -> Finding:
    if not isinstance(subject.task, Segmenter):
        raise Refused("it needs a segmentation task")
    subject.frozen()
    counts = np.zeros((2, FARTHEST))
    for image, reference in subject.held_out(spec.examples * IMAGES_PER_VOLUME):
        if (mask := subject.task.segment(image, reference.mask.shape)) is None:
            raise Refused("its predictions are not finite")
        counts += errors_by_distance(mask, reference.mask)
    wrong, every = counts
    rates = (wrong / every.clip(min=1)).tolist()
    panel = lines(
        f"voxels from another label ({FARTHEST}: or more)", "share of voxels wrong", range(1, FARTHEST + 1), {"": rates}
    )
    return Finding({"near": rates[0], "far": wrong[1:].sum() / max(1, every[1:].sum())}, [panel])
