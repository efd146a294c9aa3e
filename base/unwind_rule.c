#include "base/unwind_rule.h"

_Static_assert(sizeof(struct sj_rule) == sizeof(uint64_t), "a rule has no padding");

enum symjet_result sj_rule_draft_add(sj_rule_draft *draft, uint64_t start, uint64_t end,
				     struct sj_rule rule)
{
	uint64_t covered = draft->count ? draft->at[draft->count - 1].start : 0;
	start = SJ_MAX(start, covered);
	if (start >= end)
		return SYMJET_OK;
	SJ_TRY_ALLOC(sj_vec_reserve(draft, 2));
	draft->count -= draft->count && start == covered;
	if (!draft->count || sj_rule_bits(draft->at[draft->count - 1].rule) != sj_rule_bits(rule))
		draft->at[draft->count++] = (struct sj_rule_piece){start, rule};
	draft->at[draft->count++] = (struct sj_rule_piece){.start = end};
	return SYMJET_OK;
}
