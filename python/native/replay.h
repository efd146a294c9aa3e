// A recording's replay, on a thread of its own, from which Python takes batches or a profile.
#pragma once

#include "batch.h"

struct sjpy_replay_options {
	struct symjet_engine *engine;
	const struct symjet_recording_options *recording; // must last as long as the replay
	struct sjpy_wanted wanted;
	size_t batch_rows;
	uint32_t threads;
	int news_fd; // gets a byte when there is something new to take; must not block
	struct symjet_profile *profile; // if set, it counts the samples, and there are no batches
	bool preload;
};

struct sjpy_progress {
	struct symjet_recording *recording; // NULL until its header has been read
	struct sjpy_batch *batch;           // now the caller's; or NULL
	const char *message;                // of `result`
	enum symjet_result result;
	bool has_ended; // no batch is left, and `result` holds
};

enum sjpy_take {
	SJPY_TAKE_NOTHING,
	SJPY_TAKE_FULL,
	SJPY_TAKE_ANY, // for input that trickles
};

struct sjpy_replay;

SYMJET_API enum symjet_result sjpy_replay_start(const struct sjpy_replay_options *options,
						struct sjpy_replay **replay);

// Waits for the thread to end, which it cannot while it reads: shut a pipe first. Any thread
// may call it, any number of times.
SYMJET_API void sjpy_replay_stop(struct sjpy_replay *replay);

// Stops it too.
SYMJET_API void sjpy_replay_destroy(struct sjpy_replay *replay);

// Never waits.
SYMJET_API void sjpy_replay_take(struct sjpy_replay *replay, enum sjpy_take take,
				 struct sjpy_progress *progress);
