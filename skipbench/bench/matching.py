"""The width at which one model has another's parameters or FLOPs."""

from bisect import bisect_left
from functools import cache

from pydantic import ValidationError

from skipbench.bench.training.cost import count_flops, count_parameters
from skipbench.configs.entries import Entry
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.families import Family
from skipbench.models import build_network


def size(entry: Entry, on: str) -> int:
    network = build_network(entry.model, entry.track.shape)
    return count_parameters(network) if on == "parameters" else count_flops(network, entry.track.shape)


def match_width(entry: Entry, target: Entry, on: str) -> tuple[Entry, float]:
    """The entry at its nearest width, and its size there over the target's."""
    model, wanted = entry.model, size(target, on)
    if not isinstance(model, Family):
        raise SkipbenchError("skipbench does not know which option is the width of a user's own model")

    def at(multiple: int) -> Entry:
        return entry.replace(model=model.replace(**{model.width_field: multiple * model.width_step}))

    @cache
    def size_at(multiple: int) -> int:
        try:
            return size(at(multiple), on)
        except ValidationError:
            if multiple * model.width_step > getattr(model, model.width_field):
                raise SkipbenchError(f"no allowed width gives {wanted:,} {on}") from None
            return 0

    upper = 1
    while size_at(upper) < wanted:
        upper *= 2
    first = bisect_left(range(upper + 1), wanted, lo=upper // 2 + 1, key=size_at)
    best = min((m for m in (first - 1, first) if m and size_at(m)), key=lambda m: abs(size_at(m) - wanted))
    return at(best), size_at(best) / wanted
