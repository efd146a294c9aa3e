"""resolve and report on the recordings of fixtures.c."""
import json
import re
from pathlib import Path

import decode
from harness import ESCAPED, HOSTILE, LEAF, CommandTest

SMALL = "--symfs . small.data"
HOT = "JS:*hot app.js:1"
ESCAPED_COMM = "#\\t\\n;\\x1b\\xff<&\""


class Resolve(CommandTest):
    def test_default_fields(self):
        rows = self.lines(f"resolve --header {SMALL}")
        self.assertEqual([row.split("\t") for row in rows[:3]], [
            "sample comm pid tid time event depth addr symbol offset dso".split(),
            f"0 :101 100 101 1000001234 cycles:P 0 0x7f0000000204 {LEAF} 0x4 /lib/app".split(),
            "0 :101 100 101 1000001234 cycles:P 1 0x7f0000000110 work 0x10 /lib/app".split()])
        self.assertEqual(len(rows), 16)

    def test_fields_that_an_event_lacks_are_null(self):
        arguments = "resolve --format jsonl --fields cpu,period,build_id --symfs ."
        self.assertEqual(json.loads(self.lines(f"{arguments} small.data")[0]),
                         {"cpu": 1, "period": 10, "build_id": "aa11"})
        self.assertEqual(json.loads(self.lines(f"{arguments} flat.data")[0]),
                         {"cpu": None, "period": 250000, "build_id": "aa11"})

    def test_every_form_by_name_or_through_a_pipe(self):
        expected = self.lines(f"resolve {SMALL}")
        for name in ("small.data", "pipe.data", "foreign.data"):
            self.assertEqual(self.lines(f"resolve --symfs . --input-format perf {name}"), expected)
            self.assertEqual(self.lines("resolve --symfs .", Path(name).read_bytes()), expected)

    def test_binary_agrees_with_tsv(self):
        frames = decode.binary(self.run_bytes(f"resolve --format binary {SMALL}"))
        self.assertEqual([frame[0].decode() if frame[1] else "[unknown]" for frame in frames],
                         self.lines(f"resolve --fields symbol {SMALL}"))

    def test_perf_script_layout(self):
        self.assertEqual(self.lines(f"resolve --format perf-script --time 3,4 {SMALL}"), [
            "app   100 [000]     3.000000:        300 cycles:P: ",
            "\tffffffff83000101 schedule+0x1 ([kernel.kallsyms])",
            f"\t    7f0000001001 {HOT}+0x1 (/tmp/perf-100.map)",
            "\t    7f0000000010 main+0x10 (/lib/app)",
            "",
            "Web Content   200 [000]     4.000000:          1 faults: ",
            "\t    7f0000000100 work+0x0 (/lib/app)",
            ""])
        self.assertEqual(self.lines("resolve --format perf-script --symfs . flat.data"), [
            "             app   100     1.000000:     250000 cpu-clock:      7f0000000001 "
            "main+0x1 (/lib/app)"])

    def test_perf_script_sets_a_command_of_one_letter_apart(self):
        # As stackcollapse-perf.pl reads it: two characters or more, blanks, and a number.
        text = self.run_bytes("resolve --format perf-script --symfs . letters.data").decode()
        self.assertEqual(re.findall(r"(?m)^(\S.+?) +(\d+) ", text),
                         [("t ", "7"), ("t ", "12345"), ("t ", "4194303")])

    def test_filters(self):
        for filters, expected in {
            "--pid 200": "345", "--pid 100 --pid 200": "012345", "--pid 1,100": "012",
            "--comm app": "12", "--comm ap": "", "--time 2,4": "123", "--time ,1.000001234": "0",
            "--tid 101": "0", "--tid 100 --tid 1,200": "12345", "--tid 101 --pid 200": "",
            "--time 4.5,": "45", "--event faults": "3", "--event cycles --pid 200": "45",
        }.items():
            with self.subTest(filters):
                rows = self.lines(f"resolve --fields sample {filters} {SMALL}")
                self.assertEqual("".join(sorted(set(rows))), expected)

    def test_options_that_need_or_refuse_a_recording(self):
        for arguments in ("resolve --comm a maps", "resolve --format perf-script maps",
                          "report --by comm maps", "resolve --maps maps small.data",
                          "resolve --tid 1 maps", "report --tid 1 maps"):
            self.assertEqual(self.lines(arguments, status=1), [])
            self.assert_said("recording")

    def test_cut_and_killed_recordings_lose_no_whole_sample(self):
        whole = self.names(SMALL)
        self.assertEqual(self.names("--symfs . killed.data", status=1), whole)
        self.assertRegex(self.errors, r"killed.data: .*killed.* offset \d+")
        cut = Path("pipe.data").read_bytes()[:-1]
        self.assertEqual(self.names("--symfs .", cut, 1), whole[:-2])
        self.assertRegex(self.errors, r"standard input: cut short at offset \d+")
        self.assertIn("# 4 samples of cycles:P", self.lines("report --symfs .", cut, 1)[0])

    def test_summary(self):
        self.run_bytes("resolve --symfs . flat.data")
        self.assert_said("7 records and 9 samples were lost", "lack the registers")
        self.run_bytes("resolve small.data")
        self.assertRegex(self.errors, r"no-file in \[kernel.kallsyms\].*--kallsyms or --vmlinux")
        self.assertIn("schedule", self.names("--vmlinux vmlinux small.data"))

    def test_only_lost_records_cast_doubt_on_names(self):
        self.run_bytes("resolve --symfs . flat.data")
        self.assert_said("maps may be stale", "names may be wrong")
        self.run_bytes("resolve --symfs . lost-samples.data")
        self.assert_said("9 samples were lost")
        self.assertNotIn("stale", self.errors)

    def test_same_bytes_for_any_number_of_threads(self):
        for verb, formats in (("resolve", "tsv jsonl binary perf-script"),
                              ("report", "top folded pprof svg")):
            for name in formats.split():
                with self.subTest(name):
                    arguments = f"{verb} --format {name} --symfs . long.data"
                    results = {(self.run_bytes(f"{arguments} -j{jobs}"), self.errors)
                               for jobs in (1, 2, 7)}
                    self.assertEqual(len(results), 1)


class HostileNames(CommandTest):
    def output(self, arguments):
        return self.run_bytes(f"{arguments} --symfs . hostile.data")

    def test_tsv(self):
        self.assertEqual(self.output("resolve --fields comm,event,dso,symbol").decode(),
                         f"{ESCAPED_COMM}\t{ESCAPED}\t/lib/{ESCAPED}\t{ESCAPED}\n" * 2)

    def test_jsonl(self):
        row = json.loads(self.output("resolve --format jsonl").splitlines()[0])
        name = "a\tb\nc;d\033[1m\ufffd<&\"'>]]>\\é"
        self.assertEqual([row[key] for key in ("comm", "event", "dso", "symbol")],
                         ["#\t\n;\033\ufffd<&\"", name, f"/lib/{name}", name])

    def test_binary_keeps_the_bytes(self):
        self.assertEqual(decode.binary(self.output("resolve --format binary"))[0][0], HOSTILE)

    def test_perf_script(self):
        heading, *frames = self.output("resolve --format perf-script").decode().splitlines()
        self.assertRegex(heading, rf"^[^#\s]\S* +100 .* {re.escape(ESCAPED)}: $")
        self.assertEqual([frame[18:] for frame in frames],
                         [f"{ESCAPED}+0x{i} (/lib/{ESCAPED})" for i in (0, 1)] + [""])

    def test_top(self):
        for key, name in (("symbol", ESCAPED), ("dso", f"/lib/{ESCAPED}"), ("comm", ESCAPED_COMM)):
            title, _, row = self.output(f"report --by {key}").decode().splitlines()
            self.assertEqual((title.split()[-1], row.split()[-1]), (ESCAPED, name))

    def test_folded(self):
        self.assertEqual(self.output("report --format folded").decode().split(";"),
                         [name.replace(";", ":") for name in (ESCAPED_COMM, ESCAPED,
                                                              ESCAPED + " 1\n")])

    def test_pprof(self):
        sample, = decode.pprof(self.output("report --format pprof"))["samples"]
        self.assertEqual(sample["frames"][0], (ESCAPED, 0x1000, f"/lib/{ESCAPED}", ""))
        self.assertEqual(sample["labels"], {"comm": ESCAPED_COMM, "pid": 100, "tid": 100})

    def test_flame_graph(self):
        self.assertEqual([box[3] for box in decode.flame_graph(self.output("report --format svg"))],
                         ["all", ESCAPED_COMM, ESCAPED, ESCAPED])

    def test_messages(self):
        self.run_bytes("resolve hostile.data")
        self.assert_said(f"/lib/{ESCAPED}")
