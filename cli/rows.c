#include "cli/rows.h"

#include "cli/lookups.h"
#include "cli/output.h"

#define INLINE static inline __attribute__((always_inline))

// A field's name, separators, and any value that is not a label.
enum {
	FIELD_ROOM = 160
};

struct row {
	const struct symjet_sample *sample; // NULL outside a recording
	const struct event_type_labels *event_type;
	const char *comm; // escaped
	size_t comm_length;
	uint64_t number, addr;
	uint32_t pid, depth;
	struct symjet_frame frame;
	const struct dso_labels *dso;
	const struct label *symbol;
	const struct symjet_location *offset, *objdump, *lookup;
};

static const enum field of_addresses[] = {FIELD_ADDR, FIELD_SYMBOL, FIELD_OFFSET, FIELD_DSO};

static bool wants(const struct options *options, enum field field)
{
	for (size_t i = 0; i < options->field_count; i++)
		if (options->fields[i] == field)
			return true;
	return false;
}

static enum symjet_result start(struct job *job)
{
	static const enum field of_recordings[] = {
		FIELD_SAMPLE, FIELD_COMM, FIELD_PID,    FIELD_TID,    FIELD_TIME, FIELD_EVENT,
		FIELD_DEPTH,  FIELD_ADDR, FIELD_SYMBOL, FIELD_OFFSET, FIELD_DSO};
	struct options *options = job->options;
	if (!options->field_count) {
		options->field_count =
			job->sources.recording ? SJ_COUNT(of_recordings) : SJ_COUNT(of_addresses);
		memcpy(options->fields, job->sources.recording ? of_recordings : of_addresses,
		       options->field_count * sizeof(enum field));
	}
	job->wants_numbers = wants(options, FIELD_SAMPLE);
	job->names_nothing = !wants(options, FIELD_SYMBOL) && !wants(options, FIELD_OFFSET) &&
			     !wants(options, FIELD_STATUS);
	for (unsigned i = 0; i < options->threads; i++)
		job->workers[i].labels.without_names = job->names_nothing;
	if (!options->header || options->format != TSV)
		return SYMJET_OK;
	SJ_AUTO_FREE sj_bytes header = {0};
	for (size_t i = 0; i < options->field_count; i++)
		SJ_TRY_ALLOC(append_format(&header, "%s%c", field_names[options->fields[i]],
					   i + 1 < options->field_count ? '\t' : '\n'));
	output_flush(&header, 0);
	return SYMJET_OK;
}

INLINE char *put_missing(char *out, bool json)
{
	return json ? PUT(out, "null") : PUT(out, "-");
}

INLINE char *put_number(char *out, bool known, uint64_t value, bool json)
{
	return known ? put_decimal(out, value, 0, ' ') : put_missing(out, json);
}

// perf writes -1 for an id that it does not know.
INLINE char *put_id(char *out, bool known, uint32_t id, bool json)
{
	return known && id == UINT32_MAX ? PUT(out, "-1") : put_number(out, known, id, json);
}

// In JSON a string, since its numbers lose the low bits of an address.
INLINE char *put_address(char *out, bool known, uint64_t value, bool json)
{
	if (!known)
		return put_missing(out, json);
	out = put_hex(json ? PUT(out, "\"0x") : PUT(out, "0x"), value);
	return json ? PUT(out, "\"") : out;
}

// Beside another file's name or build-id, an address would pass for one in that file.
INLINE char *put_location(char *out, const struct symjet_location *location, uint32_t dso,
			  bool json)
{
	return put_address(out, !location->status && location->dso == dso, location->addr, json);
}

INLINE char *put_optional(char *out, const struct label *label, bool json)
{
	return label ? put_label(out, label) : put_missing(out, json);
}

INLINE char *put_field(char *out, enum field field, const struct row *row, bool json)
{
	const struct symjet_sample *sample = row->sample;
	enum symjet_status status = symjet_frame_status(&row->frame);
	switch (field) {
	case FIELD_SAMPLE:
		return put_number(out, true, row->number, json);
	case FIELD_PID:
		return put_id(out, sample || row->pid != NO_PID, row->pid, json);
	case FIELD_TID:
		return put_id(out, sample, sample ? sample->tid : 0, json);
	case FIELD_CPU:
		return put_id(out, sample && row->event_type->info.has_cpu,
			      sample ? sample->cpu : 0, json);
	case FIELD_TIME:
		return put_number(out, sample && row->event_type->info.has_time,
				  sample ? sample->time : 0, json);
	case FIELD_COMM:
		return sample ? put_padded_text(out, row->comm, row->comm_length)
			      : put_missing(out, json);
	case FIELD_EVENT:
		return put_optional(out, sample ? row->event_type->name : NULL, json);
	case FIELD_PERIOD:
		return put_number(out, sample, sample ? sample->period : 0, json);
	case FIELD_DEPTH:
		return put_number(out, true, row->depth, json);
	case FIELD_ADDR:
		return put_address(out, status != SYMJET_BAD_INPUT, row->addr, json);
	case FIELD_DSO:
		return put_label(out, row->dso->name);
	case FIELD_BUILD_ID:
		return put_optional(out, row->dso->build_id, json);
	case FIELD_FILE_OFFSET:
		return put_location(out, row->offset, row->frame.dso, json);
	case FIELD_OBJDUMP:
		return put_location(out, row->objdump, row->frame.dso, json);
	case FIELD_LOOKUP:
		return put_location(out, row->lookup, row->frame.dso, json);
	case FIELD_SYMBOL:
		return put_label(out, row->symbol);
	case FIELD_OFFSET:
		return put_address(out, !status, row->frame.offset, json);
	default:
		return escape(out, symjet_status_name(status), strlen(symjet_status_name(status)),
			      json ? ESCAPE_JSON : ESCAPE_TEXT);
	}
}

INLINE enum symjet_result put_row(const enum field *fields, size_t count, const struct row *row,
				  sj_bytes *bytes, bool json)
{
	size_t longest = FIELD_ROOM + row->symbol->length + row->dso->name->length +
			 (row->sample ? row->event_type->name->length : 0);

	SJ_TRY_ALLOC(sj_vec_reserve(bytes, count * longest + DIGITS_SLACK));
	char *out = bytes->at + bytes->count;
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		enum field field = fields[i];
		if (json) {
			out = stpcpy(i ? PUT(out, "\"") : PUT(out, "{\""), field_names[field]);
			out = PUT(out, "\":");
		}
		out = put_field(out, field, row, json);
		*out++ = json ? ',' : '\t';
	}
	out = json ? PUT(out - 1, "}\n") : PUT(out - 1, "\n");
	bytes->count = (size_t)(out - bytes->at);
	return SYMJET_OK;
}

// Tables load only if a field needs them: where an address lies, headers can tell.
static enum symjet_result answer(struct worker *worker, const struct chunk *chunk)
{
	const struct options *options = worker->options;
	size_t count = chunk->batch.count;
	bool names_nothing = worker->labels.without_names;
	SJ_TRY_ALLOC(sj_vec_reserve(&worker->frames, count) &&
		     sj_vec_reserve(&worker->offsets, count) &&
		     sj_vec_reserve(&worker->objdumps, count) &&
		     sj_vec_reserve(&worker->lookups, count));
	if (!names_nothing)
		SJ_TRY(worker_resolve(worker, chunk, worker->frames.at));
	// Without names, these give each row its DSO and its status.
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
	return worker_count_locations(worker, locations, count);
}

// With `is_plain`, the fields are `of_addresses`, which the compiler then lays out in line.
INLINE enum symjet_result put_rows(struct worker *worker, const struct chunk *chunk, sj_bytes *out,
				   bool json, bool is_plain)
{
	SJ_TRY(answer(worker, chunk));
	SJ_TRY(worker_label_frames(worker, worker->frames.at, chunk->batch.count));
	const struct options *options = worker->options;
	const struct symjet_sample *next = is_plain ? NULL : chunk->samples;
	char comm[ESCAPED_MAX(sizeof next->comm) + DIGITS_SLACK];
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
				(size_t)(escape(comm, row.sample->comm, strlen(row.sample->comm),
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
		SJ_TRY(is_plain ? put_row(of_addresses, SJ_COUNT(of_addresses), &row, out, json)
				: put_row(options->fields, options->field_count, &row, out, json));
	}
	return SYMJET_OK;
}

static enum symjet_result put_tsv(struct worker *worker, const struct chunk *chunk, sj_bytes *out)
{
	const struct options *options = worker->options;
	if (!chunk->samples && options->field_count == SJ_COUNT(of_addresses) &&
	    !memcmp(options->fields, of_addresses, sizeof of_addresses))
		return put_rows(worker, chunk, out, false, true);
	return put_rows(worker, chunk, out, false, false);
}

static enum symjet_result put_jsonl(struct worker *worker, const struct chunk *chunk, sj_bytes *out)
{
	return put_rows(worker, chunk, out, true, false);
}

const struct sink tsv_sink = {.style = ESCAPE_TEXT, .work = put_tsv, .start = start};
const struct sink jsonl_sink = {.style = ESCAPE_JSON, .work = put_jsonl, .start = start};
