"""The command line."""
import argparse
import re
import sysconfig
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Sizes:
    repetitions: int = 5
    slow_repetitions: int = 3
    milliseconds: int = 200
    addresses: int = 1 << 20
    slow_addresses: int = 1024
    processes: int = 1000
    mapped_libraries: int = 300
    loaded_libraries: int = 500
    maps: int = 65_000
    binary_addresses: int = 64_000_000
    text_addresses: int = 2_000_000
    line_addresses: int = 1_000_000
    checked_frames: int = 500_000
    short_stream: int = 10_000_000
    long_stream: int = 1_000_000_000


QUICK = Sizes(repetitions=1, slow_repetitions=1, milliseconds=20, addresses=65536,
              slow_addresses=64, processes=100, mapped_libraries=60, loaded_libraries=60,
              maps=6500, binary_addresses=2_000_000, text_addresses=65536, line_addresses=8192,
              checked_frames=50_000, short_stream=2_000_000, long_stream=20_000_000)

SIZE_HELP = {
    "repetitions": "of each timing; the median counts",
    "slow_repetitions": "of perf, and of LLVM's commands with lines",
    "milliseconds": "of each repetition in the harness",
    "addresses": "in each workload's pool",
    "slow_addresses": "for peers that scan a table for each address",
    "processes": "of 50 maps each",
    "mapped_libraries": "among those processes",
    "loaded_libraries": "for threads/load",
    "maps": "for maps/, beside a tenth as many",
    "binary_addresses": "for binary/",
    "text_addresses": "for text/",
    "line_addresses": "for lines/command, lines/memory and index/command",
    "checked_frames": "of the recording, compared with perf's",
    "short_stream": "samples, for memory/stream",
    "long_stream": "samples, for memory/stream",
}


@dataclass
class Options:
    symjet: Path
    harness: Path
    first_name: Path
    library: Path
    out: Path
    filter: re.Pattern[str]
    sizes: Sizes
    quick: bool
    list_rows: bool
    peers: bool
    recordings: list[Path]
    inputs: dict[str, Path]
    own_files: list[Path]
    builds: bool  # whether the programs are this tree's, to be brought up to date first


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).absolute()


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def host_kallsyms() -> Path | None:
    """The running kernel's symbols, unless kptr_restrict has zeroed them."""
    path = Path("/proc/kallsyms")
    try:
        with path.open() as lines:
            return path if any(int(line.split()[0], 16) for line in lines) else None
    except OSError:
        return None


def host_libraries() -> Path:
    multiarch = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
    return multiarch if multiarch.is_dir() else Path("/usr/lib")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bench/run", description="Runs symjet beside its peers. A row that lacks its input "
        "is skipped. The exit status is 1 if a row failed; a missed target is no failure.")
    add = parser.add_argument
    add("files", type=existing, nargs="*", metavar="FILE",
        help="your own program, library, vmlinux or perf.data: runs just the rows for those")
    add("--filter", type=pattern, default="", metavar="REGEX", help="the rows to run")
    add("--list", action="store_true", help="name the rows and stop")
    add("--quick", action="store_true", help="small sizes, to see that everything works")
    add("--no-peers", action="store_true", help="time only symjet and the baselines")
    add("--build", type=Path, metavar="DIR", help="a finished build (else: makes build/)")
    add("--symjet", type=existing, metavar="FILE", help="the command (BUILD/cli/symjet)")
    add("--out", type=Path, metavar="DIR", help="for the results (BUILD/bench/results)")

    add = parser.add_argument_group("inputs").add_argument
    add("--vmlinux", type=existing, metavar="FILE", help="scripts/fetch-vmlinux gets one")
    add("--kallsyms", type=existing, metavar="FILE", help="(/proc/kallsyms, if readable)")
    add("--elf", type=existing, metavar="FILE", help="a program or library of your own")
    add("--libraries", type=existing, metavar="DIR", help="(this machine's)")
    add("--recording", type=existing, action="append", default=[], metavar="FILE",
        help="scripts/record-workload makes one; may be repeated")
    add("--stacks", type=existing, metavar="FILE", help="scripts/record-stacks makes one")
    add("--other-library", type=existing, metavar="FILE", help="a libsymjet.so to compare with")

    add = parser.add_argument_group("sizes").add_argument
    for name, text in SIZE_HELP.items():
        add("--" + name.replace("_", "-"), type=positive, metavar="N",
            help=f"{text} ({getattr(Sizes, name)})")
    return parser


def parse() -> Options:
    given = make_parser().parse_args()
    sizes = {name: getattr(given, name) for name in SIZE_HELP if getattr(given, name)}
    inputs = {"vmlinux": given.vmlinux, "kallsyms": given.kallsyms or host_kallsyms(),
              "elf": given.elf, "libraries": given.libraries or host_libraries(),
              "stacks": given.stacks, "other-library": given.other_library}
    build = (given.build or ROOT / "build").absolute()
    return Options(symjet=given.symjet or build / "cli/symjet",
                   harness=build / "bench/symjet-bench",
                   first_name=build / "bench/symjet-first-name", library=build / "libsymjet.so",
                   out=given.out or build / "bench/results",
                   filter=given.filter, sizes=replace(QUICK if given.quick else Sizes(), **sizes),
                   quick=given.quick, list_rows=given.list, peers=not given.no_peers,
                   recordings=given.recording, own_files=given.files, builds=not given.build,
                   inputs={name: path for name, path in inputs.items() if path})
