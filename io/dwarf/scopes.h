// A unit's functions and the calls that were inlined into them. Each is a scope.
#pragma once

#include "io/dwarf/names.h"
#include "io/dwarf/ranges.h"

// Scopes are numbered from 1 in the order of their entries, so a call comes after its caller.
struct sj_scope {
	uint32_t name; // a text of the draft
	// Of an inlined call.
	uint32_t caller, file, line, column;
};

// One range of a function.
struct sj_part {
	uint64_t start, end;
	struct sj_function_name name;
	uint32_t scope;
	bool counts; // false until folding.c has found that the code is this function's
};

// A function that is defined and has no code: it was only inlined, or was discarded or folded.
struct sj_codeless {
	uint32_t offset; // of its entry
	bool has_calls;  // that were inlined into it
	bool was_discarded;
};

struct sj_scope_range {
	uint64_t start, end;
	uint32_t scope;
	uint32_t part; // the index of the part that this range is, or lies in
};

#define SJ_NO_PART UINT32_MAX

// Code that is to have no lines, whatever else covers it.
#define SJ_BLANK_SCOPE UINT32_MAX

// A zeroed one is empty.
struct sj_scopes {
	SJ_VEC(struct sj_scope) list; // scope n is at n - 1
	SJ_VEC(struct sj_scope_range) ranges;
	SJ_VEC(struct sj_part) parts;
	SJ_VEC(struct sj_codeless) codeless;

	// Working memory of sj_scopes_read().
	SJ_VEC(struct sj_nest) nests;
	struct sj_addr_ranges found;
};

void sj_scopes_deinit(struct sj_scopes *scopes);

// Replaces its contents with those of the namer's unit.
enum symjet_result sj_scopes_read(struct sj_scopes *scopes, struct sj_namer *namer,
				  const struct sj_code_map *code);
