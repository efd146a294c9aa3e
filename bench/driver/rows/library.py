"""Rows that the C harness measures, through the library's calls."""
from dataclasses import replace

from ..bench import ROUTINES, Bench, routine_name
from ..result import ALL, ONE, Result, Target, quantity, rounded

BATCH_TARGETS = {"vmlinux": Target(20), "kallsyms": Target(20), "processes": Target(8)}


def title(scene: str, bench: Bench) -> str:
    titles = {"elf": "ELF file", "processes": f"{bench.sizes.processes:,} processes"}
    return titles.get(scene, scene)


def contenders(bench: Bench) -> str:
    return ".*" if bench.options.peers else "symjet.*|threads:.*|textbook|branchless|one-load"


def column(rows: dict[str, dict[str, float]], name: str, scale: float = 1) -> dict[str, float]:
    """The harness's "symjet" has one thread."""
    names = {"symjet": ONE} | {f"symjet-{routine}": routine_name(routine) for routine in ROUTINES}
    return {names.get(contender, contender): row[name] * scale for contender, row in rows.items()
            if contender in names or not contender.startswith(("symjet-", "threads:"))}


def batch(bench: Bench, family: str, scene: str, spread: str, work: str) -> Result:
    rows, commands = bench.measure(scene, f"{family}/{scene}/{spread}/", contenders(bench))
    figures = column(rows, "ns_per_item")
    # The harness tries more and more threads.
    figures[ALL] = [row["ns_per_item"] for name, row in rows.items() if "threads:" in name][-1]
    notes = [f"{name} differs on {row['disagreement']:.2%} of addresses"
             for name, row in rows.items() if row.get("disagreement")]
    return Result(f"Batch call, {title(scene, bench)}, {work}", "ns", figures, "textbook",
                  subject=ONE, notes=notes, commands=commands)


def ids(scene: str, bench: Bench) -> Result:
    return replace(batch(bench, "resolve", scene, "uniform", "to ids"),
                   target=BATCH_TARGETS.get(scene))


def names(scene: str, bench: Bench) -> Result:
    return batch(bench, "names", scene, "uniform", "to names")


def skewed(scene: str, bench: Bench) -> Result:
    return batch(bench, "resolve", scene, "skewed", "skewed, to ids")


def latest(bench: Bench) -> Result:
    return batch(bench, "resolve", "processes", "latest", "latest maps only, to ids")


def load(scene: str, bench: Bench) -> Result:
    rows, commands = bench.measure(scene, f"load/{scene}/", contenders(bench))
    return Result(f"Loading, {title(scene, bench)}", "s", column(rows, "real_time", 1e-9),
                  "textbook", subject=ONE, commands=commands)


def thread_name(count: str) -> str:
    return "1 thread" if count == "1" else f"{count} threads"


def resolving_threads(scene: str, bench: Bench) -> Result:
    rows, commands = bench.measure(scene, f"resolve/{scene}/uniform/threads:")
    figures = {thread_name(count): row["ns_per_item"] for count, row in rows.items()}
    return Result(f"A second thread, resolving, {title(scene, bench)}", "ns", figures, "1 thread",
                  Target(1.8), "2 threads", commands=commands)


def loading_threads(bench: Bench) -> Result:
    rows, commands = bench.measure("processes", "preload/threads:")
    figures = {thread_name(count): row["real_time"] / 1e9 for count, row in rows.items()}
    libraries = rows["1"]["real_time"] / rows["1"]["ns_per_item"]
    return Result(f"A second thread, loading {libraries:.0f} libraries", "s", figures, "1 thread",
                  Target(1.7), "2 threads", commands=commands)


def writer(bench: Bench) -> Result:
    # A 99th percentile needs more batches than a mean does.
    rows, commands = bench.measure("processes", "writer/", stretch=3)
    busy, quiet = rows["busy"], rows["quiet"]
    note = (f"p99 of a batch {quantity(busy['batch_p99_ns'], 'ns')}, and "
            f"{quantity(quiet['batch_p99_ns'], 'ns')} when quiet; the writer made "
            f"{busy['changes_per_second']:,.0f} changes a second")
    return Result("A reader beside 1,000 changes a second", "ns", column(rows, "ns_per_item"),
                  "quiet", Target(0.9), "busy", [note], commands)


def maps(order: str, bench: Bench) -> Result:
    rows, commands = bench.measure(None, f"publish/{order}/")
    figures = {f"{int(count):,} maps": row["real_time"] / 1e9 for count, row in rows.items()}
    names = list(figures)
    return Result(f"{names[-1]}, each published alone, {order}", "s", figures, names[0],
                  Target(20, at_most=True), names[-1], commands=commands)


def memory(scene: str, bench: Bench) -> Result:
    rows, commands = bench.measure(scene, "memory/", scene)
    row = rows[scene]
    note = f"{row['symbols']:,.0f} symbols"
    if allocated := row.get("allocated_bytes_per_symbol"):
        note += f"; the allocator counts {rounded(allocated)} B, with its rounding and DSO records"
    name = "libraries" if scene == "processes" else title(scene, bench)
    return Result(f"Bytes a symbol beyond its name, {name}", "B",
                  {"symjet": row["bytes_per_symbol"]}, None, Target(24, at_most=True), "symjet",
                  notes=[note], commands=commands)
