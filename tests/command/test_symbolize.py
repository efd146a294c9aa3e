"""symbolize: which locations get which names, and what stays as it was."""
import gzip
import os
import time
from pathlib import Path

from harness import ESCAPED, HOSTILE, LEAF, CommandTest
from profiles import BASE, Profile, Read, field, numbers
from program import CHAINS, ProgramTest, build

KERNEL, SLID, MODULE = 0xffffffff81000000, 0xffffffff83000000, 0xffffffffc0000000
GO_ID = "/".join(["a" * 20] * 4)
ALL_ONES = 2**64 - 1
NONE, NAMES, ALL = [0, 0, 0, 0], [1, 0, 0, 0], [1, 1, 1, 1]


class Symbolizing:
    def symbolize(self, profile, options="--symfs ."):
        """Also checks that a second run changes nothing."""
        self.output = self.run_bytes(f"symbolize {options}", bytes(profile))
        errors = self.errors
        self.assertEqual(self.run_bytes(f"symbolize {options}", self.output), self.output)
        self.errors = errors
        return Read(self.output)


def one_mapping(path, *offsets, **mapping):
    profile = Profile()
    id = profile.mapping(path, **mapping)
    for offset in offsets:
        profile.location(id, mapping.get("start", BASE) + offset)
    return profile


class Mappings(Symbolizing, CommandTest):
    def test_addresses_are_looked_up_as_they_are(self):
        read = self.symbolize(one_mapping("/lib/app", 0xff, 0x100, 0x200))
        self.assertEqual(read.names, ["main", "work", LEAF])
        self.assertEqual(read.chains[2], [(LEAF, "_ZN2ns4leafEv", "", 0, 0)])
        self.assertEqual(read.has, [NAMES])
        self.assert_said("named 3 of 3", "no lines in /lib/app")
        read = self.symbolize(one_mapping("/lib/app", 0x200), "--symfs . --no-demangle")
        self.assertEqual(read.names, ["_ZN2ns4leafEv"])

    def test_mappings_that_overlap_keep_their_own_files(self):
        profile = one_mapping("/lib/app", 1)
        profile.location(profile.mapping("/lib/stripped"), BASE + 1)
        self.assertEqual(self.symbolize(profile).names, ["main", "exported"])

    def test_build_ids_must_match(self):
        for build_id, name, said in (("aa11", "main", "named 1"), ("AA11" + "0" * 36, "main", ""),
                                     ("aa12", None, "wrong-build"), ("v1", None, "no known kind")):
            with self.subTest(build_id):
                read = self.symbolize(one_mapping("/lib/app", 1, build_id=build_id))
                self.assertEqual((read.names, read.has), ([name], [NAMES if name else NONE]))
                self.assert_said(said)

    def test_a_fake_range_means_the_files_own_addresses(self):
        for size in (0, ALL_ONES):
            profile = one_mapping("/lib/app", 0x11100, 0x1100, start=0, size=size, offset=0)
            self.assertEqual(self.symbolize(profile).names, ["work", None])

    def test_what_no_mapping_places_stays_unnamed(self):
        profile = one_mapping("/lib/app", 0x100, -1, 0xff, size=0x100)
        for mapping in (0, 999, profile.mapping(""), profile.mapping("/lib/app", size=-1),
                        profile.mapping(b"/lib/app\0x"), profile.mapping("//anon")):
            profile.location(mapping, BASE + 1)
        read = self.symbolize(profile)
        self.assertEqual(read.names, [None, None, "main"] + [None] * 6)
        self.assertEqual(read.has[0], NONE)
        self.assert_said("named 1 of 9", "2 without a mapping; 3 outside", "2 in a mapping that",
                         "JIT code")

    def test_a_later_run_finishes_the_job(self):
        first = self.symbolize(one_mapping("/lib/stripped", 1, 0x100, build_id="bb22"))
        self.assertEqual((first.names, first.has), (["exported", None], [NONE]))
        self.assert_said("it is stripped")
        second = self.symbolize(self.output, "--debug-dir store")
        self.assertEqual((second.names, second.has), (["exported", "hidden"], [NAMES]))

    def test_what_is_symbolized_stays_unless_forced(self):
        profile = one_mapping("/lib/app", 1, has=(0, 0, 1))
        mapping, old = profile.mapping("/lib/app"), profile.function("old")
        profile.location(mapping, BASE + 0x100, (old, 7))
        profile.location(mapping, BASE + 0x900, (old, 8))
        self.symbolize(profile)
        self.assertEqual(self.output, bytes(profile))
        self.assert_said("kept 3", "--force")
        read = self.symbolize(profile, "--symfs . --force")
        self.assertEqual((read.names, read.has[0]), (["main", "work", "old"], NAMES))

    def test_the_nameless_line_that_go_gives_c_code_is_replaced(self):
        profile = Profile()
        profile.location(profile.mapping("/lib/app"), BASE, (profile.function(""), 0))
        self.assertEqual(self.symbolize(profile).chains, [[("main", "main", "", 0, 0)]])

    def test_a_file_that_is_newer_than_the_profile_needs_a_build_id(self):
        path, now = os.path.abspath("lib/app"), time.time_ns()
        for age, build_id, options, name in ((-5, "", "", "main"), (3600, "", "", None),
                                             (3600, "aa11", "", "main"),
                                             (3600, "", "--symfs /", "main")):
            with self.subTest(age=age, build_id=build_id, options=options):
                profile = one_mapping(path, 1, build_id=build_id)
                profile.body += field(9, now - age * 10**9)
                self.assertEqual(self.symbolize(profile, options).names, [name])

    def test_a_profile_without_a_time_is_as_old_as_its_file(self):
        Path("undated").write_bytes(bytes(one_mapping(os.path.abspath("lib/app"), 1)))
        for age, name in ((-5, "main"), (3600, None)):
            os.utime("undated", (time.time() - age,) * 2)
            self.assertEqual(Read(self.run_bytes("symbolize undated")).names, [name])

    def test_elf_is_the_first_mapping_or_the_one_with_its_build_id(self):
        profile = one_mapping("/gone/a", 1)
        for build_id in ("", "aa11", "cc33"):
            profile.location(profile.mapping("/gone/b", build_id), BASE + 1)
        self.assertEqual(self.symbolize(profile, "--elf lib/app").names,
                         ["main", None, "main", None])
        bare = Profile()
        bare.location(0, 0x11100)
        self.assertEqual(self.symbolize(bare, "--elf lib/app").names, ["work"])
        self.run_bytes("symbolize --elf lib/app", bytes(one_mapping("/a", 1, build_id="cc33")), 1)
        self.assert_said("has the build-id of lib/app")

    def test_gos_build_id_must_match_too(self):
        other = GO_ID.replace("a", "b")
        for path, options in (("/go", "--symfs ."), ("/gone", "--elf go")):
            for build_id, name in ((GO_ID, "main"), (GO_ID.encode().hex(), "main"), (other, None)):
                with self.subTest(options, build_id=build_id):
                    read = self.symbolize(one_mapping(path, 1, build_id=build_id), options)
                    self.assertEqual(read.names, [name])

    def test_an_index_serves_by_the_id_that_it_was_given(self):
        for build_id in ("c0ffee", "hash:beef"):
            self.run_bytes(f"index --id {build_id} -o indexes lib/app")
            profile = one_mapping("", 1, build_id=build_id)
            self.assertEqual(self.symbolize(profile, "--debug-dir indexes").names, ["main"])

    def test_names_stay_text(self):
        self.assertEqual(self.symbolize(one_mapping(b"/lib/" + HOSTILE, 1)).names,
                         [ESCAPED])


class Kernels(Symbolizing, CommandTest):
    def kernel(self, name="[kernel.kallsyms]_text", start=SLID, **mapping):
        return one_mapping(name, 0x101, start=start, **{"offset": 0, **mapping})

    def test_the_mapping_gives_the_slide(self):
        for options in ("--vmlinux vmlinux", "--kallsyms proc/kallsyms", "--symfs ."):
            for start in (SLID, SLID + 0x400000):
                for offset in (0, start):
                    with self.subTest(options, start=start, offset=offset):
                        read = self.symbolize(self.kernel(start=start, offset=offset), options)
                        self.assertEqual(read.names, ["schedule"])

    def test_without_its_symbol_the_slide_must_be_known(self):
        for name in ("[kernel.kallsyms]", "vmlinux", "/boot/image"):
            for options, wanted in (("", None), ("--kaslr-offset 0x2000000", "schedule")):
                read = self.symbolize(self.kernel(name), f"--symfs . --vmlinux vmlinux {options}")
                self.assertEqual(read.names, [wanted])

    def test_a_program_whose_name_starts_with_vmlinux_is_no_kernel(self):
        for name, wanted in (("vmlinux-to-elf", "main"), ("vmlinuxd", "main"), ("vmlinux", None),
                             ("vmlinux-6.1.0", None), ("vmlinux.debug", None)):
            profile = one_mapping(f"/gone/{name}", 1, build_id="aa11")
            self.run_bytes("index -o indexes lib/app")
            self.assertEqual(self.symbolize(profile, "--debug-dir indexes").names, [wanted], name)

    def test_without_a_range_only_files_that_are_named_serve(self):
        profile = one_mapping("[kernel.kallsyms]", SLID + 0x101, start=0, size=0, offset=0)
        self.assertEqual(self.symbolize(profile).names, [None])
        self.assertEqual(self.symbolize(profile, "--kallsyms proc/kallsyms").names, ["schedule"])

    def test_the_running_kernel_is_not_taken_on_trust(self):
        self.assertEqual(self.symbolize(self.kernel(), "").names, [None])
        self.assert_said("--kallsyms")

    def test_a_file_or_slide_that_is_contradicted_fails_the_run(self):
        self.run_bytes("symbolize --vmlinux vmlinux", bytes(self.kernel(build_id="dd44")), 1)
        self.assert_said("another build")
        self.run_bytes("symbolize --vmlinux vmlinux --kaslr-offset 0", bytes(self.kernel()), 1)
        self.assert_said("contradicts the slide")

    def test_each_of_several_kernels_is_placed_on_its_own(self):
        profile = self.kernel()
        for start, build_id in ((KERNEL, ""), (SLID, "dd44")):
            profile.location(profile.mapping("[kernel.kallsyms]_text", build_id, start, offset=0),
                             start + 0x201)
        self.assertEqual(self.symbolize(profile, "--vmlinux vmlinux").names,
                         ["schedule", "idle", None])
        self.assert_said("1 in another kernel")

    def test_modules(self):
        for kernels in (0, 1, 2):
            profile = Profile()
            for i in range(kernels):
                profile.mapping("[kernel.kallsyms]_text", start=SLID + i * 0x200000, offset=0)
            for start, offset in ((MODULE, 0), (MODULE + 0x10000, 0x40)):
                module = profile.mapping("/lib/modules/6.1/m.ko", start=start, offset=offset)
                profile.location(module, start + 1)
            self.assertEqual(self.symbolize(profile).names, ["probe", None], kernels)


class Lines(Symbolizing, ProgramTest):
    def profile(self, *marks, path="/program"):
        start, end, offset = (int(number, 16) for number in self.code)
        return one_mapping(path, *(self.call(mark) - start for mark in marks), start=start,
                           size=end - start, offset=offset)

    def places(self, read):
        return [[(name, os.path.basename(file), line) for name, _, file, line, _ in chain]
                for chain in read.chains]

    def test_inlined_frames_come_innermost_first(self):
        read = self.symbolize(self.profile(*CHAINS))
        self.assertEqual((self.places(read), read.has), (list(CHAINS.values()), [ALL]))
        self.assertEqual(read.chains[0][0][1], "_ZN2ns4leafEv")
        self.assertTrue(all(line[4] for chain in read.chains for line in chain), "columns")
        self.assertEqual(len(read.fields[5]), 6, "one function for main, and two for twin")

    def test_a_bare_name_gains_lines_once_they_are_found(self):
        build("plain")
        for options, path in (("--no-inlines", "/program"), ("", "/plain")):
            read = self.symbolize(self.profile("deep", path=path), f"--symfs . {options}")
            self.assertEqual((self.places(read), read.has), ([[("work", "", 0)]], [NAMES]))
            read = self.symbolize(self.output, "--elf program")
            self.assertEqual((self.places(read), read.has), ([CHAINS["deep"]], [ALL]))
            self.assert_said("added lines to 1")

    def test_another_bare_name_gains_none(self):
        profile = self.profile()
        profile.location(profile.last_id, self.call("deep"), (profile.function("theirs"), 0))
        self.symbolize(profile)
        self.assertEqual(self.output, bytes(profile))


class Bytes(Symbolizing, CommandTest):
    def test_all_else_keeps_its_bytes(self):
        unknown = (b"\xa0\x06\x80\x00" b"\xa9\x06eight ab" b"\xb5\x06four" + field(103, b"text"))
        profile = Profile()
        profile.body = head = field(2, field(1, 4) + b"\x10\x81\x00" + unknown) + unknown
        mapping = profile.mapping("/lib/app", extra=unknown)
        profile.location(mapping, BASE, extra=field(5, 1) + unknown)
        output = self.run_bytes("symbolize --symfs .", bytes(profile))
        self.assertEqual(output, (
            head + field(3, numbers(2, BASE, BASE + 0x1000, 0x1000, 1, 2) + unknown + field(7, 1))
            + field(4, numbers(4, 2, BASE) + unknown + field(4, numbers(1)))
            + bytes(profile)[len(profile.body):] + field(6, b"main") + field(5, numbers(1, 3, 3))))

    def test_new_functions_take_free_ids(self):
        profile = one_mapping("/lib/app", 1, 0x100)
        for id in (1, 3, ALL_ONES):
            profile.location(0, 1, (profile.function(f"f{id}", id=id), 1))
        self.assertEqual(self.symbolize(profile).names,
                         ["main", "work", "f1", "f3", f"f{ALL_ONES}"])

    def test_compression_follows_the_input_or_the_name(self):
        plain = bytes(one_mapping("/lib/app", 1))
        named = self.run_bytes("symbolize --symfs . -o - -", plain)
        for packed in (gzip.compress(plain), gzip.compress(plain[:9]) + gzip.compress(plain[9:])):
            self.assertEqual(gzip.decompress(self.run_bytes("symbolize --symfs .", packed)), named)
            self.assertEqual(self.run_bytes("symbolize", packed), packed)
        self.run_bytes("symbolize --symfs . -o out.gz", plain)
        self.assertEqual(gzip.decompress(Path("out.gz").read_bytes()), named)

    def test_the_output_may_be_the_input(self):
        Path("same").write_bytes(bytes(one_mapping("/lib/app", 1)))
        self.run_bytes("symbolize -q --symfs . -o same same")
        self.assertEqual((Read(Path("same")).names, self.errors), (["main"], ""))

    def test_bad_input_writes_nothing(self):
        good = bytes(one_mapping("/lib/app", 1))
        for data, said in (
                (b"", "table of strings"), (good[:-4], "cut field"), (b"hello\n", "no pprof"),
                (gzip.compress(good)[:-1], "cut gzip"), (good + good, "repeated"),
                (good + field(3, numbers(9, 0, 0, 0, 99)), "missing string"),
                (good + field(4, field(4, numbers(1))), "missing function"),
                (good + field(4, 1), "wrong type"),
                (Path("small.data").read_bytes(), "symjet report --format pprof"),
                (b"goroutine profile: total 1\n", "go tool pprof -symbolize=none -proto"),
                (gzip.compress(bytes(1 << 20)) * 513, "more than 512 MiB"),
                (field(6, b"") * (2**23 + 1), "more than 8388608 strings")):
            with self.subTest(said):
                Path("bad").write_bytes(data)
                before = sorted(os.listdir())
                self.run_bytes("symbolize -o bad bad", status=1)
                self.run_bytes("symbolize -o new bad", status=1)
                self.assert_said("bad: ", said)
                self.assertEqual((sorted(os.listdir()), Path("bad").read_bytes()), (before, data))

    def test_many_mappings_and_more_locations_than_a_batch(self):
        profile, count = Profile(), 70000
        mappings = [profile.mapping(("/lib/app", "/lib/stripped")[i % 2]) for i in range(1000)]
        profile.body += b"".join(field(4, numbers(i + 1, mappings[i % 1000], BASE + i % 256))
                                 for i in range(count))
        self.assertEqual(self.symbolize(profile).names, ["main", "exported"] * (count // 2))
