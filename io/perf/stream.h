// Cuts a recording's bytes into records, and inflates the compressed ones.
//
// Records stay where they were read. A sample that has a saved stack is cut off before it, and in a
// seekable file a long stack is not even read: each read then fetches just the end of one sample
// and the start of the next.
#pragma once

#include "io/perf/ahead.h"
#include "io/perf/file.h"
#include "io/perf/kept.h"

// Set the first four fields, and zero the rest.
struct sj_perf_stream {
	struct sj_perf_file *file;
	const struct sj_perf_meta *meta;
	struct sj_perf_blocks *blocks;
	struct sj_perf_ahead *ahead; // may be NULL
	struct sj_perf_window plain, inflated;
	struct ZSTD_DCtx_s *zstd;
	struct sj_cursor packed; // what is left of the last compressed record
	bool inflating;
	uint64_t to_skip; // of a payload
	uint64_t offset;  // of the last record, or of the compressed one around it

	// The saved stack of the last record, if it had one. `stack` is NULL if the bytes are to be
	// read from the file.
	struct sj_perf_annex annex;
	const char *stack;
	size_t leapt;     // bytes of the next record that were left in the file
	size_t read_size; // while leaping; else 0
	uint64_t advised; // the kernel has been asked to read this far
};

// Safe to call more than once.
void sj_perf_stream_deinit(struct sj_perf_stream *stream);

enum sj_perf_outcome {
	SJ_PERF_GOT,
	SJ_PERF_ENDED,
	SJ_PERF_WOULD_WAIT, // on a pipe; only if the caller will not wait
};

// Gives the next whole record, which lasts until the next call unless it is held.
enum symjet_result sj_perf_stream_next(struct sj_perf_stream *stream, bool may_wait,
				       const char **record, enum sj_perf_outcome *outcome);

// Consumes up to `most` plain samples whose entries were made ahead, if such come next. They lie in
// the block of `plain`, and last as a record does.
static inline size_t sj_perf_stream_samples(struct sj_perf_stream *stream, size_t most,
					    const struct sj_perf_entry **entries)
{
	return stream->ahead && stream->ahead->guess && !stream->to_skip && !stream->zstd
		       ? sj_perf_ahead_samples(stream->ahead, &stream->plain, most, entries)
		       : 0;
}

// Makes the next call give the last record again. That record must not have had a stack cut off.
void sj_perf_stream_put_back(struct sj_perf_stream *stream, const char *record);

// Fails, naming the last record.
enum symjet_result sj_perf_stream_damaged(const struct sj_perf_stream *stream, const char *what);
