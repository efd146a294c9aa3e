// Built with AVX2 enabled, and called only where the CPU has it.
#include <immintrin.h>

#define SJ_SEARCH sj_search_avx2
#include "index/routine.h"

static inline __m256i load(const void *values)
{
	return _mm256_loadu_si256(values);
}

// The low halves of eight 64-bit lanes, in the order 0 1 4 5 2 3 6 7.
static inline __m256i low_halves(__m256i first, __m256i second)
{
	return _mm256_castps_si256(
		_mm256_shuffle_ps(_mm256_castsi256_ps(first), _mm256_castsi256_ps(second), 0x88));
}

static inline unsigned signs32(__m256i lanes)
{
	return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(lanes));
}

// AVX2 has no unsigned comparison, but max(a, key) == key says a <= key.
static inline size_t rank_ranges(const struct sj_extent *ranges, uint32_t key)
{
	__m256i wanted = _mm256_set1_epi32((int)key),
		starts = low_halves(load(ranges), load(ranges + 4));
	return (size_t)_mm_popcnt_u64(
		signs32(_mm256_cmpeq_epi32(_mm256_max_epu32(starts, wanted), wanted)));
}

// Flipping the sign bits makes the signed comparison an unsigned one.
static inline size_t rank_eight(const uint64_t *keys, uint64_t key)
{
	__m256i sign = _mm256_set1_epi64x(INT64_MIN),
		wanted = _mm256_xor_si256(_mm256_set1_epi64x((int64_t)key), sign);
	__m256i first = _mm256_cmpgt_epi64(_mm256_xor_si256(load(keys), sign), wanted);
	__m256i second = _mm256_cmpgt_epi64(_mm256_xor_si256(load(keys + 4), sign), wanted);
	return 8 - (size_t)_mm_popcnt_u64(signs32(low_halves(first, second)));
}

static inline unsigned changes32(const uint32_t *values, uint32_t mask)
{
	__m256i differences = _mm256_and_si256(_mm256_xor_si256(load(values), load(values + 1)),
					       _mm256_set1_epi32((int)mask));
	return signs32(_mm256_cmpeq_epi32(differences, _mm256_setzero_si256())) ^ 0xff;
}

static inline unsigned changes64(const uint64_t *values)
{
	__m256i same = low_halves(_mm256_cmpeq_epi64(load(values), load(values + 1)),
				  _mm256_cmpeq_epi64(load(values + 4), load(values + 5)));
	return signs32(_mm256_permute4x64_epi64(same, 0xd8)) ^ 0xff;
}
