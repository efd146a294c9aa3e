// Reading only cuts the input at a line or record; parsing is the workers' job.
// Whatever one read returns is a chunk, so rows come out as soon as input pauses.
#include "cli/addresses.h"

#include <inttypes.h>

#include "base/limits.h"
#include "cli/messages.h"
#include "cli/piece.h"
#include "cli/signal_frames.h"
#include "cli/text/heading.h"
#include "cli/text/other_kinds.h"

enum {
	READ_SIZE = 64 << 10, // with its frames and its text, a chunk stays in L2
	MAX_COMPLAINTS = 100,
	HEADING_WAIT = 100000000, // nanoseconds
};

struct stream {
	struct job *job;
	struct piece *pieces;
	size_t record_size; // 0 for text
	struct named_files files;
	// Only the read stage uses these.
	struct heading heading;
	uint64_t heading_lines; // lines of the heading in earlier pieces
	sj_bytes carry, last_line;
	uint64_t offset, rows;
	uint64_t claimable; // bytes of a file, from `origin` on, that workers read themselves
	uint64_t origin;
	bool ended;
	// Only the write stage uses this.
	uint64_t lines;
};

static void stream_deinit(struct stream *stream)
{
	for (size_t i = 0; stream->pieces && i < SYMJET_POOL_SLOTS(stream->job->options->threads);
	     i++)
		piece_deinit(&stream->pieces[i]);
	free(stream->pieces);
	free(stream->last_line.at);
	named_files_deinit(&stream->files);
	free(stream->carry.at);
}

// How many of the bytes are whole lines or records, given that the first `old` hold none.
static size_t whole_part(const struct stream *stream, const sj_bytes *bytes, size_t old)
{
	if (stream->record_size)
		return bytes->count - bytes->count % stream->record_size;
	const char *newline = memrchr(bytes->at + old, '\n', bytes->count - old);
	return newline ? (size_t)(newline + 1 - bytes->at) : 0;
}

static enum symjet_result refuse_other_kinds(const struct stream *stream, const sj_bytes *bytes)
{
	const char *kind =
		stream->offset || stream->record_size
			? NULL
			: other_kind_of((struct sj_text){bytes->at, bytes->at + bytes->count});
	return kind ? sj_fail(SYMJET_BAD_DATA, "%s: %s", stream->job->input.name, kind) : SYMJET_OK;
}

// Only the lines that follow tell a title or a header from a bad row. So while the heading is
// unsettled, more input is worth a short wait.
static bool awaits_heading(const struct stream *stream, struct sj_text lines)
{
	const struct input *input = &stream->job->input;
	struct heading trial = stream->heading;
	if (stream->record_size || trial.is_over || sj_text_length(lines) > SJ_MAX_LINE / 2)
		return false;
	heading_read(&trial, lines);
	return !trial.is_over && (input->size || input_arrives_within(input, HEADING_WAIT));
}

static enum symjet_result fill(struct stream *stream, sj_bytes *bytes)
{
	const struct input *input = &stream->job->input;
	bytes->count = 0;
	SJ_TRY_ALLOC(sj_vec_reserve(bytes, READ_SIZE) &&
		     sj_bytes_append(bytes, stream->carry.at, stream->carry.count));
	size_t whole = whole_part(stream, bytes, 0);
	while (!stream->ended &&
	       (!whole || awaits_heading(stream, (struct sj_text){bytes->at, bytes->at + whole}))) {
		size_t old = bytes->count, count;
		if (old - whole > SJ_MAX_LINE)
			return sj_fail(
				SYMJET_TOO_LARGE,
				"%s: the line at offset %" PRIu64
				" is longer than %zu MiB; for binary input, give --input-format",
				input->name, stream->offset + whole, SJ_MAX_LINE / SJ_MIB);
		SJ_TRY_ALLOC(sj_vec_reserve(bytes, READ_SIZE));
		SJ_TRY(input_read(input, bytes->at + old, READ_SIZE, &count));
		bytes->count += count;
		stream->ended = !count;
		SJ_TRY(refuse_other_kinds(stream, bytes));
		if (stream->ended && old > whole && !stream->record_size)
			bytes->at[bytes->count++] = '\n';
		whole = SJ_MAX(whole, whole_part(stream, bytes, old));
	}
	if (!whole && bytes->count)
		return sj_fail(SYMJET_BAD_DATA,
			       "%s: cut short: the record at offset %" PRIu64
			       " has %zu of its %zu bytes",
			       input->name, stream->offset, bytes->count, stream->record_size);
	stream->carry.count = 0;
	SJ_TRY_ALLOC(sj_bytes_append(&stream->carry, bytes->at + whole, bytes->count - whole));
	bytes->count = whole;
	return SYMJET_OK;
}

static enum symjet_result skip_heading(struct stream *stream, struct piece *piece)
{
	struct sj_text text = {piece->bytes.at, piece->bytes.at + piece->bytes.count};
	struct skipped skipped = heading_read(&stream->heading, text);
	if (skipped.fault)
		return sj_fail(SYMJET_BAD_DATA, "%s: the header on line %" PRIu64 ": %s",
			       stream->job->input.name, stream->heading_lines + skipped.lines,
			       skipped.fault);
	for (; !stream->heading.is_over && text.at < text.end; text.at++)
		stream->heading_lines += *text.at == '\n';
	piece->skip = skipped.bytes;
	piece->lines = skipped.lines;
	piece->syntax = stream->heading.syntax;
	return SYMJET_OK;
}

// Row numbers, and the DSO ids that binary output shows, must not depend on which worker comes
// first. Parsing opens a DSO for a build-id, or for a frame that names its file. Such a frame has a
// parenthesis or a bracket.
static bool is_parsed_in_order(const struct stream *stream, const struct piece *piece)
{
	const sj_bytes *bytes = &piece->bytes;
	return stream->job->wants_numbers ||
	       (stream->job->options->format == BINARY && !stream->record_size &&
		(piece->syntax.by_build_id || memchr(bytes->at, '(', bytes->count) ||
		 memchr(bytes->at, '[', bytes->count)));
}

// Records of one size need no scanning, and copying them would be a quarter of the work. So while a
// file has whole blocks left, the read stage only assigns a block to the piece, and a worker reads
// it.
static enum symjet_result claim(struct stream *stream, struct piece *piece)
{
	piece->bytes.count = 0;
	SJ_TRY_ALLOC(sj_vec_reserve(&piece->bytes, READ_SIZE));
	piece->bytes.count = READ_SIZE;
	piece->end_offset = stream->offset += READ_SIZE;
	const struct input *input = &stream->job->input;
	bool is_last = stream->offset == stream->claimable;
	return is_last && lseek(input->fd, (off_t)(stream->origin + stream->offset), SEEK_SET) < 0
		       ? sj_fail_errno(errno, input->name)
		       : SYMJET_OK;
}

// What a frame of a stack trace means may depend on the line above it.
static enum symjet_result pass_on_last_line(struct stream *stream, struct piece *piece)
{
	piece->line_above.count = 0;
	SJ_TRY_ALLOC(
		sj_bytes_append(&piece->line_above, stream->last_line.at, stream->last_line.count));
	struct sj_text last = last_line_of(
		(struct sj_text){piece->bytes.at, piece->bytes.at + piece->bytes.count});
	if (last.at < last.end)
		stream->last_line.count = 0;
	SJ_TRY_ALLOC(sj_bytes_append(&stream->last_line, last.at, sj_text_length(last)));
	return SYMJET_OK;
}

static enum symjet_result read_piece(void *context, unsigned slot, bool *end)
{
	struct stream *stream = context;
	struct piece *piece = &stream->pieces[slot];
	piece->skip = piece->lines = 0;
	piece->parsed = false;
	piece->is_unread = stream->offset < stream->claimable;
	SJ_TRY(piece->is_unread ? claim(stream, piece) : fill(stream, &piece->bytes));
	if ((*end = !piece->bytes.count))
		return SYMJET_OK;
	SJ_TRY(sources_view(&stream->job->sources, &stream->job->input, piece->bytes.count,
			    &piece->view));
	if (piece->is_unread)
		return SYMJET_OK;
	if (!stream->record_size) {
		SJ_TRY(skip_heading(stream, piece));
		SJ_TRY(pass_on_last_line(stream, piece));
	}
	piece->end_offset = stream->offset += piece->bytes.count;
	if (is_parsed_in_order(stream, piece)) {
		SJ_TRY(piece_parse(piece, stream->job, &stream->files));
		piece->chunk.first_number = stream->rows;
		stream->rows += piece->chunk.batch.count;
	}
	return SYMJET_OK;
}

static enum symjet_result work_on_piece(void *context, unsigned slot, unsigned worker)
{
	struct stream *stream = context;
	struct piece *piece = &stream->pieces[slot];
	if (piece->is_unread)
		SJ_TRY(input_read_at(&stream->job->input,
				     stream->origin + piece->end_offset - READ_SIZE,
				     piece->bytes.at, READ_SIZE));
	if (!piece->parsed) {
		SJ_TRY(piece_parse(piece, stream->job, &stream->files));
		// The piece's offset is no row number, but it orders rows just as well.
		piece->chunk.first_number = piece->end_offset - piece->bytes.count;
	}
	for (size_t i = 0; i < piece->runs.count; i++) {
		struct chunk chunk = piece_run(piece, i);
		SJ_TRY(job_work(stream->job, &chunk, slot, worker));
	}
	return SYMJET_OK;
}

static enum symjet_result write_piece(void *context, unsigned slot)
{
	struct stream *stream = context;
	struct job *job = stream->job;
	const struct piece *piece = &stream->pieces[slot];
	job_write(job, slot, piece->end_offset);
	SJ_EACH (bad, &piece->bad) {
		uint64_t line = stream->lines + bad->line;
		if (job->bad_rows++ >= MAX_COMPLAINTS)
			continue;
		if (stream->record_size)
			say("%s: offset %" PRIu64 ": %s", job->input.name,
			    (line - 1) * stream->record_size, bad->fault);
		else
			say("%s: line %" PRIu64 ": %s", job->input.name, line, bad->fault);
	}
	stream->lines += piece->lines;
	return sources_retire_before(&job->sources, &piece->view);
}

enum symjet_result read_addresses(struct job *job)
{
	enum input_format format = job->input.format;
	size_t size = SYMJET_POOL_SLOTS(job->options->threads) * sizeof(struct piece);
	SJ_AUTO(stream_deinit)
	struct stream stream = {
		.job = job,
		.pieces = sj_zeroed_lines(size),
		.record_size = format == INPUT_U64      ? sizeof(uint64_t)
			       : format == INPUT_SAMPLE ? SAMPLE_SIZE
							: 0,
		.files = {.engine = job->sources.engine,
			  .options = job->options,
			  .lock = PTHREAD_MUTEX_INITIALIZER},
		.heading = {.syntax = {.decimal = job->options->decimal,
				       .by_build_id = format == INPUT_BUILD_ID},
			    .space = job->options->from},
	};
	SJ_TRY_ALLOC(stream.pieces &&
		     sj_bytes_append(&stream.carry, job->input.prefix, job->input.prefix_size));
	off_t origin =
		stream.record_size && !job->wants_numbers ? lseek(job->input.fd, 0, SEEK_CUR) : -1;
	if (origin >= 0 && (uint64_t)origin < job->input.size) {
		stream.origin = (uint64_t)origin;
		stream.claimable = (job->input.size - stream.origin) / READ_SIZE * READ_SIZE;
	}
	enum symjet_result result = symjet_pool_run(
		&(struct symjet_pool){sizeof(struct symjet_pool), &stream, read_piece,
				      work_on_piece, write_piece, job->options->threads, 0});
	if (job->bad_rows > MAX_COMPLAINTS)
		say("%s: and %" PRIu64 " more bad rows, which have the status bad-input",
		    job->input.name, job->bad_rows - MAX_COMPLAINTS);
	return result;
}
