"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Wandb(StrEnum):
    offline = "offline"
    online = "online"
    disabled = "disabled"


WHERE = "Where to run"

Model = Annotated[str, Argument(help="A bundled model or a YAML file.")]
Data = Annotated[str, Option(help="A bundled data set or track, a track file, or a folder or CSV list of scans.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting, such as model.depth=56.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Out = Annotated[Path, Option(help="The folder for records, weights and logs.", file_okay=False)]
DataDir = Annotated[
    Path | None,
    Option(envvar="SKIPBENCH_DATA", help="Where data sets are, or are downloaded to.", file_okay=False),
]
WandbOption = Annotated[Wandb, Option("--wandb", help="Offline sends nothing anywhere.")]
SavePredictions = Annotated[
    bool, Option("--save-predictions", help="Keep segmentations as NIfTI files, with pictures.")
]
Devices = Annotated[str, Option(help="auto, a count, cpu, cpu:CORES, cuda or cuda:0,1.", rich_help_panel=WHERE)]
DevicesPerRun = Annotated[
    int | None, Option(min=1, max=64, help="Train each run on this many devices.", rich_help_panel=WHERE)
]
Threads = Annotated[int | None, Option(min=1, max=1024, help="CPU threads for each run.", rich_help_panel=WHERE)]
RunsPerGpu = Annotated[
    int, Option(min=1, max=64, help="Let this many runs share a GPU, where they fit.", rich_help_panel=WHERE)
]
Mps = Annotated[
    bool, Option("--mps", help="Overlap the runs that share a GPU, with NVIDIA's MPS.", rich_help_panel=WHERE)
]
Compile = Annotated[
    bool | None,
    Option(
        "--compile/--no-compile",
        help="Use torch.compile. The default is where it is known to pay.",
        rich_help_panel=WHERE,
    ),
]
CheckpointSeconds = Annotated[float, Option(min=0, help="Time between checkpoints.", rich_help_panel=WHERE)]
