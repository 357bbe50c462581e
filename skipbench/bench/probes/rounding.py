"""The share of gradients that underflow, and of SGD updates too small to change their weight, in each float type."""

import torch
from torch import Tensor

from skipbench.bench.probes.subject import Finding, Subject, lines
from skipbench.configs.probes import Rounding

DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16, "fp32": torch.float32, "fp64": torch.float64}


def lost(weight: Tensor, gradient: Tensor, learning_rate: float, dtype: torch.dtype) -> tuple[int, int, int]:
    """Of the gradients that are not zero in fp64: how many round to zero, how many change nothing, and all."""
    alive, held = gradient != 0, weight.to(dtype)
    unchanged = (held.double() - learning_rate * gradient).to(dtype) == held
    return int((alive & (gradient.to(dtype) == 0)).sum()), int((alive & unchanged).sum()), int(alive.sum())


def measure(subject: Subject, spec: Rounding) -> Finding:
    inputs, targets = subject.batch(spec.examples)
    network, rate = subject.network.double().train().requires_grad_(), subject.task.entry.recipe.peak_rate
    subject.task.loss(network(inputs.double()), targets.double() if targets.is_floating_point() else targets).backward()
    layers = [(p.detach(), p.grad) for p in network.parameters() if p.ndim > 1 and p.grad is not None]
    counts = {name: torch.tensor([lost(*layer, rate, dtype) for layer in layers]) for name, dtype in DTYPES.items()}
    finding = Finding({})
    for column, what in enumerate(("gradients", "updates")):
        finding.values |= {
            f"{what}_lost_{name}": float(c[:, column].sum() / c[:, 2].sum()) for name, c in counts.items()
        }
        series = {name: (c[:, column] / c[:, 2]).tolist() for name, c in counts.items()}
        finding.panels.append(
            lines("layer, from input to output", f"share of {what} lost", range(1, len(layers) + 1), dict(series))
        )
    return finding
