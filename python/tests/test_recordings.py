"""perf.data as Arrow batches, and every way in which reading one ends."""

import gzip
import http.client
import io
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq

import perf_data
import symjet
from case import ALL_FIELDS, COUNT, START, Case, runtime
from fixtures import build_inlined_library

SAMPLES = 6000


def descriptors():
    return len(os.listdir("/proc/self/fd"))


class Recordings(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        random, cls.writer, cls.names = np.random.default_rng(0), perf_data.Writer(), []
        cls.writer.process(1, b"one", START, cls.a.path)
        cls.writer.process(2, b"two", START, cls.b.path)
        for number in range(SAMPLES):
            pid, functions = 1 + number % 2, random.integers(COUNT, size=random.integers(1, 20))
            cls.writer.sample(pid, 1000 + number, runtime(cls.a, functions, 1).tolist())
            cls.names.append([f"{' ab'[pid]}{function}" for function in functions])
        cls.path = cls.directory / "perf.data"
        cls.path.write_bytes(cls.writer.file())

    def open_pipe(self, data):
        """A pipe that stays open, and silent after `data`."""
        reader, writer = map(self.enterContext, map(io.FileIO, os.pipe(), "rw"))
        writer.write(data)
        return reader

    def test_saved_stacks_are_unwound(self):
        inlined, writer = build_inlined_library(self.directory, "saved"), perf_data.SavingWriter()
        mark = runtime(inlined, 0)
        writer.process(5, b"saved", START, inlined.path)
        writer.saved(5, mark, [mark + 1, mark + 1])
        writer.saved(5, 1, [0, 0])
        writer.records.append(perf_data.record(14, b""))
        with symjet.Recording(io.BytesIO(writer.pipe())) as recording:
            table, info = recording.batches().read_all(), recording.info()
        self.assertEqual(table["symbol"].to_pylist(), [["outer"] * 3, [None]])
        self.assertEqual(table["stack_end"].to_pylist(), ["short_copy", "no_file"])
        self.assertEqual(info.stack_ends, {"short_copy": 1, "no_file": 1})
        self.assertEqual(info.omissions, {"switches"})

    def test_a_directory_is_read_and_closed(self):
        directory = self.directory / "kcore.data"
        directory.mkdir()
        (directory / "data").write_bytes(self.path.read_bytes())
        before = descriptors()
        with symjet.Recording(directory) as recording:
            self.assertEqual(recording.batches().read_all()["symbol"].to_pylist(), self.names)
        self.assertEqual(descriptors(), before)

    def test_a_row_is_a_sample(self):
        inlined, writer = build_inlined_library(self.directory, "inlined"), perf_data.Writer()
        mark = runtime(inlined, 0)
        writer.process(5, b"cut\xe2\x82", START, inlined.path)
        writer.sample(5, 1234, [mark, mark, 1], cpu=3, period=9)
        writer.lose(4)
        fields = ["address", *ALL_FIELDS, "function", "line"]
        with symjet.Recording(io.BytesIO(writer.pipe()), fields=fields) as recording:
            table = recording.batches().read_all()
            self.assertEqual(recording.info().lost_records, 4)
        table.validate(full=True)
        row, = table.drop_columns("offset").to_pylist()
        self.assertEqual(row, {
            "time": 1234, "pid": 5, "tid": 5, "cpu": 3, "comm": "cut\\xe2\\x82",
            "stack_end": "recorded",
            "event": "cpu-clock", "period": 9, "address": [mark, mark, 1],
            "symbol": ["outer", "outer", None], "status": ["ok", "ok", "no-map"],
            "dso": [str(inlined.path)] * 2 + [None], "build_id": [inlined.build_id] * 2 + [None],
            "function": [["ns::inner", "ns::middle", "outer"], ["outer"], [None]],
            "line": [[3, 6, 11], [10], [None]],
        })

    def test_what_an_event_lacks_is_null(self):
        writer = perf_data.Writer(perf_data.IP | perf_data.TID)
        with symjet.Recording(io.BytesIO(writer.pipe())) as empty:
            self.assertEqual(list(empty.batches()), [])
        writer.sample(5, 1, [16])
        batch, = symjet.Recording(io.BytesIO(writer.pipe()), fields=["symbol"]).batches()
        row, = batch.select(["time", "cpu", "period", "symbol"]).to_pylist()
        self.assertEqual(row, {"time": None, "cpu": None, "period": 7, "symbol": [None]})

    def test_every_kind_of_source_gives_the_same_rows(self):
        piped = self.directory / "pipe.data"
        piped.write_bytes(self.writer.pipe())
        zipped = self.directory / "perf.data.gz"
        zipped.write_bytes(gzip.compress(self.writer.file(), 1))
        cats = [self.enterContext(subprocess.Popen(["cat", path], stdout=subprocess.PIPE)).stdout
                for path in (piped, piped, piped, self.path)]
        cats[0].peek()
        sources = [
            self.path, piped, self.enterContext(self.path.open("rb")), cats[0], cats[1].fileno(),
            f"/dev/fd/{cats[2].fileno()}", cats[3], self.enterContext(gzip.open(zipped)),
        ]
        for number, source in enumerate(sources):
            with self.subTest(number), symjet.Recording(
                source, batch_frames=1 + 3000 * number, threads=1 + number % 3
            ) as recording:
                table = recording.batches().read_all()
                self.assert_names(table, self.names)
                self.assertGreater(table["symbol"].num_chunks, 2)
                self.assertFalse(getattr(source, "closed", False))

    def test_a_response_in_chunks_on_a_connection_that_stays_open(self):
        writer = perf_data.Writer()
        writer.sample(5, 1, [16])
        data = writer.pipe()
        client, server = map(self.enterContext, socket.socketpair())
        server.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + b"".join(
            b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in (data[:8], data[8:], b"")))
        response = self.enterContext(http.client.HTTPResponse(client))
        response.begin()
        with ThreadPoolExecutor(1) as pool:
            table = pool.submit(lambda: symjet.Recording(response).batches().read_all())
            try:
                self.assertEqual(len(table.result(30)), 1)
            finally:
                server.close()

    def test_parquet(self):
        samples = symjet.Recording(self.path, batch_frames=10_000, engine=self.engine).batches()
        self.engine.close()
        pa.dataset.write_dataset(samples, self.directory / "parquet", format="parquet")
        self.assert_names(pq.read_table(self.directory / "parquet").sort_by("time"), self.names)

    def test_damage_is_raised_after_every_whole_sample(self):
        cut, garbled = self.writer.pipe()[:-20], self.writer.pipe() + bytes(16)
        for data, whole in (cut, SAMPLES - 1), (garbled, SAMPLES):
            batches = []
            with self.assertRaisesRegex(symjet.BadDataError, "offset"):
                batches.extend(symjet.Recording(io.BytesIO(data), batch_frames=9000).batches())
            self.assert_names(pa.Table.from_batches(batches), self.names[:whole])

    def test_wrong_arguments_fail_at_once(self):
        before = descriptors()
        self.assertRaisesRegex(symjet.BadDataError, "a.so: not a", symjet.Recording, self.a.path)
        self.assertRaises(symjet.BadDataError, symjet.Recording, io.BytesIO())
        self.assertRaises(FileNotFoundError, symjet.Recording, self.directory / "absent")
        self.assertRaises(symjet.NotFoundError, symjet.Recording, self.path, kallsyms="absent")
        self.assertRaises(TypeError, symjet.Recording, io.StringIO())
        for wrong in {"fields": ["pid"]}, {"batch_frames": 0}, {"threads": -1}:
            self.assertRaises(ValueError, symjet.Recording, self.path, **wrong)
        self.assertEqual(descriptors(), before)

    def test_it_reads_only_a_little_ahead_and_stops_early(self):
        before = descriptors()
        for is_closed in True, False:
            with symjet.Engine() as engine:
                recording = symjet.Recording(self.path, batch_frames=1, threads=1, engine=engine)
                reader = recording.batches()
                first = reader.read_next_batch()
                time.sleep(0.1)  # lets it get as far ahead as it will
                if is_closed:
                    recording.close()
                    self.assertRaisesRegex(ValueError, "closed", reader.read_next_batch)
                del recording, reader
                # Three batches of about one size are named: ours, one that waits, and the next.
                limit = 3.5 * sum(map(len, self.names[:len(first)]))
                self.assertLess(limit, sum(map(len, self.names)), "the recording is too short")
                self.assertLess(engine.stats().frames["ok"], limit)
                self.assertEqual(descriptors(), before)
                self.assert_names(first, self.names[:len(first)])
                again = symjet.Recording(self.path, engine=engine).batches().read_all()
                self.assertEqual(len(again), SAMPLES)

    def test_an_exception_of_the_source_reaches_the_reader(self):
        source = mock.Mock(["read"], **{"read.side_effect": [self.writer.pipe()[:88], KeyError]})
        with self.assertRaises(KeyError):
            symjet.Recording(source).batches().read_all()

    @mock.patch("symjet._replay._PATIENCE_SECONDS", 0.02)
    def test_a_silent_pipe_gives_what_it_has_and_can_be_closed_by_another_thread(self):
        with symjet.Recording(self.open_pipe(self.writer.pipe()[:4000])) as recording:
            reader = recording.batches()
            first = reader.read_next_batch()
            self.assert_names(first, self.names[:len(first)])
            with ThreadPoolExecutor(1) as pool:
                waiting = pool.submit(reader.read_all)
                time.sleep(0.05)
                recording.close()
        self.assertRaisesRegex(ValueError, "closed", waiting.result)

    def test_ctrl_c_on_a_silent_pipe(self):
        self.catch_ctrl_c()
        main = threading.get_ident()
        for data in b"PERF", self.writer.file()[:4000], self.writer.pipe()[:4000]:
            pipe = self.open_pipe(data)
            with self.assertRaises(KeyboardInterrupt):
                threading.Timer(0.05, signal.pthread_kill, [main, signal.SIGINT]).start()
                symjet.Recording(pipe).batches().read_all()

    def test_python_exits_with_recordings_open(self):
        program = f"""if True:
            import symjet, sys, threading, time
            readers = [symjet.Recording(source, batch_frames=1).batches()
                       for source in ({str(self.path)!r}, sys.stdin.buffer)]
            readers[0].read_next_batch()
            threading.Thread(target=readers[1].read_all, daemon=True).start()
            time.sleep(0.1)
        """
        run = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120,
                             stdin=self.open_pipe(self.writer.pipe()[:4000]))
        self.assertEqual((run.returncode, run.stderr), (0, b""))
