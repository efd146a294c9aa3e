"""Files, build-ids and the columns that come back."""

import numpy as np
import pyarrow as pa

import symjet
from case import ALL_FIELDS, COUNT, Case
from fixtures import BASE, build_library


class Names(Case):
    def test_all_fields_of_a_hit_and_a_miss(self):
        with self.engine.open_dso(self.a.path) as dso:
            batch = dso.resolve([self.a.address(7, 3), self.a.address(7, 25)], fields=ALL_FIELDS)
        self.engine.close()
        self.assertEqual(batch["symbol"].type, pa.dictionary(pa.int32(), pa.string()))
        self.assertEqual(batch.to_pydict(), {
            "symbol": ["a7", None],
            "offset": [3, self.a.address(7, 25) - BASE],
            "status": ["ok", "no-symbol"],
            "dso": [str(self.a.path)] * 2,
            "build_id": [self.a.build_id] * 2,
        })

    def test_file_offsets(self):
        dso = self.engine.open_dso(self.a.path)
        self.assert_names(dso.resolve([self.a.address(9) - BASE], space="offset"), ["a9"])
        self.assertRaises(ValueError, dso.resolve, [0], space="runtime")

    def test_file_offsets_by_build_id(self):
        whole = self.directory / "whole/.build-id" / self.a.build_id[:2] / self.a.build_id[2:]
        whole.parent.mkdir(parents=True)
        whole.write_bytes(self.a.path.read_bytes())
        with symjet.Engine(debug_dirs=self.directory / "whole") as engine:
            offsets = [self.a.address(9) - BASE]
            batch = engine.resolve_build_ids([self.a.build_id], offsets, space="offset")
        self.assert_names(batch, ["a9"])

    def test_the_space_of_pairs_is_never_guessed(self):
        with self.assertRaisesRegex(TypeError, "space"):
            self.engine.resolve_build_ids([self.a.build_id], [self.a.first])

    def test_every_form_of_build_ids_gives_the_same_names(self):
        ids = [self.a.build_id, self.b.build_id, None, "ab" * 20, self.a.build_id]
        raw = [text and bytes.fromhex(text) for text in ids]
        addresses = [self.a.address(i) for i in range(len(ids))]
        forms = [
            ids, raw, np.array(ids, object), [text and text.upper() for text in ids],
            pa.array(ids, pa.large_string()), pa.array(raw, pa.binary(20)),
            pa.array(["x", *ids]).dictionary_encode()[1:], pa.chunked_array([ids[:2], ids[2:]]),
        ]
        for number, form in enumerate(forms):
            with self.subTest(number):
                batch = self.engine.resolve_build_ids(form, addresses, space="objdump",
                                                      fields=["symbol", "status"])
                self.assert_names(batch, ["a0", "b1", None, None, "a4"])
                self.assert_column(batch["status"], ["ok", "ok", "bad-input", "no-file", "ok"])
        self.assertEqual(self.engine.stats().loads, 2)

    def test_text_that_is_no_build_id_is_bad_input(self):
        ids = ["", "abc", "zz", "é", "00" * 65]
        batch = self.engine.resolve_build_ids(ids, [1] * len(ids), space="offset",
                                              fields=["status"])
        self.assert_column(batch["status"], ["bad-input"] * len(ids))
        self.assertRaises(TypeError, self.engine.resolve_build_ids, [1], [1], space="objdump")
        self.assertRaises(TypeError, self.engine.resolve_build_ids, "abcd", [1], space="objdump")
        self.assertRaises(ValueError, self.engine.open_dso, build_id="zz")

    def test_bytes_that_are_not_utf8_are_escaped(self):
        names = [
            "é€😀".encode(), b"\xff", b"cut\xe2\x82", b"\xc0\xafoverlong", b"\xe0\x9f\xbf",
            b"surrogate\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xf0\x8f\xbf\xbf", b"\x80" * 300,
        ]
        library = build_library(self.directory, "odd", names)
        path = library.path.rename(self.directory / "odd\udcff.so")
        addresses = [library.address(i) for i in range(len(names))]
        batch = self.engine.open_dso(path).resolve(addresses, fields=["symbol", "dso"])
        self.assert_names(batch, [name.decode(errors="backslashreplace") for name in names])
        self.assertTrue(batch["dso"][0].as_py().endswith("odd\\xff.so"))

    def test_overloads_share_one_entry_unless_left_mangled(self):
        names = ["_ZN2ns1fEi", "_ZN2ns1fEd", "unused"]
        library = build_library(self.directory, "cxx", names)
        dso, addresses = self.engine.open_dso(library.path), library.address(np.arange(2))
        self.assert_names(dso.resolve(addresses, demangle=False), names[:2])
        demangled = dso.resolve(addresses)["symbol"]
        if demangled[0].as_py() == names[0]:
            self.skipTest("built without libiberty")
        self.assertEqual(demangled.dictionary.to_pylist(), ["ns::f"])

    def test_a_mix_of_many_dsos_under_a_budget(self):
        libraries = [
            build_library(self.directory, f"l{n}", [f"l{n}_{i}" for i in range(200)])
            for n in range(40)
        ]
        for library in libraries:
            library.store_debug_file(self.store)
        picks, functions = np.random.default_rng(0).integers([40, 200], size=(20_000, 2)).T
        ids = [libraries[n].build_id for n in picks]
        addresses = [libraries[n].address(i) for n, i in zip(picks, functions)]
        with symjet.Engine(debug_dirs=[self.store], memory_budget=50_000) as engine:
            batch = engine.resolve_build_ids(ids, addresses, space="objdump",
                                             fields=["symbol", "build_id"])
            self.assertGreater(engine.stats().evictions, 0)
            self.assertEqual(engine.stats().loads, len(libraries))
        self.assert_names(batch, [f"l{n}_{i}" for n, i in zip(picks, functions)])
        self.assert_column(batch["build_id"], ids)

    def test_preload_and_info(self):
        found = self.engine.open_dso(build_id=self.a.build_id)
        missing = self.engine.open_dso(self.directory / "missing")
        self.assertFalse(found.info().loaded)
        self.engine.preload([found, missing])
        info = found.info()
        self.assertEqual((info.status, info.build_id, info.loaded), ("ok", self.a.build_id, True))
        self.assertGreaterEqual(info.symbol_count, COUNT)
        self.assertEqual(missing.info().status, "no-file")
        stats = self.engine.stats()
        self.assertEqual((stats.loads, stats.symbols), (1, info.symbol_count))

    def test_rescan_finds_a_file_that_arrived_late(self):
        late = build_library(self.directory, "late", ["f"])
        query = [late.build_id], [late.address(0)]
        self.assert_names(self.engine.resolve_build_ids(*query, space="objdump"), [None])
        late.store_debug_file(self.store)
        self.engine.rescan()
        self.assert_names(self.engine.resolve_build_ids(*query, space="objdump"), ["f"])
