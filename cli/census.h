// A census counts the samples that have each value. A value is any bytes. A zeroed census is empty.
#pragma once

#include "base/result.h"
#include "base/strings.h"

struct census_entry {
	const struct sj_string *value;
	uint64_t samples;
};

struct census {
	struct sj_strings values;
	SJ_VEC(struct census_entry) entries; // by the value's number, until they are ranked
	uint64_t uncounted; // samples whose value came when there were SJ_MAX_CENSUS_VALUES already
};

void census_deinit(struct census *census);

enum symjet_result census_add(struct census *census, const void *value, size_t size,
			      uint64_t samples);

enum symjet_result census_merge(struct census *census, const struct census *other);

// Puts the commonest entries first. Nothing can be added afterwards.
void census_rank(struct census *census);
