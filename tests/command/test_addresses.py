"""Streams of addresses: their formats, and where their symbols come from."""
import json
import struct
import subprocess
from pathlib import Path

import decode
from harness import LEAF, CommandTest

BASE = 0x7f0000000000
NO_OFFSET = 2**64 - 1
FIELDS = ("sample,pid,tid,cpu,time,comm,event,period,depth,addr,dso,build_id,file_offset,objdump,"
          "lookup,symbol,offset,status")


class BinaryAndPairs(CommandTest):
    def test_u64_and_its_cut_record(self):
        data = struct.pack("<2Q", 0x11000, 0x11100)
        self.assertEqual(self.names("--elf lib/app --input-format u64", data), ["main", "work"])
        self.assertEqual(self.names("--elf lib/app --input-format u64", data[:-1], 1), ["main"])
        self.assert_said("offset 8")

    def test_workers_read_a_long_file_in_order(self):
        pattern = [0x11000, 0x11100, 0x11100]
        Path("long").write_bytes(struct.pack("<3Q", *pattern) * 20000 + b"cut")
        self.assertEqual(self.names("--elf lib/app --input-format u64 -j3 long", b"", 1),
                         ["main", "work", "work"] * 20000)
        self.assert_said("offset 480000")

    def test_symfs_has_its_own_default_kernel(self):
        Path("root/proc").mkdir(parents=True)
        self.assertEqual(self.names("--symfs root", "ffffffff81000100\n"), ["no-map"])
        Path("root/proc/kallsyms").write_text("ffffffff81000100 T only_there\n")
        self.assertEqual(self.names("--symfs root", "ffffffff81000100\n"), ["only_there"])

    def test_samples_with_flags(self):
        rows = [(7, 0), (8, 0), (7, 1), (7, 2), (7, 4), (7, 8), (7, 16), (7, 0)]
        data = b"".join(struct.pack("<IIQ", *row, BASE + 0x100) for row in rows)
        self.assertEqual(self.names("--symfs . --maps 7=maps --input-format sample", data, 1),
                         "work no-map no-map work no-map main bad-input work".split())
        self.assert_said("offset 96: unknown flags")

    def test_build_id_pairs_resolve_later(self):
        for field, space in (("file_offset", "offset"), ("objdump", "objdump")):
            pairs = self.run_bytes(f"resolve --symfs . --maps maps --fields build_id,{field}",
                                   "7f0000002100\n7f0000000000\n10\n")
            self.assertEqual(
                self.names(f"--input-format build-id --from {space} --buildid-dir cache", pairs),
                ["hidden", "no-file", "no-map"])

    def test_perf_format_refuses_text(self):
        self.run_bytes("resolve --input-format perf maps", status=1)
        self.assert_said("maps: not a perf.data recording")


class Outputs(CommandTest):
    def test_default_row(self):
        self.assertEqual(self.lines("resolve --elf lib/app --header", "11204\n11300\n"),
                         ["addr\tsymbol\toffset\tdso", f"0x11204\t{LEAF}\t0x4\tlib/app",
                          "0x11300\t[unknown]\t-\tlib/app"])

    def test_every_field(self):
        arguments = f"resolve --symfs . --maps 7=maps --fields {FIELDS}"
        self.assertEqual(self.lines(arguments, "7 7f0000000104\n")[0].split("\t"),
                         "0 7 - - - - - - 0 0x7f0000000104 /lib/app aa11 0x1104 0x11104 0x11104 "
                         "work 0x4 ok".split())
        rows = map(json.loads, self.lines(arguments + " --format jsonl", "7 7f0000003004\n?\n", 1))
        self.assertEqual([{key: row[key] for key in row if row[key] is not None} for row in rows], [
            {"sample": 0, "pid": 7, "depth": 0, "addr": "0x7f0000003004", "dso": "/lib/missing",
             "file_offset": "0x1004", "symbol": "[unknown]", "status": "no-file"},
            {"sample": 1, "depth": 0, "dso": "[unknown]", "symbol": "[unknown]",
             "status": "bad-input"}])

    def test_binary(self):
        data = self.run_bytes("resolve --symfs . --maps maps --format binary --no-demangle",
                              "7f0000000204\n7f0000003004\n10\n?\n", 1)
        self.assertEqual(decode.binary(data), [
            (b"_ZN2ns4leafEv", 0x11200, 4, b"/lib/app", "aa11"),
            (2, None, 0x1004, b"/lib/missing", ""),
            (1, None, NO_OFFSET, None, None), (6, None, NO_OFFSET, None, None)])

    def test_report_counts_addresses(self):
        text = "11100\n11000\n11101\n"
        self.assertEqual(self.lines("report --elf lib/app --format folded", text),
                         ["work 2", "main 1"])
        self.assertEqual(self.lines("report --elf lib/app", text)[2].split(),
                         ["66.67%", "66.67%", "2", "2", "app", "work"])

    def test_search_routines(self):
        for search in ("auto", "scalar"):
            self.assertEqual(self.names(f"--elf lib/app --search {search}", "11100\n"), ["work"])


class Lookup(CommandTest):
    KERNEL, USER, RETURN = 1, 2, 8
    SCHEDULE = 0xffffffff83000100
    SOURCES = "--symfs . --maps 7=maps --vmlinux vmlinux --kaslr-offset 0x2000000"

    def rows(self, fields, *samples, sources=SOURCES):
        data = b"".join(struct.pack("<IIQ", 7, *sample) for sample in samples)
        lines = self.lines(f"resolve {sources} --input-format sample --fields {fields}", data)
        return [line.replace("\t", " ") for line in lines]

    def test_callers_step_back_but_for_the_start_of_a_kernel_function(self):
        self.assertEqual(self.rows("lookup", *(
            (mode | caller, addr) for mode, addr in (
                (self.USER, BASE + 0x100), (0, BASE + 0x100),
                (self.KERNEL, self.SCHEDULE), (0, self.SCHEDULE)) for caller in (0, self.RETURN))),
            ["0x11100", "0x110ff"] * 2 + ["0xffffffff81000100"] * 4)
        self.assertEqual(self.rows("lookup", *(
            (mode | self.RETURN, self.SCHEDULE + 8) for mode in (self.KERNEL, 0))),
            ["0xffffffff81000107"] * 2)

    def test_interrupted_kernel_instruction_stays_as_it_is(self):
        module = 0xffffffffc0000000
        Path("machine/lib/modules/6.1").mkdir(parents=True)
        Path("machine/lib/modules/6.1/calls.ko").write_bytes(Path("calls.ko").read_bytes())
        Path("loaded").write_text(f"calls 4096 0 - Live {module:#x}\n")
        callers = [(self.KERNEL | self.RETURN, function + offset)
                   for function in (self.SCHEDULE, module + 0x100) for offset in (0x10, 0x20)]
        sources = "--symfs machine --vmlinux vmlinux --kaslr-offset 0x2000000"
        self.assertEqual(self.rows("lookup", *callers, sources=sources + " --modules loaded"),
                         ["0xffffffff8100010f", "0xffffffff81000120", "0x10f", "0x120"])

    def test_caller_at_the_edge_of_a_map(self):
        Path("edges").write_text("1000-1100 r-xp 1000 0:0 0 /lib/app\n"
                                 "2000-2100 r-xp 1000 0:0 0 /lib/app\n"
                                 "2100-2200 r-xp 1000 0:0 0 /lib/stripped\n")
        callers = [(self.RETURN, addr) for addr in (0x1100, 0x1000, 0x2100, 0x1101, 0)]
        sources = "--symfs . --maps 7=edges"
        self.assertEqual(self.rows("build_id,lookup,objdump", *callers, sources=sources),
                         ["aa11 0x110ff -", "aa11 0x11000 0x11000", "aa11 0x110ff -", "- - -",
                          "- - -"])
        self.assertIn(self.rows("build_id,lookup,symbol", callers[2], sources=sources)[0],
                      ["aa11 0x110ff main", "bb22 0x11000 exported"])

    def test_pairs_give_the_names_that_the_host_gives(self):
        callers = [(self.USER | self.RETURN, BASE + at) for at in (0x100, 0x101, 0x200, 0x300)]
        whole = Path("whole/.build-id/aa/11")
        whole.parent.mkdir(parents=True)
        whole.write_bytes(Path("lib/app").read_bytes())
        pairs = "\n".join(self.rows("build_id,lookup", *callers))
        self.assert_said("located 4 of 4")
        names = self.names("--input-format build-id --from objdump --debug-dir whole", pairs)
        self.assertEqual(names, ["main", "work", "work", LEAF])
        self.assertEqual(names, self.rows("symbol", *callers))

    def test_recording(self):
        rows = self.lines("resolve --symfs . --format jsonl --fields lookup small.data")
        self.assertEqual([json.loads(row)["lookup"] for row in rows[:3] + rows[-2:]],
                         ["0x11204", "0x1110f", "0x1100f", None, None])


class Sources(CommandTest):
    def test_file_offsets(self):
        self.assertEqual(self.names("--elf lib/app --from offset", "1100\n"), ["work"])

    def test_maps_by_pid_and_for_the_rest(self):
        Path("other").write_text("7f0000000000-7f0000001000 r-xp 1000 0:0 0 /lib/stripped\n")
        text = "1 7f0000000000\n2 7f0000000000\n3 7f0000000000\n7f0000000000\n"
        self.assertEqual(self.names("--symfs . --maps 1=maps --maps 2=other", text),
                         ["main", "exported", "no-map", "no-map"])
        self.assertEqual(self.names("--symfs . --maps maps --maps 2=other", text),
                         ["main", "exported", "main", "main"])

    def test_jit_vdso_and_debug_files(self):
        text = "7f0000001000\n7f0000011000\n7f0000002100\n"
        self.assertEqual(self.names("--symfs . --maps 100=maps --vdso vdso --debug-dir store",
                                    text), ["JS:*hot app.js:1", "time", "hidden"])

    def test_summary_says_what_would_fix_each_miss(self):
        text = "7f0000000000\n7f0000001000\n7f0000011000\n7f0000002100\n7f0000003000\n10\n"
        self.run_bytes("resolve --symfs . --maps maps", text)
        self.assert_said("named 1 of 6 addresses (16.6%)")
        for advice in ("no-map.*--maps", "no-file in /lib/missing.*--symfs", r"\[vdso\].*--vdso",
                       "no-symbol in /lib/stripped.*--debug-dir", "--maps PID=FILE"):
            self.assertRegex(self.errors, advice)
        self.run_bytes("resolve --symfs . --maps maps -q", text)
        self.assertEqual(self.errors, "")

    def test_kernel(self):
        text = "ffffffff83000100\nffffffff83000180\n"
        self.assertEqual(self.names("--kallsyms proc/kallsyms", text), ["schedule"] * 2)
        for slide in ("--kallsyms proc/kallsyms", "--kaslr-offset 0x2000000",
                      "--kaslr-offset 2000000", "--kaslr-offset 33554432"):
            self.assertEqual(self.names(f"--vmlinux vmlinux {slide}", text),
                             ["schedule", "no-symbol"])

    def test_modules(self):
        Path("modules").write_text("m 16384 0 - Live 0xffffffffc0000000\n")
        Path("sections").write_text("/sys/module/m/sections/.text.cold:0xffffffffc0100000\n")
        self.assertEqual(self.names("--symfs . --modules modules --module-sections sections",
                                    "ffffffffc0000001\nffffffffc0100001\n"), ["probe", "cold"])

    def test_live_process(self):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              bufsize=0) as cat:
            cat.stdin.write(b"\n")
            cat.stdout.readline()
            maps = Path(f"/proc/{cat.pid}/maps").read_text().splitlines()
            code = next(line.split() for line in maps if " r-xp " in line)
            self.assertEqual(self.lines(f"resolve --pid {cat.pid} --fields dso",
                                        code[0].split("-")[0]), [code[5]])

    def test_unusable_file_that_an_option_names(self):
        Path("junk").write_text("junk\n")
        for option in ("elf", "kallsyms", "vmlinux", "modules", "module-sections", "maps", "vdso",
                       "symfs", "debug-dir", "buildid-dir"):
            for path in ("absent", "junk"):
                with self.subTest(option=option, path=path):
                    self.assertEqual(self.lines(f"resolve --{option} {path}", "10\n", 1), [])
                    self.assert_said(path)
        for arguments, named in (("--elf lib/app absent", "absent"), ("lib", "lib is a dir"),
                                 ("--pid 5000000", "5000000")):
            self.run_bytes(f"resolve {arguments}", status=1)
            self.assert_said(named)
