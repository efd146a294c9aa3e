"""A compiled program with inlined calls, and recordings of it.

Each call of mark() prints its name and return address. A comment names each line that the
tests expect, so what is right follows from the source alone.
"""
import os
import re
import shlex
import struct
import subprocess
from pathlib import Path

from harness import LEAF, CommandTest

CC = shlex.split(os.environ["SYMJET_CC"])
RECORD = os.path.abspath(os.environ["SYMJET_RECORD"])

SOURCES = {
    "calls.h": """#define INLINED static inline __attribute__((always_inline))
#define CALLED __attribute__((noinline))
extern volatile int sink;
void mark(const char *name), other(void);
INLINED void _ZN2ns4leafEv(void) {
    mark("deep"); // deep
}
INLINED void middle(void) {
    _ZN2ns4leafEv(); // calls leaf
}
""",
    "main.c": """#include <stdio.h>
#include "calls.h"
volatile int sink;
CALLED void mark(const char *name) {
    printf("mark %s %p\\n", name, __builtin_return_address(0));
}
CALLED void work(void) {
    middle(); // calls middle
    sink = 1;
}
static CALLED void twin(void) {
    mark("twin"); // twin
    sink = 2;
}
int main(void) {
    mark("first"); // first
    mark("second"); // second
    work(), twin(), other();
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(maps)) != EOF;)
        putchar(c);
}
""",
    "other.c": """#include "calls.h"
static CALLED void twin(void) {
    mark("other_twin"); // other_twin
    sink = 3;
}
INLINED void name_that_a_test_replaces(void) {
    mark("replaced"); // replaced
}
void other(void) {
    name_that_a_test_replaces();
    twin();
    sink = 4;
}
""",
}


def place(comment):
    """The file and the line that have this comment."""
    found, = ((name, number) for name, text in SOURCES.items()
              for number, line in enumerate(text.splitlines(), 1) if line.endswith(f"// {comment}"))
    return found


# (function, file, line) at each mark, innermost first.
CHAINS = {
    "deep": [(LEAF, *place("deep")), ("middle", *place("calls leaf")),
             ("work", *place("calls middle"))],
    "first": [("main", *place("first"))],
    "second": [("main", *place("second"))],
    "twin": [("twin", *place("twin"))],
    "other_twin": [("twin", *place("other_twin"))],
}


def build(name, *flags):
    """Not position-independent, so its runtime addresses are its objdump addresses."""
    subprocess.run([*CC, "-O1", "-fno-pie", "-no-pie", *flags, "main.c", "other.c", "-o", name],
                   check=True)


def find_section(data, name):
    """The offsets of a section's header and of its contents, in a native 64-bit file."""
    table, size, count, names = struct.unpack_from("=40xQ10xHHH", data)
    headers = range(table, table + count * size, size)
    strings, = struct.unpack_from("=24xQ", data, headers[names])
    for header in headers:
        name_offset, contents = struct.unpack_from("=I20xQ", data, header)
        if data.startswith(name + b"\0", strings + name_offset):
            return header, contents
    raise KeyError(name)


def copy_with_damaged_unit(source, target):
    """The first line table, which is main.c's, gets a version that does not exist."""
    data = bytearray(Path(source).read_bytes())
    struct.pack_into("=H", data, find_section(data, b".debug_line")[1] + 4, 99)
    Path(target).write_bytes(data)


def copy_without_symbols(source, target):
    """The symbol table gets the type SHT_NULL."""
    data = bytearray(Path(source).read_bytes())
    struct.pack_into("=I", data, find_section(data, b".symtab")[0] + 4, 0)
    Path(target).write_bytes(data)


class ProgramTest(CommandTest):
    """Has the file `program`. The same code built with other -g flags has the same addresses."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for name, text in SOURCES.items():
            Path(name).write_text(text)
        build("program", "-g")
        printed = subprocess.check_output(["./program"], text=True)
        cls.returns = {name: int(addr, 16)
                       for name, addr in re.findall(r"^mark (\w+) (\w+)", printed, re.M)}
        cls.code = re.search(r"^(\w+)-(\w+) r-xp (\w+) .*/program$", printed, re.M).groups()

    def call(self, mark):
        """An address within the call."""
        return self.returns[mark] - 1

    def addresses(self, *marks):
        return "".join(f"{self.call(mark):x}\n" for mark in marks)

    def record(self, *stacks, program="program", kind="stacks"):
        """A stack is marks, the sampled one first. Returns the arguments that read them."""
        lines = (" ".join(f"{self.returns[mark] if depth else self.call(mark):x}"
                          for depth, mark in enumerate(stack.split())) for stack in stacks)
        subprocess.run([RECORD, "program.data", kind, f"/{program}", *self.code],
                       input="\n".join(lines), text=True, check=True)
        return "--symfs . program.data"
