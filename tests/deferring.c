// A `supply` that says "later" or "try again".
#include <sched.h>

#include "base/limits.h"
#include "support/supply_harness.h"

SUITE(deferring);

static struct symjet_location offset_of(uint32_t dso, uint64_t objdump_addr)
{
	struct symjet_location location;
	struct symjet_batch batch = {sizeof batch, 1, &objdump_addr, SYMJET_SPACE_OBJDUMP,
				     .dso = dso};
	OK(symjet_convert(engine, &batch, SYMJET_SPACE_OFFSET, &location));
	return location;
}

Test(deferring, rows_are_pending_until_the_file_is_handed_over)
{
	told.answers[false] = SYMJET_SUPPLY_LATER;
	start_supplied(0);
	MAP(.path = "/gone/a.so", .build_id = build_id(ID));
	uint32_t dso = FRAME(BASE, 0).dso;
	for (size_t i = 0; i < 3; i++) {
		EXPECT_TEXT(in_process(BASE), "(pending)");
		EXPECT_TEXT(NAME(BASE, .options = SYMJET_NO_WAIT), "(pending)");
		EXPECT_TEXT(lines_in_dso(dso, EXPORTED), "(pending)");
		cr_expect_eq(offset_of(dso, EXPORTED).status, SYMJET_PENDING);
		OK(symjet_preload(engine, &dso, 1));
		OK(symjet_preload_lines(engine, &dso, 1));
	}
	cr_expect_eq(FRAME(BASE + 4, 0).offset, TEXT_OFFSET + 4);
	cr_expect_eq(info_of(dso).status, SYMJET_PENDING);
	EXPECT_MENTION(info_of(dso).problem, "yet to come");
	cr_expect(told.calls[false] == 1 && !engine_stats().failed_loads);
	cr_expect_gt(engine_stats().frames[SYMJET_PENDING], 6);

	OK(hand_over(ID, put_unstripped("a.so", ID)));
	EXPECT_TEXT(in_process(BASE), "outer");
	cr_expect_eq(offset_of(dso, TEXT_ADDR).addr, TEXT_OFFSET);
	EXPECT_TEXT(info_of(dso).problem, "");
	cr_expect(told.calls[false] == 1 && told.calls[true] == 1);
}

Test(deferring, asking_again_ends_the_wait_either_way)
{
	told.answers[false] = SYMJET_SUPPLY_LATER;
	start_supplied(0);
	uint32_t dso = open_id(ID), never = open_id("bb22");
	EXPECT_TEXT(in_dso(dso, HIDDEN), "(pending)");
	EXPECT_TEXT(in_dso(never, HIDDEN), "(pending)");
	told.answers[false] = SYMJET_SUPPLY_NONE;
	ask_again("bb22");
	EXPECT_TEXT(in_dso(never, HIDDEN), "(no-file)");
	told.files[false] = put_unstripped("a.so", ID);
	EXPECT_TEXT(in_dso(dso, HIDDEN), "(pending)");
	ask_again(ID);
	EXPECT_TEXT(in_dso(dso, HIDDEN), "other");
}

Test(deferring, file_without_an_id_is_asked_for_again_by_the_empty_one)
{
	told.answers[false] = SYMJET_SUPPLY_LATER;
	start_supplied(0);
	MAP(.path = "/gone/a.so");
	EXPECT_TEXT(in_process(BASE), "(pending)");
	told.files[false] = put_unstripped("a.so", NULL);
	symjet_cache_rescan(symjet_engine_cache(engine), &(struct symjet_build_id){0});
	EXPECT_TEXT(in_process(BASE), "outer");
}

Test(deferring, forgotten_promise_is_asked_about_after_retry_ms)
{
	told.answers[true] = SYMJET_SUPPLY_LATER;
	RESTART(.supply = supply_as_told, .retry_ms = 1);
	uint32_t dso = open_dso(put_stripped("a.so", ID));
	EXPECT_TEXT(in_dso(dso, HIDDEN), "(pending)");
	told.files[true] = put_debug_file("a.debug", ID);
	while (status_of_row((struct symjet_batch){.space = SYMJET_SPACE_OBJDUMP, .dso = dso},
			     HIDDEN))
		sched_yield();
	EXPECT_TEXT(in_dso(dso, HIDDEN), "other");
}

Test(deferring, passing_failure_is_not_remembered_and_fails_no_other_row)
{
	told.answers[false] = SYMJET_SUPPLY_AGAIN;
	start_supplied(0);
	uint32_t dsos[] = {open_id(ID), open_dso(put_library("b.so", "b", "bb22"))};
	struct symjet_frame frames[2];
	struct symjet_batch batch = {sizeof batch, 2, (uint64_t[]){TEXT_ADDR, TEXT_ADDR},
				     SYMJET_SPACE_OBJDUMP, .dsos = dsos};
	OK(symjet_resolve(engine, &batch, frames));
	cr_expect_eq(frames[0].symbol, SYMJET_PENDING);
	EXPECT_TEXT(describe(frames[1]), "b");
	cr_expect_eq(offset_of(dsos[0], TEXT_ADDR).status, SYMJET_PENDING);

	start_supplied(0);
	uint32_t dso = open_id(ID);
	told.calls[false] = 0;
	for (int i = 0; i < 3; i++) {
		cr_expect_eq(status_of_row((struct symjet_batch){.space = SYMJET_SPACE_OBJDUMP,
								 .dso = dso},
					   HIDDEN),
			     SYMJET_PENDING);
		cr_expect_eq(told.calls[false], i + 1);
	}
	told.files[false] = put_unstripped("a.so", ID);
	EXPECT_TEXT(in_dso(dso, HIDDEN), "other");
}

Test(deferring, negated_errno_still_means_none)
{
	for (int error = 1; error < 4096; error += 13) {
		told.answers[false] = told.answers[true] = -error - 1;
		start_supplied(0);
		EXPECT_TEXT(in_dso(open_id(ID), HIDDEN), "(no-file)");
	}
}

Test(deferring, stripped_file_serves_meanwhile_and_its_misses_are_pending)
{
	static const int answers[] = {SYMJET_SUPPLY_LATER, SYMJET_SUPPLY_AGAIN};
	const char *path = PUT_ELF("a.so", .build_id = ID,
				   .dynamic_symbols = SYMBOLS(FUNC("outer", TEXT_ADDR, 0x40),
							      FUNC("next", HIDDEN + 0x40, 0x40)));
	for (size_t i = 0; i < SJ_COUNT(answers); i++) {
		told.answers[true] = answers[i];
		start_supplied(0);
		MAP(.path = path);
		for (size_t round = 0; round < 2; round++) {
			EXPECT_TEXT(in_process(BASE + 1), "outer+0x1");
			EXPECT_TEXT(in_process(BASE + 0x100), "(pending)");
			EXPECT_TEXT(NAME(BASE + 1, .options = SYMJET_NO_WAIT), "outer+0x1");
			EXPECT_TEXT(NAME(BASE + 0x40, .flag = SYMJET_ADDR_RETURN), "outer+0x40");
			EXPECT_TEXT(NAME(BASE + 0x140, .flag = SYMJET_ADDR_RETURN), "(pending)");
		}
		cr_expect_eq(info_of(FRAME(BASE, 0).dso).status, SYMJET_RESOLVED);
		OK(hand_over(ID, put_debug_file("a.debug", ID)));
		EXPECT_TEXT(NAME(BASE + 0x140, .flag = SYMJET_ADDR_RETURN), "other+0x40");
		EXPECT_TEXT(in_process(BASE + 0x800), "(no-symbol)");
	}
}

Test(deferring, misses_are_final_once_the_debug_file_is_known_to_be_missing)
{
	told.answers[true] = SYMJET_SUPPLY_LATER;
	start_supplied(0);
	uint32_t dso = open_dso(put_stripped("a.so", ID));
	uint32_t symbol = FRAME(EXPORTED, .space = SYMJET_SPACE_OBJDUMP, .dso = dso).symbol;
	told.answers[true] = SYMJET_SUPPLY_NONE;
	ask_again(ID);
	EXPECT_TEXT(in_dso(dso, HIDDEN), "(no-symbol)");
	EXPECT_TEXT(info_of(dso).problem, "");
	cr_expect_eq(FRAME(EXPORTED, .space = SYMJET_SPACE_OBJDUMP, .dso = dso).symbol, symbol);
}

Test(deferring, debug_file_serves_while_the_main_file_is_awaited)
{
	told = (struct told){.answers[false] = SYMJET_SUPPLY_LATER,
			     .files[true] = put_debug_file("a.debug", ID)};
	start_supplied(0);
	uint32_t dso = open_id(ID);
	EXPECT_TEXT(in_dso(dso, HIDDEN), "other");
	EXPECT_TEXT(NAME(TEXT_OFFSET, .space = SYMJET_SPACE_OFFSET, .dso = dso), "(pending)");
	cr_expect_eq(offset_of(dso, HIDDEN).status, SYMJET_PENDING);
	OK(hand_over(ID, put_stripped("a.so", ID)));
	cr_expect_eq(offset_of(dso, TEXT_ADDR).addr, TEXT_OFFSET);
	EXPECT_TEXT(NAME(TEXT_OFFSET, .space = SYMJET_SPACE_OFFSET, .dso = dso), "outer");
}

Test(deferring, only_chains_are_pending_while_a_file_is_wanted_only_for_lines)
{
	told.answers[true] = SYMJET_SUPPLY_LATER;
	start_supplied(0);
	uint32_t dso = open_dso(put_unstripped("a.so", ID));
	EXPECT_TEXT(in_dso(dso, HIDDEN + 0x800), "(no-symbol)");
	EXPECT_TEXT(lines_in_dso(dso, HIDDEN), "(pending)");
	int calls = told.calls[true];
	EXPECT_TEXT(lines_in_dso(dso, HIDDEN), "(pending)");
	EXPECT_TEXT(chain_in_dso(dso, HIDDEN), "other ?:0:0");
	EXPECT_MENTION(line_info_of(dso).problem, "yet to come");
	cr_expect_eq(told.calls[true], calls);
	OK(hand_over(ID, put_debug_file("a.debug", ID)));
	EXPECT_TEXT(lines_in_dso(dso, HIDDEN), SAMPLE_OTHER);
	EXPECT_TEXT(lines_in_dso(dso, HIDDEN + 0x800), "? ?:0:0");

	told.answers[true] = SYMJET_SUPPLY_AGAIN;
	dso = open_dso(put_unstripped("b.so", "bb22"));
	EXPECT_TEXT(lines_in_dso(dso, HIDDEN), "(pending)");
	told.files[true] = put_debug_file("b.debug", "bb22");
	EXPECT_TEXT(lines_in_dso(dso, HIDDEN), SAMPLE_OTHER);
}

Test(deferring, alt_file_of_dwz)
{
	need_tools("gcc dwz readelf");
	put_text("a.c",
		 "volatile int sink;\n"
		 "static inline __attribute__((always_inline)) void inner(void) { sink++; }\n"
		 "int main(void) { inner(); }\n");
	shell("gcc -g -O1 -fcf-protection=none a.c -o a && cp a b && dwz -m aside -M /gone/common "
	      "a b");
	const char *id = shell("readelf -n aside | awk '/Build ID/ { printf $3 }'");
	uint64_t main = readelf_value("a", "main");
	told.answers[true] = SYMJET_SUPPLY_LATER;
	start_supplied(0);
	uint32_t dso = open_dso(path_of("a"));
	EXPECT_TEXT(lines_in_dso(dso, main), "(pending)");
	OK(hand_over(id, "aside"));
	EXPECT_MENTION(lines_in_dso(dso, main), "inner ");
}

// Only so many indexes keep a descriptor, and the others are asked for again.
Test(deferring, index_that_is_needed_again)
{
	index_files(put_many_symbols("many"));
	told.files[false] = INDEX_PATH;
	start_supplied(0);
	uint32_t dso = open_id(ID);
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR), "f0");
	for (size_t i = 0; i < SJ_MAX_KEPT_FILES; i++) {
		index_files_as(format("cc%02zx", i), put_library("c.so", "c", NULL));
		told.files[false] = format("store/.build-id/cc/%02zx.symjet", i);
		EXPECT_TEXT(in_dso(open_id(format("cc%02zx", i)), TEXT_ADDR), "c");
	}
	told = (struct told){.answers[false] = SYMJET_SUPPLY_LATER};
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR + 4001 * MANY_STEP), "(pending)");
	OK(hand_over(ID, INDEX_PATH));
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR + 4001 * MANY_STEP), "f4001");
}

// The same goes for the sources of lines.
Test(deferring, dwarf_that_is_needed_again)
{
	start_supplied(0);
	uint32_t dso = 0;
	for (size_t i = 0; i <= SJ_MAX_KEPT_FILES; i++) {
		const char *id = i < SJ_MAX_KEPT_FILES ? format("cc%02zx", i) : ID;
		told.files[false] = PUT_DWARF("a.so", .filler = 1100000, .elf.build_id = id);
		EXPECT_TEXT(lines_in_dso(dso = open_id(id), HIDDEN), SAMPLE_OTHER);
	}
	told = (struct told){.answers[false] = SYMJET_SUPPLY_LATER};
	for (size_t i = 0; i < 3; i++) {
		EXPECT_TEXT(lines_in_dso(dso, EXPORTED), "(pending)");
		EXPECT_TEXT(lines_in_dso(dso, HIDDEN), SAMPLE_OTHER);
	}
	OK(hand_over(ID, "a.so"));
	EXPECT_TEXT(lines_in_dso(dso, EXPORTED), SAMPLE_DEEPEST);
}
