"""Pictures of scans: three slices each, bare and under their masks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from skipbench.bench.report.figures import STYLE, plain, save

# A title, a scan (X, Y, Z), its mask of classes, and the voxel size
SliceRow = tuple[str, np.ndarray, np.ndarray, tuple[float, ...]]

PLANES = ("sagittal", "coronal", "axial")
MAX_IN_LEGEND = 10


@rc_context(STYLE | {"axes.grid": False})
def draw_slices(
    title: str, rows: Sequence[SliceRow], values: Sequence[int], path: Path, through: np.ndarray | None = None
) -> None:
    """Each slice is the one that shows most of the labels, small ones above all, in the row's mask or in `through`."""
    colours = colormaps["tab10"](np.arange(-1, len(values) - 1) % 10, alpha=0.5)
    colours[0] = 0
    figure = Figure(figsize=(12, 2 * len(rows) + 0.9), layout="constrained")
    for (name, scan, mask, spacing), panels in zip(rows, figure.subplots(len(rows), 6, squeeze=False), strict=True):
        guide = mask if through is None else through
        rarity = np.append(0, np.bincount(guide.ravel())[1:].clip(min=1) ** -0.75)
        low, high = np.nanpercentile(scan, (0.5, 99.5))
        for axis, plane in enumerate(PLANES):
            across, up = (other for other in range(3) if other != axis)
            filled = (rarity[guide]).sum(axis=(across, up))
            index = filled.argmax() if filled.any() else len(filled) // 2
            layout = {"origin": "lower", "aspect": spacing[up] / spacing[across], "interpolation": "nearest"}
            for axes in panels[axis::3]:
                axes.imshow(scan.take(index, axis).T, cmap="gray", vmin=low, vmax=high, **layout)
                axes.set(xticks=[], yticks=[], xlabel=plane)
            panels[axis + 3].imshow(colours[mask.take(index, axis).T], **layout)
        panels[0].set_ylabel(plain(name[-24:]), size=9)
    keys = [Patch(color=colours[n], label=f"label {value}") for n, value in enumerate(values) if 0 < n <= MAX_IN_LEGEND]
    if keys:
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    figure.suptitle(plain(title), x=0.01, ha="left")
    save(figure, path)
