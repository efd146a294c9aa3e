"""Running and timing programs."""
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from .result import Failed, Skipped

# No peer may spend its time on the network, or in a pager.
ENVIRONMENT = {**os.environ, "DEBUGINFOD_URLS": "", "PERF_PAGER": "cat", "LC_ALL": "C"}


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    stdin: Path | None = None

    def __str__(self) -> str:
        line = shlex.join(map(str, self.words))
        return f"{line} < {shlex.quote(str(self.stdin))}" if self.stdin else line

    def plus(self, *words: str | Path) -> "Command":
        return Command([*self.words, *words], self.stdin)

    @contextmanager
    def running(self, stdout: int, piped: bool = False) -> Iterator["subprocess.Popen[bytes]"]:
        """Waits for the program on the way out, and fails if it did, unless it was killed here."""
        with open(self.stdin or os.devnull, "rb") as source, tempfile.TemporaryFile() as errors:
            stdin: int | IO[bytes] = subprocess.PIPE if piped else source
            with subprocess.Popen(self.words, bufsize=0 if piped else -1, stdin=stdin,
                                  stdout=stdout, stderr=errors, env=ENVIRONMENT) as process:
                try:
                    yield process
                except BrokenPipeError:
                    pass  # its exit status says why
                except BaseException:
                    process.kill()
                    raise
            if process.returncode:
                errors.seek(0)
                message = errors.read()[-2000:].decode(errors="replace").strip()
                raise Failed(f"{self}: exit status {process.returncode}: {message}")

    def lines(self) -> Iterator[str]:
        """The output. Closing the iterator early ends the program."""
        with self.running(subprocess.PIPE) as process:
            assert process.stdout
            for line in process.stdout:
                yield line.decode(errors="replace").rstrip("\n")

    def output(self) -> bytes:
        with self.running(subprocess.PIPE) as process:
            return process.communicate()[0]

    def seconds(self) -> float:
        """From start to exit, with the output thrown away."""
        start = time.perf_counter()
        with self.running(subprocess.DEVNULL):
            pass
        return time.perf_counter() - start

    def peak_bytes(self) -> int:
        """Resident. wait4() would report this interpreter's size, so GNU time is the parent."""
        if not shutil.which("time"):
            raise Skipped("needs GNU time")
        with tempfile.NamedTemporaryFile() as report:
            Command(["time", "-f", "%M", "-o", report.name, *self.words], self.stdin).seconds()
            return int(report.read()) * 1024

    def seconds_to_first_line(self) -> float:
        start = time.perf_counter()
        with self.running(subprocess.PIPE) as process:
            assert process.stdout
            process.stdout.readline()
            end = time.perf_counter()
            process.stdout.read()
        return end - start


def race(commands: Mapping[str, Command], repetitions: int, *,
         fewer: Mapping[str, int] | None = None, first_line: bool = False) -> dict[str, float]:
    """Runs the commands in turn, round after round, and gives the median seconds of each."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for round_number in range(repetitions):
        for name, command in commands.items():
            if round_number < (fewer or {}).get(name, repetitions):
                times[name].append(
                    command.seconds_to_first_line() if first_line else command.seconds())
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def described(commands: Mapping[str, Command]) -> dict[str, str]:
    return {name: str(command) for name, command in commands.items()}
