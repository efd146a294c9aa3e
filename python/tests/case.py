"""A test case with two libraries, a store of their debug files and a new engine."""

import signal
import tempfile
import unittest
from pathlib import Path

import symjet
from fixtures import BASE, build_library

COUNT = 3000
START = 0x7F0000000000
ALL_FIELDS = ["symbol", "offset", "status", "dso", "build_id"]


def runtime(library, function, offset=0):
    return START + library.address(function, offset) - BASE


def mapping(pid, library, **more):
    return symjet.Map(pid, START, 1 << 20, library.path, **more)


class Case(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.directory = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.a = build_library(cls.directory, "a", [f"a{i}" for i in range(COUNT)])
        cls.b = build_library(cls.directory, "b", [f"b{i}" for i in range(COUNT)])
        cls.store = cls.directory / "store"
        for library in cls.a, cls.b:
            library.store_debug_file(cls.store)

    def setUp(self):
        self.engine = self.enterContext(symjet.Engine(debug_dirs=[self.store]))

    def catch_ctrl_c(self):
        """A shell starts its background jobs with SIGINT ignored."""
        self.addCleanup(signal.signal, signal.SIGINT,
                        signal.signal(signal.SIGINT, signal.default_int_handler))

    def assert_names(self, batch, expected):
        batch.validate(full=True)
        self.assert_column(batch["symbol"], expected)

    def assert_column(self, column, expected):
        found = column.to_pylist()
        self.assertEqual(len(found), len(expected))
        wrong = [(i, *pair) for i, pair in enumerate(zip(found, expected)) if pair[0] != pair[1]]
        self.assertEqual(wrong[:5], [])
