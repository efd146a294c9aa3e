// How saved stacks get from a recording to the workers.
#include <stdio.h>

#include "support/rng.h"
#include "support/saved_replay.h"

SUITE(perf_saved_stacks);

#define K 0xffffffff81000000

// Samples of any depth, among other records. Returns their stacks in time order.
static const char *record_many(uint64_t seed, size_t count)
{
	struct rng rng = {seed};
	SJ_AUTO_FREE char *text = calloc(count, 16 * 200);
	cr_assert(text);
	char *end = text;
	for (size_t i = 0; i < count; i++) {
		uint64_t callers[200] = {0}, depth = rng_below(&rng, rng_one_in(&rng, 9) ? 198 : 4);
		end += sprintf(end, " leaf");
		for (size_t j = 0; j <= depth; j++) {
			uint64_t offset = 1 + rng_below(&rng, 60);
			callers[j] = (j < depth ? SAVED_MID : SAVED_START) + offset;
			end += sprintf(end, "<%s+%#" PRIx64, j < depth ? "mid" : "start", offset);
		}
		SAVED(SAVED_LEAF, callers, .raw = callers + rng_below(&rng, depth + 2));
		if (rng_one_in(&rng, 5))
			perf_record(&writer, 200, 0, NULL, 8 * rng_below(&rng, 500));
		if (rng_one_in(&rng, 50))
			perf_round(&writer);
	}
	return format("%s", text + 1);
}

Test(perf_saved_stacks, stacks_are_the_same_whether_read_leapt_over_or_inflated)
{
	static const uint32_t sizes[] = {3200, 8192, 20000, 60000};
	for (unsigned form = 0; form < 4 * SJ_COUNT(sizes); form++) {
		writer = (struct perf_writer){.is_pipe = form & 1,
					      .compression = form & 2 ? PERF_COMPRESSED : 0,
					      .piece = 50000,
					      .events[0].fields = PERF_SAMPLE_RAW};
		start_saving(EM_X86_64, sizes[form / 4]);
		const char *expected = record_many(form, 300);
		cr_expect(!strcmp(REPLAY(.threads = 1 + form % 3), expected), "form %u", form);
	}
}

// With a build-id, the kernel is planned while the first stacks are unwound.
Test(perf_saved_stacks, kernel_and_its_programs_are_known_to_samples_that_were_unwound_ahead)
{
	enum {
		SAMPLES = 40000
	};
	SJ_AUTO_FREE char *expected = malloc((size_t)SAMPLES * 64);
	cr_assert(expected);
	put_text(".debug/.build-id/aa/11/kallsyms", "ffffffff81000000 T _text\n");
	uint32_t ids[2];
	for (unsigned round = 0; round < 2; round++) {
		perf_kernel(&writer, "_text", K);
		perf_build_id(&writer, "[kernel.kallsyms]", "aa11", false);
		start_saving(EM_X86_64, 32);
		char *end = expected;
		struct perf_ksymbol program = {
			.start = K + (1 << 30), .length = 8, .name = "bpf", .is_removed = true};
		for (unsigned i = 0; i < SAMPLES; i++) {
			if (i % 3000 == 0) {
				program.is_removed = !program.is_removed;
				perf_ksymbol(&writer, program);
				perf_round(&writer);
			}
			USUAL(.mode = PERF_RECORD_MISC_KERNEL, .chain = CHAIN(program.start, K));
			end += sprintf(end, " %s<_text<" WHOLE,
				       program.is_removed ? "(no-map)" : "bpf");
		}
		cr_expect(!strcmp(REPLAY(.threads = 1 + 2 * round), expected + 1));
		ids[round] = FRAME(K, .flag = SYMJET_ADDR_KERNEL).dso;
	}
	cr_expect(ids[0] && ids[0] == ids[1]);
}

Test(perf_saved_stacks, kernel_that_is_contradicted_fails_before_any_sample)
{
	for (unsigned threads = 1; threads <= 2; threads++) {
		perf_kernel(&writer, "_text", K);
		perf_build_id(&writer, "[kernel.kallsyms]", "aa11", false);
		start_saving(EM_X86_64, 32);
		USUAL();
		const char *vmlinux = PUT_ELF("vmlinux", .type = ET_EXEC, .build_id = "bb22",
					      .sections = SECTIONS(CODE(".text", K, 0x1000)),
					      .symbols = SYMBOLS(LABEL("_text", K, 0)));
		EXPECT_TEXT(REPLAY(.threads = threads, .may_fail = true, .kernel.vmlinux = vmlinux),
			    "");
		EXPECT_MENTION(replayed.error, "vmlinux");
	}
}

Test(perf_saved_stacks, sample_before_its_event_type_keeps_its_stack)
{
	for (unsigned form = 0; form < 2; form++) {
		writer = (struct perf_writer){.is_pipe = true, .describes_last = true};
		start_saving(EM_X86_64, 8192);
		writer.records.size = 0;
		writer.compression = form ? PERF_COMPRESSED : 0;
		USUAL(.time = 9000);
		MMAP(.path = path_of("lib"), .start = SAVED_CODE, .time = 1);
		EXPECT_TEXT(REPLAY(0), WHOLE);
	}
}

Test(perf_saved_stacks, cut_recording_gives_every_whole_sample)
{
	writer.is_pipe = true;
	start_saving(EM_X86_64, 30000);
	for (int i = 0; i < 20; i++)
		USUAL();
	struct blob bytes = perf_build(&writer);
	const size_t whole = bytes.size;
	for (size_t lost = 1; lost < 30200; lost += lost < 30 ? 7 : 2999) {
		bytes.size = whole - lost;
		REPLAY(.bytes = &bytes, .may_fail = true);
		EXPECT_MENTION(replayed.error, "cut short at offset");
		cr_expect(replayed.count == 19 &&
			  replayed.info.stack_ends[SYMJET_STACK_WHOLE] == 19);
	}
	free(bytes.bytes);
}

// With no round, all of them wait together.
Test(perf_saved_stacks, only_what_a_file_cannot_give_again_waits_to_be_put_in_order)
{
	uint64_t callers[500] = {[498] = SAVED_START + 1};
	for (size_t i = 0; i < 498; i++)
		callers[i] = SAVED_MID + 1;
	for (unsigned form = 0; form < 3; form++) {
		writer = (struct perf_writer){.compression = form ? PERF_COMPRESSED : 0,
					      .piece = 50000};
		start_saving(EM_X86_64, 8192);
		for (int i = 0; i < 1000; i++)
			SAVED(SAVED_LEAF, form == 1 ? CALLERS : callers, .tid = PID);
		REPLAY(.reorder_limit = 1 << 20, .may_fail = true);
		cr_expect_eq(replayed.result, form == 2 ? SYMJET_TOO_LARGE : SYMJET_OK);
	}
}

static enum symjet_result note_count(void *most, const struct symjet_samples *samples,
				     unsigned slot, unsigned worker)
{
	(void)slot, (void)worker;
	*(size_t *)most = SJ_MAX(*(size_t *)most, samples->count);
	return SYMJET_OK;
}

static enum symjet_result grow_file(void *most, const struct symjet_samples *samples, unsigned slot,
				    unsigned worker)
{
	file_write("perf.data", "a", "", 1);
	return note_count(most, samples, slot, worker);
}

static enum symjet_result replay_long_copies(struct symjet_replay stages, int count)
{
	uint64_t callers[2000] = {SAVED_START + 1};
	for (size_t i = 1; i < 1999; i++)
		callers[i] = 1;
	start_saving(EM_X86_64, 32768);
	while (count--)
		SAVED(SAVED_LEAF, callers, .tid = PID);
	perf_write("perf.data", &writer);
	return replay_file(stages);
}

Test(perf_saved_stacks, chunks_are_bounded_by_bytes)
{
	size_t most = 0;
	OK(replay_long_copies((struct symjet_replay){sizeof(struct symjet_replay), &most,
						     note_count, .threads = 1},
			      200));
	cr_expect(most > 1 && most < 40, "%zu", most);
}

Test(perf_saved_stacks, file_that_changes_before_its_stacks_are_read_fails)
{
	size_t most = 0;
	cr_expect_eq(replay_long_copies((struct symjet_replay){sizeof(struct symjet_replay), &most,
							       grow_file, .threads = 1},
					200),
		     SYMJET_BAD_DATA);
	EXPECT_MENTION(symjet_last_error(), "changed while it was read");
}
