"""Runs the Spark job on two executor processes, and checks it against the command."""

import argparse
import collections
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pyspark

import symjet.spark_job
from fixtures import FUNCTION_STEP, build_library

LIBRARIES = 64
FUNCTIONS = 5000
PARTITIONS = 8
CHUNK = 1_000_000
TWO_EXECUTORS = "local-cluster[2,1,2048]"


def require(condition, message):
    if not condition:
        sys.exit(f"FAILED: {message}")


class Samples:
    """Each row is a function of its number, so that any output row can be checked alone.

    Library 0 has 40% of the rows, and half of those are one address. Some rows fall in the
    gaps between functions, some have a build-id without a file, and some have nulls.
    """

    def __init__(self, directory, count=LIBRARIES):
        self.store = directory / "store"
        libraries = []
        for n in range(count):
            names = [f"_ZN6lib{n:03}13function{i:05}Ev" if i % 2 else f"lib{n}_function_{i}"
                     for i in range(FUNCTIONS)]
            # Some lie in the upper half, where a bigint is negative.
            base = 0xFFFFFFFF81000000 if n % 8 == 1 else 0x200000
            libraries.append(build_library(directory, f"lib{n}", names, base))
            libraries[-1].store_debug_file(self.store)
        self.stored = [library.build_id for library in libraries]
        self.ids = pa.array([*self.stored, "ab" * 20, None])
        self.firsts = np.array([library.first for library in libraries] + [0, 0], np.uint64)

    def rows(self, numbers):
        noise = numbers.astype(np.uint64)
        for _ in range(3):
            noise = (noise ^ noise >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
        percent, pick = (noise >> np.uint64(52)) % 100, (noise >> np.uint64(36)) % 65536
        picks = np.where(percent < 40, 0, pick % len(self.ids))
        offsets = np.where(percent < 20, 0, (noise >> np.uint64(8)) % (FUNCTIONS * FUNCTION_STEP))
        addresses = (self.firsts[picks] + offsets).view(np.int64)
        return pa.table({
            "row": numbers,
            "build_id": self.ids.take(picks),
            "address": pa.array(addresses, mask=numbers % 1009 == 0),
        })

    def write(self, directory, count):
        directory.mkdir()
        step = min(CHUNK, -(-count // PARTITIONS))
        for first in range(0, count, step):
            table = self.rows(np.arange(first, min(first + step, count)))
            pq.write_table(table, directory / f"{first}.parquet")


def submit(directory, master, script, *arguments):
    home = Path(pyspark.__file__).parent
    settings = {
        "driver.host": "127.0.0.1",
        "driver.bindAddress": "127.0.0.1",
        "ui.enabled": "false",
        "executor.memory": "2g",
        "scheduler.minRegisteredResourcesRatio": "1",
        "sql.shuffle.partitions": PARTITIONS,
        "local.dir": directory,
        "eventLog.enabled": "true",
        "eventLog.dir": directory / "events",
        "eventLog.compress": "false",
        "eventLog.rolling.enabled": "false",
    }
    (directory / "events").mkdir(exist_ok=True)
    environment = os.environ | {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(directory),
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
    }
    command = [home / "bin/spark-submit", "--master", master]
    command += [f"--conf=spark.{key}={value}" for key, value in settings.items()]
    run = subprocess.run([*command, script, *arguments], cwd=directory, env=environment,
                         stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    require(run.returncode == 0, f"{script}:\n{run.stdout[-20000:]}")


def command_names(command, store, table):
    pairs = pa.table([table["build_id"], table["address"].cast(pa.uint64(), safe=False)], "ia")
    text = pa.BufferOutputStream()
    pa.csv.write_csv(pairs, text, pa.csv.WriteOptions(include_header=False, quoting_style="none"))
    output = subprocess.run(
        [command, "resolve", "--input-format", "build-id", "--from", "objdump", "--debug-dir",
         store, "--radix", "10", "--fields", "symbol", "--quiet"],
        input=memoryview(text.getvalue()), stdout=subprocess.PIPE, check=True,
    ).stdout
    return pa.csv.read_csv(
        pa.BufferReader(output),
        pa.csv.ReadOptions(column_names=["symbol"]),
        pa.csv.ParseOptions(delimiter="\t", quote_char=False),
    )["symbol"]


def check_rows(samples, output, count, command):
    """Returns the build-ids of each partition that have a file."""
    seen, total, named = np.zeros(count, bool), 0, 0
    shares = collections.defaultdict(set)
    for path in output.glob("part-*.parquet"):
        for batch in pq.ParquetFile(path).iter_batches(CHUNK):
            table = pa.table(batch)
            numbers = table["row"].to_numpy()
            seen[numbers] = True
            total += len(table)
            named += len(table) - table["symbol"].null_count
            given = samples.rows(numbers)
            require(all(table[name].equals(given[name]) for name in given.column_names),
                    f"{path.name}: the input's columns changed")
            is_whole = pc.and_(table["build_id"].is_valid(), table["address"].is_valid())
            require(not table.filter(pc.invert(is_whole))["symbol"].drop_null(),
                    f"{path.name}: a row with a null has a name")
            if not (whole := table.filter(is_whole)):
                continue
            expected = command_names(command, samples.store, whole)
            require(whole["symbol"].fill_null("[unknown]").equals(expected),
                    f"{path.name}: names differ from the command's")
            ids = set(whole["build_id"].unique().to_pylist()).intersection(samples.stored)
            shares[int(path.name.split("-")[1])] |= ids
    require(total == count and seen.all(), "rows were lost or repeated")
    require(count / 2 < named < count, f"{named} names is not a mix of hits and misses")
    print(f"{count:,} rows, {named:,} with names: all equal the command's")
    return shares


def check_unshuffled(indexes, ends):
    """Only distinct build-ids may be shuffled, on their way to be indexed."""
    require(len(list(indexes.rglob("*.symjet"))) == LIBRARIES, "some builds were not indexed")
    shuffled = sum(end["Task Metrics"]["Shuffle Write Metrics"]["Shuffle Records Written"]
                   for end in ends)
    require(shuffled <= (LIBRARIES + 2) * len(ends), f"{shuffled} rows were shuffled")


def check_shares(samples, shares, tasks, ends):
    executor_of = {end["Task Info"]["Task ID"]: end["Task Info"]["Executor ID"] for end in ends}
    loads = collections.Counter()
    for task in tasks:
        share = shares[task["partition"]]
        require(task["loads"] == len(share), f"{task} loaded other than its {len(share)} tables")
        loads[executor_of[task["task"]]] += task["loads"]
    homes = collections.Counter(build_id for share in shares.values() for build_id in share)
    hot, *cold = samples.stored
    require(all(homes[build_id] == 1 for build_id in cold), "a cold table was not loaded once")
    require(homes[hot] > 1, "the hot build-id was not spread")
    require(len(loads) == 2, f"{len(loads)} executors took part")
    largest = max(task["rows"] for task in tasks) / sum(task["rows"] for task in tasks)
    require(largest < 0.35, f"one partition has {largest:.0%} of the rows")
    for executor, count in sorted(loads.items()):
        print(f"executor {executor} made {count} loads, of {LIBRARIES} tables")
    print(f"the hot table was loaded {homes[hot]} times and every other once; "
          f"the largest of {PARTITIONS} partitions has {largest:.0%} of the rows")


def megabytes(directory):
    return sum(path.stat().st_size for path in directory.glob("*.parquet")) / 1e6


def run_job(samples, options, name, *arguments):
    """Checks its rows. Returns their build-ids by partition, its tasks and the ends of all."""
    directory, count = options.directory, options.rows
    output, report = directory / name, directory / "report.json"
    submit(directory, TWO_EXECUTORS, symjet.spark_job.__file__, directory / "in", output,
           "--from", "objdump", "--report", report, *arguments)
    job = json.loads(report.read_text())
    print(f"{name}: {job['seconds']:.1f} s, {count / job['seconds']:,.0f} rows/s; Parquet: "
          f"{megabytes(directory / 'in'):,.0f} MB in, {megabytes(output):,.0f} MB out")
    event_log = max((directory / "events").glob("app-*"))
    events = map(json.loads, event_log.read_text().splitlines())
    ends = [event for event in events if event["Event"] == "SparkListenerTaskEnd"]
    return check_rows(samples, output, count, options.command), job["tasks"], ends


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="the symjet executable")
    parser.add_argument("directory", type=Path, help="an empty one, to work in")
    parser.add_argument("rows", type=int)
    options = parser.parse_args()
    directory, count = options.directory, options.rows
    if count < 20_000:
        parser.error("it takes 20,000 rows to reach every table")

    samples = Samples(directory)
    samples.write(directory / "in", count)
    shares, tasks, events = run_job(samples, options, "shuffled", "--debug-dir", samples.store)
    check_shares(samples, shares, tasks, events)
    _, _, events = run_job(samples, options, "indexed", "--debug-dir", samples.store,
                           "--index-dir", directory / "indexes")
    check_unshuffled(directory / "indexes", events)

    submit(directory, "local[1]", Path(__file__).with_name("stage.py"))
    print("the stage's other inputs and options pass")


if __name__ == "__main__":
    main()
