"""Compares the Spark stage with a job that passes the same Parquet through mapInArrow unchanged.

Both read Parquet and write Parquet, in one session on two executors of one core, and take turns.
The first round warms the JVMs, and is left out. The stage's time is all of symbolize() and the
write, against a store that has indexes alone. CPU time is that of the driver, the executors and
their Python workers. `scripts/test-spark rate` runs this.
"""

import argparse
import os
import statistics
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession

import symjet
from symjet.spark import Resolver, symbolize

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import cluster  # noqa: E402


def cpu_seconds(root):
    """Of a process and all below it, whether they have ended or not."""
    parents, ticks = {}, {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        pid = int(path.parent.name)
        parents[pid], ticks[pid] = int(fields[1]), sum(map(int, fields[11:15]))
    family = [root]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    return sum(ticks[pid] for pid in family) / os.sysconf("SC_CLK_TCK")


def measure(options):
    """Runs under spark-submit, whose JVM is this process's parent."""
    spark, directory = SparkSession.builder.getOrCreate(), options.directory
    resolver = Resolver([str(directory / "indexes")], space="objdump")
    jobs = {
        "unchanged": lambda frame: frame.mapInArrow(lambda batches: batches, frame.schema),
        "symjet": lambda frame: symbolize(frame, resolver),
    }
    times = {name: [] for name in jobs}
    for _ in range(1 + options.rounds):
        for name, job in jobs.items():
            start, cpu = time.perf_counter(), cpu_seconds(os.getppid())
            job(spark.read.parquet(str(directory / "in"))).write.parquet(
                str(directory / name), mode="overwrite")
            times[name].append((time.perf_counter() - start, cpu_seconds(os.getppid()) - cpu))
    named = spark.read.parquet(str(directory / "symjet")).where("symbol is not null").count()
    cluster.require(named > options.rows / 2, f"only {named} rows have names")

    lines = [f"{options.rows:,} rows of {options.builds} builds, {named:,} with names",
             f"{'median':10}{'rows/s':>12}{'seconds':>9}{'CPU s':>8}{'MB out':>8}"]
    for name, (_, *rounds) in times.items():
        wall, cpu = map(statistics.median, zip(*rounds))
        lines.append(f"{name:10}{options.rows / wall:12,.0f}{wall:9.1f}{cpu:8.1f}"
                     f"{cluster.megabytes(directory / name):8.0f}")
    for column, clock in enumerate(["elapsed", "CPU"]):
        shares = [plain[column] / stage[column] for plain, stage in zip(*times.values())][1:]
        lines.append(f"share of the unchanged job's rate, by {clock} time: "
                     f"{statistics.median(shares):.0%} ({min(shares):.0%} to {max(shares):.0%})")
    (directory / "figures").write_text("\n".join(lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="an empty one, to work in")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--builds", type=int, default=cluster.LIBRARIES)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--submitted", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.submitted:
        return measure(options)
    directory = options.directory
    samples = cluster.Samples(directory, options.builds)
    samples.write(directory / "in", options.rows)
    symjet.index(samples.store, directory / "indexes")
    cluster.submit(directory, cluster.TWO_EXECUTORS, Path(__file__).resolve(), *sys.argv[1:],
                   "--submitted")
    print((directory / "figures").read_text())


if __name__ == "__main__":
    main()
