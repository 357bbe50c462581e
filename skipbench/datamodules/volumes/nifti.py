"""NIfTI files, brought to one orientation on reading and back to their own on writing."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel import orientations
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from skipbench.configs.errors import SkipbenchError

MAX_VOXELS = 2**30
MILLIMETRES = {"meter": 1000.0, "micron": 0.001}


@dataclass(frozen=True)
class Scan:
    """`values` is (channels, X, Y, Z), with the axes as near to right, anterior and superior as they go."""

    values: np.ndarray
    affine: np.ndarray
    spacing: tuple[float, ...]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise SkipbenchError(f"{path}: missing") from None
    except (ImageFileError, HeaderDataError, OSError, EOFError, zlib.error, ValueError, KeyError) as error:
        raise SkipbenchError(f"{path}: truncated, damaged or not NIfTI ({str(error).splitlines()[0]})") from None


def _open(path: Path) -> nib.Nifti1Image:
    image = nib.load(path)
    if not isinstance(image, nib.Nifti1Image):
        raise SkipbenchError(f"{path}: not a NIfTI file")
    return image


def read_scan(path: Path) -> Scan:
    with _reading(path):
        image = _open(path)
        shape = image.shape
        if math.prod(shape) > MAX_VOXELS:
            raise SkipbenchError(f"{path}: its header states {shape}, past the limit of {MAX_VOXELS:,} voxels")
        if len(shape) < 3 or min(shape) < 1:
            raise SkipbenchError(f"{path}: its shape is {shape}, and a scan needs three spatial axes")
        if image.get_data_dtype().kind not in "iuf":
            raise SkipbenchError(f"{path}: it holds {image.get_data_dtype()}, not real numbers")
        if not np.isfinite(image.affine).all() or not np.linalg.det(image.affine):
            raise SkipbenchError(f"{path}: its affine is degenerate, so its orientation and spacing are unknown")
        turn = orientations.io_orientation(image.affine)
        values = orientations.apply_orientation(image.get_fdata(dtype=np.float32).reshape(*shape[:3], -1), turn)
        affine = image.affine @ orientations.inv_ornt_aff(turn, shape[:3])
        affine[:3] *= MILLIMETRES.get(image.header.get_xyzt_units()[0], 1.0)
    spacing = tuple(float(f"{size:.5g}") for size in nib.affines.voxel_sizes(affine))
    return Scan(np.ascontiguousarray(np.moveaxis(values, -1, 0)), affine, spacing)


def write_mask(mask: np.ndarray, path: Path, like: Path | None, spacing: tuple[float, ...]) -> None:
    """Saves an (X, Y, Z) mask with the voxel order and the affine of the file `like`."""
    mask = mask.astype(np.uint8 if mask.max() < 256 else np.int32)
    if like is None:
        nib.save(nib.Nifti1Image(mask, np.diag([*spacing, 1.0])), path)
        return
    source = _open(like)
    back = orientations.ornt_transform(orientations.axcodes2ornt("RAS"), orientations.io_orientation(source.affine))
    image = type(source)(orientations.apply_orientation(mask, back), source.affine)
    image.header.set_xyzt_units(source.header.get_xyzt_units()[0])
    nib.save(image, path)
