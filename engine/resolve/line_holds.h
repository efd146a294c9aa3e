// What a caller's `struct symjet_lines` holds: the names of each DSO that it has fetched from, and
// its lines if any chain needed them.
#pragma once

#include "engine/cache/object_lines.h"

struct sj_held_dso {
	uint32_t dso;
	bool never_waits;
	struct sj_object *object; // a reference and a hold
	// The latest that were found, which the last of `holds` has. NULL until they are needed.
	struct sj_line_set *set;
	SJ_VEC(struct sj_line_hold) holds;
};

struct symjet_lines {
	struct symjet_engine *engine;
	bool never_waits;     // so what is not loaded is not found
	struct sj_map places; // from a DSO to its place in `dsos`, plus one
	SJ_VEC(struct sj_held_dso) dsos;
};

// The pointer lasts until the next call.
enum symjet_result sj_lines_hold_dso(struct symjet_lines *lines, uint32_t dso,
				     struct sj_held_dso **held);

// The set and the table that have a chain, which are loaded and compiled if need be.
enum symjet_result sj_held_dso_table(struct sj_held_dso *held, uint64_t chain,
				     struct sj_line_set **set, const struct sj_line_table **table);
