"""Files from the caller's storage: supplied, handed over, downloaded and indexed."""

import functools
import gzip
import http.server
import io
import os
import queue
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import symjet
from case import COUNT, START, Case, runtime
from fixtures import BASE, build_inlined_library, build_library
from symjet import _store


def ask(engine, library, build_id=None, space="objdump"):
    """The name of its second function, or else the status."""
    address = library.address(1) - (BASE if space == "offset" else 0)
    row, = engine.resolve_build_ids([build_id or library.build_id], [address], space=space,
                                    fields=["symbol", "status"]).to_pylist()
    return row["symbol"] or row["status"]


def descriptors_of(path):
    links = (f"/proc/self/fd/{number}" for number in os.listdir("/proc/self/fd"))
    return [os.path.realpath(link) for link in links].count(str(path.resolve()))


def join_suppliers():
    for thread in threading.enumerate():
        if thread.name.startswith("symjet"):
            thread.join(60)


class Supplying(Case):
    def test_every_form_of_file_is_used_and_closed(self):
        path = self.a.path

        def unflushed():
            file = tempfile.TemporaryFile(buffering=1 << 20)
            file.write(path.read_bytes())
            return file

        def written():
            file = io.BytesIO()
            file.write(path.read_bytes())
            return file

        zipped = self.directory / "a.so.gz"
        zipped.write_bytes(gzip.compress(path.read_bytes()))
        forms = [lambda: path, lambda: str(path), path.read_bytes, lambda: path.open("rb"),
                 lambda: os.open(path, os.O_RDONLY), unflushed, written, lambda: gzip.open(zipped)]
        for number, form in enumerate(forms):
            with self.subTest(number), symjet.Engine(supply=lambda *_: form()) as engine:
                self.assertEqual(ask(engine, self.a), "a1")
        self.assertEqual(descriptors_of(path), 0)

    def test_what_it_is_asked_and_what_is_checked(self):
        statuses = {None: "no-file", "absent": "no-file", self.b.path: "wrong-build"}
        for answer, status in statuses.items():
            supply = mock.Mock(return_value=answer)
            with symjet.Engine(supply=supply) as engine:
                self.assertEqual(ask(engine, self.a), status)
                supply.assert_any_call(self.a.build_id, None, True)
                engine.update([symjet.Map(1, 0, 4096, "/absent\udcff")])
                engine.resolve([0], pid=1)
                supply.assert_any_call(None, "/absent\udcff", False)

    def test_later_and_again(self):
        supply = mock.Mock(return_value=symjet.Supply.LATER)
        with symjet.Cache(supply=supply) as cache:
            engine = self.enterContext(symjet.Engine(cache=cache))
        self.assertEqual([ask(engine, self.a), ask(engine, self.b)], ["pending"] * 2)
        supply.return_value = self.a.path
        self.assertEqual(ask(engine, self.a), "pending")
        engine.cache.rescan(self.a.build_id)
        self.assertEqual([ask(engine, self.a), ask(engine, self.b)], ["a1", "pending"])
        supply.return_value = symjet.Supply.AGAIN
        engine.cache.rescan(self.b.build_id)
        self.assertEqual(ask(engine, self.b), "pending")
        supply.return_value = self.b.path
        self.assertEqual(ask(engine, self.b), "b1")

    def test_an_exception_is_reported_and_costs_only_its_build(self):
        for wrong, kind in (lambda: 1 / 0, ZeroDivisionError), (lambda: False, TypeError):
            reports = queue.Queue()
            with mock.patch("threading.excepthook", reports.put):
                with symjet.Engine(
                    supply=lambda id, *_: self.a.path if id == self.a.build_id else wrong()
                ) as engine:
                    self.assertEqual([ask(engine, self.b), ask(engine, self.a)], ["pending", "a1"])
                join_suppliers()
            self.assertIs(reports.get_nowait().exc_type, kind)

    def test_a_slow_one_delays_no_other_build_and_outlives_close(self):
        is_asked, may_answer = threading.Event(), threading.Event()

        def supply(build_id, path, debug):
            if build_id == self.a.build_id:
                return self.a.path
            is_asked.set()
            return may_answer.wait(60) and self.b.path

        engine = symjet.Engine(supply=supply, threads=1)
        with ThreadPoolExecutor(1) as pool:
            slow = pool.submit(ask, engine, self.b)
            is_asked.wait(60)
            self.assertEqual(ask(engine, self.a), "a1")
            engine.close()
            self.assertFalse(slow.done())
            may_answer.set()
        self.assertEqual(slow.result(), "b1")
        join_suppliers()
        self.assertEqual(threading.active_count(), 1)

    def test_python_exits_while_it_runs(self):
        program = """if True:
            import symjet, threading
            is_asked = threading.Event()
            engine = symjet.Engine(supply=lambda *_: is_asked.set() or threading.Event().wait())
            dsos = [engine.open_dso(build_id=byte * 20) for byte in ("ab", "cd", "ef")]
            threading.Thread(target=engine.preload, args=[dsos], daemon=True).start()
            is_asked.wait()
            engine.close()
        """
        run = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
        self.assertEqual((run.returncode, run.stderr), (0, b""))

    def test_handing_over_a_file_under_an_id_of_the_callers(self):
        with symjet.Engine() as engine, self.a.path.open("rb") as file:
            self.assertEqual(ask(engine, self.a, "hash:01ab"), "no-file")
            engine.cache.add_file("hash:01AB", file)
            self.assertFalse(file.closed)
            self.assertEqual(ask(engine, self.a, "hash:01ab"), "a1")
            self.assertEqual(engine.open_dso(build_id="hash:01AB").info().build_id, "hash:01ab")
            self.assertRaises(symjet.BadDataError, engine.cache.add_file, self.b.build_id, file)
            engine.cache.forget("hash:01ab")
            self.assertEqual(descriptors_of(self.a.path), 1)

    def test_a_layout_lets_a_debug_file_answer_offsets(self):
        self.assertNotEqual(ask(self.engine, self.a, space="offset"), "a1")
        listing = subprocess.check_output(["readelf", "-lW", self.a.path], text=True).splitlines()
        code, = [line.split()[1:6] for line in listing if "LOAD" in line and " E " in line]
        offset, address, _, size, memory_size = (int(number, 16) for number in code)
        segment = symjet.Segment(offset, size, address, memory_size)
        self.engine.cache.add_layout(self.a.build_id, [segment])
        self.assertEqual(ask(self.engine, self.a, space="offset"), "a1")
        debug_file, = self.store.rglob(self.a.build_id[2:] + ".debug")
        indexes = self.directory / "laid-out"
        symjet.index(debug_file, indexes, build_id=self.a.build_id, segments=[segment])
        self.assertEqual(ask(symjet.Engine(debug_dirs=indexes), self.a, space="offset"), "a1")

    def test_debuginfod_is_used_only_on_request(self):
        served = self.directory / "served/buildid" / self.a.build_id / "debuginfo"
        served.parent.mkdir(parents=True)
        served.symlink_to(self.a.path)
        self.enterContext(mock.patch("http.server.BaseHTTPRequestHandler.log_message"))
        files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served.parents[2])
        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), files))
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(server.shutdown)
        self.enterContext(mock.patch.dict(
            os.environ, DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}",
            DEBUGINFOD_CACHE_PATH=str(self.directory / "downloads"), no_proxy="127.0.0.1",
        ))
        self.assertEqual(ask(symjet.Engine(), self.a), "no-file")
        self.assertEqual(ask(symjet.Engine(debuginfod=True), self.a), "a1")


class Indexes(Case):
    def test_an_index_alone_answers(self):
        inlined, indexes = build_inlined_library(self.directory, "inlined"), self.directory / "all"
        builds = symjet.index([self.a.path, inlined.path], indexes)
        a, = (build for build in builds if build.path == str(self.a.path))
        self.assertEqual((len(builds), a.outcome, a.problem), (2, "written", None))
        self.assertEqual(a.size, os.path.getsize(a.index))
        self.assertGreaterEqual(a.symbol_count, COUNT)
        with symjet.Engine(debug_dirs=indexes) as engine:
            self.assertEqual(ask(engine, self.a, space="offset"), "a1")
            engine.update([symjet.Map(1, START, 1 << 20, "/absent",
                                      build_id=inlined.build_id)])
            lines = engine.resolve([runtime(inlined, 0)], pid=1, fields=["line"])["line"]
        self.assert_column(lines, [[3, 6, 11]])

    def test_an_id_of_the_callers(self):
        symjet.index(self.a.path, self.directory / "own", build_id="hash:01")
        self.assertEqual(ask(symjet.Engine(debug_dirs=self.directory / "own"), self.a, "hash:01"),
                         "a1")

    def test_a_file_that_fails_does_not_stop_the_others(self):
        indexes = self.directory / "some"
        self.assertRaises(symjet.BadDataError, symjet.index, [__file__, self.b.path], indexes)
        self.assertEqual(ask(symjet.Engine(debug_dirs=indexes), self.b), "b1")

    def test_spark_indexes_a_build_again_only_if_its_files_are_newer(self):
        library, indexes = build_library(self.directory, "c", ["f", "g"]), self.directory / "spark"
        library.store_debug_file(self.store)
        for build_id in library.build_id, "zz", "ab" * 20:
            _store.update_index(build_id, [str(self.store)], str(indexes))
        index, = indexes.rglob("*.symjet")
        self.assertEqual([_store.has_indexes([d]) for d in (self.store, indexes)], [False, True])
        for written, is_kept in (2**32, True), (1, False):
            os.utime(index, (written, written))
            _store.update_index(bytes.fromhex(library.build_id), [str(self.store)], str(indexes))
            self.assertEqual(index.stat().st_mtime == written, is_kept)
