// A recording as its samples and changes, checked and in time order.
//
// An epilogue (see made_up.h) is left out if the file is seekable, for a survey to bring
// forward. In a pipe it applies from where it stands.
#pragma once

#include "io/perf/made_up.h"
#include "io/perf/order.h"
#include "io/perf/stream.h"

// Called around each change to `meta`'s event types, which others may be reading.
typedef void sj_perf_guard_fn(void *context, bool locked);

struct sj_perf_reader {
	struct sj_perf_file file;
	struct sj_perf_meta meta;
	struct sj_perf_stream stream;
	struct sj_perf_order order;
	// The memory that waiting records keep, which is that of two rounds at most.
	size_t limit, this_round, last_round;
	const struct sj_perf_block *last_blocks[2];
	sj_perf_guard_fn *guard;
	void *guard_context;

	enum sj_perf_layout layout; // decided before an entry with a time is ready
	bool is_described;          // `meta` has been read ahead
	uint64_t lost_records, lost_samples;
	bool ended;
	// Why it ended early, which is told once everything before it is out.
	enum symjet_result fault;
	char message[SJ_MESSAGE_MAX];
};

// Fills a zeroed reader, which must not move, and needs deinit either way.
enum symjet_result sj_perf_reader_init(struct sj_perf_reader *reader,
				       const struct symjet_recording_options *options);
void sj_perf_reader_deinit(struct sj_perf_reader *reader);

// Reads until entries are ready in `order`, whose records are held: let each go.
// With none ready, the input has ended, or has paused and the caller would not wait.
enum symjet_result sj_perf_reader_advance(struct sj_perf_reader *reader, bool may_wait);
