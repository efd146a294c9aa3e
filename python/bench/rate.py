"""Compares Engine.resolve() with the C batch call, on uniform addresses of a vmlinux.

Both sides use one engine, one thread and the same addresses, and take turns. The C side
is symjet_resolve() writing a frame for every address into memory that is already paged
in, as one call and in batches; the faster of the two is the baseline. The Python side is
the whole call, which allocates its result and builds the dictionary of names each time.
Times are the thread's CPU time, in user and kernel mode, which other programs disturb less.
The share of C's rate is the median of the ratios within each round.
"""

import argparse
import ctypes
import statistics
import subprocess
import time

import numpy as np

import symjet
from symjet._abi import library

BATCH = 4096


class Batch(ctypes.Structure):
    _fields_ = [
        ("size", ctypes.c_size_t),
        ("count", ctypes.c_size_t),
        ("addrs", ctypes.c_void_p),
        *((name, ctypes.c_uint32) for name in ("space", "options")),
        *((name, ctypes.c_void_p) for name in ("pids", "dsos", "flags", "times")),
        *((name, ctypes.c_uint32) for name in ("pid", "dso", "flag", "reserved")),
        ("time", ctypes.c_uint64),
    ]


def uniform_addresses(vmlinux, count):
    """Picks a function uniformly, then a byte in it."""
    listing = subprocess.check_output(["nm", "--defined-only", "-S", vmlinux], text=True)
    rows = [line.split() for line in listing.splitlines()]
    functions = [(int(r[0], 16), int(r[1], 16)) for r in rows if len(r) == 4 and r[2] in "tT"]
    starts, sizes = np.array(functions, np.uint64).T
    random = np.random.default_rng(1)
    picks = random.integers(len(starts), size=count)
    return starts[picks] + random.integers(sizes[picks], dtype=np.uint64)


def c_call(engine, addresses, frames, rows):
    handle, resolve = engine._use()._as_parameter_, library.symjet_resolve
    calls = []
    for first in range(0, len(addresses), rows):
        part = addresses[first:first + rows]
        batch = Batch(ctypes.sizeof(Batch), len(part), part.ctypes.data, pid=symjet.KERNEL_PID)
        calls.append((ctypes.byref(batch), ctypes.c_void_p(frames[first:].ctypes.data)))

    def run():
        for batch, out in calls:
            if resolve(handle, batch, out):
                raise RuntimeError(library.symjet_last_error())

    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vmlinux")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repetitions", type=int, default=21)
    options = parser.parse_args()

    addresses = uniform_addresses(options.vmlinux, options.rows)
    frames = np.ones(len(addresses), [("offset", "u8"), ("symbol", "u4"), ("dso", "u4")])
    engine = symjet.Engine(threads=1)
    start = time.perf_counter()
    engine.add_kernel(vmlinux=options.vmlinux)
    load_seconds, stats = time.perf_counter() - start, engine.stats()

    all_fields = ["symbol", "offset", "status", "dso"]
    cases = {
        "C, one call": c_call(engine, addresses, frames, len(addresses)),
        f"C, batches of {BATCH}": c_call(engine, addresses, frames, BATCH),
        "Python, names": lambda: engine.resolve(addresses),
        "Python, four fields": lambda: engine.resolve(addresses, fields=all_fields),
    }
    times = {name: [] for name in cases}
    for _ in range(1 + options.repetitions):
        for name, run in cases.items():
            start = time.thread_time_ns()
            run()
            times[name].append((time.thread_time_ns() - start) / len(addresses))

    names = engine.resolve(addresses)["symbol"]
    if not np.array_equal(names.is_valid().to_numpy(False), frames["symbol"] >= 16):
        raise SystemExit("the two sides resolved different rows")
    print(f"{stats.symbols:,} symbols in {stats.table_bytes:,} bytes, "
          f"loaded in {load_seconds * 1000:.1f} ms")
    print(f"{len(names):,} addresses, {len(names.dictionary):,} names, {names.null_count:,} misses")
    baseline = min((runs[1:] for name, runs in times.items() if name.startswith("C")),
                   key=statistics.median)
    print(f"{'ns an address':22} median     min     max   first  of C's rate")
    for name, (first, *runs) in times.items():
        share = statistics.median(c / run for c, run in zip(baseline, runs))
        print(f"{name:22}{statistics.median(runs):7.2f} {min(runs):7.2f} {max(runs):7.2f} "
              f"{first:7.2f}{share:13.0%}")


if __name__ == "__main__":
    main()
