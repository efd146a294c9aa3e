#pragma once

#include "symjet.h"

#define SJ_BUILD_ID_HEX (2 * SYMJET_BUILD_ID_MAX + 1)

// Whether a file's id is the one recorded. perf has room for 20 bytes: it cuts
// longer ids, and old versions pad shorter ones with zeros.
bool sj_build_id_matches(const struct symjet_build_id *recorded,
			 const struct symjet_build_id *file);

bool sj_build_ids_equal(const struct symjet_build_id *a, const struct symjet_build_id *b);

// An id of the last two kinds is an alias: a build may have a GNU build-id besides.
enum sj_id_kind {
	SJ_GNU_ID,
	SJ_GO_ID,
	SJ_HASH_ID,
};

enum sj_id_kind sj_id_kind(const struct symjet_build_id *id);

// An alias without its tag and padding, as if it were a GNU build-id. Any other id is unchanged.
// Files are stored under this form.
struct symjet_build_id sj_id_plain(const struct symjet_build_id *id);
