// Built with AVX2 enabled, and called only where the CPU has it.
#include <immintrin.h>
#include <stdint.h>

static inline __m256i load(const void *keys, int vector)
{
	return _mm256_loadu_si256((const __m256i *)keys + vector);
}

// AVX2 has no unsigned comparison, but max(a, key) == key says a <= key.
static inline unsigned rank32(const uint32_t *keys, uint32_t key)
{
	__m256i wanted = _mm256_set1_epi32((int)key);
	__m256i low = _mm256_cmpeq_epi32(_mm256_max_epu32(load(keys, 0), wanted), wanted);
	__m256i high = _mm256_cmpeq_epi32(_mm256_max_epu32(load(keys, 1), wanted), wanted);
	return (unsigned)_mm_popcnt_u32(
		       (unsigned)_mm256_movemask_epi8(_mm256_packs_epi32(low, high))) /
	       2;
}

// Flipping the sign bits makes the signed comparison an unsigned one.
static inline __m256i above(const uint64_t *keys, int vector, __m256i flipped)
{
	return _mm256_cmpgt_epi64(
		_mm256_xor_si256(load(keys, vector), _mm256_set1_epi64x(INT64_MIN)), flipped);
}

static inline unsigned rank64(const uint64_t *keys, uint64_t key)
{
	__m256i flipped = _mm256_set1_epi64x((int64_t)key ^ INT64_MIN);
	__m256i low = _mm256_packs_epi32(above(keys, 0, flipped), above(keys, 1, flipped));
	__m256i high = _mm256_packs_epi32(above(keys, 2, flipped), above(keys, 3, flipped));
	return 16 - (unsigned)_mm_popcnt_u32(
			    (unsigned)_mm256_movemask_epi8(_mm256_packs_epi32(low, high))) /
			    2;
}

#define SJ_SEARCH sj_search_avx2
#include "index/search_passes.h"
