"""Shared libraries whose functions are at known addresses, and what nm says of them."""

import hashlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

FUNCTION_SIZE = 24
FUNCTION_STEP = 32
# Objdump addresses exceed file offsets by this.
BASE = 0x200000


@dataclass
class Library:
    path: Path
    build_id: str
    first: int

    def address(self, function, offset=0):
        return self.first + FUNCTION_STEP * function + offset

    def store_debug_file(self, debug_dir):
        target = Path(debug_dir, ".build-id", self.build_id[:2], self.build_id[2:] + ".debug")
        target.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["objcopy", "--only-keep-debug", self.path, target], check=True)


def build_library(directory, stem, names, base=BASE):
    """Lays out a function for each name, with a gap after each."""
    lines = [b".text", b".globl _text", b"_text:", b".skip %d" % FUNCTION_STEP]
    for name in map(os.fsencode, names):
        lines.append(b'.type "%s", %%function\n"%s": .skip %d\n.size "%s", %d'
                     % (name, name, FUNCTION_STEP, name, FUNCTION_SIZE))
    path = Path(directory, stem + ".so")
    build_id = hashlib.sha1(stem.encode()).hexdigest()
    subprocess.run(
        ["gcc", "-shared", "-nostdlib", f"-Wl,--build-id=0x{build_id},-Ttext-segment={base:#x}",
         "-x", "assembler", "-", "-o", path],
        input=b"\n".join(lines) + b"\n", check=True,
    )
    listing = subprocess.check_output(["nm", path]).splitlines()
    text = next(int(line.split()[0], 16) for line in listing if line.endswith(b" _text"))
    return Library(path, build_id, text + FUNCTION_STEP)
