"""Saved stacks and directories of fixtures.c, and what the summary says of a recording."""
import os
import subprocess
from pathlib import Path

from harness import CommandTest

FOLDED = "report --format folded --weight samples"


class Stacks(CommandTest):
    def test_summary_says_why_stacks_ended_and_what_to_do(self):
        self.assertIn(":100;start;mid;leaf 1", self.lines(f"{FOLDED} --symfs . unwound.data"))
        self.assertRegex(
            self.errors, r"unwound 1 of 6 user stacks to their end\n"
            r".* 1 are deeper than the 48 bytes saved; record with --call-graph dwarf,8192\n"
            r".* 1 stop in /lib/missing: the file is missing; give a --symfs.*\n"
            r".* 1 stop in memory of no file: .*\n"
            r".* 2 stop in /opt/unwound: no unwind rule")

    def test_summary_counts_only_the_samples_asked_for(self):
        self.run_bytes("resolve --fields tid --time 0,0.000004 --symfs . unwound.data")
        self.assert_said("unwound 1 of 1 user stacks")

    def test_only_callers_by_frame_pointer_get_advice_about_that(self):
        self.run_bytes("resolve --symfs . unwound.data")
        self.assert_said("1 no-map: sampled where the recording shows no map")
        self.assertNotIn("frame pointers", self.errors)
        self.run_bytes("resolve --symfs . small.data")
        self.assertRegex(self.errors, "1 no-map: callers.* frame pointers; .*--call-graph dwarf")
        self.assertNotIn("unwound", self.errors)

    def test_what_is_left_out_is_said_once(self):
        self.run_bytes("resolve --symfs . unwound.data")
        self.assertEqual(self.errors.count("leaves out the recording's tracepoint or other"), 1)
        self.assert_said("12 samples were dropped by the recording's --filter")
        self.assertNotIn("were lost", self.errors)
        self.run_bytes("resolve --symfs . small.data")
        self.assertNotIn("leaves out", self.errors)

    def expect_same_from_collection(self, store, options):
        expected = self.lines("resolve --symfs . unwound.data"), self.errors.count("stop in")
        self.run_bytes(f"collect {options} --symfs . -o {store} unwound.data")
        self.assertEqual(
            (self.lines(f"resolve --symfs {store} unwound.data"), self.errors.count("stop in")),
            expected)
        self.assert_said("unwound 1 of 6")

    def test_collected_files_give_the_same_stacks(self):
        self.expect_same_from_collection("all", "")
        self.expect_same_from_collection("names", "--no-inlines")


class SplitRules(CommandTest):
    expect_same_from_collection = Stacks.expect_same_from_collection

    def test_collected_files_include_a_debug_file_with_the_rules(self):
        os.chdir("lib")
        for arguments in ("--only-keep-debug caller rules",
                          "--strip-all --add-gnu-debuglink rules caller"):
            subprocess.run(["objcopy", *arguments.split()], check=True)
        os.chdir("..")
        self.expect_same_from_collection("all", "")
        self.expect_same_from_collection("names", "--no-inlines")


class Directories(CommandTest):
    def test_every_verb_reads_a_directory(self):
        self.assertEqual(self.names("--symfs . threads.data"), ["work", "main"])
        self.assertEqual(self.names("--symfs . --input-format perf threads.data/"),
                         ["work", "main"])
        self.run_bytes("collect --symfs . -o collected threads.data")
        self.assertCountEqual(self.lines(f"{FOLDED} --symfs collected threads.data"),
                              ["app;work 1", "app;main 1"])

    def test_output_does_not_replace_one_of_its_files(self):
        before = Path("threads.data/data.1").read_bytes()
        self.run_bytes("resolve -o threads.data/data.1 threads.data", status=1)
        self.assert_said("would replace the input")
        self.assertEqual(Path("threads.data/data.1").read_bytes(), before)

    def test_other_directories_are_refused(self):
        self.run_bytes("resolve lib", status=1)
        self.assert_said("lib is a directory")
        self.run_bytes("resolve --input-format text threads.data", status=1)
        self.assert_said("Is a directory")
