// Built with AVX-512 enabled, and called only where the CPU has it.
#include <immintrin.h>
#include <stdint.h>

static inline unsigned rank32(const uint32_t *keys, uint32_t key)
{
	__mmask16 at_most =
		_mm512_cmpge_epu32_mask(_mm512_set1_epi32((int)key), _mm512_loadu_si512(keys));
	return (unsigned)_mm_popcnt_u32(_cvtmask16_u32(at_most));
}

static inline unsigned rank64(const uint64_t *keys, uint64_t key)
{
	__m512i wanted = _mm512_set1_epi64((int64_t)key);
	__mmask8 low = _mm512_cmpge_epu64_mask(wanted, _mm512_load_si512(keys));
	__mmask8 high = _mm512_cmpge_epu64_mask(wanted, _mm512_load_si512(keys + 8));
	return (unsigned)_mm_popcnt_u32(_cvtmask16_u32(_mm512_kunpackb(high, low)));
}

#define SJ_SEARCH sj_search_avx512
#include "index/search_passes.h"
