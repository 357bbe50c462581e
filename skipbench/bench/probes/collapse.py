"""Token rank collapse (Dong 2021): what is left of the tokens, or a map's positions, without their mean."""

import torch
from torch import Tensor

from skipbench.bench.probes.subject import Finding, Subject, lines
from skipbench.bench.probes.taps import streams_by_depth
from skipbench.configs.probes import Collapse

# fp32 cannot tell smaller values from zero, and a ratio needs a logarithm.
FLOOR = 1e-7


def diversity(x: Tensor) -> Tensor:
    """Near 1 for unrelated tokens and 0 for equal ones. `x` is (N, channels, *grid)."""

    def norm(tokens: Tensor) -> Tensor:
        return (torch.linalg.matrix_norm(tokens, 1) * torch.linalg.matrix_norm(tokens, torch.inf)).sqrt()

    tokens = x.flatten(2).double()
    return (norm(tokens - tokens.mean(2, keepdim=True)) / norm(tokens)).mean()


def measure(subject: Subject, spec: Collapse) -> Finding:
    found = [max(float(each), FLOOR) for each in streams_by_depth(subject, subject.batch(spec.examples)[0], diversity)]
    panel = lines("merges passed", "token diversity (0: all tokens equal)", range(len(found)), {"": found}, "y")
    return Finding({"diversity": found[-1]}, [panel])
