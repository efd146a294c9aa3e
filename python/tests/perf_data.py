"""Writes small recordings of one event type, as linux/perf_event.h lays them out."""

import struct

IP, TID, TIME, CALLCHAIN, CPU, PERIOD = 1, 2, 4, 32, 128, 256
REGS_USER, STACK_USER = 1 << 12, 1 << 13
USER_CONTEXT = 2**64 - 512
ROUND = struct.pack("=IHH", 68, 0, 8)


def record(kind, body, misc=2):
    body += bytes(-len(body) % 8)
    return struct.pack("=IHH", kind, misc, 8 + len(body)) + body


class Writer:
    """The event is cpu-clock. Only samples have times, so the other records come first."""

    def __init__(self, fields=IP | TID | TIME | CALLCHAIN | CPU | PERIOD):
        self.fields = fields
        self.attr = struct.pack("=IIQQQ", 1, 64, 0, 7, fields).ljust(64, b"\0")
        self.records = []

    def process(self, pid, comm, start, path):
        self.records += [
            record(3, struct.pack("=II", pid, pid) + comm + b"\0"),
            record(1, struct.pack("=IIQQQ", pid, pid, start, 1 << 20, 0) + bytes(path) + b"\0"),
        ]

    def sample(self, pid, time, stack, cpu=0, period=1):
        parts = {
            IP: struct.pack("=Q", stack[0]), TID: struct.pack("=II", pid, pid),
            TIME: struct.pack("=Q", time), CPU: struct.pack("=II", cpu, 0),
            PERIOD: struct.pack("=Q", period),
            CALLCHAIN: struct.pack(f"={len(stack) + 2}Q", len(stack) + 1, USER_CONTEXT, *stack),
        }
        body = b"".join(part for field, part in parts.items() if field & self.fields)
        self.records += [record(9, body), ROUND]

    def lose(self, count):
        self.records.append(record(2, struct.pack("=QQ", 0, count)))

    def pipe(self):
        header = b"PERFILE2" + struct.pack("=Q", 16) + record(64, self.attr + bytes(8), 0)
        return header + b"".join(self.records)

    def file(self):
        data = b"".join(self.records)
        header = b"PERFILE2" + struct.pack("=8Q", 104, 80, 104, 80, 184, len(data), 0, 0)
        return header + bytes(32) + self.attr + bytes(16) + data


class SavingWriter(Writer):
    """As with --call-graph dwarf on x86-64."""

    def __init__(self):
        super().__init__(IP | TID | REGS_USER | STACK_USER)
        attr = struct.pack("=IIQQQ", 1, 96, 0, 7, self.fields).ljust(80, b"\0")
        self.attr = attr + struct.pack("=QII", 0xff0fff, 16, 0)

    def saved(self, pid, pc, words):
        registers = [0] * 7 + [0x7ffd0000, pc] + [0] * 11
        body = struct.pack("=QII25Q", pc, pid, pid, 2, *registers, 16, *words, 16)
        self.records.append(record(9, body))
