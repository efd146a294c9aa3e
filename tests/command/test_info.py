"""info on a recording."""
import os
import re
import subprocess
from pathlib import Path

from harness import ESCAPED, CommandTest

SMALL = """\
samples     6
time        1.000001234,6.000000000
duration    4.999998 s
date        1970-01-02 00:00:01 UTC, going by the file's mtime
lost        nothing

   samples      total period  asked for       stacks       event
         0                 0  4000 Hz         fp           dummy:u
         5               339  4000 Hz         fp           cycles:P
         1                 1  4000 Hz         fp           faults

   samples  command           its busiest processes and threads
         3  Web Content       pid 200  tid 200
         2  app               pid 100  tid 100
         1  :101              pid 100  tid 101
"""


def undated(text):
    return re.sub(r"(?m)^(recording|date) .*\n", "", text)


class Info(CommandTest):
    def info(self, arguments, stdin=b"", status=0):
        return self.run_bytes(f"info {arguments}", stdin, status).decode()

    def test_a_file(self):
        os.utime("small.data", (86406, 86406))
        self.assertEqual(self.info("small.data"), "recording   small.data\n" + SMALL)

    def test_any_form_gives_the_same(self):
        for arguments, stdin in (("foreign.data", b""), ("", Path("pipe.data").read_bytes()),
                                 ("-", Path("small.data").read_bytes())):
            with self.subTest(arguments):
                self.assertEqual(undated(self.info(arguments, stdin)), undated(SMALL))
        self.assertRegex(self.info("", Path("pipe.data").read_bytes()), "\ndate +not recorded\n")
        self.assertIn("samples     2\ntime        2.000000000,3.000000000\n",
                      self.info("threads.data"))

    def test_the_time_range_is_a_filter_that_keeps_every_sample(self):
        span = re.search(r"\ntime +(\S+)", self.info("long.data"))[1]
        rows = self.lines(f"resolve --fields sample --time {span} long.data")
        self.assertEqual(len(set(rows)), 20000)

    def test_periods_stacks_and_losses(self):
        self.assertRegex(self.info("flat.data"),
                         r"(?s)lost +7 records and \d+ samples.* 1 +250000  every 250000 +none ")
        self.assertRegex(self.info("unwound.data"), r"(?s)filtered +12 samples.* dwarf,48 ")
        self.assertEqual(re.findall(r" Hz +(\S+)", self.info("varied.data")),
                         ["fp,defer", "lbr", "off-cpu"])

    def test_clock_data_gives_the_date_and_summed_waits_have_no_time(self):
        self.assertIn("time        1.100000000,6.000000000\nduration    4.900000 s\n"
                      "date        2001-09-09 01:46:38 UTC\n", self.info("varied.data"))

    def test_lists_are_bounded(self):
        commands = self.info("varied.data").partition("threads\n")[2].splitlines()
        self.assertRegex(commands[0], "7  many +pid 5,1,2,3 and 2 more  tid 5,1,2,3 and 2 more$")
        self.assertEqual(commands[40:], ["         5  in 5 more"])
        churn = subprocess.check_output([os.environ["SYMJET_CHURN"], "65540"])
        self.assertRegex(self.info("", churn),
                         r"65540  node .*\n\nOnly the first 65536 .* 4 samples")

    def test_a_cut_recording_gives_what_was_read(self):
        self.assertRegex(self.info("killed.data", status=1), r"(?s)samples +6\n.*Web Content")
        self.assertRegex(self.errors, r"killed.data: .*killed.* offset \d+")

    def test_names_stay_text(self):
        text = self.info("hostile.data")
        self.assertIn(f"  {ESCAPED}\n", text)
        self.assertIn('  #\\t\\n;\\x1b\\xff<&" ', text)

    def test_standard_input_must_be_a_recording(self):
        self.assertEqual(self.info("", Path("lib/app").read_bytes(), 1), "")
        self.assert_said("standard input is no recording")
