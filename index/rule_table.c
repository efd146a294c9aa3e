#include "index/rule_table.h"

#include "base/hash.h"

// Maps each rule's bits to its number plus one.
static enum symjet_result number_rules(const struct sj_rule_piece *pieces, size_t count,
				       struct sj_map *numbers)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t bits = sj_rule_bits(pieces[i].rule);
		SJ_TRY_ALLOC(sj_map_get(numbers, bits) ||
			     sj_map_set(numbers, bits, numbers->count + 1));
	}
	return SYMJET_OK;
}

enum symjet_result sj_rule_table_create(const sj_rule_draft *draft, struct sj_rule_table **out)
{
	uint64_t base = draft->count ? draft->at->start : 0;
	uint32_t count = 0, shift = 0;
	while (count < draft->count && draft->at[count].start - base < UINT32_MAX)
		count++;
	uint32_t span = count ? (uint32_t)(draft->at[count - 1].start - base) : 0;
	// Two to four pieces in a bucket.
	while (shift < 31 && span >> shift > count / 2)
		shift++;
	SJ_AUTO(sj_map_deinit) struct sj_map numbers = {0};
	SJ_TRY(number_rules(draft->at, count, &numbers));

	struct sj_rule_table *table;
	size_t bucket_count = (span >> shift) + (size_t)2,
	       bytes = sizeof *table + numbers.count * sizeof *table->rules +
		       count * sizeof *table->pieces + bucket_count * sizeof *table->buckets;
	SJ_TRY_ALLOC(table = malloc(bytes));
	struct sj_extent *pieces = (struct sj_extent *)(table->rules + numbers.count);
	uint32_t *buckets = (uint32_t *)(pieces + count);
	*table = (struct sj_rule_table){base, span, shift, buckets, pieces, bytes};
	for (uint32_t i = 0; i < count; i++) {
		struct sj_rule_piece piece = draft->at[i];
		uint32_t number = (uint32_t)sj_map_get(&numbers, sj_rule_bits(piece.rule)) - 1;
		table->rules[number] = piece.rule;
		pieces[i] = (struct sj_extent){(uint32_t)(piece.start - base), number};
	}
	if (count)
		sj_fill_buckets(pieces, count, shift, buckets, bucket_count);
	*out = table;
	return SYMJET_OK;
}
