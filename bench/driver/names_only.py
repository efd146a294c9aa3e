"""Copies of ELF files without DWARF, which no peer can be told to leave unread."""
import re
import shutil
import struct
from pathlib import Path

from .command import Command
from .result import Failed

NOTE_SECTION = ".note.gnu.build-id"
NT_GNU_BUILD_ID = 3


def note_arguments(path: Path, note: Path) -> list[str]:
    """bcc finds a build-id only in a section of the usual name, which vmlinux lacks."""
    notes = Command(["readelf", "--notes", path]).output().decode(errors="replace")
    found = re.search(r"Build ID: ([0-9a-f]{40})\b", notes)
    if not found or NOTE_SECTION in notes:
        return []
    note.write_bytes(struct.pack("=III4s20s", 4, 20, NT_GNU_BUILD_ID, b"GNU",
                                 bytes.fromhex(found[1])))
    return [f"--add-section={NOTE_SECTION}={note}"]


def names_only(path: Path, copy: Path, keep_build_id: bool) -> Path:
    """Gives `copy`, or `path` itself if binutils cannot make one.

    A build-id would lead the commands to the DWARF in /usr/lib/debug.
    """
    if not shutil.which("objcopy") or not shutil.which("readelf"):
        return path
    try:
        notes = (note_arguments(path, copy.with_suffix(".note")) if keep_build_id
                 else ["--remove-section=.note*"])
        Command(["objcopy", "--strip-debug", "--remove-section=.gnu_debuglink", *notes, path,
                 copy]).output()
    except Failed:
        return path
    return copy
