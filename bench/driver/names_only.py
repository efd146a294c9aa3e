"""Copies of ELF files without DWARF, which no peer can be told to leave unread."""
import shutil
from pathlib import Path

from .command import Command
from .result import Failed


def names_only(path: Path, copy: Path) -> Path:
    """Gives `copy`, or `path` itself if binutils cannot make one.

    The build-id goes too, since it would lead the commands to the DWARF in /usr/lib/debug.
    """
    if not shutil.which("objcopy"):
        return path
    try:
        Command(["objcopy", "--strip-debug", "--remove-section=.gnu_debuglink",
                 "--remove-section=.note.gnu.build-id", path, copy]).output()
    except Failed:
        return path
    return copy
