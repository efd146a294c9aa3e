#include "cli/piece.h"

#include "base/arithmetic.h"
#include "cli/signal_frames.h"

enum {
	KNOWN_FLAGS = SJ_FLAGS_UP_TO(SYMJET_ADDR_RETURN),
	MAX_OPEN_BUILDS = 4096, // for each piece
};

struct run {
	size_t first_row, first_bad;
	bool names_files;
};

void piece_deinit(struct piece *piece)
{
	free(piece->bytes.at);
	free(piece->line_above.at);
	free(piece->bad.at);
	free(piece->runs.at);
	free(piece->addrs.at);
	free(piece->given_pids.at);
	free(piece->pids.at);
	free(piece->dsos.at);
	free(piece->flags.at);
	free(piece->callers.at);
	sj_strings_deinit(&piece->build_ids);
	free(piece->builds.at);
}

static enum symjet_result make_columns(struct piece *piece, size_t rows)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&piece->addrs, rows) &&
		     sj_vec_reserve(&piece->given_pids, rows) &&
		     sj_vec_reserve(&piece->pids, rows) && sj_vec_reserve(&piece->dsos, rows) &&
		     sj_vec_reserve(&piece->flags, rows));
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
		*dso = piece->builds.at[known->number];
		return SYMJET_OK;
	}
	struct symjet_build_id id;
	if (symjet_build_id_parse(hex.at, length, &id))
		SJ_TRY(symjet_dso_open(engine, NULL, &id, dso));
	SJ_TRY_ALLOC(sj_vec_reserve(&piece->builds, 1) &&
		     (piece->latest_id = sj_strings_intern(&piece->build_ids, hex.at, length)));
	piece->builds.at[piece->builds.count++] = *dso;
	return SYMJET_OK;
}

// The engine keeps the latest of the closed ones, so opening them again is cheap.
static void close_builds(struct symjet_engine *engine, struct piece *piece)
{
	SJ_EACH (dso, &piece->builds)
		symjet_dso_close(engine, *dso);
	sj_strings_deinit(&piece->build_ids);
	piece->build_ids = (struct sj_strings){0};
	piece->latest_id = NULL;
	piece->builds.count = 0;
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
		piece->pids.at[i] = is_default ? sources->default_pid : pid;
	}
	chunk->batch.pids = piece->pids.at;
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
	if (*at != '\n' || !sj_is_from_one_to((uint64_t)(at - first), 16))
		return false;
	text->at = at + 1;
	*addr = sum;
	return true;
}

// With build-ids, the common line is an id that has been seen before, a blank, and a hex number.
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
	*dso = piece->builds.at[known->number];
	*text = rest;
	return true;
}

static struct run *last_run(const struct piece *piece)
{
	return &piece->runs.at[piece->runs.count - 1];
}

// Any line but a plain one. It is the piece's next row, and line number `lines` from 0.
static enum symjet_result add_row(struct piece *piece, struct named_files *files,
				  struct address_line *line, size_t row)
{
	uint32_t *dso = &piece->dsos.at[row];
	bool names_file = line->file.at;
	*dso = 0;
	if (names_file)
		SJ_TRY(named_files_place(files, line, dso));
	else if (piece->syntax.by_build_id)
		SJ_TRY(find_dso(files->engine, piece, line->build_id, dso));
	if (!line->fault && names_file != last_run(piece)->names_files)
		SJ_TRY_ALLOC(
			sj_vec_push(&piece->runs, (struct run){row, piece->bad.count, names_file}));
	if (line->fault) {
		struct bad_row bad = {(uint32_t)(row - last_run(piece)->first_row),
				      (uint32_t)piece->lines + 1, line->fault};
		SJ_TRY_ALLOC(sj_vec_push(&piece->bad, bad));
		*line = (struct address_line){0};
		*dso = 0;
	}
	piece->addrs.at[row] = line->addr;
	return SYMJET_OK;
}

// For a row whose line starts at `start`, and looks like a return address.
static enum symjet_result add_caller(struct piece *piece, struct named_files *files,
				     struct address_line *line, size_t row, const char *start)
{
	const sj_bytes *kept = &piece->line_above;
	struct sj_text above = last_line_of((struct sj_text){piece->bytes.at, start});
	if (above.at == above.end && kept->count)
		above = (struct sj_text){kept->at, kept->at + kept->count};
	SJ_TRY(check_for_signal(files, above, line->file.at ? piece->dsos.at[row] : 0, line));
	SJ_TRY_ALLOC(!line->is_return || sj_vec_push(&piece->callers, (uint32_t)row));
	return SYMJET_OK;
}

static void flag_callers(struct piece *piece)
{
	memset(piece->flags.at, 0, piece->chunk.batch.count * sizeof *piece->flags.at);
	SJ_EACH (row, &piece->callers)
		piece->flags.at[*row] = SYMJET_ADDR_RETURN;
	piece->chunk.batch.flags = piece->flags.at;
}

// Returns how many rows it has added from `row` on.
static size_t take_plain_rows(struct piece *piece, struct sj_text *text, size_t row)
{
	const struct address_syntax *syntax = &piece->syntax;
	const struct columns *columns = &syntax->columns;
	uint64_t *addrs = piece->addrs.at + row;
	uint32_t *dsos = piece->dsos.at + row;
	struct sj_text rest = *text;
	size_t count = 0;
	if (syntax->decimal || last_run(piece)->names_files)
		return 0;
	if (!syntax->by_build_id && columns->count < 2)
		while (rest.at < rest.end && take_plain_line(&rest, &addrs[count]))
			count++;
	else if (syntax->by_build_id &&
		 (!columns->count || (columns->count == 2 && columns->addr == 1)))
		while (rest.at < rest.end &&
		       take_plain_pair(piece, &rest, &dsos[count], &addrs[count]))
			count++;
	*text = rest;
	return count;
}

// The column of pids is filled only from the first line that has one.
static enum symjet_result parse_text(struct piece *piece, const struct job *job,
				     struct named_files *files)
{
	struct sj_text text = {piece->bytes.at + piece->skip, piece->bytes.at + piece->bytes.count};
	SJ_TRY(make_columns(piece, sj_text_length(text) / 2 + 1));
	piece->callers.count = 0;
	size_t row = 0, pid_count = 0;
	for (;; piece->lines++) {
		size_t plain = take_plain_rows(piece, &text, row);
		row += plain;
		piece->lines += plain;
		if (text.at == text.end)
			break;
		struct address_line line;
		const char *start = text.at, *newline = memchr(start, '\n', sj_text_length(text));
		enum line_kind kind =
			address_line_parse(&piece->syntax, (struct sj_text){start, newline}, &line);
		text.at = newline + 1;
		if (kind == LINE_EMPTY)
			continue;
		SJ_TRY(add_row(piece, files, &line, row++));
		if (line.is_return)
			SJ_TRY(add_caller(piece, files, &line, row - 1, start));
		while (line.has_pid && pid_count < row)
			piece->given_pids.at[pid_count++] = NO_PID;
		if (line.has_pid)
			piece->given_pids.at[row - 1] = line.pid;
	}
	piece->chunk.batch.count = row;
	if (piece->callers.count)
		flag_callers(piece);
	if (piece->syntax.by_build_id)
		piece->chunk.batch.dsos = piece->dsos.at;
	if (!pid_count)
		return SYMJET_OK;
	while (pid_count < row)
		piece->given_pids.at[pid_count++] = NO_PID;
	use_pids(&job->sources, piece);
	return SYMJET_OK;
}

static enum symjet_result parse_samples(struct piece *piece, const struct job *job)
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
	use_pids(&job->sources, piece);
	return SYMJET_OK;
}

enum symjet_result piece_parse(struct piece *piece, const struct job *job,
			       struct named_files *files)
{
	// Runtime addresses belong to a process, even if only one of its files is asked about.
	bool is_runtime = job->options->from == SYMJET_SPACE_RUNTIME;
	if (piece->builds.count > MAX_OPEN_BUILDS && job->sink->is_streaming)
		close_builds(job->sources.engine, piece);
	piece->parsed = true;
	piece->bad.count = piece->runs.count = 0;
	SJ_TRY_ALLOC(sj_vec_push(&piece->runs, (struct run){0}));
	piece->chunk = (struct chunk){.batch = {.size = sizeof(struct symjet_batch),
						.space = job->options->from,
						.options = SYMJET_LATEST_JIT,
						.pid = job->sources.default_pid,
						.dso = is_runtime ? 0 : piece->view.dso,
						.time = piece->view.time},
				      .dso = piece->view.dso};
	if (job->input.format == INPUT_U64) {
		uint64_t *addrs = (void *)piece->bytes.at;
		piece->chunk.batch.addrs = addrs;
		piece->chunk.batch.count = piece->bytes.count / sizeof *addrs;
		for (size_t i = 0; i < piece->chunk.batch.count; i++)
			addrs[i] = le64toh(addrs[i]);
		return SYMJET_OK;
	}
	return job->input.format == INPUT_SAMPLE ? parse_samples(piece, job)
						 : parse_text(piece, job, files);
}

static const uint32_t *from_row(const uint32_t *column, size_t row)
{
	return column ? column + row : NULL;
}

struct chunk piece_run(const struct piece *piece, size_t index)
{
	const struct run *run = &piece->runs.at[index];
	struct run next = {piece->chunk.batch.count, .first_bad = piece->bad.count};
	if (index + 1 < piece->runs.count)
		next = run[1];
	struct chunk chunk = piece->chunk;
	struct symjet_batch *batch = &chunk.batch;
	const size_t row = run->first_row;
	batch->count = next.first_row - row;
	batch->addrs += row;
	batch->pids = from_row(batch->pids, row);
	batch->dsos = from_row(run->names_files ? piece->dsos.at : batch->dsos, row);
	batch->flags = from_row(batch->flags, row);
	batch->space = run->names_files ? SYMJET_SPACE_OBJDUMP : batch->space;
	chunk.pids = from_row(chunk.pids, row);
	chunk.first_number += row;
	chunk.bad_count = next.first_bad - run->first_bad;
	chunk.bad = chunk.bad_count ? piece->bad.at + run->first_bad : NULL;
	return chunk;
}
