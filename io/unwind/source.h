// A source of unwind rules for one file. Its code is cut into units, whose rules are read when
// an address reaches them. It outlasts the ELF handle, and threads may share it.
#pragma once

#include "base/unwind_rule.h"
#include "io/unwind/cfi.h"

struct sj_rule_source;

struct sj_rule_source_type {
	// Fills an empty draft, with rules that lie from the unit's start on.
	enum symjet_result (*read_unit)(const struct sj_rule_source *source, size_t unit,
					sj_rule_draft *draft);
	void (*destroy)(struct sj_rule_source *source); // but for `units`
};

struct sj_rule_unit {
	uint64_t start;
};

struct sj_rule_source {
	const struct sj_rule_source_type *type;
	SJ_VEC(struct sj_rule_unit) units; // ascending
	const struct sj_cfi *cfi;          // what its rules were made from; NULL for other kinds
	size_t bytes;
};

// Accepts NULL, and clears the pointer.
static inline void sj_rule_source_close(struct sj_rule_source **pointer)
{
	struct sj_rule_source *source = SJ_TAKE(*pointer);
	if (!source)
		return;
	free(source->units.at);
	source->type->destroy(source);
}
