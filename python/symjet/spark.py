"""symjet as a stateless stage of Apache Spark."""

import contextlib
import decimal
import os
import socket
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, functions, types

from . import _store
from ._engine import Engine, Space, space_number
from ._handle import Handle
from ._query import Field, Query, check_fields, plain

# Spark reads neither dictionaries nor unsigned integers from Arrow.
_NUMBER = types.LongType(), pa.int64()
_TEXT = types.StringType(), pa.string()
_NUMBERS = types.ArrayType(types.LongType()), pa.list_(pa.int64())
_TEXTS = types.ArrayType(types.StringType()), pa.list_(pa.string())
_TYPES: dict[Field, tuple[Any, Any]] = {
    "symbol": _TEXT, "offset": _NUMBER, "status": _TEXT, "dso": _TEXT, "build_id": _TEXT,
    "function": _TEXTS, "file": _TEXTS, "line": _NUMBERS, "column": _NUMBERS,
}

# A task that is not given a share of the build-ids may meet them all.
_UNSHUFFLED_BUDGET = 512 << 20
_MOST_KEPT_NAME_BYTES = 64 << 20


class _TaskEngine(Engine):
    """Spark's batches are too short to repay a dictionary each, so a task's calls share one."""

    _shared: Query | None = None

    def _query(
        self, handle: Handle, space: int, demangle: bool
    ) -> contextlib.AbstractContextManager[Query]:
        if self._shared and self._shared.size() > _MOST_KEPT_NAME_BYTES:
            self._drop_query()
        self._shared = self._shared or Query(handle, space, demangle)
        return contextlib.nullcontext(self._shared)

    def _drop_query(self) -> None:
        query, self._shared = self._shared, None
        if query:
            query.close()

    def close(self) -> None:
        self._drop_query()
        super().close()


def _item_type(kind: Any) -> Any:
    return kind.elementType if isinstance(kind, types.ArrayType) else kind


@dataclass(frozen=True)
class Resolver:
    """A function for DataFrame.mapInArrow(), which appends `fields` to every row.

    `debug_dirs` are paths on the executors. `space` and `callers` say what the addresses are,
    as for Engine.resolve_build_ids(). `reports` is an accumulator of lists, to which each task
    adds a dict of its counters.
    """

    debug_dirs: Sequence[str]
    build_id_column: str = "build_id"
    address_column: str = "address"
    space: Space | None = None
    fields: Sequence[Field] = ("symbol",)
    demangle: bool = True
    memory_budget: int = 0
    reports: Any = None
    _: KW_ONLY
    callers: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.debug_dirs, (str, os.PathLike)):  # as an Engine takes it
            object.__setattr__(self, "debug_dirs", [os.fspath(self.debug_dirs)])
        if self.space is None:
            message = "Resolver assumes space='objdump'. Give it: a wrong space gives wrong names"
            warnings.warn(message, FutureWarning, stacklevel=3)
            object.__setattr__(self, "space", "objdump")

    def schema(self, given: types.StructType) -> types.StructType:
        """The output's schema. Fails on the driver where every task would."""
        check_fields(self.fields)
        space_number(self.space or "objdump")
        for column, kinds, wanted in (
            (self.build_id_column, (types.StringType, types.BinaryType), "string or binary"),
            (self.address_column, (types.LongType, types.IntegerType), "bigint or int"),
        ):
            if column not in given.names:
                raise ValueError(f"the input has no column {column!r}, only {given.names}")
            if not isinstance(_item_type(kind := given[column].dataType), kinds):
                raise ValueError(f"column {column!r} must be {wanted}, or an array of that, "
                                 f"not {kind.simpleString()}")
        has_stacks = isinstance(given[self.address_column].dataType, types.ArrayType)
        has_id_lists = isinstance(given[self.build_id_column].dataType, types.ArrayType)
        if (has_id_lists or self.callers) and not has_stacks:
            raise ValueError(f"column {self.address_column!r} must be an array, for callers "
                             "or arrays of build-ids")
        if taken := {name.lower() for name in given.names}.intersection(self.fields):
            raise ValueError(f"the input already has a column {min(taken)!r}")
        added = [(field, _TYPES[field][0]) for field in self.fields]
        return types.StructType(given.fields + [
            types.StructField(field, types.ArrayType(kind) if has_stacks else kind)
            for field, kind in added
        ])

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        # An engine for each task. Workers are forked, and an engine does not survive that.
        rows, seconds = 0, 0.0
        with _TaskEngine(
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
            space=self.space or "objdump",
            callers=self.callers,
            fields=self.fields,
            demangle=self.demangle,
        )
        has_stacks = pa.types.is_nested(batch[self.address_column].type)
        kinds = [_TYPES[field][1] for field in self.fields]
        added = [
            plain(column).cast(pa.list_(kind) if has_stacks else kind, safe=False)
            for column, kind in zip(resolved.columns, kinds)
        ]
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
    pieces for each share. Finding those reads the build-id column once, now. A stack with an
    array of build-ids goes by its first.
    """
    if partitions < 1:
        raise ValueError(f"partitions must be at least 1, not {partitions}")
    build_id, address = frame[build_id_column], frame[address_column]
    if isinstance(frame.schema[build_id_column].dataType, types.ArrayType):
        build_id = functions.get(build_id, 0)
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


def _signed(address: Any) -> Any:
    wrapped = address - functions.lit(decimal.Decimal(1 << 64))
    return functions.when(address > (1 << 63) - 1, wrapped).otherwise(address).cast("bigint")


def _with_signed_addresses(frame: DataFrame, column: str) -> DataFrame:
    """Spark reads Parquet's uint64 as decimal(20, 0). This gives the bigint of the same bits."""
    if (column, "decimal(20,0)") in frame.dtypes:
        return frame.withColumn(column, _signed(frame[column]))
    if (column, "array<decimal(20,0)>") in frame.dtypes:
        return frame.withColumn(column, functions.transform(frame[column], _signed))
    return frame


def _has_indexes(frame: DataFrame, debug_dirs: Sequence[str]) -> bool:
    """Asks an executor if the driver sees none, since it may not have the directories."""
    if _store.has_indexes(debug_dirs):
        return True

    def look(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for _ in batches:
            yield pa.record_batch([[_store.has_indexes(debug_dirs)]], ["found"])

    one_task = frame.sparkSession.range(1, numPartitions=1)
    return bool(one_task.mapInArrow(look, "found boolean").collect()[0][0])


def index_builds(frame: DataFrame, resolver: Resolver, directory: str) -> Resolver:
    """Indexes the frame's builds now, on the executors, which must all share `directory`.

    An index that is newer than its files is kept. Gives a resolver that looks there too.
    """
    resolver.schema(_with_signed_addresses(frame, resolver.address_column).schema)
    debug_dirs = list(dict.fromkeys([directory, *resolver.debug_dirs]))

    def update(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        os.makedirs(directory, exist_ok=True)
        for batch in batches:
            for build_id in batch[0].drop_null().to_pylist():
                _store.update_index(build_id, debug_dirs, directory)
        yield from ()

    ids = frame[resolver.build_id_column]
    if isinstance(frame.schema[resolver.build_id_column].dataType, types.ArrayType):
        ids = functions.explode(ids)
    # By a stated number, since Spark would give so few rows to one task.
    distinct = frame.select(ids).distinct().repartition(_shuffle_partitions(frame))
    distinct.mapInArrow(update, "nothing boolean").collect()
    return replace(resolver, debug_dirs=debug_dirs)


def _shuffle_partitions(frame: DataFrame) -> int:
    return int(frame.sparkSession.conf.get("spark.sql.shuffle.partitions"))


def symbolize(frame: DataFrame, resolver: Resolver, partitions: int | None = None) -> DataFrame:
    """Adds the resolver's fields. With a store of indexes, rows stay where they are.

    Without one, or if `partitions` is given, they are first partitioned by build-id. The
    default is then spark.sql.shuffle.partitions.
    """
    frame = _with_signed_addresses(frame, resolver.address_column)
    schema = resolver.schema(frame.schema)
    if partitions is None and _has_indexes(frame, resolver.debug_dirs):
        bounded = replace(resolver, memory_budget=resolver.memory_budget or _UNSHUFFLED_BUDGET)
        return frame.mapInArrow(bounded, schema)
    shares = partition_by_build_id(
        frame,
        _shuffle_partitions(frame) if partitions is None else partitions,
        resolver.build_id_column,
        resolver.address_column,
    )
    return shares.mapInArrow(resolver, schema)
