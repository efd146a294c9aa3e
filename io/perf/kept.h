// Records that are copied to wait, packed together, rather than kept where they were read. A copy
// of a sample may have an annex: its saved stack, or the user frames that it deferred.
#pragma once

#include "io/perf/blocks.h"
#include "io/perf/format.h"

enum sj_perf_annex_kind {
	SJ_PERF_NO_ANNEX,
	SJ_PERF_STACK_IN_FILE,
	// These two follow the record.
	SJ_PERF_STACK,
	SJ_PERF_FRAMES,
	// Why there are no frames.
	SJ_PERF_FRAMES_NEVER_CAME,
	SJ_PERF_FRAMES_LOST_TO_EXEC,
};

// This struct lies just before the copy of the record.
struct sj_perf_annex {
	uint64_t offset; // in the file
	uint32_t size;
	uint16_t part; // which file
	uint16_t kind;
};

// Copies a record, and after it the annex's `bytes` unless that is NULL. The copy lasts until the
// next call, unless it is held (see blocks.h).
enum symjet_result sj_perf_keep(struct sj_perf_window *window, struct sj_perf_blocks *blocks,
				const char *record, bool swap, struct sj_perf_annex annex,
				const char *bytes, const char **copy);

static inline struct sj_perf_annex sj_perf_annex_of(const char *copy)
{
	struct sj_perf_annex annex;
	memcpy(&annex, copy - sizeof annex, sizeof annex);
	return annex;
}
