"""Medical Segmentation Decathlon, task 4: scans and labels by Vanderbilt University Medical Center, CC-BY-SA 4.0."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from skipbench.configs.data import FOLDS, Hippocampus
from skipbench.configs.errors import SkipbenchError
from skipbench.datamodules.download import Archive, fetch
from skipbench.datamodules.volumes.listing import list_cases
from skipbench.datamodules.volumes.scans import load_cases
from skipbench.datamodules.volumes.sets import VolumeSet

ARCHIVE = Archive(
    "https://msd-for-monai.s3-us-west-2.amazonaws.com/Task04_Hippocampus.tar",
    "9d24dba78a72977dbd1d2e110310f31b",
    "Task04_Hippocampus",
)
FINGERPRINT = "fcd3832f00808a20"
NNUNET_SEED = 12345


def load_hippocampus(spec: Hippocampus, data_dir: Path) -> VolumeSet:
    folder = fetch(ARCHIVE, data_dir)
    # Cases 2k-1 and 2k appear to be the two sides of one person. The publisher gives no subject ids.
    cases = [replace(case, subject=_subject(case.name)) for case in list_cases(folder)]
    found = load_cases(cases)
    if found.fingerprint != FINGERPRINT:
        raise SkipbenchError(f"{folder} is not the published set of 260 cases. Delete it to have it fetched again.")
    if spec.fold is None:
        return found
    # What scikit-learn's KFold does with nnU-Net's seed. It splits by case, so one person can be on both sides.
    held = set(np.array_split(np.random.RandomState(NNUNET_SEED).permutation(len(cases)), FOLDS)[spec.fold].tolist())
    return VolumeSet([replace(each, split="val" if n in held else "train") for n, each in enumerate(found.members)])


def _subject(name: str) -> str:
    number = name.rpartition("_")[2]
    return str((int(number) + 1) // 2) if number.isdecimal() else name
