"""Checkpoints and final weights: atomic, checked on reading, and loadable with `weights_only`."""

import hashlib
import io
import logging
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from skipbench.bench.report.store import atomically
from skipbench.configs.errors import SkipbenchError

FORMAT = 1
KEPT = 2

log = logging.getLogger(__name__)


class Damaged(SkipbenchError):
    pass


def save(path: Path, content: dict[str, Any]) -> None:
    # Through memory, so that a full disk is an OSError and not an error from inside torch's zip writer.
    buffer = io.BytesIO()
    torch.save({"format": FORMAT} | content, buffer)
    with atomically(path) as file:
        file.write(buffer.getbuffer())


def load(path: Path) -> dict[str, Any]:
    try:
        # torch.load checks no sums, so a flipped bit would pass as a weight.
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():
                raise zipfile.BadZipFile("a checksum does not match")
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, EOFError, ValueError, OSError) as error:
        raise Damaged(f"{path} is missing or damaged: {error}") from None
    if content["format"] > FORMAT:
        raise SkipbenchError(
            f"{path}: format {content['format']} is newer than this skipbench reads. Upgrade skipbench."
        )
    return content


def save_step(folder: Path, step: int, content: dict[str, Any]) -> None:
    save(folder / f"step-{step:012}.pt", content)
    for old in _newest_first(folder)[KEPT:]:
        old.unlink()


def load_latest(folder: Path) -> dict[str, Any] | None:
    for path in _newest_first(folder):
        try:
            return load(path)
        except Damaged as error:
            log.warning("%s. Going back to the checkpoint before it.", error)
    return None


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("step-*.pt"), reverse=True)


def weights_sha256(state: dict[str, Tensor]) -> str:
    content = hashlib.sha256()
    for name, tensor in sorted(state.items()):
        content.update(name.encode())
        content.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy().tobytes())
    return content.hexdigest()
