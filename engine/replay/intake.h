// The read stage of a replay: takes records in time order, applies the changes to the engine, and
// cuts the samples into chunks. It is serial, so it leaves their stacks to the workers.
#pragma once

#include "engine/replay/chunk.h"
#include "engine/replay/counters.h"
#include "engine/replay/timeline.h"

// Zeroed at first; then the reader and the timeline need their init.
struct sj_intake {
	struct sj_perf_reader reader;
	struct sj_timeline timeline;
	struct sj_counters counters;
	// What is left of the entries that the reader gave last.
	const struct sj_perf_entry *entries;
	size_t entry_count;
	uint64_t samples, jit_turns;
};

void sj_intake_deinit(struct sj_intake *intake);

// Lets go of a chunk's records.
void sj_intake_let_go(struct sj_intake *intake, struct sj_replay_chunk *chunk);

// Fills a chunk anew, whose samples can then be resolved. It may get none before the end.
enum symjet_result sj_intake_fill(struct sj_intake *intake, struct sj_replay_chunk *chunk,
				  bool *end);
