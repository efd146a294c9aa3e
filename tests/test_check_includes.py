"""scripts/check-includes, on made-up trees."""
import subprocess
import sys
import tempfile
import unittest
from itertools import combinations
from pathlib import Path

CHECKER = Path(__file__).resolve().parent.parent / "scripts/check-includes"
ENGINE = [f"engine/{name}" for name in "replay resolve machine cache locate".split()]


class CheckIncludes(unittest.TestCase):
    def faults(self, tree):
        """`tree` gives what each file includes. Those files are made too, empty by default."""
        with tempfile.TemporaryDirectory() as root:
            for path, targets in tree.items():
                Path(root, path).parent.mkdir(parents=True, exist_ok=True)
                with open(Path(root, path), "w") as file:
                    for target in targets.split():
                        if target[0] not in '<"':
                            Path(root, target).parent.mkdir(parents=True, exist_ok=True)
                            Path(root, target).touch()
                            target = f'"{target}"'
                        print("#include", target, file=file)
            done = subprocess.run([sys.executable, CHECKER, root], capture_output=True, text=True)
        self.assertEqual(done.returncode, 1 if done.stderr else 0)
        self.assertNotIn("Traceback", done.stderr)
        return done.stderr

    def test_own_header_diamonds_and_foreign_headers_pass(self):
        self.assertEqual(self.faults({
            "cli/a.c": 'cli/a.h cli/b.h cli/c.h <stdio.h> "made.pb-c.h" include/symjet.h',
            "cli/b.h": "base/d.h", "cli/c.h": 'base/d.h "symjet.h"'}), "")

    def test_cycle_through_c_files_is_shown_step_by_step(self):
        self.assertEqual(
            self.faults({"io/a.c": "io/a.h io/elf/b.h", "io/elf/b.c": "io/c.h", "io/c.h": "io/a.h"})
            .splitlines(),
            ["cycle: io/a -> io/elf/b -> io/c -> io/a", "  io/a.c:2: includes io/elf/b.h",
             "  io/elf/b.c:1: includes io/c.h", "  io/c.h:1: includes io/a.h"])

    def test_each_separate_cycle_is_shown(self):
        folders = ["base", "cli", "engine/cache", "index", "io"]
        tree = {f"{folder}/{source}.c": f"{folder}/{target}.h"
                for folder in folders for source, target in ("ab", "ba")}
        self.assertEqual([line for line in self.faults(tree).splitlines() if line[0] != " "],
                         [f"cycle: {at}/a -> {at}/b -> {at}/a" for at in folders])

    def test_includes_run_one_way(self):
        pairs = list(combinations(["profile", *ENGINE, "io", "base"], 2)) + [("cli", "base")]
        for aside in ("index", "engine/sync"):
            pairs += [(aside, "base"), *((layer, aside) for layer in ENGINE)]
        self.assertEqual(self.faults({f"{upper}/{i}.c": f"{lower}/x.h"
                                      for i, (upper, lower) in enumerate(pairs)}), "")
        faults = self.faults({f"{lower}/{i}.c": f"{upper}/x.h"
                              for i, (upper, lower) in enumerate(pairs)})
        for i, (upper, lower) in enumerate(pairs):
            self.assertIn(f"{lower}/{i}.c:1: includes {upper}/x.h, but", faults)

    def test_layers_that_see_only_base(self):
        for source, target in (("cli", "io"), ("cli", "engine/resolve"), ("cli", "profile"),
                               ("index", "io"), ("io", "index"), ("io", "engine/sync"),
                               ("engine/sync", "index"), ("base", "tests")):
            self.assertIn(f"{source}/a.c:1: includes {target}/b.h, but",
                          self.faults({f"{source}/a.c": f"{target}/b.h"}))

    def test_any_spelling_of_a_path_counts(self):
        for spelling in ('"../io/b.h"', "<io/b.h>"):
            self.assertIn("includes io/b.h, but", self.faults({"base/a.c": spelling, "io/b.h": ""}))

    def test_file_outside_the_layers_and_empty_tree_fail(self):
        self.assertIn("engine/a.c: lies in no layer", self.faults({"engine/a.c": ""}))
        self.assertIn("no source file", self.faults({}))
