"""Readers of the output formats, which share no code with the writers."""
import gzip
import io
import struct
from collections import defaultdict
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"


def binary(data):
    """Returns (symbol or status number, its objdump address, offset, DSO, build-id) a frame."""
    stream = io.BytesIO(data)

    def take(layout):
        return struct.unpack("<" + layout, stream.read(struct.calcsize("<" + layout)))

    def string():
        return stream.read(*take("I"))

    assert take("8sII") == (b"SYMJETFR", 1, 16)
    frames = []
    while (frame := take("QII"))[1]:
        frames.append(frame)
    assert frame == (len(frames), 0, 0)
    dsos, symbols, dso = {0: (None, None)}, {}, None
    while kind := take("I")[0]:
        if kind == 1:
            dso, = take("I")
            dsos[dso] = string(), string().hex()
        else:
            symbol, addr = take("IQ")
            symbols[dso, symbol] = string(), addr
    assert take("Q") == (len(frames),) and not stream.read()
    return [(*(symbols[dso, symbol] if symbol >= 16 else (symbol, None)), offset, *dsos[dso])
            for offset, symbol, dso in frames]


def varints(data):
    """Reads lazily, so that the caller may take other bytes from the stream in between."""
    stream = io.BytesIO(data) if isinstance(data, bytes) else data
    value = shift = 0
    while byte := stream.read(1):
        value |= (byte[0] & 0x7f) << shift
        shift += 7
        if byte[0] < 0x80:
            yield value
            value = shift = 0


def message(data):
    """A protocol buffer's values, listed by field number."""
    stream, fields = io.BytesIO(data), defaultdict(list)
    numbers = varints(stream)
    for tag in numbers:
        assert tag & 7 in (0, 2)
        fields[tag >> 3].append(stream.read(next(numbers)) if tag & 7 else next(numbers))
    return fields


def pprof(data):
    profile = message(gzip.decompress(data))
    strings = [string.decode() for string in profile[6]]
    assert strings[0] == ""

    def number(item, field):
        return (item[field] or [0])[-1]

    def text(item, field):
        return strings[number(item, field)]

    mappings, locations, functions = ({number(item, 1): item for item in map(message, profile[i])}
                                      for i in (3, 4, 5))

    def frame(location):
        mapping = mappings[number(location, 2)] if number(location, 2) else message(b"")
        assert not location[2] or number(mapping, 2) <= number(location, 3) < number(mapping, 3)
        return (text(functions[number(message(location[4][0]), 1)], 2),
                number(location, 3) - number(mapping, 2) + number(mapping, 4),
                text(mapping, 5), text(mapping, 6))

    def lines(location):
        return [(text(function := functions[number(line, 1)], 2), text(function, 4),
                 number(line, 2), number(line, 3)) for line in map(message, location[4])]

    return {
        # Whether a mapping has functions, file names, line numbers and inlined frames.
        "has": {text(item, 5): [number(item, field) for field in (7, 8, 9, 10)]
                for item in mappings.values()},
        "types": [(text(item, 1), text(item, 2)) for item in map(message, profile[1])],
        "default": text(profile, 14),
        "period": (text(message(profile[11][0]), 1), number(profile, 12)) if profile[11] else None,
        "time": number(profile, 9),
        "duration": number(profile, 10),
        "mappings": [(text(item, 5), *(number(item, field) for field in (2, 3, 4)))
                     for item in mappings.values()],
        "samples": [{"frames": [frame(locations[i]) for i in varints(sample[1][0])],
                     "lines": [lines(locations[i]) for i in varints(sample[1][0])],
                     "values": list(varints(sample[2][0])),
                     "labels": {text(item, 1): text(item, 2) or number(item, 3)
                                for item in map(message, sample[3])}}
                    for sample in map(message, profile[2])],
    }


def flame_graph(data):
    """Returns (row, start, weight, name, class) for each box, from the root up."""
    boxes = ElementTree.fromstring(data).find(f"{SVG}g[@id='frames']")
    assert all([part.tag for part in box.iter()] ==
               [SVG + tag for tag in ("g", "title", "rect", "text")] for box in boxes)
    heights = sorted({int(box[1].get("y")) for box in boxes}, reverse=True)
    return sorted((heights.index(int(box[1].get("y"))), int(box.get("data-start")),
                   int(box.get("data-weight")), box[0].text.split("\n")[0], box.get("class"))
                  for box in boxes)
