#include "support/random_table.h"

#include <stdio.h>
#include <string.h>

#define GIB ((uint64_t)1 << 30)

static bool is_sized(const struct sj_symbol *symbol)
{
	return symbol->flags & SJ_SYMBOL_SIZED;
}

// Only the combinations that an ELF file can state.
static uint16_t random_flags(struct rng *rng, bool may_lack_size, bool is_kernel)
{
	static const uint16_t bindings[] = {SJ_SYMBOL_STRONG, SJ_SYMBOL_GLOBAL,
					    SJ_SYMBOL_STRONG | SJ_SYMBOL_GLOBAL};
	static const uint16_t kinds[] = {SJ_SYMBOL_CODE, SJ_SYMBOL_TYPED,
					 SJ_SYMBOL_CODE | SJ_SYMBOL_TYPED,
					 SJ_SYMBOL_CODE | SJ_SYMBOL_TYPED};
	uint16_t flags = bindings[rng_below(rng, SJ_COUNT(bindings))];
	flags |= kinds[rng_below(rng, SJ_COUNT(kinds))];
	if (is_kernel && rng_one_in(rng, 2))
		flags &= ~SJ_SYMBOL_TYPED;
	if (is_kernel && !(flags & SJ_SYMBOL_TYPED))
		flags |= SJ_SYMBOL_CODE | SJ_SYMBOL_YIELDS;
	return flags | (may_lack_size && rng_one_in(rng, 4) ? 0 : SJ_SYMBOL_SIZED);
}

// Sets `start`, counted from the base, and `size`.
static void place(struct sj_symbol *symbol, size_t index, enum shape shape, uint64_t extent,
		  struct rng *rng)
{
	symbol->start = rng_below(rng, extent);
	symbol->size = 1 + rng_below(rng, 64);
	if (shape == SHAPE_ORDINARY) {
		symbol->start = 64 * index;
	} else if (shape == SHAPE_CROWDED && index > 2) {
		symbol->start = extent / 2 + 2 * index;
		symbol->size = 1 + rng_below(rng, 2);
	} else if (shape == SHAPE_WIDE && index) {
		// Around multiples of 4 GiB, where 32-bit distances wrap.
		symbol->start = rng_below(rng, 4) * 4 * GIB;
		symbol->start += rng_below(rng, 64) - (symbol->start ? 32 : 0);
		symbol->start += rng_one_in(rng, 4) ? rng_below(rng, GIB) : 0;
		symbol->size = 1 + rng_below(rng, rng_one_in(rng, 16) ? 9 * GIB : 8);
	} else if (shape == SHAPE_WIDE) {
		symbol->start = 0;
	} else if (shape == SHAPE_TOP && !index) {
		symbol->start = extent - symbol->size;
	} else if (shape == SHAPE_TANGLED) {
		symbol->start &= ~(uint64_t)15;
		symbol->size = 8 * (1 + rng_below(rng, rng_one_in(rng, 16) ? 64 : 3));
	}
}

void random_table_init(struct random_table *table, enum shape shape, struct rng *rng)
{
	static const uint64_t extents[SHAPE_COUNT] = {
		[SHAPE_EMPTY] = 0x1000, [SHAPE_SINGLE] = 0x100,  [SHAPE_ORDINARY] = 0x4000,
		[SHAPE_CROWDED] = GIB,  [SHAPE_TANGLED] = 0x800, [SHAPE_WIDE] = 16 * GIB,
		[SHAPE_TOP] = 0x1000};
	table->extent = extents[shape];
	table->base = shape == SHAPE_TOP ? -table->extent : rng_below(rng, 3) * 0x7fff1000;
	table->is_kernel = rng_one_in(rng, 2);
	table->count = shape <= SHAPE_SINGLE ? shape == SHAPE_SINGLE
					     : 2 + rng_below(rng, RANDOM_TABLE_MAX - 1);
	for (size_t i = 0; i < table->count; i++) {
		struct sj_symbol *symbol = &table->symbols[i];
		*symbol = (struct sj_symbol){
			.name = table->names[i],
			.flags = random_flags(rng, shape != SHAPE_ORDINARY, table->is_kernel)};
		symbol->length = (uint32_t)sprintf(table->names[i], "%.*sf%u",
						   (int)rng_below(rng, 3), "__", (unsigned)i);
		place(symbol, i, shape, table->extent, rng);
		if (!is_sized(symbol) || symbol->size > table->extent - symbol->start)
			symbol->size = table->extent - symbol->start;
		symbol->start += table->base;
	}
}

uint64_t random_table_addr(const struct random_table *table, struct rng *rng)
{
	if (rng_one_in(rng, 64))
		return rng_below(rng, 4) - 2;
	if (!table->count || rng_one_in(rng, 16))
		return table->base - 8 + rng_below(rng, table->extent + 16);
	const struct sj_symbol *symbol = &table->symbols[rng_below(rng, table->count)];
	if (rng_one_in(rng, 3))
		return symbol->start + rng_below(rng, symbol->size);
	uint64_t edge = symbol->start + (rng_one_in(rng, 2) ? symbol->size : 0);
	return edge + rng_below(rng, 3) - 1;
}

static bool is_better_alias(const struct sj_symbol *a, const struct sj_symbol *b)
{
	static const unsigned virtues[] = {SJ_SYMBOL_TYPED, SJ_SYMBOL_STRONG, SJ_SYMBOL_GLOBAL};
	for (size_t i = 0; i < SJ_COUNT(virtues); i++)
		if ((a->flags ^ b->flags) & virtues[i])
			return a->flags & virtues[i];
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return strspn(a->name, "_") < strspn(b->name, "_");
	return a->length != b->length ? a->length > b->length : strcmp(a->name, b->name) < 0;
}

static bool is_further_in(const struct sj_symbol *a, const struct sj_symbol *b)
{
	if (a->start != b->start)
		return a->start > b->start;
	return a->size != b->size ? a->size < b->size : is_better_alias(a, b);
}

static bool covers(const struct sj_symbol *symbol, uint64_t addr)
{
	return addr >= symbol->start && addr - symbol->start < symbol->size;
}

static const struct sj_symbol *innermost(const struct random_table *table, uint64_t addr,
					 bool sized)
{
	const struct sj_symbol *best = NULL;
	for (const struct sj_symbol *at = table->symbols; at < table->symbols + table->count; at++)
		if (is_sized(at) == sized && covers(at, addr) && (!best || is_further_in(at, best)))
			best = at;
	return best;
}

// Whether `other` keeps a label from naming an address after it.
static bool hides(const struct sj_symbol *other, const struct sj_symbol *label, uint64_t addr)
{
	if (other->start > label->start)
		return other->start <= addr;
	return is_sized(other) && covers(other, label->start) &&
	       (other->start == label->start || !(other->flags & SJ_SYMBOL_YIELDS));
}

const struct sj_symbol *random_table_scan(const struct random_table *table, uint64_t addr)
{
	const struct sj_symbol *sized = innermost(table, addr, true);
	const struct sj_symbol *label = innermost(table, addr, false);
	for (size_t i = 0; label && i < table->count; i++)
		if (hides(&table->symbols[i], label, addr))
			return sized;
	// A label inside a sized symbol belongs to it, and does not name the gap after it.
	if (!label || (!sized && innermost(table, label->start, true)))
		return sized;
	return label;
}

bool random_table_yields_at(const struct random_table *table, uint64_t addr)
{
	const struct sj_symbol *sized = table->is_kernel ? innermost(table, addr, true) : NULL;
	return sized && sized->flags & SJ_SYMBOL_YIELDS && random_table_scan(table, addr) != sized;
}
