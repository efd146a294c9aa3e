// Built with AVX-512 enabled, and called only where the CPU has it.
#include <immintrin.h>

#define SJ_SEARCH sj_search_avx512
#include "index/routine.h"

// The even lanes are the starts.
static inline size_t rank_ranges(const struct sj_extent *ranges, uint32_t key)
{
	__mmask16 at_most = _mm512_mask_cmpge_epu32_mask(0x5555, _mm512_set1_epi32((int)key),
							 _mm512_loadu_si512(ranges));
	return (size_t)_mm_popcnt_u64(_cvtmask16_u32(at_most));
}

static inline size_t rank_eight(const uint64_t *keys, uint64_t key)
{
	__mmask8 at_most =
		_mm512_cmpge_epu64_mask(_mm512_set1_epi64((int64_t)key), _mm512_load_si512(keys));
	return (size_t)_mm_popcnt_u64(_cvtmask8_u32(at_most));
}

static inline unsigned changes32(const uint32_t *values, uint32_t mask)
{
	__m256i differences = _mm256_xor_si256(_mm256_loadu_si256((const void *)values),
					       _mm256_loadu_si256((const void *)(values + 1)));
	return _cvtmask8_u32(_mm256_test_epi32_mask(differences, _mm256_set1_epi32((int)mask)));
}

static inline unsigned changes64(const uint64_t *values)
{
	return _cvtmask8_u32(_mm512_cmpneq_epu64_mask(_mm512_loadu_si512(values),
						      _mm512_loadu_si512(values + 1)));
}
