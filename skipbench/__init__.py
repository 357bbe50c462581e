"""skipbench settles by experiment what skip connections do. Names load on first use, so importing it is instant."""

lazy from skipbench.bench.api import describe, forecast, load_entry, load_study, probe, run_study, train
lazy from skipbench.bench.launch.options import Launch, Slurm
lazy from skipbench.bench.report.publishing import leaderboard
lazy from skipbench.bench.report.wandb_board import publish
lazy from skipbench.bench.submit import submit
lazy from skipbench.bench.training.tasks import build_task
lazy from skipbench.bench.verify import verify
lazy from skipbench.configs.errors import SkipbenchError
lazy from skipbench.datamodules import build_datamodule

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
