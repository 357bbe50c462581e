"""What a launcher hands to the process that trains. Nothing here imports torch."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from skipbench.bench.report.store import Store
from skipbench.configs.entries import Run
from skipbench.configs.probes import ProbeSpec

WandbMode = Literal["offline", "online", "disabled"]


@dataclass(frozen=True)
class Job:
    run: Run
    store: Store
    data_dir: Path | str | None = None
    wandb: WandbMode = "offline"
    study: str | None = None
    parent_weights: Path | None = None
    checkpoint_seconds: float = 60
    compile: bool | None = None
    trains: bool = True
    probes: tuple[ProbeSpec, ...] = ()
    # Where the run's record was found, if it has one.
    found_at: Path | None = None

    @property
    def record(self) -> Path:
        return self.found_at or self.store.record(self.run)

    def is_done(self) -> bool:
        wanted = [self.record] * self.trains + [self.store.probe(self.run, probe) for probe in self.probes]
        return all(path.exists() for path in wanted)

    def lock(self) -> FileLock:
        """Held by whoever trains the run. The system releases it when that process dies."""
        path = self.store.lock(self.run)
        path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(path, blocking=False)

    def is_taken(self) -> bool:
        with suppress(Timeout), self.lock():
            return False
        return True

    def report_progress(self, step: int) -> None:
        # In a file, so that it reaches a launcher on any machine. A full disk must not stop the run for it.
        with suppress(OSError):
            (self.store.work(self.run) / "progress").write_text(str(step))

    def progress(self) -> int | None:
        with suppress(OSError, ValueError):
            return int((self.store.work(self.run) / "progress").read_bytes())
        return None


@dataclass(frozen=True)
class Placement:
    device: str = "cpu"
    threads: int = 1
    rank: int = 0
    world: int = 1
    rendezvous: str = "env://"


class Interrupted(BaseException):
    """A signal stopped the work. What was done is in checkpoints and records."""

    def __init__(self, signal: int) -> None:
        super().__init__(signal)
        self.signal = signal
