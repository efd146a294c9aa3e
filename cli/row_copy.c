#include "cli/row_copy.h"

enum symjet_result row_copy_start(struct row_copy *copy, const struct symjet_batch *batch)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&copy->addrs, batch->count) &&
		     sj_vec_reserve(&copy->times, batch->count) &&
		     sj_vec_reserve(&copy->pids, batch->count) &&
		     sj_vec_reserve(&copy->flags, batch->count));
	copy->batch = (struct symjet_batch){.size = sizeof copy->batch,
					    .addrs = copy->addrs.at,
					    .pids = copy->pids.at,
					    .flags = copy->flags.at,
					    .times = copy->times.at};
	return SYMJET_OK;
}

void row_copy_deinit(struct row_copy *copy)
{
	free(copy->addrs.at);
	free(copy->times.at);
	free(copy->pids.at);
	free(copy->flags.at);
}
