"""Results as Markdown."""
from collections.abc import Mapping

from .bench import ROUTINES
from .result import Result, quantity, rounded

HEADINGS = ("Row", "Work", "Figure", "Against", "Ratio", "Target", "Met", "AVX2", "Scalar")


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{rounded(ratio)}×"


def figure(result: Result, contender: str) -> str:
    return quantity(result.figures[contender], result.unit)


def with_ratio(result: Result, contender: str) -> str:
    if contender not in result.figures:
        return ""
    ratio = times(result.ratio(contender))
    return figure(result, contender) + (f", {ratio}" if ratio else "")


def cells(name: str, result: Result) -> list[str]:
    against = target = ""
    if result.baseline in result.figures:
        against = f"{result.baseline}: {figure(result, result.baseline)}"
    if result.target:
        target = (f"{'≤' if result.target.at_most else '≥'} {result.target.bound:g}"
                  f"{'×' if result.baseline else ' ' + result.unit}")
    met = {True: "yes", False: "**no**", None: ""}[result.met()]
    return [f"`{name}`", result.work, figure(result, result.subject), against,
            times(result.ratio()), target, met,
            *(with_ratio(result, f"symjet-{routine}") for routine in ROUTINES)]


def remarks(result: Result) -> list[str]:
    shown = {result.subject, result.baseline, *(f"symjet-{routine}" for routine in ROUTINES)}
    others = [f"{name} {figure(result, name)}" for name in result.figures if name not in shown]
    return [", ".join(others), *result.notes] if others else result.notes


def render(results: Mapping[str, Result], missing: Mapping[str, str],
           machine: Mapping[str, str]) -> str:
    rows = [list(HEADINGS), ["---", "---", "--:", "---", "--:", "--:", "---", "--:", "--:"],
            *(cells(name, result) for name, result in results.items())]
    lines = [f"{machine['cpu']}, {machine['cpus']} CPUs ({machine['vectors']}), Linux "
             f"{machine['kernel']}; {machine['peers']}.", "",
             "Rows that resolve a pool of addresses give the time for one address.", "",
             *("| " + " | ".join(row) + " |" for row in rows), ""]
    lines += [f"- `{name}`: {'; '.join(remarks(result))}."
              for name, result in results.items() if remarks(result)]
    for reason in dict.fromkeys(missing.values()):
        names = ", ".join(f"`{name}`" for name in missing if missing[name] == reason)
        lines.append(f"- {names}: {reason}.")
    return "\n".join(lines).rstrip() + "\n"
