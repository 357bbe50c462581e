"""A run in W&B. It holds what the record holds and nothing else, and its failure costs nothing."""

import logging
import netrc
import os
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from skipbench.bench.report.records import RunRecord
from skipbench.configs.entries import Run
from skipbench.configs.errors import SkipbenchError

X_AXIS = "optimizer_step"
TIMEOUT_SECONDS = 20

log = logging.getLogger(__name__)


def require_server() -> None:
    """Fails at once where W&B itself would prompt for a login, or retry for minutes."""
    url = urlsplit(os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai"))
    advice = "Nothing was sent. With --wandb offline, the default, `skipbench publish` can send the records later."
    login = None
    with suppress(OSError, netrc.NetrcParseError):
        login = netrc.netrc(os.environ.get("NETRC")).authenticators(url.netloc)
    if not (login or os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE")):
        raise SkipbenchError(f"--wandb online needs a login: run `wandb login` or set WANDB_API_KEY. {advice}")
    try:
        urllib.request.urlopen(urllib.request.Request(url.geturl(), method="HEAD"), timeout=5).close()
    except urllib.error.HTTPError:
        return
    except (OSError, ValueError) as error:
        raise SkipbenchError(f"cannot reach W&B at {url.netloc}: {getattr(error, 'reason', error)}. {advice}") from None


def start(root: Path, mode: str, **options: Any) -> Any:
    # Offline mode alone does not stop error reports from leaving the machine.
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    import wandb

    # By default W&B also collects the host name, paths, packages, console output and the git remote.
    settings = wandb.Settings(
        silent=True,
        console="off",
        host="skipbench",
        disable_git=True,
        disable_code=True,
        save_code=False,
        disable_job_creation=True,
        x_disable_meta=True,
        x_disable_stats=True,
        x_disable_machine_info=True,
        x_save_requirements=False,
        init_timeout=TIMEOUT_SECONDS,
    )
    project = os.environ.get("WANDB_PROJECT", "skipbench")
    resume = "allow" if mode == "online" else None
    return wandb.init(
        dir=root, mode=mode, project=project, settings=settings, resume=resume, reinit="create_new", **options
    )  # type: ignore[arg-type]


class RunLog:
    """Online, curves stream as they grow. Offline, the run is written once from its record, so resuming splits nothing."""

    def __init__(self, run: Run, root: Path, mode: str, study: str | None) -> None:
        self.run, self.root, self.mode, self.study = run, root, mode, study
        self.failed = False
        self._session: Any = None
        self._logged: dict[str, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._session is not None:
            with self._harmless():
                self._session.finish(exit_code=int(kind is not None))

    def stream(self, curves: Mapping[str, Sequence[tuple[int, float]]]) -> None:
        if self.mode == "online" and not self.failed:
            with self._harmless():
                self._log_curves(curves)

    def complete(self, record: RunRecord) -> None:
        if self.mode != "disabled" and not self.failed:
            with self._harmless():
                self._log_curves(record.curves)
                facts = record.model_dump(
                    include={"diverged", "train_seconds", "train_samples_per_second", "weights_sha256"}
                )
                self._session.summary.update(record.metrics | record.cost.model_dump() | facts)
                self._session.config.update({"environment": record.environment.model_dump()}, allow_val_change=True)

    def _log_curves(self, curves: Mapping[str, Sequence[tuple[int, float]]]) -> None:
        if self._session is None:
            entry = self.run.entry
            self._session = start(
                self.root,
                self.mode,
                id=self.run.id,
                name=self.run.label,
                group=self.study,
                job_type=entry.name[:64],
                config=entry.model_dump(mode="json")
                | {"seed": self.run.seed, "entry_id": entry.id, "track_id": entry.track.id},
            )
            self._session.define_metric("*", step_metric=X_AXIS)
        rows: dict[int, dict[str, float]] = {}
        for name, points in curves.items():
            for step, value in points[self._logged.get(name, 0) :]:
                rows.setdefault(step, {X_AXIS: step})[name] = value
            self._logged[name] = len(points)
        for step in sorted(rows):
            self._session.log(rows[step])

    @contextmanager
    def _harmless(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.failed = True
            log.warning("W&B failed (%s). The record is unaffected, and `skipbench publish` sends it later.", error)
