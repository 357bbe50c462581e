"""A DataModule of one's own: generated one-dimensional signals, labelled by their number of waves."""

import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, TensorDataset, random_split


class Waves(LightningDataModule):
    def __init__(self, count: int = 2000, noise: float = 1.0) -> None:
        super().__init__()
        labels = torch.randint(4, (count,))
        phase = torch.linspace(0, 2 * torch.pi, 64) * (labels[:, None] + 2) + 6 * torch.rand(count, 1)
        signals = phase.sin() + noise * torch.randn(count, 64)
        self.train, self.val, self.test = random_split(TensorDataset(signals[:, None], labels), [0.7, 0.1, 0.2])

    def train_dataloader(self) -> DataLoader:
        return DataLoader(self.train)

    def val_dataloader(self) -> DataLoader:
        return DataLoader(self.val)

    def test_dataloader(self) -> DataLoader:
        return DataLoader(self.test)
