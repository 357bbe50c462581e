"""What a ridge regression can read from the stream at each depth: the label, the input, and the position."""

import torch
import torch.nn.functional as F
from torch import Tensor

from skipbench.bench.probes.subject import Finding, Subject, lines
from skipbench.bench.probes.taps import pooled, streams_by_depth
from skipbench.configs.probes import Linear

RIDGE = 1e-3
# Coarser maps are read as they are; finer ones are pooled to this many positions a side.
SIDE = 8
MAX_ROWS = 8000


def fit_and_predict(features: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Fitted on the first half of the rows. Returns predictions for the second half, and its targets."""
    half = len(features) // 2
    x, y = features.double(), targets.double()
    x = x - x[:half].mean(0)
    x = x / x[:half].square().mean().sqrt().clamp(min=1e-150)
    gram = x[:half].T @ x[:half] + RIDGE * half * torch.eye(x.shape[1], device=x.device)
    weights = torch.linalg.solve(gram, x[:half].T @ (y[:half] - y[:half].mean(0)))
    return x[half:] @ weights + y[:half].mean(0), y[half:]


def explained(features: Tensor, targets: Tensor) -> float:
    predicted, actual = fit_and_predict(features, targets)
    return float(1 - (predicted - actual).square().sum() / (actual - actual.mean(0)).square().sum())


def accuracy(features: Tensor, labels: Tensor) -> float:
    predicted, actual = fit_and_predict(features, F.one_hot(labels))
    return float((predicted.argmax(1) == actual.argmax(1)).double().mean())


def _rows(x: Tensor) -> Tensor:
    """One for each position of each example, of the first examples."""
    return x.movedim(1, -1).flatten(0, -2)[:MAX_ROWS]


def _patches(inputs: Tensor, grid: torch.Size) -> Tensor:
    """The input under each position of a coarser grid, at two values a side."""
    x = F.interpolate(inputs.float(), [2 * side for side in grid], mode="area")
    for axis in range(2, 2 + len(grid)):
        x = x.unflatten(axis, (-1, 2)).movedim(axis + 1, 1).flatten(1, 2)
    return x


def measure(subject: Subject, spec: Linear) -> Finding:
    inputs, targets = subject.batch(spec.examples)
    series: dict[str, list[float]] = {"label": [], "input": [], "position": []}
    for x in streams_by_depth(subject, inputs, lambda x: pooled(x, SIDE)):
        grid = x.shape[2:]
        places = torch.cartesian_prod(*[torch.arange(side) for side in grid]).view(-1, len(grid)).to(x.device)
        series["input"].append(explained(_rows(x), _rows(_patches(inputs, grid))))
        series["position"].append(explained(_rows(x), places.repeat(len(x), 1)[:MAX_ROWS]))
        if targets.ndim == 1:
            series["label"].append(accuracy(x.flatten(2).mean(2), targets))
    series = {name: found for name, found in series.items() if found}
    places_by_name = {"first": 0, "middle": len(series["input"]) // 2, "last": -1}
    values = {
        f"{name}_{place}": found[index] for name, found in series.items() for place, index in places_by_name.items()
    }
    units = {
        "label": "label: accuracy",
        "input": "input: variance explained",
        "position": "position: variance explained",
    }
    panels = [lines("merges passed", units[name], range(len(found)), {"": found}) for name, found in series.items()]
    return Finding(values, [*panels])
