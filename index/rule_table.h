// The unwind rules of one unit of code, searched as symbols are: the high bits of a distance pick a
// bucket, which leaves a few pieces to compare. One immutable block; free() ends it.
#pragma once

#include "base/unwind_rule.h"
#include "index/table.h"

struct sj_rule_table {
	uint64_t base;
	uint32_t span, shift;
	const uint32_t *buckets;
	const struct sj_extent *pieces; // each `end` is the number of its rule
	size_t bytes;
	struct sj_rule rules[]; // each only once
};

// Code that is 4 GiB or more from the draft's start gets none.
enum symjet_result sj_rule_table_create(const sj_rule_draft *draft, struct sj_rule_table **table);

static inline struct sj_rule sj_rule_table_find(const struct sj_rule_table *table, uint64_t addr)
{
	if (addr - table->base >= table->span)
		return (struct sj_rule){.kind = SJ_RULE_ABSENT};
	uint32_t key = (uint32_t)(addr - table->base);
	const uint32_t *bucket = &table->buckets[key >> table->shift];
	const struct sj_extent *first = table->pieces + bucket[0];
	return table->rules[first[sj_extents_floor(first, bucket[1] - bucket[0] + 1, key)].end];
}
