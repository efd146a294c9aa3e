"""Adds symbols to Parquet rows of a build-id and an address. Run it with spark-submit."""

import argparse
import json
import sys
import time

from pyspark.accumulators import AddingAccumulatorParam
from pyspark.sql import SparkSession

from symjet.spark import Resolver, index_builds, symbolize


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("input", help="Parquet to read")
    add("output", help="a directory to create")
    add("--debug-dir", action="append", required=True, metavar="DIR",
        help="a tree with .build-id/ab/rest.symjet or .debug, on every executor; repeatable")
    add("--index-dir", metavar="DIR",
        help="first index the input's builds there, unless that is done; executors must share it")
    add("--from", dest="space", choices=("objdump", "offset"),
        help="what the addresses are: objdump for symjet's fields lookup and objdump, "
             "offset for file offsets")
    add("--callers", action="store_true",
        help="in an array of addresses, all but the first are return addresses")
    add("--build-id-column", default="build_id", metavar="NAME", help="default: %(default)s")
    add("--address-column", default="address", metavar="NAME", help="default: %(default)s")
    add("--fields", default="symbol", metavar="LIST",
        help="columns to add, of symbol,offset,status and the lists function,file,line,column "
             "(default: %(default)s)")
    add("--no-demangle", action="store_true", help="leave C++ and Rust names as they are")
    add("--partitions", type=int, metavar="N",
        help="shuffle by build-id; the default is not to if there are indexes, "
             "and else spark.sql.shuffle.partitions")
    add("--memory-budget", type=int, default=0, metavar="BYTES", help="for each task's tables")
    add("--overwrite", action="store_true", help="replace the output if it exists")
    add("--report", metavar="FILE", help="write each task's counters as JSON, on the driver")
    return parser


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if not options.space:
        print("symjet: assuming --from objdump. Give it: a wrong guess gives wrong names",
              file=sys.stderr)
    with SparkSession.builder.appName("symjet").getOrCreate() as spark:
        start = time.perf_counter()
        reports = spark.sparkContext.accumulator([], AddingAccumulatorParam([]))
        resolver = Resolver(
            debug_dirs=options.debug_dir,
            build_id_column=options.build_id_column,
            address_column=options.address_column,
            space=options.space or "objdump",
            callers=options.callers,
            fields=options.fields.split(","),
            demangle=not options.no_demangle,
            memory_budget=options.memory_budget,
            reports=reports,
        )
        frame = spark.read.parquet(options.input)
        try:
            if options.index_dir:
                resolver = index_builds(frame, resolver, options.index_dir)
            result = symbolize(frame, resolver, options.partitions)
        except ValueError as error:
            parser.error(str(error))
        result.write.parquet(options.output, mode="overwrite" if options.overwrite else "error")
        seconds, tasks = time.perf_counter() - start, reports.value

    rows, resolved, loads = (sum(t[key] for t in tasks) for key in ("rows", "resolved", "loads"))
    print(f"symjet: named {resolved:,} of {rows:,} rows from {loads:,} tables in {seconds:.1f} s",
          file=sys.stderr)
    if options.report:
        with open(options.report, "w") as file:
            json.dump({"seconds": seconds, "tasks": tasks}, file, indent=1)


if __name__ == "__main__":
    main()
