"""Runs the command in a directory of fixtures. Meson names both programs in the environment."""
import os
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

for setting in [name for name in os.environ if name.startswith("DEBUGINFOD_")]:
    del os.environ[setting]

SYMJET = os.path.abspath(os.environ["SYMJET"])
FIXTURES = os.path.abspath(os.environ["SYMJET_FIXTURES"])
LEAF = "ns::leaf" if os.environ.get("SYMJET_DEMANGLES", "1") == "1" else "_ZN2ns4leafEv"
HANG_SECONDS = 60
HOSTILE = b"a\tb\nc;d\033[1m\xff<&\"'>]]>\\\xc3\xa9"
ESCAPED = "a\\tb\\nc;d\\x1b[1m\\xff<&\"'>]]>\\\\é"

MAPS = """7f0000000000-7f0000001000 r-xp 00001000 08:01 0 /lib/app
7f0000001000-7f0000002000 rwxp 00000000 00:00 0
7f0000002000-7f0000003000 r-xp 00001000 08:01 0 /lib/stripped
7f0000003000-7f0000004000 r-xp 00001000 08:01 0 /lib/missing
7f0000010000-7f0000012000 r-xp 00000000 00:00 0 [vdso]
"""


def capped(kind, value):
    """Options for a run under a resource limit. That would cut gcov's files, so they go aside."""
    return {"preexec_fn": lambda: resource.setrlimit(kind, (value, value)),
            "env": {**os.environ, "GCOV_PREFIX": "gcov", "GCOV_ERROR_FILE": os.devnull}}


class CommandTest(unittest.TestCase):
    maxDiff = 2000

    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory()
        cls.addClassCleanup(directory.cleanup)
        cls.addClassCleanup(os.chdir, os.getcwd())
        os.chdir(directory.name)
        os.environ["HOME"] = directory.name
        subprocess.run([FIXTURES], check=True)
        Path("maps").write_text(MAPS)

    def run_bytes(self, arguments, stdin=b"", status=0, stdout=subprocess.PIPE, **options):
        """Returns the output, and leaves the messages in self.errors."""
        done = subprocess.run(
            [SYMJET, *(arguments.split() if isinstance(arguments, str) else arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin, stdout=stdout,
            stderr=subprocess.PIPE, timeout=HANG_SECONDS, **options)
        self.errors = done.stderr.decode()
        self.assertEqual(done.returncode, status, self.errors)
        self.assertRegex(self.errors, r"\A(symjet: [^\x00-\x1f]*\n)*\Z")
        return done.stdout

    def lines(self, arguments, stdin=b"", status=0):
        return self.run_bytes(arguments, stdin, status).decode().splitlines()

    def names(self, arguments, stdin=b"", status=0):
        """The symbol of each row that has one, and else its status."""
        rows = self.lines(f"resolve --fields symbol,status {arguments}", stdin, status)
        return [row[:-3] if row.endswith("\tok") else row.split("\t")[1] for row in rows]

    def assert_said(self, *parts):
        for part in parts:
            self.assertIn(part, self.errors)

    def start(self, arguments, **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE,
                   "stderr": subprocess.DEVNULL, "bufsize": 0, **options}
        process = subprocess.Popen([SYMJET, *arguments.split()], **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process
