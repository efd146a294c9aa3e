"""Results as Markdown."""
from collections.abc import Mapping

from .result import ALL, ONE, Result, quantity, rounded

MET = {True: "yes", False: "**no**", None: ""}


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{rounded(ratio)}×"


def figure(result: Result, contender: str) -> str:
    return quantity(result.figures[contender], result.unit)


def with_ratio(result: Result, contender: str) -> str:
    if contender not in result.figures:
        return ""
    ratio = times(result.ratio(contender))
    if ratio and result.target and result.target.at_most:
        ratio += " as much"
    return figure(result, contender) + (f", {ratio}" if ratio else "")


def against(result: Result) -> str:
    has_baseline = result.baseline in result.figures
    return f"{result.baseline}: {figure(result, result.baseline or '')}" if has_baseline else ""


def target(result: Result) -> str:
    if not result.target or not result.has_goal:
        return ""
    return (f"{'≤' if result.target.at_most else '≥'} {result.target.bound:g}"
            f"{'×' if result.baseline else ' ' + result.unit}")


def is_by_threads(result: Result) -> bool:
    return bool(result.baseline and result.baseline not in (ONE, ALL)
                and {ONE, ALL} & result.figures.keys())


def by_threads(results: Mapping[str, Result]) -> list[list[str]]:
    def judged(result: Result) -> str:
        who = "all threads" if result.subject == ALL else result.subject.removeprefix("symjet, ")
        return f"{target(result)}, {who}" if target(result) else ""

    return [["Row", "Work", "Against", "symjet, 1 thread", "All threads", "Target", "Met"],
            ["---", "---", "---", "--:", "--:", "---", "---"],
            *([f"`{name}`", result.work, against(result), with_ratio(result, ONE),
               with_ratio(result, ALL), judged(result), MET[result.met()]]
              for name, result in results.items() if is_by_threads(result))]


def others(results: Mapping[str, Result]) -> list[list[str]]:
    return [["Row", "Work", "Against", "Figure", "Target", "Met"],
            ["---", "---", "---", "--:", "---", "---"],
            *([f"`{name}`", result.work, against(result), with_ratio(result, result.subject),
               target(result), MET[result.met()]]
              for name, result in results.items() if not is_by_threads(result))]


def remarks(result: Result) -> list[str]:
    shown = {result.baseline, *((ONE, ALL) if is_by_threads(result) else (result.subject,))}
    rest = [f"{name}: {figure(result, name)}" for name in result.figures if name not in shown]
    return rest + result.notes


def render(results: Mapping[str, Result], missing: Mapping[str, str],
           machine: Mapping[str, str]) -> str:
    lines = [f"{machine['cpu']}, {machine['cpus']} CPUs ({machine['vectors']}), Linux "
             f"{machine['kernel']}; {machine['peers']}.", "",
             "A time in ns or µs is for one address, unless the row says otherwise. A peer has one "
             "thread, unless its name says otherwise.", ""]
    for rows in (by_threads(results), others(results)):
        if len(rows) > 2:
            lines += [*("| " + " | ".join(row) + " |" for row in rows), ""]
    lines += [f"- `{name}`: {'; '.join(remarks(result))}."
              for name, result in results.items() if remarks(result)]
    for reason in dict.fromkeys(missing.values()):
        names = ", ".join(f"`{name}`" for name in missing if missing[name] == reason)
        lines.append(f"- {names}: {reason}.")
    if machine["absent"]:
        lines.append(f"- Peers that are not installed: {machine['absent']}.")
    return "\n".join(lines).rstrip() + "\n"
