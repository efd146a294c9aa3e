// Some of a recording's rows, as a batch of their own.
#pragma once

#include "base/vec.h"

struct row_copy {
	SJ_VEC(uint64_t) addrs, times;
	SJ_VEC(uint32_t) pids, flags;
	struct symjet_batch batch;
};

// Empties the copy, with room for all of `batch`.
enum symjet_result row_copy_start(struct row_copy *copy, const struct symjet_batch *batch);
void row_copy_deinit(struct row_copy *copy);

static inline void row_copy_add(struct row_copy *copy, const struct symjet_batch *batch,
				size_t first, size_t count)
{
	size_t to = copy->batch.count;
	copy->batch.count += count;
	for (size_t from = first; from < first + count; from++, to++) {
		copy->addrs.at[to] = batch->addrs[from];
		copy->times.at[to] = batch->times[from];
		copy->pids.at[to] = batch->pids[from];
		copy->flags.at[to] = batch->flags[from];
	}
}
