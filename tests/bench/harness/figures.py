"""A measured figure with its spread, and whether it meets a target."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

MET, MISSED, UNDECIDED = "met", "missed", "undecided"


@dataclass(frozen=True)
class Figure:
    value: float
    low: float
    high: float
    n: int
    values: tuple[float, ...] = ()
    is_exact: bool = False  # a count, which has no noise

    def text(self, unit: str = "", scale: float = 1) -> str:
        value, low, high = (number(scale * x) for x in (self.value, self.low, self.high))
        spread = f" ({low} to {high})" if self.n > 1 else ""
        return f"{value}{unit if unit in ('', '%') else ' ' + unit}{spread}"


def number(value: float) -> str:
    """Give three significant digits, or four next to 100, and never an exponent."""
    if value == 0 or not math.isfinite(value):
        return f"{value:.0f}"
    if 99 < value < 100:
        return f"{value:.2f}"
    decimals = 2 - math.floor(math.log10(abs(float(f"{value:.3g}"))))
    return f"{value:,.{min(4, max(0, decimals))}f}"


def summarize(values: Iterable[float]) -> Figure:
    """Give the median and its 95% interval, by ranks, so that one disturbed round cannot move it.

    Under six values have no such interval, and get their whole range.
    """
    values = tuple(values)
    ranked, n = sorted(values), len(values)
    left_out, tail = 0, 1
    while (tail := tail + math.comb(n, left_out + 1)) * 40 <= 2**n:
        left_out += 1
    return Figure(statistics.median(ranked), ranked[left_out], ranked[-1 - left_out], n, values)


def exactly(count: int) -> Figure:
    return Figure(count, count, count, 1, is_exact=True)


def ratios(ours: Iterable[float], theirs: Iterable[float]) -> Figure:
    """Divide round by round. A round in which the peer cost nothing counts against us."""
    return summarize(a / b if b > 0 else math.inf for a, b in zip(ours, theirs, strict=True))


def differences(ours: Iterable[float], theirs: Iterable[float]) -> Figure:
    return summarize(a - b for a, b in zip(ours, theirs, strict=True))


def proportion(hits: int, n: int) -> Figure:
    """Give a share with Wilson's 95% interval."""
    z = 1.96
    middle = (hits + z * z / 2) / (n + z * z)
    half = z * math.sqrt(hits * (n - hits) / n + z * z / 4) / (n + z * z)
    return Figure(hits / n, max(0, middle - half), min(1, middle + half), n)


def at_most(figure: Figure, limit: float) -> str:
    return _verdict(figure, figure.high <= limit, figure.low > limit)


def under(figure: Figure, limit: float) -> str:
    return _verdict(figure, figure.high < limit, figure.low >= limit)


def at_least(figure: Figure, limit: float) -> str:
    return _verdict(figure, figure.low >= limit, figure.high < limit)


def _verdict(figure: Figure, all_within: bool, all_beyond: bool) -> str:
    if figure.n < 2 and not figure.is_exact:  # one round says nothing of its own noise
        return UNDECIDED
    return MET if all_within else MISSED if all_beyond else UNDECIDED
