"""skipbench settles by experiment what skip connections do. Names load on first use, so importing it is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skipbench.bench.api import describe, forecast, load_entry, load_study, probe, run_study, train
    from skipbench.bench.launch.options import Launch, Slurm
    from skipbench.bench.report.publishing import leaderboard
    from skipbench.bench.report.wandb_board import publish
    from skipbench.bench.submit import submit
    from skipbench.bench.training.tasks import build_task
    from skipbench.bench.verify import verify
    from skipbench.configs.errors import SkipbenchError
    from skipbench.datamodules import build_datamodule

__all__ = [
    "Launch",
    "SkipbenchError",
    "Slurm",
    "build_datamodule",
    "build_task",
    "describe",
    "forecast",
    "leaderboard",
    "load_entry",
    "load_study",
    "probe",
    "publish",
    "run_study",
    "submit",
    "train",
    "verify",
]

# Those without torch come first.
_HOMES = (
    "configs.errors",
    "bench.launch.options",
    "bench.report.publishing",
    "bench.api",
    "bench.report.wandb_board",
    "bench.verify",
    "bench.submit",
    "bench.training.tasks",
)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'skipbench' has no attribute {name!r}")
    modules = (import_module(f"skipbench.{home}") for home in _HOMES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
