"""What readelf and objdump say of a file, for the scripts that check symjet."""
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# Each tool is to see the same local files.
os.environ.pop("DEBUGINFOD_URLS", None)

SYMJET = str(Path(__file__).parents[1] / "build/cli/symjet")
SYMBOL = re.compile(
    rb"^ *\d+: ([0-9a-f]+) +(\w+) (\w+|<OS specific>: 10) +(?:\w+|<[^>]*>: \d+) +\w+"
    rb"(?: +\[[^]]*\])? +(\d+) (.*?)(?: \(\d+\))?$", re.MULTILINE)
FUNCTIONS = (b"FUNC", b"IFUNC", b"<OS specific>: 10")


class Symbol(NamedTuple):
    start: int
    size: int
    name: bytes
    is_function: bool


def run(*command: str | Path, stdin: str = "", may_fail: bool = False) -> bytes:
    """Gives the output, or ends the script."""
    try:
        done = subprocess.run(command, input=stdin.encode(), capture_output=True)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    if done.returncode and not may_fail:
        sys.exit(f"{' '.join(map(str, command))}:\n{done.stderr.decode(errors='replace')}")
    return done.stdout


def unescape(name: bytes) -> bytes:
    """Undoes the escapes of symjet's text formats."""
    return name.decode("unicode_escape").encode("latin-1") if b"\\" in name else name


def readelf(*arguments: str | Path) -> bytes:
    return subprocess.run(["readelf", "-W", *arguments], capture_output=True,
                          env={**os.environ, "LC_ALL": "C"}).stdout


def without_version(name: bytes, versions: set[bytes]) -> bytes:
    base, _, version = name.rpartition(b"@")
    return base.removesuffix(b"@") if base and version in versions else name


def is_relocatable(path: Path) -> bool:
    return re.search(rb"Type: +REL ", readelf("-h", path)) is not None


def debug_file(path: Path) -> Path | None:
    found = re.search(rb"Build ID: (\w\w)(\w+)", readelf("-n", path))
    if not found:
        return None
    debug = Path("/usr/lib/debug/.build-id", found[1].decode(), found[2].decode() + ".debug")
    return debug if debug.exists() else None


def symbols_of(path: Path) -> set[Symbol]:
    """Those of the file and of its debug file. Of a relocatable file, only .text's."""
    listing = readelf("-hSsV", path)
    versions = set(re.findall(rb"  Name: (\S+)", listing))
    # A debug file has lost that list, and keeps an absolute symbol for each version defined.
    if re.search(rb"\.gnu\.version_d +NOBITS", listing):
        versions.update(re.findall(rb" 0 OBJECT +GLOBAL +DEFAULT +ABS (\S+)", listing))
    is_thumb = re.search(rb"Machine: +ARM\n", listing) is not None
    section = None
    if is_relocatable(path):
        text = re.search(rb"\[ *(\d+)\] \.text ", listing)
        section = text[1] if text else b""
    if debug := debug_file(path):
        listing += readelf("-s", debug)
    return {Symbol(int(value, 16) & ~(is_thumb and kind in FUNCTIONS), int(size, 0),
                   without_version(name, versions), kind in FUNCTIONS)
            for value, size, kind, index, name in SYMBOL.findall(listing)
            if name and kind != b"TLS" and section in (None, index)}


def objdump_addr(path: Path, file_offset: int) -> int | None:
    for load in re.findall(rb"LOAD +(\w+) (\w+) \w+ (\w+)", readelf("-l", path)):
        offset, addr, size = (int(field, 16) for field in load)
        if offset <= file_offset < offset + size:
            return file_offset - offset + addr
    return None


def disassemble(path: Path, start: int, end: int) -> bytes:
    return subprocess.run(["objdump", "-d", "--no-show-raw-insn", f"--start-address={start}",
                           f"--stop-address={end}", path], capture_output=True).stdout
