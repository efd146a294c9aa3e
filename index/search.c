#include "index/search.h"

extern const struct sj_search sj_search_scalar, sj_search_avx2, sj_search_avx512, sj_search_neon;

// A search that is sent here for want of a table reads these and finds nothing.
static const uint32_t no_buckets[2];
static const struct sj_extent no_ranges[SJ_WINDOW] = {
	{0, 0}, SJ_PADDING, SJ_PADDING, SJ_PADDING, SJ_PADDING, SJ_PADDING, SJ_PADDING, SJ_PADDING};

const struct sj_view sj_empty_view = {.buckets = no_buckets, .ranges = no_ranges};
sj_slot sj_empty_slot = &sj_empty_view;
const struct sj_range sj_empty_range = {.slot = &sj_empty_slot};

struct sj_view sj_view_of(const struct sj_table *table, uint64_t base, uint64_t span,
			  uint32_t first_id, uint32_t dso, bool is_offsets)
{
	if (!table->hot_span || !span)
		return sj_empty_view;
	return (struct sj_view){
		.base = base,
		.span = SJ_MIN(span, table->hot_span),
		.buckets = table->buckets,
		.ranges = table->ranges + table->hot.first,
		.shift = table->shift,
		.ids = (uint64_t)dso << 32 | (first_id + table->hot.first),
		.is_offsets = is_offsets,
	};
}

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
