// The addresses at which a pid has had different code in the course of a recording: one library
// after another, or one program after another. perf's summed waits have no time, so nothing tells
// which code such an address of theirs was in.
#pragma once

#include "base/hash.h"
#include "base/vec.h"
#include "index/ranges.h"
#include "symjet.h"

struct sj_overlaid {
	// The last code at each address, of any program. A range's `id` is a hash of its file, and
	// its `flags` are the number of the program that mapped it.
	struct sj_node *code;
	struct sj_node *doubts; // where that took the place of other code
	uint32_t program;       // a child has its parent's number
};

// A zeroed struct is empty.
struct sj_overlays {
	SJ_VEC(struct sj_overlaid) processes;
	struct sj_map numbers; // a pid to its index plus one
	uint32_t programs;
};

void sj_overlays_deinit(struct sj_overlays *overlays);

// Follows the maps, forks and execs among events, which come in time order.
enum symjet_result sj_overlays_note(struct sj_overlays *overlays, const struct symjet_event *event);

// Hands over a pid's ranges that have come into doubt since the last call; NULL if none have.
struct sj_node *sj_overlays_take_doubts(struct sj_overlays *overlays, uint32_t pid);
