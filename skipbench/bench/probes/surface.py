"""The loss over a plane of two random directions, each scaled filter by filter to the weights (Li 2018)."""

import torch
from torch import Tensor

from skipbench.bench.probes.subject import Finding, Subject, heat
from skipbench.configs.probes import Surface


def filter_normalised(weight: Tensor) -> Tensor:
    direction = torch.randn_like(weight)
    scale = weight.flatten(1).norm(dim=1) / direction.flatten(1).norm(dim=1)
    return direction * scale.view(-1, *[1] * (weight.ndim - 1))


@torch.no_grad()
def measure(subject: Subject, spec: Surface) -> Finding:
    network, (inputs, targets) = subject.frozen(), subject.batch(spec.examples)
    moved = [(p, p.clone(), filter_normalised(p), filter_normalised(p)) for p in network.parameters() if p.ndim > 1]

    def loss_at(across: float, up: float) -> float:
        for parameter, origin, first, second in moved:
            parameter.copy_(origin + across * first + up * second)
        return float(subject.task.loss(network(inputs), targets))

    steps = torch.linspace(-1, 1, spec.points).tolist()
    losses = torch.tensor([[loss_at(across, up) for across in steps] for up in steps], dtype=torch.float64)
    inner = losses[1:-1, 1:-1]
    along = losses[1:-1, 2:] + losses[1:-1, :-2] - 2 * inner
    upward = losses[2:, 1:-1] + losses[:-2, 1:-1] - 2 * inner
    twist = (losses[2:, 2:] + losses[:-2, :-2] - losses[2:, :-2] - losses[:-2, 2:]) / 4
    convex = (along >= 0) & (upward >= 0) & (along * upward >= twist**2)
    values = {"nonconvex": 1 - float(convex.double().mean()), "rise": float(losses.nanmedian()) / loss_at(0, 0)}
    return Finding(values, [heat("log10 of the loss", "first direction", "second direction", losses.log10(), (-1, 1))])
