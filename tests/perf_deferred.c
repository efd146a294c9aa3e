// User frames that come after their samples, under --call-graph fp,defer.
#include "base/limits.h"
#include "support/replay.h"

SUITE(perf_deferred);

#define USER PERF_CONTEXT_USER
#define KERNEL PERF_CONTEXT_KERNEL
#define K 0xffffffff81000000
#define KALLSYMS .kernel.kallsyms = put_text("kallsyms", "ffffffff81000000 T _text\n")
#define SECOND 1000000000ULL

#define STAYING(cookie, ...) \
	SAMPLE(.mode = PERF_RECORD_MISC_KERNEL, .chain = CHAIN(KERNEL, K, PERF_DEFERRED, cookie), \
	       __VA_ARGS__)
#define LEAVES(cookie, addr, ...) \
	perf_deferred(&writer, cookie, \
		      (struct perf_sample){PID, .chain = CHAIN(addr, BASE + 0x100), __VA_ARGS__})

static void start(void)
{
	RESTART(0);
	writer.events[0].defers = true;
	map_two_functions();
}

Test(perf_deferred, frames_join_every_sample_of_their_thread_and_cookie)
{
	for (unsigned form = 0; form < 8; form++) {
		writer = (struct perf_writer){.is_pipe = form & 1,
					      .is_big_endian = form & 2,
					      .compression = form & 4 ? PERF_COMPRESSED : 0};
		start();
		STAYING(7, .tid = PID);
		STAYING(7, .tid = PID + 1);
		SAMPLE(.tid = PID + 2, .ip = BASE + 9);
		STAYING(7, .tid = PID);
		for (int i = 0; i < 3; i++)
			perf_round(&writer);
		LEAVES(7, BASE + 2, .tid = PID + 1);
		LEAVES(7, BASE + 1, .tid = PID);
		STAYING(7, .tid = PID);
		SAMPLE(.ip = BASE + 3, .chain = CHAIN(PERF_DEFERRED, 8));
		LEAVES(8, BASE + 3, .tid = PID);
		EXPECT_TEXT(REPLAY(.through_pipe = form & 1, KALLSYMS),
			    "_text<f+0x1<f+0x100 _text<f+0x2<f+0x100 f+0x9 _text<f+0x1<f+0x100 "
			    "_text<f+0x1<f+0x100 f+0x3<f+0x100");
		cr_expect_eq(replayed.info.stack_ends[SYMJET_STACK_RECORDED], 6);
	}
}

Test(perf_deferred, frames_are_named_as_of_the_sample)
{
	start();
	STAYING(7, .tid = PID);
	MMAP(.path = put_library("later", "later", NULL));
	LEAVES(7, BASE, .tid = PID);
	EXPECT_TEXT(REPLAY(KALLSYMS), "_text<f<f+0x100");
}

Test(perf_deferred, sample_whose_frames_never_come_keeps_the_rest)
{
	start();
	STAYING(7, .tid = PID);
	STAYING(8, .tid = PID);
	LEAVES(8, BASE, .tid = PID);
	STAYING(9, .tid = PID + 1);
	EXIT(.tid = PID + 1);
	LEAVES(9, BASE, .tid = PID + 1);
	SAMPLE(.ip = BASE + 1, .chain = CHAIN(PERF_DEFERRED, BASE));
	EXPECT_TEXT(REPLAY(KALLSYMS), "_text _text<f<f+0x100 _text f+0x1");
	cr_expect_eq(replayed.info.stack_ends[SYMJET_STACK_NEVER_CAME], 3);
}

Test(perf_deferred, frames_of_the_next_program_are_not_named_in_the_last)
{
	start();
	STAYING(7, .tid = PID);
	COMM(.comm = "new", .is_exec = true);
	LEAVES(7, BASE, .tid = PID);
	EXPECT_TEXT(REPLAY(KALLSYMS), "_text");
	cr_expect_eq(replayed.samples[0].stack_end, SYMJET_STACK_IN_EXEC);
}

Test(perf_deferred, wait_is_bounded_by_time)
{
	for (uint64_t late = 0; late < 2; late++) {
		start();
		STAYING(7, .time = SECOND);
		SAMPLE(.tid = PID + 1, .ip = BASE,
		       .time = (1 + SJ_MAX_DEFERRED_SECONDS) * SECOND + late);
		LEAVES(7, BASE, .time = writer.time);
		REPLAY(0);
		cr_expect_eq(replayed.samples[0].depth, late ? 1 : 3);
	}
}

Test(perf_deferred, wait_is_bounded_by_bytes)
{
	uint64_t payload[8000] = {0};
	for (size_t i = 0; i + 1 < SJ_COUNT(payload); i++)
		payload[i] = 1;
	writer = (struct perf_writer){.compression = PERF_COMPRESSED,
				      .piece = 60000,
				      .events[0].fields = PERF_USUAL_FIELDS | PERF_SAMPLE_RAW};
	start();
	STAYING(7, .tid = PID);
	perf_round(&writer);
	SAMPLE(.tid = PID + 1, .ip = BASE, .raw = payload);
	// The sample's bytes stay in the writer's buffer after each round.
	const size_t size = writer.uncompressed.size;
	for (size_t i = 0; i <= SJ_MAX_DEFERRED_BYTES / sizeof payload; i++) {
		writer.uncompressed.size = size;
		perf_round(&writer);
	}
	LEAVES(7, BASE, .tid = PID);
	REPLAY(0);
	cr_expect_eq(replayed.samples[0].stack_end, SYMJET_STACK_NEVER_CAME);
}
