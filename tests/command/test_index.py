"""The verb index. tests/stored.c tests the indexes themselves."""
import resource
import shutil
from pathlib import Path

from harness import CommandTest, capped

PAIRS = "--input-format build-id --from objdump --debug-dir out"


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes()
            for path in Path(folder).rglob("*") if path.is_file()}


class Index(CommandTest):
    def setUp(self):
        shutil.rmtree("out", ignore_errors=True)

    def test_a_folder_gives_the_same_indexes_with_any_threads(self):
        self.assertEqual(self.run_bytes("index -j1 -o out lib"), b"")
        self.assert_said("wrote 2 indexes", "skipped lib/s390: has no build-id", "1 from stripped")
        self.assertEqual(set(contents("out")), {".build-id/aa/11.symjet", ".build-id/bb/22.symjet"})
        self.run_bytes("index -q -j3 -o again lib/stripped lib/app")
        self.assertEqual((contents("again"), self.errors), (contents("out"), ""))
        self.assertEqual(self.names(PAIRS, "aa11 11100\nbb22 11100\n"), ["work", "no-symbol"])

    def test_debug_files_are_found_and_a_better_index_is_kept(self):
        for option in ("--debug-dir store", "--buildid-dir cache"):
            self.setUp()
            self.run_bytes(f"index {option} -o out lib/stripped")
            self.run_bytes("index -o out lib/stripped")
            self.assert_said("kept out/.build-id/bb/22.symjet", "wrote 0 indexes")
            self.assertEqual(self.names(PAIRS, "bb22 11100\n"), ["hidden"])

    def test_an_id_of_the_callers_own(self):
        self.run_bytes("index --id C0FFEE -o out lib/app")
        self.assertEqual(self.names(PAIRS, "c0ffee 11100\naa11 11100\n"), ["work", "no-file"])

    def test_a_named_file_that_fails_does_not_stop_the_others(self):
        self.run_bytes("index -q -o out maps nowhere lib/app", status=1)
        self.assertEqual(len(self.errors.splitlines()), 2)
        self.assert_said("maps: not an ELF file", "nowhere: No such file")
        self.assertEqual(list(contents("out")), [".build-id/aa/11.symjet"])

    def test_finding_nothing_is_a_failure(self):
        self.run_bytes("index -o out proc", status=1)
        self.assert_said("no ELF file")

    def test_a_failed_write_leaves_no_part_of_a_file(self):
        self.run_bytes("index -o out lib/app", status=1, **capped(resource.RLIMIT_FSIZE, 40))
        self.assertEqual(contents("out"), {})

    def test_info_tells_of_an_index(self):
        self.run_bytes("index --debug-dir store -o out lib/stripped")
        for arguments in ("out/.build-id/bb/22.symjet", "--debug-dir out lib/stripped"):
            self.assertRegex(self.run_bytes(f"info {arguments}").decode(),
                             r"\+ .*/22.symjet: its index")

    def test_wrong_usage(self):
        for arguments in ("lib", "-o out", "--id xy -o out lib/app", "--pid 1 -o out lib"):
            self.run_bytes(f"index {arguments}", status=2)
