// The life of line tables: when they are made, shared and evicted, and what their ids mean.
#include <dirent.h>

#include "base/limits.h"
#include "support/lines_harness.h"

SUITE(lines);

#define DEEPEST (TEXT_ADDR + 0x18)
#define OTHER (TEXT_ADDR + 0x100)

struct answer {
	struct symjet_frame frame;
	struct symjet_chain chain;
};

static struct answer resolve(uint32_t dso, uint64_t addr, uint32_t options)
{
	struct answer answer;
	struct symjet_batch batch = {sizeof batch,         1,       &addr,
				     SYMJET_SPACE_OBJDUMP, options, .dso = dso};
	OK(symjet_resolve_lines(engine, &batch, &answer.frame, &answer.chain));
	return answer;
}

static const char *fetch_through(struct symjet_lines *lines, struct answer answer, bool demangle)
{
	struct symjet_level levels[SYMJET_MAX_DEPTH];
	char text[CHAIN_TEXT_MAX];
	if (symjet_lines_get(lines, &answer.frame, &answer.chain, 1, demangle, levels))
		return symjet_last_error();
	levels_text(levels, answer.chain.depth, text);
	return format("%s", text);
}

static const char *fetch(struct answer answer, bool demangle)
{
	struct symjet_lines *lines;
	OK(symjet_lines_create(engine, &lines));
	const char *text = fetch_through(lines, answer, demangle);
	symjet_lines_destroy(lines);
	return text;
}

Test(lines, names_alone_load_none_and_an_address_compiles_only_its_unit)
{
	uint32_t dso = open_dso(PUT_DWARF("a", 0));
	EXPECT_TEXT(in_dso(dso, DEEPEST), "outer+0x18");
	uint64_t of_symbols = engine_stats().table_bytes;
	cr_expect_eq(engine_stats().line_bytes, 0);

	struct symjet_line_info info = line_info_of(dso);
	cr_expect(info.source == SYMJET_LINES_DWARF && info.units == 2 && !info.compiled_units);
	EXPECT_TEXT(info.path, path_of("a"));
	EXPECT_TEXT(chain_in_dso(dso, OTHER), SAMPLE_OTHER);
	cr_expect_eq(engine_stats().compiled_units, 1);
	OK(symjet_preload_lines(engine, &dso, 1));
	cr_expect_eq(line_info_of(dso).compiled_units, 2);
	cr_expect_eq(engine_stats().table_bytes, of_symbols + engine_stats().line_bytes);
}

Test(lines, file_without_any_gives_its_symbol)
{
	uint32_t dso = open_dso(put_library("a", "f", NULL));
	struct answer answer = resolve(dso, TEXT_ADDR, 0);
	cr_expect(!answer.chain.id && answer.chain.depth == 1 && !answer.chain.pending);
	EXPECT_TEXT(fetch(answer, false), "f ?:0:0");
	cr_expect_eq(line_info_of(dso).source, SYMJET_NO_LINES);
	EXPECT_TEXT(line_info_of(dso).problem, "");
	EXPECT_TEXT(chain_in_dso(open_dso(path_of("absent")), TEXT_ADDR), "? ?:0:0");
	EXPECT_TEXT(CHAIN_AT(BASE, 0), "? ?:0:0");
}

Test(lines, inlined_names_are_demangled_on_request)
{
	if (!SJ_HAVE_LIBIBERTY)
		SKIP("built without demangling");
	struct answer answer = resolve(open_dso(PUT_DWARF("a", 0)), DEEPEST, 0);
	for (size_t pass = 0; pass < 2; pass++) {
		EXPECT_MENTION(fetch(answer, true), "ns::inner /usr/include/c.h:30:3 < middle ");
		EXPECT_TEXT(fetch(answer, false), SAMPLE_DEEPEST);
	}
}

Test(lines, wrong_ids_and_depths_are_refused)
{
	struct answer right = resolve(open_dso(PUT_DWARF("a", 0)), DEEPEST, 0), wrong = right;
	for (unsigned bit = 3; bit < 64; bit++) {
		wrong.chain.id = right.chain.id ^ (uint64_t)1 << bit;
		EXPECT_MENTION(fetch(wrong, false), "has no chain");
	}
	wrong = right;
	for (wrong.chain.depth = 0; wrong.chain.depth < 300; wrong.chain.depth++)
		if (wrong.chain.depth != right.chain.depth)
			EXPECT_MENTION(fetch(wrong, false), "another depth");
}

Test(lines, no_wait_leaves_them_pending_until_they_are_there)
{
	RESTART(.threads = 1);
	uint32_t dso = open_dso(PUT_DWARF("a", 0));
	OK(symjet_preload(engine, &dso, 1));
	struct answer answer = resolve(dso, DEEPEST, SYMJET_NO_WAIT);
	cr_expect(answer.chain.pending && !answer.chain.id);
	EXPECT_TEXT(fetch(answer, false), "outer ?:0:0");
	for (size_t tries = 0; answer.chain.pending && tries < 20000; tries++, usleep(1000))
		answer = resolve(dso, DEEPEST, SYMJET_NO_WAIT);
	EXPECT_TEXT(fetch(answer, false), SAMPLE_DEEPEST);
}

// Room for the symbols, but not for the lines.
static uint32_t open_under_budget(const char *path)
{
	RESTART(.memory_budget = 64 << 10, .threads = 1);
	return open_dso(path);
}

Test(lines, they_are_evicted_without_the_symbols_and_keep_their_ids)
{
	uint32_t dso = open_under_budget(PUT_DWARF("a", .filler = 200 << 10));
	struct symjet_names *names;
	OK(symjet_names_acquire(engine, dso, &names));
	struct answer answer = resolve(dso, DEEPEST, 0);
	cr_expect_eq(engine_stats().line_bytes, 0);
	EXPECT_TEXT(fetch(answer, false), SAMPLE_DEEPEST);
	cr_expect_eq(resolve(dso, DEEPEST, 0).chain.id, answer.chain.id);
	cr_expect(engine_stats().loads == 1 && engine_stats().compiled_units == 3);
	symjet_names_release(names);
}

Test(lines, budget_that_is_a_little_short_stretches_and_spares_the_symbols)
{
	const char *path = PUT_DWARF("a", .filler = 200 << 10);
	resolve(open_dso(path), DEEPEST, 0);
	RESTART(.memory_budget = engine_stats().table_bytes - 100, .threads = 1);
	uint32_t dso = open_dso(path);
	for (size_t i = 0; i < 20; i++)
		resolve(dso, DEEPEST, 0);
	cr_expect(engine_stats().loads == 1 && engine_stats().compiled_units == 2);
	cr_expect_eq(engine_stats().evictions, 1);
}

Test(lines, one_call_compiles_a_unit_once_whatever_the_budget)
{
	enum {
		ROWS = 30000
	};
	static uint64_t addrs[ROWS];
	static struct symjet_frame frames[ROWS];
	static struct symjet_chain chains[ROWS];
	for (size_t i = 0; i < ROWS; i++)
		addrs[i] = DEEPEST;
	struct symjet_batch batch = {sizeof batch, ROWS, addrs, SYMJET_SPACE_OBJDUMP,
				     .dso = open_under_budget(PUT_DWARF("a", .filler = 200 << 10))};
	OK(symjet_resolve_lines(engine, &batch, frames, chains));
	cr_expect(engine_stats().compiled_units == 1 && !engine_stats().line_bytes);
}

Test(lines, hold_keeps_them_past_the_budget)
{
	uint32_t dso = open_under_budget(PUT_DWARF("a", .filler = 200 << 10));
	struct answer answer = resolve(dso, DEEPEST, 0);
	struct symjet_lines *lines;
	OK(symjet_lines_create(engine, &lines));
	EXPECT_TEXT(fetch_through(lines, answer, false), SAMPLE_DEEPEST);
	unlink("a");
	EXPECT_TEXT(chain_in_dso(dso, DEEPEST), SAMPLE_DEEPEST);
	symjet_lines_destroy(lines);
	cr_expect_eq(engine_stats().line_bytes, 0);
}

static const struct dwarf_unit *moved_lines(void)
{
	static const struct dwarf_row rows[] = {ROW(0, 1, .line = 99), END(0x40), {0}};
	static struct dwarf_unit units[3];
	memcpy(units, dwarf_sample, sizeof units);
	units->rows = rows;
	return units;
}

Test(lines, id_of_a_file_that_has_changed_is_refused)
{
	uint32_t dso =
		open_under_budget(PUT_DWARF("a", .filler = 200 << 10, .elf.build_id = "aa11"));
	struct symjet_names *names;
	OK(symjet_names_acquire(engine, dso, &names));
	struct answer answer = resolve(dso, TEXT_ADDR, 0);
	PUT_DWARF("a", moved_lines(), .filler = 200 << 10, .elf.build_id = "aa11");
	EXPECT_MENTION(fetch(answer, false), "has changed since");
	symjet_names_release(names);
}

Test(lines, rebuilt_file_gives_none_to_the_old_symbols)
{
	for (size_t i = 0; i < 4; i++) {
		bool has_id = i & 1, gets_id = i & 2;
		RESTART(0);
		uint32_t dso = open_dso(PUT_DWARF("a", .elf.build_id = has_id ? "aa11" : NULL));
		EXPECT_TEXT(in_dso(dso, TEXT_ADDR), "outer");
		PUT_DWARF("a", moved_lines(), .elf.build_id = gets_id ? "bb22" : NULL);
		EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR), "outer ?:0:0");
		EXPECT_MENTION(line_info_of(dso).problem,
			       has_id ? "another build" : "changed since");
	}
}

Test(lines, file_that_is_cut_while_it_is_open_costs_the_units_not_yet_read)
{
	uint32_t dso = open_dso(PUT_DWARF("a", .filler = 2 << 20));
	EXPECT_TEXT(chain_in_dso(dso, OTHER), SAMPLE_OTHER);
	cr_assert(!truncate("a", 4096));
	EXPECT_TEXT(chain_in_dso(dso, DEEPEST), "outer ?:0:0");
	EXPECT_TEXT(chain_in_dso(dso, OTHER), SAMPLE_OTHER);
	cr_expect_eq(line_info_of(dso).damaged_units, 1);
}

static const char *put_without_dwarf(const char *name)
{
	return PUT_ELF(name, .build_id = "aa11",
		       .symbols = SYMBOLS(FUNC("outer", TEXT_ADDR, 0x40)));
}

Test(lines, rescan_finds_a_debug_file_behind_one_with_only_symbols)
{
	put_without_dwarf("first/.build-id/aa/11.debug");
	put_text("second/.keep", "");
	RESTART(.debug_dirs = (const char *[]){"first", "second", NULL});
	uint32_t dso = open_dso(put_without_dwarf("a"));
	struct symjet_lines *lines;
	OK(symjet_lines_create(engine, &lines));
	EXPECT_TEXT(fetch_through(lines, resolve(dso, DEEPEST, 0), false), "outer ?:0:0");
	PUT_DWARF("second/.build-id/aa/11.debug", .elf.build_id = "aa11");
	EXPECT_TEXT(chain_in_dso(dso, DEEPEST), "outer ?:0:0");
	symjet_rescan(engine);
	cr_expect_eq(engine_stats().evictions, 0);
	EXPECT_TEXT(fetch_through(lines, resolve(dso, DEEPEST, 0), false), SAMPLE_DEEPEST);
	symjet_lines_destroy(lines);
}

Test(lines, collection_may_leave_them_out)
{
	PUT_DWARF("store/.build-id/aa/11.dwarf", .elf.build_id = "aa11");
	RESTART(.debug_dirs = (const char *[]){"store", NULL});
	uint32_t dso = open_dso(put_without_dwarf("a"));
	struct symjet_names *names;
	OK(symjet_names_acquire(engine, dso, &names));
	OK(symjet_collect_names(names, &(struct symjet_collection){sizeof(struct symjet_collection),
								   "out", .names_only = true}));
	symjet_names_release(names);
	EXPECT_TEXT(shell("echo -n $(ls out/.build-id/aa)"), "11");
	collect_dso(dso);
	EXPECT_TEXT(shell("echo -n $(ls out/.build-id/aa)"), "11 11.dwarf");
}

Test(lines, copies_of_a_build_share_them)
{
	uint32_t first = open_dso(PUT_DWARF("a", .elf.build_id = "aa11")),
		 second = open_dso(PUT_DWARF("b", .elf.build_id = "aa11"));
	EXPECT_TEXT(chain_in_dso(first, DEEPEST), SAMPLE_DEEPEST);
	EXPECT_TEXT(chain_in_dso(second, DEEPEST), SAMPLE_DEEPEST);
	cr_expect_eq(engine_stats().compiled_units, 1);
}

static size_t open_descriptors(void)
{
	size_t count = 0;
	DIR *directory = opendir("/proc/self/fd");
	cr_assert(directory);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

Test(lines, only_so_many_files_stay_open_and_the_rest_are_opened_again)
{
	enum {
		FILES = SJ_MAX_KEPT_FILES + 10
	};
	uint32_t dsos[FILES];
	size_t before = open_descriptors();
	for (size_t i = 0; i < FILES; i++) {
		dsos[i] = open_dso(PUT_DWARF(format("%zu", i), .filler = (1 << 20) + 1));
		EXPECT_TEXT(chain_in_dso(dsos[i], OTHER), SAMPLE_OTHER);
	}
	cr_expect_eq(open_descriptors(), before + SJ_MAX_KEPT_FILES);
	for (size_t i = FILES; i--;)
		EXPECT_TEXT(chain_in_dso(dsos[i], DEEPEST), SAMPLE_DEEPEST);
	cr_expect_eq(open_descriptors(), before);
}
