"""LLVM's symbolizer."""
from pathlib import Path

from ..command import Command
from . import Peer


def command(elf: Path, addresses: Path) -> Command:
    # From standard input it would flush after every answer; from a response file it does not.
    return Command(["llvm-symbolizer", f"--obj={elf}", "--no-inlines", "--no-demangle",
                    "--output-style=GNU", f"@{addresses}"])


PEER = Peer("llvm-symbolizer", command, lambda lines: lines[::2])
