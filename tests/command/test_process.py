"""The command among other processes: pipes, terminals, signals and its output file."""
import fcntl
import os
import pty
import resource
import select
import signal
import subprocess
import termios
import time
from pathlib import Path

from harness import HANG_SECONDS, CommandTest, capped


class Streams(CommandTest):
    def read_line(self, process):
        self.assertTrue(select.select([process.stdout], [], [], HANG_SECONDS)[0], "no answer")
        return process.stdout.readline()

    def send_alone(self, process, data):
        """Returns once the command has read it, so that nothing joins it in one chunk."""
        process.stdin.write(data)
        while any(fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4))):
            self.assertIsNone(process.poll())
            time.sleep(0.005)

    def terminal(self):
        ends = pty.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        return ends

    def test_co_process_is_answered_line_by_line(self):
        for jobs in (1, 3):
            process = self.start(f"resolve --elf lib/app --fields symbol -j{jobs}")
            for question, answer in ((b"2\n", b"[unknown]\n"), (b"11000\n111", b"main\n"),
                                     (b"00\n", b"work\n")):
                process.stdin.write(question)
                self.assertEqual(self.read_line(process), answer)
            process.stdin.close()
            self.assertEqual(process.wait(HANG_SECONDS), 0)

    def test_chunk_of_one_blank_line(self):
        process = self.start("resolve --elf lib/app --fields symbol -j1")
        for line in (b"addr\n", b"\n", b"11100\n"):
            self.send_alone(process, line)
        self.assertEqual(process.communicate(timeout=HANG_SECONDS)[0], b"work\n")

    def test_piped_recording_is_answered_before_it_ends(self):
        process = self.start("resolve --symfs . --fields time")
        process.stdin.write(Path("pipe.data").read_bytes())
        self.assertEqual(self.read_line(process), b"1000001234\n")

    def test_interrupt_lets_perf_finish_its_recording(self):
        process = self.start("report --symfs .",
                             preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        data = Path("pipe.data").read_bytes()
        for part in (data[:100], data[100:-100]):
            self.send_alone(process, part)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(data[-100:], HANG_SECONDS)
        self.assertEqual(process.returncode, 0)
        self.assertIn(b"# 5 samples", output)

    def test_reader_that_leaves_is_no_news(self):
        process = self.start("resolve --symfs . long.data", stderr=subprocess.PIPE)
        self.read_line(process)
        process.stdout.close()
        self.assertEqual((process.stderr.read(), process.wait(HANG_SECONDS)), (b"", 1))

    def test_failed_write(self):
        for arguments in ("resolve small.data", "report small.data", "info lib/app", "--help"):
            with self.subTest(arguments), open("/dev/full", "wb") as full:
                self.run_bytes(arguments, status=1, stdout=full)
                self.assert_said("standard output")

    def test_progress_on_a_terminal_is_erased_before_the_summary(self):
        screen, terminal = self.terminal()
        process = self.start("report --elf lib/app", stderr=terminal)
        shown, deadline = b"", time.monotonic() + HANG_SECONDS
        while b"named" not in shown:
            self.assertLess(time.monotonic(), deadline, shown)
            if b"MiB" in shown:
                process.stdin.close()
            else:
                process.stdin.write(b"11000\n")
            if select.select([screen], [], [], 0.05)[0]:
                shown += os.read(screen, 4096)
        self.assertRegex(shown, rb"addresses, \d+ MiB\r\033\[Ksymjet: named")

    def test_binary_formats_refuse_a_terminal(self):
        for arguments in ("resolve --format binary", "report --format pprof"):
            self.run_bytes(f"{arguments} small.data", status=1, stdout=self.terminal()[1])
            self.assert_said("not for a terminal")


class OutputFile(CommandTest):
    def setUp(self):
        self.directory = Path(self.id())
        self.directory.mkdir()
        self.path = self.directory / "out"
        self.path.write_text("good")

    def assert_untouched(self, *others):
        self.assertEqual(self.path.read_text(), "good")
        self.assertCountEqual(os.listdir(self.directory), ["out", *others])

    def test_whole_output_replaces_the_file_through_a_link_and_keeps_its_mode(self):
        self.path.chmod(0o640)
        (self.directory / "link").symlink_to("out")
        self.assertEqual(self.run_bytes(f"report small.data -o {self.directory}/link"), b"")
        self.assertEqual(self.path.read_bytes(), self.run_bytes("report small.data -o -"))
        self.assertEqual(self.path.stat().st_mode & 0o777, 0o640)
        self.assertCountEqual(os.listdir(self.directory), ["out", "link"])

    def test_partial_output_goes_beside_a_good_file(self):
        self.run_bytes(f"report killed.data --output {self.path}", status=1)
        self.assert_untouched("out.partial")
        self.assert_said("out.partial")
        self.assertIn("5 samples", (self.directory / "out.partial").read_text())

    def test_bad_lines_still_make_a_whole_output(self):
        self.run_bytes(f"resolve --elf lib/app --fields status -o {self.path}", "11000\n?\n", 1)
        self.assertEqual(self.path.read_text(), "ok\nbad-input\n")

    def test_failure_before_any_row_leaves_nothing(self):
        for arguments in ("report absent", "report --event nope small.data", "info absent"):
            self.run_bytes(f"{arguments} -o {self.path}", status=1)
            self.assert_untouched()
        self.run_bytes("report small.data -o absent/out", status=1)
        self.assert_said("absent/out")

    def test_failed_write_leaves_nothing(self):
        self.run_bytes(f"resolve long.data -o {self.path}", status=1,
                       **capped(resource.RLIMIT_FSIZE, 999))
        self.assert_untouched()

    def test_signal_leaves_nothing(self):
        process = self.start(f"resolve --elf lib/app -o {self.path}")
        process.stdin.write(b"11000\n")
        while not any(path.stat().st_size for path in self.directory.glob("out.*")):
            self.assertIsNone(process.poll())
            time.sleep(0.005)
        process.terminate()
        self.assertEqual(process.wait(HANG_SECONDS), -signal.SIGTERM)
        self.assert_untouched()

    def test_output_is_never_a_file_of_symbols(self):
        before = Path("lib/app").read_bytes()
        for verb in ("resolve --elf", "convert --from offset --to objdump --elf", "info"):
            self.run_bytes(f"{verb} lib/app -o lib/./app", "11000\n", 1)
            self.assert_said("would replace lib/app")
        self.assertEqual(Path("lib/app").read_bytes(), before)

    def test_output_is_never_the_input(self):
        before = Path("flat.data").read_bytes()
        self.run_bytes("report flat.data -o ./flat.data", status=1)
        self.assertEqual(Path("flat.data").read_bytes(), before)
