"""The size of the skip term over that of the branch term, merge by merge (Raghu 2021)."""

from statistics import median

import torch

from skipbench.bench.probes.subject import Finding, Refused, Subject, lines
from skipbench.bench.probes.taps import DEPTH, joins_in_order, over, size
from skipbench.configs.probes import Sizes


@torch.no_grad()
def measure(subject: Subject, spec: Sizes) -> Finding:
    network = subject.frozen()
    terms: list[tuple[float, float]] = []
    for join in dict.fromkeys(joins_in_order(subject)):
        join.merge.register_forward_pre_hook(lambda _, both: terms.append((size(*both[0]), size(*both[1]))))
    network(subject.batch(spec.examples)[0])
    if not any(skip for skip, _ in terms):
        raise Refused("no skip carries anything")
    ratios = [over(skip, branch) if skip else float("nan") for skip, branch in terms]
    typical = median([skip / branch for skip, branch in terms if skip and branch] or [float("nan")])
    panel = lines(DEPTH, "skip's norm over branch's", range(1, len(terms) + 1), {"": ratios}, "y")
    return Finding({"skip_over_branch": typical}, [panel])
