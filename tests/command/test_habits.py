"""What users of perf expect of a command, and surroundings that must not stop it."""
import os
import pty
import resource
import subprocess
from pathlib import Path

from harness import HANG_SECONDS, SYMJET, CommandTest

SMALL = "--symfs . small.data"


class Surroundings(CommandTest):
    def test_an_empty_tmpdir_is_tmp(self):
        expected = self.run_bytes(f"resolve {SMALL}")
        process = self.start("resolve --symfs .", env={**os.environ, "TMPDIR": ""})
        # More than a pipe holds, so the copy has begun once this is written.
        process.stdin.write(Path("small.data").read_bytes() + bytes(4 << 20))
        files = [os.readlink(link) for link in Path(f"/proc/{process.pid}/fd").iterdir()]
        self.assertTrue(any(file.startswith("/tmp/symjet-") for file in files), files)
        self.assertEqual((process.communicate()[0], process.returncode), (expected, 0))

    def test_no_thread_to_be_had(self):
        def ask_for_huge_stacks():
            resource.setrlimit(resource.RLIMIT_STACK, (1 << 47, resource.RLIM_INFINITY))

        if resource.getrlimit(resource.RLIMIT_STACK)[1] != resource.RLIM_INFINITY or \
                subprocess.run([SYMJET, "--version"], preexec_fn=ask_for_huge_stacks,
                               capture_output=True).returncode:
            self.skipTest("the limit is capped, or a sanitizer cannot start under it")
        for arguments in ("resolve long.data", "report --format folded long.data",
                          "resolve --format perf-script unwound.data", "resolve --maps maps",
                          "resolve --vmlinux vmlinux --inlines small.data",
                          "collect -o alone small.data"):
            with self.subTest(arguments):
                arguments += " -j4 --symfs ."
                self.assertEqual(
                    self.run_bytes(arguments, "7f0000000000\n", preexec_fn=ask_for_huge_stacks),
                    self.run_bytes(arguments, "7f0000000000\n"))
        servers = {**os.environ, "DEBUGINFOD_URLS": Path("store").absolute().as_uri()}
        self.assertEqual(self.run_bytes("resolve --elf lib/stripped --fields symbol", "11000\n",
                                        env=servers, preexec_fn=ask_for_huge_stacks), b"exported\n")
        self.run_bytes("index -j4 -o indexes lib/app lib/stripped", preexec_fn=ask_for_huge_stacks)
        self.assertEqual(len(list(Path("indexes").rglob("*.symjet"))), 2)


class Defaults(CommandTest):
    def at_terminal(self, arguments, typed=""):
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        os.write(keyboard, typed.encode() + b"\4\4")
        done = subprocess.run([SYMJET, *arguments.split(), "--symfs", "."], stdin=terminal,
                              capture_output=True, timeout=HANG_SECONDS, check=True)
        self.errors = done.stderr.decode()
        return done.stdout

    def test_i_names_the_input(self):
        expected = self.lines(f"report {SMALL}")
        self.assertEqual(self.lines("report --symfs . -i small.data"), expected)
        self.assertEqual(self.lines("report --symfs . --input -", Path("pipe.data").read_bytes()),
                         expected)
        for arguments, named in (("resolve -i a b", "b is a second"), ("report -i", "-i needs"),
                                 ("resolve -i a -i b", "b is a second"),
                                 ("index -o d -i a", "index takes no --input")):
            self.run_bytes(arguments, status=2)
            self.assert_said(named)

    def test_a_terminal_means_perf_data(self):
        kernel = "ffffffff83000100\n"
        self.assertEqual(self.at_terminal("resolve --fields symbol", kernel), b"schedule\n")
        self.assert_said("no ./perf.data")
        with self.assertRaises(subprocess.CalledProcessError) as refusal:
            self.at_terminal("info")
        self.assertIn(b"info needs a file", refusal.exception.stderr)
        os.link("small.data", "perf.data")
        for arguments in ("resolve", "report", "report --pid 200", "report --vmlinux vmlinux",
                          "resolve --format perf-script --pid 200", "collect -o copied"):
            with self.subTest(arguments):
                output = self.at_terminal(arguments)
                self.assert_said("reading ./perf.data")
                self.assertEqual(output, self.run_bytes(f"{arguments} {SMALL}"))
        self.assertRegex(self.at_terminal("info"), b"^recording +perf.data\n")
        for options, typed, name in (
                ("-", kernel, "schedule"), ("--kallsyms proc/kallsyms", kernel, "schedule"),
                ("--input-format text", kernel, "schedule"), ("--elf lib/app", "11000\n", "main"),
                ("--maps maps", "7f0000000000\n", "main"),
                (f"--pid {os.getpid()}", "1\n", "[unknown]")):
            with self.subTest(options):
                self.assertEqual(self.at_terminal(f"resolve --fields symbol {options}", typed),
                                 f"{name}\n".encode())
        self.assertEqual(self.lines("resolve --symfs . --fields symbol", kernel), ["schedule"])

    def test_the_extension_picks_the_format_unless_one_is_given(self):
        for verb, options, name, expected in (
                ("resolve", "", "a.jsonl", "jsonl"), ("resolve", "", "a.svg", "tsv"),
                ("resolve", "--format tsv", "a.jsonl", "tsv"), ("report", "", "a.SVG", "svg"),
                ("report", "", "a.folded", "folded"), ("report", "", "a.pprof", "pprof"),
                ("report", "", "a.pb.gz", "pprof"), ("report", "", "svg", "top"),
                ("report", "--format top", "a.svg", "top")):
            with self.subTest(verb, options=options, name=name):
                self.run_bytes(f"{verb} {options} -o {name} {SMALL}")
                self.assertEqual(Path(name).read_bytes(),
                                 self.run_bytes(f"{verb} --format {expected} {SMALL}"))


class Filters(CommandTest):
    def test_no_match_says_what_there_is(self):
        comms, pids = "--comm: Web Content (3), app (2), :101 (1)", "--pid: 100 (3), 200 (3)"
        for filters, expected in {
            "--comm ap": [comms], "--pid 1": [pids], "--comm app --pid 200": [comms, pids],
            "--tid 7": ["--tid: 200 (3), 100 (2), 101 (1)"],
            "--time 7,": ["--time: 1.000001234,6.000000000"],
            "--event dummy": ["--event: cycles:P (5), faults (1)"],
        }.items():
            for verb in ("resolve", "report"):
                with self.subTest(filters, verb=verb):
                    self.run_bytes(f"{verb} {filters} {SMALL}")
                    self.assert_said("match none of the 6 samples, which have:\n" +
                                     "".join(f"symjet:   {line}\n" for line in expected))

    def test_a_match_or_quiet_says_nothing_of_it(self):
        for options in ("--pid 200", "--pid 1 -q"):
            self.run_bytes(f"resolve {options} {SMALL}")
            self.assertNotIn("match", self.errors)

    def test_the_same_for_any_number_of_threads(self):
        said = {(self.run_bytes(f"resolve --comm x --pid 1 --time 9, -j{jobs} long.data"),
                 self.errors) for jobs in (1, 2, 7)}
        self.assertEqual(len(said), 1)
        self.assert_said("none of the 20000 samples")
