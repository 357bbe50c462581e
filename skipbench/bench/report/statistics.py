"""Intervals over seeds, and the rule that turns one into a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

# scipy.special loads in a fraction of scipy.stats' time.
lazy from scipy.special import stdtrit

Outcome = Literal["supported", "contradicted", "inconclusive"]

MIN_SEEDS = 3
MIN_SEEDS_FOR_SAME = 5
MAX_SEEDS_WORTH_RUNNING = 1000


@cache
def t_quantile(probability: float, freedom: int) -> float:
    return float(stdtrit(freedom, probability))


@dataclass(frozen=True)
class Estimate:
    mean: float
    deviation: float
    count: int

    @classmethod
    def of(cls, values: Sequence[float]) -> Estimate:
        mean = math.fsum(values) / len(values)
        squares = math.fsum((value - mean) ** 2 for value in values)
        return cls(mean, math.sqrt(squares / max(1, len(values) - 1)), len(values))

    def half_width(self, level: float = 0.95) -> float:
        if self.count < 2:
            return math.inf
        return t_quantile((1 + level) / 2, self.count - 1) * self.deviation / math.sqrt(self.count)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        half = self.half_width(level)
        return self.mean - half, self.mean + half


def decide(gain: Estimate, relation: str, margin: float, level: float = 0.95) -> Outcome:
    """`gain` is the paired difference, signed so that positive favours the claim's first arm."""
    low, high = gain.interval(level)
    if relation == "same":
        supported, contradicted = -margin < low and high < margin, low > margin or high < -margin
    else:
        threshold = margin if relation == "better" else -margin
        supported, contradicted = low > threshold, high < threshold
    return "supported" if supported else "contradicted" if contradicted else "inconclusive"


def decide_all(conditions: Sequence[tuple[Estimate, str, float]]) -> Outcome:
    """Supported if every condition is. Any one can contradict, so with many, each must do so more clearly."""
    if all(decide(*condition) == "supported" for condition in conditions):
        return "supported"
    level = max(0.95, 1 - 0.1 / len(conditions))
    return "contradicted" if any(decide(*each, level) == "contradicted" for each in conditions) else "inconclusive"


def seeds_needed(conditions: Sequence[tuple[Estimate, str, float]]) -> int | None:
    """The seed count at which the same means and spreads would decide the claim."""
    for count in range(max(gain.count for gain, *_ in conditions) + 1, MAX_SEEDS_WORTH_RUNNING + 1):
        projected = [(Estimate(gain.mean, gain.deviation, count), *rest) for gain, *rest in conditions]
        if decide_all(projected) != "inconclusive":  # type: ignore[arg-type]
            return count
    return None
