"""What users of perf expect of a command, and surroundings that must not stop it."""
import os
import resource
import subprocess
from pathlib import Path

from harness import SYMJET, CommandTest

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
        self.run_bytes("index -j4 -o indexes lib/app lib/stripped", preexec_fn=ask_for_huge_stacks)
        self.assertEqual(len(list(Path("indexes").rglob("*.symjet"))), 2)
