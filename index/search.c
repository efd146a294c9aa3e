#include "index/search.h"

extern const struct sj_search sj_search_scalar, sj_search_avx2, sj_search_avx512, sj_search_neon;

const struct sj_search *sj_search_select(enum symjet_search search)
{
	bool any = search == SYMJET_SEARCH_AUTO;
#if defined(__x86_64__)
	bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
		    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("popcnt");
	bool avx512 = avx2 && __builtin_cpu_supports("avx512f") &&
		      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
		      __builtin_cpu_supports("avx512dq");
	if (avx512 && (any || search == SYMJET_SEARCH_AVX512))
		return &sj_search_avx512;
	if (avx2 && (any || search == SYMJET_SEARCH_AVX2))
		return &sj_search_avx2;
#elif defined(__aarch64__)
	if (any || search == SYMJET_SEARCH_NEON)
		return &sj_search_neon;
#endif
	return any || search == SYMJET_SEARCH_SCALAR ? &sj_search_scalar : NULL;
}

bool symjet_search_supported(enum symjet_search search)
{
	return sj_search_select(search) != NULL;
}

const char *symjet_search_name(enum symjet_search search)
{
	static const char *const names[] = {"auto", "scalar", "avx2", "avx512", "neon"};
	return (size_t)search < SJ_COUNT(names) ? names[search] : NULL;
}
