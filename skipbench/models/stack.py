"""Units and stacks: the one loop that every family's skips run through."""

from collections.abc import Iterable

from torch import Tensor, nn

from skipbench.models.joins import Join, Stream
from skipbench.models.recompute import recomputed


class Unit(nn.Module):
    """after(join(shortcut(stream), branch(read(stream))))

    `shortcut` gives the skip the branch's shape. `head` predicts from the unit's output, for deep supervision.
    """

    def __init__(
        self,
        branch: nn.Module,
        join: Join,
        shortcut: nn.Module | None = None,
        after: nn.Module | None = None,
        head: nn.Module | None = None,
        recompute: bool = False,
    ) -> None:
        super().__init__()
        self.branch, self.join, self.after, self.head = branch, join, after, head
        self.shortcut = shortcut if join.keeps_skip else None
        self.recompute = recompute

    def open(self, x: Tensor) -> Stream:
        return self.join.open(x)

    def close(self, stream: Stream) -> Tensor:
        return self.join.close(stream)

    def run_branch(self, *stream: Tensor) -> Tensor:
        return self.branch(self.join.read(stream))

    def forward(self, stream: Stream) -> Stream:
        # Reading is recomputed too: stored concatenations are what makes a DenseNet quadratic.
        y = recomputed(self, self.run_branch, *stream) if self.recompute else self.run_branch(*stream)
        if self.shortcut is not None:
            stream = tuple(self.shortcut(x) for x in stream)
        stream = self.join(stream, y)
        return stream if self.after is None else tuple(self.after(x) for x in stream)


class Passage(nn.Module):
    """Stands in for a unit whose branch is a stack, and lets the stream run straight through that stack.

    Parameters then have the same names with and without an outer join, which keeps those arms paired.
    """

    def __init__(self, branch: Stack, head: nn.Module | None = None) -> None:
        super().__init__()
        self.branch, self.head = branch, head

    def open(self, x: Tensor) -> Stream:
        return self.branch.units[0].open(x)

    def close(self, stream: Stream) -> Tensor:
        return self.branch.units[-1].close(stream)

    def forward(self, stream: Stream) -> Stream:
        for unit in self.branch.units:
            stream = unit(stream)
        return stream


class Stack(nn.Module):
    """Opens a stream, passes it through the units, and closes it."""

    def __init__(self, units: Iterable[Unit | Passage]) -> None:
        super().__init__()
        self.units = list(units)
        for index, unit in enumerate(self.units):
            self.add_module(str(index), unit)

    def forward(self, x: Tensor) -> Tensor:
        return self.supervised(x, heads=False)[0]

    def supervised(self, x: Tensor, heads: bool) -> tuple[Tensor, list[Tensor]]:
        """The output, and the predictions of the units' own heads if asked for."""
        stream, predictions = self.units[0].open(x), []
        for unit in self.units:
            stream = unit(stream)
            if heads and unit.head is not None:
                predictions.append(unit.head(stream[-1]))
        return self.units[-1].close(stream), predictions
