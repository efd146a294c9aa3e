"""Runs the selected rows, and writes the reports."""
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from . import chart, machine, options, own_files, table
from .bench import Bench
from .result import Failed, Result, Skipped
from .rows import Row, all_rows


def write_reports(bench: Bench, results: Mapping[str, Result], missing: Mapping[str, str]) -> None:
    out = bench.options.out
    host = machine.describe()
    document = {
        "context": host | {"sizes": asdict(bench.sizes), "inputs": bench.options.inputs,
                           "recordings": bench.options.recordings},
        "rows": {name: asdict(result) | {"ratio": result.ratio(), "met": result.met()}
                 for name, result in results.items()},
        "missing": missing,
        "benchmarks": bench.harness_rows,
    }
    markdown = table.render(results, missing, host)
    if bench.options.quick:
        markdown += "\nThis was a quick run: its figures say nothing of the targets.\n"
    (out / "results.json").write_text(json.dumps(document, indent=1, default=str) + "\n")
    (out / "results.md").write_text(markdown, encoding="utf-8")
    (out / "results.svg").write_text(chart.render(results, host), encoding="utf-8")
    print(markdown)
    print(f"wrote results.json, results.md and results.svg in {out}", file=sys.stderr)


def run(bench: Bench, rows: Mapping[str, Row]) -> int:
    results: dict[str, Result] = {}
    missing: dict[str, str] = {}
    failures = 0
    for name, row in rows.items():
        try:
            result = results[name] = row(bench)
            result.has_goal = not bench.options.own_files
            print(f"{name}: {table.with_ratio(result, result.subject)}", file=sys.stderr)
        except Skipped as reason:
            missing[name] = f"skipped, {reason}"
        except (Failed, OSError) as error:
            missing[name] = "failed"
            failures += 1
            print(f"{name}: {error}", file=sys.stderr)
    write_reports(bench, results, missing)
    return 1 if failures or not results else 0


def build() -> None:
    folder = options.ROOT / "build"
    steps: list[list[str | Path]] = [[options.ROOT / "scripts/install-packages", "@build"]]
    if not (folder / "build.ninja").exists():
        steps.append(["meson", "setup", folder, options.ROOT])
    steps.append(["meson", "compile", "-C", folder, "cli/symjet:executable",
                  "symjet:shared_library", "symjet-bench", "symjet-first-name"])
    for step in steps:
        subprocess.run(step, stdout=sys.stderr, check=True)


def take_own_files(given: options.Options) -> re.Pattern[str]:
    """Adds them to the inputs, and gives a pattern for their rows."""
    kinds = [own_files.input_of(given.symjet, path) for path in given.own_files]
    for kind, path in zip(kinds, given.own_files):
        if kind == "recording":
            given.recordings.append(path)
        elif given.inputs.setdefault(kind, path) != path:
            raise Failed(f"give {given.inputs[kind]} and {path} to one run each")
    return re.compile("|".join(own_files.ROWS[kind] for kind in kinds))


def choose_and_run(given: options.Options) -> int:
    if given.builds and not given.list_rows:
        build()
    own_rows = take_own_files(given)
    rows = {name: row for name, row in all_rows(len(given.recordings)).items()
            if given.filter.search(name) and own_rows.match(name)}
    if not rows:
        print(f"no row matches '{given.filter.pattern}'; try --list", file=sys.stderr)
        return 2
    if given.list_rows:
        print("\n".join(rows))
        return 0
    given.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="symjet-bench-") as scratch:
        return run(Bench(given, Path(scratch)), rows)


def main() -> int:
    try:
        return choose_and_run(options.parse())
    except (Failed, OSError, subprocess.CalledProcessError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
