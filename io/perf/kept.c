#include "io/perf/kept.h"

enum symjet_result sj_perf_keep(struct sj_perf_window *window, struct sj_perf_blocks *blocks,
				const char *record, bool swap, struct sj_perf_annex annex,
				const char *bytes, const char **copy)
{
	size_t size = sj_perf_record_at(record, swap).size;
	SJ_TRY(sj_perf_window_reserve(window, blocks,
				      sizeof annex + size + (bytes ? annex.size : 0)));
	char *out = mempcpy(window->end, &annex, sizeof annex);
	*copy = out;
	out = mempcpy(out, record, size);
	window->at = window->end = bytes ? mempcpy(out, bytes, annex.size) : out;
	return SYMJET_OK;
}
