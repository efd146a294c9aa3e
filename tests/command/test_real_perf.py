"""What a real `perf record` writes. It is skipped where perf is absent or may not record."""
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from harness import HANG_SECONDS, CommandTest
from program import CC

MESON_SKIPPED = 77
RECORD = "perf record --no-buildid-cache --no-bpf-event -e cpu-clock:u -F 1000".split()

# It runs for an amount of CPU time, so a busy machine takes no fewer samples.
SOURCE = """#include <time.h>
#define INLINED static inline __attribute__((always_inline))
volatile int sink;
INLINED void leaf(void) { for (int i = 0; i < 1000000; i++) sink = i; }
INLINED void middle(void) { leaf(); }
void work(void) { middle(); }
int main(void) { while (clock() < CLOCKS_PER_SEC / 10) work(); }
"""
# (function, line), innermost first.
STACK = [("leaf", 4), ("middle", 5), ("work", 6), ("main", 7)]


def record(*arguments):
    return subprocess.run([*RECORD, *arguments], capture_output=True, timeout=HANG_SECONDS)


class RealPerf(CommandTest):
    @classmethod
    def setUpClass(cls):
        if not shutil.which("perf"):
            raise unittest.SkipTest("perf is not installed")
        super().setUpClass()
        Path("spin.c").write_text(SOURCE)
        subprocess.run([*CC, "-g", "-O0", "-fno-omit-frame-pointer", "spin.c", "-o", "spin"],
                       check=True)

    def record_spin(self, *options):
        done = record(*options, "./spin")
        if done.returncode and record("-o", "probe.data", "true").returncode:
            self.skipTest(f"perf may not record: {done.stderr.decode()}")
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def assert_stacks(self, recording, stdin=b""):
        """Some samples are in leaf(), and each of them has all its callers."""
        samples = {}
        for row in self.lines(
                f"resolve --inlines --fields sample,function,file,line {recording}", stdin):
            sample, function, file, line = row.split("\t")
            samples.setdefault(sample, []).append((function, Path(file).name, line))
        self.assertEqual(
            {tuple(stack[:len(STACK)]) for stack in samples.values() if stack[0][0] == "leaf"},
            {tuple((function, "spin.c", str(line)) for function, line in STACK)})

    def test_frame_pointers_in_a_file(self):
        self.record_spin("--call-graph", "fp", "-o", "fp.data")
        self.assert_stacks("fp.data")
        self.assertIn("work", self.names("fp.data"))

    def test_saved_stacks_through_a_pipe(self):
        self.assert_stacks("-", self.record_spin("--call-graph", "dwarf,1024", "-o", "-"))


if __name__ == "__main__":
    result = unittest.main(exit=False, verbosity=2).result
    sys.exit(1 if not result.wasSuccessful() else MESON_SKIPPED if result.skipped else 0)
