#include "engine/replay/counters.h"

void sj_counters_deinit(struct sj_counters *counters)
{
	sj_map_deinit(&counters->ids);
	sj_map_deinit(&counters->threads);
	sj_map_deinit(&counters->values);
}

enum symjet_result sj_counters_rise(struct sj_counters *counters, uint64_t id, uint32_t tid,
				    uint64_t value, uint64_t *rise)
{
	uint64_t counter = sj_map_get(&counters->ids, id),
		 thread = sj_map_get(&counters->threads, tid);
	if (!counter) {
		counter = counters->ids.count + 1;
		SJ_TRY_ALLOC(sj_map_set(&counters->ids, id, counter));
	}
	if (!thread) {
		thread = ++counters->thread_count;
		SJ_TRY_ALLOC(sj_map_set(&counters->threads, tid, thread));
	}
	uint64_t key = counter << 32 | thread, before = sj_map_get(&counters->values, key);
	SJ_TRY_ALLOC(sj_map_set(&counters->values, key, value));
	*rise = value >= before ? value - before : value;
	return SYMJET_OK;
}

void sj_counters_restart(struct sj_counters *counters, uint32_t tid)
{
	if (tid)
		sj_map_set(&counters->threads, tid, 0);
}
