"""The score without one, several and all blocks (Veit 2016). A block with no skip is bridged instead."""

from collections.abc import Iterable
from statistics import fmean, median

import torch
from torch import Tensor

from skipbench.bench.probes.subject import Finding, Subject, lines
from skipbench.bench.probes.taps import DEPTH, joins_in_order
from skipbench.configs.metrics import METRICS
from skipbench.configs.probes import Lesions
from skipbench.models import Join, Stream

DRAWS = 2


def measure(subject: Subject, spec: Lesions) -> Finding:
    batches = subject.held_out(spec.examples)
    joins = list(dict.fromkeys(joins_in_order(subject)))
    dropped: set[Join] = set()
    unbridgeable: set[Join] = set()

    def attach(join: Join) -> None:
        def silence(_: object, terms: tuple[Stream, Stream]) -> tuple[Stream, Stream]:
            return (terms[0], tuple(map(torch.zeros_like, terms[1]))) if join in dropped else terms

        def bridge(_: object, arguments: tuple[Stream, Tensor]) -> tuple[Stream, Tensor]:
            stream, y = arguments
            if not stream or stream[-1].shape != y.shape:
                unbridgeable.add(join)
                return arguments
            return (stream, stream[-1]) if join in dropped else arguments

        if join.keeps_skip:
            join.merge.register_forward_pre_hook(silence)
        else:
            join.register_forward_pre_hook(bridge)

    def score_without(blocks: Iterable[Join]) -> float:
        dropped.clear()
        dropped.update(blocks)
        return subject.score(batches)

    for join in joins:
        attach(join)
    whole = score_without([])
    blocks = [join for join in joins if join not in unbridgeable]
    single = {join: score_without([join]) for join in blocks}
    total = len(blocks)
    by_count = {0: whole, total: score_without(blocks)}
    for count in {round(total * share) for share in (0.25, 0.5)} - {0, 1, total}:
        by_count[count] = fmean(score_without(blocks[n] for n in torch.randperm(total)[:count]) for _ in range(DRAWS))
    if single:
        by_count[1] = fmean(single.values())
    label = f"held-out {METRICS[subject.data.track.task.scores[0]].label}"
    values = {
        "one": whole - median(single.values() or [float("nan")]),
        "quarter": whole - by_count[round(total / 4)],
        "all": whole - by_count[total],
    }
    each = [single.get(join, float("nan")) for join in joins]
    return Finding(
        values,
        [
            lines(
                f"{DEPTH}; 0 drops nothing", f"{label} without that block", range(len(joins) + 1), {"": [whole, *each]}
            ),
            lines("blocks dropped", label, sorted(by_count), {"": [by_count[count] for count in sorted(by_count)]}),
        ],
    )
