// Reading a finished file ahead of its reader, on whichever threads offer to.
//
// The file is read in stretches of a fixed size. Where a stretch's first record begins is unknown
// until the stretch before has been cut into records. So the thread that reads a stretch guesses:
// it makes an entry for anything that parses as a sample. The reader uses such an entry only if a
// record does start at that very byte, and parses all else itself. So a wrong guess costs time, and
// never changes the result.
#pragma once

#include <pthread.h>

#include "io/perf/blocks.h"
#include "io/perf/entry.h"
#include "io/perf/file.h"

#define SJ_PERF_MOST_AHEAD 16

struct sj_perf_stretch {
	// The reader owns these fields while it plans the stretch. Then the thread that claims the
	// stretch owns them until it sets `is_done`.
	_Alignas(64) struct sj_perf_window window;
	uint64_t offset;
	SJ_VEC(struct sj_perf_entry) guesses; // of plain samples, in the file's order
	bool is_whole;
	bool is_done; // guarded by the lock
};

// A zeroed struct reads nothing ahead. Only sj_perf_ahead_help() is for other threads than the
// reader's.
struct sj_perf_ahead {
	struct sj_perf_file *file;
	const struct sj_perf_meta *meta;
	struct sj_perf_blocks *blocks;
	size_t depth; // how many stretches are read ahead; 0 once it has stopped
	uint64_t taken;
	const struct sj_perf_entry *guess, *guesses_end; // unused guesses of the last stretch taken

	pthread_mutex_t lock; // guards the two counts; only the reader changes `planned`
	pthread_cond_t done;
	uint64_t planned, claimed;
	struct sj_perf_stretch *ring; // stretch n is at n % ring_size
	size_t ring_size;
};

// Does nothing for a file that gains nothing, or that may still change.
enum symjet_result sj_perf_ahead_init(struct sj_perf_ahead *ahead, struct sj_perf_file *file,
				      const struct sj_perf_meta *meta,
				      struct sj_perf_blocks *blocks, unsigned threads);
// Call it once no thread helps any more, and before `blocks` is freed.
void sj_perf_ahead_deinit(struct sj_perf_ahead *ahead);

// Reads stretches for as long as some are planned and unclaimed.
void sj_perf_ahead_help(struct sj_perf_ahead *ahead);

// Adds the file's next stretch to a window that holds less than a record. `*count` is 0 if the
// caller must read for itself, as it does at either end of the file, and to learn of any fault.
enum symjet_result sj_perf_ahead_take(struct sj_perf_ahead *ahead, struct sj_perf_window *window,
				      size_t *count);

// Consumes the samples that the window starts with, as far as they were guessed, up to `most`.
// Their entries last until the next stretch is taken.
size_t sj_perf_ahead_samples(struct sj_perf_ahead *ahead, struct sj_perf_window *window,
			     size_t most, const struct sj_perf_entry **entries);

// Call it before `meta` changes. If any stretch has been planned by then, reading ahead ends.
void sj_perf_ahead_interrupt(struct sj_perf_ahead *ahead);
