"""A track's score, computed again from a record's stored predictions."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from skipbench.bench.report.records import label_dtype, unpack
from skipbench.bench.training.mask_scores import dice_by_class, mean_over_cases_then_classes
from skipbench.configs.data import Generated
from skipbench.configs.tracks import Track
from skipbench.datamodules import build_datamodule

# A record must not be able to keep a checker busy for hours.
MAX_VALUES_TO_GENERATE = 200_000_000


def targets_at_hand(track: Track, data_dir: Path | str | None) -> list[Any] | None:
    """Never a download, and never a user's own data or code."""
    if not track.data.public or (isinstance(track.data, Generated) and track.data.values > MAX_VALUES_TO_GENERATE):
        return None
    data = build_datamodule(track, 1, 0, data_dir)
    if not data.is_at_hand():
        return None
    data.setup()
    return [target for _, target in data.test_dataloader()]


def rescore(predictions: str, track: Track, targets: list[Any]) -> float:
    if track.shape.head == "label":
        labels = torch.cat(targets).numpy()
        return 100 * float((_unpacked(predictions, len(labels), label_dtype(track.data.classes)) == labels).mean())
    sizes = [reference.mask.size for reference in targets]
    masks = np.split(_unpacked(predictions, sum(sizes), "u1"), np.cumsum(sizes)[:-1])
    dice = [
        dice_by_class(mask, each.mask.ravel(), track.data.classes) for mask, each in zip(masks, targets, strict=True)
    ]
    return mean_over_cases_then_classes(torch.from_numpy(np.stack(dice)))


def _unpacked(predictions: str, count: int, dtype: str) -> np.ndarray:
    size = count * np.dtype(dtype).itemsize
    content = unpack(predictions, size)
    if len(content) != size:
        raise ValueError(f"expected {count:,} of them")
    return np.frombuffer(content, dtype)
