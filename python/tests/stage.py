"""The Spark stage's less common inputs. cluster.py runs this with spark-submit."""

import contextlib
import io
import itertools
import unittest
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from case import Case
from fixtures import FUNCTION_SIZE, build_inlined_library, build_library
from symjet.spark import Resolver, index_builds, symbolize


class Stage(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.spark = cls.enterClassContext(SparkSession.builder.getOrCreate())

    def test_binary_ids_unsigned_addresses_and_nested_columns(self):
        high = build_library(self.directory, "high", ["f"], base=0xFFFFFFFF81000000)
        high.store_debug_file(self.store)
        path = str(self.directory / "rows.parquet")
        pq.write_table(pa.table({
            "id": [bytes.fromhex(high.build_id), bytes.fromhex(self.a.build_id), None],
            "ip": pa.array([high.address(0, 3), self.a.address(1), 0], pa.uint64()),
            "tags": [[1], [2, 3], [4]],
        }), path)
        resolver = Resolver([str(self.store)], "id", "ip", space="objdump",
                            fields=["symbol", "offset", "status"])
        rows = symbolize(self.spark.read.parquet(path), resolver, 4).collect()
        self.assertEqual(sorted(tuple(row)[2:] for row in rows), [
            ([1], "f", 3, "ok"), ([2, 3], "a1", 0, "ok"), ([4], None, None, "bad-input"),
        ])

    def test_lines_are_arrays(self):
        inlined = build_inlined_library(self.directory, "inlined")
        inlined.store_debug_file(self.store)
        frame = self.spark.sql(f"select * from values ('{inlined.build_id}', {inlined.first}L), "
                               "(null, 0L) as rows(build_id, address)")
        resolver = Resolver([str(self.store)], space="objdump", fields=["function", "line"])
        rows = symbolize(frame, resolver, 2).orderBy("address").collect()
        self.assertEqual([tuple(row)[2:] for row in rows], [
            ([None], [None]), (["ns::inner", "ns::middle", "outer"], [3, 6, 11]),
        ])

    def test_no_rows(self):
        frame = self.spark.sql("select 'ab' as build_id, 1L as address where false")
        resolver = Resolver([str(self.store)], space="objdump")
        self.assertEqual(symbolize(frame, resolver).collect(), [])

    def test_stacks_with_and_without_a_shuffle(self):
        a, b, end = self.a.build_id, self.b.build_id, self.a.address(1, FUNCTION_SIZE)
        path = str(self.directory / "stacks.parquet")
        pq.write_table(pa.table({
            "row": range(4),
            "build_id": [[a, b], [], None, [None, a]],
            "address": pa.array([[end, end], [], None, [1, self.a.address(2, 1)]],
                                pa.list_(pa.uint64())),
        }), path)
        frame = self.spark.read.parquet(path)
        plain = Resolver([str(self.store)], space="objdump", callers=True,
                         fields=["symbol", "function"])
        indexed = index_builds(frame, plain, str(self.directory / "indexes"))
        self.assertEqual(len(list(self.directory.glob("indexes/.build-id/*/*.symjet"))), 2)
        cases = (plain, None, True), (indexed, None, False), (indexed, 2, True)
        for resolver, partitions, shuffles in cases:
            named = symbolize(frame, resolver, partitions)
            self.assertEqual([tuple(row)[3:] for row in sorted(named.collect())], [
                ([None, "b1"], [[None], ["b1"]]), ([], []), (None, None),
                ([None, "a2"], [[None], ["a2"]]),
            ])
            with contextlib.redirect_stdout(io.StringIO()) as plan:
                named.explain()
            self.assertEqual("Exchange" in plan.getvalue(), shuffles)

    def test_one_directory_needs_no_list(self):
        frame = self.spark.sql(f"select '{self.a.build_id}' build_id, {self.a.first}L address")
        for number, store in enumerate([str(self.store), self.store]):
            resolver = index_builds(frame, Resolver(store, space="objdump"),
                                    str(self.directory / f"one-{number}"))
            self.assertEqual(symbolize(frame, resolver).first()["symbol"], "a0")

    def test_batches_share_names_until_there_are_too_many(self):
        batches = [
            pa.record_batch({"build_id": [self.a.build_id] * 3, "address": self.a.address(numbers)})
            for numbers in np.arange(3) + np.arange(0, 40, 2)[:, None]
        ]
        expected = [{"symbol": f"a{n}", "function": [f"a{n}"]}
                    for first in range(0, 40, 2) for n in range(first, first + 3)]
        for most, budget, fields in itertools.product([500, 1 << 20], [0, 1], [1, 2]):
            wanted = ["symbol", "function"][:fields]
            resolver = Resolver([str(self.store)], space="objdump", fields=wanted,
                                memory_budget=budget)
            with mock.patch("symjet.spark._MOST_KEPT_NAME_BYTES", most):
                rows = pa.Table.from_batches(resolver(batches)).select(wanted).to_pylist()
            self.assertEqual(rows, [{field: row[field] for field in wanted} for row in expected])

    def test_programs_for_the_first_release_run_with_a_warning(self):
        with self.assertWarnsRegex(FutureWarning, "space"):
            resolver = Resolver(debug_dirs=[str(self.store)], fields=["symbol", "status"])
        frame = self.spark.sql(f"select '{self.a.build_id}' build_id, {self.a.first}L address")
        for named in (symbolize(frame, resolver, partitions=2),
                      frame.mapInArrow(resolver, resolver.schema(frame.schema))):
            self.assertEqual([tuple(row)[2:] for row in named.collect()], [("a0", "ok")])

    def test_a_wrong_schema_fails_on_the_driver(self):
        for columns, message in (
            ("1L as address", "no column 'build_id'"),
            ("'ab' as build_id, '0x1' as address", "must be bigint"),
            ("array('ab') as build_id, 1L as address", "must be an array"),
            ("'ab' as build_id, 1L as address, 1 as Symbol", "already has"),
        ):
            with self.assertRaisesRegex(ValueError, message):
                symbolize(self.spark.sql(f"select {columns}"), Resolver([], space="objdump"))


if __name__ == "__main__":
    unittest.main()
