"""List columns as input: a stack in each row."""

import itertools

import numpy as np
import pyarrow as pa

import symjet
from case import ALL_FIELDS, COUNT, Case, mapping, runtime
from fixtures import FUNCTION_SIZE, build_inlined_library
from symjet import _query


def each(function, stacks):
    return [stack and [None if n is None else function(n) for n in stack] for stack in stacks]


class Stacks(Case):
    def setUp(self):
        super().setUp()
        self.engine.update([mapping(1, self.a), mapping(2, self.b)])

    def test_every_form_of_lists_gives_the_same_names(self):
        numbers = [[1, 2], None, [], [3, None, 4], [5]]
        stacks, names = each(lambda n: runtime(self.a, n), numbers), each("a{}".format, numbers)
        plain = pa.array(stacks)
        # Arrow lets a null row cover values.
        covering = pa.ListArray.from_arrays(
            [0, 2, 3, 3, 6, 7], [*stacks[0], 99, *stacks[3], *stacks[4]], mask=plain.is_null()
        )
        forms = [
            stacks, np.array(stacks, object), plain, covering, pa.array([[7], *stacks, [8]])[1:-1],
            pa.chunked_array([plain[:1], plain[1:1], plain[1:]]),
            pa.array([[7], *stacks], pa.large_list(pa.uint64()))[1:],
        ]
        for number, form in enumerate(forms):
            with self.subTest(number):
                batch = self.engine.resolve(form, pid=1)
                self.assert_names(batch, names)
                self.assertEqual(pa.types.is_large_list(batch["symbol"].type), form is forms[-1])
        pairs = pa.array([[0, 0], stacks[0], None], pa.list_(pa.int64(), 2))[1:]
        self.assert_names(self.engine.resolve(pairs, pid=1), names[:2])

    def test_no_rows_and_no_addresses(self):
        kind = pa.list_(pa.int64())
        for stacks in pa.array([], kind), pa.chunked_array([], kind), pa.array([[], None]), []:
            rows = len(stacks)
            for batch in (
                self.engine.resolve(stacks, pid=[1] * rows, callers=True, fields=["line"]),
                self.engine.resolve_build_ids(stacks, stacks, space="offset", fields=["line"]),
            ):
                batch.validate(full=True)
                self.assert_column(batch["line"], [[], None][:rows])

    def test_random_stacks_equal_their_addresses_one_by_one(self):
        random = np.random.default_rng(0)
        self.engine.update([mapping(1, self.b, time=10)])
        lengths = random.integers(6, size=4000)
        lengths[7] = 9000
        pids = pa.array(random.integers(1, 4, size=4000), mask=random.random(4000) < 0.1)
        times, flags = random.integers(1, 20, size=4000), random.choice([0, 1, 2], 4000)
        addresses = runtime(self.a, 0, random.integers(32 * COUNT, size=lengths.sum()))
        stacks = pa.ListArray.from_arrays(np.r_[0, lengths.cumsum()], addresses)
        fields = [*ALL_FIELDS, "function"]
        batch = self.engine.resolve(stacks, pid=pa.chunked_array([pids[:5], pids[5:]]), time=times,
                                    flags=flags, callers=True, fields=fields)
        batch.validate(full=True)
        rows, depths = np.array([(i, d) for i, n in enumerate(lengths) for d in range(n)]).T
        flat = self.engine.resolve(addresses, pid=pids.take(rows), time=times[rows], fields=fields,
                                   flags=flags[rows] | (depths > 0) * symjet.AddressFlag.RETURN)
        for field in fields:
            self.assertEqual(_query.plain(batch[field]),
                             batch[field].cast(pa.list_(_query.plain_type(field))))
            values = iter(flat[field].to_pylist())
            self.assert_column(batch[field], [list(itertools.islice(values, n)) for n in lengths])

    def test_callers_are_return_addresses_only_on_request(self):
        inlined = build_inlined_library(self.directory, "inlined")
        dso, stacks = self.engine.open_dso(inlined.path), [[], [inlined.first] * 2, []]
        for callers, last in (False, [3, 6, 11]), (True, [10]):
            self.assert_column(dso.resolve(stacks, callers=callers, fields=["line"])["line"],
                               [[], [[3, 6, 11], last], []])
        ends = [[self.a.address(1, FUNCTION_SIZE)] * 2]
        batch = self.engine.resolve_build_ids([self.a.build_id], ends, space="objdump",
                                              callers=True)
        self.assert_names(batch, [[None, "a1"]])

    def test_a_list_of_build_ids_must_match_its_stack(self):
        a, b = self.a.build_id, self.b.build_id
        ids = [[a, b], [a], None, [a, a], [b, None, "zz"], [a], [b]]
        numbers = [[1, 2], [3, 4], [5], [6], [7, 8, 9], None, [10]]
        coded = pa.list_(pa.dictionary(pa.int32(), pa.string()))
        raw = pa.array([[b"x"], *each(lambda id: bytes.fromhex(id.strip("z")), ids)])[1:]
        for form in ids, pa.array(ids), pa.array(ids, coded), raw:
            batch = self.engine.resolve_build_ids(form, each(self.a.address, numbers),
                                                  space="objdump", fields=["symbol", "status"])
            self.assert_names(
                batch, [["a1", "b2"], [None] * 2, [None], [None], ["b7", None, None], None, ["b10"]]
            )
            self.assertEqual(batch["status"][1].as_py(), ["bad-input"] * 2)

    def test_wrong_shapes_are_refused(self):
        resolve = self.engine.resolve
        self.assertRaisesRegex(ValueError, "pid has 2 rows", resolve, [[1, 2]], pid=[1, 1])
        self.assertRaisesRegex(ValueError, "time has 2 rows", resolve, [[1]], time=[[1], [1]])
        self.assertRaisesRegex(TypeError, "pid has lists", resolve, [1], pid=[[1]])
        self.assertRaisesRegex(ValueError, "callers", resolve, [1], callers=True)
        for wrong in [[1], 2], pa.array([[1.5]]), pa.array([[[1]]]):
            self.assertRaises(TypeError, resolve, wrong)
