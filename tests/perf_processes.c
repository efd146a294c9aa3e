// Each sample of a recording sees its process as it was then.
#include "support/jitdump_writer.h"
#include "support/replay.h"

SUITE(perf_processes);

#define CHILD (PID + 1)
#define SECOND 1000000000ULL

static const char *library(const char *function)
{
	return put_library(function, function, NULL);
}

static const char *comms(void)
{
	const char *all = replayed.samples[0].comm;
	for (size_t i = 1; i < replayed.count; i++)
		all = format("%s %s", all, replayed.samples[i].comm);
	return all;
}

Test(perf_processes, libraries_take_turns_at_one_address)
{
	SAMPLE(.ip = BASE);
	MMAP(.path = library("a"));
	SAMPLE(.ip = BASE, .time = 5000);
	MMAP(.path = library("b"), .time = 5000);
	SAMPLE(.ip = BASE, .time = 5000);
	MMAP(.path = path_of("a"));
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "(no-map) a b a");
}

Test(perf_processes, exec_drops_maps_and_a_new_name_does_not)
{
	MMAP(.path = library("a"));
	SAMPLE(.ip = BASE);
	COMM(.comm = "renamed");
	SAMPLE(.ip = BASE);
	COMM(.comm = "next", .is_exec = true);
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "a a (no-map)");
	EXPECT_TEXT(comms(), ":5000000 renamed next");
}

Test(perf_processes, fork_copies_maps_and_name_and_then_they_part)
{
	COMM(.comm = "parent");
	MMAP(.path = library("a"));
	FORK(.pid = CHILD, .parent = PID);
	MMAP(.path = library("b"));
	SAMPLE(.pid = CHILD, .ip = BASE);
	MMAP(.pid = CHILD, .path = library("c"));
	SAMPLE(.pid = CHILD, .ip = BASE);
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "a c b");
	EXPECT_TEXT(comms(), "parent parent parent");
}

Test(perf_processes, fork_made_up_for_a_running_process_copies_nothing)
{
	MMAP(.path = library("a"), .time = PERF_TIME_ZERO);
	FORK(.pid = CHILD, .parent = PID, .is_synthesized = true);
	FORK(.pid = CHILD + 1, .parent = PID, .time = PERF_TIME_ZERO);
	SAMPLE(.pid = CHILD, .ip = BASE);
	SAMPLE(.pid = CHILD + 1, .ip = BASE);
	EXPECT_TEXT(REPLAY(0), "(no-map) (no-map)");
}

Test(perf_processes, threads_share_maps_and_have_their_own_names)
{
	COMM(.comm = "main");
	FORK(.tid = CHILD);
	MMAP(.tid = CHILD, .path = library("a"));
	SAMPLE(.tid = CHILD, .ip = BASE);
	COMM(.tid = CHILD, .comm = "thread");
	SAMPLE(.tid = CHILD, .ip = BASE);
	EXIT(.tid = CHILD);
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "a a a");
	EXPECT_TEXT(comms(), "main thread main");
}

// Enough processes, over enough time, that history is retired.
static void let_time_pass(void)
{
	const char *path = library("noise");
	for (uint32_t i = 0; i < 20000; i++) {
		MMAP(.pid = PID + 100 + i, .path = path, .time = writer.time + SECOND / 1000);
		EXIT(.pid = PID + 100 + i);
		if (i % 100 == 0)
			perf_round(&writer);
	}
}

Test(perf_processes, process_outlives_its_main_thread)
{
	MMAP(.path = library("a"));
	FORK(.tid = CHILD);
	EXIT(0);
	let_time_pass();
	MMAP(.tid = CHILD, .path = library("b"), .start = BASE + 0x1000);
	SAMPLE(.tid = CHILD, .chain = CHAIN(BASE, BASE + 0x1001));
	EXPECT_TEXT(REPLAY(0), "a<b+0x1");
}

Test(perf_processes, samples_after_exit_resolve)
{
	COMM(.comm = "gone");
	MMAP(.path = library("a"));
	EXIT(0);
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "a");
	EXPECT_TEXT(comms(), "gone");
}

Test(perf_processes, reused_pid_starts_clean_even_if_its_fork_was_lost)
{
	for (int is_lost = 0; is_lost < 2; is_lost++) {
		RESTART(0);
		COMM(.comm = "old");
		MMAP(.path = library("a"));
		SAMPLE(.ip = BASE);
		EXIT(0);
		if (!is_lost)
			FORK(.parent = CHILD);
		MMAP(.path = library("b"), .start = BASE + 0x1000);
		SAMPLE(.chain = CHAIN(BASE, BASE + 0x1001));
		EXPECT_TEXT(REPLAY(0), "a (no-map)<b+0x1");
		EXPECT_TEXT(comms(), "old :5000000");
	}
}

Test(perf_processes, exec_in_a_thread_takes_over_the_process)
{
	MMAP(.path = library("a"));
	FORK(.tid = CHILD);
	EXIT(0);
	COMM(.comm = "next", .is_exec = true);
	MMAP(.path = library("b"), .start = BASE + 0x1000);
	let_time_pass();
	SAMPLE(.chain = CHAIN(BASE, BASE + 0x1001));
	EXPECT_TEXT(REPLAY(0), "(no-map)<b+0x1");
}

Test(perf_processes, history_is_retired_and_names_stay_right)
{
	enum {
		PROCESSES = 20000,
		PIDS = 15000
	};
	const char *paths[] = {library("a"), library("b"), library("c")};
	struct blob expected = {0};
	MMAP(.path = paths[0]);
	for (uint32_t i = 0; i < PROCESSES; i++) {
		uint32_t pid = CHILD + i % PIDS;
		FORK(.pid = pid, .parent = PID, .time = writer.time + SECOND / 100);
		MMAP(.path = paths[(i + 1) % 3]);
		SAMPLE(.pid = pid, .ip = BASE);
		COMM(.pid = pid, .comm = "child", .is_exec = true);
		MMAP(.pid = pid, .path = paths[(i + 2) % 3]);
		EXIT(.pid = pid);
		SAMPLE(.pid = pid, .ip = BASE);
		blob_append(&expected, (char[]){' ', "abc"[i % 3], ' ', "abc"[(i + 2) % 3]}, 4);
		if (i % 50 == 0)
			perf_round(&writer);
	}
	blob_append(&expected, NULL, 1);
	struct blob bytes = perf_build(&writer);
	for (unsigned threads = 1; threads <= 3; threads += 2) {
		RESTART(0);
		EXPECT_TEXT(REPLAY(&bytes, .threads = threads), (char *)expected.bytes + 1);
		cr_expect_lt(engine_stats().processes, PIDS * 2 / 3);
	}
	free(bytes.bytes);
	free(expected.bytes);
}

static const char *replay_jitdump(bool is_monotonic)
{
	struct blob dump = {0};
	jitdump_header(&dump, PID, 0);
	jitdump_load(&dump, 10000, BASE, 0x100, "first");
	jitdump_load(&dump, 11000, BASE + 0x100, 0x100, "alone");
	jitdump_load(&dump, 20000, BASE, 0x100, "second");
	file_write("jit-5000000.dump", "w", dump.bytes, dump.size);
	free(dump.bytes);
	writer.events[0].is_monotonic = is_monotonic;
	MMAP(.path = path_of("jit-5000000.dump"), .start = BASE - 0x1000, .length = 0x1000);
	MMAP(.path = "//anon", .start = BASE, .length = 0x1000, .pgoff = BASE);
	SAMPLE(.ip = BASE, .time = 15000);
	SAMPLE(.ip = BASE, .time = 25000);
	SAMPLE(.ip = BASE + 0x100);
	return REPLAY(0);
}

Test(perf_processes, jitdump_is_resolved_by_time)
{
	EXPECT_TEXT(replay_jitdump(true), "first second alone");
}

Test(perf_processes, monotonic_clock_is_seen_in_a_big_endian_recording)
{
	writer.is_big_endian = true;
	EXPECT_TEXT(replay_jitdump(true), "first second alone");
}

Test(perf_processes, jitdump_on_another_clock_names_only_what_was_never_reused)
{
	EXPECT_TEXT(replay_jitdump(false), "(ambiguous) (ambiguous) alone");
}

Test(perf_processes, perf_map_names_anonymous_and_memfd_code)
{
	put_text("tmp/perf-5000000.map", "7f0000000000 2000 JS:hot\n");
	RESTART(.symfs = path_of("."));
	MMAP(.path = "//anon");
	MMAP(.path = "/memfd:doublemapper (deleted)", .start = BASE + 0x1000);
	SAMPLE(.chain = CHAIN(BASE, BASE + 0x1001));
	EXPECT_TEXT(REPLAY(0), "JS:hot<JS:hot+0x1001");
}
