"""symjet as a stateless stage of Apache Spark."""

import decimal
import socket
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, functions, types

from ._engine import Engine, Space, space_number
from ._query import Field, check_fields

# Spark reads neither dictionaries nor unsigned integers from Arrow.
_NUMBER = types.LongType(), pa.int64()
_TEXT = types.StringType(), pa.string()
_NUMBERS = types.ArrayType(types.LongType()), pa.list_(pa.int64())
_TEXTS = types.ArrayType(types.StringType()), pa.list_(pa.string())
_TYPES: dict[Field, tuple[Any, Any]] = {
    "symbol": _TEXT, "offset": _NUMBER, "status": _TEXT, "dso": _TEXT, "build_id": _TEXT,
    "function": _TEXTS, "file": _TEXTS, "line": _NUMBERS, "column": _NUMBERS,
}


@dataclass(frozen=True)
class Resolver:
    """A function for DataFrame.mapInArrow(), which appends `fields` to every row.

    `debug_dirs` are paths on the executors. `space` says what the addresses are, as for
    Engine.resolve_build_ids(). `reports` is an accumulator of lists, to which
    each task adds a dict of its counters.
    """

    debug_dirs: Sequence[str]
    build_id_column: str = "build_id"
    address_column: str = "address"
    _: KW_ONLY
    space: Space
    fields: Sequence[Field] = ("symbol",)
    demangle: bool = True
    memory_budget: int = 0
    reports: Any = None

    def schema(self, given: types.StructType) -> types.StructType:
        """The output's schema. Fails on the driver where every task would."""
        check_fields(self.fields)
        space_number(self.space)
        for column, kinds, wanted in (
            (self.build_id_column, (types.StringType, types.BinaryType), "string or binary"),
            (self.address_column, (types.LongType, types.IntegerType), "bigint or int"),
        ):
            if column not in given.names:
                raise ValueError(f"the input has no column {column!r}, only {given.names}")
            if not isinstance(kind := given[column].dataType, kinds):
                raise ValueError(f"column {column!r} must be {wanted}, not {kind.simpleString()}")
        if taken := {name.lower() for name in given.names}.intersection(self.fields):
            raise ValueError(f"the input already has a column {min(taken)!r}")
        return types.StructType(
            given.fields + [types.StructField(field, _TYPES[field][0]) for field in self.fields]
        )

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        # An engine for each task. Workers are forked, and an engine does not survive that;
        # they are reused too, but the next task brings other build-ids.
        rows, seconds = 0, 0.0
        with Engine(
            debug_dirs=self.debug_dirs, memory_budget=self.memory_budget, threads=1
        ) as engine:
            for batch in batches:
                start = time.perf_counter()
                batch = self._append_fields(engine, batch)
                seconds += time.perf_counter() - start
                rows += batch.num_rows
                yield batch
            if self.reports is not None:
                self.reports.add([_report(engine, rows, seconds)])

    def _append_fields(self, engine: Engine, batch: pa.RecordBatch) -> pa.RecordBatch:
        resolved = engine.resolve_build_ids(
            batch[self.build_id_column],
            batch[self.address_column],
            space=self.space,
            fields=self.fields,
            demangle=self.demangle,
        )
        added = [resolved[field].cast(_TYPES[field][1], safe=False) for field in self.fields]
        names = [*batch.schema.names, *self.fields]
        return pa.RecordBatch.from_arrays(batch.columns + added, names)


def _report(engine: Engine, rows: int, seconds: float) -> dict[str, object]:
    task, stats = TaskContext.get(), engine.stats()
    return {
        "host": socket.gethostname(),
        "partition": task and task.partitionId(),
        "task": task and task.taskAttemptId(),
        "rows": rows,
        "resolved": stats.frames["ok"],
        "loads": stats.loads,
        "failed_loads": stats.failed_loads,
        "evictions": stats.evictions,
        "table_bytes": stats.table_bytes,
        "line_bytes": stats.line_bytes,
        "seconds": seconds,
    }


def partition_by_build_id(
    frame: DataFrame,
    partitions: int,
    build_id_column: str = "build_id",
    address_column: str = "address",
) -> DataFrame:
    """Sends each build-id to one partition, so that one task loads its table.

    A build-id with more than a partition's share of the rows is spread instead, over two
    pieces for each share. Finding those reads the build-id column once, now.
    """
    if partitions < 1:
        raise ValueError(f"partitions must be at least 1, not {partitions}")
    build_id, address = frame[build_id_column], frame[address_column]
    counts = frame.groupBy(build_id.alias("id")).count().cache()
    try:
        total = counts.agg(functions.sum("count")).first()[0] or 0
        hot = counts.where(counts["count"] * partitions > total).collect()
    finally:
        counts.unpersist()
    if not hot:
        return frame.repartition(partitions, build_id)
    pieces = functions
    for value, count in hot:
        is_this = build_id.eqNullSafe(functions.lit(value))
        pieces = pieces.when(is_this, 2 * count * partitions // total)
    # With the input split, since one address can be hot by itself: the idle loop's.
    spread = functions.xxhash64(address, functions.spark_partition_id())
    return frame.repartition(partitions, build_id, functions.pmod(spread, pieces.otherwise(1)))


def _with_signed_addresses(frame: DataFrame, column: str) -> DataFrame:
    """Spark reads Parquet's uint64 as decimal(20, 0). This gives the bigint of the same bits."""
    if (column, "decimal(20,0)") not in frame.dtypes:
        return frame
    address = frame[column]
    wrapped = address - functions.lit(decimal.Decimal(1 << 64))
    signed = functions.when(address > (1 << 63) - 1, wrapped).otherwise(address)
    return frame.withColumn(column, signed.cast("bigint"))


def symbolize(frame: DataFrame, resolver: Resolver, partitions: int | None = None) -> DataFrame:
    """Partitions by build-id and resolves. The default is spark.sql.shuffle.partitions."""
    frame = _with_signed_addresses(frame, resolver.address_column)
    schema = resolver.schema(frame.schema)
    if partitions is None:
        partitions = int(frame.sparkSession.conf.get("spark.sql.shuffle.partitions"))
    shares = partition_by_build_id(
        frame, partitions, resolver.build_id_column, resolver.address_column
    )
    return shares.mapInArrow(resolver, schema)
