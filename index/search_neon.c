// NEON is part of every AArch64 CPU. A true comparison is all ones: minus one.
#include <arm_neon.h>

#define SJ_SEARCH sj_search_neon
#include "index/routine.h"
#include "index/routine_portable.h"

// vld2q_u32() separates the starts from the ends.
static inline size_t rank_ranges(const struct sj_extent *ranges, uint32_t key)
{
	uint32x4_t wanted = vdupq_n_u32(key), count = vdupq_n_u32(0);
	for (int i = 0; i < SJ_WINDOW; i += 4)
		count = vsubq_u32(count, vcleq_u32(vld2q_u32(&ranges[i].start).val[0], wanted));
	return vaddvq_u32(count);
}

static inline size_t rank_eight(const uint64_t *keys, uint64_t key)
{
	uint64x2_t wanted = vdupq_n_u64(key), count = vdupq_n_u64(0);
	for (int i = 0; i < 8; i += 2)
		count = vsubq_u64(count, vcleq_u64(vld1q_u64(keys + i), wanted));
	return vaddvq_u64(count);
}
