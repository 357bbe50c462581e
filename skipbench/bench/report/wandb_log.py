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

lazy import wandb

from skipbench.bench.report.records import Lines, ProbeRecord, RunRecord, probe_id
from skipbench.configs.base import digest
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


def _ledger(root: Path, mode: str) -> Path:
    destination = [mode, *(os.environ.get(f"WANDB_{name}") for name in ("BASE_URL", "ENTITY", "PROJECT"))]
    return root / "wandb" / "published" / digest(destination)


def published(root: Path, mode: str) -> set[str]:
    """What this output folder has logged whole to this destination."""
    return {path.name for path in _ledger(root, mode).glob("*")}


def mark_published(root: Path, mode: str, *keys: str) -> None:
    _ledger(root, mode).mkdir(parents=True, exist_ok=True)
    for key in keys:
        (_ledger(root, mode) / key).touch()


def start(root: Path, mode: str, **options: Any) -> Any:
    # Offline mode alone does not stop error reports from leaving the machine.
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    root.mkdir(parents=True, exist_ok=True)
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
    options |= {"mode": mode, "resume": resume, "reinit": "create_new"}
    # W&B's service outlives a change of working directory, and would look for a relative path in the old one.
    return wandb.init(dir=root.resolve(), project=project, settings=settings, **options)


def log_probes(records: Sequence[ProbeRecord], root: Path, mode: str, study: str | None) -> None:
    """As a W&B run of their own beside the training run, which is finished and stays as it is."""
    if mode == "disabled" or not records:
        return
    run = records[0].run
    key = digest([probe_id(run, record.probe) for record in records])
    try:
        with start(
            root, mode, id=key, name=f"{run.label} probes", group=study, job_type="probes", config=_config(run)
        ) as session:
            for record in records:
                prefix = f"{record.probe.kind}@{record.probe.at}"
                session.summary.update({f"{prefix}/{name}": value for name, value in record.values.items()})
                for panel in record.panels:
                    if isinstance(panel, Lines):
                        columns = [panel.x_label, *(line.name or panel.y_label for line in panel.lines)]
                        rows = [list(row) for row in zip(panel.x, *(line.y for line in panel.lines), strict=True)]
                        session.summary[f"{prefix}/{panel.y_label}"] = {"columns": columns, "rows": rows}
        mark_published(root, mode, *(f"probe-{probe_id(run, record.probe)}" for record in records))
    except Exception as error:
        log.warning("W&B failed (%s). The probes' records are unaffected.", error)


def _config(run: Run) -> dict[str, Any]:
    entry = run.entry
    return entry.model_dump(mode="json") | {
        "seed": run.seed,
        "run_id": run.id,
        "entry_id": entry.id,
        "track_id": entry.track.id,
    }


class RunLog:
    """Online, curves stream as they grow. Offline, the run is written once from its record, resumed or not."""

    def __init__(self, run: Run, root: Path, mode: str, study: str | None) -> None:
        self.run, self.root, self.mode, self.study = run, root, mode, study
        self.failed = self._completed = False
        self._session: Any = None
        self._seen_until = 0
        self._logged: dict[str, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._session is not None:
            with self._harmless():
                self._session.finish(exit_code=int(kind is not None))
                if self._completed and not self.failed:
                    mark_published(self.root, self.mode, self.run.id)

    def stream(self, curves: Mapping[str, Sequence[tuple[int, float]]]) -> None:
        if self.mode == "online" and not self.failed:
            with self._harmless():
                self._log_curves(curves)

    def complete(self, record: RunRecord) -> None:
        if self.mode != "disabled" and not self.failed:
            with self._harmless():
                self._completed = True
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
                config=_config(self.run),
            )
            self._session.define_metric("*", step_metric=X_AXIS)
            # A run that W&B has seen before, from an earlier attempt or another machine, already has its first points.
            self._seen_until = self._session.summary.get(X_AXIS, 0) if self._session.resumed else 0
        rows: dict[int, dict[str, float]] = {}
        for name, points in curves.items():
            for step, value in points[self._logged.get(name, 0) :]:
                rows.setdefault(step, {X_AXIS: step})[name] = value
            self._logged[name] = len(points)
        for step in sorted(rows):
            if step > self._seen_until:
                self._session.log(rows[step])

    @contextmanager
    def _harmless(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.failed = True
            log.warning("W&B failed (%s). The record is unaffected, and `skipbench publish` sends it later.", error)
