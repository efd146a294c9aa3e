// Adds up the stacks that a format shows alike, and puts them in the order first seen.
#pragma once

#include "profile/report/report.h"

// What a format makes of a frame. Frames that it shows alike have one id.
struct sj_shown {
	uint32_t id;
	uint32_t outer; // the next level of its row that is shown, or 0
};

struct sj_distinct_stack {
	uint64_t first;
	const struct sj_stack *stack; // the first seen of the stacks that are shown alike
	struct sj_weights weights;    // of those in the current profile
	uint64_t baseline;            // the weight of those in the baseline, not yet scaled
};

struct sj_distinct {
	struct sj_distinct_stack *stacks;
	uint32_t *order;
	size_t count;
};

void sj_distinct_deinit(struct sj_distinct *distinct);

// Fills a zeroed `distinct`, which needs deinit even if this fails. `frames` and `origins` are
// indexed by the dictionary's numbers. Origins that are shown alike have the same entry.
enum symjet_result sj_distinct_init(struct sj_distinct *distinct, const struct sj_report *report,
				    const struct sj_shown *frames, const uint32_t *origins);

static inline const struct sj_distinct_stack *sj_distinct_at(const struct sj_distinct *distinct,
							     size_t index)
{
	return &distinct->stacks[distinct->order[index]];
}
