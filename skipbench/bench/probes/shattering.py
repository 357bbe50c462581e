"""Gradient shattering (Balduzzi 2017): how fast the input gradient decorrelates as the input moves."""

import torch
import torch.nn.functional as F
from torch import Tensor

from skipbench.bench.probes.subject import Finding, Subject, lines
from skipbench.configs.probes import Shattering

DISTANCES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)


def measure(subject: Subject, spec: Shattering) -> Finding:
    network, inputs = subject.frozen(), subject.batch(spec.examples)[0]
    direction = torch.randn_like(inputs) * inputs.std()
    # Of a fixed mix of the outputs, so that the loss's own curvature plays no part.
    with torch.no_grad():
        mix = torch.randn_like(network(inputs[:1]))

    def gradient(distance: float) -> Tensor:
        moved = (inputs + distance * direction).requires_grad_()
        return torch.autograd.grad((network(moved) * mix).sum(), moved)[0].flatten(1).double()

    here = gradient(0)
    cosines = [float(F.cosine_similarity(here, gradient(distance), eps=1e-300).mean()) for distance in DISTANCES]
    panel = lines(
        "noise added, as a share of the input's spread", "cosine of the input gradients", DISTANCES, {"": cosines}, "x"
    )
    return Finding({"similarity": cosines[DISTANCES.index(0.01)]}, [panel])
