#include "io/perf/stream.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/arithmetic.h"
#include "io/file.h"
#include "io/perf/sample.h"

enum {
	LEAST_ROOM = 4096,
	READ_SIZE = 128 << 10, // still in L2 when it is cut into records
	LONGEST_ID_END = 64,   // in a sample
	// A system call costs as much as copying 8 KiB from the page cache.
	SHORTEST_IN_FILE = 2048,
	SHORTEST_LEAP = 8192,
	READ_AFTER_LEAP = 768, // holds most samples up to their stack
	READ_AHEAD = 4 << 20,
};

void sj_perf_stream_deinit(struct sj_perf_stream *stream)
{
	sj_perf_window_close(&stream->plain, stream->blocks);
	sj_perf_window_close(&stream->inflated, stream->blocks);
	ZSTD_freeDCtx(SJ_TAKE(stream->zstd));
}

void sj_perf_stream_put_back(struct sj_perf_stream *stream, const char *record)
{
	struct sj_perf_window *window = sj_perf_block_of(record) == stream->plain.block
						? &stream->plain
						: &stream->inflated;
	window->at -= sj_perf_record_at(record, stream->meta->swap).size;
}

enum symjet_result sj_perf_stream_damaged(const struct sj_perf_stream *stream, const char *what)
{
	return sj_fail(SYMJET_BAD_DATA, "%s: %s at offset %" PRIu64, stream->file->name, what,
		       stream->offset);
}

static size_t unread(const struct sj_perf_window *window)
{
	return sj_perf_window_size(window);
}

// Takes the first `size` bytes of the window as a sample that ends where its stack begins, at
// `head`.
static void cut_off_stack(struct sj_perf_stream *stream, struct sj_perf_window *window, size_t size,
			  size_t head, size_t room)
{
	char *record = window->at;
	bool swap = stream->meta->swap;
	uint64_t valid = sj_perf_word_at(
		sj_cursor_of(record + head + room - stream->leapt, sizeof valid, swap), 0);
	bool is_in_file =
		window == &stream->plain && stream->file->is_seekable && room >= SHORTEST_IN_FILE;
	stream->annex = (struct sj_perf_annex){
		stream->offset + head, valid <= room ? (uint32_t)valid : 0, stream->file->part,
		is_in_file ? SJ_PERF_STACK_IN_FILE : SJ_PERF_STACK};
	stream->stack = is_in_file ? NULL : record + head;
	sj_perf_set_size(record, head, swap);
	window->at += size;
	stream->leapt = 0;
}

// Leaps over a saved stack, leaving it unread in the file. Linux takes reads with gaps for random
// access, and would fetch each from the disk alone, so it is advised to read ahead. One piece of
// advice covers no more than Linux's own read-ahead, hence the loop.
static void leap(struct sj_perf_stream *stream, size_t head, size_t room)
{
	struct sj_perf_file *file = stream->file;
	stream->plain.end = stream->plain.at + head;
	file->offset = stream->offset + head + room;
	stream->leapt = room;
	stream->read_size = READ_AFTER_LEAP;
	for (stream->advised = SJ_MAX(stream->advised, stream->offset);
	     stream->advised < file->offset + READ_AHEAD; stream->advised += READ_SIZE)
		posix_fadvise(file->fd, (off_t)stream->advised, READ_SIZE, POSIX_FADV_WILLNEED);
}

// False if the window does not start with the head of a sample that has a saved stack.
static bool cut_sample(struct sj_perf_stream *stream, struct sj_perf_window *window,
		       struct sj_perf_record sample, const char **record)
{
	size_t size = sample.size - (window == &stream->plain ? stream->leapt : 0),
	       held = SJ_MIN(size, unread(window));
	sample.body.end = window->at + held;
	const struct sj_perf_event_type *type = sj_perf_event_type_of(stream->meta, sample.body);
	struct sj_perf_extras extras;
	if (held < SJ_MIN(size, LONGEST_ID_END) || !type ||
	    !sj_perf_extras_parse(type, sample.body, &extras))
		return false;
	size_t head = (size_t)(extras.rest.at - window->at), room = extras.stack_room;
	if (!room || head + room + sizeof(uint64_t) > sample.size)
		return false;
	if (held == size) {
		*record = window->at;
		cut_off_stack(stream, window, size, head, room);
	} else if (window == &stream->plain && stream->file->is_seekable && !stream->leapt &&
		   held + SHORTEST_LEAP <= head + room &&
		   sample.size <= stream->file->end - stream->offset) {
		leap(stream, head, room);
	}
	return true;
}

// Sets `*record` if the window holds a whole one.
static inline enum symjet_result cut(struct sj_perf_stream *stream, struct sj_perf_window *window,
				     const char **record)
{
	if (unread(window) < SJ_PERF_RECORD_HEADER)
		return SYMJET_OK;
	struct sj_perf_record header = sj_perf_record_at(window->at, stream->meta->swap);
	if (header.size < SJ_PERF_RECORD_HEADER)
		return sj_perf_stream_damaged(stream, "a record shorter than its header");
	if (SJ_UNLIKELY(header.type > UINT16_MAX) &&
	    symjet_may_be_recording(window->at, SYMJET_MAGIC_SIZE))
		return sj_perf_stream_damaged(stream, SJ_SECOND_RECORDING);
	if (stream->meta->saves_stacks && header.type == SJ_PERF_SAMPLE &&
	    cut_sample(stream, window, header, record))
		return SYMJET_OK;
	if (header.size <= unread(window)) {
		*record = window->at;
		window->at += header.size;
	}
	return SYMJET_OK;
}

static enum symjet_result make_room(struct sj_perf_stream *stream, struct sj_perf_window *window,
				    size_t *size)
{
	SJ_TRY(sj_perf_window_reserve(window, stream->blocks, LEAST_ROOM));
	*size = SJ_MIN(sj_perf_window_room(window), READ_SIZE);
	return SYMJET_OK;
}

// All compressed records together are one zstd stream, which is never closed.
static enum symjet_result inflate_more(struct sj_perf_stream *stream)
{
	SJ_TRY_ALLOC(stream->zstd || (stream->zstd = ZSTD_createDCtx()));
	size_t room;
	SJ_TRY(make_room(stream, &stream->inflated, &room));
	ZSTD_inBuffer input = {stream->packed.at, sj_cursor_left(&stream->packed), 0};
	ZSTD_outBuffer output = {stream->inflated.end, room, 0};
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

// Handles the records that wrap other data: compressed records, and those followed by a payload to
// skip. Sets `*bytes` to NULL for such a record.
static enum symjet_result unwrap(struct sj_perf_stream *stream, const char **bytes)
{
	struct sj_perf_record record = sj_perf_record_at(*bytes, stream->meta->swap);
	if (record.type == SJ_PERF_TRACING_DATA) {
		stream->to_skip = sj_round_up(sj_take_u32(&record.body), 8);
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

// Reads are short after a leap, and double in size until the next leap. A short read does not check
// that the file is unchanged: whoever reads the stacks does that.
static enum symjet_result read_more(struct sj_perf_stream *stream, size_t *count)
{
	struct sj_perf_file *file = stream->file;
	if (stream->ahead) {
		SJ_TRY(sj_perf_ahead_take(stream->ahead, &stream->plain, count));
		if (*count)
			return SYMJET_OK;
	}
	size_t room, size = stream->read_size;
	SJ_TRY(make_room(stream, &stream->plain, &room));
	SJ_TRY(sj_perf_file_read(file, stream->plain.end, size ? SJ_MIN(size, room) : room, count));
	stream->plain.end += *count;
	stream->read_size = size < READ_SIZE ? 2 * size : 0;
	return size && *count ? SYMJET_OK : sj_file_unchanged(file->fd, file->name, file->stamp);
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
	stream->offset = stream->file->offset - unread(plain) - stream->leapt;
	SJ_TRY(cut(stream, plain, record));
	if (*record)
		return unwrap(stream, record);
	if (!may_wait && stream->file->is_pipe &&
	    !poll(&(struct pollfd){.fd = stream->file->fd, .events = POLLIN}, 1, 0)) {
		*outcome = SJ_PERF_WOULD_WAIT;
		return SYMJET_OK;
	}
	size_t count;
	SJ_TRY(read_more(stream, &count));
	*outcome = count ? SJ_PERF_GOT : SJ_PERF_ENDED;
	return count ? SYMJET_OK : finish(stream);
}

enum symjet_result sj_perf_stream_next(struct sj_perf_stream *stream, bool may_wait,
				       const char **record, enum sj_perf_outcome *outcome)
{
	*record = NULL;
	*outcome = SJ_PERF_GOT;
	stream->annex = (struct sj_perf_annex){0};
	stream->stack = NULL;
	while (!*record && *outcome == SJ_PERF_GOT) {
		SJ_TRY(cut(stream, &stream->inflated, record));
		if (!*record)
			SJ_TRY(stream->inflating ? inflate_more(stream)
						 : next_plain(stream, may_wait, record, outcome));
	}
	return SYMJET_OK;
}
