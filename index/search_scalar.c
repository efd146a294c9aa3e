// The portable kernel: three independent comparisons pick a quarter, four finish.
#include <stdint.h>

#define RANK(keys, key) \
	unsigned quarter = 4U * (unsigned)(((keys)[3] <= (key)) + ((keys)[7] <= (key)) + \
					   ((keys)[11] <= (key))); \
	(keys) += quarter; \
	return quarter + (unsigned)(((keys)[0] <= (key)) + ((keys)[1] <= (key)) + \
				    ((keys)[2] <= (key)) + ((keys)[3] <= (key)))

static inline unsigned rank32(const uint32_t *keys, uint32_t key)
{
	RANK(keys, key);
}

static inline unsigned rank64(const uint64_t *keys, uint64_t key)
{
	RANK(keys, key);
}

#define SJ_SEARCH sj_search_scalar
#include "index/search_passes.h"
