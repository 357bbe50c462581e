"""The commands that measure a network or this machine."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skipbench.bench.cli import options
from skipbench.bench.cli.output import exit_on_signal, say, show_json, show_table
from skipbench.bench.launch.pool import RUNS_PER_GPU
from skipbench.configs.errors import SkipbenchError
lazy from skipbench.bench import api
lazy from skipbench.bench.launch.options import Launch
lazy from skipbench.bench.speed import compare
lazy from skipbench.configs.layers import parse_assignments


def probe(
    run: Annotated[
        str, Argument(help='The start of a run\'s id, its record, or its label, such as "resnet20 seed 0".')
    ],
    probes: Annotated[list[str] | None, Argument(help="The default is gradients, sizes, lesions and cka.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Such as at=init or at=0.5.")
    ] = None,
    out: options.Out = Path("runs"),
    data_dir: options.DataDir = None,
    wandb: options.WandbOption = options.Wandb.offline,
    devices: options.Devices = "auto",
    as_json: options.Json = False,
) -> None:
    """Measure a finished run's network, without training it again."""
    launch = Launch(out, data_dir, devices, wandb=wandb.value)
    with exit_on_signal():
        records = api.probe(run, probes or (), parse_assignments(assignments or ()), launch)
    if as_json:
        show_json([record.model_dump(mode="json") for record in records])
    for record in () if as_json else records:
        outcome = f"refused: {record.refused}" if record.refused else api.probe_figure(record, launch)
        say(f"\n{record.probe.kind}: {outcome}")
        for name, value in record.values.items():
            say(f"  {name:22}{value:<12.4g}{record.probe.gives[name].label}")
    if probes and (refused := [f"{record.probe.kind}: {record.refused}" for record in records if record.refused]):
        raise SkipbenchError("; ".join(refused))


def speed(
    models: Annotated[list[str] | None, Argument(help="The default is one model of each family and task.")] = None,
    seconds: Annotated[float, Option(min=0.1, help="About how long each timing lasts.")] = 5,
    rounds: Annotated[int, Option(min=1, help="Give the median of this many timings.")] = 3,
    assignments: options.Assignments = None,
    devices: options.Devices = "auto",
    runs_per_gpu: options.RunsPerGpu = RUNS_PER_GPU,
    mps: options.Mps = False,
    compile_step: options.Compile = None,
    as_json: options.Json = False,
) -> None:
    """Time training here, beside a tutorial Lightning script and a tuned bare loop."""
    launch = Launch(devices=devices, runs_per_gpu=runs_per_gpu, compile=compile_step, mps=mps)
    with exit_on_signal():
        timings = compare.measure(models or (), seconds, rounds, launch, parse_assignments(assignments or ()))
    if as_json:
        return show_json([vars(timing) for timing in timings])
    show_table(compare.table(timings))
    machines = "; ".join(dict.fromkeys(timing.hardware for timing in timings))
    say(f"Training samples a second on generated data of the real size. {machines}.")
    if any(timing.stock_network == "skipbench" for timing in timings):
        say("* No library has this network, so the stock script trains skipbench's, in fp32 and the default layout.")
