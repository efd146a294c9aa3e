// Lays settled spans out as a table: measures its arrays, then fills one block.
#include <string.h>

#include "base/limits.h"
#include "index/table.h"

// The greatest distance in a zone. UINT32_MAX itself is the padding, above every key.
#define MAX_DISTANCE (UINT32_MAX - 1)

// Symbols are not in the order of their spans, so each is fetched this many spans early.
#define AHEAD ((size_t)16)

_Static_assert(sizeof(struct sj_table_header) == 152 && sizeof(struct sj_zone) == 16 &&
		       sizeof(struct sj_piece) == 24,
	       "a block has no padding, which would be left undefined");

struct builder {
	const struct sj_symbol *symbols;
	sj_spans spans;            // borrowed
	size_t hot_first, hot_end; // indexes into `spans`
	SJ_VEC(struct sj_zone) zones;
	SJ_VEC(struct sj_piece) pieces;
	struct sj_table_header header;
};

static void builder_deinit(struct builder *builder)
{
	free(builder->zones.at);
	free(builder->pieces.at);
}

static bool is_code(const struct builder *builder, size_t span)
{
	return builder->symbols[builder->spans.at[span].symbol].flags & SJ_SYMBOL_CODE;
}

// The hot zone is the 4 GiB stretch with the most code, cut to that code: data
// would only make the buckets coarser.
static void choose_hot_zone(struct builder *builder)
{
	const struct sj_span *spans = builder->spans.at;
	// Mostly one stretch has all the code.
	size_t first = 0, end = builder->spans.count;
	while (first < end && !is_code(builder, first))
		first++;
	while (first < end && !is_code(builder, end - 1))
		end--;
	if (first < end && spans[end - 1].start - spans[first].start < MAX_DISTANCE) {
		builder->hot_first = first;
		builder->hot_end = end;
		return;
	}
	for (size_t i = first, most = 0, count = 0; i < end; i++) {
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

static uint32_t range_of(const struct builder *builder, size_t span)
{
	return sj_range_of_span(span, builder->hot_end);
}

// The zone that starts at span `first` ends with the hot zone's edge, or after 4 GiB.
static size_t zone_end(const struct builder *builder, size_t first)
{
	size_t end = first < builder->hot_first ? builder->hot_first
		     : first < builder->hot_end ? builder->hot_end
						: builder->spans.count;
	const struct sj_span *spans = builder->spans.at + first;
	uint64_t last = spans->start + SJ_MIN(MAX_DISTANCE - 1, UINT64_MAX - spans->start);
	return first + SJ_RANK(spans, end - first, start, last);
}

// Adds a zone and its names, and a piece for each span that two distances cannot describe.
static bool measure_zone(struct builder *builder, size_t first, size_t end)
{
	const struct sj_symbol *symbols = builder->symbols;
	const struct sj_span *spans = builder->spans.at;
	uint64_t base = spans[first].start, name_bytes = 0, named = 0;
	for (size_t i = first; i < end; i++) {
		const struct sj_span *span = &spans[i];
		const struct sj_symbol *symbol = &symbols[span->symbol];
		if (span->origin == i) {
			name_bytes += symbol->length;
			named++;
		}
		if (span->start == symbol->start && span->last - base < MAX_DISTANCE)
			continue;
		struct sj_piece piece = {symbol->start, span->last, range_of(builder, i),
					 range_of(builder, span->origin)};
		if (!sj_vec_push(&builder->pieces, piece))
			return false;
	}
	builder->header.names.count += name_bytes + named;
	builder->header.symbol_count += named;
	struct sj_zone zone = {base, range_of(builder, first), (uint32_t)(end - first)};
	return sj_vec_push(&builder->zones, zone);
}

// Between one and two buckets for each range.
static void measure_buckets(struct builder *builder)
{
	struct sj_table_header *header = &builder->header;
	const struct sj_span *first = &builder->spans.at[builder->hot_first];
	uint32_t count = (uint32_t)(builder->hot_end - builder->hot_first);
	header->hot = (struct sj_zone){first->start, (uint32_t)builder->hot_first, count};
	header->hot_span =
		(uint32_t)SJ_MIN(first[count - 1].last - first->start, MAX_DISTANCE - 1) + 1;
	while ((header->hot_span - 1) >> header->shift >= 2 * count)
		header->shift++;
	header->buckets.count = ((header->hot_span - 1) >> header->shift) + (uint64_t)2;
}

static struct sj_table_array append(struct sj_table_header *header, size_t count, size_t item_size)
{
	struct sj_table_array array = {header->bytes, count};
	header->bytes += count * item_size;
	return array;
}

static enum symjet_result measure(struct builder *builder)
{
	struct sj_table_header *header = &builder->header;
	size_t count = builder->spans.count;
	for (size_t first = 0, end; first < count; first = end) {
		end = zone_end(builder, first);
		SJ_TRY_ALLOC(measure_zone(builder, first, end));
	}
	if (header->names.count > SJ_MAX_NAME_BYTES)
		return sj_fail(SYMJET_TOO_LARGE, "names exceed %zu MiB",
			       SJ_MAX_NAME_BYTES / SJ_MIB);
	if (builder->hot_end)
		measure_buckets(builder);
	if (count) {
		header->first_addr = builder->spans.at[0].start;
		header->last_addr = builder->spans.at[count - 1].last;
	}
	header->bytes = sizeof *header;
	header->zones = append(header, builder->zones.count, sizeof(struct sj_zone));
	header->pieces = append(header, builder->pieces.count, sizeof(struct sj_piece));
	header->ranges = append(header, count + SJ_WINDOW, sizeof(struct sj_extent));
	header->buckets = append(header, header->buckets.count, sizeof(uint32_t));
	header->name_offsets = append(header, header->ranges.count + 1, sizeof(uint32_t));
	header->names = append(header, header->names.count, 1);
	return SYMJET_OK;
}

static void fill_ranges(const struct builder *builder, struct sj_table *table)
{
	const struct sj_span *span = builder->spans.at;
	for (size_t i = 0; i < builder->zones.count; i++) {
		struct sj_zone zone = table->zones.at[i] = builder->zones.at[i];
		for (uint32_t range = zone.first; range < zone.first + zone.count; range++, span++)
			table->ranges[range] =
				(struct sj_extent){(uint32_t)(span->start - zone.base),
						   (uint32_t)(span->last - zone.base + 1)};
	}
	for (size_t i = 0; i < builder->pieces.count; i++) {
		struct sj_piece piece = table->pieces.at[i] = builder->pieces.at[i];
		table->ranges[piece.range].end = table->ranges[piece.range].start;
	}
	for (size_t i = 0; i < SJ_WINDOW; i++)
		table->ranges[builder->hot_end + i] = (struct sj_extent)SJ_PADDING;
}

// memcpy() branches on the length, which the CPU cannot guess. So most names are copied as six
// words, of which the last ones overlap.
static void copy_name(char *to, const char *name, size_t length)
{
	const size_t word = sizeof(uint64_t), most = 6 * word;
	if (length < word || length > most) {
		memcpy(to, name, length);
		return;
	}
	for (size_t at = 0; at < most; at += word) {
		size_t from = SJ_MIN(at, length - word);
		memcpy(to + from, name + from, word);
	}
}

static void fill_names(const struct builder *builder, const struct sj_table *table)
{
	const struct sj_symbol *symbols = builder->symbols;
	const struct sj_span *spans = builder->spans.at;
	size_t count = builder->spans.count, hot_end = builder->hot_end;
	uint32_t *offsets = table->name_offsets, used = 0;
	char *names = table->names;
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * AHEAD < count) {
			__builtin_prefetch(&symbols[spans[i + 2 * AHEAD].symbol].name);
			__builtin_prefetch(symbols[spans[i + AHEAD].symbol].name);
		}
		offsets[sj_range_of_span(i, hot_end)] = used;
		if (spans[i].origin != i)
			continue;
		struct sj_symbol symbol = symbols[spans[i].symbol];
		copy_name(names + used, symbol.name, symbol.length);
		used += symbol.length;
		names[used++] = '\0';
	}
	offsets[count + SJ_WINDOW] = used;
	// The padding has no names.
	for (size_t i = 0; i < SJ_WINDOW; i++)
		offsets[hot_end + i] = offsets[hot_end + SJ_WINDOW];
}

// Marks the first bucket at or after each start, then carries the marks forward.
void sj_fill_buckets(const struct sj_extent *ranges, uint32_t count, uint32_t shift,
		     uint32_t *buckets, size_t bucket_count)
{
	memset(buckets, 0, bucket_count * sizeof *buckets);
	uint64_t round_up = ((uint64_t)1 << shift) - 1;
	for (uint32_t range = 0; range < count; range++)
		buckets[(ranges[range].start + round_up) >> shift] = range;
	for (size_t i = 1; i < bucket_count; i++)
		buckets[i] = SJ_MAX(buckets[i], buckets[i - 1]);
}

enum symjet_result sj_table_init_settled(struct sj_table *table, const struct sj_symbol *symbols,
					 const sj_spans *spans, size_t hot_first, size_t hot_end)
{
	*table = (struct sj_table){0};
	SJ_AUTO(builder_deinit)
	struct builder builder = {
		.symbols = symbols, .spans = *spans, .hot_first = hot_first, .hot_end = hot_end};
	SJ_TRY(measure(&builder));
	struct sj_table_header *block = sj_large_alloc_lasting(builder.header.bytes);
	SJ_TRY_ALLOC(block);
	*block = builder.header;
	*table = sj_table_of_block(block);
	fill_ranges(&builder, table);
	fill_names(&builder, table);
	if (table->buckets)
		sj_fill_buckets(table->ranges + table->hot.first, table->hot.count, table->shift,
				table->buckets, block->buckets.count);
	return SYMJET_OK;
}

enum symjet_result sj_table_init(struct sj_table *table, const struct sj_symbol *symbols,
				 size_t count)
{
	*table = (struct sj_table){0};
	if (count > SJ_MAX_SYMBOLS)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu symbols", SJ_MAX_SYMBOLS);
	SJ_AUTO_LARGE sj_spans spans = {0};
	SJ_TRY_ALLOC(sj_settle(symbols, count, &spans));
	struct builder choice = {.symbols = symbols, .spans = spans};
	choose_hot_zone(&choice);
	return sj_table_init_settled(table, symbols, &spans, choice.hot_first, choice.hot_end);
}
