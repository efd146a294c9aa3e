#include "index/table.h"

struct sj_table sj_table_of_block(struct sj_table_header *block)
{
	char *base = (char *)block;
	return (struct sj_table){
		.block = block,
		.ranges = (void *)(base + block->ranges.offset),
		.name_offsets = (void *)(base + block->name_offsets.offset),
		.names = base + block->names.offset,
		.range_count = (uint32_t)block->ranges.count,
		.symbol_count = (uint32_t)block->symbol_count,
		.zones = {(void *)(base + block->zones.offset), block->zones.count},
		.pieces = {(void *)(base + block->pieces.offset), block->pieces.count},
		.hot = block->hot,
		.hot_span = block->hot_span,
		.shift = block->shift,
		.buckets = block->buckets.count ? (void *)(base + block->buckets.offset) : NULL,
		.first_addr = block->first_addr,
		.last_addr = block->last_addr,
		.bytes = block->bytes,
		.name_bytes = block->names.count,
	};
}

void sj_table_deinit(struct sj_table *table)
{
	sj_large_free(table->block);
	*table = (struct sj_table){0};
}

static int compare_piece(const void *range, const void *piece)
{
	return SJ_ORDER(*(const uint32_t *)range, ((const struct sj_piece *)piece)->range);
}

// The piece behind an empty range.
static const struct sj_piece *piece_of(const struct sj_table *table, uint32_t range)
{
	return bsearch(&range, table->pieces.at, table->pieces.count, sizeof *table->pieces.at,
		       compare_piece);
}

// The last zone that begins at or before `key`: an address, or with `by_range` a range number.
static const struct sj_zone *zone_of(const struct sj_table *table, uint64_t key, bool by_range)
{
	const struct sj_zone *zone = table->zones.at;
	for (size_t count = table->zones.count; count > 1; count -= count / 2)
		if ((by_range ? zone[count / 2].first : zone[count / 2].base) <= key)
			zone += count / 2;
	return zone;
}

// Finds the last range that starts at or before `addr`, and where it ends.
static inline bool find_floor(const struct sj_table *table, uint64_t addr, struct sj_hit *hit,
			      uint64_t *last)
{
	if (!table->symbol_count || addr < table->first_addr)
		return false;
	const struct sj_zone *zone = zone_of(table, addr, false);
	uint32_t key = (uint32_t)SJ_MIN(addr - zone->base, UINT32_MAX);
	uint32_t first = zone->first, count = zone->count;
	if (first == table->hot.first && key < table->hot_span) {
		const uint32_t *bucket = &table->buckets[key >> table->shift];
		first += bucket[0];
		count = bucket[1] - bucket[0] + 1;
	}
	uint32_t range = first + sj_extents_floor(table->ranges + first, count, key);
	if (table->ranges[range].start != table->ranges[range].end) {
		*hit = (struct sj_hit){range, zone->base + table->ranges[range].start};
		*last = zone->base + table->ranges[range].end - 1;
		return true;
	}
	const struct sj_piece *piece = piece_of(table, range);
	*hit = (struct sj_hit){piece->symbol, piece->symbol_start};
	*last = piece->last;
	return true;
}

bool sj_table_find(const struct sj_table *table, uint64_t addr, struct sj_hit *hit)
{
	uint64_t last;
	return find_floor(table, addr, hit, &last) && addr <= last;
}

struct sj_span sj_table_span(const struct sj_table *table, uint32_t index)
{
	uint32_t hot_end = table->hot.first + table->hot.count,
		 range = sj_range_of_span(index, hot_end);
	uint64_t base = zone_of(table, range, true)->base;
	struct sj_extent extent = table->ranges[range];
	if (extent.start != extent.end)
		return (struct sj_span){base + extent.start, base + extent.end - 1, range, index};
	const struct sj_piece *piece = piece_of(table, range);
	return (struct sj_span){base + extent.start, piece->last, piece->symbol,
				sj_span_of_range(piece->symbol, hot_end)};
}

bool sj_table_overlaps(const struct sj_table *table, uint64_t first, uint64_t last)
{
	struct sj_hit hit;
	uint64_t reached;
	return find_floor(table, last, &hit, &reached) && reached >= first;
}

bool sj_table_symbol(const struct sj_table *table, uint32_t symbol, struct symjet_symbol *out)
{
	if (symbol >= table->range_count || !sj_table_name(table, symbol, out))
		return false;
	const struct sj_extent *range = &table->ranges[symbol];
	out->objdump_addr = range->start == range->end
				    ? piece_of(table, symbol)->symbol_start
				    : zone_of(table, symbol, true)->base + range->start;
	return true;
}
