"""A look at a set of scans, or at one file, before anything is trained on it."""

from pathlib import Path
from typing import Any

import numpy as np

from skipbench.bench.report.slices import SliceRow, draw_slices
from skipbench.configs.data import Hippocampus, Phantoms
from skipbench.configs.places import data_folder
from skipbench.datamodules.volumes.hippocampus import load_hippocampus
from skipbench.datamodules.volumes.listing import stem
from skipbench.datamodules.volumes.nifti import read_scan
from skipbench.datamodules.volumes.phantoms import load_phantoms
from skipbench.datamodules.volumes.scans import load_scans

CASES_DRAWN = 4


def check_data(source: str | Path, picture: Path, data_dir: Path | None = None) -> dict[str, Any]:
    """Draws slices into `picture` and returns a summary. Any fault in the scans raises, as it would in a run."""
    path = Path(source)
    if stem(path) != path.name:
        return _check_file(path, picture)
    if source == "phantoms":
        found = load_phantoms(Phantoms())
    else:
        found = load_hippocampus(Hippocampus(), data_folder(data_dir)) if source == "hippocampus" else load_scans(path)
    volumes = [member.volume for member in found.members]
    drawn = [(each.name, each.volume) for each in found.members[:: max(1, len(volumes) // CASES_DRAWN)][:CASES_DRAWN]]
    rows: list[SliceRow] = [
        (name, volume.array("image")[0], found.classes(volume, volume.array("mask")), volume.spacing)
        for name, volume in drawn
    ]
    draw_slices(f"{path.name}{' (generated)' * (source == 'phantoms')}: first channel", rows, found.values, picture)
    voxels, cases = dict.fromkeys(found.values, 0), dict.fromkeys(found.values, 0)
    for volume in volumes:
        for value, count in zip(volume.values, volume.voxels, strict=True):
            voxels[value] += count
            cases[value] += 1
    return {
        "cases": {split: len(members) for split, members in found.splits.items()},
        "subjects": {split: len({member.subject for member in members}) for split, members in found.splits.items()},
        "channels": volumes[0].channels,
        "voxels": _span([volume.grid for volume in volumes]),
        "voxel size in mm": _span([volume.spacing for volume in volumes]),
        "trained at, in mm": found.spacing.tolist(),
        "percent of voxels by label": {
            value: round(100 * count / sum(voxels.values()), 3) for value, count in voxels.items()
        },
        "cases by label": cases,
        "fingerprint": found.fingerprint,
    }


def _span(sizes: list[Any]) -> dict[str, list[float]]:
    return {"least": np.min(sizes, axis=0).tolist(), "most": np.max(sizes, axis=0).tolist()}


def _check_file(path: Path, picture: Path) -> dict[str, Any]:
    scan = read_scan(path)
    image, known = scan.values[0], scan.values[np.isfinite(scan.values)]
    draw_slices(path.name, [("first channel", image, np.zeros(image.shape, np.uint8), scan.spacing)], [0], picture)
    return {
        "channels": len(scan.values),
        "voxels": list(image.shape),
        "voxel size in mm": list(scan.spacing),
        "range": [float(known.min()), float(known.max())] if known.size else [],
        "NaN or infinite": scan.values.size - known.size,
    }
