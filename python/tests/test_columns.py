"""The forms that a column may take."""

import tracemalloc

import numpy as np
import pyarrow as pa

import symjet
from case import ALL_FIELDS, COUNT, Case, mapping, runtime

ROWS = 10_000


def chunked(array, *cuts):
    bounds = [0, *cuts, len(array)]
    return pa.chunked_array([array[start:end] for start, end in zip(bounds, bounds[1:])])


class Columns(Case):
    def setUp(self):
        super().setUp()
        self.engine.update([mapping(1, self.a), mapping(2, self.b)])
        self.random = np.random.default_rng(0)
        self.functions = self.random.integers(COUNT, size=ROWS)
        self.addresses = runtime(self.a, self.functions, 5)
        self.names = [f"a{i}" for i in self.functions]

    def test_every_form_of_addresses_gives_the_same_names(self):
        signed = self.addresses
        packed = np.zeros(ROWS, [("pad", "u1"), ("address", "u8")])
        packed["address"] = signed
        unaligned = np.frombuffer(b"." + signed.tobytes(), np.uint64, offset=1)
        forms = [
            signed, signed.view(np.uint64), signed.tolist(), packed["address"], unaligned,
            signed[::-1].copy()[::-1], pa.array(signed), pa.array(signed, pa.uint64()),
            pa.array(np.r_[1, 2, 3, signed])[3:], chunked(pa.array(signed), 0, 1, 4097, 4097),
        ]
        for number, form in enumerate(forms):
            with self.subTest(number):
                self.assert_names(self.engine.resolve(form, pid=1), self.names)

    def test_pids_may_have_any_width(self):
        pids = self.random.integers(1, 3, size=ROWS)
        names = [f"{' ab'[pid]}{i}" for pid, i in zip(pids, self.functions)]
        for kind in "i1", "u2", "i4", "u4", "i8", "u8":
            with self.subTest(kind):
                self.assert_names(self.engine.resolve(self.addresses, pid=pids.astype(kind)), names)
        self.assert_names(self.engine.resolve(self.addresses, pid=np.int32(1)), self.names)

    def test_a_pid_beyond_32_bits_is_bad_input(self):
        batch = self.engine.resolve(
            self.addresses[:2], pid=np.array([1 + 2**32, 1]), fields=["status"]
        )
        self.assert_column(batch["status"], ["bad-input", "ok"])

    def test_a_null_in_any_column_gives_a_null_row(self):
        values = [self.addresses, np.ones(ROWS, "i4"), np.zeros(ROWS, "i8"), np.zeros(ROWS, "u1")]
        masks = self.random.random((4, ROWS)) < 0.1
        masks[0, 4096:8200] = True
        # Slices start inside a byte of the bitmap, and no two columns are cut alike.
        address, pid, time, flags = (
            chunked(pa.array(column, mask=mask)[3:], 7 + 1001 * i, 9000 + i)
            for i, (column, mask) in enumerate(zip(values, masks))
        )
        batch = self.engine.resolve(address, pid=pid, time=time, flags=flags, fields=ALL_FIELDS)
        nulls = masks.any(axis=0)[3:]
        self.assert_names(batch, [None if n else name for n, name in zip(nulls, self.names[3:])])
        self.assert_column(batch["status"], ["bad-input" if n else "ok" for n in nulls])
        self.assert_column(batch["offset"], [None if n else 5 for n in nulls])
        self.assert_column(batch["dso"], [None if n else str(self.a.path) for n in nulls])
        self.assertEqual(sum(self.engine.stats().frames.values()), (~nulls).sum())

    def test_a_budget_changes_no_answer(self):
        rows = 300_000
        addresses = pa.array(runtime(self.a, 0, self.random.integers(33 * COUNT, size=rows)),
                             mask=self.random.random(rows) < 0.1)
        query = {"pid": self.random.integers(1, 4, size=rows), "fields": ALL_FIELDS}
        expected = self.engine.resolve(addresses, **query)
        for budget in 1, 1 << 30:
            with symjet.Engine(memory_budget=budget) as engine:
                engine.update([mapping(1, self.a), mapping(2, self.b)])
                found = engine.resolve(addresses, **query)
            for left, right in zip(found.columns, expected.columns):
                self.assertTrue(left.cast(pa.string()) == right.cast(pa.string()))

    def test_other_kinds_of_null(self):
        masked = np.ma.array(self.addresses[:2], mask=[True, False])
        self.assert_names(self.engine.resolve(masked, pid=1), [None, self.names[1]])
        self.assert_names(self.engine.resolve([None, masked[1]], pid=1), [None, self.names[1]])
        self.assert_names(self.engine.resolve(pa.nulls(2)), [None, None])

    def test_no_rows(self):
        for empty in [], np.array([]), pa.array([]), pa.chunked_array([], pa.int64()):
            self.assert_names(self.engine.resolve(empty, fields=ALL_FIELDS), [])
            self.assert_names(self.engine.resolve_build_ids([], empty, space="objdump"), [])

    def test_long_columns_are_not_copied(self):
        rows = 5_000_000
        addresses = np.resize(self.addresses, rows)
        for form in addresses, chunked(pa.array(addresses), 1000):
            pool = pa.default_memory_pool()
            before = pool.total_bytes_allocated()
            tracemalloc.start()
            names = self.engine.resolve(form, pid=1)["symbol"]
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            self.assertLess(peak + pool.total_bytes_allocated() - before, 5 * rows)
            self.assert_column(names[-ROWS:], self.names)

    def test_wrong_columns_are_refused(self):
        for wrong in np.ones(2), np.ones(2, np.dtype("u8").newbyteorder()), pa.array(["1"]), "12":
            self.assertRaises(TypeError, self.engine.resolve, wrong)
        for wrong in np.ones((2, 2), int), [1 << 64]:
            self.assertRaises(ValueError, self.engine.resolve, wrong)
        self.assertRaisesRegex(ValueError, "pid has 1 rows", self.engine.resolve, [1, 2], pid=[1])
        self.assertRaises(ValueError, self.engine.resolve, [1], pid=1 << 32)
        for fields in "symbol", [], ["name"], ["dso", "dso"]:
            self.assertRaises(ValueError, self.engine.resolve, [1], fields=fields)

    def test_flags_apply_to_their_rows(self):
        flag = symjet.AddressFlag
        flags = [flag.USER, flag.RETURN, flag.KERNEL, flag.GUEST]
        batch = self.engine.resolve([runtime(self.a, 1, 24)] * 4, pid=1, flags=flags)
        self.assert_names(batch, [None, "a1", None, None])
