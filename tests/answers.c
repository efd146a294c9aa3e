// symjet_symbolize(): the strings of the separate calls, with each table loaded once.
#include "support/random_dwarf.h"
#include "support/stored_harness.h"

SUITE(answers);

#define DEEPEST (TEXT_ADDR + 0x18)

enum {
	FILES = 6,
	ROWS = 9000,
};

static struct symjet_answers *symbolize(struct symjet_batch batch, uint32_t options)
{
	struct symjet_answers *answers;
	batch.size = sizeof batch;
	OK(symjet_symbolize(engine, &batch, options, &answers));
	cr_assert_eq(answers->count, batch.count);
	return answers;
}

static const char *text_of(const struct symjet_answer *answer)
{
	static char text[CHAIN_TEXT_MAX];
	levels_text(answer->levels, answer->depth, text);
	return text;
}

// Two processes map the files in opposite orders, and the first then maps JIT code over one.
static void map_random_files(void)
{
	RESTART(.symfs = path_of("."));
	for (uint64_t i = 0; i < FILES; i++) {
		struct random_dwarf random;
		random_dwarf_init(&random, i);
		put_dwarf(format("%" PRIu64, i), random.program);
		random_dwarf_deinit(&random);
		const char *path = format("/%" PRIu64, i);
		MAP(.path = path, .time = 1, .start = BASE + i * TEXT_SIZE, .length = TEXT_SIZE,
		    .pgoff = TEXT_OFFSET);
		MAP(.path = path, .time = 1, .start = BASE + (FILES - i) * TEXT_SIZE,
		    .length = TEXT_SIZE, .pgoff = TEXT_OFFSET, .pid = PID + 1);
	}
	put_text("tmp/perf-5000000.map", format("%" PRIx64 " 800 jitted\n", (uint64_t)BASE));
	MAP(.path = "//anon", .time = 3, .start = BASE, .length = TEXT_SIZE);
}

Test(answers, random_rows_have_the_strings_of_the_separate_calls)
{
	static uint64_t addrs[ROWS], times[ROWS];
	static uint32_t pids[ROWS], flags[ROWS];
	struct rng rng = {7};
	for (size_t i = 0; i < ROWS; i++) {
		addrs[i] = BASE + rng_below(&rng, (uint64_t)(FILES + 2) * TEXT_SIZE);
		times[i] = 2 * rng_below(&rng, 3);
		pids[i] = PID + rng_below(&rng, 2);
		flags[i] = rng_below(&rng, 2) ? SYMJET_ADDR_RETURN : 0;
	}
	map_random_files();
	struct symjet_answers *answers = symbolize((struct symjet_batch){.count = ROWS,
									 .addrs = addrs,
									 .pids = pids,
									 .flags = flags,
									 .times = times},
						   0);
	size_t inlined = 0, jitted = 0;
	for (size_t i = 0; i < ROWS; i++) {
		char expected[CHAIN_TEXT_MAX];
		struct symjet_batch row = {.pid = pids[i], .flag = flags[i], .time = times[i]};
		OK(chain_text(engine, row, addrs[i], true, expected));
		struct symjet_frame frame = frame_of(row, addrs[i]);
		if (strcmp(text_of(&answers->at[i]), expected) != 0 ||
		    memcmp(&frame, &answers->at[i].frame, sizeof frame) != 0)
			cr_assert_fail("row %zu: %s, not %s", i, text_of(&answers->at[i]),
				       expected);
		inlined += answers->at[i].depth > 1;
		jitted += strstr(expected, "jitted") != NULL;
	}
	cr_expect(inlined > 100 && jitted > 100, "%zu and %zu", inlined, jitted);
	symjet_answers_destroy(answers);
}

Test(answers, tightest_budget_loads_each_table_once_and_is_kept)
{
	static uint64_t addrs[ROWS];
	static uint32_t dsos[ROWS];
	RESTART(.memory_budget = 1, .threads = 2);
	for (size_t i = 0; i < ROWS; i++) {
		addrs[i] = DEEPEST;
		dsos[i] = i >= FILES ? dsos[i - FILES]
				     : open_dso(PUT_DWARF(format("%zu", i), .filler = 200 << 10,
							  .elf.build_id = format("aa%02zu", i)));
	}
	struct symjet_answers *answers = symbolize(
		(struct symjet_batch){
			.count = ROWS, .addrs = addrs, .space = SYMJET_SPACE_OBJDUMP, .dsos = dsos},
		SYMJET_MANGLED);
	struct symjet_stats stats = engine_stats();
	cr_expect(stats.loads == FILES && stats.compiled_units == FILES && !stats.line_bytes);
	cr_expect_eq(stats.frames[SYMJET_RESOLVED], ROWS);
	RESTART(0);
	for (size_t i = 0; i < ROWS; i += 1001)
		EXPECT_TEXT(text_of(&answers->at[i]), SAMPLE_DEEPEST);
	cr_expect_eq(answers->at[0].levels->file, answers->at[ROWS - FILES].levels->file);
	symjet_answers_destroy(answers);
}

static const char *only_text(uint32_t dso, uint64_t addr, uint32_t options)
{
	struct symjet_answers *answers = symbolize(
		(struct symjet_batch){
			.count = 1, .addrs = &addr, .space = SYMJET_SPACE_OBJDUMP, .dso = dso},
		options);
	const char *text = text_of(answers->at);
	symjet_answers_destroy(answers);
	return text;
}

Test(answers, options_leave_out_lines_and_demangling)
{
	uint32_t dso = open_dso(PUT_DWARF("a", .filler = 0));
	EXPECT_TEXT(only_text(dso, DEEPEST, SYMJET_NAMES_ONLY), "outer ?:0:0");
	cr_expect_eq(engine_stats().line_bytes, 0);
	dso = open_dso(put_library("b", "_ZN1a1bEv", NULL));
	EXPECT_TEXT(only_text(dso, TEXT_ADDR, 0), "a::b ?:0:0");
	EXPECT_TEXT(only_text(dso, TEXT_ADDR, SYMJET_MANGLED), "_ZN1a1bEv ?:0:0");
	EXPECT_TEXT(only_text(dso + 99, TEXT_ADDR, 0), "? ?:0:0");

	struct symjet_answers *answers = NULL;
	struct symjet_batch empty = {.size = sizeof empty};
	cr_expect(symjet_symbolize(engine, &empty, 4, &answers) == SYMJET_INVALID && !answers);
	symjet_answers_destroy(symbolize(empty, 0));
}

Test(answers, without_waiting_a_row_is_pending_until_its_lines_are_there)
{
	struct symjet_batch batch = {.count = 1,
				     .addrs = &(uint64_t){DEEPEST},
				     .space = SYMJET_SPACE_OBJDUMP,
				     .options = SYMJET_NO_WAIT,
				     .dso = open_dso(PUT_DWARF("a", .filler = 0))};
	struct symjet_answers *answers;
	size_t pending = 0;
	for (; (answers = symbolize(batch, SYMJET_MANGLED))->at->pending; pending++) {
		cr_assert_null(answers->at->levels->file);
		symjet_answers_destroy(answers);
		usleep(1000);
	}
	cr_expect_gt(pending, 0);
	EXPECT_TEXT(text_of(answers->at), SAMPLE_DEEPEST);
	symjet_answers_destroy(answers);
}
