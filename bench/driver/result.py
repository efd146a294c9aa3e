"""What a row of the table holds."""
from dataclasses import dataclass, field

# symjet as a contender. With all threads it has one for each CPU, as it does by default.
ONE, ALL = "symjet, 1 thread", "symjet, all threads"


class Skipped(Exception):
    """A row lacks an input or a program."""


class Failed(Exception):
    """A program failed, or answers disagreed."""


@dataclass(frozen=True)
class Target:
    """A bound on a row's ratio or, where there is no baseline, on its figure."""
    bound: float
    at_most: bool = False


@dataclass
class Result:
    work: str
    unit: str  # "ns" an address, "s" or "B"
    figures: dict[str, float]  # by contender; less is better
    baseline: str | None
    target: Target | None = None
    subject: str = ALL  # the contender that the target is for
    notes: list[str] = field(default_factory=list)
    commands: dict[str, str] = field(default_factory=dict)
    has_goal: bool = True  # false on other input than the target was set for

    def ratio(self, contender: str | None = None) -> float | None:
        """How many times faster than the baseline; against an upper bound, how many times more."""
        contender = contender or self.subject
        if self.baseline not in self.figures or contender not in self.figures:
            return None
        ratio = self.figures[self.baseline] / self.figures[contender]
        return 1 / ratio if self.target and self.target.at_most else ratio

    def met(self) -> bool | None:
        value = self.ratio() if self.baseline else self.figures[self.subject]
        if not self.target or not self.has_goal or value is None:
            return None
        return value <= self.target.bound if self.target.at_most else value >= self.target.bound


def rounded(value: float) -> str:
    """Three significant digits, without an exponent."""
    value = float(f"{value:.3g}")
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def quantity(value: float, unit: str) -> str:
    steps = [("MiB", 2.0**20), ("KiB", 2.0**10), ("B", 1.0)]
    if unit != "B":
        value *= 1e9 if unit == "s" else 1
        steps = [("s", 1e9), ("ms", 1e6), ("µs", 1e3), ("ns", 1.0)]
    name, size = next((step for step in steps if value >= step[1]), steps[-1])
    return f"{rounded(value / size)} {name}"
