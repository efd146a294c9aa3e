"""Downloads from servers on loopback: a real one, and ones that stall, fail or lie."""
import ctypes.util
import http.server
import os
import pty
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
import unittest
import urllib.request
from pathlib import Path
from unittest import mock

import program
from harness import HANG_SECONDS, CommandTest
from profiles import Profile, Read

DEBUG_FILE = "store/.build-id/bb/22.debug"
HIDDEN = "--elf lib/stripped", "11100\n"


@unittest.skipUnless(ctypes.util.find_library("debuginfod"), "needs libdebuginfod")
class DownloadTest(CommandTest):
    def use(self, port, **settings):
        self.cache = Path(tempfile.mkdtemp(dir=os.getcwd()))
        patch = mock.patch.dict(os.environ, DEBUGINFOD_URLS=f"http://127.0.0.1:{port}",
                                DEBUGINFOD_CACHE_PATH=str(self.cache), no_proxy="127.0.0.1",
                                **settings)
        patch.start()
        self.addCleanup(patch.stop)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def output_of(command):
    return subprocess.check_output(command, shell=True, text=True, stderr=subprocess.DEVNULL)


@unittest.skipUnless(shutil.which("debuginfod") and shutil.which("dwz"), "needs debuginfod and dwz")
class RealServer(DownloadTest):
    """It has a stripped program, its debug file, and the file that dwz made for that."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for name, text in program.SOURCES.items():
            Path(name).write_text(text)
        program.build("whole", "-g", "-Wl,--build-id")
        output_of("mkdir served && cp whole twin && dwz -m served/common -M /gone/common whole twin"
                  " && objcopy --only-keep-debug whole served/debug && strip whole -o served/app"
                  " && cp served/app app")
        cls.id = re.search(r"Build ID: (\w+)", output_of("readelf -n app"))[1]
        alt_id = re.search(r"Build ID: (\w+)", output_of("readelf -n served/common"))[1]
        cls.deep = int(re.search(r"mark deep (\w+)", output_of("./app"))[1], 16) - 1
        cls.port = free_port()
        # Its one option for where to listen is the port, and it serves only these fixtures.
        server = subprocess.Popen(["debuginfod", "-p", str(cls.port), "-d", "index.sqlite", "-F",
                                   "served"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        cls.addClassCleanup(server.wait)
        cls.addClassCleanup(server.kill)
        for path in (f"{cls.id}/debuginfo", f"{cls.id}/executable", f"{alt_id}/debuginfo"):
            cls.wait_for(f"http://127.0.0.1:{cls.port}/buildid/{path}")

    @staticmethod
    def wait_for(url):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + HANG_SECONDS
        while True:
            try:
                return opener.open(url).close()
            except OSError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def setUp(self):
        self.use(self.port)

    def assert_chain(self, source, row):
        rows = self.lines(f"resolve --inlines --fields function,line {source}", row)
        self.assertEqual(rows, [f"{name}\t{line}" for name, _, line in program.CHAINS["deep"]])

    def test_stripped_program_gets_names_and_lines(self):
        self.assertEqual(self.names("--elf app", f"{self.deep:x}\n"), ["work"])
        self.assert_said("debuginfod: downloaded 1 file (")
        self.assert_chain("--elf app", f"{self.deep:x}\n")
        self.assert_said("debuginfod: downloaded 1 file (")
        self.assert_chain("--elf app", f"{self.deep:x}\n")
        self.assertNotIn("debuginfod", self.errors)
        self.assertIn(f"  + {self.cache}/{self.id}/debuginfo: its debug file",
                      self.run_bytes("info app").decode())

    def test_offsets_by_build_id_take_the_executable_too(self):
        offset, = self.lines("convert --dso app --from objdump --to offset", f"{self.deep:x}\n")
        self.assert_chain("--input-format build-id --from offset", f"{self.id} {offset}\n")
        self.assert_said("downloaded 3 files")

    def test_collect_and_index_need_no_server_afterwards(self):
        self.run_bytes("collect --elf app -o collected")
        self.run_bytes("index -o indexes app")
        for place in ("--symfs collected", "--debug-dir indexes"):
            self.assert_chain(f"--no-debuginfod --input-format build-id --from objdump {place}",
                              f"{self.id} {self.deep:x}\n")

    def test_symbolize_needs_only_a_mappings_build_id(self):
        code = re.search(r"^(\w+)-(\w+) r-xp (\w+) .*/app$", output_of("./app"), re.M)
        start, end, offset = (int(number, 16) for number in code.groups())
        profile = Profile()
        profile.location(profile.mapping("/gone", self.id, start, end - start, offset), self.deep)
        chain, = Read(self.run_bytes("symbolize", bytes(profile))).chains
        self.assertEqual([(name, line) for name, _, _, line, _ in chain],
                         [(name, line) for name, _, line in program.CHAINS["deep"]])

    def test_build_that_it_lacks(self):
        self.assertEqual(self.names(*HIDDEN), ["no-symbol"])
        self.assert_said("1 not on the servers, 0 failed")
        self.assertIn("  - debuginfod: not there", self.lines("info lib/stripped"))


class MadeUpServer(DownloadTest):
    def serve(self, answer, **settings):
        """`answer` gets the handler. Paths that were asked for are in self.requests."""
        self.requests, self.asked, self.ending = [], threading.Event(), threading.Event()
        test = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                test.requests.append(self.path)
                test.asked.set()
                answer(self)

            def log_message(self, *_):
                pass

        class Server(http.server.ThreadingHTTPServer):
            request_queue_size = 64

        server = Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        for cleanup in (server.server_close, server.shutdown, self.ending.set):
            self.addCleanup(cleanup)
        self.use(server.server_port, **settings)

    @staticmethod
    def send(handler, path=DEBUG_FILE, lacking=0):
        data = Path(path).read_bytes()
        handler.send_response(200)
        handler.send_header("Content-Length", str(len(data) + lacking))
        handler.end_headers()
        handler.wfile.write(data)

    def stall(self, _):
        self.ending.wait()

    def assert_no_cached_miss(self):
        self.assertEqual(list(self.cache.glob("*/debuginfo")), [])

    def test_is_not_asked_if_turned_off_or_needless(self):
        self.serve(self.send)
        self.assertEqual(self.names(f"--no-debuginfod {HIDDEN[0]}", HIDDEN[1]), ["no-symbol"])
        self.assertEqual(self.names(f"--debug-dir store {HIDDEN[0]}", HIDDEN[1]), ["hidden"])
        self.assertEqual(self.names("--elf lib/app", "11000\n"), ["main"])
        self.assertEqual(self.names("--debug-dir store --input-format build-id --from objdump",
                                    "bb22 11100\n"), ["hidden"])
        self.assertEqual(self.requests, [])
        self.assertEqual(self.names(f"-q {HIDDEN[0]}", HIDDEN[1]), ["hidden"])
        self.assertEqual((self.requests, self.errors), (["/buildid/bb22/debuginfo"], ""))

    def test_another_build_names_nothing_even_from_the_cache(self):
        self.serve(lambda handler: self.send(handler, "lib/app"))
        for _ in range(2):
            self.assertEqual(self.names(*HIDDEN), ["no-symbol"])
            self.assert_said("bb22/debuginfo: another build")
        self.assertEqual(len(self.requests), 1)
        self.assertEqual(self.names("--input-format build-id --from objdump", "cc33 11100\n"),
                         ["wrong-build"])

    def test_failures_are_told_and_not_cached(self):
        for answer, words in ((lambda handler: handler.send_error(503), "HTTP status 503"),
                              (lambda handler: self.send(handler, lacking=9), "broke off"),
                              (self.stall, "stalled for 1 s")):
            with self.subTest(words):
                self.serve(answer, **{"DEBUGINFOD_TIMEOUT": "1"} if answer == self.stall else {})
                self.assertEqual(self.names(*HIDDEN), ["no-symbol"])
                self.assert_said("1 failed", words)
                self.assert_no_cached_miss()

    def test_nobody_listens(self):
        closed = socket.socket()
        self.addCleanup(closed.close)
        closed.bind(("127.0.0.1", 0))
        self.use(closed.getsockname()[1])
        self.assertIn("  - debuginfod: Connection refused", self.lines("info lib/stripped"))

    def test_stalled_server_is_not_waited_for_once_for_each_file(self):
        self.serve(self.stall, DEBUGINFOD_TIMEOUT="1")
        (self.cache / "bb22").mkdir()
        shutil.copy(DEBUG_FILE, self.cache / "bb22/debuginfo")
        ids = [f"cc{n:04x}" for n in range(300)]
        ids.insert(150, "bb22")
        names = self.names("-j1 --input-format build-id --from objdump",
                           "".join(f"{id} 11100\n" for id in ids))
        self.assertEqual(names, ["hidden" if id == "bb22" else "no-file" for id in ids])
        self.assert_said("300 failed", "since the servers have stalled")
        self.assertLess(len(set(self.requests)), 60)

    def test_one_stalled_file_costs_no_other(self):
        self.serve(lambda handler: (self.send if "bb22" in handler.path else self.stall)(handler),
                   DEBUGINFOD_TIMEOUT="1")
        process = self.start("resolve -j1 --fields symbol --input-format build-id --from objdump")
        for build, name in ((b"cc33", b"[unknown]\n"), (b"bb22", b"hidden\n")):
            process.stdin.write(build + b" 11100\n")
            self.assertEqual(process.stdout.readline(), name)

    def test_interrupt_leaves_no_cached_miss(self):
        self.serve(self.stall)
        process = self.start("info lib/stripped",
                             preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        self.assertTrue(self.asked.wait(HANG_SECONDS))
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(HANG_SECONDS), -signal.SIGINT)
        self.assert_no_cached_miss()

    def test_progress_on_a_terminal(self):
        self.serve(lambda handler: (self.send(handler, lacking=9), self.stall(handler)))
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.start("info lib/stripped", stderr=theirs)
        os.close(theirs)
        shown = b""
        while not re.search(rb"symjet: downloading stripped, 0\.0 MiB \(\d+%\)", shown):
            shown += os.read(ours, 1000)

    def test_library_that_cannot_be_loaded(self):
        Path("broken").mkdir()
        Path("broken/libdebuginfod.so.1").touch()
        self.serve(self.send, LD_LIBRARY_PATH=os.path.abspath("broken"))
        self.assertEqual(self.names(*HIDDEN), ["no-symbol"])
        self.assert_said("install libdebuginfod", "--no-debuginfod")
