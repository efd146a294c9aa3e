// Which tables stay in memory.
#include "support/harness.h"
#include "support/numbered.h"
#include "support/rng.h"
#include "support/usage.h"

SUITE(budget);

enum {
	FUNCTIONS = 100,
	MOST_LIBRARIES = 100,
};

static uint32_t dsos[MOST_LIBRARIES];
static size_t table_size;

static void open_libraries(unsigned count)
{
	char path[NUMBERED_NAME_MAX];
	for (unsigned i = 0; i < count; i++)
		dsos[i] = open_dso(numbered_path(i, path) + 1);
}

// Opens `count` libraries of about one size, with a budget for `room` of them.
static void start(unsigned count, size_t room, uint32_t threads)
{
	for (unsigned i = 0; i < count; i++)
		numbered_write(".", i, FUNCTIONS, false);
	open_libraries(count);
	OK(symjet_preload(engine, dsos, count));
	table_size = engine_stats().table_bytes / count + 1;
	RESTART(.memory_budget = room * table_size, .threads = threads);
	open_libraries(count);
}

static void use(const unsigned *libraries, size_t count, struct symjet_frame *frames)
{
	uint64_t addrs[MOST_LIBRARIES];
	uint32_t ids[MOST_LIBRARIES];
	for (size_t i = 0; i < count; i++) {
		addrs[i] = TEXT_ADDR + numbered_size(libraries[i]);
		ids[i] = dsos[libraries[i]];
	}
	struct symjet_batch batch = {.size = sizeof batch,
				     .count = count,
				     .addrs = addrs,
				     .dsos = ids,
				     .space = SYMJET_SPACE_OBJDUMP};
	OK(symjet_resolve(engine, &batch, frames));
	for (size_t i = 0; i < count; i++)
		cr_assert(!symjet_frame_status(&frames[i]) && !frames[i].offset);
}

static struct symjet_frame use_one(unsigned library)
{
	struct symjet_frame frame;
	use(&library, 1, &frame);
	return frame;
}

static void use_all(unsigned count, struct symjet_frame *frames)
{
	unsigned libraries[MOST_LIBRARIES];
	for (unsigned i = 0; i < count; i++)
		libraries[i] = i;
	use(libraries, count, frames);
}

Test(budget, tables_keep_to_it_and_frames_keep_their_names)
{
	struct symjet_frame frames[100];
	char name[NUMBERED_NAME_MAX];
	start(100, 10, 4);
	use_all(100, frames);
	for (unsigned i = 0; i < 100; i++) {
		EXPECT_TEXT(describe(frames[i]), numbered_name(i, 1, true, name));
		cr_assert_leq(engine_stats().table_bytes, 10 * table_size * 5 / 4);
	}
	cr_expect_geq(engine_stats().evictions, 170);
}

Test(budget, table_in_use_outlasts_a_stream_of_cold_ones)
{
	start(100, 10, 1);
	for (unsigned i = 1; i < 100; i++) {
		use_one(0);
		use_one(i);
	}
	// The hand's first turn may find them all awake.
	cr_expect_leq(engine_stats().loads, 101);
}

Test(budget, table_larger_than_it_is_loaded_once_a_batch)
{
	struct symjet_frame frames[MOST_LIBRARIES];
	start(1, 0, 1);
	RESTART(.memory_budget = 1);
	open_libraries(1);
	use((unsigned[MOST_LIBRARIES]){0}, MOST_LIBRARIES, frames);
	cr_expect_eq(engine_stats().loads, 1);
	cr_expect_eq(engine_stats().table_bytes, 0);
}

// A working set of 44 tables, with room for 40.
static void expect_to_settle(void (*pass)(void), uint32_t threads)
{
	start(44, 40, threads);
	for (int i = 0; i < 10; i++)
		pass();
	uint64_t loads = engine_stats().loads;
	for (int i = 0; i < 50; i++)
		pass();
	cr_expect_leq(engine_stats().loads - loads, 4);
	cr_expect_leq(loads, 2 * 44);
}

static void pass_in_one_batch(void)
{
	struct symjet_frame frames[44];
	use_all(44, frames);
}

static void pass_in_turn(void)
{
	for (unsigned i = 0; i < 44; i++)
		use_one(i);
}

static void pass_at_random(void)
{
	static struct rng rng;
	for (unsigned i = 0; i < 44; i++)
		use_one((unsigned)rng_below(&rng, 44));
}

Test(budget, working_set_just_over_it_settles_in_whole_batches)
{
	expect_to_settle(pass_in_one_batch, 4);
}

Test(budget, working_set_just_over_it_settles_when_used_in_turn)
{
	expect_to_settle(pass_in_turn, 1);
}

Test(budget, working_set_just_over_it_settles_when_used_at_random)
{
	expect_to_settle(pass_at_random, 1);
}

Test(budget, stretch_ends_when_the_working_set_moves_on)
{
	start(100, 20, 1);
	for (unsigned i = 0; i < 10 * 23; i++)
		use_one(i % 23);
	cr_assert_gt(engine_stats().table_bytes, 20 * table_size);
	for (unsigned i = 23; i < 100; i++)
		use_one(i);
	cr_expect_leq(engine_stats().table_bytes, 20 * table_size);
}

Test(budget, held_tables_stay_and_go_when_released)
{
	struct symjet_names *names[8];
	struct symjet_symbol symbols[8];
	char name[NUMBERED_NAME_MAX];
	start(20, 2, 1);
	for (unsigned i = 0; i < 8; i++) {
		OK(symjet_names_acquire(engine, dsos[i], &names[i]));
		OK(symjet_names_get(names[i], use_one(i).symbol - 1, true, &symbols[i]));
	}
	for (unsigned i = 8; i < 20; i++)
		use_one(i);
	OK(symjet_retire(engine, 1));
	for (unsigned i = 0; i < 8; i++) {
		cr_expect(info_of(dsos[i]).loaded);
		EXPECT_TEXT(symbols[i].name, numbered_name(i, 0, SJ_HAVE_LIBIBERTY, name));
		symjet_names_release(names[i]);
	}
	cr_expect_leq(engine_stats().table_bytes, 2 * table_size);
}

Test(budget, id_never_changes_its_meaning_while_a_file_changes_back_and_forth)
{
	struct symjet_frame frames[4];
	RESTART(.symfs = path_of("."), .memory_budget = 1);
	MAP(.path = "/a.so", .build_id = build_id("aabb"));
	for (int i = 0; i < 4; i++) {
		put_library("a.so", i % 2 ? "odd" : "even", "aabb");
		frames[i] = FRAME(BASE, 0);
		EXPECT_TEXT(describe(frames[i]), i % 2 ? "odd" : "even");
		for (int j = 0; j < i; j++) {
			char name[16];
			enum symjet_result result =
				symjet_frame_name(engine, &frames[j], name, sizeof name);
			cr_expect(result == SYMJET_NOT_FOUND ||
				  (!result && !strcmp(name, j % 2 ? "odd" : "even")));
		}
	}
}

Test(budget, replaced_file_is_never_read_by_the_layout_of_the_old)
{
	RESTART(.symfs = path_of("."), .memory_budget = 1);
	put_library("a.so", "old", NULL);
	MAP(.path = "/a.so");
	EXPECT_TEXT(in_process(BASE), "old");
	PUT_ELF("a.so", .sections = SECTIONS(CODE(".text", TEXT_ADDR - 0x1000, 0x2000)),
		.symbols = SYMBOLS(FUNC("mapped", TEXT_ADDR - 0x1000, 0x100),
				   FUNC("a_page_further", TEXT_ADDR, 0x100)));
	EXPECT_TEXT(in_process(BASE), "(wrong-build)");
}

Test(budget, preload_loads_each_table_once_and_passes_over_missing_files)
{
	struct symjet_frame frames[20];
	start(20, 0, 4);
	dsos[20] = open_dso("missing.so");
	OK(symjet_preload(engine, dsos, 21));
	cr_expect_eq(engine_stats().loads, 20);
	cr_expect_eq(info_of(dsos[20]).status, SYMJET_NO_FILE);
	shell("rm -r lib");
	use_all(20, frames);
	cr_expect_eq(engine_stats().loads, 20);
	cr_expect_eq(symjet_preload(engine, &(uint32_t){999}, 1), SYMJET_NOT_FOUND);
}

Test(budget, preload_keeps_to_it)
{
	start(50, 10, 4);
	OK(symjet_preload(engine, dsos, 50));
	cr_expect_leq(engine_stats().table_bytes, 10 * table_size * 5 / 4);
}

Test(budget, no_descriptor_stays_open)
{
	struct symjet_frame frames[50];
	size_t before = open_descriptors();
	start(50, 0, 4);
	use_all(50, frames);
	RESTART(.symfs = path_of("."));
	numbered_jit_append(".", PID, 0, 1);
	MAP(.start = NUMBERED_JIT);
	MAP(.path = "/lib/1.so");
	cr_expect(FRAME(NUMBERED_JIT, 0).symbol >= SYMJET_FIRST_SYMBOL);
	cr_expect(FRAME(BASE, 0).symbol >= SYMJET_FIRST_SYMBOL);
	cr_expect_eq(open_descriptors(), before);
}
