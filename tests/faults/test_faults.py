"""The command under faults of the machine and oversized input."""

import os
import resource
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from harness import HANG_SECONDS, SYMJET, CommandTest, capped

SANITIZED = os.environ.get("SYMJET_SANITIZED") == "1"


def run_capped(arguments, kind, value, stdin=b""):
    return subprocess.run([SYMJET, *arguments.split()], input=stdin, capture_output=True,
                          timeout=HANG_SECONDS, **capped(kind, value))


class FaultTest(CommandTest):
    def assert_failed(self, done, message):
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn(message, done.stderr.decode().partition("profiling:")[0])


class Machine(FaultTest):
    def test_interrupt_keeps_the_old_output_and_leaves_no_other(self):
        Path("old").mkdir()
        Path("old/out").write_text("good")
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
            def prepare():
                signal.signal(number, signal.SIG_DFL)
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

            process = self.start("resolve --elf lib/app -o old/out", preexec_fn=prepare)
            process.stdin.write(b"11000\n")
            while not any(path.stat().st_size for path in Path("old").glob("out.*")):
                self.assertIsNone(process.poll())
                time.sleep(0.005)
            process.send_signal(number)
            self.assertEqual(process.wait(HANG_SECONDS), -number)
            self.assertEqual(os.listdir("old"), ["out"])
            self.assertEqual(Path("old/out").read_text(), "good")

    def test_collect_on_a_full_disk_says_so_and_leaves_no_part(self):
        for source in ("small.data", "--maps 100=maps", "--elf lib/app"):
            with self.subTest(source):
                done = run_capped(f"collect --symfs . -o full {source}", resource.RLIMIT_FSIZE, 999)
                self.assert_failed(done, "File too large")
                self.assertEqual([path for path in Path("full").rglob("*") if path.is_file()
                                  and path.stat().st_size >= 999], [])
                shutil.rmtree("full")

    def test_recording_through_a_pipe_on_a_full_disk(self):
        done = run_capped("report", resource.RLIMIT_FSIZE, 999, Path("long.data").read_bytes())
        self.assert_failed(done, "File too large")

    def test_every_format_meets_a_full_disk_and_a_closed_pipe(self):
        for verb, formats in (("resolve", "tsv jsonl binary perf-script"),
                              ("report", "top folded pprof svg")):
            for name in formats.split():
                with self.subTest(name):
                    arguments = f"{verb} --symfs . --format {name} small.data"
                    self.run_bytes(f"{arguments} -o /dev/full", status=1)
                    self.assert_said("No space left")
                    reading, writing = os.pipe()
                    os.close(reading)
                    self.addCleanup(os.close, writing)
                    self.run_bytes(f"{arguments} -q", status=1, stdout=writing)
                    self.assertEqual(self.errors, "")

    def test_recording_truncated_while_it_is_read(self):
        whole = self.run_bytes("resolve --symfs . long.data")
        shutil.copy("long.data", "shrinking.data")
        process = self.start("resolve --symfs . -j1 shrinking.data", stderr=subprocess.PIPE)
        # The full pipe holds it back, far from the end.
        first = process.stdout.read(1)
        os.truncate("shrinking.data", 1000)
        rest, errors = process.communicate(timeout=HANG_SECONDS)
        self.assertEqual(process.returncode, 1)
        self.assertIn(b"changed while it was read", errors)
        self.assertTrue(whole.startswith(first + rest))

    def test_mapped_paths_that_are_no_files(self):
        os.mkfifo("fifo")
        paths = [os.path.abspath("fifo"), os.getcwd(), "/dev/null", "/dev/full"]
        Path("special").write_text("".join(
            f"{page}000-{page + 1}000 r-xp 0 0:0 0 {path}\n" for page, path in enumerate(paths, 1)))
        self.assertEqual(self.names("--maps special", "1000\n2000\n3000\n4000\n"), ["bad-file"] * 4)
        for path in paths:
            for arguments in ("resolve --elf", "resolve --vmlinux", "resolve --vdso"):
                self.run_bytes([*arguments.split(), path], "1000\n", status=1)

    @unittest.skipIf(SANITIZED, "a sanitizer needs descriptors of its own")
    def test_too_few_descriptors_give_an_error_or_the_same_rows(self):
        arguments = "resolve --symfs . -j2 small.data"
        whole = self.run_bytes(arguments)
        statuses = set()
        for most in (*range(4, 12), 64):
            done = run_capped(arguments, resource.RLIMIT_NOFILE, most)
            statuses.add(done.returncode)
            if done.returncode:
                self.assert_failed(done, "Too many open files")
                self.assertTrue(whole.startswith(done.stdout))
            else:
                self.assertEqual(done.stdout, whole)
        self.assertEqual(statuses, {0, 1})


class Limits(FaultTest):
    def test_endless_line(self):
        # A sanitizer reserves terabytes of addresses.
        cap = (resource.RLIMIT_CPU, HANG_SECONDS) if SANITIZED else (resource.RLIMIT_AS, 1 << 30)
        for option in ("--kallsyms", "--maps", "--modules", "--module-sections"):
            with self.subTest(option):
                done = run_capped(f"resolve -j1 {option} /dev/zero", *cap)
                self.assert_failed(done, "longer than 1 MiB")
        addresses = "resolve -j1 --elf lib/app"
        self.assert_failed(run_capped(f"{addresses} /dev/zero", *cap), "not UTF-8 text")
        self.assert_failed(run_capped(addresses, *cap, b"1" * (3 << 20)), "longer than 1 MiB")

    def test_too_many_threads(self):
        self.run_bytes("resolve -j1025 small.data", status=2)
        self.assert_said("1024")
