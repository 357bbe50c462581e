"""Which files make up a set of scans: the Decathlon's layout, nnU-Net's, or a CSV list."""

import csv
import json
import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from skipbench.configs.errors import SkipbenchError, unknown

MAX_LIST_BYTES = 50_000_000
COLUMNS = ("image", "label", "subject", "split")
SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


@dataclass(frozen=True)
class Case:
    name: str
    # One file, or one for each channel.
    images: tuple[Path, ...]
    label: Path
    subject: str
    split: str | None = None


def list_cases(path: Path) -> list[Case]:
    """Sorted by name, so that the order of a list changes nothing."""
    if path.is_file():
        cases = _from_csv(path)
    elif not path.is_dir():
        raise SkipbenchError(f"there is no folder or list {path}")
    elif (path / "labelsTr").is_dir():
        cases = _from_folders(path)
    else:
        lists = "".join(f" To use its list, give {each}." for each in list(path.glob("*.csv"))[:1])
        raise SkipbenchError(f"{path} has no imagesTr and labelsTr, as the Decathlon and nnU-Net layouts do.{lists}")
    if not cases:
        raise SkipbenchError(f"{path} holds no cases")
    return sorted(cases, key=lambda case: (case.name, case.images))


def stem(path: Path) -> str:
    return re.sub(r"\.nii(\.gz)?$", "", path.name, flags=re.IGNORECASE)


def _niftis(folder: Path) -> dict[str, Path]:
    # macOS leaves a hidden `._` twin beside each file that it copies.
    return {stem(path): path for path in sorted(folder.glob("[!.]*")) if stem(path) != path.name}


def _from_folders(root: Path) -> list[Case]:
    labels, images = _niftis(root / "labelsTr"), _niftis(root / "imagesTr")
    channels: dict[str, list[Path]] = {}
    for name, path in images.items():
        # nnU-Net ends an image's name in its channel's number; the Decathlon names it as its label.
        case = name if name in labels else re.sub(r"_\d{4}$", "", name)
        channels.setdefault(case, []).append(path)
    return [
        Case(
            name,
            tuple(channels.get(name, [root / "imagesTr" / f"{name}.nii.gz"])),
            labels.get(name, root / "labelsTr" / f"{name}.nii.gz"),
            subject=name,
        )
        for name in {*labels, *channels, *_declared(root / "dataset.json")}
    ]


def _declared(path: Path) -> list[str]:
    """The cases that a Decathlon manifest promises, so that one whose files are both gone is noticed."""
    if not path.is_file():
        return []
    try:
        return [stem(Path(case["label"])) for case in json.loads(path.read_bytes()).get("training", [])]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SkipbenchError(f"{path}: not a Decathlon or nnU-Net manifest ({error})") from None


def _from_csv(path: Path) -> list[Case]:
    if path.stat().st_size > MAX_LIST_BYTES:
        raise SkipbenchError(f"{path}: larger than the limit of {MAX_LIST_BYTES:,} bytes for a list")
    try:
        lines = path.read_text("utf-8-sig").splitlines(keepends=True)
        header, rows = _table(path, lines)
    except (UnicodeDecodeError, csv.Error) as error:
        raise SkipbenchError(f"{path}: not CSV in UTF-8 ({error}). Save it as 'CSV UTF-8'.") from None
    cases, problems = [], []
    for line, cells in rows:
        row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
        if empty := [name for name in COLUMNS if row.get(name) == ""]:
            problems.append(f"{path}, line {line}: no {' and no '.join(empty)}")
        elif "split" in row and row["split"].lower() not in SPLIT_NAMES:
            problems.append(f"{path}, line {line}: {unknown('split', row['split'], ('train', 'val', 'test'))}")
        else:
            image, label = (
                path.parent / Path(PureWindowsPath(row[name]).as_posix()).expanduser() for name in COLUMNS[:2]
            )
            split = SPLIT_NAMES[row["split"].lower()] if "split" in row else None
            cases.append(Case(stem(image), (image,), label, _subject(row.get("subject", row["image"])), split))
    if problems:
        raise SkipbenchError("\n".join(problems))
    return cases


def _subject(text: str) -> str:
    # Spreadsheets turn 007 into 7 or 7.0, and people vary their capitals. Two spellings must not be two people.
    number = re.fullmatch(r"0*(\d+)(\.0+)?", text)
    return number[1] if number else " ".join(text.casefold().split())


def _table(path: Path, lines: list[str]) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header is the first row that names an image and a label, under whichever delimiter gives one."""
    for delimiter in ",;\t|":
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            header = [cell.strip().lower() for cell in cells]
            if {"image", "label"} <= set(header):
                _check_header(path, header)
                rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
                return header, [(line, cells) for line, cells in rows if any(cells)]
    raise SkipbenchError(f"{path}: no header row with the columns image and label (subject and split are optional)")


def _check_header(path: Path, header: list[str]) -> None:
    for name in COLUMNS:
        if header.count(name) > 1:
            raise SkipbenchError(f"{path}: the column {name} appears twice")
    # Ignoring a column that was meant as one of these would leak subjects across the split.
    for name, pattern in (("subject", "subj|patient|participant"), ("split", "spl|^(set|subset|fold|partition)$")):
        for other in header if name not in header else ():
            if re.search(pattern, other):
                raise SkipbenchError(f"{path}: the column {other!r} would be ignored. Name it {name}, or remove it.")
