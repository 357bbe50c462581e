"""The scores a run can report, and how a claim reads each."""

from dataclasses import dataclass

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Metric:
    label: str
    unit: str
    digits: int
    margin: float | None
    higher_is_better: bool = True
    # A ratio: its margin is a factor, and it is compared in logs.
    in_logs: bool = False
    # The same for every seed, so it needs no interval.
    counted: bool = False
    # In the unit of the track's score, whose margin it takes.
    like_score: bool = False


METRICS = {
    "accuracy": Metric("accuracy", "points", 2, margin=1.0),
    "loss": Metric("loss", "", 3, margin=None, higher_is_better=False),
    "dice": Metric("Dice", "", 4, margin=0.01),
    "surface_dice": Metric("surface Dice", "", 4, margin=0.01),
    "hd95": Metric("HD95", "mm", 2, margin=None, higher_is_better=False),
    "psnr": Metric("PSNR", "dB", 2, margin=0.1),
    "ssim": Metric("SSIM", "", 4, margin=0.01),
    "bicubic_psnr": Metric("bicubic's PSNR", "dB", 2, margin=None),
    "bicubic_ssim": Metric("bicubic's SSIM", "", 4, margin=None),
}


def metric(name: str) -> Metric:
    """`name` is a split and a score, such as `test_accuracy`."""
    return METRICS[name.partition("_")[2]]


def metric_label(name: str) -> str:
    split = name.partition("_")[0]
    return f"{'validation' if split == 'val' else split} {metric(name).label}"
