// Repeated fields may come in any order, and messages that follow each other merge.
// So the profile is written as a stream of small ones, each with one new item.
#include "cli/report_pprof.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/build_id.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/labels.h"
#include "cli/output.h"
#include "pprof.pb-c.h"

struct mapping {
	uint64_t id, first, last, locations;
	bool has_lines;
};

struct writer {
	const struct profile *profile;
	z_stream gzip;
	sj_bytes packed, text;
	struct tallies strings;
	// pprof's ids by our numbers, given in the order of first use.
	struct mapping *mappings;
	uint64_t *function_ids, *location_ids;
	SJ_VEC(uint32_t) files; // those with an id
	uint64_t function_count, location_count;
	SJ_VEC(uint64_t) stack;
};

static void writer_deinit(struct writer *writer)
{
	deflateEnd(&writer->gzip);
	free(writer->packed.at);
	free(writer->text.at);
	tallies_deinit(&writer->strings);
	free(writer->mappings);
	free(writer->function_ids);
	free(writer->location_ids);
	free(writer->files.at);
	free(writer->stack.at);
}

static void compress_packed(struct writer *writer, int flush)
{
	z_stream *gzip = &writer->gzip;
	gzip->next_in = (const Bytef *)writer->packed.at;
	gzip->avail_in = (uInt)writer->packed.count;
	writer->packed.count = 0;
	do {
		Bytef block[64 * SJ_KIB];
		gzip->next_out = block;
		gzip->avail_out = sizeof block;
		deflate(gzip, flush);
		output_write(block, sizeof block - gzip->avail_out);
	} while (!gzip->avail_out);
	gzip->next_out = NULL;
}

static enum symjet_result put(struct writer *writer, const Pprof__Profile *part)
{
	sj_bytes *packed = &writer->packed;
	SJ_TRY_ALLOC(sj_vec_reserve(packed, pprof__profile__get_packed_size(part)));
	packed->count += pprof__profile__pack(part, (uint8_t *)packed->at + packed->count);
	if (packed->count >= 64 * SJ_KIB)
		compress_packed(writer, Z_NO_FLUSH);
	return SYMJET_OK;
}

// Writes a profile whose repeated `field` has the one `item`.
#define PUT_ITEM(writer, field, item) \
	__extension__({ \
		Pprof__Profile part = PPROF__PROFILE__INIT; \
		__typeof__(item) only = (item); \
		part.n_##field = 1; \
		part.field = &only; \
		put(writer, &part); \
	})

// Protocol buffers hold only valid UTF-8, and pprof prints names to terminals.
static enum symjet_result put_string(struct writer *writer, const char *string, int64_t *index)
{
	size_t known = writer->strings.list.count, length = strlen(string);
	const struct tally *tally =
		tallies_get(&writer->strings, tally_hash(string, length), string, length);
	SJ_TRY_ALLOC(tally);
	*index = tally->number;
	if (tally->number < known)
		return SYMJET_OK;
	writer->text.count = 0;
	SJ_TRY_ALLOC(sj_append_escaped(&writer->text, string, SJ_ESCAPE_TEXT) &&
		     sj_bytes_append(&writer->text, "", 1));
	return PUT_ITEM(writer, strings, writer->text.at);
}

static enum symjet_result put_sample_type(struct writer *writer, const char *name, const char *unit,
					  bool is_default)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	Pprof__Profile choice = PPROF__PROFILE__INIT;
	SJ_TRY(put_string(writer, name, &type.type));
	SJ_TRY(put_string(writer, unit, &type.unit));
	SJ_TRY(PUT_ITEM(writer, sample_types, &type));
	choice.default_sample_type = is_default ? type.type : 0;
	return put(writer, &choice);
}

static enum symjet_result declare_function(struct writer *writer, size_t number)
{
	const struct profile_function *known = profile_function(writer->profile, number);
	Pprof__Function function = PPROF__FUNCTION__INIT;
	function.id = writer->function_ids[number] = ++writer->function_count;
	SJ_TRY(put_string(writer, known->name, &function.name));
	SJ_TRY(put_string(writer, function_source(known), &function.filename));
	return PUT_ITEM(writer, functions, &function);
}

static enum symjet_result make_line(struct writer *writer, const struct profile_line *from,
				    Pprof__Line *line)
{
	if (!writer->function_ids[from->function])
		SJ_TRY(declare_function(writer, from->function));
	*line = (Pprof__Line)PPROF__LINE__INIT;
	line->function_id = writer->function_ids[from->function];
	line->line = from->line;
	line->column = from->column;
	return SYMJET_OK;
}

static enum symjet_result put_location(struct writer *writer, uint32_t number)
{
	const struct tally *tally = writer->profile->locations.list.at[number];
	const struct profile_location *at = (const void *)tally->key;
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line lines[SYMJET_MAX_DEPTH], *pointers[SYMJET_MAX_DEPTH];
	location.id = writer->location_ids[number] = ++writer->location_count;
	location.n_lines = location_depth(tally);
	location.lines = pointers;
	for (size_t i = 0; i < location.n_lines; i++)
		SJ_TRY(make_line(writer, &at->lines[i], pointers[i] = &lines[i]));
	bool has_lines = location.n_lines > 1 || at->lines[0].line;

	uint32_t file = profile_function(writer->profile, at->lines[0].function)->file;
	struct mapping *mapping = &writer->mappings[file];
	if (strcmp(profile_file(writer->profile, file)->name, UNKNOWN_NAME) != 0) {
		location.address = at->file_offset == SYMJET_NO_OFFSET ? 0 : at->file_offset;
		if (!mapping->id) {
			SJ_TRY_ALLOC(sj_vec_push(&writer->files, file));
			*mapping = (struct mapping){writer->files.count, location.address,
						    location.address, 0, false};
		}
		mapping->first = SJ_MIN(mapping->first, location.address);
		mapping->last = SJ_MAX(mapping->last, location.address);
		location.mapping_id = mapping->id;
		mapping->locations++;
		mapping->has_lines |= has_lines;
	}
	return PUT_ITEM(writer, locations, &location);
}

static enum symjet_result put_sample(struct writer *writer, const struct tally *tally)
{
	const struct profile_stack *stack = stack_of(tally);
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	Pprof__Label label = PPROF__LABEL__INIT, *labels = &label;
	int64_t values[] = {(int64_t)tally->samples, (int64_t)tally->period};
	sample.n_location_ids = stack_depth(tally);
	SJ_TRY_ALLOC(sj_vec_reserve(&writer->stack, sample.n_location_ids));
	sample.location_ids = writer->stack.at;
	for (size_t i = 0; i < sample.n_location_ids; i++) {
		if (!writer->location_ids[stack->frames[i]])
			SJ_TRY(put_location(writer, stack->frames[i]));
		sample.location_ids[i] = writer->location_ids[stack->frames[i]];
	}
	sample.n_values = writer->profile->event_type ? 2 : 1;
	sample.values = values;
	if (*stack->comm) {
		SJ_TRY(put_string(writer, "comm", &label.key));
		SJ_TRY(put_string(writer, stack->comm, &label.text));
		sample.n_labels = 1;
		sample.labels = &labels;
	}
	return PUT_ITEM(writer, samples, &sample);
}

static enum symjet_result put_mapping(struct writer *writer, uint32_t number)
{
	const struct profile_file *file = profile_file(writer->profile, number);
	const struct mapping *used = &writer->mappings[number];
	char hex[SJ_BUILD_ID_HEX];
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	mapping.id = used->id;
	mapping.memory_start = mapping.file_offset = used->first & ~(uint64_t)0xfff;
	mapping.memory_limit = SJ_MIN(used->last | 0xfff, UINT64_MAX - 1) + 1;
	mapping.has_functions = true;
	mapping.has_filenames = mapping.has_line_numbers = mapping.has_inline_frames =
		used->has_lines;
	SJ_TRY(put_string(writer, file->name, &mapping.filename));
	SJ_TRY(put_string(writer, symjet_build_id_format(&file->build_id, hex), &mapping.build_id));
	return PUT_ITEM(writer, mappings, &mapping);
}

// pprof takes the first mapping for the program that was profiled.
static void put_program_first(struct writer *writer)
{
	uint64_t most = 0;
	SJ_EACH (number, &writer->files) {
		const struct profile_file *file = profile_file(writer->profile, *number);
		uint32_t program = *number;
		if (file->kind != SYMJET_DSO_FILE || strstr(file->name, ".so") ||
		    writer->mappings[program].locations <= most)
			continue;
		most = writer->mappings[program].locations;
		*number = writer->files.at[0];
		writer->files.at[0] = program;
	}
}

enum symjet_result write_pprof(const struct profile *profile)
{
	SJ_AUTO(writer_deinit)
	struct writer writer = {
		.profile = profile,
		.mappings = calloc(profile->files.list.count + 1, sizeof(struct mapping)),
		.function_ids = calloc(profile->functions.list.count + 1, sizeof(uint64_t)),
		.location_ids = calloc(profile->locations.list.count + 1, sizeof(uint64_t)),
	};
	SJ_TRY_ALLOC(writer.mappings && writer.function_ids && writer.location_ids &&
		     deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, 16 + MAX_WBITS, 8,
				  Z_DEFAULT_STRATEGY) == Z_OK);
	int64_t empty;
	SJ_TRY(put_string(&writer, "", &empty));
	SJ_TRY(put_sample_type(&writer, "samples", "count", !profile->options->by_period));
	if (profile->event_type) {
		bool is_clock = sj_starts_with(profile->event_type, "cpu-clock") ||
				sj_starts_with(profile->event_type, "task-clock");
		SJ_TRY(put_sample_type(&writer, profile->event_type,
				       is_clock ? "nanoseconds" : "count",
				       profile->options->by_period));
	}
	SJ_EACH (tally, &profile->stacks)
		SJ_TRY(put_sample(&writer, *tally));
	put_program_first(&writer);
	SJ_EACH (file, &writer.files)
		SJ_TRY(put_mapping(&writer, *file));
	compress_packed(&writer, Z_FINISH);
	return SYMJET_OK;
}
