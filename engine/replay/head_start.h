// No sample can be named before the kernel's symbols are read, and /proc/kallsyms takes as long as
// unwinding 100 MB of stacks. So the first chunks of a file are unwound meanwhile, and kept.
//
// How many depends only on the recording, so DSO ids are the same for any number of threads.
#pragma once

#include "engine/replay/intake.h"
#include "engine/replay/rows.h"

// A zeroed struct has no chunks.
struct sj_head_start {
	struct sj_replay_chunk *chunks;
	size_t count, taken;
};

void sj_head_start_deinit(struct sj_head_start *start);

// Does nothing unless the recording is a file with saved stacks. `rows` has one for each thread.
enum symjet_result sj_head_start_run(struct sj_head_start *start, struct sj_intake *intake,
				     struct sj_rows *rows, unsigned threads);

// Replaces `chunk`, which must hold no records, with the next that was kept. False after the last.
bool sj_head_start_take(struct sj_head_start *start, struct sj_replay_chunk *chunk);
