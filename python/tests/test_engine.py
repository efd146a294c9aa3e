"""Processes, the kernel, errors and lifetimes."""

import ctypes
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import symjet
from case import COUNT, START, Case, mapping, runtime
from fixtures import build_library

KERNEL = 0xFFFFFFFF81000000


class Processes(Case):
    def test_rows_see_their_process_at_their_time(self):
        self.engine.update([
            mapping(1, self.a, time=10, build_id=self.a.build_id),
            symjet.Fork(2, parent=1, time=20),
            symjet.Exec(1, time=30),
            mapping(1, self.b, time=40),
            symjet.Unmap(1, START, 1 << 20, time=50),
            symjet.Exit(2, time=60),
        ])
        query = dict(pid=[1, 1, 1, 1, 1, 2], time=[5, 15, 35, 45, 55, 45])
        batch = self.engine.resolve([runtime(self.a, 3)] * 6, **query)
        self.assert_names(batch, [None, "a3", None, "b3", None, "a3"])
        before = self.engine.stats().processes
        self.engine.retire(100)
        self.assertLess(self.engine.stats().processes, before)

    def test_a_failed_update_applies_nothing(self):
        self.assertRaises(TypeError, self.engine.update, [mapping(1, self.a), "exit"])
        self.assertRaises(ValueError, self.engine.update, [symjet.Map(1, 0, 1, "a\0b")])
        self.assert_names(self.engine.resolve([runtime(self.a, 0)], pid=1), [None])

    def test_a_maps_file_under_symfs(self):
        maps = self.directory / "maps"
        maps.write_text(f"{START:x}-{START + (1 << 20):x} r-xp 00000000 00:00 0 /a.so\n")
        with symjet.Engine(symfs=self.directory, threads=1) as engine:
            engine.add_maps(7, maps)
            self.assert_names(engine.resolve([runtime(self.a, 2)], pid=7), ["a2"])

    def test_a_live_process(self):
        text = ctypes.addressof(ctypes.c_char.in_dll(ctypes.CDLL(str(self.b.path)), "_text"))
        self.engine.add_process(os.getpid())
        self.assert_names(self.engine.resolve([text + 32], pid=os.getpid()), ["b0"])

    def test_kallsyms_and_signed_addresses(self):
        kallsyms = self.directory / "kallsyms"
        kallsyms.write_text("".join(
            f"{KERNEL + 64 * i:x} T {name}\n"
            for i, name in enumerate(["_text", "schedule", "_etext"])
        ))
        self.engine.add_kernel(kallsyms=kallsyms)
        self.engine.update([symjet.Symbol(symjet.KERNEL_PID, KERNEL + 2**30, 16, "bpf_prog")])
        addresses = np.array([KERNEL + 70, KERNEL + 2**30], np.uint64)
        for form in addresses, addresses.view(np.int64), addresses.view(np.int64).tolist():
            self.assert_names(self.engine.resolve(form), ["schedule", "bpf_prog"])

    def test_vmlinux_with_a_slide(self):
        vmlinux = build_library(self.directory, "vmlinux", ["f", "g"], base=KERNEL)
        self.engine.add_kernel(vmlinux=vmlinux.path, slide=1 << 21)
        self.assert_names(self.engine.resolve([vmlinux.address(1) + (1 << 21)]), ["g"])


class Machines(Case):
    def test_engines_share_a_cache_that_may_be_closed_first(self):
        with symjet.Cache(debug_dirs=self.store) as cache:
            engines = [symjet.Engine(cache=cache) for _ in range(3)]
            self.assertRaises(ValueError, symjet.Engine, cache=cache, memory_budget=1)
        self.assertRaises(ValueError, symjet.Engine, cache=cache)
        for engine in engines:
            engine.update([mapping(1, self.a)])
            self.assert_names(engine.resolve([runtime(self.a, 3)], pid=1), ["a3"])
        self.assertEqual(engines[0].stats().loads, 1)

    def test_another_machines_file_needs_a_build_id(self):
        self.assertRaises(ValueError, symjet.Engine, machine="there")
        engine = symjet.Engine(machine="other")
        engine.update([mapping(1, self.a), mapping(2, self.a, build_id=self.a.build_id)])
        self.assert_names(engine.resolve([runtime(self.a, 3)] * 2, pid=[1, 2]), [None, "a3"])


class Lifetimes(Case):
    def test_failures_say_why_and_leave_the_engine_usable(self):
        with self.assertRaisesRegex(symjet.NotFoundError, "absent"):
            self.engine.add_maps(1, self.directory / "absent")
        with self.assertRaisesRegex(symjet.Error, "absent"):
            symjet.Engine(symfs=self.directory / "absent")
        self.assertRaises(symjet.BadDataError, self.engine.add_kernel, vmlinux=__file__)
        self.assertRaises(ValueError, self.engine.open_dso)
        self.assertRaises(ValueError, symjet.Engine, memory_budget=-1)
        self.assertRaises(TypeError, pickle.dumps, self.engine)
        self.assert_names(self.engine.open_dso(self.a.path).resolve([self.a.first]), ["a0"])

    def test_closed_and_foreign_objects_are_refused(self):
        closed, left_open = self.engine.open_dso(self.a.path), self.engine.open_dso(self.b.path)
        closed.close()
        closed.close()
        self.assertRaisesRegex(ValueError, "DSO is closed", closed.resolve, [0])
        with symjet.Engine() as other:
            self.assertRaisesRegex(ValueError, "another engine", other.preload, [left_open])
        self.engine.close()
        self.assertRaisesRegex(ValueError, "engine is closed", left_open.resolve, [0])
        left_open.close()

    def test_closing_while_threads_resolve(self):
        dso, functions = self.engine.open_dso(self.a.path), np.arange(100_000) % COUNT
        started = threading.Barrier(4, timeout=60)

        def resolve_until_closed():
            started.wait()
            with self.assertRaisesRegex(ValueError, "closed"):
                while True:
                    names = dso.resolve(self.a.address(functions))["symbol"]
                    self.assertEqual(names[-1].as_py(), f"a{functions[-1]}")

        with ThreadPoolExecutor(3) as pool:
            futures = [pool.submit(resolve_until_closed) for _ in range(3)]
            started.wait()
            while not self.engine.stats().frames["ok"] and not futures[0].done():
                pass
            self.engine.close()
        for future in futures:
            future.result()

    def test_other_threads_run_during_a_call(self):
        # Rows are counted batch by batch, so only a thread that runs meanwhile sees a part.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1e-4)
        dso, rows = self.engine.open_dso(self.a.path), 1_000_000
        addresses, seen = np.full(rows, self.a.first), False
        with ThreadPoolExecutor(1) as pool:
            for _ in range(1000):
                call = pool.submit(dso.resolve, addresses)
                while not (seen or call.done()):
                    seen = self.engine.stats().frames["ok"] % rows != 0
                if seen:
                    break
        self.assertTrue(seen)

    def test_a_forked_child_needs_its_own_engine(self):
        query = [self.a.build_id], [self.a.first]
        self.engine.resolve_build_ids(*query, space="objdump")
        if (child := os.fork()) == 0:
            try:
                with self.assertRaises(RuntimeError):
                    self.engine.resolve_build_ids(*query, space="objdump")
                self.engine.close()
                with symjet.Engine(debug_dirs=[self.store]) as engine:
                    self.assert_names(engine.resolve_build_ids(*query, space="objdump"), ["a0"])
                os._exit(0)
            finally:
                os._exit(1)
        self.assertEqual(os.waitpid(child, 0)[1], 0)
        self.assert_names(self.engine.resolve_build_ids(*query, space="objdump"), ["a0"])
