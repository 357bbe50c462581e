"""CIFAR-10 and CIFAR-100 (Krizhevsky 2009), in the publisher's Python layout."""

import pickle
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torchvision.datasets import CIFAR10, CIFAR100

from skipbench.configs.data import Cifar
from skipbench.configs.errors import SkipbenchError
from skipbench.datamodules.download import Archive, fetch, md5

# torchvision keeps the addresses and checksums.
PUBLISHED = {"cifar10": CIFAR10, "cifar100": CIFAR100}
LABELS = {"cifar10": "labels", "cifar100": "fine_labels"}


def cifar_archive(spec: Cifar) -> Archive:
    published = PUBLISHED[spec.kind]
    return Archive(published.url, published.tgz_md5, published.base_folder)


def read_cifar(spec: Cifar, data_dir: Path) -> dict[str, tuple[Tensor, Tensor]]:
    """Each split's (N, H, W, 3) bytes and labels. Validation is the end of the publisher's shuffled training set."""
    folder, published = fetch(cifar_archive(spec), data_dir), PUBLISHED[spec.kind]
    images, labels = _read(folder, published.train_list, LABELS[spec.kind])
    cut = len(images) - spec.validation
    return {
        "train": (images[:cut], labels[:cut]),
        "val": (images[cut:], labels[cut:]),
        "test": _read(folder, published.test_list, LABELS[spec.kind]),
    }


def _read(folder: Path, files: list[list[str]], label_key: str) -> tuple[Tensor, Tensor]:
    images, labels = [], []
    for name, checksum in files:
        path = folder / name
        # Checked first: a pickle that is not the publisher's could run anything.
        if not path.is_file() or md5(path) != checksum:
            problem = "damaged: its checksum is not the publisher's" if path.exists() else "missing"
            raise SkipbenchError(f"{path} is {problem}. Delete {folder} to have it fetched again.")
        content = pickle.loads(path.read_bytes(), encoding="latin1")
        images.append(content["data"].reshape(-1, 3, 32, 32))
        labels += content[label_key]
    return torch.from_numpy(np.concatenate(images)).permute(0, 2, 3, 1), torch.tensor(labels)
