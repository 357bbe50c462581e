"""The commands that say what there is."""

from enum import StrEnum
from typing import Annotated

from typer import Argument

from skipbench.bench.cli import options
from skipbench.bench.cli.output import say, show_json, show_table
lazy from skipbench.bench import api
lazy from skipbench.bench.report.tables import quantity, wiring_table
lazy from skipbench.configs import files
lazy from skipbench.configs.layers import parse_assignments

DATA_SETS = ("cifar10", "cifar100", "shapes", "hippocampus", "phantoms")


class Listing(StrEnum):
    models = "models"
    data = "data"
    tracks = "tracks"
    studies = "studies"


def list_bundled(what: Annotated[Listing | None, Argument()] = None, as_json: options.Json = False) -> None:
    """List the bundled models, data sets, tracks and studies."""
    listings = {}
    for kind, folder in files.FOLDERS.items():
        if what in (None, folder) or (what, kind) == ("data", "track"):
            listings[folder] = {
                name: files.read(path).get("description", "") for name, path in files.bundled(kind).items()
            }
    listings["data"] = {name: text for name, text in listings.get("tracks", {}).items() if name in DATA_SETS}
    chosen = {each.value: listings[each] for each in Listing if what in (None, each)}
    if as_json:
        return show_json(chosen[what] if what else chosen)
    for title, items in chosen.items():
        width = max(map(len, items))
        print(f"{title}:", *(f"  {name:{width}}  {text}" for name, text in items.items()), sep="\n")


def describe(
    model: options.Model,
    data: options.Data = "cifar10",
    assignments: options.Assignments = None,
    as_json: options.Json = False,
) -> None:
    """Show a model's parameters, FLOPs and wiring. Bundled data need not be present."""
    entry = api.load_entry(model, data, settings=parse_assignments(assignments or ()))
    found, shape = api.describe(entry), entry.track.shape
    if as_json:
        wiring = [wire.model_dump() for wire in found.wiring]
        return show_json(
            vars(found) | {"wiring": wiring} | {"model": entry.model.model_dump(mode="json"), "entry_id": entry.id}
        )
    say(f"{entry.name} on inputs of {'x'.join(map(str, (shape.channels, *shape.grid)))}")
    say(f"{found.parameters:,} parameters; {quantity(found.flops, 'FLOPs')} an example, forward, a multiply-add as two")
    show_table(wiring_table(found.wiring))
