"""The LightningDataModule for segmentation: patches to train on, and whole scans to score."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from skipbench.configs.data import Hippocampus, Phantoms, Scans
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.tracks import Segmentation
from skipbench.datamodules.base import Batch, StepDataModule, channels_last
from skipbench.datamodules.volumes.hippocampus import ARCHIVE, load_hippocampus
from skipbench.datamodules.volumes.patches import draw_view, render
from skipbench.datamodules.volumes.phantoms import load_phantoms
from skipbench.datamodules.volumes.scans import load_scans
from skipbench.datamodules.volumes.sets import Member, VolumeSet


class Reference:
    """What a whole scan's prediction is held against, in the scan's own geometry."""

    def __init__(self, volumes: VolumeSet, member: Member) -> None:
        self.member, self.values = member, volumes.values
        self.mask = volumes.classes(member.volume, member.volume.array("mask"))


class VolumeDataModule(StepDataModule):
    eval_batch_size = 1
    scored_train_examples = 10
    volumes: VolumeSet

    def prepare_data(self) -> None:
        self.load()

    def is_at_hand(self) -> bool:
        return not isinstance(self.track.data, Hippocampus) or ARCHIVE.is_in(self.data_dir)

    def load(self) -> None:
        if hasattr(self, "volumes"):
            return
        spec = self.track.data
        if isinstance(spec, Phantoms):
            self.volumes = load_phantoms(spec)
        elif isinstance(spec, Hippocampus):
            self.volumes = load_hippocampus(spec, self.data_dir)
        else:
            assert isinstance(spec, Scans)
            self.volumes = load_scans(spec.path)
            if self.volumes.fingerprint != spec.fingerprint:
                raise SkipbenchError(f"{spec.path} changed after this run was planned. Run the command again.")

    def count(self, split: str) -> int:
        return len(self.volumes.splits[split])

    def augmented(self, draws: Tensor) -> Batch:
        task, patch, members = self.track.task, self.track.shape.grid, self.volumes.splits["train"]
        assert isinstance(task, Segmentation)
        views = [draw_view(self.volumes, members[index].volume, task, patch, seed) for index, seed in draws.tolist()]
        images, masks = render(self.volumes, views, patch, self.device)
        return channels_last(images), masks

    def examples(self, split: str, start: int, stop: int) -> Batch:
        member = self.volumes.splits[split][start]
        image = torch.from_numpy(np.array(member.volume.array("image")))[None].to(self.device)
        if (grid := self.volumes.resampled_grid(member.volume)) != list(member.volume.grid):
            image = F.interpolate(image, grid, mode="trilinear")
        return image, Reference(self.volumes, member)
