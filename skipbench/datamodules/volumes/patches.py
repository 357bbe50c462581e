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
    half = (np.array(patch) - 1) / 2
    # Only the box around each patch is read from disk.
    reach = np.max([np.abs(view.matrix) @ half for view in views], axis=0) + 1
    box = np.ceil(2 * reach).astype(int) + 1
    corners = [np.floor(view.centre - reach).astype(int) for view in views]
    images = np.zeros((len(views), views[0].volume.channels, *box), np.float32)
    masks = np.zeros((len(views), 1, *box), np.uint8)
    for image, mask, view, corner in zip(images, masks, views, corners, strict=True):
        low, high = np.maximum(corner, 0), np.minimum(corner + box, view.volume.grid)
        source, target = tuple(map(slice, low, high)), tuple(map(slice, low - corner, high - corner))
        image[:, *target] = view.volume.array("image")[:, *source] * view.gain + view.offset
        mask[0][target] = volumes.classes(view.volume, view.volume.array("mask")[source])
    # grid_sample wants coordinates from -1 to 1, with the last axis first.
    scale = 2 / (box - 1)
    affines = [
        np.column_stack([(view.matrix * half * scale[:, None])[::-1, ::-1], ((view.centre - corner) * scale - 1)[::-1]])
        for view, corner in zip(views, corners, strict=True)
    ]
    grid = F.affine_grid(
        torch.tensor(np.array(affines), dtype=torch.float32, device=device), [len(views), 1, *patch], True
    )
    sampled = F.grid_sample(torch.from_numpy(images).to(device), grid, align_corners=True)
    labels = F.grid_sample(torch.from_numpy(masks).to(device).float(), grid, "nearest", align_corners=True)
    return sampled, labels[:, 0].long()
