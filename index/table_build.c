// Lays settled spans out as a table.
#include <string.h>

#include "base/limits.h"
#include "index/settle.h"
#include "index/table.h"

// The greatest distance in a zone. One more is the padding, above every key.
#define MAX_DISTANCE (UINT32_MAX - 1)

struct builder {
	struct sj_table *table;
	const struct sj_symbol *symbols;
	sj_spans spans;
	size_t hot_first, hot_end; // spans
};

static bool is_code(const struct builder *builder, size_t span)
{
	return builder->symbols[builder->spans.at[span].symbol].flags & SJ_SYMBOL_CODE;
}

// The hot zone is the 4 GiB stretch with the most code, cut to that code: data
// would only make the buckets coarser.
static void choose_hot_zone(struct builder *builder)
{
	const struct sj_span *spans = builder->spans.at;
	size_t most = 0, first = 0, count = 0;
	for (size_t i = 0; i < builder->spans.count; i++) {
		if (!is_code(builder, i))
			continue;
		if (!count || spans[i].start - spans[first].start >= MAX_DISTANCE) {
			first = i;
			count = 0;
		}
		if (++count > most) {
			most = count;
			builder->hot_first = first;
			builder->hot_end = i + 1;
		}
	}
}

// Only the hot zone is padded.
static uint32_t range_of(const struct builder *builder, size_t span)
{
	return (uint32_t)(span < builder->hot_end ? span : span + SJ_WINDOW);
}

static bool add_range(struct builder *builder, size_t index)
{
	struct sj_table *table = builder->table;
	const struct sj_span *span = &builder->spans.at[index];
	uint32_t range = range_of(builder, index);
	if (!index || index == builder->hot_first || index == builder->hot_end ||
	    span->start - table->zones.at[table->zones.count - 1].base >= MAX_DISTANCE)
		if (!sj_vec_push(&table->zones, (struct sj_zone){span->start, range, 0}))
			return false;
	struct sj_zone *zone = &table->zones.at[table->zones.count - 1];
	zone->count++;
	table->ranges[range].start = table->ranges[range].end =
		(uint32_t)(span->start - zone->base);

	uint64_t symbol_start = builder->symbols[span->symbol].start;
	if (span->start != symbol_start || span->last - zone->base >= MAX_DISTANCE)
		return sj_vec_push(&table->pieces,
				   (struct sj_piece){symbol_start, span->last, range,
						     range_of(builder, span->origin)});
	table->ranges[range].end = (uint32_t)(span->last - zone->base + 1);
	return true;
}

static enum symjet_result add_names(struct builder *builder)
{
	struct sj_table *table = builder->table;
	const struct sj_span *spans = builder->spans.at;
	for (size_t i = 0; i < builder->spans.count; i++)
		if (spans[i].origin == i) {
			table->name_bytes += builder->symbols[spans[i].symbol].length + 1;
			table->symbol_count++;
		}
	if (table->name_bytes > SJ_MAX_NAME_BYTES)
		return sj_fail(SYMJET_TOO_LARGE, "names exceed %zu MiB",
			       SJ_MAX_NAME_BYTES / SJ_MIB);
	SJ_TRY_ALLOC(table->names = malloc(table->name_bytes + 1));

	uint32_t used = 0, range = 0;
	for (size_t i = 0; i < builder->spans.count; i++) {
		while (range <= range_of(builder, i))
			table->name_offsets[range++] = used;
		__builtin_prefetch(
			builder->symbols[spans[SJ_MIN(i + 16, builder->spans.count - 1)].symbol]
				.name);
		if (spans[i].origin != i)
			continue;
		const struct sj_symbol *symbol = &builder->symbols[spans[i].symbol];
		memcpy(table->names + used, symbol->name, symbol->length);
		used += symbol->length;
		table->names[used++] = '\0';
	}
	while (range <= table->range_count)
		table->name_offsets[range++] = used;
	return SYMJET_OK;
}

// Between one and two buckets for each range.
static bool add_buckets(struct builder *builder)
{
	struct sj_table *table = builder->table;
	const struct sj_span *first = &builder->spans.at[builder->hot_first];
	uint32_t count = (uint32_t)(builder->hot_end - builder->hot_first);
	table->hot = (struct sj_zone){first->start, (uint32_t)builder->hot_first, count};
	table->hot_span =
		(uint32_t)SJ_MIN(first[count - 1].last - first->start, MAX_DISTANCE - 1) + 1;
	while ((table->hot_span - 1) >> table->shift >= 2 * count)
		table->shift++;

	size_t buckets = ((table->hot_span - 1) >> table->shift) + (size_t)2;
	table->buckets = sj_zeroed_lines(buckets * sizeof *table->buckets);
	if (!table->buckets)
		return false;
	table->bytes += buckets * sizeof *table->buckets;
	// Mark the first bucket at or after each start, then carry marks forward.
	const struct sj_extent *ranges = table->ranges + table->hot.first;
	uint64_t round_up = ((uint64_t)1 << table->shift) - 1;
	for (uint32_t range = 0; range < count; range++)
		table->buckets[(ranges[range].start + round_up) >> table->shift] = range;
	for (size_t i = 1; i < buckets; i++)
		table->buckets[i] = SJ_MAX(table->buckets[i], table->buckets[i - 1]);
	return true;
}

static enum symjet_result lay_out(struct builder *builder)
{
	struct sj_table *table = builder->table;
	size_t count = builder->spans.count, ranges = count + SJ_WINDOW;
	choose_hot_zone(builder);
	table->range_count = (uint32_t)ranges;
	table->bytes = ranges * sizeof *table->ranges + (ranges + 1) * sizeof *table->name_offsets;
	SJ_TRY_ALLOC(table->ranges = malloc(table->bytes));
	table->name_offsets = (uint32_t *)(table->ranges + ranges);
	for (size_t i = 0; i < SJ_WINDOW; i++)
		table->ranges[builder->hot_end + i] = (struct sj_extent)SJ_PADDING;

	for (size_t i = 0; i < count; i++)
		SJ_TRY_ALLOC(add_range(builder, i));
	SJ_TRY(add_names(builder));
	SJ_TRY_ALLOC(!builder->hot_end || add_buckets(builder));
	if (count) {
		table->first_addr = builder->spans.at[0].start;
		table->last_addr = builder->spans.at[count - 1].last;
	}
	table->bytes += table->name_bytes + table->zones.capacity * sizeof *table->zones.at +
			table->pieces.capacity * sizeof *table->pieces.at;
	return SYMJET_OK;
}

enum symjet_result sj_table_init(struct sj_table *table, const struct sj_symbol *symbols,
				 size_t count)
{
	*table = (struct sj_table){0};
	if (count > SJ_MAX_SYMBOLS)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu symbols", SJ_MAX_SYMBOLS);
	struct builder builder = {.table = table, .symbols = symbols};
	enum symjet_result result =
		sj_settle(symbols, count, &builder.spans) ? lay_out(&builder) : sj_no_memory();
	free(builder.spans.at);
	return result;
}
