"""The commands that train."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skipbench.bench.cli import options
from skipbench.bench.cli.output import exit_on_signal, say, show_json, show_report, show_table
from skipbench.bench.launch.pool import RUNS_PER_GPU
from skipbench.configs.errors import SkipbenchError
lazy from skipbench.bench import api
lazy from skipbench.bench.launch.external import speaks
lazy from skipbench.bench.launch.forecast import Forecast
lazy from skipbench.bench.launch.options import Launch, Slurm
lazy from skipbench.bench.report.board import hardware_text
lazy from skipbench.bench.report.tables import Table, duration, one_line, quantity, score_text
lazy from skipbench.bench.report.verdicts import data_words
lazy from skipbench.configs.layers import parse_assignments
lazy from skipbench.configs.metrics import METRICS

SLURM = "Slurm"


def run(
    study: Annotated[str, Argument(help="A bundled study or a YAML file.")],
    scale: Annotated[str | None, Option(help="quick, cpu, gpu or paper. The default is the study's first.")] = None,
    seeds: Annotated[int | None, Option(help="Use this many seeds. The verdicts are then exploratory.")] = None,
    only: Annotated[list[str] | None, Option(metavar="ARM", help="Train just this arm.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the runs and estimate their time.")] = False,
    assignments: options.Assignments = None,
    out: options.Out = Path("runs"),
    data_dir: options.DataDir = None,
    wandb: options.WandbOption = options.Wandb.offline,
    save_predictions: options.SavePredictions = False,
    as_json: options.Json = False,
    devices: options.Devices = "auto",
    devices_per_run: options.DevicesPerRun = None,
    threads: options.Threads = None,
    runs_per_gpu: options.RunsPerGpu = RUNS_PER_GPU,
    mps: options.Mps = False,
    compile_step: options.Compile = None,
    checkpoint_seconds: options.CheckpointSeconds = 60,
    slurm: Annotated[bool, Option("--slurm", help="Submit the runs as a job array.", rich_help_panel=SLURM)] = False,
    partition: Annotated[str | None, Option(help="Implies --slurm.", rich_help_panel=SLURM)] = None,
    account: Annotated[str | None, Option(help="The account to charge.", rich_help_panel=SLURM)] = None,
    gpus: Annotated[int, Option(min=0, help="GPUs for each run.", rich_help_panel=SLURM)] = 1,
    minutes: Annotated[
        int, Option("--time", min=2, help="Minutes until a run is requeued.", rich_help_panel=SLURM)
    ] = 240,
    cpus: Annotated[int, Option(min=1, help="Cores for each process.", rich_help_panel=SLURM)] = 4,
    memory_gb: Annotated[int | None, Option(min=1, help="Memory for each run.", rich_help_panel=SLURM)] = None,
) -> None:
    """Train the runs that a study lacks, then give its verdicts."""
    cluster = Slurm(partition, gpus, minutes, cpus, memory_gb, account) if slurm or partition else None
    launch = Launch(
        out,
        data_dir,
        devices,
        devices_per_run,
        threads,
        wandb.value,
        cluster,
        checkpoint_seconds,
        save_predictions,
        runs_per_gpu,
        compile_step,
        mps,
    )
    plan = api.load_study(study, scale, seeds, only or (), parse_assignments(assignments or ()))
    if dry_run:
        return _show_forecast(api.forecast(plan, launch), as_json)
    with exit_on_signal():
        result = api.run_study(plan, launch)
    if speaks() and as_json:
        show_json(result.report.as_json() | {"trained": result.trained, "failures": result.failures})
    elif speaks():
        show_report(result.report)
        say(f"\nTrained {result.trained} run{'s' * (result.trained != 1)}. Report: {result.folder / 'report.md'}")
        say(f"Figures: {', '.join(map(str, sorted(result.folder.glob('*.png'))))}")
    if result.failures:
        listed = "".join(f"\n  {label}: {reason}" for label, reason in result.failures.items())
        raise SkipbenchError(f"{len(result.failures)} of the runs failed. The same command tries them again.{listed}")


def train(
    model: options.Model,
    data: options.Data,
    steps: Annotated[int | None, Option(min=1, help="Optimiser steps, in place of the track's budget.")] = None,
    seed: Annotated[int, Option(help="Decides the initial weights, the batches and the augmentation.")] = 0,
    assignments: options.Assignments = None,
    out: options.Out = Path("runs"),
    data_dir: options.DataDir = None,
    wandb: options.WandbOption = options.Wandb.offline,
    save_predictions: options.SavePredictions = False,
    as_json: options.Json = False,
    devices: options.Devices = "auto",
    devices_per_run: options.DevicesPerRun = None,
    threads: options.Threads = None,
    compile_step: options.Compile = None,
    checkpoint_seconds: options.CheckpointSeconds = 60,
) -> None:
    """Train one model with one seed."""
    launch = Launch(
        out,
        data_dir,
        devices,
        devices_per_run,
        threads,
        wandb.value,
        None,
        checkpoint_seconds,
        save_predictions,
        compile=compile_step,
    )
    entry = api.load_entry(model, data, steps, parse_assignments(assignments or ()))
    with exit_on_signal():
        record = api.train(entry, seed, launch)
    if speaks() and as_json:
        show_json(record.model_dump(mode="json") | {"id": record.run.id})
    elif speaks():
        say(f"Run {record.run.id}: {one_line(record.run.label)}{', diverged' * record.diverged}")
        say(f"On {data_words(entry.track)}.")
        splits, scores = entry.track.data.splits, entry.track.task.scores
        names = [*scores, *(f"bicubic_{s}" for s in scores if f"test_bicubic_{s}" in record.metrics)]
        rows = [
            (
                METRICS[name].label,
                *(score_text(f"{split}_{name}", record.score(f"{split}_{name}")) for split in splits),
            )
            for name in names
        ]
        show_table(Table(("", *splits), tuple(rows), frozenset({""})))
        say(f"{quantity(record.train_samples_per_second)} samples a second on {hardware_text(record)}.")


def _show_forecast(forecast: Forecast, as_json: bool) -> None:
    if as_json:
        runs = [
            {
                "id": run.id,
                "arm": run.entry.name,
                "seed": run.seed,
                "finished": seconds is None,
                "only_probes": run.id in forecast.to_probe,
                "seconds": seconds,
            }
            for run, seconds in forecast.runs
        ]
        return show_json({"runs": runs, "seconds": forecast.seconds, "at_once": forecast.at_once})
    width = max(len(run.label) for run, _ in forecast.runs)
    for run, seconds in forecast.runs:
        state = (
            "finished" if seconds is None else f"about {duration(seconds)}{' to probe' * (run.id in forecast.to_probe)}"
        )
        print(f"{run.id}  {one_line(run.label):{width}}  {run.entry.steps:,} steps  {state}")
    missing = sum(seconds is not None for _, seconds in forecast.runs)
    estimate = f": about {duration(forecast.seconds)} here, {forecast.at_once} at a time" if missing else ""
    probing = f", and {len(forecast.to_probe)} only to probe" if forecast.to_probe else ""
    say(f"{missing - len(forecast.to_probe)} of {len(forecast.runs)} runs to train{probing}{estimate}.")
