"""Prepared volumes on disk. They are memory-mapped, so a set may be larger than memory."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from skipbench.configs.base import digest
from skipbench.configs.places import cache_folder
from skipbench.datamodules.base import random_state

# Part of every key: raise it when preparation changes.
VERSION = 1
LANDMARKS_PER_CLASS = 500
# Mapping a small array costs more than cutting a patch from it, so these stay in memory.
MAX_HELD_BYTES, MAX_HELD_ARRAYS = 500_000, 1000

# An image (channels, X, Y, Z), its mask (X, Y, Z) and the voxel size in millimetres
Raw = tuple[np.ndarray, np.ndarray, tuple[float, ...]]


class Volume:
    """One prepared case. Its mask holds indices into `values`, the label values that this case has."""

    def __init__(self, folder: Path) -> None:
        facts = json.loads((folder / "facts.json").read_bytes())
        self.folder = folder
        self.channels: int = facts["channels"]
        self.grid: tuple[int, ...] = tuple(facts["grid"])
        self.spacing: tuple[float, ...] = tuple(facts["spacing"])
        self.values: list[int] = facts["values"]
        self.voxels: list[int] = facts["voxels"]
        self.image_digest: str = facts["image_digest"]
        self.mask_digest: str = facts["mask_digest"]

    def array(self, name: str) -> np.ndarray:
        path = self.folder / f"{name}.npy"
        return _held(path) if path.stat().st_size <= MAX_HELD_BYTES else np.load(path, mmap_mode="r")


@lru_cache(MAX_HELD_ARRAYS)
def _held(path: Path) -> np.ndarray:
    array = np.load(path)
    array.flags.writeable = False
    return array


def prepared(key: object, make: Callable[[], Raw]) -> Volume:
    folder = cache_folder() / digest([VERSION, key])
    if not folder.is_dir():
        raw = make()
        # Scans are private: the folders here are for their owner alone.
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=folder.parent))
        try:
            _write(scratch, *raw)
            scratch.rename(folder)
        except OSError:
            # Another process may have finished the same case first.
            if not folder.is_dir():
                raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return Volume(folder)


def file_digest(path: Path) -> str:
    """Of the content, which is read again only when the file has been touched."""
    status = path.stat()
    state = digest([str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns])
    memo = cache_folder() / "digests" / state
    if memo.is_file() and (known := memo.read_text()):
        return known
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    memo.parent.mkdir(parents=True, exist_ok=True)
    memo.write_text(found)
    return found


def _write(folder: Path, image: np.ndarray, mask: np.ndarray, spacing: tuple[float, ...]) -> None:
    values, voxels = np.unique(mask, return_counts=True)
    facts = {
        "channels": len(image),
        "grid": mask.shape,
        "spacing": spacing,
        "values": [int(value) for value in values],
        "voxels": voxels.tolist(),
        # Of the voxels and not the file, so that the same scan saved another way is the same scan.
        "image_digest": hashlib.sha256(np.ascontiguousarray(image, "<f4").data).hexdigest(),
        "mask_digest": hashlib.sha256(np.ascontiguousarray(mask, "<i4").data).hexdigest(),
    }
    # Voxels of each class to centre a patch on, equally many for small classes as for large ones.
    random = random_state("landmarks")
    landmarks = [random.choice(np.flatnonzero(mask == value), LANDMARKS_PER_CLASS) for value in values if value]
    np.save(folder / "landmarks.npy", np.array(landmarks, np.int64).ravel())
    np.save(folder / "mask.npy", np.searchsorted(values, mask).astype(np.uint8))
    for channel in image:
        _standardise(channel)
    np.save(folder / "image.npy", image)
    (folder / "facts.json").write_text(json.dumps(facts))


def _standardise(channel: np.ndarray) -> None:
    """In place, each scan by itself, since MRI has no absolute scale. Missing voxels become the darkest."""
    known = np.isfinite(channel)
    channel[~known] = channel.min(where=known, initial=np.inf)
    channel -= channel.mean(dtype=np.float64)
    channel /= channel.std(dtype=np.float64) or 1
