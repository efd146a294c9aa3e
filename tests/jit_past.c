// A perf map has no times, and JITs reuse addresses.
#include "base/escape.h"
#include "io/linux/clocks.h"
#include "support/replay.h"

#define J 0x10000
#define PERF_MAP "tmp/perf-5000000.map"

static void set_up_machine(void)
{
	set_up();
	RESTART(.symfs = path_of("."));
}

TestSuite(jit_past, .init = set_up_machine, .fini = tear_down);

Test(jit_past, reused_address_is_ambiguous_in_the_past_and_the_latest_now)
{
	put_text(PERF_MAP, "10000 20 old\n10010 20 new\n");
	MAP(.time = 1, .path = "//anon", .start = J, .length = 0x1000);
	EXPECT_TEXT(NAME(J + 0x10, .time = 5), "(ambiguous)");
	EXPECT_TEXT(NAME(J + 0x11, .time = 5, .flag = SYMJET_ADDR_RETURN), "(ambiguous)");
	EXPECT_TEXT(NAME(J + 0x20, .time = 5), "new+0x10");
	EXPECT_TEXT(in_process(J + 0x10), "new");
	EXPECT_TEXT(NAME(J + 0x10, .time = 5, .options = SYMJET_LATEST_JIT), "new");
	cr_expect_eq(engine_stats().frames[SYMJET_AMBIGUOUS], 4);
}

Test(jit_past, lines_that_agree_are_no_ambiguity)
{
	put_text(PERF_MAP, "10000 20 same\n10000 20 same\n");
	MAP(.time = 1, .path = "//anon", .start = J, .length = 0x1000);
	EXPECT_TEXT(NAME(J, .time = 5), "same");
}

Test(jit_past, sample_in_a_late_line_settles_the_lines_before_it)
{
	put_text(PERF_MAP, "10000 10 old\n10100 10 early\n10000 10 new\n10200 10 late\n");
	MMAP(.path = "//anon", .start = J, .length = 0x1000, .pgoff = J);
	const uint64_t addrs[] = {J, J + 0x100, J, J + 0x200, J};
	for (size_t i = 0; i < SJ_COUNT(addrs); i++)
		SAMPLE(.ip = addrs[i]);
	struct blob bytes = perf_build(&writer);
	for (unsigned threads = 1; threads <= 3; threads += 2)
		EXPECT_TEXT(REPLAY(&bytes, .threads = threads),
			    "(ambiguous) early (ambiguous) late new");
	free(bytes.bytes);
}

// Each chunk has samples that only an earlier chunk settles, and some that only a later one would.
Test(jit_past, samples_settle_lines_in_time_order_on_any_thread)
{
	enum {
		ROUNDS = 40,
		REPEATS = 1500
	};
	SJ_AUTO_FREE sj_bytes map = {0};
	SJ_AUTO_FREE sj_bytes expected = {0};
	MMAP(.path = "//anon", .start = J, .length = 0x10000, .pgoff = J);
	for (unsigned round = 0, at = J; round < ROUNDS; round++, at += 0x100) {
		cr_assert(sj_append_format(&map, "%x 10 old\n%x 10 n\n%x 10 late\n", at, at,
					   at + 0x10));
		SAMPLE(.ip = at);
		SAMPLE(.ip = at + 0x10);
		cr_assert(sj_append_format(&expected, " (ambiguous) late"));
		for (int i = 0; i < REPEATS; i++) {
			SAMPLE(.chain = CHAIN(PERF_CONTEXT_USER, at));
			cr_assert(sj_append_format(&expected, " n"));
		}
	}
	cr_assert(sj_vec_push(&map, '\0') && sj_vec_push(&expected, '\0'));
	put_text(PERF_MAP, map.at);
	struct blob bytes = perf_build(&writer);
	for (unsigned threads = 1; threads <= 7; threads += 3) {
		RESTART(.symfs = path_of("."));
		cr_expect(!strcmp(REPLAY(&bytes, .threads = threads), expected.at + 1));
	}
	free(bytes.bytes);
}

Test(jit_past, sample_after_the_last_write_sees_the_latest_lines)
{
	const char *path = format("/tmp/perf-%d.map", getpid());
	file_write(path, "w", "10000 10 old\n10000 10 new\n", 26);
	RESTART(.machine = SYMJET_THIS_MACHINE);
	MAP(.pid = (uint32_t)getpid(), .time = 1, .path = "//anon", .start = J, .length = 0x1000);
	uint64_t now = sj_clock_now(CLOCK_MONOTONIC);
	const char *before = NAME(J, .pid = (uint32_t)getpid(), .time = now - SJ_SECOND),
		   *after = NAME(J, .pid = (uint32_t)getpid(),
				 .time = sj_clock_now(CLOCK_BOOTTIME) + 3 * SJ_SECOND);
	unlink(path);
	EXPECT_TEXT(before, "(ambiguous)");
	EXPECT_TEXT(after, "new");
}
