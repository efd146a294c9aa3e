// A table is replaced only by a better one.
#include "support/harness.h"

SUITE(rescanning);

#define ID "aabbccdd"
#define HIDDEN (BASE + 0x100)

static void map_stripped(void)
{
	MAP(.path = PUT_ELF("a.so", .build_id = ID,
			    .dynamic_symbols = SYMBOLS(FUNC("exported", TEXT_ADDR, 0x100))));
	EXPECT_TEXT(in_process(HIDDEN), "(no-symbol)");
}

static void install_debug_file(void)
{
	PUT_ELF(".debug/.build-id/aa/bbccdd/debug", .is_debug = true, .build_id = ID,
		.symbols = SYMBOLS(FUNC("exported", TEXT_ADDR, 0x100),
				   FUNC("hidden", TEXT_ADDR + 0x100, 0x100)));
}

static const char *held_name(struct symjet_names *names, struct symjet_frame frame)
{
	struct symjet_symbol symbol;
	OK(symjet_names_get(names, frame.symbol, false, &symbol));
	return symbol.name;
}

Test(rescanning, table_stays_when_its_file_has_gone)
{
	map_stripped();
	struct symjet_frame before = FRAME(BASE, 0);
	cr_assert(!unlink("a.so"));
	symjet_rescan(engine);
	EXPECT_TEXT(in_process(BASE), "exported");
	cr_expect_eq(FRAME(BASE, 0).symbol, before.symbol);
}

Test(rescanning, debug_file_is_taken_up_even_when_the_file_has_gone)
{
	map_stripped();
	cr_assert(!unlink("a.so"));
	install_debug_file();
	symjet_rescan(engine);
	EXPECT_TEXT(in_process(HIDDEN), "hidden");
}

Test(rescanning, debug_file_is_taken_up_while_names_are_held)
{
	struct symjet_names *names;
	map_stripped();
	struct symjet_frame before = FRAME(BASE, 0);
	OK(symjet_names_acquire(engine, before.dso, &names));
	const char *name = held_name(names, before);
	install_debug_file();
	symjet_rescan(engine);
	EXPECT_TEXT(in_process(HIDDEN), "hidden");
	EXPECT_TEXT(held_name(names, FRAME(HIDDEN, 0)), "hidden");
	cr_expect_eq(held_name(names, before), name);
	cr_expect_eq(engine_stats().symbols, 3);
	symjet_names_release(names);
	cr_expect_eq(engine_stats().symbols, 2);
}

Test(rescanning, map_made_after_a_rescan_gets_the_debug_file)
{
	map_stripped();
	install_debug_file();
	symjet_rescan(engine);
	MAP(.pid = PID + 1, .start = BASE, .length = 0x200, .pgoff = TEXT_OFFSET,
	    .path = path_of("a.so"));
	EXPECT_TEXT(NAME(HIDDEN, .pid = PID + 1), "hidden");
}

Test(rescanning, file_that_was_opened_half_written_is_read_once_it_is_whole)
{
	uint32_t dso = open_dso(put_text("a.so", "\177ELF"));
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR), "(bad-file)");
	put_library("a.so", "f", NULL);
	symjet_rescan(engine);
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR), "f");
}

Test(rescanning, nothing_is_loaded_again_when_nothing_is_new)
{
	map_stripped();
	symjet_rescan(engine);
	EXPECT_TEXT(in_process(BASE), "exported");
	cr_expect_eq(engine_stats().loads, 1);
}
