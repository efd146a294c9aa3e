"""Rows that the C harness measures, through the library's calls."""
from ..bench import Bench
from ..result import Result, Target, quantity, rounded

BATCH_TARGETS = {"vmlinux": Target(20), "kallsyms": Target(20), "processes": Target(8)}


def title(scene: str, bench: Bench) -> str:
    titles = {"elf": "ELF file", "processes": f"{bench.sizes.processes:,} processes"}
    return titles.get(scene, scene)


def contenders(bench: Bench) -> str:
    return ".*" if bench.options.peers else "symjet.*|textbook"


def column(rows: dict[str, dict[str, float]], name: str, scale: float = 1) -> dict[str, float]:
    return {contender: row[name] * scale for contender, row in rows.items()}


def batch(scene: str, spread: str, target: Target | None, bench: Bench) -> Result:
    rows, commands = bench.measure(scene, f"resolve/{scene}/{spread}/", contenders(bench))
    notes = [f"{name} differs on {row['disagreement']:.2%} of addresses"
             for name, row in rows.items() if row["disagreement"]]
    return Result(f"Batch call, {title(scene, bench)}, {spread}", "ns", column(rows, "ns_per_item"),
                  "textbook", target, notes=notes, commands=commands)


def uniform(scene: str, bench: Bench) -> Result:
    return batch(scene, "uniform", BATCH_TARGETS.get(scene), bench)


def skewed(scene: str, bench: Bench) -> Result:
    return batch(scene, "skewed", None, bench)


def load(scene: str, bench: Bench) -> Result:
    rows, commands = bench.measure(scene, f"load/{scene}/", contenders(bench))
    return Result(f"Loading, {title(scene, bench)}", "s", column(rows, "real_time", 1e-9),
                  "textbook", commands=commands)


def thread_name(count: str) -> str:
    return "1 thread" if count == "1" else f"{count} threads"


def resolving_threads(scene: str, bench: Bench) -> Result:
    rows, commands = bench.measure(scene, f"threads/{scene}/threads:")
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
                  {"symjet": row["bytes_per_symbol"]}, None, Target(24, at_most=True),
                  notes=[note], commands=commands)
