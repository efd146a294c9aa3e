"""What rows measure with: the inputs, the C harness and the symjet command."""
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .command import Command
from .names_only import names_only
from .options import Options
from .result import ALL, ONE, Skipped

# Besides the default, which is the widest that the CPU runs.
ROUTINES = ("avx2", "scalar")
HARNESS_SIZES = ("addresses", "slow_addresses", "processes", "mapped_libraries",
                 "loaded_libraries", "maps")


def routine_name(routine: str) -> str:
    return f"{ONE}, {routine}"


def on_threads(command: Command) -> dict[str, Command]:
    return {ONE: command.plus("-j1"), ALL: command}


@dataclass(frozen=True)
class Pool:
    """A workload's addresses, as the harness exported them."""
    source: Path  # of their symbols, without DWARF
    whole: Path  # the file that it is a copy of: the one given, or its debug file
    u64: bytes
    lines: list[bytes]
    names: list[list[str]]  # the aliases of each of the first addresses


class Bench:
    def __init__(self, options: Options, scratch: Path) -> None:
        self.options = options
        self.sizes = options.sizes
        self.scratch = scratch
        self.harness_rows: list[dict[str, Any]] = []
        self._pools: dict[str, Pool] = {}

    def input(self, name: str) -> Path:
        if name not in self.options.inputs:
            raise Skipped(f"needs --{name}")
        return self.options.inputs[name]

    def has_peer(self, program: str) -> bool:
        return self.options.peers and shutil.which(program) is not None

    def harness(self, scene: str | None) -> Command:
        if not self.options.harness.exists():
            raise Skipped(f"{self.options.harness} is not built")
        command = Command([self.options.harness])
        if scene:
            name = "libraries" if scene == "processes" else scene
            command = command.plus(f"--{name}={self.input(name)}")
        return command.plus(*(f"--{size.replace('_', '-')}={getattr(self.sizes, size)}"
                              for size in HARNESS_SIZES))

    def measure(self, scene: str | None, prefix: str, suffix: str = ".*", *,
                stretch: int = 1) -> tuple[dict[str, dict[str, float]], dict[str, str]]:
        return self.medians(self.harness(scene), prefix, suffix, stretch=stretch)

    def medians(self, harness: Command, prefix: str, suffix: str = ".*", *,
                stretch: int = 1) -> tuple[dict[str, dict[str, float]], dict[str, str]]:
        """Gives the harness's medians, by what follows `prefix` in their names, and its command."""
        command = harness.plus(
            f"--benchmark_filter=^{prefix}({suffix})$", "--benchmark_format=json",
            f"--benchmark_min_time={stretch * self.sizes.milliseconds / 1000}s",
            f"--benchmark_repetitions={self.sizes.repetitions}")
        rows = json.loads(command.output())["benchmarks"]
        self.harness_rows += rows
        # A median follows its repetitions, and so replaces them.
        medians = {row["run_name"].removeprefix(prefix): row for row in rows
                   if row.get("aggregate_name", "median") == "median"}
        return medians, {"harness": str(command)}

    def pool(self, scene: str) -> Pool:
        if scene not in self._pools:
            prefix = self.scratch / scene
            export = self.harness(scene).plus(f"--export={scene}/uniform", f"--export-to={prefix}")
            source = whole = Path(export.output().decode().removesuffix("\n"))
            names = prefix.with_suffix(".names").read_text(errors="replace").splitlines()
            if scene != "kallsyms":
                source = names_only(source, prefix)
            self._pools[scene] = Pool(
                source, whole, prefix.with_suffix(".u64").read_bytes(),
                prefix.with_suffix(".txt").read_bytes().splitlines(keepends=True),
                [line.split("\t") for line in names])
        return self._pools[scene]

    def u64_file(self, scene: str, count: int) -> Path:
        """`count` addresses, going round the pool."""
        pool = self.pool(scene).u64
        return self._repeated(f"{scene}-{count}.u64", pool, 8 * count // len(pool),
                              pool[:8 * count % len(pool)])

    def text_file(self, scene: str, count: int) -> Path:
        lines = self.pool(scene).lines
        return self._repeated(f"{scene}-{count}.txt", b"".join(lines), count // len(lines),
                              b"".join(lines[:count % len(lines)]))

    def _repeated(self, name: str, block: bytes, times: int, rest: bytes) -> Path:
        path = self.scratch / name
        if not path.exists():
            with path.open("wb") as file:
                file.writelines([block] * times + [rest])
        return path

    def symjet(self, *words: str | Path) -> Command:
        if not self.options.symjet.exists():
            raise Skipped(f"{self.options.symjet} is not built")
        return Command([self.options.symjet, *words])

    def resolve(self, scene: str, *words: str | Path) -> Command:
        return self.symjet("resolve", f"--{scene}", self.pool(scene).source, "--no-demangle",
                           *words)

    def with_routines(self, command: Command) -> dict[str, Command]:
        """The command on one thread, with each narrower search routine that this CPU runs."""
        listed = list(self.harness(None).plus("--elf=/dev/null", "--benchmark_list_tests").lines())
        return {routine_name(routine): command.plus("-j1", "--search", routine)
                for routine in ROUTINES if f"resolve/elf/uniform/symjet-{routine}" in listed}
