// One row of tsv or jsonl. All is inline, so that each caller's loop keeps only what it can need.
#pragma once

#include "cli/worker.h"

#define INLINE static inline __attribute__((always_inline))

// The most bytes that a field takes besides its label: its name, separators and any other value.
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
	const struct symjet_level *level; // NULL unless lines are wanted
	bool is_inlined;
};

INLINE char *put_missing(char *out, bool json)
{
	return json ? PUT(out, "null") : PUT(out, "-");
}

INLINE char *put_number(char *out, bool known, uint64_t value, bool json)
{
	return known ? put_decimal(out, value, 0, ' ') : put_missing(out, json);
}

// Lines and columns count from 1.
INLINE char *put_position(char *out, uint32_t position, bool json)
{
	return position ? put_short_decimal(out, position) : put_missing(out, json);
}

// perf writes -1 for an id that it does not know.
INLINE char *put_id(char *out, bool known, uint32_t id, bool json)
{
	return known && id == UINT32_MAX ? PUT(out, "-1") : put_number(out, known, id, json);
}

// JSON gets a string, since a JSON number would lose the low bits of an address.
INLINE char *put_address(char *out, bool known, uint64_t value, bool json)
{
	if (!known)
		return put_missing(out, json);
	out = put_hex(json ? PUT(out, "\"0x") : PUT(out, "0x"), value);
	return json ? PUT(out, "\"") : out;
}

// The address is left out if it lies in another DSO than `dso`. Beside that DSO's name or build-id,
// it would pass for an address there.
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
		return sj_escape(out, symjet_status_name(status),
				 strlen(symjet_status_name(status)),
				 json ? SJ_ESCAPE_JSON : SJ_ESCAPE_TEXT);
	}
}

INLINE char *put_level_field(char *out, enum field field, const struct row *row, bool json)
{
	const struct symjet_level *level = row->level;
	enum sj_escape style = json ? SJ_ESCAPE_JSON : SJ_ESCAPE_TEXT;
	switch (field) {
	case FIELD_FUNCTION:
		return sj_escape(out, function_name(level), function_length(level), style);
	case FIELD_FILE:
		return level->file ? sj_escape(out, level->file, level->file_length, style)
				   : put_missing(out, json);
	case FIELD_LINE:
		return put_position(out, level->line, json);
	case FIELD_COLUMN:
		return put_position(out, level->column, json);
	default:
		*out = row->is_inlined ? '1' : '0';
		return out + 1;
	}
}

INLINE enum symjet_result put_row(const enum field *fields, size_t count, const struct row *row,
				  sj_bytes *bytes, bool json)
{
	size_t longest = FIELD_ROOM + row->symbol->length + row->dso->name->length +
			 (row->sample ? row->event_type->name->length : 0);
	if (row->level)
		longest += SJ_ESCAPED_MAX(function_length(row->level) + row->level->file_length);
	SJ_TRY_ALLOC(sj_vec_reserve(bytes, count * longest + DIGITS_SLACK));
	char *out = bytes->at + bytes->count;
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		enum field field = fields[i];
		if (json) {
			out = stpcpy(i ? PUT(out, "\"") : PUT(out, "{\""), field_names[field]);
			out = PUT(out, "\":");
		}
		out = row->level && is_level_field(field) ? put_level_field(out, field, row, json)
							  : put_field(out, field, row, json);
		*out++ = json ? ',' : '\t';
	}
	out = json ? PUT(out - 1, "}\n") : PUT(out - 1, "\n");
	bytes->count = (size_t)(out - bytes->at);
	return SYMJET_OK;
}
