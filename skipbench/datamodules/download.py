"""Fetching a publisher's archive once: checked, and unpacked so that an interruption leaves nothing half done."""

import hashlib
import http.client
import shutil
import tarfile
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from rich.console import Console
from rich.progress import wrap_file

from skipbench.configs.errors import SkipbenchError

TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Archive:
    url: str
    md5: str
    folder: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def is_in(self, data_dir: Path) -> bool:
        return (data_dir / self.folder).is_dir() or (data_dir / self.name).is_file()


def md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def fetch(archive: Archive, data_dir: Path) -> Path:
    """The archive's folder in `data_dir`: as found, unpacked from a copy of the archive there, or downloaded."""
    target = data_dir / archive.folder
    if target.is_dir():
        return target
    data_dir.mkdir(parents=True, exist_ok=True)
    with FileLock(data_dir / f".{archive.folder}.lock"), tempfile.TemporaryDirectory(dir=data_dir) as scratch:
        if target.is_dir():
            return target
        packed = data_dir / archive.name
        if not packed.is_file():
            packed = _download(archive, Path(scratch) / archive.name, data_dir)
        elif md5(packed) != archive.md5:
            raise SkipbenchError(f"{packed} is damaged: its checksum is not the publisher's. Delete it to download it.")
        with tarfile.open(packed) as tar:
            tar.extractall(scratch, filter="data")
        (Path(scratch) / archive.folder).rename(target)
    return target


def _download(archive: Archive, path: Path, data_dir: Path) -> Path:
    advice = f"Put {archive.name} or its folder {archive.folder} in {data_dir}, or point --data-dir at a copy."
    try:
        with (
            urllib.request.urlopen(archive.url, timeout=TIMEOUT_SECONDS) as response,
            path.open("wb") as file,
        ):
            size, console = response.length or 0, Console(stderr=True)
            with wrap_file(response, size, description=f"Downloading {archive.name}", console=console) as source:
                shutil.copyfileobj(source, file)
    except (OSError, http.client.HTTPException) as error:
        raise SkipbenchError(f"could not download {archive.url}: {getattr(error, 'reason', error)}. {advice}") from None
    if md5(path) != archive.md5:
        raise SkipbenchError(f"the download of {archive.url} does not match the publisher's checksum. {advice}")
    return path
