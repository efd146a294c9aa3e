// A unit's functions and the calls that were inlined into them. Each is a scope.
#pragma once

#include "io/dwarf/names.h"
#include "io/dwarf/ranges.h"

// Scopes are numbered from 1 in the order of their entries, so a call comes after its caller.
struct sj_scope {
	uint32_t name;     // a text of the draft
	uint32_t function; // the index of the one that it is or lies in
	// Of an inlined call.
	uint32_t caller, file, line, column;
};

// What becomes of a function's code.
enum sj_verdict {
	SJ_FUNCTION_KEPT,
	SJ_FUNCTION_RENAMED, // it stands for another, into which nothing was inlined
	SJ_FUNCTION_BLANK,   // its lines may be another function's, so its code gets none
	SJ_FUNCTION_DROPPED, // another here has its code
};

struct sj_function {
	uint64_t start; // of its first range
	struct sj_function_name name;
	uint32_t scope;
	enum sj_verdict verdict;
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
};

// A zeroed one is empty.
struct sj_scopes {
	SJ_VEC(struct sj_scope) list; // scope n is at n - 1
	SJ_VEC(struct sj_scope_range) ranges;
	SJ_VEC(struct sj_function) functions;
	SJ_VEC(struct sj_codeless) codeless;

	// For reading.
	SJ_VEC(struct sj_nest) nests;
	struct sj_addr_ranges found;
};

void sj_scopes_deinit(struct sj_scopes *scopes);

// Replaces its contents with those of the namer's unit.
enum symjet_result sj_scopes_read(struct sj_scopes *scopes, struct sj_namer *namer,
				  const struct sj_code_map *code);
