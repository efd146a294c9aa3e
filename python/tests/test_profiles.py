"""Counting stacks, and writing reports."""

import collections
import errno
import gzip
import io
import os
import pickle
import re
import signal
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

import perf_data
import symjet
from case import START, Case, mapping, runtime
from fixtures import FUNCTION_SIZE, build_inlined_library
from symjet import Detail, _samples, _targets


def weights(profile, **options):
    """By folded stack."""
    lines = [line.rpartition(" ") for line in profile.folded(**options).splitlines()]
    return {stack: int(weight) for stack, _, weight in lines}


def rows(table):
    return [line.split() for line in table.splitlines() if not line.startswith("#")]


class ProfileCase(Case):
    def setUp(self):
        super().setUp()
        self.engine.update([mapping(1, self.a), mapping(2, self.b)])

    def stack(self, *functions):
        return [runtime(self.a, function, 1) for function in functions]

    def counted(self, stacks, details=Detail.ALL, **columns):
        profile = self.enterContext(symjet.Profile(details))
        profile.add_stacks(self.engine, stacks, **{"pid": 1, "comm": "app", **columns})
        return profile


class Columns(ProfileCase):
    def test_random_stacks_give_the_totals_of_a_plain_count(self):
        random, expected = np.random.default_rng(0), collections.Counter()
        numbers = [random.integers(6, size=random.integers(1, 5)) for _ in range(3000)]
        pids, periods = random.integers(1, 3, size=3000), random.integers(1, 1 << 40, size=3000)
        comms = random.choice(["x", "y z"], size=3000)
        for functions, pid, period, comm in zip(numbers, pids, periods, comms):
            names = [f"{' ab'[pid]}{function}" for function in functions[::-1]]
            expected[";".join([comm, *names])] += int(period)
        stacks = pa.array([self.stack(*functions) for functions in numbers])
        coded = pa.array(comms).dictionary_encode()
        for piece in 1, 100, 1 << 16:
            with self.subTest(piece), mock.patch.object(_samples, "_PIECE_FRAMES", piece):
                profile = self.counted(
                    pa.chunked_array([stacks[:7], stacks[7:]]), pid=pids, weight=periods,
                    comm=comms if piece == 1 else pa.chunked_array([coded[:9], coded[9:]]),
                )
                self.assertEqual(weights(profile), expected)

    def test_single_addresses_are_stacks_of_one_frame(self):
        profile = self.counted(np.repeat(self.stack(1, 2, 1), 2)[::2])
        self.assertEqual(weights(profile), {"app;a1": 2, "app;a2": 1})

    def test_what_is_missing_is_an_unknown_frame(self):
        stacks = [None, self.stack(1), [], [*self.stack(2), None]]
        self.assertEqual(
            weights(self.counted(stacks, weight=[1, 2, 4, 8])),
            {"app;[unknown]": 5, "app;a1": 2, "app;[unknown];a2": 8},
        )
        self.assertEqual(weights(self.counted([])), {})

    def test_callers_are_return_addresses_unless_it_is_said_otherwise(self):
        stacks = [[runtime(self.a, 1), runtime(self.a, 2, FUNCTION_SIZE)]]
        self.assertEqual(list(weights(self.counted(stacks))), ["app;a2;a1"])
        self.assertEqual(list(weights(self.counted(stacks, callers=False))), ["app;[a.so];a1"])
        flags = [[0, symjet.AddressFlag.RETURN]]
        self.assertEqual(list(weights(self.counted(stacks, callers=False, flags=flags))),
                         ["app;a2;a1"])

    def test_a_stack_is_named_as_of_its_time(self):
        self.engine.update([mapping(1, self.b, time=50)])
        profile = self.counted([self.stack(1)] * 2, time=[40, 60])
        self.assertEqual(weights(profile), {"app;a1": 1, "app;b1": 1})

    def test_threads_and_commands(self):
        profile = self.counted(
            [self.stack(1)] * 3, pid=[1, 1, 2], tid=[7, 8, 9], weight=[3, 2, 1],
            comm=["a;\n", "é" * 7, "0123456789abcdefg"],
        )
        self.assertEqual(list(weights(profile)),
                         ["a:\\n;a1", "é" * 7 + ";a1", "0123456789abcde;b1"])
        self.assertEqual([row[-2:] for row in rows(profile.top(by=["pid", "tid"]))],
                         [["1", "7"], ["1", "8"], ["2", "9"]])

    def test_a_wrong_column_counts_nothing(self):
        profile, stacks = self.counted([]), [self.stack(1), self.stack(2)]
        for error, columns in (
            (ValueError, {"weight": [1]}), (ValueError, {"weight": [1, None]}),
            (ValueError, {"weight": np.array([1, -1])}), (TypeError, {"weight": [1.5, 2]}),
            (ValueError, {"pid": np.array([1, 1 << 32])}), (TypeError, {"pid": [[1], [1]]}),
            (ValueError, {"comm": ["a"]}), (TypeError, {"comm": [1, 2]}),
            (ValueError, {"flags": [[0], [0, 0]]}),
        ):
            with self.subTest(columns), self.assertRaises(error):
                profile.add_stacks(self.engine, stacks, **columns)
        self.assertEqual(weights(profile), {})

    def test_threads_add_merge_and_write_at_once(self):
        profile, other = self.counted([]), self.counted([self.stack(9)])

        def work(number):
            profile.add_stacks(self.engine, [self.stack(number % 4)] * 500, pid=1, comm="app")
            profile.merge(other)
            other.top(baseline=profile)
            return sum(weights(profile).values())

        with ThreadPoolExecutor(4) as pool:
            self.assertGreater(min(pool.map(work, range(40))), 500)
        self.assertEqual(weights(profile), {"app;a9": 40, **{f"app;a{i}": 5000 for i in range(4)}})

    def test_it_outlasts_its_engine_and_can_be_closed(self):
        profile = self.counted([self.stack(1)])
        self.engine.close()
        self.assertEqual(weights(profile), {"app;a1": 1})
        self.assertRaises(TypeError, pickle.dumps, profile)
        self.assertRaises(ValueError, profile.merge, profile)
        self.assertRaises(ValueError, profile.merge, symjet.Profile(Detail.DSOS))
        profile.close()
        self.assertRaisesRegex(ValueError, "profile is closed", profile.top)


class Recordings(ProfileCase):
    def recording(self, count=2):
        writer = perf_data.Writer()
        writer.process(1, b"one", START, self.a.path)
        for number in range(count):
            writer.sample(1, 1000 + number, self.stack(1 + number % 2, 0), period=10 + number % 2)
        writer.lose(3)
        return writer

    def test_files_and_pipes_add_up(self):
        profile, path, writer = symjet.Profile(), self.directory / "p.data", self.recording(20000)
        path.write_bytes(writer.file())
        self.assertEqual(profile.add_recording(path, threads=3).lost_records, 3)
        profile.add_recording(io.BytesIO(writer.pipe()), engine=self.engine)
        self.assertEqual(weights(profile), {"one;a0;a1": 200000, "one;a0;a2": 220000})
        self.assertEqual(set(weights(profile, weight="samples").values()), {20000})
        self.assertEqual(profile.write(io.BytesIO(), event="cpu-clock", limit=1),
                         symjet.ReportInfo(40000, 420000, 2, "cpu-clock", 1))
        self.assertRaisesRegex(symjet.NotFoundError, "cpu-clock", profile.top, event="cycles")

    def test_a_cut_recording_is_counted_and_then_raises(self):
        profile = symjet.Profile()
        with self.assertRaises(symjet.BadDataError):
            profile.add_recording(io.BytesIO(self.recording().pipe()[:-3]))
        self.assertEqual(weights(profile), {"one;a0;a1": 10, "one;a0;a2": 11})
        self.assertRaises(symjet.BadDataError, profile.add_recording, io.BytesIO(b"no recording"))

    def test_ctrl_c_ends_a_silent_pipe_and_keeps_the_profile(self):
        self.catch_ctrl_c()
        reader, writer = map(self.enterContext, map(io.FileIO, os.pipe(), "rw"))
        writer.write(self.recording().pipe())
        profile = self.counted([self.stack(5)])
        timer = threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
        with self.assertRaises(KeyboardInterrupt):
            timer.start()
            profile.add_recording(reader)
        profile.merge(self.counted([self.stack(5)]))
        self.assertIn("app;a5 2", profile.folded(event=""))


class Reports(ProfileCase):
    def setUp(self):
        super().setUp()
        stacks = [self.stack(1, 0), self.stack(2, 0), self.stack(2, 1, 0)]
        self.profile = self.counted(stacks, weight=[40, 20, 10])

    def symbols(self, **options):
        return [row[-1] for row in rows(self.profile.top(**options))]

    def test_options_of_a_table(self):
        self.assertEqual(self.symbols(), ["a1", "a2", "a0"])
        self.assertEqual(self.symbols(sort="total", limit=2), ["a0", "a1"])
        self.assertEqual(self.symbols(weight="samples")[0], "a2")
        self.assertEqual(self.symbols(by="comm"), ["app"])
        self.assertEqual(self.symbols(callers_of="a2"), ["a0", "a1"])
        self.assertEqual(self.symbols(callees_of="a0"), ["a1", "a2"])
        self.assertRaises(symjet.NotFoundError, self.symbols, callers_of="a3")

    def test_a_baseline(self):
        before = self.counted([self.stack(1, 0)], weight=7)
        self.assertIn("app;a0;a1 7 40", self.profile.folded(baseline=before))
        self.assertIn("app;a0;a1 70 40", self.profile.folded(baseline=before, normalize=True))
        self.assertRaises(ValueError, self.profile.pprof, baseline=before)

    def test_inlined_functions_and_mangled_names(self):
        inlined = build_inlined_library(self.directory, "inlined")
        self.engine.update([mapping(3, inlined)])
        profile = self.counted([[runtime(inlined, 0)]], pid=3)
        self.assertEqual(re.findall(r"outer|ns::\w+", profile.folded()),
                         ["outer", "ns::middle", "ns::inner"])
        self.assertIn("_ZN2ns5innerEv", profile.folded(demangle=False))
        self.assertEqual(weights(profile, inlines=False), {"app;outer": 1})
        self.assertIn("inlined.cc:3", profile.top(by="line"))
        without = self.counted([[runtime(inlined, 0)]], Detail.COMMS | Detail.SYMBOLS, pid=3)
        self.assertEqual(weights(without), {"app;outer": 1})
        self.assertRaises(ValueError, without.top, by="line")

    def test_wrong_options(self):
        for options in (
            {"by": "file"}, {"by": ["dso"] * 9}, {"sort": "name"}, {"weight": "bytes"},
            {"limit": -1}, {"format": "csv"}, {"format": "svg", "limit": 1}, {"threads": -1},
            {"callers_of": "a1", "callees_of": "a1"}, {"event": "a\0"},
        ):
            with self.subTest(options), self.assertRaises(ValueError):
                self.profile.write(io.BytesIO(), **options)
        self.assertRaises(TypeError, self.profile.write, io.StringIO(), "pprof")
        self.assertRaises(TypeError, self.profile.write, None)

    def test_the_extension_picks_the_format_unless_one_is_given(self):
        profile = self.profile
        self.assertIn(b"a2", gzip.decompress(profile.pprof()))
        self.assertRegex(ElementTree.fromstring(profile.flame_graph()).tag, "svg$")
        for name, expected in {
            "a.txt": profile.top().encode(), "a.folded": profile.folded().encode(),
            "a.SVG": profile.flame_graph().encode(), "a.pb.gz": profile.pprof(),
            "a.pprof": profile.pprof(),
        }.items():
            path = self.directory / name
            with self.subTest(name):
                profile.write(path)
                self.assertEqual(path.read_bytes(), expected)
                with open(path, "wb") as file:
                    profile.write(file)
                self.assertEqual(path.read_bytes(), expected)
                profile.write(bytes(path), "top")
                self.assertEqual(path.read_text(), profile.top())

    def test_a_path_is_replaced_whole_or_not_at_all(self):
        folder = self.directory / "reports"
        folder.mkdir()
        path, link = folder / "old", folder / "link"
        path.write_text("old")
        path.chmod(0o600)
        link.symlink_to(path)
        self.assertRaises(symjet.NotFoundError, self.profile.write, link, callers_of="a3")
        with mock.patch.object(_targets, "_copy", side_effect=OSError(errno.ENOSPC, "full")):
            self.assertRaisesRegex(OSError, "full.*/old", self.profile.write, link)
        self.assertEqual((path.read_text(), len(os.listdir(folder))), ("old", 2))
        self.profile.write(link)
        self.assertEqual(path.read_text(), self.profile.top())
        self.assertEqual((stat.S_IMODE(path.stat().st_mode), link.is_symlink()), (0o600, True))

    def test_a_fifo_is_written_in_place(self):
        path = self.directory / "fifo"
        os.mkfifo(path)
        with ThreadPoolExecutor() as pool:
            text = pool.submit(path.read_text)
            self.profile.write(path)
            self.assertEqual(text.result(), self.profile.top())

    def test_files_get_everything_and_their_errors_propagate(self):
        class Slow(io.RawIOBase):
            taken = b""

            def write(self, data):
                self.taken += data[:2]
                return min(2, len(data))

        profile, slow, text = self.counted([self.stack(1)], comm="ééé"), Slow(), io.StringIO()
        with mock.patch.object(_targets, "_BLOCK", 3):
            profile.write(slow, "folded")
            profile.write(text, "folded")
        self.assertEqual({slow.taken.decode(), text.getvalue()}, {"ééé;a1 1\n"})
        slow.write = mock.Mock(side_effect=ZeroDivisionError)
        self.assertRaises(ZeroDivisionError, profile.write, slow)
        self.assertEqual(weights(profile), {"ééé;a1": 1})
