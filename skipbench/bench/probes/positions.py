"""Whether the patches' content moves to the channels in which an added position code is flat."""

import torch

from skipbench.bench.probes.subject import Finding, Refused, Subject, lines
from skipbench.configs.probes import Positions
from skipbench.models.tokens import Embedding


@torch.no_grad()
def measure(subject: Subject, spec: Positions) -> Finding:
    embedding = next((module for module in subject.frozen().modules() if isinstance(module, Embedding)), None)
    if embedding is None or embedding.position is None or embedding.concatenates:
        raise Refused("it adds no position code to its tokens")
    content = embedding.patches(subject.batch(spec.examples)[0]).transpose(0, 1).flatten(1).var(1)
    position, order = embedding.position.var(0).sort()
    content = content[order].cumsum(0) / content.sum()
    series = {"content": content.tolist(), "position": (position.cumsum(0) / position.sum()).tolist()}
    panel = lines(
        "channels, flattest position code first", "share of the variance so far", range(1, len(order) + 1), dict(series)
    )
    return Finding({"flat_share": float(content[len(order) // 2 - 1])}, [panel])
