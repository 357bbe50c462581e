"""From listed cases to a checked set. Every problem is reported at once, by file."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from skipbench.configs.data import Scans
from skipbench.configs.errors import SkipbenchError
from skipbench.datamodules.volumes.cache import Raw, Volume, file_digest, prepared
from skipbench.datamodules.volumes.listing import Case, list_cases
from skipbench.datamodules.volumes.nifti import Scan, read_scan
from skipbench.datamodules.volumes.sets import Member, VolumeSet, split_subjects

MAX_CLASSES = 256
MAX_LABEL_VALUE = 2**24
# Scaled integer storage leaves whole labels slightly off.
LABEL_TOLERANCE = 0.01
AFFINE_TOLERANCE_MM = 0.01


def describe_scans(spec: Scans) -> Scans:
    found = load_scans(spec.path)
    return spec.replace(
        fingerprint=found.fingerprint,
        channels=found.members[0].volume.channels,
        classes=len(found.values),
        grid=found.default_patch(),
        splits=tuple(found.splits),
    )


def load_scans(path: Path | None) -> VolumeSet:
    if path is None:
        raise SkipbenchError("track.data.path: name the folder or the CSV list of the scans")
    return load_cases(list_cases(path))


def load_cases(cases: Sequence[Case]) -> VolumeSet:
    volumes: dict[int, Volume] = {}
    problems: list[str] = []
    shown = (
        track(cases, "Reading scans", console=Console(stderr=True), transient=True) if sys.stderr.isatty() else cases
    )
    for index, case in enumerate(shown):
        try:
            volumes[index] = _prepare(case)
        except SkipbenchError as error:
            problems += str(error).splitlines()
    numbers = {subject: number for number, subject in enumerate(dict.fromkeys(case.subject for case in cases))}
    drawn = split_subjects(list(numbers.values()))
    members = [
        Member(
            case.name, volumes[index], numbers[case.subject], case.split or drawn[numbers[case.subject]], case.images[0]
        )
        for index, case in enumerate(cases)
        if index in volumes
    ]
    found = VolumeSet(members)
    problems += [*_leaks(cases), *_disagreements(found)]
    problems = problems or list(_shortfalls(found))
    if problems:
        raise SkipbenchError(
            "\n  ".join([f"{len(problems)} problem{'s' * (len(problems) > 1)} with the scans:", *problems])
        )
    return found


def _prepare(case: Case) -> Volume:
    paths = [*case.images, case.label]
    # A missing file has no digest, so nothing is cached for it, and reading reports it with the case's other faults.
    return prepared([path.is_file() and file_digest(path) for path in paths], lambda: _read(case))


def _read(case: Case) -> Raw:
    scans: list[Scan] = []
    problems = []
    for path in (*case.images, case.label):
        try:
            scans.append(read_scan(path))
        except SkipbenchError as error:
            problems.append(str(error))
    problems = problems or list(_faults(case, scans))
    if problems:
        raise SkipbenchError("\n".join(problems))
    return (
        np.concatenate([scan.values for scan in scans[:-1]]),
        scans[-1].values[0].round().astype(np.int32),
        scans[0].spacing,
    )


def _faults(case: Case, scans: list[Scan]) -> Iterator[str]:
    first, label = scans[0], scans[-1].values
    for path, scan in zip((*case.images[1:], case.label), scans[1:], strict=True):
        if (own := scan.values.shape[1:]) != (expected := first.values.shape[1:]):
            yield f"{path}: its shape is {own}, but that of {case.images[0]} is {expected}"
        elif (gap := np.abs(scan.affine - first.affine).max()) > AFFINE_TOLERANCE_MM:
            yield f"{path}: its affine differs from that of {case.images[0]} by up to {gap:.3g} mm"
    if len(label) > 1:
        yield f"{case.label}: it has {len(label)} channels, but a label file holds one class number for each voxel"
    elif not np.isfinite(label).all():
        yield f"{case.label}: it holds NaN or infinite labels"
    elif (off := np.abs(label - label.round())).max() > LABEL_TOLERANCE:
        yield f"{case.label}: it holds fractional labels, such as {label.flat[off.argmax()]:.3g}. Was it interpolated?"
    elif label.min() < -LABEL_TOLERANCE or label.max() > MAX_LABEL_VALUE or len(np.unique(label.round())) > MAX_CLASSES:
        yield f"{case.label}: labels must be at most {MAX_CLASSES} different numbers from 0 to {MAX_LABEL_VALUE:,}"
    for path, scan in zip(case.images, scans, strict=False):
        missing = ~np.isfinite(scan.values)
        if missing.all(axis=(1, 2, 3)).any():
            yield f"{path}: it holds nothing but NaN"
        elif missing.shape[1:] == label.shape[1:] and (count := (missing.any(0) & (label[0] >= 0.5)).sum()):
            yield f"{path}: {count} NaN or infinite voxels lie inside its labels, so they are not background"


def _leaks(cases: Sequence[Case]) -> Iterator[str]:
    first_case: dict[str, Case] = {}
    for case in cases:
        other = first_case.setdefault(case.subject, case)
        if other.split != case.split:
            yield f"{case.images[0]}: its subject is in {case.split} here, but in {other.split} with {other.images[0]}"


def _disagreements(found: VolumeSet) -> Iterator[str]:
    usual = Counter(member.volume.channels for member in found.members).most_common(1)
    first_copy: dict[str, Member] = {}
    for member in found.members:
        if member.volume.channels != usual[0][0]:
            yield f"{member.source}: it has {member.volume.channels} channels, where most cases have {usual[0][0]}"
        other = first_copy.setdefault(member.volume.image_digest, member)
        if other is not member:
            yield f"{member.source}: it is the same image as {other.source}, so one scan would count twice"


def _shortfalls(found: VolumeSet) -> Iterator[str]:
    if "train" not in found.splits or len(found.splits) < 2:
        yield "it takes two subjects at least: one to train on, and one to validate or test on"
    if len(found.values) > MAX_CLASSES:
        yield f"the labels have {len(found.values)} different values, past the limit of {MAX_CLASSES}"
    for split, members in found.splits.items():
        if not any(any(member.volume.values) for member in members):
            yield f"the labels of the {split} split mark nothing but background"
