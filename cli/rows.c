#include "cli/rows.h"

#include "cli/lookups.h"
#include "cli/output.h"
#include "cli/row_text.h"

enum {
	FETCHED_ROWS = 512, // at a time, so that their levels stay in the CPU's cache
	LEVEL_LOOKAHEAD = 12,
};

static const enum field of_addresses[] = {FIELD_ADDR, FIELD_SYMBOL, FIELD_OFFSET, FIELD_DSO};
static const enum field of_levels[] = {FIELD_FUNCTION, FIELD_FILE, FIELD_LINE, FIELD_COLUMN,
				       FIELD_INLINED};

static bool wants(const struct options *options, enum field field)
{
	for (size_t i = 0; i < options->field_count; i++)
		if (options->fields[i] == field)
			return true;
	return false;
}

static bool wants_lines(const struct options *options)
{
	bool wanted = options->inlines;
	for (size_t i = 0; i < options->field_count; i++)
		wanted |= is_level_field(options->fields[i]);
	return wanted;
}

static void add_fields(struct options *options, const enum field *fields, size_t count)
{
	memcpy(options->fields + options->field_count, fields, count * sizeof *fields);
	options->field_count += count;
}

static enum symjet_result start(struct job *job)
{
	static const enum field of_recordings[] = {
		FIELD_SAMPLE, FIELD_COMM, FIELD_PID,    FIELD_TID,    FIELD_TIME, FIELD_EVENT,
		FIELD_DEPTH,  FIELD_ADDR, FIELD_SYMBOL, FIELD_OFFSET, FIELD_DSO};
	struct options *options = job->options;
	if (!options->field_count) {
		if (job->sources.recording)
			add_fields(options, of_recordings, SJ_COUNT(of_recordings));
		else
			add_fields(options, of_addresses, SJ_COUNT(of_addresses));
		if (options->inlines)
			add_fields(options, of_levels, SJ_COUNT(of_levels));
	}
	job->wants_numbers = wants(options, FIELD_SAMPLE);
	job->names_nothing = !wants(options, FIELD_SYMBOL) && !wants(options, FIELD_OFFSET) &&
			     !wants(options, FIELD_STATUS) && !wants_lines(options);
	job->prints_lines = wants_lines(options);
	for (unsigned i = 0; i < options->threads; i++)
		job->workers[i].labels.without_names = job->names_nothing;
	if (!options->header || options->format != TSV)
		return SYMJET_OK;
	SJ_AUTO_FREE sj_bytes header = {0};
	for (size_t i = 0; i < options->field_count; i++)
		SJ_TRY_ALLOC(sj_append_format(&header, "%s%c", field_names[options->fields[i]],
					      i + 1 < options->field_count ? '\t' : '\n'));
	output_flush(&header, 0);
	return SYMJET_OK;
}

// Tables are loaded only if a field needs them: a file's headers suffice to convert an address.
static enum symjet_result answer(struct worker *worker, const struct chunk *chunk, bool with_lines)
{
	const struct options *options = worker->options;
	size_t count = chunk->batch.count;
	bool names_nothing = worker->labels.without_names;
	SJ_TRY_ALLOC(sj_vec_reserve(&worker->frames, count) &&
		     sj_vec_reserve(&worker->offsets, count) &&
		     sj_vec_reserve(&worker->objdumps, count) &&
		     sj_vec_reserve(&worker->lookups, count));
	if (with_lines)
		SJ_TRY(worker_resolve_lines(worker, chunk));
	else if (!names_nothing)
		SJ_TRY(worker_resolve(worker, chunk, worker->frames.at));
	// If nothing is named, `locations` gives each row its DSO and its status.
	const struct symjet_location *locations = NULL;
	if (wants(options, FIELD_OBJDUMP)) {
		SJ_TRY(worker_convert(worker, chunk, SYMJET_SPACE_OBJDUMP, worker->objdumps.at));
		locations = worker->objdumps.at;
	}
	if (wants(options, FIELD_LOOKUP)) {
		SJ_TRY(find_lookups(worker, chunk, names_nothing ? NULL : worker->frames.at));
		locations = worker->lookups.at;
	}
	if (wants(options, FIELD_FILE_OFFSET) || (names_nothing && !locations))
		SJ_TRY(worker_convert(worker, chunk, SYMJET_SPACE_OFFSET, worker->offsets.at));
	if (!names_nothing)
		return SYMJET_OK;
	locations = locations ? locations : worker->offsets.at;
	for (size_t i = 0; i < count; i++)
		worker->frames.at[i] = (struct symjet_frame){.symbol = locations[i].status,
							     .dso = locations[i].dso};
	return worker_count_locations(worker, chunk, locations);
}

// A large program's strings do not fit the CPU's cache. Most paths span two cache lines.
INLINE void prefetch_strings(const struct worker *worker, const struct symjet_level *now)
{
	if (worker->levels.at + worker->levels.count - now <= LEVEL_LOOKAHEAD)
		return;
	const struct symjet_level *later = now + LEVEL_LOOKAHEAD;
	__builtin_prefetch(later->function);
	if (later->file) {
		__builtin_prefetch(later->file);
		__builtin_prefetch(later->file + later->file_length);
	}
}

// Writes the rows of address `index`, whose levels follow those of the address before.
INLINE enum symjet_result put_levels(struct worker *worker, size_t index, size_t count,
				     struct row *row, sj_bytes *out, bool json)
{
	const struct options *options = worker->options;
	if (index % FETCHED_ROWS == 0) {
		SJ_TRY(worker_fetch_levels(worker, worker->frames.at + index,
					   worker->chains.at + index,
					   SJ_MIN(count - index, (size_t)FETCHED_ROWS)));
		row->level = worker->levels.at;
	}
	const struct symjet_level *end = row->level + worker->chains.at[index].depth;
	do {
		prefetch_strings(worker, row->level);
		row->is_inlined = row->level + 1 < end;
		SJ_TRY(put_row(options->fields, options->field_count, row, out, json));
	} while (options->inlines && ++row->level < end);
	row->level = end;
	return SYMJET_OK;
}

// The compiler makes a separate loop of put_rows() for each layout.
enum layout {
	PLAIN, // the fields are `of_addresses`, so the loop over them is unrolled
	WITHOUT_LINES,
	WITH_LINES,
};

INLINE enum symjet_result put_rows(struct worker *worker, const struct chunk *chunk, sj_bytes *out,
				   bool json, enum layout layout)
{
	SJ_TRY(answer(worker, chunk, layout == WITH_LINES));
	SJ_TRY(worker_label_frames(worker, worker->frames.at, chunk->batch.count));
	const struct options *options = worker->options;
	const struct symjet_sample *next = layout == PLAIN ? NULL : chunk->samples;
	char comm[SJ_ESCAPED_MAX(sizeof next->comm) + DIGITS_SLACK];
	struct row row = {.comm = comm};
	for (size_t i = 0; i < chunk->batch.count; i++) {
		if (!next) {
			row.number = chunk->first_number + i;
			row.pid = chunk->pids ? chunk->pids[i] : chunk->batch.pid;
		} else if (!row.sample || ++row.depth == row.sample->depth) {
			row.sample = next++;
			row.depth = 0;
			row.number = row.sample->number;
			row.pid = row.sample->pid;
			row.comm_length =
				(size_t)(sj_escape(comm, row.sample->comm, strlen(row.sample->comm),
						   worker->labels.style) -
					 comm);
			SJ_TRY(worker_event_type(worker, row.sample->event, &row.event_type));
		}
		row.addr = chunk->batch.addrs[i];
		row.frame = worker->frames.at[i];
		row.dso = worker->labelled.at[i].dso;
		row.symbol = worker->labelled.at[i].symbol;
		row.offset = &worker->offsets.at[i];
		row.objdump = &worker->objdumps.at[i];
		row.lookup = &worker->lookups.at[i];
		__builtin_prefetch(worker->labelled.at[i + LABEL_LOOKAHEAD].symbol);
		if (layout == WITH_LINES)
			SJ_TRY(put_levels(worker, i, chunk->batch.count, &row, out, json));
		else if (layout == PLAIN)
			SJ_TRY(put_row(of_addresses, SJ_COUNT(of_addresses), &row, out, json));
		else
			SJ_TRY(put_row(options->fields, options->field_count, &row, out, json));
	}
	return SYMJET_OK;
}

static enum symjet_result put_tsv(struct worker *worker, const struct chunk *chunk, sj_bytes *out)
{
	const struct options *options = worker->options;
	if (wants_lines(options))
		return put_rows(worker, chunk, out, false, WITH_LINES);
	if (!chunk->samples && options->field_count == SJ_COUNT(of_addresses) &&
	    !memcmp(options->fields, of_addresses, sizeof of_addresses))
		return put_rows(worker, chunk, out, false, PLAIN);
	return put_rows(worker, chunk, out, false, WITHOUT_LINES);
}

static enum symjet_result put_jsonl(struct worker *worker, const struct chunk *chunk, sj_bytes *out)
{
	if (wants_lines(worker->options))
		return put_rows(worker, chunk, out, true, WITH_LINES);
	return put_rows(worker, chunk, out, true, WITHOUT_LINES);
}

const struct sink tsv_sink = {
	.style = SJ_ESCAPE_TEXT, .is_streaming = true, .work = put_tsv, .start = start};
const struct sink jsonl_sink = {
	.style = SJ_ESCAPE_JSON, .is_streaming = true, .work = put_jsonl, .start = start};
