"""resolve levels off on an endless pipe, and gives the same rows under any budget."""
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

from harness import SYMJET, CommandTest
from program import CC, ProgramTest

CHURN = os.path.abspath(os.environ["SYMJET_CHURN"])
IS_SANITIZED = os.environ.get("SYMJET_SANITIZERS", "none") != "none"
MEASURED = unittest.skipIf(IS_SANITIZED, "a sanitizer keeps freed memory")
TIGHT = "--memory-budget 4M"
# A child's peak starts at its parent's size, so the parent must be small.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def churn(count, *program):
    return subprocess.run([CHURN, str(count), *program], stdout=subprocess.PIPE, check=True).stdout


class Memory(CommandTest):
    def peak(self, arguments, data):
        command = [sys.executable, "-S", "-c", PEAK, SYMJET, "resolve", "-j1", "--symfs", "."]
        return int(subprocess.run(command + arguments.split(), input=data, capture_output=True,
                                  check=True).stdout)

    def assert_levels_off(self, arguments, make_input, count):
        few, many = (self.peak(arguments, make_input(n)) for n in (count, 10 * count))
        self.assertLess(many, 2 * few)

    @MEASURED
    def test_children_of_a_jit_process(self):
        self.assert_levels_off("", churn, 10000)

    @MEASURED
    def test_programs(self):
        self.assert_levels_off("--format perf-script", lambda n: churn(n, "/g/#"), 10000)

    @MEASURED
    def test_build_ids(self):
        self.assert_levels_off(f"--input-format build-id --from objdump {TIGHT}",
                               lambda n: b"".join(b"%040x 1000\n" % i for i in range(n)), 25000)

    def test_tables_keep_to_the_budget(self):
        Path("big.c").write_text("".join(f"void f{i}_00000000{'x' * 200}(void) {{}}\n"
                                         for i in range(600)))
        subprocess.run([*CC, "-shared", "-Wl,--build-id=0xb16b16b1b16b16b1", "-o", "big", "big.c"],
                       check=True)
        image = Path("big").read_bytes()
        addr = int(re.search(r"(\w+) T f7_", subprocess.check_output(["nm", "big"], text=True))[1],
                   16)
        Path("many/.build-id/b1").mkdir(parents=True)
        ids = [f"b16b16b1{i:08x}" for i in range(400)]
        for build in ids:
            Path(f"many/.build-id/b1/{build[2:]}.debug").write_bytes(
                image.replace(bytes.fromhex("b16b16b1" * 2), bytes.fromhex(build))
                .replace(b"_00000000", b"_" + build[8:].encode()))
        arguments = f"--input-format build-id --from objdump --debug-dir many {TIGHT}"

        def pairs(count):
            return "".join(f"{build} {addr:x}\n" * 2000 for build in ids[:count]).encode()

        again = "".join(f"{build} {addr:x}\n" * 100 for build in ids) * 2
        self.assertTrue([name[3:11] for name in self.names(arguments, again)] ==
                        [line[8:16] for line in again.splitlines()])
        if not IS_SANITIZED:
            self.assert_levels_off(arguments, pairs, 40)

    def test_the_summary_counts_what_was_let_go(self):
        data = churn(12000)
        results = {(self.run_bytes(f"resolve --symfs . -j{jobs}", data), self.errors)
                   for jobs in (1, 3)}
        self.assertEqual(len(results), 1)
        self.assert_said("named 24000 of 36000", "1 no-file in /tmp/perf-1000.map",
                         "11995 more in thousands of other places")
        self.assertEqual(self.lines("resolve --symfs . --fields dso", data)[::3],
                         [f"/tmp/perf-{1000 + i}.map" for i in range(12000)])

    def test_no_budget_changes_the_output(self):
        for arguments in ("long.data", "--format jsonl --inlines long.data",
                          "--format perf-script long.data", "--format perf-script unwound.data"):
            with self.subTest(arguments):
                results = {(self.run_bytes(f"resolve --symfs . --memory-budget {size} {arguments}"),
                            self.errors) for size in ("0", "1", "2k", "1G")}
                self.assertEqual(len(results), 1)


class Lines(ProgramTest):
    def test_no_budget_changes_inlined_frames(self):
        self.returns["nowhere"] = 2
        recording = self.record(*["deep first nowhere", "twin deep"] * 10000)
        for options in ("--format perf-script", "--inlines"):
            with self.subTest(options):
                output, = {self.run_bytes(f"resolve -j2 {options} {recording} --memory-budget {n}")
                           for n in (0, 1)}
                self.assertEqual(output.count(b"middle"), 20000)
