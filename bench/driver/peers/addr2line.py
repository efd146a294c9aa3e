"""GNU addr2line, which without DWARF scans the symbol table for each address."""
from pathlib import Path

from ..command import Command
from . import Peer


def command(elf: Path, addresses: Path) -> Command:
    return Command(["addr2line", "--functions", "--exe", elf], stdin=addresses)


PEER = Peer("addr2line", command, lambda lines: lines[::2], is_slow=True)
