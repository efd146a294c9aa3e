// Making the bytes of a stored index from an object's tables.
#pragma once

#include "engine/cache/object_lines.h"
#include "io/audience.h"
#include "io/stored/head.h"

struct sj_encoded {
	sj_bytes file;
	struct symjet_line_info lines;
	uint32_t flags, symbol_count;
	struct sj_audience audience; // who can read all its files
};

// The hold has symbols, and all units are compiled. Fills a zeroed `encoded`; the caller frees
// `file.at`, even on failure.
enum symjet_result sj_encode(const struct sj_line_hold *hold, const struct symjet_build_id *id,
			     const struct symjet_indexing *indexing, struct sj_encoded *encoded);
