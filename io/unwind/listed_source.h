// A source whose few rules are all worked out when it is opened, as one unit.
#pragma once

#include "io/unwind/source.h"

struct sj_rule_range {
	uint64_t start, end; // `start` is first, as the key to sort by
	struct sj_rule rule;
};

typedef SJ_VEC(struct sj_rule_range) sj_rule_ranges;

static inline enum symjet_result sj_rule_ranges_add(sj_rule_ranges *ranges, uint64_t start,
						    uint64_t end, struct sj_rule rule)
{
	SJ_TRY_ALLOC(sj_vec_push(ranges, (struct sj_rule_range){start, end, rule}));
	return SYMJET_OK;
}

// For x86 code that has pushed so many bytes since it was called.
static inline struct sj_rule sj_rule_after_pushing(unsigned bytes, unsigned word)
{
	return (struct sj_rule){
		.kind = SJ_RULE_FROM_SP, .size = bytes + word, .ra_at = (int16_t)-word};
}

// Where ranges overlap, the one that starts first counts. `*source` stays NULL without any.
enum symjet_result sj_listed_source_open(const sj_rule_ranges *ranges,
					 struct sj_rule_source **source);
