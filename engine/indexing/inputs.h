// The files that are to be indexed, by build.
#pragma once

#include "base/arena.h"
#include "base/vec.h"

struct sj_input {
	const char *path;
	struct symjet_build_id id;     // that it is to be found by
	struct symjet_build_id gnu_id; // in its note
	unsigned merit;                // of two files of a build, the greater has more to give
	bool is_debug;
	// Why it cannot be indexed; else NULL. In a folder that is no failure.
	const char *problem;
	bool is_named;
};

// A zeroed one is empty.
struct sj_inputs {
	SJ_VEC(struct sj_input) list; // by build, and the best of each first
	struct sj_arena strings;
};

// Looks at each file, and at all below each folder. Fails only on a passing fault, or if the id
// does not suit the paths.
enum symjet_result sj_inputs_init(struct sj_inputs *inputs, const struct symjet_indexing *indexing);
void sj_inputs_deinit(struct sj_inputs *inputs);

// The files of one build.
struct sj_input_build {
	const struct sj_input *main;
	const struct sj_input *other; // the best besides; may be NULL
};

// Takes those from `*next` on.
struct sj_input_build sj_inputs_next(const struct sj_inputs *inputs, size_t *next);
