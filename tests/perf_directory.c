// The directories of perf record --threads.
#include <stdio.h>

#include "support/replay.h"
#include "support/rng.h"
#include "support/saved_stacks.h"

SUITE(perf_directory);

#define REPLAY_DIRECTORY(...) REPLAY(.directory = "dir", __VA_ARGS__)

static void end_part(unsigned number)
{
	perf_write_part(format("dir/data.%u", number), &writer);
}

static void end_directory(void)
{
	writer.has_parts = true;
	perf_write("dir/data", &writer);
}

static void record_two_parts(void)
{
	SAMPLE(.ip = BASE + 1, .time = 1000);
	SAMPLE(.ip = BASE + 4, .time = 4000);
	end_part(0);
	end_part(1);
	SAMPLE(.ip = BASE + 2, .time = 2000);
	MMAP(.path = put_library("later", "later", NULL), .time = 3000);
	SAMPLE(.ip = BASE + 5, .time = 5000);
	end_part(2);
	MMAP(.path = put_library("first", "first", NULL), .time = PERF_TIME_ZERO);
	end_directory();
}

Test(perf_directory, files_are_merged_in_time_order)
{
	for (unsigned form = 0; form < 4; form++) {
		RESTART(0);
		writer = (struct perf_writer){.is_big_endian = form & 1,
					      .compression = form & 2 ? PERF_COMPRESSED : 0,
					      .piece = 13};
		record_two_parts();
		EXPECT_TEXT(REPLAY_DIRECTORY(), "first+0x1 first+0x2 later+0x4 later+0x5");
		cr_expect_gt(replayed.info.bytes_read, (uint64_t)status_of("dir/data.2").st_size);
	}
}

// Files fill at very different rates, and neighbours in one may be out of order.
Test(perf_directory, long_files_merge_in_little_memory)
{
	enum {
		PARTS = 5,
		SAMPLES = 200000
	};
	SJ_AUTO_FREE char *expected = malloc((size_t)SAMPLES * 8);
	cr_assert(expected);
	for (unsigned part = 0; part < PARTS; part++) {
		struct rng rng = {1};
		for (uint64_t i = 0; i < SAMPLES; i += 2)
			if ((unsigned)__builtin_ctzll(rng_below(&rng, 1 << 16) |
						      1 << 3 * (PARTS - 1)) /
				    3 ==
			    part) {
				SAMPLE(.ip = BASE + 1 + (i + 1) % 15, .time = 2 + i);
				SAMPLE(.ip = BASE + 1 + i % 15, .time = 1 + i);
			}
		end_part(part);
	}
	MMAP(.path = put_library("lib", "f", NULL), .time = PERF_TIME_ZERO);
	end_directory();
	char *end = expected;
	for (unsigned i = 0; i < SAMPLES; i++)
		end += sprintf(end, " f+%#x", 1 + i % 15);
	cr_expect(!strcmp(REPLAY_DIRECTORY(.threads = 2, .reorder_limit = 3 << 20), expected + 1));
	cr_expect_eq(replayed.info.late_samples, 0);
}

Test(perf_directory, saved_stacks_are_read_from_their_own_files)
{
	saved_set_up(&writer, EM_X86_64, 8192);
	saved_write_library("lib", (struct cfi_file){0}, (struct cfi_bytes)CFI(""));
	for (unsigned part = 0; part < 2; part++) {
		for (uint64_t i = 0; i < 2; i++)
			saved_sample(&writer, EM_X86_64,
				     (struct perf_sample){PID, .time = 1 + 2 * i + part},
				     SAVED_LEAF, CHAIN(SAVED_START + 1 + 2 * i + part));
		end_part(part);
	}
	MMAP(.path = path_of("lib"), .start = SAVED_CODE, .time = PERF_TIME_ZERO);
	end_directory();
	EXPECT_TEXT(REPLAY_DIRECTORY(),
		    "leaf<start+0x1 leaf<start+0x2 leaf<start+0x3 leaf<start+0x4");
}

Test(perf_directory, records_made_up_at_the_end_say_nothing_of_an_earlier_program)
{
	SAMPLE(.ip = BASE);
	COMM(.comm = "new", .is_exec = true);
	SAMPLE(.ip = BASE);
	end_part(0);
	MMAP(.path = put_library("lib", "f", NULL), .time = PERF_TIME_ZERO);
	writer.option = "--tail-synthesize";
	end_directory();
	EXPECT_TEXT(REPLAY_DIRECTORY(), "(no-map) f");
}

Test(perf_directory, one_file_is_enough_without_threads)
{
	map_two_functions();
	SAMPLE(.ip = BASE);
	perf_write("dir/data", &writer);
	EXPECT_TEXT(REPLAY_DIRECTORY(), "f");
}

Test(perf_directory, cut_file_costs_only_its_own_samples)
{
	record_two_parts();
	cr_assert(!truncate("dir/data.0", status_of("dir/data.0").st_size - 1));
	EXPECT_TEXT(REPLAY_DIRECTORY(.may_fail = true), "first+0x1 first+0x2 later+0x5");
	EXPECT_MENTION(replayed.error, "/data.0: cut short at offset");
}

Test(perf_directory, killed_recording_gives_its_samples)
{
	writer.is_killed = true;
	record_two_parts();
	EXPECT_TEXT(REPLAY_DIRECTORY(.may_fail = true), "first+0x1 first+0x2 later+0x4 later+0x5");
	EXPECT_MENTION(replayed.error, "killed");
}

static void expect_refusal(const char *path, const char *part)
{
	EXPECT_TEXT(REPLAY(.directory = path, .may_fail = true), "");
	EXPECT_MENTION(replayed.error, part);
}

Test(perf_directory, files_that_are_missing_or_no_files_are_refused)
{
	record_two_parts();
	expect_refusal("dir/data", "give the directory");
	expect_refusal(".", "has no file named data");
	cr_assert(!unlink("dir/data.1"));
	expect_refusal("dir", "/data.1: No such file");
	cr_assert(!mkfifo("dir/data.1", 0600));
	expect_refusal("dir", "/data.1: not a regular file");
	put_text("dir/data.8192", "");
	expect_refusal("dir", "more than 8192 files");
}
