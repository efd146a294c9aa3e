#include "support/random_dwarf.h"

#include <string.h>

#include "support/require.h"

enum {
	DEEPEST = 6
};

static const char *random_name(struct rng *rng)
{
	static const char *const names[] = {"a", "bb", "ccc", "dddd", "e", "ff", "ggg", "h"};
	return names[rng_below(rng, SJ_COUNT(names))];
}

// Calls lie in their caller, and apart. Some are in two parts, around a stretch of the caller.
static void add_calls(struct random_dwarf *random, size_t unit, unsigned depth,
		      const uint64_t *range, struct rng *rng)
{
	for (uint64_t at = range[0]; depth < DEEPEST && at < range[1] && !rng_one_in(rng, 4);) {
		struct dwarf_scope call = {random_name(rng), depth,
					   .file = 1 + (uint32_t)rng_below(rng, 3),
					   .line = 1 + (uint32_t)rng_below(rng, 99999),
					   .column = (uint32_t)rng_below(rng, 200)};
		for (size_t i = 0; i < 2 && at < range[1] && (!i || rng_one_in(rng, 3)); i++) {
			call.ranges[i][0] = at + rng_below(rng, (range[1] - at + 3) / 4);
			at = call.ranges[i][1] = call.ranges[i][0] + 1 +
						 rng_below(rng, range[1] - call.ranges[i][0]);
		}
		REQUIRE(sj_vec_push(&random->scopes[unit], call));
		add_calls(random, unit, depth + 1, call.ranges[0], rng);
	}
}

// From one row for every byte, which fills the buckets, to few. Some share an address.
static void add_rows(struct random_dwarf *random, size_t unit, const uint64_t *range,
		     struct rng *rng)
{
	uint64_t longest = 1 + rng_below(rng, rng_one_in(rng, 2) ? 2 : 40);
	struct dwarf_row row = {range[0], .line = 100};
	for (; row.addr < range[1]; row.addr += rng_below(rng, longest + 1)) {
		row.file = 1 + (uint32_t)rng_below(rng, 3);
		row.line = rng_one_in(rng, 4) ? (uint32_t)rng_below(rng, 300)
					      : row.line + (uint32_t)rng_below(rng, 9);
		row.column = row.line ? (uint32_t)rng_below(rng, 3) : 0;
		REQUIRE(sj_vec_push(&random->rows[unit], row));
	}
	REQUIRE(sj_vec_push(&random->rows[unit], (struct dwarf_row){range[1], .ends = true}));
}

static uint64_t add_function(struct random_dwarf *random, uint64_t at, struct rng *rng)
{
	size_t unit = rng_below(rng, RANDOM_UNITS), parts = rng_one_in(rng, 4) ? 2 : 1;
	struct dwarf_scope function = {random_name(rng), .line = 1,
				       .has_no_symbol = rng_one_in(rng, 6)};
	for (size_t i = 0; i < parts; i++) {
		function.ranges[i][0] = at + (rng_one_in(rng, 2) ? rng_below(rng, 9) : 0);
		at = function.ranges[i][1] = function.ranges[i][0] + 1 + rng_below(rng, 120);
	}
	REQUIRE(sj_vec_push(&random->scopes[unit], function));
	for (size_t i = 0; i < parts; i++) {
		add_calls(random, unit, 1, function.ranges[i], rng);
		if (!rng_one_in(rng, 12))
			add_rows(random, unit, function.ranges[i], rng);
	}
	return at;
}

void random_dwarf_init(struct random_dwarf *random, uint64_t seed)
{
	struct rng rng = {seed};
	*random = (struct random_dwarf){.program = {.units = random->units}};
	struct dwarf_program *program = &random->program;
	program->version = 2 + seed % 4;
	program->is_dwarf64 = program->version > 2 && rng_one_in(&rng, 2);
	program->has_aranges = rng_one_in(&rng, 2);
	program->shares_origins = rng_one_in(&rng, 2);
	program->elf.is_32_bit = rng_one_in(&rng, 2);
	program->elf.is_big_endian = rng_one_in(&rng, 2);
	for (uint64_t at = TEXT_ADDR; at < TEXT_ADDR + TEXT_SIZE - 260;)
		at = add_function(random, at, &rng);
	for (size_t unit = 0; unit < RANDOM_UNITS; unit++) {
		REQUIRE(sj_vec_push(&random->scopes[unit], (struct dwarf_scope){0}) &&
			sj_vec_push(&random->rows[unit], (struct dwarf_row){0}));
		random->units[unit] =
			(struct dwarf_unit){random->scopes[unit].at, random->rows[unit].at};
	}
}

void random_dwarf_deinit(struct random_dwarf *random)
{
	for (size_t unit = 0; unit < RANDOM_UNITS; unit++) {
		free(random->scopes[unit].at);
		free(random->rows[unit].at);
	}
}

static bool covers(const struct dwarf_scope *scope, uint64_t addr)
{
	bool does = false;
	for (size_t i = 0; i < SJ_COUNT(scope->ranges); i++)
		does |= addr >= scope->ranges[i][0] && addr < scope->ranges[i][1];
	return does;
}

// The scopes at an address, outermost first, and its row.
struct place {
	const struct dwarf_scope *scopes[DEEPEST];
	size_t depth;
	struct dwarf_row row;
};

static struct place place_of(const struct dwarf_program *program, uint64_t addr)
{
	struct place place = {0};
	for (const struct dwarf_unit *unit = program->units; unit->scopes; unit++) {
		for (const struct dwarf_scope *scope = unit->scopes; scope->name; scope++)
			if (covers(scope, addr))
				place.scopes[place.depth++] = scope;
		for (const struct dwarf_row *row = unit->rows; row->file || row->ends; row++)
			if (!row->ends && row->addr <= addr && addr < row[1].addr)
				place.row = *row;
	}
	return place;
}

static bool has_symbol(struct place place)
{
	return place.depth && !place.scopes[0]->has_no_symbol;
}

static struct symjet_level level_of(const char *function, uint32_t number, uint32_t line,
				    uint32_t column)
{
	const char *file = dwarf_files[number];
	return (struct symjet_level){function,
				     file,
				     function ? (uint32_t)strlen(function) : 0,
				     file ? (uint32_t)strlen(file) : 0,
				     line,
				     column};
}

void expected_chain(const struct dwarf_program *program, uint64_t addr, bool is_return,
		    char text[CHAIN_TEXT_MAX])
{
	struct place place = place_of(program, addr), before = place_of(program, addr - 1);
	// The byte before a return address, unless only the address itself has a symbol.
	if (is_return && (has_symbol(before) || !has_symbol(place)))
		place = before;
	struct symjet_level levels[DEEPEST] = {0};
	for (size_t i = 0; i < place.depth; i++) {
		const struct dwarf_scope *const *scope = &place.scopes[place.depth - 1 - i];
		levels[i] = i ? level_of((*scope)->name, scope[1]->file, scope[1]->line,
					 scope[1]->column)
			      : level_of((*scope)->name, place.row.file, place.row.line,
					 place.row.column);
	}
	levels_text(levels, SJ_MAX(place.depth, 1), text);
}
