// The portable routine: one comparison picks a half, and four independent ones finish.
#define SJ_SEARCH sj_search_scalar
#include "index/routine.h"
#include "index/routine_portable.h"

static inline size_t rank_ranges(const struct sj_extent *ranges, uint32_t key)
{
	size_t half = (size_t)(ranges[3].start <= key) * 4;
	const struct sj_extent *at = ranges + half;
	return half + (at[0].start <= key) + (at[1].start <= key) + (at[2].start <= key) +
	       (at[3].start <= key);
}

static inline size_t rank_eight(const uint64_t *keys, uint64_t key)
{
	size_t half = (size_t)(keys[3] <= key) * 4;
	const uint64_t *at = keys + half;
	return half + (at[0] <= key) + (at[1] <= key) + (at[2] <= key) + (at[3] <= key);
}
