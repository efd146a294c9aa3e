"""Writes and reads pprof profiles for symbolize, sharing no code with it."""
import gzip
from pathlib import Path

from decode import message

BASE = 0x7f0000000000


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def numbers(*values):
    """Fields 1, 2 and so on."""
    return b"".join(field(i, value) for i, value in enumerate(values, 1))


class Profile:
    """Strings come last, so every reference to one is forward."""

    def __init__(self):
        self.body, self.strings, self.last_id = b"", [b""], 0

    def __bytes__(self):
        return self.body + b"".join(field(6, text) for text in self.strings)

    def string(self, text):
        self.strings.append(text.encode() if isinstance(text, str) else text)
        return len(self.strings) - 1

    def add(self, kind, *values, extra=b"", id=None):
        self.last_id += 2
        self.body += field(kind, numbers(id or self.last_id, *values) + extra)
        return id or self.last_id

    def mapping(self, path, build_id="", start=BASE, size=0x1000, offset=0x1000, has=(), extra=b""):
        return self.add(3, start, start + size, offset, self.string(path), self.string(build_id),
                        *has, extra=extra)

    def function(self, name, file="", id=None):
        return self.add(5, *[self.string(name)] * 2, self.string(file), id=id)

    def location(self, mapping, addr, *lines, extra=b""):
        """A line is a function's id and a line number."""
        return self.add(4, mapping, addr,
                        extra=b"".join(field(4, numbers(*line)) for line in lines) + extra)


def last(item, number):
    return (item[number] or [0])[-1]


class Read:
    """`chains` has (name, system name, file, line, column) for each line of each location."""

    def __init__(self, data):
        data = data.read_bytes() if isinstance(data, Path) else data
        self.fields = message(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
        self.strings = [text.decode(errors="replace") for text in self.fields[6]]
        self.mappings, self.locations, functions = (list(map(message, self.fields[kind]))
                                                    for kind in (3, 4, 5))
        by_id = {last(function, 1): function for function in functions}
        assert len(by_id) == len(functions) and 0 not in by_id
        self.chains = [[(*(self.text(by_id[last(line, 1)], i) for i in (2, 3, 4)),
                         last(line, 2), last(line, 3)) for line in map(message, location[4])]
                       for location in self.locations]
        self.names = [chain[0][0] if chain else None for chain in self.chains]
        self.has = [[last(mapping, i) for i in (7, 8, 9, 10)] for mapping in self.mappings]

    def text(self, item, number):
        return self.strings[last(item, number)]
