// Cuts a recording's bytes into records, and inflates the compressed ones.
//
// Records stay where they were read, in blocks that are aligned to their size, so
// a record's address tells its block. A block is reused once nothing holds it.
#pragma once

#include "io/perf/file.h"

#define SJ_PERF_BLOCK ((size_t)512 << 10)

struct sj_perf_block {
	struct sj_perf_block *next_free;
	size_t holds;
	_Alignas(64) char bytes[];
};

// The bytes not yet cut into records.
struct sj_perf_window {
	struct sj_perf_block *block; // held
	char *at, *end;
};

struct sj_perf_stream {
	struct sj_perf_file *file;
	bool swap;
	struct sj_perf_window plain, inflated;
	struct ZSTD_DCtx_s *zstd;
	struct sj_cursor packed; // what is left of the last compressed record
	bool inflating;
	uint64_t to_skip; // of a payload
	uint64_t offset;  // of the last record, or of the compressed one around it

	SJ_VEC(struct sj_perf_block *) blocks;
	struct sj_perf_block *free_blocks;
	size_t held_blocks;
};

void sj_perf_stream_deinit(struct sj_perf_stream *stream);

enum sj_perf_outcome {
	SJ_PERF_GOT,
	SJ_PERF_ENDED,
	SJ_PERF_WOULD_WAIT, // on a pipe; only if the caller will not wait
};

// Gives the next whole record, which lasts until the next call unless it is held.
enum symjet_result sj_perf_stream_next(struct sj_perf_stream *stream, bool may_wait,
				       const char **record, enum sj_perf_outcome *outcome);

// Fails, naming the last record.
enum symjet_result sj_perf_stream_damaged(const struct sj_perf_stream *stream, const char *what);

static inline struct sj_perf_block *sj_perf_block_of(const char *record)
{
	return (struct sj_perf_block *)(record - (uintptr_t)record % SJ_PERF_BLOCK);
}

static inline void sj_perf_hold(const char *record)
{
	sj_perf_block_of(record)->holds++;
}

static inline void sj_perf_let_go(struct sj_perf_stream *stream, const char *record)
{
	struct sj_perf_block *block = sj_perf_block_of(record);
	if (--block->holds)
		return;
	block->next_free = stream->free_blocks;
	stream->free_blocks = block;
	stream->held_blocks--;
}
