"""The Spark stage's less common inputs. cluster.py runs this with spark-submit."""

import unittest

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from case import Case
from fixtures import build_inlined_library, build_library
from symjet.spark import Resolver, symbolize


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

    def test_the_space_is_never_guessed(self):
        self.assertRaisesRegex(TypeError, "space", Resolver, [str(self.store)])

    def test_a_wrong_schema_fails_on_the_driver(self):
        for columns, message in (
            ("1L as address", "no column 'build_id'"),
            ("'ab' as build_id, '0x1' as address", "must be bigint"),
            ("'ab' as build_id, 1L as address, 1 as Symbol", "already has"),
        ):
            with self.assertRaisesRegex(ValueError, message):
                symbolize(self.spark.sql(f"select {columns}"), Resolver([], space="objdump"))


if __name__ == "__main__":
    unittest.main()
