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

INLINED = """namespace ns {
inline void inner() {
  asm volatile("mark: nop");
}
inline void middle() {
    inner();
}
}
extern "C" void outer() {
  asm volatile("nop");
      ns::middle();
}
"""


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


def build_inlined_library(directory, stem):
    """Compiles INLINED. The library's first address is that of the instruction at `mark`."""
    source, path = Path(directory, stem + ".cc"), Path(directory, stem + ".so")
    source.write_text(INLINED)
    build_id = hashlib.sha1(stem.encode()).hexdigest()
    subprocess.run(
        ["g++", "-g", "-O2", "-shared", "-nostdlib",
         f"-Wl,--build-id=0x{build_id},-Ttext-segment={BASE:#x}", source, "-o", path], check=True,
    )
    return Library(path, build_id, _address_of(b"mark", path))


def _address_of(name, path):
    listing = subprocess.check_output(["nm", path]).splitlines()
    return next(int(line.split()[0], 16) for line in listing if line.endswith(b" " + name))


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
    return Library(path, build_id, _address_of(b"_text", path) + FUNCTION_STEP)
