"""Source lines and inlined frames, as list columns."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import symjet
from case import COUNT, Case, mapping, runtime
from fixtures import build_inlined_library

LISTS = ["function", "file", "line", "column"]
FUNCTIONS = ["ns::inner", "ns::middle", "outer"]
LINES = [3, 6, 11]


class Lines(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.inlined = build_inlined_library(cls.directory, "inlined")
        cls.inlined.store_debug_file(cls.store)
        cls.source = str(cls.directory / "inlined.cc")

    def test_a_chain_is_innermost_first(self):
        dso = self.engine.open_dso(self.inlined.path)
        batch = dso.resolve([self.inlined.first], fields=[*LISTS, "dso"])
        self.engine.close()
        batch.validate(full=True)
        texts, numbers = pa.list_(pa.dictionary(pa.int32(), pa.string())), pa.list_(pa.uint32())
        self.assertEqual(batch.schema.types[:4], [texts, texts, numbers, numbers])
        self.assertEqual(batch.to_pylist(), [{
            "function": FUNCTIONS, "file": [self.source] * 3, "line": LINES,
            "column": [3, 10, 17], "dso": str(self.inlined.path),
        }])
        self.assertEqual(batch["file"].values.dictionary.to_pylist(), [self.source])

    def test_each_list_alone_and_names_left_mangled(self):
        dso, addresses = self.engine.open_dso(self.inlined.path), [self.inlined.first]
        whole = dso.resolve(addresses, fields=LISTS)
        for field in LISTS:
            self.assertEqual(dso.resolve(addresses, fields=[field])[field], whole[field])
        self.assert_column(dso.resolve(addresses, fields=["function"], demangle=False)["function"],
                           [["_ZN2ns5innerEv", "_ZN2ns6middleEv", "outer"]])

    def test_a_row_without_lines_has_one_level(self):
        ids = [self.a.build_id, self.a.build_id, "ab" * 20, None, self.inlined.build_id]
        addresses = [self.a.address(7), self.a.address(7, 25), 1, 1, self.inlined.first]
        batch = self.engine.resolve_build_ids(ids, addresses, space="objdump", fields=LISTS)
        batch.validate(full=True)
        self.assert_column(batch["function"], [["a7"], [None], [None], [None], FUNCTIONS])
        self.assert_column(batch["line"], [[None]] * 4 + [LINES])
        self.assert_column(batch["file"], [[None]] * 4 + [[self.source] * 3])

    def test_no_rows(self):
        batch = self.engine.resolve([], fields=LISTS)
        batch.validate(full=True)
        self.assertEqual(batch.to_pydict(), dict.fromkeys(LISTS, []))

    def test_a_caller_has_the_lines_of_its_call(self):
        self.engine.update([mapping(1, self.inlined)])
        batch = self.engine.resolve([runtime(self.inlined, 0)] * 2, pid=1, fields=["line"],
                                    flags=[0, symjet.AddressFlag.RETURN])
        self.assert_column(batch["line"], [LINES, [10]])

    def test_a_long_mix_in_chunks_with_nulls(self):
        self.engine.update([mapping(1, self.inlined), mapping(2, self.a)])
        random = np.random.default_rng(0)
        pids, numbers = random.integers([0, 0], [3, COUNT], size=(30_000, 2)).T
        addresses = np.where(pids == 1, runtime(self.inlined, 0), runtime(self.a, numbers))
        column = pa.array(addresses, mask=pids == 0)
        batch = self.engine.resolve(pa.chunked_array([column[:5001], column[5001:]]), pid=pids,
                                    fields=["function", "line"])
        batch.validate(full=True)
        self.assert_column(batch["function"],
                           [([None], FUNCTIONS, [f"a{n}"])[pid] for pid, n in zip(pids, numbers)])
        self.assert_column(pc.list_element(batch["line"], 0),
                           [LINES[0] if pid == 1 else None for pid in pids])
        names = batch["function"].values.dictionary
        self.assertEqual(len(names), len(names.unique()))

    def test_the_tightest_budget_holds_and_loads_each_table_once(self):
        libraries = [build_inlined_library(self.directory, f"copy{n}") for n in range(8)]
        for library in libraries:
            library.store_debug_file(self.store)
        picks = np.arange(2 * len(libraries)).repeat(5000) % len(libraries)
        ids = pa.array([library.build_id for library in libraries]).take(picks)
        addresses = np.array([library.first for library in libraries])[picks]
        with symjet.Engine(debug_dirs=[self.store], memory_budget=1) as engine:
            batch = engine.resolve_build_ids(ids, addresses, space="objdump", fields=["file"])
            stats = engine.stats()
        self.assertEqual((stats.loads, stats.compiled_units), (len(libraries),) * 2)
        self.assertGreaterEqual(stats.evictions, len(libraries))
        self.assert_column(batch["file"], [[f"{self.directory}/copy{n}.cc"] * 3 for n in picks])

    def test_lines_are_compiled_on_request_only(self):
        dso = self.engine.open_dso(self.inlined.path)
        dso.resolve([self.inlined.first], fields=["symbol", "offset", "status", "dso", "build_id"])
        stats = self.engine.stats()
        self.assertEqual((stats.compiled_units, stats.line_bytes), (0, 0))
        self.assertEqual(dso.line_info(),
                         symjet.LineInfo("dwarf", str(self.inlined.path), 1, 0, 0, 0, None))
        without = self.engine.open_dso(self.a.path)
        self.engine.preload_lines([dso, without])
        self.assertEqual(dso.line_info().compiled_units, 1)
        self.assertEqual(without.line_info(), symjet.LineInfo(None, None, 0, 0, 0, 0, None))
        stats = self.engine.stats()
        self.assertEqual(stats.compiled_units, 1)
        self.assertTrue(0 < stats.line_bytes < stats.table_bytes)
