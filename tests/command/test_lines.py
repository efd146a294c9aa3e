"""Source lines and inlined frames, in every format."""
import json
import random
import re
from collections import Counter
from pathlib import Path

import decode
from harness import ESCAPED, HOSTILE, LEAF
from program import (CHAINS, SOURCES, ProgramTest, build, copy_with_damaged_unit,
                     copy_without_symbols, place)

RESOLVE = "resolve --elf program"


def short(function, file, line, *_):
    return function, Path(file).name, int(line)


def told_apart(mark):
    """A chain as pprof gets it, where both twins occur."""
    return [(f"twin [{file}]" if name == "twin" else name, file, line)
            for name, file, line in CHAINS[mark]]


def functions(stack):
    return [level[0] for mark in stack.split() for level in CHAINS[mark]]


class Rows(ProgramTest):
    def rows(self, arguments, stdin="", status=0):
        return [line.split("\t") for line in self.lines(arguments, stdin, status)]

    def test_one_row_has_the_innermost_function(self):
        rows = self.rows(f"{RESOLVE} --fields function,file,line,symbol,inlined",
                         self.addresses("deep", "first"))
        self.assertEqual([(short(*row), *row[3:]) for row in rows],
                         [(CHAINS["deep"][0], "work", "1"), (CHAINS["first"][0], "main", "0")])
        self.assertTrue(Path(rows[0][1]).samefile("calls.h"))
        self.assertNotIn("lines", self.errors)

    def test_inlines_give_a_row_for_each_function(self):
        marks = random.Random(1).choices(list(CHAINS), k=20000)
        expected = [(level, str(int(level is not CHAINS[mark][-1])), str(number))
                    for number, mark in enumerate(marks) for level in CHAINS[mark]]
        for jobs in (1, 3):
            rows = self.rows(f"{RESOLVE} -j{jobs} --inlines --fields "
                             "function,file,line,inlined,sample", self.addresses(*marks))
            self.assertTrue([(short(*row), *row[3:]) for row in rows] == expected)
            self.assert_said("named 20000 of 20000")

    def test_inlines_add_to_the_default_fields(self):
        header, *rows = self.rows(f"{RESOLVE} --inlines --header", self.addresses("deep"))
        self.assertEqual(header, "addr symbol offset dso function file line column inlined".split())
        for arguments in ("", "--inlines --no-inlines"):
            self.assertEqual([row[:4] for row in rows],
                             self.rows(f"{RESOLVE} {arguments}", self.addresses("deep")) * 3)

    def test_jsonl(self):
        rows = [json.loads(line) for line in self.lines(
            f"{RESOLVE} --format jsonl --inlines --fields function,file,line,column,inlined",
            self.addresses("deep") + "1\n")]
        self.assertEqual([short(*row.values()) for row in rows[:3]], CHAINS["deep"])
        self.assertEqual([(row["column"], row["inlined"]) for row in rows[:3]],
                         [(5, 1), (5, 1), (5, 0)])
        self.assertEqual(list(rows[3].values()), ["[unknown]", None, None, None, 0])

    def test_rows_without_lines_keep_their_symbol(self):
        self.assertEqual(
            self.lines("resolve --elf lib/app --inlines --fields function,file,line,column,inlined",
                       "11000\n?\n", 1), ["main\t-\t-\t-\t0", "[unknown]\t-\t-\t-\t0"])
        self.assertRegex(self.errors, r"no lines in \S*lib/app: .*--debug-dir")

    def test_no_demangle_applies_to_inlined_functions(self):
        self.assertEqual(self.lines(f"{RESOLVE} --no-demangle --fields function",
                                    self.addresses("deep")), ["_ZN2ns4leafEv"])
        self.assertIn(";_ZN2ns4leafEv ", self.lines(
            f"report --format folded --no-demangle {self.record('deep')}")[0])

    def test_caller_has_the_lines_of_its_call(self):
        recording = self.record("twin deep first")
        rows = self.rows(f"resolve --inlines --fields function,file,line,depth {recording}")
        self.assertEqual([short(*row) for row in rows],
                         CHAINS["twin"] + CHAINS["deep"] + CHAINS["first"])
        self.assertEqual([row[3] for row in rows], list("01112"))

    def test_co_process_is_answered_line_by_line(self):
        process = self.start(f"{RESOLVE} --fields line")
        for mark in ("first", "other_twin"):
            process.stdin.write(self.addresses(mark).encode())
            self.assertEqual(int(process.stdout.readline()), place(mark)[1])


class Stacks(ProgramTest):
    def test_perf_script(self):
        recording = self.record("deep first")
        heading, work, main, _ = self.lines(
            f"resolve --format perf-script --no-inlines {recording}")
        self.assertRegex(work, r" work\+0x\w+ \(/program\)$")
        self.assertEqual(self.lines(f"resolve --format perf-script {recording}"), [
            heading, *(work.replace("work", name).replace("/program", "inlined")
                       for name in (LEAF, "middle")), work, main, ""])

    def test_sample_without_a_stack_stays_one_line_of_perf_script(self):
        recording = self.record("deep", kind="flat")
        line, = self.lines(f"resolve --format perf-script {recording}")
        self.assertRegex(line, r" work\+0x\w+ \(/program\)$")
        self.assertEqual(self.lines(f"report --format folded {recording}"),
                         [f"app;work;middle;{LEAF} 1"])

    def test_folded_merges_by_name(self):
        recording = self.record("deep first", "deep second", "twin", "other_twin")
        self.assertEqual(self.lines(f"report --format folded {recording}"),
                         [f"app;main;work;middle;{LEAF} 2", "app;twin 2"])
        self.assertEqual(self.lines(f"report --format folded --no-inlines {recording}"),
                         ["app;main;work 2", "app;twin 2"])

    def test_flame_graph(self):
        recording = self.record("deep first", "deep second")
        for option, names in (("", ["middle", LEAF]), ("--no-inlines", [])):
            boxes = decode.flame_graph(self.run_bytes(f"report --format svg {option} {recording}"))
            self.assertEqual([box[2:4] for box in boxes],
                             [(2, name) for name in ["all", "app", "main", "work", *names]])

    def test_top_keeps_its_rows_by_symbol(self):
        rows = self.lines(f"report {self.record('deep first')}")[2:]
        self.assertEqual([row.split()[-1] for row in rows], ["work", "main"])

    def test_pprof(self):
        recording = self.record("deep first", "twin other_twin")
        profile = decode.pprof(self.run_bytes(f"report --format pprof {recording}"))
        self.assertEqual([[short(*line) for line in location] for sample in profile["samples"]
                          for location in sample["lines"]],
                         [told_apart(mark) for mark in ("deep", "first", "twin", "other_twin")])
        self.assertEqual([line[3] for line in profile["samples"][0]["lines"][0]], [5, 5, 5])
        self.assertEqual(profile["has"], {"/program": [1, 1, 1, 1]})

    def test_pprof_without_lines(self):
        build("bare")
        for option, program in (("--no-inlines", "program"), ("", "bare")):
            recording = self.record("deep", program=program)
            profile = decode.pprof(self.run_bytes(f"report --format pprof {option} {recording}"))
            self.assertEqual(profile["samples"][0]["lines"], [[("work", "", 0, 0)]])
            self.assertEqual(profile["has"], {f"/{program}": [1, 0, 0, 0]})
            self.assertNotIn("lines", self.errors)

    def test_stacks_that_share_callers_for_any_number_of_threads(self):
        pick, stacks = random.Random(1), [""]
        for _ in range(10000):
            callers = stacks[-1].split()[pick.randint(1, 4):][-8:]
            stacks.append(" ".join(pick.choices(list(CHAINS), k=pick.randint(1, 4)) + callers))
        del stacks[0]
        recording = self.record(*stacks)

        def output(arguments):
            same, = {self.run_bytes(f"{arguments} {recording} -j{jobs}") for jobs in (1, 2, 7)}
            return same

        script = output("resolve --format perf-script").decode().strip().split("\n\n")
        self.assertTrue([[line.split()[1].split("+")[0] for line in sample.splitlines()[1:]]
                         for sample in script] == list(map(functions, stacks)))
        folded = Counter(";".join(["app", *functions(stack)[::-1]]) for stack in stacks)
        self.assertTrue(output("report --format folded").decode() ==
                        "".join(f"{stack} {count}\n" for stack, count in folded.items()))
        samples = decode.pprof(output("report --format pprof"))["samples"]
        self.assertTrue([([[short(*line) for line in location] for location in sample["lines"]],
                          sample["values"][0]) for sample in samples] ==
                        [([told_apart(mark) for mark in stack.split()], count)
                         for stack, count in Counter(stacks).items()])
        output("report --format svg")

    def test_debug_information_names_what_no_symbol_does(self):
        copy_without_symbols("program", "nameless")
        recording = self.record("deep first", program="nameless")
        self.assertEqual(self.lines(f"resolve --fields symbol,function {recording}"),
                         [f"[unknown]\t{LEAF}", "[unknown]\tmain"])
        self.assertEqual(self.lines(f"report --format folded {recording}"),
                         [f"app;main;work;middle;{LEAF} 1"])
        self.assertEqual([line[18:] for line in
                          self.lines(f"resolve --format perf-script {recording}")[1:-1]],
                         [f"{LEAF} (inlined)", "middle (inlined)", "work (/nameless)",
                          "main (/nameless)"])


class HostileNames(ProgramTest):
    def setUp(self):
        name, file = b"name_that_a_test_replaces", b"file_that_a_test_replaces"
        Path("other.c").write_text(f'#line 1 "/{file.decode()}"\n{SOURCES["other.c"]}')
        build("hostile", "-g")
        data = Path("hostile").read_bytes()
        for text in (name, file):
            data = data.replace(text, HOSTILE.rjust(len(text), b"_"))
        Path("hostile").write_bytes(data)
        self.padding = "_" * (len(name) - len(HOSTILE))
        self.recording = self.record("replaced", program="hostile")

    def output(self, arguments):
        return self.run_bytes(f"{arguments} {self.recording}")

    def test_every_format_keeps_them_text(self):
        name = self.padding + ESCAPED
        self.assertEqual(self.output("resolve --fields function,file").decode(),
                         f"{name}\t/{name}\n")
        plain = self.padding + HOSTILE.decode(errors="replace")
        self.assertEqual(json.loads(self.output("resolve --format jsonl --fields function,file")),
                         {"function": plain, "file": f"/{plain}"})
        self.assertIn(f" {name}+0x", self.output("resolve --format perf-script").decode())
        self.assertEqual(self.output("report --format folded").decode(),
                         f"app;other;{name.replace(';', ':')} 1\n")
        sample, = decode.pprof(self.output("report --format pprof"))["samples"]
        self.assertEqual(sample["lines"][0][0][:2], (name, f"/{name}"))
        self.assertEqual(decode.flame_graph(self.output("report --format svg"))[-1][3], name)


class Messages(ProgramTest):
    def test_info(self):
        self.assertRegex(self.run_bytes("info program").decode(),
                         r"\nlines +DWARF in \S*program \(\d+ units\)\n")
        self.assertRegex(self.run_bytes("info lib/app").decode(), r"\nlines +none\n")

    def test_damage_costs_one_unit_and_is_told_only_to_who_asked_for_lines(self):
        copy_with_damaged_unit("program", "damaged")
        recording = self.record("deep other_twin", program="damaged")
        self.assertEqual(self.lines(f"resolve --fields function,line {recording}"),
                         ["work\t-", f"twin\t{place('other_twin')[1]}"])
        for arguments in ("resolve --fields file", "resolve --format perf-script",
                          "report --format folded"):
            self.run_bytes(f"{arguments} {recording}")
            self.assertRegex(self.errors, r"lines are missing in /damaged .* 1 damaged.*: \S")
        for arguments in ("resolve", "resolve --format perf-script --no-inlines", "report",
                          "report --format pprof --no-inlines", "resolve --inlines -q"):
            self.run_bytes(f"{arguments} {recording}")
            self.assertNotIn("lines", self.errors)

    def test_files_without_lines_are_listed_by_their_addresses(self):
        self.lines("resolve --symfs . --maps maps --fields line",
                   "7f0000000000\n7f0000002000\n7f0000002001\n7f0000003000\n")
        self.assertEqual(re.findall(r"no lines in (\S+):", self.errors),
                         ["/lib/stripped", "/lib/app"])

    def test_missing_dwo_is_named(self):
        build("split", "-g", "-gsplit-dwarf")
        for path in Path().glob("*.dwo"):
            path.unlink()
        self.lines("resolve --elf split --inlines", self.addresses("deep"))
        self.assertRegex(self.errors, r"lines are missing in \S*split .* 1 lacking a file.*\.dwo")
