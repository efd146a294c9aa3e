"""Addresses as text: spellings, headers, the frames of stack traces, and files that are no text."""
import gzip
import os
import subprocess
import time
from pathlib import Path

import decode
from harness import CommandTest
from program import CC

MAPS = "--symfs . --maps 7=maps"


class TextTest(CommandTest):
    def assert_reads(self, texts, names, arguments="--elf lib/app", status=0):
        for text in texts:
            with self.subTest(text):
                self.assertEqual(self.names(arguments, text, status), names)


class Lines(TextTest):
    def test_each_byte_in_each_place_of_a_number(self):
        lines = [b"1" * place + bytes([byte]) + b"a" * (15 - place)
                 for byte in range(256) for place in range(1, 15) if byte not in b"\n#xX"]
        digits = b"0123456789abcdefABCDEF"
        rows = self.lines("resolve --elf lib/app --fields addr", b"\n" * 40 + b"\n".join(lines), 1)
        self.assertEqual(len(rows), len(lines))
        for line, row in zip(lines, rows):
            if not line.strip(digits + b"_") or line.find(b"`") == 7:
                self.assertEqual(row, hex(int(line.replace(b"`", b"_"), 16)))
            elif not set(line) & set(b" \t,;|\"'"):
                self.assertEqual(row, "-", line)

    def test_spellings(self):
        self.assert_reads([f"{form}\n11000" for form in (
            "0X11100", "[<11100>]", "[0x11100]", "+0x11100", "11100:", "00000000`00011100",
            "0x0001_1100", "11100 # hot", "11100 // hot", "0x11100,", ",,0x11100,,", "0x11100 hot",
            "11100 <work>", "  11100:\t48 89 e5 \tmov %rsp,%rbp", "11100: c3", "7 0x11100 hot",
            "0000000000011100 T work", "[  1.5] [<00011100>] work+0x0/0x100", "7.0,11100",
            "#0  0x11100 in ?? ()", "    #3 0x11100 in work /src/a.c:3:5",
            "#7 11000\n#11000\n11100")], ["work", "main"])

    def test_a_byte_order_mark_may_be_doubled(self):
        self.assert_reads(["\ufeff\ufeff" + text for text in (
            "11100\n", "\r\n11100\n", "addr,count\n11100,11000\n")], ["work"])

    def test_decimal_addresses_may_be_signed_or_saved_as_doubles(self):
        text = f"{0xffffffff81000100}\n{0xffffffff81000200 - 2**64}\n[<ffffffff81000100>]\n"
        self.assert_reads([text], ["schedule", "idle", "schedule"], "--vmlinux vmlinux --radix 10")
        self.assert_reads([f"{0x11100}.0\n{2**53}.0"], ["work", "bad-input"],
                          "--elf lib/app --radix 10", 1)

    def test_a_bad_first_line_keeps_its_row(self):
        self.assert_reads([f"{line}\n11000\n" for line in (
            "(nil)", "schedule+0x5c", "ip_rcv+0x5c", "ip_rcv", "0x11z00", "invalid address",
            "Samples of Monday", "[<0>] work+0x0/0x100", "[003]", "0x11100 0x11000", "0x11100,57",
            "7: 11100", "#0  main () at a.c:3", "#1  <signal handler called>", "-----",
            "pc [<11100>] lr [<11000>]")], ["bad-input", "main"], status=1)

    def test_a_row_does_not_pass_for_a_comment_or_a_rule(self):
        self.assert_reads([
            "#N/A\n11000", "addr\n#REF!\n11000", "addr,n\n#DIV/0!,1\n11000,1", 'addr\n""\n11000',
            "pid,addr\n#NAME?,11100\n7,11000", "addr\tsymbol\tdso\n-\t-\t-\n11000\t-\t-",
            "#4 work at a.c:3\n11000", "#0 [ffff8800] schedule at ffffffff81000100\n11000"],
            ["bad-input", "main"], status=1)
        self.assert_reads([
            "comm,addr\n#worker,11100\n# a, b\n#note\n", "n,addr\n#N/A,11100\n", "#8: 0x11100",
            "#1 lib/app(work+0x4) [0x104]", "addr,n\n#11000,1\n11100,1\n",
            "#TODO\n#7 11000 # cold\n11100"], ["work"])

    def test_bad_lines_are_named(self):
        Path("in.txt").write_bytes(b"addr\n11000\n\nxyz\n1 2 3\n10000000000000000\n\0\xff\n"
                                   b"1.40737E+14\n11000,\n11100")
        self.assertEqual(self.names("--elf lib/app in.txt", status=1),
                         ["main", *["bad-input"] * 6, "work"])
        self.assert_said(*(f"in.txt: line {line}: " for line in (4, 5, 6, 7)),
                         "line 8: a spreadsheet", "line 9: a pid and a comma, but no address")

    def test_line_numbers_and_rows_hold_across_chunks(self):
        text = ("11000\n" * 999 + "?\n") * 120
        for jobs in (1, 3):
            rows = self.lines(f"resolve --elf lib/app -j{jobs} --fields sample,status", text, 1)
            self.assertTrue(rows == [f"{i}\t{'bad-input' if i % 1000 == 999 else 'ok'}"
                                     for i in range(120000)])
            self.assert_said("line 1000: ", "line 100000: ", "and 20 more bad rows")


class Headers(TextTest):
    def test_a_header_picks_the_address(self):
        self.assert_reads([
            "addr,count\n11100,11000\n", "ADDRESS\tHits\r\n11100\t11000\r\n",
            'count,note,Address (hex)\n7,"slow, ""very""",11100\n', "addr count\n11100 11000\n",
            "Samples of Monday\n\nip\n11100\n", "Samples by address\ncount,pc\n11000,11100\n",
            "Addresses\ncount;sampleIp\n11000;11100\n", "Return address\n11100\n",
            "sep=:\ncount:addr\n11000:11100\n", '\ufeff"sep=;"\nn;addr\n1,5;11100\n',
            ",addr,count\n0,11100,\n,,\n", "# addr count\n11100 11000\n", "#addr,n\n11100,11000\n",
            "# address list\n7 11100\n", "| addr | n |\n|---|---|\n| 11100 | 11000 |\n",
            "addr,ip\n11000,11100\n", "addr\tobjdump\n11000\t11100\n", "address\n7\t11100\n",
            "addr symbol\n0x11100 f(int, int)\n", "addr,count\n11100 11000 # typed\n",
            "addr\tsymbol\toffset\tdso\n0x11100\twork\t0x0\tlib/app\n"], ["work"])
        self.assert_reads(["addr,file_offset\n1000,1100\n", "offset\n1100\n"], ["work"],
                          "--elf lib/app --from offset")

    def test_other_columns_may_have_any_name(self):
        self.assert_reads([
            "addr,n=1\r\r\n11100,11000\r\r\n",
            "addr,n=1\n11100,11000\n", "c++,addr\n11000,11100\n", "addr,\tn\n11100,\t11000\n",
            "size, bytes\taddr\tn\n1\t11100\t11000\n", "a, b;addr;n\n1,5;11100;11000\n"], ["work"])

    def test_a_header_replaces_a_title_and_a_row_replaces_nothing(self):
        self.assert_reads(["Samples, by address\npc,count\n11100,11000\n",
                           "Samples by address,\nsample_ip,count\n11100,11000\n"], ["work"])
        self.assert_reads([f"{header}\n{row}\n11100,11000\n"
                           for header in ("addr,name", "sample_ip,name")
                           for row in ("bad address,f", "(nil),f", ",f", "hex,text")] +
                          ["ip,comm\nnone,pc\n11100,11000\n"], ["bad-input", "work"], status=1)

    def test_a_header_picks_the_pid(self):
        self.assert_reads([
            '\ufeff"pid","addr"\r\n"7","0x7f0000000100"\r\n\r\n8,7f0000000100\r\n',
            "ip;pid\n7f0000000100;7.0\n7f0000000100;8.0\n", "pid,where\n7,7f0000000100\n8,1\n",
            "tid,comm,addr,pid\n8,a b,7f0000000100,7\n7,a b,7f0000000100,8\n"],
            ["work", "no-map"], MAPS)

    def test_a_header_picks_the_build_id(self):
        self.assert_reads(["n,addr,Build ID\n1,11100,bb22\n2,11100,\n",
                           "addr module\n11100 bb22\n- bb22\n"], ["hidden", "no-map"],
                          "--input-format build-id --from objdump --debug-dir store")

    def test_a_row_that_does_not_fit_is_bad(self):
        self.assert_reads([
            "pid,addr\n11000,\n1,11100\n", "addr,pid\n,11000\n11100,1\n",
            "pid,addr\n11000\n1,11100\n", "addr count\n0 11000 7\n11100 7\n",
            "addr\n(nil)\n11100\n"], ["bad-input", "work"], status=1)
        self.assert_reads(["addr\n(nil)\naddr\n"], ["bad-input"] * 2, status=1)

    def test_a_line_break_in_a_cell_is_named(self):
        self.names("--elf lib/app", 'addr,note\n11100,"see\n11000,too"\n', 1)
        self.assert_said("line 2: a quoted cell goes on")
        self.assert_reads(['addr,note\n11100,3" disk\n', "addr,note\n11100,'tis\n"], ["work"])

    def test_a_header_that_cannot_be_used_says_why(self):
        for text, cause in (("start_addr,end_addr\n1,2\n", "several columns"),
                            ("Title\nAdresse;Anzahl\n11100;11000\n", "line 2: no column is named"),
                            ("pid,total\n7,11000\n", "line 1: no column is named"),
                            ("file_offset\n1100\n", "--from")):
            self.assertEqual(self.names("--elf lib/app", text, 1), [])
            self.assert_said(cause)

    def test_a_header_that_comes_late_still_picks_its_columns(self):
        process = self.start("resolve -q --elf lib/app --fields symbol")
        process.stdin.write(b"A title\n")
        self.assertEqual(process.stdout.readline(), b"[unknown]\n")
        process.stdin.write(b"addr,count\n11100,11000\n")
        self.assertEqual(process.stdout.readline(), b"work\n")

    def test_a_heading_in_pieces(self):
        process = self.start("resolve -q --elf lib/app --fields symbol")
        for part in (b"\xef\xbb", b"\xbf\n", b"addr,co", b"unt\n", b"11100,11000\n"):
            process.stdin.write(part)
            time.sleep(0.01)
        self.assertEqual(process.stdout.readline(), b"work\n")


class Frames(TextTest):
    def test_callers_of_gdb_and_glibc_step_back_and_a_sanitizers_do_not(self):
        self.assert_reads(["#1  0x11100 in f () at a.c:3", "lib/app(+0x11100) [0x5511100]",
                           "lib/app(main+0x100)[0x5511100]", "lib/app[0x11100]",
                           "lib/app() [0x11100]", "#1  0x11100 in ?? () from /lib/a.so.6",
                           "#1  0x11100 in (anonymous namespace)::f (n=3) at a.cc:9"], ["main"])
        self.assert_reads(["#1 0x5511100 in f(int) (lib/app+0x11100)",
                           "#1 0x11100 in f(void (*)(int)) a.cc:3:5",
                           "#1 0x11100 in (anonymous namespace)::f() a.cc:3",
                           "#1 0x11100  (<unknown module>)",
                           "#1 f <null> (app+0x11100) (BuildId: aa11)",
                           "lib/app(work+0x0) [0x5511100]", "lib/app(work+0) [0x5511100]"],
                          ["work"])

    def test_each_frame_is_of_its_own_file(self):
        text = ("7 7f0000000000\n#0 0x1 (/lib/stripped+0x11000)\n?\n/lib/app(work+0x4) [0x104]\n"
                "7 7f0000000100\n?\n#2 0x1 (/lib/gone+0x11100) (BuildId: bb22)\n")
        names = ["main", "exported", "bad-input", "work", "work", "bad-input", "hidden"]
        sources = f"{MAPS} --debug-dir store"
        self.assertTrue(self.names(sources + " -j3", text * 2000, 1) == names * 2000)
        frames = decode.binary(self.run_bytes(f"resolve {sources} --format binary", text, 1))
        self.assertEqual([frame[0] for frame in frames],
                         [6 if name == "bad-input" else name.encode() for name in names])
        self.assertEqual(self.lines(f"report {sources} --format folded", text, 1),
                         ["main 1", "exported 1", "[unknown] 2", "work 2", "hidden 1"])
        self.assertEqual(self.lines(f"convert {sources} --from runtime --to objdump", text, 1)[:5],
                         ["0x11000", "0x11000", "-", "0x11104", "0x11100"])

    def test_another_build_gives_no_name(self):
        os.symlink(Path("lib/app").resolve(), "lib/link")
        self.assertEqual(self.names("", "#0 0x1 (lib/app+0x11100) (BuildId: ee)\n"
                                        "lib/app(work+0x4) [0x5511204]\nlib/app(gone+0x4) [0x4]\n"
                                        "nowhere(work+0x4) [0x104]\n", 1),
                         ["wrong-build", "bad-input", "bad-input", "no-file"])
        self.assert_said("line 2: its file has no such symbol there")
        self.assert_reads(["/lib/link(+0x11104) [0x104]"], ["bad-input"], "--symfs .", 1)

    def test_a_real_backtrace(self):
        Path("trace.c").write_text("""#include <execinfo.h>
            static void inner(void) { void *at[3]; backtrace_symbols_fd(at, backtrace(at, 3), 1); }
            void outer_function(void) { inner(); }
            extern void alias(void) __attribute__((weak, alias("outer_function")));
            int main(void) { alias(); }""")
        for flags in ([], ["-no-pie"], ["-Wl,--export-dynamic-symbol=alias"]):
            subprocess.run([*CC, "-g", "trace.c", "-o", "trace", *flags], check=True)
            self.assertEqual(self.lines("resolve --fields symbol,line",
                                        subprocess.check_output("./trace")),
                             ["inner\t2", "outer_function\t3", "main\t5"])

    def test_a_real_backtrace_through_a_signal(self):
        Path("trap.c").write_text("""#include <execinfo.h>
            #include <signal.h>
            #include <unistd.h>
            __attribute__((noinline)) void store(int *at) { *at = 1; }
            void end() { void *to[4]; backtrace_symbols_fd(to, backtrace(to, 4), 1); _exit(0); }
            int *volatile nowhere;
            int main(void) { signal(SIGSEGV, end); store(nowhere);
                return 1; }""")
        subprocess.run([*CC, "-g", "-O1", "trap.c", "-o", "trap"], check=True)
        trace = subprocess.check_output("./trap")
        rows = self.lines("resolve -j3 --fields symbol,line", trace * 10000)
        self.assertEqual(set(zip(rows[2::4], rows[3::4])), {("store\t4", "main\t7")})

    def test_a_frame_of_glibcs_at_which_no_call_ends_is_exact(self):
        self.assert_reads(["lib/app(+0x11200) [0x5511200]"], ["ns::leaf"])

    def test_the_frame_after_gdbs_signal_is_exact(self):
        frames = "#2  0x11100 in f ()\r\n#3  0x11100 in f ()\r\n"
        text = (f"#1  <signal handler called>\r\n{frames}"
                f"#1  <function called from gdb>\nNo locals.\n\n{frames}")
        self.assertTrue(self.names("--elf lib/app -j3", text * 30000, 1) ==
                        ["bad-input", "work", "main", "bad-input", "bad-input", "work", "main"] *
                        30000)


class OtherFiles(CommandTest):
    def test_each_is_named(self):
        profile = self.run_bytes("report --elf lib/app --format pprof", "11100\n")
        for data, cause in (
                ("11000\n".encode("utf-16"), "UTF-16"), ("11000\n".encode("utf-16-le"), "UTF-8"),
                ("11000\r11100\r", "lone CR"), ("# pid,addr\r1,11000\r", "lone CR"),
                ("ip,comm\r11000,a\r11100,b\r", "lone CR"),
                ("1" * 2**21, "offset 0"), (profile, "gzip"), (gzip.decompress(profile), "pprof"),
                (Path("lib/app").read_bytes(), "ELF"), (b"PERFFILE" + bytes(96), "PERFFILE"),
                (bytes(2**21), "--input-format u64")):
            with self.subTest(cause):
                self.run_bytes("resolve --elf lib/app", data, 1)
                self.assert_said("standard input", cause)

    def test_a_second_recording_is_not_lost_in_silence(self):
        for name in ("small.data", "pipe.data"):
            data = Path(name).read_bytes()
            first = self.run_bytes("resolve --symfs .", data)
            self.assertEqual(self.run_bytes("resolve --symfs .", data * 2, 1), first)
            self.assert_said("a second one", f"offset {len(data)}")

    def test_empty_input(self):
        self.assertEqual(self.lines("resolve --elf lib/app -"), [])
        self.assertNotIn("0 of 0", self.errors)
        self.assertEqual(decode.binary(self.run_bytes("resolve --elf lib/app --format binary")), [])
        self.assertEqual(self.lines("report --elf lib/app")[0], "# 0 samples")
        self.assertEqual(decode.pprof(self.run_bytes("report --elf lib/app --format pprof"))
                         ["samples"], [])
        self.assertEqual(len(decode.flame_graph(self.run_bytes("report --elf lib/app --format svg"))
                             ), 1)
