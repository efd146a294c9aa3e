// Reading only cuts the input at a line or record; parsing is the workers' job.
// Whatever one read returns is a chunk, so rows come out as soon as input pauses.
#include "cli/addresses.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/strings.h"
#include "cli/address_text.h"
#include "cli/messages.h"

enum {
	READ_SIZE = 64 << 10, // with its frames and its text, a chunk stays in L2
	SAMPLE_SIZE = 16,
	KNOWN_FLAGS = 2 * SYMJET_ADDR_RETURN - 1,
	MAX_COMPLAINTS = 100,
	MAX_OPEN_BUILDS = 4096, // for each piece
};

struct piece {
	_Alignas(64) sj_bytes bytes;
	size_t skip; // the header, and what is before it
	uint64_t end_offset;
	bool is_unread; // only claimed: its worker reads it
	bool parsed;
	struct view view;
	size_t lines;
	struct chunk chunk;
	SJ_VEC(uint64_t) addrs;
	SJ_VEC(uint32_t) given_pids, owners, flags; // owners are pids to look up, or DSOs
	SJ_VEC(struct bad_row) bad;
	struct sj_strings build_ids;       // as they were written, in any chunk so far
	const struct sj_string *latest_id; // of those; most are of its length
	SJ_VEC(uint32_t) dsos;             // by the numbers of those
};

struct stream {
	struct job *job;
	struct piece *pieces;
	size_t record_size; // 0 for text
	// The reader's.
	struct address_syntax syntax; // settled before any worker has a row
	sj_bytes carry;
	uint64_t offset, rows;
	uint64_t claimable; // bytes of a file, from `origin` on, that workers read themselves
	uint64_t origin;
	bool past_header, ended;
	// The writer's.
	uint64_t lines;
};

static void stream_deinit(struct stream *stream)
{
	for (size_t i = 0; stream->pieces && i < SYMJET_POOL_SLOTS(stream->job->options->threads);
	     i++) {
		struct piece *piece = &stream->pieces[i];
		free(piece->bytes.at);
		free(piece->addrs.at);
		free(piece->given_pids.at);
		free(piece->owners.at);
		free(piece->flags.at);
		free(piece->bad.at);
		sj_strings_deinit(&piece->build_ids);
		free(piece->dsos.at);
	}
	free(stream->pieces);
	free(stream->carry.at);
}

static enum symjet_result make_columns(struct piece *piece, size_t rows)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&piece->addrs, rows) &&
		     sj_vec_reserve(&piece->given_pids, rows) &&
		     sj_vec_reserve(&piece->owners, rows) && sj_vec_reserve(&piece->flags, rows));
	piece->chunk.batch.addrs = piece->addrs.at;
	return SYMJET_OK;
}

static enum symjet_result find_dso(struct symjet_engine *engine, struct piece *piece,
				   struct sj_text hex, uint32_t *dso)
{
	*dso = 0;
	if (hex.at == hex.end)
		return SYMJET_OK;
	size_t length = sj_text_length(hex);
	const struct sj_string *known = sj_strings_find(&piece->build_ids, hex.at, length);
	if (known) {
		*dso = piece->dsos.at[known->number];
		return SYMJET_OK;
	}
	struct symjet_build_id id;
	if (symjet_build_id_parse(hex.at, length, &id))
		SJ_TRY(symjet_dso_open(engine, NULL, &id, dso));
	SJ_TRY_ALLOC(sj_vec_reserve(&piece->dsos, 1) &&
		     (piece->latest_id = sj_strings_intern(&piece->build_ids, hex.at, length)));
	piece->dsos.at[piece->dsos.count++] = *dso;
	return SYMJET_OK;
}

// The engine keeps the latest of the closed ones, so opening them again is cheap.
static void close_builds(struct symjet_engine *engine, struct piece *piece)
{
	SJ_EACH (dso, &piece->dsos)
		symjet_dso_close(engine, *dso);
	sj_strings_deinit(&piece->build_ids);
	piece->build_ids = (struct sj_strings){0};
	piece->latest_id = NULL;
	piece->dsos.count = 0;
}

// Turns the pids as given into those to look up.
static void use_pids(const struct sources *sources, struct piece *piece)
{
	struct chunk *chunk = &piece->chunk;
	chunk->pids = piece->given_pids.at;
	if (!sources->known_pids.count || (sources->has_fallback && sources->known_pids.count == 1))
		return;
	for (size_t i = 0; i < chunk->batch.count; i++) {
		uint32_t pid = chunk->pids[i];
		bool is_default = pid == NO_PID ||
				  (sources->has_fallback && !sj_map_get(&sources->known_pids, pid));
		piece->owners.at[i] = is_default ? sources->default_pid : pid;
	}
	chunk->batch.pids = piece->owners.at;
}

// The common line is one hex number and nothing else.
static bool take_plain_line(struct sj_text *text, uint64_t *addr)
{
	// Lines end with a newline, so the scan needs no other bound.
	const char *at = text->at + (text->at[0] == '0' && text->at[1] == 'x' ? 2 : 0), *first = at;
	uint64_t sum = 0;
	for (uint32_t eight; text->end - at > 8 && take_eight(at, &eight); at += 8)
		sum = sum << 32 | eight;
	for (unsigned digit; (digit = sj_digit_values[(uint8_t)*at]); at++)
		sum = (sum << 4) + digit - 1;
	if (*at != '\n' || (size_t)(at - first - 1) >= 16)
		return false;
	text->at = at + 1;
	*addr = sum;
	return true;
}

// With build-ids, it is one that has been seen before, a blank, and such a number.
static bool take_plain_pair(const struct piece *piece, struct sj_text *text, uint32_t *dso,
			    uint64_t *addr)
{
	struct sj_text id = {text->at, text->at};
	if (piece->latest_id && piece->latest_id->length < sj_text_length(*text))
		id.end += piece->latest_id->length;
	const struct sj_string *known = piece->latest_id;
	if (id.at == id.end || (*id.end != ' ' && *id.end != '\t'))
		return false;
	if (memcmp(id.at, known->text, known->length) != 0)
		known = sj_strings_find(&piece->build_ids, id.at, sj_text_length(id));
	struct sj_text rest = {id.end + 1, text->end};
	if (!known || !take_plain_line(&rest, addr))
		return false;
	*dso = piece->dsos.at[known->number];
	*text = rest;
	return true;
}

static enum symjet_result parse_text(struct stream *stream, struct piece *piece)
{
	struct sj_text text = {piece->bytes.at + piece->skip, piece->bytes.at + piece->bytes.count};
	if (text.at == text.end)
		return SYMJET_OK;
	const struct address_syntax syntax = stream->syntax;
	SJ_TRY(make_columns(piece, sj_text_length(text) / 2 + 1));
	bool any_pid = false, may_be_plain = !syntax.decimal && !syntax.by_build_id,
	     may_be_pair = !syntax.decimal && syntax.by_build_id && !syntax.addr_first;
	size_t row = 0, lines = piece->lines;
	for (; text.at < text.end; lines++) {
		piece->given_pids.at[row * any_pid] = NO_PID;
		if ((may_be_plain && take_plain_line(&text, &piece->addrs.at[row])) ||
		    (may_be_pair && take_plain_pair(piece, &text, &piece->owners.at[row],
						    &piece->addrs.at[row]))) {
			row++;
			continue;
		}
		struct address_line line;
		const char *newline = memchr(text.at, '\n', sj_text_length(text));
		enum line_kind kind =
			address_line_parse(&syntax, (struct sj_text){text.at, newline}, &line);
		text.at = newline + 1;
		if (kind == LINE_EMPTY)
			continue;
		if (kind == LINE_BAD) {
			SJ_TRY_ALLOC(sj_vec_push(
				&piece->bad,
				(struct bad_row){(uint32_t)row, (uint32_t)lines + 1, line.fault}));
			line = (struct address_line){0};
		}
		if (line.has_pid && !any_pid)
			memset(piece->given_pids.at, 0, row * sizeof(uint32_t));
		if ((any_pid |= line.has_pid))
			piece->given_pids.at[row] = line.pid;
		if (syntax.by_build_id)
			SJ_TRY(find_dso(stream->job->sources.engine, piece, line.build_id,
					&piece->owners.at[row]));
		piece->addrs.at[row++] = line.addr;
	}
	piece->lines = lines;
	piece->chunk.batch.count = row;
	if (syntax.by_build_id)
		piece->chunk.batch.dsos = piece->owners.at;
	else if (any_pid)
		use_pids(&stream->job->sources, piece);
	return SYMJET_OK;
}

static enum symjet_result parse_samples(struct stream *stream, struct piece *piece)
{
	size_t count = piece->lines = piece->chunk.batch.count = piece->bytes.count / SAMPLE_SIZE;
	SJ_TRY(make_columns(piece, count));
	const struct {
		uint32_t pid, flags;
		uint64_t addr;
	} *samples = (const void *)piece->bytes.at;
	uint32_t all_flags = 0;
	for (size_t i = 0; i < count; i++) {
		piece->given_pids.at[i] = le32toh(samples[i].pid);
		all_flags |= piece->flags.at[i] = le32toh(samples[i].flags);
		piece->addrs.at[i] = le64toh(samples[i].addr);
	}
	for (uint32_t i = 0; all_flags > KNOWN_FLAGS && i < count; i++)
		if (piece->flags.at[i] > KNOWN_FLAGS)
			SJ_TRY_ALLOC(sj_vec_push(&piece->bad,
						 (struct bad_row){i, i + 1, "unknown flags"}));
	piece->chunk.batch.flags = all_flags ? piece->flags.at : NULL;
	use_pids(&stream->job->sources, piece);
	return SYMJET_OK;
}

static enum symjet_result parse(struct stream *stream, struct piece *piece)
{
	const struct job *job = stream->job;
	// Runtime addresses belong to a process, even if only one of its files is asked about.
	bool is_runtime = job->options->from == SYMJET_SPACE_RUNTIME;
	if (piece->dsos.count > MAX_OPEN_BUILDS && job->sink->is_streaming)
		close_builds(job->sources.engine, piece);
	piece->parsed = true;
	piece->bad.count = 0;
	piece->chunk = (struct chunk){.batch = {.size = sizeof(struct symjet_batch),
						.space = job->options->from,
						.options = SYMJET_LATEST_JIT,
						.pid = job->sources.default_pid,
						.dso = is_runtime ? 0 : piece->view.dso,
						.time = piece->view.time},
				      .dso = piece->view.dso};
	if (stream->record_size == sizeof(uint64_t)) {
		uint64_t *addrs = (void *)piece->bytes.at;
		piece->chunk.batch.addrs = addrs;
		piece->chunk.batch.count = piece->bytes.count / sizeof *addrs;
		for (size_t i = 0; i < piece->chunk.batch.count; i++)
			addrs[i] = le64toh(addrs[i]);
		return SYMJET_OK;
	}
	SJ_TRY((stream->record_size ? parse_samples : parse_text)(stream, piece));
	piece->chunk.bad = piece->bad.at;
	piece->chunk.bad_count = piece->bad.count;
	return SYMJET_OK;
}

// How many of the bytes are whole lines or records, given that the first `old` hold none.
static size_t whole_part(const struct stream *stream, const sj_bytes *bytes, size_t old)
{
	if (stream->record_size)
		return bytes->count - bytes->count % stream->record_size;
	const char *newline = memrchr(bytes->at + old, '\n', bytes->count - old);
	return newline ? (size_t)(newline + 1 - bytes->at) : 0;
}

static enum symjet_result fill(struct stream *stream, sj_bytes *bytes)
{
	const struct input *input = &stream->job->input;
	bytes->count = 0;
	SJ_TRY_ALLOC(sj_vec_reserve(bytes, READ_SIZE) &&
		     sj_bytes_append(bytes, stream->carry.at, stream->carry.count));
	size_t whole = whole_part(stream, bytes, 0);
	while (!whole && !stream->ended) {
		size_t old = bytes->count, count;
		if (old > SJ_MAX_LINE)
			return sj_fail(
				SYMJET_TOO_LARGE,
				"%s: the line at offset %" PRIu64
				" is longer than %zu MiB; for binary input, give --input-format",
				input->name, stream->offset, SJ_MAX_LINE / SJ_MIB);
		SJ_TRY_ALLOC(sj_vec_reserve(bytes, READ_SIZE));
		SJ_TRY(input_read(input, bytes->at + old, READ_SIZE, &count));
		bytes->count += count;
		stream->ended = !count;
		if (stream->ended && old && !stream->record_size)
			bytes->at[bytes->count++] = '\n';
		whole = whole_part(stream, bytes, old);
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

static enum symjet_result skip_header(struct stream *stream, struct piece *piece)
{
	const char *bytes = piece->bytes.at;
	if (!stream->offset &&
	    sj_text_is_utf16((struct sj_text){bytes, bytes + piece->bytes.count}))
		return sj_fail(SYMJET_BAD_DATA, "%s: UTF-16 text; save it as UTF-8",
			       stream->job->input.name);
	while (!stream->past_header && piece->skip < piece->bytes.count) {
		struct sj_text text = {
			bytes + piece->skip,
			memchr(bytes + piece->skip, '\n', piece->bytes.count - piece->skip)};
		struct address_line line;
		stream->past_header =
			address_line_parse(&stream->syntax, text, &line) != LINE_EMPTY;
		if (stream->past_header && !address_line_is_header(&stream->syntax, text))
			break;
		piece->skip += sj_text_length(text) + 1;
		piece->lines++;
	}
	return SYMJET_OK;
}

// Records of one size need no scanning, and copying them would be a quarter of the
// work. So while a file has whole blocks left, the reader only deals them out.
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
	SJ_TRY(sources_view(&stream->job->sources, &stream->job->input, &piece->view));
	if (piece->is_unread)
		return SYMJET_OK;
	if (!stream->record_size)
		SJ_TRY(skip_header(stream, piece));
	piece->end_offset = stream->offset += piece->bytes.count;
	// Numbers, and the ids that binary output shows, must not depend on which worker comes
	// first.
	if (stream->job->wants_numbers ||
	    (stream->syntax.by_build_id && stream->job->options->format == BINARY)) {
		SJ_TRY(parse(stream, piece));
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
		SJ_TRY(parse(stream, piece));
		// Not a count, but it orders rows just as well.
		piece->chunk.first_number = piece->end_offset - piece->bytes.count;
	}
	return job_work(stream->job, &piece->chunk, slot, worker);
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
		.syntax = {.decimal = job->options->decimal,
			   .by_build_id = format == INPUT_BUILD_ID},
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
