"""report: its tables, stacks and comparisons."""
import os
import subprocess
from pathlib import Path

import decode
from harness import LEAF, CommandTest
from program import CC, RECORD, SOURCES, ProgramTest, build, place

SMALL = "--symfs . small.data"
HOT = "JS:*hot app.js:1"
DEMANGLES = LEAF == "ns::leaf"


class Tables(CommandTest):
    def rows(self, arguments, skipped=2):
        """Each row after its percentages."""
        return [" ".join(line.split()[skipped:]) for line in self.lines(f"report {arguments}")
                if not line.startswith("#")]


class Report(Tables):
    def top(self, arguments=""):
        return self.rows(f"{arguments} {SMALL}")

    def test_samples_weigh_by_period_and_recursion_counts_once(self):
        self.assertEqual(self.top(), [
            "300 300 [kernel.kallsyms] schedule", f"30 30 app {LEAF}", "5 5 missing [missing]",
            "4 34 app work", "0 334 app main", f"0 300 perf-100.map {HOT}",
            "0 5 [unknown] [unknown]"])

    def test_top_options(self):
        self.assertEqual(self.top("--weight samples --sort total --limit 2"),
                         ["0 4 app main", "1 3 app work"])
        self.assertEqual(self.lines(f"report --limit 2 {SMALL}")[-1],
                         "# 5 more rows; --limit 0 shows all")
        self.assertIn("# 1 more row;", self.lines(f"report --limit 6 {SMALL}")[-1])
        self.assertEqual(self.top("--no-demangle")[1], "30 30 app _ZN2ns4leafEv")

    def test_keys(self):
        self.assertEqual(self.top("--by dso")[1], "34 334 /lib/app")
        self.assertEqual(self.top("--by comm"), ["320 320 app", "10 10 :101", "9 9 Web Content"])
        self.assertEqual(self.top("--by pid,tid"),
                         ["320 320 100 100", "10 10 100 101", "9 9 200 200"])
        self.assertEqual([row for row in self.top("--by tid,symbol") if "work" in row],
                         ["4 4 200 app work", "0 20 100 app work", "0 10 101 app work"])
        self.assertEqual(self.lines(f"report --by symbol,dso,symbol {SMALL}")[1].split()[-2:],
                         ["symbol", "dso"])

    def test_plain_addresses_keep_their_pids_and_bad_rows_no_name(self):
        rows = self.lines("report --symfs . --maps maps --by pid,symbol",
                          "7 7f0000000000\n8 7f0000000001\n8 7f0000000002\nnonsense\n", status=1)
        self.assertEqual([row.split()[2:] for row in rows[2:]], [
            ["2", "2", "8", "app", "main"], ["1", "1", "0", "[unknown]", "[unknown]"],
            ["1", "1", "7", "app", "main"]])
        self.assert_said("named 3 of 4", "1 bad-input")

    def test_callers_and_callees(self):
        self.assertEqual(self.top("--callers work"), ["0 34 app main", "4 4 app work"])
        self.assertEqual(self.top("--callees work"),
                         [f"30 30 app {LEAF}", "4 4 [itself] [itself]", "0 4 app work"])
        self.assertEqual(self.top("--callers main"), ["0 334 [no caller] [no caller]"])
        self.assertEqual(self.top("--callers _ZN2ns4leafEv --by tid"), ["20 20 100", "10 10 101"])
        both = self.lines(f"report --callers work --callees main {SMALL}")
        self.assertEqual([line for line in both if line.startswith("# call")],
                         ["# callers of work, with a total of 10.03%",
                          "# callees of main, with a total of 98.53%"])
        self.assertEqual(self.lines(f"report --callers WOR {SMALL}", status=1), [])
        self.assert_said("no function named WOR", "there are work", "--by function")

    def test_a_function_of_another_event_has_no_samples(self):
        self.lines(f"report --callers schedule {SMALL}")
        self.run_bytes(f"report --callers schedule flat.data {SMALL}", status=1)
        self.assert_said("no function named schedule has samples; if it was inlined")

    def test_events_are_never_summed(self):
        self.assertEqual(self.lines(f"report {SMALL}")[0],
                         "# 5 samples of cycles:P, with a total period of 339")
        self.assert_said("reporting cycles:P", "--event")
        self.assertEqual(self.top("--event faults"), ["1 1 app work"])
        self.run_bytes(f"report --event cyc {SMALL}", status=1)
        self.assert_said("no event cyc", "dummy:u, cycles:P, faults")

    def test_several_recordings(self):
        self.assertEqual(self.top("foreign.data flat.data")[1], f"60 60 app {LEAF}")
        self.assert_said("reporting cycles:P", "foreign.data: named", "flat.data: named")
        self.assertEqual(self.lines(f"report {SMALL} nowhere.data", status=1), [])
        self.assertEqual(self.errors, "symjet: nowhere.data: No such file or directory\n")
        cut = Path("pipe.data").read_bytes()[:-1]
        self.assertIn("# 9 samples", self.lines(f"report - {SMALL}", cut, status=1)[0])
        self.run_bytes("report --symfs . --baseline flat.data small.data", status=1)
        self.assert_said("cycles:P (only after)", "cpu-clock (only before)")

    def test_folded(self):
        self.assertEqual(self.lines(f"report --format folded {SMALL}"), [
            f":101;main;work;{LEAF} 10", f"app;main;work;{LEAF} 20", f"app;main;{HOT};schedule 300",
            "Web Content;main;work;work 4", "Web Content;[unknown];[missing] 5"])

    def test_pprof(self):
        os.utime("small.data", (1000, 1000))
        profile = decode.pprof(self.run_bytes(f"report --format pprof {SMALL}"))
        self.assertEqual(profile["types"], [("samples", "count"), ("cycles:P", "count")])
        self.assertEqual((profile["default"], profile["period"]), ("cycles:P", ("cycles:P", 67)))
        self.assertEqual(profile["duration"], 5 * 10**9 - 1234)
        self.assertAlmostEqual(profile["time"] / 10**9, 995, delta=1.1)
        self.assertEqual([sample["values"] for sample in profile["samples"]],
                         [[1, 10], [1, 20], [1, 300], [1, 4], [1, 5]])
        self.assertEqual(profile["samples"][0]["labels"], {"comm": ":101", "pid": 100, "tid": 101})
        self.assertEqual(profile["samples"][1]["frames"], [
            (name, offset, "/lib/app", "aa11")
            for name, offset in ((LEAF, 0x1208), ("work", 0x110f), ("main", 0x100f))])
        self.assertEqual(profile["samples"][4]["frames"],
                         [("[missing]", 0x1001, "/lib/missing", ""), ("[unknown]", 0, "", "")])
        self.assertEqual(profile["mappings"][0],
                         ("/lib/app", 0x7f0000000000, 0x7f0000001000, 0x1000))
        self.assertIn(("[kernel.kallsyms]_text", 0xffffffff83000000),
                      [mapping[:2] for mapping in profile["mappings"]])
        profile = decode.pprof(self.run_bytes("report --format pprof --weight samples flat.data"))
        self.assertEqual((profile["default"], profile["types"][1][1], profile["period"]),
                         ("samples", "nanoseconds", ("cpu-clock", 250000)))

    def test_pprof_can_be_symbolized_again(self):
        data = self.run_bytes(f"report --format pprof --comm app {SMALL}")
        again = decode.pprof(self.run_bytes("symbolize --force --symfs .", data))
        self.assertEqual([frame[0] for frame in again["samples"][0]["frames"]],
                         [LEAF, "work", "main"])
        self.assert_said("named ")
        self.assertNotIn("no address", self.errors)

    def test_pprof_of_a_files_own_addresses_has_objdump_addresses(self):
        data = self.run_bytes("report --format pprof --elf lib/app --from offset", "1104\n")
        self.assertEqual(decode.pprof(data)["samples"][0]["frames"][0][:2], ("work", 0x11104))
        self.assertEqual(decode.pprof(data)["mappings"][0][1:], (0, 2**64 - 1, 0))

    def test_flame_graph(self):
        boxes = decode.flame_graph(self.run_bytes(f"report --format svg --comm app {SMALL}"))
        self.assertEqual(boxes, [
            (0, 0, 320, "all", "unknown"), (1, 0, 320, "app", "unknown"),
            (2, 0, 320, "main", "user"), (3, 0, 300, HOT, "JIT"), (3, 300, 20, "work", "user"),
            (4, 0, 300, "schedule", "kernel"), (4, 300, 20, LEAF, "user")])
        self.assertNotIn("leaves out", self.errors)

    def test_flame_graph_of_many_deep_stacks_stays_small(self):
        stacks = (" ".join(f"{0x1000 + 0x100 * (number >> bit % 14 & 1):x}" for bit in range(60))
                  for number in range(10000))
        subprocess.run([RECORD, "deep.data", "stacks", "/lib/app", "1000", "2000", "1000"],
                       input="\n".join(stacks).replace("00 ", "08 ").replace("00\n", "08\n"),
                       text=True, check=True)
        graph = self.run_bytes("report --format svg --symfs . deep.data")
        boxes = decode.flame_graph(graph)
        self.assertTrue(5000 < len(boxes) <= 10000 and len(graph) < 4 << 20, len(boxes))
        below = {(row + 1, start + part) for row, start, weight, *_ in boxes
                 for part in range(weight)}
        self.assertTrue(all(box[:2] in below for box in boxes[1:]))
        self.assertIn(b"Left out: ", graph)
        self.assert_said("the flame graph leaves out")

    def test_formats_agree_on_the_total(self):
        arguments = "report --symfs . long.data --weight samples --format"
        self.assertEqual([
            sum(int(row.split()[2]) for row in self.lines(f"{arguments} top")[2:]),
            sum(int(row.split()[-1]) for row in self.lines(f"{arguments} folded")),
            sum(sample["values"][0]
                for sample in decode.pprof(self.run_bytes(f"{arguments} pprof"))["samples"]),
            sum(box[2] for box in decode.flame_graph(self.run_bytes(f"{arguments} svg"))
                if box[0] == 2)], [20000] * 4)


class Names(Tables):
    """A library of empty functions, whose names are given."""

    def addresses(self, *names, flags=()):
        Path("names.s").write_text(".text\n" + "".join(
            f'.type "{name}", %function\n"{name}":\n.cfi_startproc\n.skip 16\n.cfi_endproc\n'
            f'.size "{name}", 16\n' for name in names))
        subprocess.run([*CC, "-nostdlib", "-shared", "-Wl,-Ttext=0x10000", *flags, "names.s",
                        "-o", "names.so"], check=True)
        Path("addresses").write_text("".join(
            f"{0x10000 + 16 * i + offset:x}\n" for i in range(len(names)) for offset in (0, 8)))
        return "--elf names.so addresses"

    def test_overloads_get_their_parameters(self):
        self.assertEqual(self.rows(self.addresses("_Z1fi", "_Z1fd", "_Z1gi"), 5),
                         ["f(double)", "f(int)", "g"] if DEMANGLES else ["_Z1fd", "_Z1fi", "_Z1gi"])

    def test_long_templates_are_as_short_as_tells_them_apart(self):
        if not DEMANGLES:
            self.skipTest("built without demangling")
        long = "x" * 60
        inputs = self.addresses(f"_ZN1aI60{long}E1fEv", f"_ZN1bI1pI60{long}EE1fEv",
                                f"_ZN1bI1qI60{long}EE1fEv", "_ZN1cI12short_enoughE1fEv")
        self.assertEqual(self.rows(inputs, 5),
                         ["a<...>::f", "b<p<...> >::f", "b<q<...> >::f", "c<short_enough>::f"])
        self.assertEqual(self.rows(f"--full-names {inputs}", 5)[0], f"a<{long}>::f")
        self.assertEqual(self.lines(f"report --format folded {inputs}")[0], f"a<{long}>::f 2")

    def test_inlined_instances_of_a_rust_function_get_their_hashes(self):
        if not DEMANGLES:
            self.skipTest("built without demangling")
        hashes = "h0123456789abcdef", "hfedcba9876543210"
        first, second = (f"_ZN1a1f17{text}E" for text in hashes)
        Path("generic.c").write_text("static volatile int sink;\n" + "".join(
            f"static inline __attribute__((always_inline)) void {name}(void) {{ sink++; }}\n"
            for name in (first, second)) + f"void g(void) {{ {first}(); {second}(); }}\n")
        subprocess.run([*CC, "-g", "-nostdlib", "-shared", "-Wl,-Ttext=0x10000", "generic.c",
                        "-o", "generic.so"], check=True)
        addresses = "".join(f"{0x10000 + offset:x}\n" for offset in range(64))
        table = self.lines("report --by function --elf generic.so", addresses)
        self.assertCountEqual([row.split(None, 5)[5] for row in table if "a::f" in row],
                              [f"a::f [{text}]" for text in hashes])

    def test_unnamed_code_is_its_file_and_its_functions_start(self):
        inputs = self.addresses("f", "g", flags=["-s"])
        self.assertEqual(self.rows(inputs), ["2 2 names.so [names.so+0x10000]",
                                             "2 2 names.so [names.so+0x10010]"])
        self.assertEqual(self.lines(f"report --format folded {inputs}"), ["[names.so] 4"])


class Programs(ProgramTest, Tables):
    def test_two_functions_of_one_name_are_two_rows(self):
        recording = self.record("twin", "other_twin", "other_twin")
        first, second = self.rows(recording)
        self.assertRegex(f"{first}\n{second}", r"2 2 program twin \[0x\w+\]\n1 1 program twin \[0x")
        self.assertEqual(self.rows(f"--by function {recording}"),
                         ["2 2 program twin [other.c]", "1 1 program twin [main.c]"])
        self.assertIn("# callers of twin (2 functions), with a total of 100.00%",
                      self.lines(f"report --callers twin {recording}"))

    def test_a_symbols_label_serves_for_the_lines_that_call_it(self):
        recording = self.record("twin first", "other_twin second", "other_twin second")
        label = self.rows(recording, 5)[0]
        table = self.lines(["report", "--by", "line", "--callers", label, *recording.split()])
        self.assertEqual([row.rpartition(":")[2] for row in table[3:]], [str(place("second")[1])])

    def test_inlined_functions_and_lines(self):
        recording = self.record("deep first", "deep second", "second")
        expected = [f"2 2 program {LEAF}", "1 3 program main", "0 2 program middle",
                    "0 2 program work"]
        self.assertEqual(self.rows(f"--by function {recording}"), expected)
        self.assertEqual(self.rows(f"--inlines {recording}"), expected)
        self.assertEqual(self.rows(f"--by symbol,function {recording}")[0],
                         f"2 2 program work {LEAF}")

        def lines(arguments):
            return [row.replace(f"{os.getcwd()}/", "").replace("./", "")
                    for row in self.rows(f"--by line {arguments} {recording}")]

        def row(weights, comment):
            return "{} program {}:{}".format(weights, *place(comment))

        self.assertEqual(lines("--limit 2"), [row("2 2", "deep"), row("1 2", "second")])
        self.assertEqual(lines("--callers middle"), [row("0 2", "calls middle")])
        self.assertEqual(lines("--callers work"), [row("0 1", "first"), row("0 1", "second")])

    def test_code_without_lines_is_listed_by_its_function(self):
        build("bare")
        self.assertEqual(self.rows(f"--by line {self.record('deep', program='bare')}"),
                         ["1 1 bare work"])

    def compared(self, before, after, program="program"):
        self.record(*before)
        os.replace("program.data", "before.data")
        return f"--baseline before.data {self.record(*after, program=program)}"

    def test_the_difference_between_two(self):
        both = self.compared(["deep first"] * 4 + ["twin"] * 4, ["deep first"] * 1 + ["second"] * 3)
        self.assertEqual(self.rows(both, 0), [
            "-50.00% gone 4 0 program twin", "+37.50% new 0 3 program main",
            "-37.50% 0.25x 4 1 program work"])
        self.assertEqual(self.rows(f"--normalize --sort total {both}", 0), [
            "+50.00% 2.00x 2 4 program main", "-50.00% gone 2 0 program twin",
            "-25.00% 0.50x 2 1 program work"])
        self.assertCountEqual(self.lines(f"report --format folded --no-inlines {both}"),
                              ["app;main;work 4 1", "app;twin 4 0", "app;main 0 3"])
        graph = self.run_bytes(f"report --format svg --no-inlines {both}")
        self.assertEqual([box[2:] for box in decode.flame_graph(graph)],
                         [(4, "all", "less"), (4, "app", "less"), (4, "main", "same"),
                          (1, "work", "less")])
        self.assertIn(b"they were 50.0% of the baseline", graph)

    def test_functions_are_matched_across_builds_and_renamed_programs(self):
        Path("other.c").write_text(SOURCES["other.c"] + "int another_build = 1;\n")
        os.mkdir("new")
        for program in ("new/program", "renamed"):
            build(program, "-g")
            both = self.compared(["deep"], ["deep", "deep"], program)
            name = os.path.basename(program)
            self.assertEqual(self.rows(both, 0), [f"+100.00% 2.00x 1 2 {name} work"])
            self.assertEqual(self.rows(f"--by function {both}", 0),
                             [f"+100.00% 2.00x 1 2 {name} {LEAF}"])

    def test_lines_are_matched_across_folders(self):
        os.mkdir("moved")
        for name, text in SOURCES.items():
            Path("moved", name).write_text(text)
        os.chdir("moved")
        try:
            build("program", "-g")
        finally:
            os.chdir("..")
        both = self.compared(["deep"], ["deep", "deep"], "moved/program")
        row, = self.rows(f"--by line {both}", 0)
        self.assertRegex(row,
                         rf"^\+100.00% 2.00x 1 2 program .*/moved/.*calls.h:{place('deep')[1]}$")

    def test_two_files_of_one_name_are_told_apart(self):
        os.mkdir("copy")
        os.link("program", "copy/program")
        both = self.compared(["deep"], ["deep"], "copy/program").replace("--baseline ", "")
        self.assertEqual(self.rows(both), ["1 1 /copy/program work", "1 1 /program work"])
        profile = decode.pprof(self.run_bytes(f"report --format pprof --no-inlines {both}"))
        self.assertEqual([sample["frames"][0][0] for sample in profile["samples"]],
                         ["work [/program]", "work [/copy/program]"])
