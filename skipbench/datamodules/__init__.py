"""LightningDataModules whose batches depend only on the seed and the step."""

from pathlib import Path

from skipbench.configs.data import CustomData, ImageData
from skipbench.configs.tracks import Track
from skipbench.datamodules.base import StepDataModule
from skipbench.datamodules.custom import CustomDataModule
from skipbench.datamodules.images import ImageDataModule
lazy from skipbench.datamodules.volumes.module import VolumeDataModule

__all__ = ["CustomDataModule", "ImageDataModule", "StepDataModule", "build_datamodule"]


def build_datamodule(track: Track, batch: int, seed: int = 0, data_dir: Path | str | None = None) -> StepDataModule:
    if isinstance(track.data, ImageData):
        return ImageDataModule(track, batch, seed, data_dir)
    if isinstance(track.data, CustomData):
        return CustomDataModule(track, batch, seed, data_dir)
    return VolumeDataModule(track, batch, seed, data_dir)
