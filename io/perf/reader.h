// A recording as its samples and changes, checked and in time order.
//
// perf empties each CPU's buffer in turn, and marks the end of each such round. A record may be
// older than some records of the previous round, but not older than any of the round before that. A
// directory has no such marks, but each of its files is nearly in order. There a round is a few
// records of whichever file is furthest behind.
//
// If the file is seekable, an epilogue (see made_up.h) is left out here, and the replay finds it
// beforehand with a scan (see scan.h). In a pipe, the epilogue applies from where it stands.
#pragma once

#include "io/perf/deferred.h"
#include "io/perf/made_up.h"
#include "io/perf/omissions.h"
#include "io/perf/stream.h"

// Called around each change to `meta`'s event types, which others may be reading.
typedef void sj_perf_guard_fn(void *context, bool locked);

// One file, being read.
struct sj_perf_source {
	struct sj_perf_stream stream;
	uint64_t latest;      // the latest time of its records so far
	uint64_t last_latest; // the same, when its last round ended
	uint64_t safe;        // none of its records to come is older
	size_t records;       // in this round
	bool ended;
};

struct sj_perf_reader {
	struct sj_perf_file file;
	struct sj_arena names; // of a directory's files
	struct sj_perf_meta meta;
	SJ_VEC(struct sj_perf_source) sources; // one for each file
	struct sj_perf_source *source;         // the one furthest behind
	size_t rounds;                         // since entries were last made ready
	struct sj_perf_blocks blocks;
	struct sj_perf_ahead ahead;
	struct sj_perf_window copies;
	struct sj_perf_order order;
	struct sj_perf_deferral deferral;
	// The memory that waiting records keep, which is that of two rounds at most.
	size_t limit, this_round, last_round;
	const struct sj_perf_block *last_blocks[2];
	sj_perf_guard_fn *guard;
	void *guard_context;

	enum sj_perf_layout layout; // decided before an entry with a time is ready
	bool is_described;          // `meta` has been read ahead
	struct sj_perf_omissions omissions;
	bool ended;
	// Why the recording, or one of its files, ended early. This is reported after all entries
	// have been given out.
	enum symjet_result fault;
	char message[SJ_MESSAGE_MAX];
};

// Fills a zeroed reader, which must not move, and needs deinit either way.
enum symjet_result sj_perf_reader_init(struct sj_perf_reader *reader,
				       const struct symjet_recording_options *options);
void sj_perf_reader_deinit(struct sj_perf_reader *reader);

// Before the first entry: lets so many threads help with `ahead`.
enum symjet_result sj_perf_reader_share(struct sj_perf_reader *reader, unsigned threads);

// Gives the next entries, which last until the next call. The caller must release each entry's
// record with sj_perf_let_go(). `*count` is 0 if the input has ended, or if it has paused and
// `may_wait` is false.
enum symjet_result sj_perf_reader_next(struct sj_perf_reader *reader, bool may_wait,
				       const struct sj_perf_entry **entries, size_t *count);

uint64_t sj_perf_reader_progress(const struct sj_perf_reader *reader); // in bytes
