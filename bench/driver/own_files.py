"""A user's own programs and recordings: which input each is, and so which rows it gets."""
import re
from pathlib import Path

from .command import Command
from .result import Failed

# By input, a pattern for the rows that measure nothing else.
ROWS = {
    "vmlinux": r"(batch|names|text|start)/vmlinux$|lines/|index/",
    "elf": r"(batch|names|text|start)/elf$|lines/|index/",
    "recording": "perf/",
    "stacks": "unwind/",
}


def input_of(symjet: Path, path: Path) -> str:
    """Gives a key of ROWS."""
    with path.open("rb") as file:
        is_elf = file.read(4) == b"\x7fELF"
    if is_elf:
        sections = Command(["readelf", "--wide", "--sections", path]).output()
        return "vmlinux" if b" __ksymtab" in sections and b" .init.text" in sections else "elf"
    try:
        described = Command([symjet, "info", "-q", path]).output()
    except Failed as error:
        raise Failed(f"{path} is neither an ELF file nor a perf.data recording: {error}") from error
    return "stacks" if re.search(rb" dwarf,\d", described) else "recording"
