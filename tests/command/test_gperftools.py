"""symbolize on gperftools' own formats."""
import os
import struct
from pathlib import Path

from decode import message, varints
from harness import CommandTest
from profiles import Read, last

MAIN, WORK = 0x70000000, 0x70000100
MAPS = """60000000-60001000 r-xp 00001000 00:00 0 /lib/libc.so.6
6ffff000-70000000 r--p 00000000 00:00 0 /lib/app
70000000-70001000 r-xp 00001000 00:00 0 /lib/app
"""


def cpu_profile(*stacks, word="<Q", maps=MAPS):
    words = [0, 3, 0, 10000, 0]
    for count, *addrs in stacks:
        words += [count, len(addrs), *addrs]
    return b"".join(struct.pack(word, number) for number in words + [0, 1, 0]) + maps.encode()


def heap_profile(header, *rows):
    return "\n".join([f"heap profile: {header}", *rows, "", "MAPPED_LIBRARIES:", MAPS])


class Gperftools(CommandTest):
    def samples(self, data):
        """The values and the names of each sample."""
        self.read = read = Read(self.run_bytes("symbolize --symfs .", data))
        self.types = [read.text(item, 1) for item in map(message, read.fields[1])]
        return [(list(varints(sample[2][0])), [read.names[i - 1] for i in varints(sample[1][0])])
                for sample in map(message, read.fields[2])]

    def test_callers_in_a_cpu_profile_step_back(self):
        for word in ("<Q", ">Q", "<I", ">I"):
            with self.subTest(word):
                data = cpu_profile((3, WORK, WORK + 1, WORK), (1, WORK, WORK, 5), word=word)
                self.assertEqual(self.samples(data), [([3, 30000000], ["work", "work", "main"]),
                                                      ([1, 10000000], ["work", None])])
                self.assertEqual(self.types, ["samples", "cpu"])
                self.assertEqual([self.read.text(item, 5) for item in self.read.mappings],
                                 ["/lib/app", "/lib/libc.so.6"])

    def test_every_frame_of_a_heap_profile_steps_back(self):
        data = heap_profile("1: 16 [ 3: 48] @ heapprofile",
                            f"  1:  16 [  3:  48] @ {WORK:#x} {WORK + 1:#x}")
        self.assertEqual(self.samples(data), [([3, 48, 1, 16], ["main", "work"])])
        self.assertEqual(self.types,
                         ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space"])
        self.assertEqual(last(message(message(self.read.fields[2][0])[3][0]), 3), 16)
        for name in ("tc_newarray", "operator new[]", "tcmalloc::ThreadCache::Allocate"):
            self.assertRegex(name, f"^({self.read.text(self.read.fields, 7)})$")

    def test_a_sampled_heap_is_scaled_up(self):
        """Objects as large as the period are seen with a chance of 1 - 1/e."""
        data = heap_profile("100: 102400 [100: 102400] @ heap_v2/1024",
                            f"100: 102400 [100: 102400] @ {WORK:#x}")
        self.assertEqual(self.samples(data), [([158, 161994], ["main"])])
        self.assertEqual(self.types, ["objects", "space"])

    def test_another_inode_is_refused_in_later_runs_too(self):
        inode = os.stat("lib/app").st_ino
        for recorded, name in ((inode, "main"), (inode + 1, None)):
            maps = f"70000000-70001000 r-xp 00001000 00:00 {recorded} {os.getcwd()}/lib/app\n"
            output = self.run_bytes("symbolize", cpu_profile((1, MAIN), maps=maps))
            self.assertEqual(Read(self.run_bytes("symbolize", output)).names, [name])

    def test_a_file_that_is_newer_than_the_profile_is_refused(self):
        maps = f"70000000-70001000 r-xp 00001000 00:00 0 {os.getcwd()}/lib/app\n"
        Path("old.prof").write_bytes(cpu_profile((1, MAIN), maps=maps))
        os.utime("old.prof", (10**9, 10**9))
        self.assertEqual(Read(self.run_bytes("symbolize old.prof")).names, [None])
        self.assert_said("wrong-build")

    def test_damage_is_named(self):
        header = "1: 1 [1: 1] @ heapprofile"
        for data, said in ((cpu_profile((1, MAIN), maps="")[:-24], "ProfilerStop"),
                           (heap_profile(header, "1: 1 [1: 1] @ 0x1 x"), "line 2"),
                           (f"heap profile: {header}\n", "cut before its maps")):
            self.run_bytes("symbolize", data, 1)
            self.assert_said(said)
