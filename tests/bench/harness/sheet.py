"""The results of one part: printed as Markdown, and kept for the JSON file."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

from .figures import Figure

SCALES = {"%": 100, "point": 100, "ms": 1e3, "µs": 1e6, "MiB": 2**-20}
NOT_MEASURED = "not measured"


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _text(cell: Figure | str | None, unit: str) -> str:
    return cell.text(unit, SCALES.get(unit, 1)) if isinstance(cell, Figure) else cell or "-"


def plain(data: Any) -> Any:
    """Return what strict JSON can hold. Figures are in seconds, bytes and shares of 1."""
    if dataclasses.is_dataclass(data):
        data = vars(data)
    if isinstance(data, dict):
        return {key: plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [plain(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data


@dataclasses.dataclass
class Check:
    what: str
    contender: str
    target: str
    measured: str
    verdict: str
    figure: Figure | None


@dataclasses.dataclass
class Sheet:
    seconds: float = 0
    tables: dict[str, Any] = dataclasses.field(default_factory=dict)
    checks: list[Check] = dataclasses.field(default_factory=list)
    failures: list[str] = dataclasses.field(default_factory=list)

    def table(self, title: str, units: dict[str, str], rows: dict[str, list[Any]]) -> None:
        """Print a table. `units` has the heading and the unit of each column but the first."""
        self.tables[title] = {
            name: dict(zip(units, row, strict=True)) for name, row in rows.items()
        }
        texts = [[name, *map(_text, row, units.values())] for name, row in rows.items()]
        print(f"\n{title}\n\n{markdown(['', *units], texts)}", flush=True)

    def check(
        self,
        what: str,
        contender: str,
        figure: Figure | None,
        rule: Callable[[Figure, float], str],
        limit: float,
        unit: str = "",
    ) -> None:
        """Hold a figure against a limit, by one of the rules in `figures`."""
        bound = f"{limit * SCALES.get(unit, 1):.3g}{unit if unit == '%' else ' ' + unit}".strip()
        target = f"{rule.__name__.replace('_', ' ')} {bound}"
        verdict = rule(figure, limit) if figure else NOT_MEASURED
        self.checks.append(Check(what, contender, target, _text(figure, unit), verdict, figure))

    def fail(self, what: str, error: BaseException) -> None:
        self.failures.append(f"{what}: {str(error).strip() or repr(error)}")
        print(f"\nFAILED {self.failures[-1]}", flush=True)


def print_checks(checks: Sequence[Check]) -> None:
    if checks:
        rows = [[c.what, c.contender, c.target, c.measured, c.verdict] for c in checks]
        header = ["Figure", "Back end", "Target", "Measured", "Verdict"]
        print(f"\n{markdown(header, rows)}", flush=True)
