#include "io/perf/stream.h"

#include <inttypes.h>
#include <poll.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
	LONGEST_RECORD = 1 << 16,
	READ_SIZE = 128 << 10, // still in L2 when it is cut into records
};

void sj_perf_stream_deinit(struct sj_perf_stream *stream)
{
	SJ_EACH (block, &stream->blocks)
		free(*block);
	free(stream->blocks.at);
	ZSTD_freeDCtx(stream->zstd);
}

enum symjet_result sj_perf_stream_damaged(const struct sj_perf_stream *stream, const char *what)
{
	return sj_fail(SYMJET_BAD_DATA, "%s: %s at offset %" PRIu64, stream->file->name, what,
		       stream->offset);
}

static size_t unread(const struct sj_perf_window *window)
{
	return window->block ? (size_t)(window->end - window->at) : 0;
}

static size_t room(const struct sj_perf_window *window)
{
	return window->block ? SJ_MIN((size_t)((char *)window->block + SJ_PERF_BLOCK - window->end),
				      READ_SIZE)
			     : 0;
}

// Moves the unfinished record to another block, if this one is nearly full.
static enum symjet_result make_room(struct sj_perf_stream *stream, struct sj_perf_window *window)
{
	if (room(window) >= LONGEST_RECORD / 16)
		return SYMJET_OK;
	struct sj_perf_block *block = stream->free_blocks;
	if (block) {
		stream->free_blocks = block->next_free;
	} else {
		SJ_TRY_ALLOC(sj_vec_reserve(&stream->blocks, 1) &&
			     (block = aligned_alloc(SJ_PERF_BLOCK, SJ_PERF_BLOCK)));
		stream->blocks.at[stream->blocks.count++] = block;
	}
	block->holds = 1;
	stream->held_blocks++;
	size_t rest = unread(window);
	if (window->block) {
		if (rest)
			memcpy(block->bytes, window->at, rest);
		sj_perf_let_go(stream, window->block->bytes);
	}
	*window = (struct sj_perf_window){block, block->bytes, block->bytes + rest};
	return SYMJET_OK;
}

// Sets `*record` if the window holds a whole one.
static enum symjet_result cut(struct sj_perf_stream *stream, struct sj_perf_window *window,
			      const char **record)
{
	if (unread(window) < SJ_PERF_RECORD_HEADER)
		return SYMJET_OK;
	size_t size = sj_perf_record_at(window->at, stream->swap).size;
	if (size < SJ_PERF_RECORD_HEADER)
		return sj_perf_stream_damaged(stream, "a record shorter than its header");
	if (size <= unread(window)) {
		*record = window->at;
		window->at += size;
	}
	return SYMJET_OK;
}

// All compressed records together are one zstd stream, which is never closed.
static enum symjet_result inflate_more(struct sj_perf_stream *stream)
{
	SJ_TRY_ALLOC(stream->zstd || (stream->zstd = ZSTD_createDCtx()));
	SJ_TRY(make_room(stream, &stream->inflated));
	ZSTD_inBuffer input = {stream->packed.at, sj_cursor_left(&stream->packed), 0};
	ZSTD_outBuffer output = {stream->inflated.end, room(&stream->inflated), 0};
	size_t state = ZSTD_decompressStream(stream->zstd, &output, &input);
	if (ZSTD_isError(state))
		return ZSTD_getErrorCode(state) == ZSTD_error_memory_allocation
			       ? sj_no_memory()
			       : sj_perf_stream_damaged(stream, "damaged compressed data");
	stream->packed.at += input.pos;
	stream->inflated.end += output.pos;
	stream->inflating = input.pos < input.size || output.pos == output.size;
	return SYMJET_OK;
}

// Deals with the records that are about other bytes. Clears `*bytes` for those.
static enum symjet_result unwrap(struct sj_perf_stream *stream, const char **bytes)
{
	struct sj_perf_record record = sj_perf_record_at(*bytes, stream->swap);
	if (record.type == SJ_PERF_TRACING_DATA) {
		stream->to_skip = ((uint64_t)sj_take_u32(&record.body) + 7) & ~(uint64_t)7;
	} else if (record.type == SJ_PERF_AUXTRACE) {
		stream->to_skip = sj_take_u64(&record.body);
	} else if (record.type == SJ_PERF_COMPRESSED || record.type == SJ_PERF_COMPRESSED2) {
		uint64_t size = record.type == SJ_PERF_COMPRESSED2 ? sj_take_u64(&record.body)
								   : sj_cursor_left(&record.body);
		const char *packed = sj_take(&record.body, size);
		stream->packed = (struct sj_cursor){.at = packed, .end = record.body.at};
		stream->inflating = true;
	} else {
		return SYMJET_OK;
	}
	*bytes = NULL;
	return record.body.overrun ? sj_perf_stream_damaged(stream, "a damaged record") : SYMJET_OK;
}

static enum symjet_result finish(struct sj_perf_stream *stream)
{
	const struct sj_perf_file *file = stream->file;
	bool mid_record = unread(&stream->plain) || unread(&stream->inflated) || stream->to_skip;
	if (file->flaw) {
		stream->offset = mid_record ? stream->offset : file->flaw_offset;
		return sj_perf_stream_damaged(stream, file->flaw);
	}
	return mid_record || (file->end != UINT64_MAX && file->offset < file->end)
		       ? sj_perf_stream_damaged(stream, "cut short")
		       : SYMJET_OK;
}

static enum symjet_result next_plain(struct sj_perf_stream *stream, bool may_wait,
				     const char **record, enum sj_perf_outcome *outcome)
{
	struct sj_perf_window *plain = &stream->plain;
	if (stream->to_skip && unread(plain)) {
		size_t skipped = SJ_MIN(stream->to_skip, unread(plain));
		plain->at += skipped;
		stream->to_skip -= skipped;
	}
	stream->offset = stream->file->offset - unread(plain);
	SJ_TRY(cut(stream, plain, record));
	if (*record)
		return unwrap(stream, record);
	if (!may_wait && stream->file->is_pipe &&
	    !poll(&(struct pollfd){.fd = stream->file->fd, .events = POLLIN}, 1, 0)) {
		*outcome = SJ_PERF_WOULD_WAIT;
		return SYMJET_OK;
	}
	size_t count;
	SJ_TRY(make_room(stream, plain));
	SJ_TRY(sj_perf_file_read(stream->file, plain->end, room(plain), &count));
	plain->end += count;
	*outcome = count ? SJ_PERF_GOT : SJ_PERF_ENDED;
	return count ? SYMJET_OK : finish(stream);
}

enum symjet_result sj_perf_stream_next(struct sj_perf_stream *stream, bool may_wait,
				       const char **record, enum sj_perf_outcome *outcome)
{
	*record = NULL;
	*outcome = SJ_PERF_GOT;
	while (!*record && *outcome == SJ_PERF_GOT) {
		SJ_TRY(cut(stream, &stream->inflated, record));
		if (!*record)
			SJ_TRY(stream->inflating ? inflate_more(stream)
						 : next_plain(stream, may_wait, record, outcome));
	}
	return SYMJET_OK;
}
