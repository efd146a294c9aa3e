// DWARF that is written byte by byte: what it means, and what damage to it costs.
#include "support/lines_harness.h"
#include "support/random_dwarf.h"

SUITE(dwarf);

enum {
	COUNT = TEXT_SIZE
};

static void check_every_address(const struct dwarf_program *program, struct rng *rng)
{
	static uint64_t addrs[COUNT];
	static uint32_t flags[COUNT];
	static struct symjet_frame frames[COUNT];
	static struct symjet_chain chains[COUNT];
	static struct symjet_level levels[COUNT * 8];
	for (size_t i = 0; i < COUNT; i++) {
		addrs[i] = BASE + 1 + i * 997 % (COUNT - 1);
		flags[i] = rng_one_in(rng, 3) ? SYMJET_ADDR_RETURN : 0;
	}
	struct symjet_batch batch = {sizeof batch, COUNT, addrs, .pid = PID, .flags = flags};
	size_t nested = 0;
	// The first time takes the plain way, and the second the search routines.
	for (size_t pass = 0; pass < 2; pass++) {
		struct symjet_lines *lines;
		OK(symjet_resolve_lines(engine, &batch, frames, chains));
		OK(symjet_lines_create(engine, &lines));
		OK(symjet_lines_get(lines, frames, chains, COUNT, false, levels));
		for (size_t i = 0, first = 0; i < COUNT; first += chains[i++].depth) {
			char got[CHAIN_TEXT_MAX], expected[CHAIN_TEXT_MAX];
			nested += chains[i].depth > 2;
			levels_text(levels + first, chains[i].depth, got);
			expected_chain(program, addrs[i] - BASE + TEXT_ADDR, flags[i], expected);
			if (strcmp(got, expected) != 0)
				cr_assert_fail("at %#" PRIx64 ": %s, not %s", addrs[i], got,
					       expected);
		}
		symjet_lines_destroy(lines);
	}
	cr_expect_gt(nested, 0);
}

Test(dwarf, random_programs_match_the_plain_reading_in_every_dialect_and_routine)
{
	enum symjet_search search = SYMJET_SEARCH_SCALAR;
	for (uint64_t seed = 0; seed < 48; seed++) {
		struct random_dwarf random;
		random_dwarf_init(&random, seed);
		// Large sections are read in blocks, and names then straddle two.
		random.program.filler = seed % 7 ? 0 : (2 << 20) - 100;
		do
			search = symjet_search_name(search + 1) ? search + 1 : SYMJET_SEARCH_SCALAR;
		while (!symjet_search_supported(search));
		RESTART(.search = search, .threads = 1 + seed % 3);
		MAP(.path = put_dwarf(format("%" PRIu64, seed), random.program));
		check_every_address(&random.program, &(struct rng){seed});
		random_dwarf_deinit(&random);
	}
}

// Rows that want only their symbols take a shorter way, unless they are to be demangled.
Test(dwarf, bare_names_equal_those_fetched_the_long_way)
{
	static uint64_t addrs[COUNT];
	static uint32_t dsos[COUNT];
	static struct symjet_frame frames[COUNT];
	static struct symjet_chain chains[COUNT];
	struct symjet_level levels[6 * 8];
	uint32_t opened[3];
	for (uint64_t seed = 0; seed < SJ_COUNT(opened); seed++) {
		struct random_dwarf random;
		random_dwarf_init(&random, seed);
		opened[seed] = open_dso(put_dwarf(format("%" PRIu64, seed), random.program));
		random_dwarf_deinit(&random);
	}
	struct rng rng = {1};
	for (size_t i = 0; i < COUNT; i++) {
		addrs[i] = TEXT_ADDR + rng_below(&rng, TEXT_SIZE);
		dsos[i] = i && !rng_one_in(&rng, 9) ? dsos[i - 1] : opened[rng_below(&rng, 3)];
	}
	struct symjet_batch batch = {sizeof batch, COUNT, addrs, SYMJET_SPACE_OBJDUMP,
				     .dsos = dsos};
	struct symjet_lines *lines;
	OK(symjet_resolve_lines(engine, &batch, frames, chains));
	OK(symjet_lines_create(engine, &lines));
	for (size_t i = 0; i < COUNT; i++)
		chains[i] = rng_one_in(&rng, 9) ? chains[i] : (struct symjet_chain){.depth = 1};
	size_t named = 0;
	for (size_t i = 0; i < COUNT; i++) {
		struct symjet_level alone[8];
		size_t rows = SJ_MIN(COUNT - i, 6);
		OK(symjet_lines_get(lines, frames + i, chains + i, rows, false, levels));
		for (size_t row = i, first = 0; row < i + rows; first += chains[row++].depth) {
			OK(symjet_lines_get(lines, frames + row, chains + row, 1, true, alone));
			if (memcmp(alone, levels + first, chains[row].depth * sizeof *alone) != 0)
				cr_assert_fail("row %zu differs in the batch from %zu", row, i);
		}
		named += !chains[i].id && levels->function;
	}
	cr_expect_gt(named, COUNT / 10);
	symjet_lines_destroy(lines);
}

Test(dwarf, function_serves_where_there_is_no_symbol)
{
	uint32_t dso = open_dso(PUT_DWARF("a", .elf.symbols = (const struct elf_symbol[]){{0}}));
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR + 0x18), "(no-symbol)");
	EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR + 0x18), SAMPLE_DEEPEST);
	EXPECT_TEXT(CHAIN_AT(TEXT_OFFSET + 0x18, .space = SYMJET_SPACE_OFFSET, .dso = dso),
		    SAMPLE_DEEPEST);
}

Test(dwarf, alias_names_the_last_level)
{
	uint32_t dso = open_dso(
		PUT_DWARF("a", .elf.symbols = SYMBOLS(FUNC("alias", TEXT_ADDR + 0x100, 0x40))));
	EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR + 0x100), "alias /build/a.c:50:1");
}

Test(dwarf, another_mangled_name_is_no_alias_but_a_constructors_variant_is)
{
	const struct dwarf_unit *units = UNITS({SCOPES(FUNCTION("_ZN1aC2Ev", 0, 0x10, .line = 1)),
						ROWS_OF(ROW(0, 1, .line = 1), END(0x10))});
	uint32_t variant = open_dso(PUT_DWARF(
			 "a", units, .elf.symbols = SYMBOLS(FUNC("_ZN1aC1Ev", TEXT_ADDR, 0x10)))),
		 merged = open_dso(PUT_DWARF(
			 "b", units, .elf.symbols = SYMBOLS(FUNC("_ZN1bC2Ev", TEXT_ADDR, 0x10))));
	EXPECT_TEXT(chain_in_dso(variant, TEXT_ADDR), "_ZN1aC1Ev /build/a.c:1:0");
	EXPECT_TEXT(chain_in_dso(merged, TEXT_ADDR), "_ZN1bC2Ev ?:0:0");
}

Test(dwarf, alias_may_have_the_name_of_what_is_inlined)
{
	uint32_t dso =
		open_dso(PUT_DWARF("a", .elf.symbols = SYMBOLS(FUNC("middle", TEXT_ADDR, 0x40))));
	EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR), "middle /build/a.c:10:1");
}

// gold adds an offset to 0, so a discarded function's calls can land in live code.
Test(dwarf, discarded_code_names_nothing)
{
	static const uint64_t tombstones[] = {0, 1, UINT64_MAX - 1};
	for (size_t i = 0; i < SJ_COUNT(tombstones); i++) {
		uint64_t start = tombstones[i], end = start + 2 * TEXT_ADDR;
		uint32_t dso = open_dso(PUT_DWARF(
			format("%zu", i),
			.units = UNITS({SCOPES(FUNCTION("live", 0, 0x10, .line = 1),
					       {"dead", 0, {{start, end}}, .has_no_symbol = true},
					       CALL(1, "inlined", 0, 0x20, 1, .line = 8)),
					ROWS_OF({start, 1, .line = 7}, {end, .ends = true},
						ROW(0, 1, .line = 2), END(0x10))})));
		EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR), "live /build/a.c:2:0");
		EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR + 0x10), "? ?:0:0");
	}
}

Test(dwarf, function_that_gold_left_at_its_offset_names_nothing)
{
	uint32_t dso = open_dso(PUT_DWARF(
		"a", .units = UNITS({SCOPES(FUNCTION("live", 0, 0x20, .line = 1),
					    FUNCTION("dead", 8, 0x18, .has_no_symbol = true),
					    CALL(1, "inlined", 8, 0x18, 1, .line = 8)),
				     ROWS_OF({0, 1, .line = 7}, END(0x18), ROW(0, 1, .line = 2),
					     END(0x20))})));
	EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR + 0x10), "live /build/a.c:2:0");
}

Test(dwarf, call_ends_with_its_function)
{
	uint32_t dso = open_dso(
		PUT_DWARF("a", .units = UNITS({SCOPES(FUNCTION("next", 0x10, 0x20, .line = 5),
						      FUNCTION("f", 0, 0x10, .line = 1),
						      CALL(1, "g", 8, 0x18, 1, .line = 2)),
					       ROWS_OF(ROW(0, 1, .line = 3), END(0x20))})));
	EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR + 0xf), "g /build/a.c:3:0 < f /build/a.c:2:0");
	EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR + 0x10), "next /build/a.c:3:0");
}

#define UNIT_OF(name, number) \
	{ \
		SCOPES(FUNCTION(name, 0, 0x10, .line = (number))), \
			ROWS_OF(ROW(0, 1, .line = (number)), END(0x10)) \
	}

Test(dwarf, of_units_that_share_code_the_symbols_own_serves)
{
	static const char *const cases[][2] = {
		{"f", "f /build/a.c:1:0"}, {"g", "g /build/a.c:2:0"}, {"h", "h ?:0:0"}};
	for (size_t i = 0; i < SJ_COUNT(cases); i++) {
		const char *name = cases[i][0];
		uint32_t dso = open_dso(PUT_DWARF(
			name, .units = UNITS(UNIT_OF("f", 1), UNIT_OF("g", 2), UNIT_OF("f", 3)),
			.elf.symbols = SYMBOLS(FUNC(name, TEXT_ADDR, 0x10))));
		for (size_t pass = 0; pass < 2; pass++)
			EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR + 4), cases[i][1]);
	}
}

static uint32_t open_nest(size_t depth)
{
	struct dwarf_scope scopes[SYMJET_MAX_DEPTH + 2] = {0};
	for (unsigned i = 0; i < depth; i++)
		scopes[i] = (struct dwarf_scope)CALL(i, "f", 0, 0x10, 1, .line = i);
	return open_dso(
		PUT_DWARF(format("%zu", depth),
			  .units = UNITS({scopes, ROWS_OF(ROW(0, 1, .line = 1), END(0x10))})));
}

Test(dwarf, chain_may_be_as_deep_as_the_limit)
{
	enum {
		ROWS = 9
	};
	uint64_t addrs[ROWS];
	struct symjet_frame frames[ROWS];
	struct symjet_chain chains[ROWS];
	static struct symjet_level levels[ROWS * SYMJET_MAX_DEPTH];
	for (size_t i = 0; i < ROWS; i++)
		addrs[i] = TEXT_ADDR + i;
	struct symjet_batch batch = {sizeof batch, ROWS, addrs, SYMJET_SPACE_OBJDUMP,
				     .dso = open_nest(SYMJET_MAX_DEPTH)};
	struct symjet_lines *lines;
	OK(symjet_resolve_lines(engine, &batch, frames, chains));
	OK(symjet_lines_create(engine, &lines));
	OK(symjet_lines_get(lines, frames, chains, ROWS, false, levels));
	for (size_t i = 0; i < SJ_COUNT(levels); i++)
		cr_assert_eq(levels[i].line,
			     i % SYMJET_MAX_DEPTH ? SYMJET_MAX_DEPTH - i % SYMJET_MAX_DEPTH : 1);
	symjet_lines_destroy(lines);

	uint32_t dso = open_nest(SYMJET_MAX_DEPTH + 1);
	EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR), "f ?:0:0");
	EXPECT_MENTION(line_info_of(dso).problem, "more than 255 functions");
}

static uint32_t open_damaged(const struct dwarf_program *program, struct dwarf_sections sections)
{
	struct blob file = dwarf_elf(program, sections);
	RESTART(0);
	file_write("a", "w", file.bytes, file.size);
	free(file.bytes);
	return open_dso(path_of("a"));
}

Test(dwarf, damage_costs_only_its_units_lines)
{
	static const struct {
		enum dwarf_section section;
		size_t offset, size;
		int byte;
	} damages[] = {
		{DEBUG_INFO, 0, 4, 0x7f},  // a length past the end
		{DEBUG_INFO, 0, 1, 0x30},  // one that is too short
		{DEBUG_INFO, 4, 2, 0x77},  // the version
		{DEBUG_INFO, 12, 1, 0x55}, // the root's code
		{DEBUG_INFO, 28, 20, 0x66}, {DEBUG_INFO, 28, 20, 0},
		{DEBUG_LINE, 0, 4, 0x7f},   {DEBUG_LINE, 4, 30, 0},
	};
	for (size_t i = 0; i < 2 * SJ_COUNT(damages); i++) {
		const struct dwarf_program program = {dwarf_sample, .has_aranges = i % 2};
		struct dwarf_sections sections = dwarf_encode(&program);
		enum dwarf_section section = damages[i / 2].section;
		size_t start =
			*(section == DEBUG_INFO ? sections.info_offsets : sections.line_offsets);
		memset(sections.of[section].bytes + start + damages[i / 2].offset,
		       damages[i / 2].byte, damages[i / 2].size);
		uint32_t dso = open_damaged(&program, sections);
		EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR + 0x18), "outer ?:0:0");
		EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR + 0x100), SAMPLE_OTHER);
		EXPECT_MENTION(line_info_of(dso).problem, "damaged");
	}
}

Test(dwarf, damaged_aranges_cost_nothing)
{
	const struct dwarf_program program = {dwarf_sample, .has_aranges = true};
	struct dwarf_sections sections = dwarf_encode(&program);
	memset(sections.of[DEBUG_ARANGES].bytes, 0x55, 8);
	uint32_t dso = open_damaged(&program, sections);
	EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR + 0x18), SAMPLE_DEEPEST);
	EXPECT_TEXT(line_info_of(dso).problem, "");
}

// Every call has the same name, of 512 KiB, in an entry of its own.
Test(dwarf, shared_data_cannot_make_a_small_file_much_work)
{
	enum {
		CALLS = 1000,
		LENGTH = 512 << 10
	};
	static struct dwarf_scope scopes[CALLS + 2];
	for (size_t i = 0; i <= CALLS; i++)
		scopes[i] = (struct dwarf_scope)CALL(i > 0, "", 0, 0x10, 1, .line = 1);
	scopes->name = "f";
	const struct dwarf_program program = {.units = UNITS({scopes, ROWS_OF(END(0))})};
	struct dwarf_sections sections = dwarf_encode(&program);
	struct blob *names = &sections.of[DEBUG_STR];
	blob_append(names, NULL, LENGTH);
	memset(names->bytes, 'x', names->size - 1);
	uint32_t dso = open_damaged(&program, sections);
	EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR), "f ?:0:0");
	EXPECT_MENTION(line_info_of(dso).problem, "share their data too often");
}
