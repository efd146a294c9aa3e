// Which JIT files are a process's, and which memory they name.
#include <sys/mman.h>
#include <sys/wait.h>

#include "io/linux/clocks.h"
#include "support/jitdump_writer.h"
#include "support/replay.h"

#define J 0x10000

// A pid that no process has, and no other test: its map lies in this machine's /tmp.
static uint32_t stranger;

static const char *map_of(uint32_t pid)
{
	return format("/tmp/perf-%u.map", pid);
}

static void set_up_stranger(void)
{
	set_up();
	stranger = 2 * PID + (uint32_t)getpid();
	file_write(map_of(stranger), "w", "10000 10 local\n", 15);
}

static void tear_down_stranger(void)
{
	unlink(map_of(stranger));
	tear_down();
}

TestSuite(jit_here, .init = set_up_stranger, .fini = tear_down_stranger);

static const char *name_on(enum symjet_machine machine, uint32_t flags)
{
	RESTART(.machine = machine);
	MAP(.pid = stranger, .path = "//anon", .start = J, .length = 0x1000, .flags = flags);
	return NAME(J, .pid = stranger);
}

Test(jit_here, map_serves_only_a_process_of_this_machine)
{
	EXPECT_TEXT(name_on(SYMJET_THIS_MACHINE, 0), "local");
	EXPECT_TEXT(name_on(SYMJET_UNKNOWN_MACHINE, SYMJET_MAP_LIVE), "local");
	EXPECT_TEXT(name_on(SYMJET_OTHER_MACHINE, 0), "(no-file)");
	EXPECT_TEXT(name_on(SYMJET_UNKNOWN_MACHINE, 0), "(no-file)");
	EXPECT_MENTION(info_of(FRAME(J, .pid = stranger).dso).problem,
		       "not known to have run here");
}

static const char *replay_stranger(void)
{
	FORK(.pid = stranger, .parent = 1);
	MMAP(.pid = stranger, .path = "//anon", .start = J, .length = 0x1000, .pgoff = J);
	SAMPLE(.pid = stranger, .ip = J);
	return REPLAY(0);
}

Test(jit_here, map_does_not_serve_another_hosts_recording)
{
	record_here(500);
	EXPECT_TEXT(replay_stranger(), "local");
	writer.host_name = "elsewhere";
	EXPECT_TEXT(replay_stranger(), "(no-file)");
}

Test(jit_here, map_last_written_before_its_process_began_is_anothers)
{
	backdate(map_of(stranger), 60);
	record_here(500);
	EXPECT_TEXT(replay_stranger(), "(no-file)");
}

static void sample_stranger(void)
{
	MMAP(.pid = stranger, .path = "//anon", .start = J, .length = 0x1000, .pgoff = J);
	SAMPLE(.pid = stranger, .ip = J);
}

Test(jit_here, map_written_after_its_process_exited_is_anothers)
{
	for (int threads_left = 1; threads_left >= 0; threads_left--) {
		record_here(500);
		FORK(.pid = stranger, .parent = 1);
		FORK(.pid = stranger, .tid = stranger + 1);
		sample_stranger();
		EXIT(.pid = stranger);
		if (!threads_left)
			EXIT(.pid = stranger, .tid = stranger + 1);
		EXPECT_TEXT(REPLAY(0), threads_left ? "local" : "(no-file)");
	}
}

Test(jit_here, map_may_be_written_by_a_daemon_that_its_process_left)
{
	for (int daemons_left = 1; daemons_left >= 0; daemons_left--) {
		record_here(500);
		FORK(.pid = stranger, .parent = 1);
		sample_stranger();
		FORK(.pid = stranger + 1, .parent = stranger);
		EXIT(.pid = stranger);
		FORK(.pid = stranger + 2, .parent = stranger + 1);
		EXIT(.pid = stranger + 1);
		if (!daemons_left)
			COMM(.pid = stranger + 2, .comm = "other", .is_exec = true);
		EXPECT_TEXT(REPLAY(0), daemons_left ? "local" : "(no-file)");
	}
}

Test(jit_here, map_serves_only_the_program_that_ran_when_it_was_last_written)
{
	backdate(map_of(stranger), 15);
	record_here(30000);
	for (uint64_t i = 0; i < 3; i++) {
		COMM(.pid = stranger, .comm = "jit", .is_exec = true,
		     .time = RECORDED_AT + i * 10 * SJ_SECOND);
		sample_stranger();
	}
	EXPECT_TEXT(REPLAY(0), "(no-file) local (no-file)");
}

Test(jit_here, child_does_not_get_the_map_of_a_later_process_with_its_pid)
{
	record_here(500);
	MMAP(.path = "//anon", .start = J, .length = 0x1000, .pgoff = J);
	FORK(.pid = stranger, .parent = PID);
	SAMPLE(.pid = stranger, .ip = J);
	FORK(.pid = stranger, .parent = 1);
	EXPECT_TEXT(REPLAY(0), "(no-file)");
}

Test(jit_here, map_written_since_a_later_process_got_the_pid_is_anothers)
{
	const uint32_t pid = (uint32_t)getpid();
	file_write(map_of(pid), "w", "10000 10 local\n", 15);
	for (time_t age = 3600; age >= 0; age -= 3600) {
		record_here(3600000);
		MMAP(.pid = pid, .path = "//anon", .start = J, .length = 0x1000, .pgoff = J);
		SAMPLE(.pid = pid, .ip = J);
		EXPECT_TEXT(REPLAY(.age = 3000), age ? "(no-file)" : "local");
		backdate(map_of(pid), age);
	}
	unlink(map_of(pid));
}

Test(jit_here, child_does_not_get_a_line_that_was_written_after_the_fork)
{
	file_write(map_of(stranger), "a", "10010 10 later\n", 15);
	record_here(500);
	MMAP(.pid = stranger, .path = "//anon", .start = J, .length = 0x1000, .pgoff = J);
	FORK(.parent = stranger);
	SAMPLE(.ip = J);
	SAMPLE(.ip = J + 0x10);
	EXPECT_TEXT(REPLAY(0), "local (no-file)");
}

static void collect_strangers_code(const struct symjet_collection *to, uint64_t time)
{
	struct symjet_names *names;
	OK(symjet_names_acquire(
		engine, FRAME(J, .pid = stranger, .flag = SYMJET_ADDR_USER, .time = time).dso,
		&names));
	OK(symjet_collect_names(names, to));
	symjet_names_release(names);
}

Test(jit_here, collected_map_keeps_its_date_while_it_keeps_its_size)
{
	file_write(map_of(stranger), "a", "10000 10 later\n", 15);
	backdate(map_of(stranger), 15);
	const struct symjet_collection to = {.size = sizeof to, .directory = path_of("store")};
	for (int round = 0; round < 3; round++) {
		record_here(30000);
		sample_stranger();
		SAMPLE(.pid = stranger, .ip = J, .time = RECORDED_AT + 20 * SJ_SECOND);
		EXPECT_TEXT(REPLAY(0), round < 2 ? "(ambiguous) later" : "(ambiguous) (ambiguous)");
		if (round == 0)
			collect_strangers_code(&to, 0);
		else
			file_write(format("store%s", map_of(stranger)), "a", "10010 1 x\n", 10);
		RESTART(.symfs = to.directory);
	}
}

Test(jit_here, collected_map_is_refused_for_the_programs_that_it_was_refused_for)
{
	backdate(map_of(stranger), 15);
	const struct symjet_collection to = {.size = sizeof to, .directory = path_of("store")};
	for (int round = 0; round < 2; round++) {
		record_here(30000);
		for (uint64_t i = 0; i < 3; i++) {
			COMM(.pid = stranger, .comm = "jit", .is_exec = true,
			     .time = RECORDED_AT + i * 10 * SJ_SECOND);
			sample_stranger();
		}
		EXPECT_TEXT(REPLAY(0), "(no-file) local (no-file)");
		for (uint64_t i = 0; round == 0 && i < 3; i++)
			collect_strangers_code(&to, RECORDED_AT + (i * 10 + 1) * SJ_SECOND);
		RESTART(.symfs = to.directory);
	}
}

Test(jit_here, running_child_has_its_parents_map)
{
	const char *path = map_of((uint32_t)getpid());
	void *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const char *lines = format("%p 20 shared\n%p 10 reused\n", code, code);
	file_write(path, "w", lines, strlen(lines));
	pid_t child = fork();
	if (!child)
		_exit((int)sleep(60));
	OK(symjet_add_process(engine, (uint32_t)child, 0));
	EXPECT_TEXT(NAME((uintptr_t)code + 0x10, .pid = (uint32_t)child), "shared+0x10");
	EXPECT_TEXT(NAME((uintptr_t)code, .pid = (uint32_t)child), "(ambiguous)");
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	unlink(path);
}

Test(jit_here, running_process_does_not_get_the_map_of_an_earlier_one)
{
	const char *path = map_of((uint32_t)getpid());
	void *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const char *line = format("%" PRIxPTR " 10 compiled\n", (uintptr_t)code);
	for (time_t age = 0; age <= 3600; age += 3600) {
		file_write(path, "w", line, strlen(line));
		backdate(path, age);
		RESTART(0);
		OK(symjet_add_process(engine, (uint32_t)getpid(), 0));
		EXPECT_TEXT(NAME((uintptr_t)code, .pid = (uint32_t)getpid()),
			    age ? "(no-file)" : "compiled");
	}
	unlink(path);
}

// With symfs, /tmp is the test's own.
static void set_up_machine(void)
{
	set_up();
	RESTART(.symfs = path_of("."));
}

TestSuite(jit_owners, .init = set_up_machine, .fini = tear_down);

static void put_dump(const char *path)
{
	struct blob dump = {0};
	jitdump_header(&dump, PID, 0);
	jitdump_load(&dump, 10, J, 0x10, "before");
	jitdump_load(&dump, 30, J, 0x10, "after");
	file_write(path + 1, "w", dump.bytes, dump.size);
	free(dump.bytes);
	MAP(.time = 1, .path = path, .start = 0x1000, .length = 0x1000);
	MAP(.time = 1, .path = "//anon", .start = J, .length = 0x1000);
}

Test(jit_owners, jitdump_is_known_by_its_magic)
{
	put_dump("/any name.bin");
	EXPECT_TEXT(in_process(J), "after");
}

Test(jit_owners, child_has_what_its_parent_had_dumped_by_the_fork)
{
	put_dump("/jit-5000000.dump");
	EVENT(FORK, .time = 20, .pid = PID + 1, .parent = PID);
	EVENT(FORK, .time = 35, .pid = PID + 2, .parent = PID + 1);
	EXPECT_TEXT(NAME(J, .pid = PID + 1, .time = 40), "before");
	EXPECT_TEXT(NAME(J, .pid = PID + 2, .time = 40), "before");
}

Test(jit_owners, child_has_its_parents_map_only_in_memory_that_it_inherited)
{
	put_text("tmp/perf-5000000.map", "10000 10 shared\n20000 10 parents\n");
	MAP(.time = 1, .path = "//anon", .start = J, .length = 0x1000);
	EVENT(FORK, .time = 2, .pid = PID + 1, .parent = PID);
	MAP(.time = 3, .pid = PID + 1, .path = "//anon", .start = 0x20000, .length = 0x1000);
	EXPECT_TEXT(NAME(J, .pid = PID + 1), "shared");
	EXPECT_TEXT(NAME(0x20000, .pid = PID + 1), "(no-file)");
	EVENT(EXEC, .time = 4, .pid = PID + 1);
	MAP(.time = 5, .pid = PID + 1, .path = "//anon", .start = J, .length = 0x1000);
	EXPECT_TEXT(NAME(J, .pid = PID + 1), "(no-file)");
}

Test(jit_owners, shared_memory_and_files_that_are_no_elf_hold_jit_code)
{
	const char *const paths[] = {"/dev/shm/code",
				     "/dev/shm/code (deleted)",
				     "/SYSV00000000 (deleted)",
				     "/dev/zero (deleted)",
				     "/code.bin",
				     "/removed.bin"};
	put_text("tmp/perf-5000000.map", "10000 10 compiled\n");
	put_text("code.bin", "machine code");
	for (size_t i = 0; i < SJ_COUNT(paths); i++) {
		EVENT(EXEC, 0);
		MAP(.path = paths[i], .start = J, .length = 0x1000, .inode = 7);
		EXPECT_TEXT(in_process(J), "compiled");
	}
}

Test(jit_owners, memfd_that_holds_an_elf_file_is_that_file)
{
	put_text("tmp/perf-5000000.map", "7f0000000000 10 compiled\n");
	put_library("memfd:plugin (deleted)", "plugged", NULL);
	MAP(.path = "/memfd:plugin (deleted)");
	EXPECT_TEXT(in_process(BASE), "plugged");
}

Test(jit_owners, anonymous_map_exactly_over_code_is_that_code_unless_a_jit_names_it)
{
	put_library("app", "main", NULL);
	put_library("lib", "f", NULL);
	put_text("tmp/perf-5000000.map", "7f0000000080 10 compiled\n");
	MAP(.start = J, .path = "/app");
	MAP(.path = "/lib");
	MAP(.path = "//anon");
	EXPECT_TEXT(in_process(BASE + 1), "f+0x1");
	EXPECT_TEXT(in_process(BASE + 0x80), "compiled");
	// A library may have been unloaded, and its place taken.
	MAP(.path = "//anon", .start = BASE - 0x1000, .length = 0x4000);
	EXPECT_TEXT(in_process(BASE + 1), "(no-symbol)");
}

Test(jit_owners, anonymous_gap_between_a_files_maps_is_its_code)
{
	put_library("lib", "f", NULL);
	OK(symjet_add_maps(engine, PID, 0,
			   put_text("maps", "10000-11000 r--p 0 08:01 7 /lib\n"
					    "11000-12000 r-xp 0 00:00 0\n"
					    "12000-13000 r--p 2000 08:01 7 /lib\n")));
	EXPECT_TEXT(in_process(0x11001), "f+0x1");
}
