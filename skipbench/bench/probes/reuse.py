"""DenseNet's reuse map (Huang 2016, figure 5) beside an untrained net's, and the causal test that it lacks."""

from statistics import fmean

import torch
from torch import Tensor, nn

from skipbench.bench.probes.subject import Finding, Refused, Subject, heat, lines
from skipbench.configs.metrics import METRICS
from skipbench.configs.probes import Reuse
from skipbench.models import Stack, Stream, build_network
from skipbench.models.joins.history import Concat


def _dense_blocks(network: nn.Module) -> list[Stack]:
    stacks = [module for module in network.modules() if isinstance(module, Stack)]
    return [stack for stack in stacks if isinstance(getattr(stack.units[0], "join", None), Concat)]


def reuse_map(block: Stack) -> Tensor:
    """(source, layer): the mean absolute weight that each layer gives each source, scaled to sum to one."""
    cells = torch.full((len(block.units),) * 2, torch.nan)
    for layer, unit in enumerate(block.units):
        assert isinstance(unit.join, Concat)
        weight = next(parameter for parameter in unit.branch.parameters() if parameter.ndim > 1).detach().cpu()
        means = torch.stack([part.abs().mean() for part in weight.split(list(unit.join.site.incoming), 1)])
        cells[layer + 1 - len(means) : layer + 1, layer] = means / means.sum()
    return cells


def _over_even(cells: Tensor) -> Tensor:
    return cells / cells.nanmean(0)


def _distant_share(blocks: list[Stack]) -> float:
    return fmean(1 - float(reuse_map(block).diagonal()[1:].mean()) for block in blocks)


def _hiding(join: Concat, index: int, hidden: list[tuple[Stack, int]], block: Stack) -> None:
    def read(stream: Stream) -> Tensor:
        first = index + 1 - len(stream)
        return join.concatenate(
            tuple(x * (not hidden or hidden[0] != (block, n) or n == index) for n, x in enumerate(stream, first))
        )

    join.read = read  # type: ignore[method-assign]


def measure(subject: Subject, spec: Reuse) -> Finding:
    entry, blocks = subject.task.entry, _dense_blocks(subject.network)
    if not blocks or len(blocks[0].units) < 2:
        raise Refused("it has no block of two or more concatenating layers")
    untrained = _dense_blocks(build_network(entry.model, entry.track.shape, subject.task.seed))
    hidden: list[tuple[Stack, int]] = []
    for block in blocks:
        for index, unit in enumerate(block.units):
            assert isinstance(unit.join, Concat)
            _hiding(unit.join, index, hidden, block)
    batches = subject.held_out(spec.examples)
    whole, sources, losses = subject.score(batches), range(len(blocks[0].units) - 1), {}
    for number, block in enumerate(blocks, 1):
        losses[f"block {number}"] = found = list[float]()
        for source in sources:
            hidden[:] = [(block, source)]
            found.append(whole - subject.score(batches))
    values = {
        "distant": _distant_share(blocks),
        "distant_untrained": _distant_share(untrained),
        "source": fmean(loss for found in losses.values() for loss in found),
    }
    label = f"{METRICS[entry.track.task.scores[0]].label} lost without its long connections"
    middle = len(blocks) // 2
    maps = [
        heat(
            f"block {middle + 1}, {name}: weight over an even share",
            "layer",
            "source (0: the block's input)",
            _over_even(reuse_map(each[middle])),
        )
        for name, each in (("this net", blocks), ("untrained", untrained))
    ]
    return Finding(values, [lines("source (0: the block's input)", label, sources, dict(losses)), *maps])
