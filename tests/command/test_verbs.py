"""convert, check-kernel, info and wrong usage."""
import re
from itertools import permutations
from pathlib import Path

from harness import CommandTest


class Verbs(CommandTest):
    def test_convert_between_every_two_spaces(self):
        for sources, addrs in (
                ("--symfs . --maps maps --dso /lib/app", ("0x7f0000000104", "0x1104", "0x11104")),
                ("--vmlinux vmlinux --kaslr-offset 0x2000000",
                 ("0xffffffff83000100", "0x1100", "0xffffffff81000100"))):
            spaces = dict(zip(("runtime", "offset", "objdump"), addrs))
            for source, target in permutations(spaces, 2):
                with self.subTest(sources, source=source, target=target):
                    self.assertEqual(self.lines(f"convert --from {source} --to {target} {sources}",
                                                spaces[source]), [spaces[target]])

    def test_convert_keeps_a_row_for_what_has_no_equal(self):
        self.assertEqual(self.lines("convert --from offset --to objdump --dso lib/app",
                                    "1000\n999999\n?\n1001\n", 1), ["0x11000", "-", "-", "0x11001"])
        self.assertEqual(self.lines("convert --from runtime --to offset --symfs . --maps maps "
                                    "--dso /lib/app", "7f0000002000\n"), ["-"])
        self.run_bytes("convert --from offset --to runtime --dso lib/app", status=1)
        self.assert_said("--maps")

    def test_check_kernel(self):
        self.assertEqual(self.lines("check-kernel --vmlinux vmlinux --kallsyms proc/kallsyms"), [])
        Path("moved").write_text("ffffffff83000000 T _text\nffffffff83000140 T schedule\n")
        self.assertEqual(self.lines("check-kernel --vmlinux vmlinux --kallsyms moved", status=1),
                         ["moved\tschedule\t0xffffffff83000100\tschedule\t0xffffffff83000140",
                          "missing\tidle\t0xffffffff83000200\t-\t-"])
        self.assert_said("2 of 2 functions differ")

    def test_info(self):
        self.assertRegex(self.run_bytes("info lib/s390").decode(),
                         r"ELF32\n.*big-endian\n.*s390.*\nbuild-id +none")
        self.assertRegex(self.run_bytes("info lib/stripped").decode(), r"symbols +1 \(stripped")
        text = self.run_bytes("info --debug-dir store lib/stripped").decode()
        for line in (r"build-id +bb22", r"symbols +2\n", r"0x1000 +0x1000 +0x11000 +0x1000 +r-x",
                     r"\+ .*store/.build-id/bb/22.debug"):
            self.assertRegex(text, line)
        self.run_bytes("info maps", status=1)
        self.assert_said("maps")

    def test_help_and_version(self):
        self.assertIn("Usage:", self.lines("--help"))
        self.assertEqual(self.lines("report -h"), self.lines("help report"))
        self.assertRegex(self.lines("--version")[0], r"^symjet \d+\.\d+\.\d+$")

    def test_a_verbs_help_has_just_the_options_that_it_takes(self):
        def options_in(text):
            return set(re.findall(r"--[a-z-]+", text))

        whole = self.run_bytes("--help").decode()
        verbs = set(re.findall(r"(?m)^  symjet ([a-z-]+) ", whole)) - {"llvm-symbolizer"}
        self.assertEqual(len(verbs), 8)
        self.assertIn("--symfs", options_in(whole))
        for verb in verbs:
            with self.subTest(verb):
                text = self.run_bytes(f"{verb} --help").decode()
                self.assertEqual(set(re.findall(r"  symjet (\S+)", text)), {verb})
                taken = set()
                for option in options_in(whole) - {"--help"}:
                    self.run_bytes(f"{verb} {option} 1 --frob", status=2)
                    taken |= set() if "takes no" in self.errors else {option}
                self.assertEqual(options_in(text), taken)

    def test_wrong_usage_names_what_is_wrong(self):
        for arguments, named in {
            "": "verb", "frob": "frob", "resolve --frob": "--frob", "resolve -xq": "-x",
            "resolve --elf": "--elf", "resolve a b": "b is a second", "resolve -j 0": "-j",
            "resolve --header=yes": "--header", "resolve --format svg": "svg",
            "report --format tsv": "tsv", "resolve --fields addr,nope": "nope",
            "resolve --radix 8": "--radix", "resolve --pid x": "--pid", "resolve --by dso": "--by",
            "resolve --input-format csv": "csv", "resolve --time 2,1": "--time",
            "resolve --kaslr-offset zz": "zz", "resolve --elf a --maps b": "--elf",
            "resolve --maps a --maps b": "PID=FILE", "resolve --from offset": "--from",
            "resolve --format binary --header": "--header", "report --weight heavy": "heavy",
            "report --format svg --limit 1": "--limit", "convert --from offset": "--to",
            "convert --from offset --to objdump": "--dso", "check-kernel": "--vmlinux",
            "resolve --input-format build-id": "--from objdump for",
            "report --input-format build-id": "--from offset for",
            "resolve --format binary --inlines": "neither lines nor inlined",
            "resolve --memory-budget 1T": "1T", "resolve --memory-budget G": "512M",
            "resolve --memory-budget 99999999999G": "512M",
            "resolve --format binary --memory-budget 1G": "keeps all names",
            "report --inlines --by dso": "--by has function", "report --by ,": "no key",
            "report --by file": "file", "report --normalize": "--baseline",
            "report - -": "only one", "report --baseline a --format pprof": "-diff_base",
            "report --callers f -o a.svg": "--callers", "info --inlines a": "--inlines",
        }.items():
            with self.subTest(arguments):
                self.assertEqual(self.lines(arguments, status=2), [])
                self.assert_said(named)
