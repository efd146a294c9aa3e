"""--pid as a co-process, while the process changes its maps."""
import ctypes
import os
import select
import shutil
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import HANG_SECONDS, CommandTest

HERE = Path(__file__).resolve().parent

# Maps the code of each file that it is told, all at one address, and prints that.
# "-" unmaps the file, and leaves anonymous code. "hide" denies others the maps.
# "crowd" adds so many maps that reading them takes a while.
HOST = """
import ctypes, mmap, os, sys
call = ctypes.CDLL(None).mmap
call.restype = ctypes.c_size_t
call.argtypes = [ctypes.c_size_t] * 2 + [ctypes.c_int] * 3 + [ctypes.c_long]
MAP_FIXED, PR_SET_DUMPABLE = 0x10, 4
address = call(0, 0x1000, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
for path in map(str.strip, sys.stdin):
    if path == "hide":
        print(ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0), flush=True)
        continue
    if path == "crowd":
        print(len([call(0, 0x1000, i % 2, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
                   for i in range(20000)]), flush=True)
        continue
    source = (mmap.MAP_ANONYMOUS, -1, 0) if path == "-" else (0, os.open(path, os.O_RDONLY), 0x1000)
    print(call(address, 0x1000, mmap.PROT_READ | mmap.PROT_EXEC,
               mmap.MAP_PRIVATE | MAP_FIXED | source[0], *source[1:]), flush=True)
"""


def drop_privileges():
    """Keeps root from reading every process. For other users it fails, and is not needed."""
    pr_capbset_drop, sys_ptrace, sys_admin, perfmon = 24, 19, 21, 38
    for capability in (sys_ptrace, sys_admin, perfmon):
        ctypes.CDLL(None).prctl(pr_capbset_drop, capability)


class Live(CommandTest):
    def host(self, **options):
        return self.enterContext(subprocess.Popen(
            [sys.executable, "-c", HOST], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            **options))

    def tell(self, process, line):
        process.stdin.write(f"{line}\n".encode())
        self.assertTrue(select.select([process.stdout], [], [], HANG_SECONDS)[0], "no answer")
        return process.stdout.readline().decode().strip()

    def load(self, host, path):
        return hex(int(self.tell(host, path)))

    def test_each_question_sees_the_plugin_that_was_just_loaded(self):
        for jobs in (1, 3):
            host = self.host()
            self.load(host, "-")
            symjet = self.start(f"resolve --pid {host.pid} --fields symbol -j{jobs}")
            for path, name in [("lib/app", "main"), ("lib/stripped", "exported")] * 50:
                self.assertEqual(self.tell(symjet, self.load(host, path)), name)

    def test_plugin_rebuilt_in_place_though_the_maps_read_the_same(self):
        host = self.host()
        shutil.copy("lib/app", "plugin")
        symjet = self.start(f"resolve --pid {host.pid} --fields symbol")
        self.assertEqual(self.tell(symjet, self.load(host, "plugin")), "main")
        self.load(host, "-")
        before = os.stat("plugin").st_ctime_ns
        while os.stat("plugin").st_ctime_ns == before:
            shutil.copy("lib/stripped", "plugin")
        self.assertEqual(self.tell(symjet, self.load(host, "plugin")), "exported")

    def test_long_questions_keep_their_own_maps(self):
        host, rows = self.host(), 30000
        self.load(host, "-")
        symjet = self.start(f"resolve --pid {host.pid} --input-format u64 --fields symbol -j3",
                            bufsize=-1)
        for path, name in [("lib/app", b"main\n"), ("lib/stripped", b"exported\n")] * 5:
            question = struct.pack("<Q", int(self.tell(host, path))) * rows
            with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=symjet.stdin) as writer:
                writer.stdin.write(question)
                writer.stdin.close()
                self.assertEqual({symjet.stdout.readline() for _ in range(rows)}, {name})

    def test_stream_without_a_pause_sees_the_plugin_that_was_just_loaded(self):
        host, filler, rows = self.host(), 1 << 18, 1 << 16
        self.tell(host, "crowd")
        self.load(host, "lib/app")
        symjet = self.start(f"resolve --pid {host.pid} --input-format u64 --fields symbol -j1",
                            bufsize=-1)
        with ThreadPoolExecutor() as pool:
            output = pool.submit(symjet.stdout.read)
            symjet.stdin.write(bytes(8 * filler))
            symjet.stdin.write(struct.pack("<Q", int(self.tell(host, "lib/stripped"))) * rows)
            symjet.stdin.close()
        self.assertEqual(set(output.result().split()[filler:]), {b"exported"})

    def test_process_that_has_exited_keeps_its_last_maps(self):
        leaver, stayer = self.host(), self.host()
        self.load(stayer, "-")
        question = f"{leaver.pid} {self.load(leaver, 'lib/app')}"
        symjet = self.start(f"resolve --pid {leaver.pid},{stayer.pid} --fields symbol")
        self.assertEqual(self.tell(symjet, question), "main")
        leaver.stdin.close()
        os.waitid(os.P_PID, leaver.pid, os.WEXITED | os.WNOWAIT)
        self.assertEqual(self.tell(symjet, question), "main")
        leaver.wait()
        for path, name in (("lib/app", "main"), ("lib/stripped", "exported")):
            self.assertEqual(self.tell(symjet, f"{stayer.pid} {self.load(stayer, path)}"), name)
            self.assertEqual(self.tell(symjet, question), "main")

    def test_process_that_can_no_longer_be_read_loses_its_maps(self):
        host = self.host(preexec_fn=drop_privileges)
        address = self.load(host, "lib/app")
        symjet = self.start(f"resolve --pid {host.pid} --fields status", preexec_fn=drop_privileges)
        self.assertEqual(self.tell(symjet, address), "ok")
        self.assertEqual(self.tell(host, "hide"), "0")
        self.assertEqual(self.tell(symjet, address), "no-map")

    def test_later_process_with_the_same_pid_is_not_followed(self):
        if "IN_PID_NAMESPACE" not in os.environ:
            return self.run_again_in_a_pid_namespace()
        first = self.host()
        address = self.load(first, "lib/app")
        symjet = self.start(f"resolve --pid {first.pid} --fields symbol -j1")
        self.assertEqual(self.tell(symjet, address), "main")
        first.communicate()
        Path("/proc/sys/kernel/ns_last_pid").write_text(str(first.pid - 1))
        second = self.host()
        self.assertEqual(second.pid, first.pid)
        self.load(second, "lib/stripped")
        self.assertEqual(self.tell(symjet, address), "main")

    def run_again_in_a_pid_namespace(self):
        """There a test can choose the next pid."""
        unshare = "unshare --map-root-user --pid --fork --mount-proc"
        if subprocess.run(f"{unshare} test -w /proc/sys/kernel/ns_last_pid", shell=True).returncode:
            self.skipTest("cannot make a pid namespace")
        subprocess.run([*unshare.split(), sys.executable, "-B", "-m", "unittest", self.id()],
                       cwd=HERE, env={**os.environ, "IN_PID_NAMESPACE": "1"}, check=True)

    def test_question_about_jit_code_is_about_now(self):
        host = self.host()
        address = self.load(host, "-")
        perf_map = Path(f"/tmp/perf-{host.pid}.map")
        self.addCleanup(perf_map.unlink)
        perf_map.write_text(f"{address} 10 early\n")
        symjet = self.start(f"resolve --pid {host.pid} --fields symbol")
        self.assertEqual(self.tell(symjet, address), "early")
        with perf_map.open("a") as file:
            file.write(f"{address} 10 late\n")
        self.assertEqual(self.tell(symjet, address), "late")

    def test_convert_follows_the_file_that_is_now_at_the_path(self):
        host = self.host()
        path = os.path.abspath("swapped")
        shutil.copy("lib/app", path)
        address = self.load(host, path)
        inward, outward = (self.start(f"convert --pid {host.pid} --dso {path} {spaces}") for spaces
                           in ("--from runtime --to offset", "--from offset --to runtime"))

        def answers():
            return self.tell(inward, address), self.tell(outward, "1000")

        self.assertEqual(answers(), ("0x1000", address))
        self.load(host, "lib/stripped")
        self.assertEqual(answers(), ("-", "-"))
        os.replace(shutil.copy("lib/stripped", "next"), path)
        self.load(host, path)
        self.assertEqual(answers(), ("0x1000", address))
