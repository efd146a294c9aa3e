#pragma once

#include "symjet.h"

#define SJ_BUILD_ID_HEX (2 * SYMJET_BUILD_ID_MAX + 1)

// Whether a file's id is the one recorded. perf has room for 20 bytes: it cuts
// longer ids, and old versions pad shorter ones with zeros.
bool sj_build_id_matches(const struct symjet_build_id *recorded,
			 const struct symjet_build_id *file);

bool sj_build_ids_equal(const struct symjet_build_id *a, const struct symjet_build_id *b);
