"""Training patches. Cropping, resampling to the set's spacing, rotating, zooming and mirroring are one gather."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from scipy.spatial.transform import Rotation
from torch import Tensor

from skipbench.configs.tracks import Segmentation
from skipbench.datamodules.volumes.cache import Volume
from skipbench.datamodules.volumes.sets import VolumeSet

# The other patches keep their voxels sharp, as the scans are at test time.
WARPED_SHARE = 0.3


@dataclass(frozen=True)
class View:
    volume: Volume
    # The patch's centre in the volume's voxels, and the matrix from patch offsets to offsets there.
    centre: np.ndarray
    matrix: np.ndarray
    gain: np.ndarray
    offset: np.ndarray


def draw_view(volumes: VolumeSet, volume: Volume, task: Segmentation, patch: tuple[int, ...], seed: int) -> View:
    random = np.random.RandomState(seed)
    step = volumes.spacing / volume.spacing
    extent = step * patch
    # A patch stays inside a larger volume, and a smaller volume stays inside the patch.
    slack = volume.grid - extent
    low, high = np.minimum(slack, 0), np.maximum(slack, 0)
    corner = random.uniform(low - 0.5, high + 0.5)
    landmarks = volume.array("landmarks")
    if random.rand() < task.foreground and len(landmarks):
        corner = np.unravel_index(landmarks[random.randint(len(landmarks))], volume.grid) - extent / 2
    centre = np.clip(corner, low, high).round() + (extent - 1) / 2
    turn = np.eye(3)
    if random.rand() < WARPED_SHARE:
        angles = random.uniform(-task.rotation, task.rotation, 3)
        turn = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() * (1 + random.uniform(-1, 1) * task.zoom)
    mirrored = [-1 if axis in task.mirror and random.rand() < 0.5 else 1 for axis in range(3)]
    # Turned in millimetres, so that anisotropic voxels do not shear.
    matrix = (turn * volumes.spacing * mirrored) / np.array(volume.spacing)[:, None]
    gain, offset = random.uniform(-task.contrast, task.contrast, (2, volume.channels, 1, 1, 1))
    return View(volume, centre, matrix, 1 + gain, offset)


def render(
    volumes: VolumeSet, views: list[View], patch: tuple[int, ...], device: torch.device
) -> tuple[Tensor, Tensor]:
    """Images (N, C, *patch) and masks (N, *patch). Outside a volume both are zero."""
    images, masks = zip(*[_render(volumes, view, np.array(patch), device) for view in views], strict=True)
    return torch.cat(images), torch.cat(masks)[:, 0].long()


def _render(volumes: VolumeSet, view: View, patch: np.ndarray, device: torch.device) -> tuple[Tensor, Tensor]:
    half = (patch - 1) / 2
    if np.array_equal(np.abs(view.matrix), np.eye(3)):
        # Most patches lie on the volume's own voxels, and need no interpolation.
        image, mask = _read_box(volumes, view, (view.centre - half).round().astype(int), patch, device)
        mirrored = [2 + axis for axis in range(3) if view.matrix[axis, axis] < 0]
        return image.flip(mirrored), mask.flip(mirrored)
    reach = np.abs(view.matrix) @ half + 1
    corner, box = np.floor(view.centre - reach).astype(int), np.ceil(2 * reach).astype(int) + 1
    image, mask = _read_box(volumes, view, corner, box, device)
    # grid_sample wants coordinates from -1 to 1, with the last axis first.
    scale = 2 / (box - 1)
    affine = np.column_stack(
        [(view.matrix * half * scale[:, None])[::-1, ::-1], ((view.centre - corner) * scale - 1)[::-1]]
    )
    grid = F.affine_grid(torch.from_numpy(affine[None]).float().to(device, non_blocking=True), [1, 1, *patch], True)
    labels = F.grid_sample(mask.float(), grid, "nearest", align_corners=True)
    return F.grid_sample(image, grid, align_corners=True), labels.byte()


def _read_box(
    volumes: VolumeSet, view: View, corner: np.ndarray, box: np.ndarray, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Only this part of the volume is read from disk."""
    image, mask = np.zeros((1, view.volume.channels, *box), np.float32), np.zeros((1, 1, *box), np.uint8)
    low, high = np.maximum(corner, 0), np.minimum(corner + box, view.volume.grid)
    source = tuple(map(slice, low, high, strict=True))
    target = tuple(map(slice, low - corner, high - corner, strict=True))
    image[0][:, *target] = view.volume.array("image")[:, *source] * view.gain + view.offset
    mask[0, 0][target] = volumes.classes(view.volume, view.volume.array("mask")[source])
    return torch.from_numpy(image).to(device, non_blocking=True), torch.from_numpy(mask).to(device, non_blocking=True)
