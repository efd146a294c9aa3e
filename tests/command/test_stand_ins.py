"""symjet as addr2line and as llvm-symbolizer."""
import json
import os
import re
import subprocess
from pathlib import Path

from harness import ESCAPED, HOSTILE, LEAF, SYMJET
from program import CC, CHAINS, ProgramTest

MANGLED = "_ZN2ns4leafEv"
SIGNATURE = LEAF if LEAF == MANGLED else "ns::leaf()"
PLACES = [f"{file}:{line}" for _, file, line in CHAINS["deep"]]


class StandInTest(ProgramTest):
    def setUp(self):
        self.deep = self.call("deep")

    def converse(self, arguments, questions):
        """Asks one at a time, and waits for the number of lines that each is paired with."""
        process = self.start(arguments)
        answers = []
        for question, count in questions:
            process.stdin.write(question.encode() + b"\n")
            answers.append("".join(process.stdout.readline().decode() for _ in range(count)))
        process.stdin.close()
        self.assertEqual((process.stdout.read(), process.wait()), (b"", 0))
        return answers

    def build_object(self):
        Path("two.c").write_text("int first(void) { return 1; }\n"
                                 '__attribute__((section(".init.text")))\n'
                                 "int second(void) { return 2; }\n"
                                 "long table[37] = {1};\n")
        subprocess.run([*CC, "-g", "-c", "two.c"], check=True)
        subprocess.run([*CC, "-shared", "-nostdlib", "-Wl,--build-id=0xabcd12", "two.o", "-o",
                        "two.so"], check=True)


class Addr2line(StandInTest):
    def ask(self, flags, *addresses):
        return self.lines(["addr2line", *flags.split(), "-se", "program", *addresses])

    def test_each_flag(self):
        deep = f"{self.deep:x}"
        self.assertEqual(self.ask("", deep), PLACES[:1])
        self.assertEqual(self.ask("-i", f"0x{deep}"), PLACES)
        self.assertEqual(self.ask("-af", deep), [f"0x{self.deep:016x}", MANGLED, PLACES[0]])
        self.assertEqual(self.ask("-Cfip --addresses", deep), [
            f"0x{self.deep:016x}: {SIGNATURE} at {PLACES[0]}",
            f" (inlined by) middle at {PLACES[1]}", f" (inlined by) work at {PLACES[2]}"])
        whole, = self.lines(f"addr2line -e program {deep}")
        self.assertEqual(os.path.normpath(whole), os.path.abspath(PLACES[0]))

    def test_what_is_unknown(self):
        self.assertEqual(self.ask("-f", "1", "ffffffffffffffff", "nowhere"), ["??", "??:0"] * 3)
        self.assertEqual(self.ask("-fp", "1", "_start"), ["?? ??:0", "_start at ??:?"])
        self.assertEqual(self.ask("-f", "twin"), ["??", "??:0"], "two functions have that name")

    def test_an_offset_is_never_dropped_or_misread(self):
        self.assertEqual(self.lines("addr2line -fe lib/app", "main+0x100\nmain + 256\nmain +256\n"
                                    "main+ 256\nmain hot\nmain+0256\n")[::2],
                         [*["work"] * 4, "main", "??"])

    def test_each_answer_comes_before_the_next_question(self):
        self.assertEqual(self.converse("addr2line -e program -a -i -f -s", [
            (",", 3), (f"{self.call('first'):016x}\r", 3), ("", 3)]), [
            "0x0000000000000000\n??\n??:0\n",
            "0x{:016x}\nmain\n{}:{}\n".format(self.call("first"), *CHAINS["first"][0][1:]),
            "0x0000000000000000\n??\n??:0\n"])

    def test_many_lines_and_an_unfinished_last_one(self):
        deep = f"{self.deep:x}"
        answers = self.lines("addr2line -ise program", f"{deep}\n1\n" * 30000 + deep)
        self.assertTrue(answers == [*PLACES, "??:0"] * 30000 + PLACES)

    def test_sections(self):
        self.build_object()
        for file in ("two.o", "two.so"):
            self.assertEqual(self.lines(f"addr2line -fse {file} --section=.init.text 0 10000"),
                             ["second", "two.c:3", "??", "??:0"])
        self.assertEqual(self.lines("addr2line -fse two.o 0 ,"), ["first", "two.c:1", "??", "??:0"])
        self.assertEqual(self.lines("addr2line -e two.o -j .nope 0", status=1), [])
        self.assert_said("no section .nope")

    def test_a_file_of_32_bits_has_short_addresses(self):
        self.assertEqual(self.lines("addr2line -ae lib/s390 12"), ["0x00000012", "??:0"])

    def test_a_name_cannot_break_the_protocol(self):
        self.assertEqual(self.lines(["addr2line", "-fe", b"lib/" + HOSTILE, "11000"]),
                         [ESCAPED, "??:?"])

    def test_refusals(self):
        for arguments, status, named in (
                ("--frob", 2, "--frob"), ("-fx", 2, "-x"), ("-r", 2, "-r"), ("-e", 2, "-e needs"),
                ("-b pe-i386", 2, "ELF"), ("--demangle=java", 2, "java"), ("@flags", 2, "@flags"),
                ("-e nowhere 1", 1, "nowhere"), ("-e maps 1", 1, "maps"), ("1", 1, "a.out")):
            self.assertEqual(self.lines(f"addr2line {arguments}", status=status), [])
            self.assert_said(named)

    def test_links(self):
        for name in ("addr2line", "aarch64-linux-gnu-addr2line", "llvm-symbolizer-22"):
            os.symlink(SYMJET, name)
            answer = subprocess.check_output([f"./{name}", "-fe", "lib/app", "0x11100"], text=True)
            self.assertEqual(answer, "work\n??:0:0\n\n" if "llvm" in name else "work\n??:?\n")
            self.assertIn(re.search("addr2line|llvm-symbolizer", name)[0],
                          subprocess.check_output([f"./{name}", "--version"], text=True))


class LlvmSymbolizer(StandInTest):
    def ask(self, flags, *questions, **options):
        return self.lines(["llvm-symbolizer", "-s", *flags.split(), *questions], **options)

    def test_each_flag(self):
        deep, places = hex(self.deep), [f"{place}:5" for place in PLACES]
        self.assertEqual(self.ask("-e program", deep, "1"), [
            SIGNATURE, places[0], "middle", places[1], "work", places[2], "", "??", "??:0:0", ""])
        self.assertEqual(self.ask("--obj=program --no-inlines", str(self.deep)),
                         ["work", places[0], ""])
        older = "-e=program --inlining=false -demangle=false --output-style=GNU"
        self.assertEqual(self.ask(older, deep), [MANGLED, PLACES[0]])
        self.assertEqual(self.ask("-e program -f=none", deep), [*places, ""])
        self.assertEqual(self.ask("-ape program --adjust-vma 0x10", hex(self.deep + 16))[:2], [
            f"{self.deep + 16:#x}: {SIGNATURE} at {places[0]}",
            f" (inlined by) middle at {places[1]}"])

    def test_as_a_sanitizer_asks(self):
        self.build_object()
        os.link("two.so", "with blank.so")
        table = int(self.ask("-a -e two.so", "DATA table")[0], 16)
        command = "llvm-symbolizer -s --demangle --inlines --default-arch=x86_64"
        self.assertEqual(self.converse(command, [
            (f'DATA "with blank.so" {table + 200:#x}', 3), ('DATA "two.so" 0x1', 3),
            (f'FRAME "program" {self.deep:#x}', 2), ('CODE "nowhere" 0x1', 3),
            ("CODE with blank.so second", 3), ("nonsense", 3)]), [
            f"table\n{table} {37 * 8}\n\n", "??\n0 0\n\n", "??\n\n", "??\n??:0:0\n\n",
            self.converse("llvm-symbolizer -se two.so", [("second", 3)])[0], "??\n??:0:0\n\n"])

    def test_a_padded_number_is_not_taken_for_decimal(self):
        self.assertEqual(self.ask("-e lib/app", f"{0x11100:016}"), ["??", "??:0:0", ""])
        self.assert_said("leading zero")

    def test_a_missing_file_is_named_once(self):
        self.assertEqual(self.ask("", stdin="nowhere 0x1\n" * 2), ["??", "??:0:0", ""] * 2)
        self.assertEqual(self.errors.count("nowhere"), 1)
        self.assertEqual(self.ask("-e nowhere", "0x1", status=1), [])

    def test_build_ids(self):
        self.assertEqual(self.ask("--debug-file-directory=store --debug-file-directory=none",
                                  "BUILDID:BB22 0x11100", "FILE:lib/app 0x11100", "BUILDID:ee 0x1"),
                         ["hidden", "??:0:0", "", "work", "??:0:0", "", "??", "??:0:0", ""])
        self.assert_said("build-id ee")
        self.assertEqual(self.ask("--debug-file-directory store --build-id bb22", "0x11100")[0],
                         "hidden")

    def test_json(self):
        questions = [f"CODE program {self.deep:#x}", "DATA lib/app 0x11104", "nowhere 0x1",
                     "lib/app 0x1"]
        flags = "--inlining -demangle=false --output-style=JSON"
        answers = [json.loads(line) for line in self.ask(flags, stdin="\n".join(questions))]
        self.assertEqual(json.loads(self.ask(flags, *questions)[0]), answers)
        code, data, missing, unknown = answers
        self.assertEqual((code["Address"], code["ModuleName"]), (hex(self.deep), "program"))
        self.assertEqual([(level["FunctionName"], level["FileName"], level["Line"])
                          for level in code["Symbol"]],
                         [(MANGLED, *CHAINS["deep"][0][1:]), *CHAINS["deep"][1:]])
        self.assertEqual(data["Data"], {"Name": "work", "Size": "0x100", "Start": "0x11100"})
        self.assertIn("nowhere", missing["Error"]["Message"])
        self.assertEqual([level["FunctionName"] for level in unknown["Symbol"]], [""])

    def test_refusals(self):
        for flag in ("--frob", "--verbose", "--functions=short", "--output-style=XML",
                     "--adjust-vma=x", "--use-symbol-table=false", "-p --output-style=JSON",
                     "-e a --build-id bb22"):
            self.assertEqual(self.ask(flag, status=2), [])
            self.assert_said("symjet llvm-symbolizer --help")
