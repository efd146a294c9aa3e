// Repeated fields may come in any order, so each item is written when a sample first needs it. Ids
// are given in that order too.
#include "profile/report/pprof.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/escape.h"
#include "base/limits.h"
#include "base/pprof_fields.h"
#include "base/wire.h"
#include "io/file.h"
#include "profile/report/distinct.h"
#include "profile/report/labels.h"

enum {
	BLOCK = 64 * SJ_KIB
};

struct mapping {
	uint64_t id, locations;
	bool has_lines;
};

struct writer {
	const struct sj_report *report;
	const struct sj_dictionary *dictionary;
	struct sj_identity identity;
	struct sj_labels labels;
	struct sj_distinct distinct;
	z_stream gzip;
	// The profile so far, and the messages that are being made, from the outside in.
	struct sj_wire_out out, sample, stack, item, part, leaf;
	sj_bytes text;
	struct sj_strings strings, functions;
	struct mapping *mappings; // by map
	uint64_t *location_ids;   // by frame
	SJ_VEC(uint32_t) maps;    // the maps that have an id
	uint64_t location_count;
};

static void writer_deinit(struct writer *writer)
{
	struct sj_wire_out *messages[] = {&writer->out,  &writer->sample, &writer->stack,
					  &writer->item, &writer->part,   &writer->leaf};
	for (size_t i = 0; i < SJ_COUNT(messages); i++)
		sj_wire_out_deinit(messages[i]);
	sj_identity_deinit(&writer->identity);
	sj_labels_deinit(&writer->labels);
	sj_distinct_deinit(&writer->distinct);
	deflateEnd(&writer->gzip);
	free(writer->text.at);
	sj_strings_deinit(&writer->strings);
	sj_strings_deinit(&writer->functions);
	free(writer->mappings);
	free(writer->location_ids);
	free(writer->maps.at);
}

static enum symjet_result compress_out(struct writer *writer, int flush)
{
	z_stream *gzip = &writer->gzip;
	sj_bytes *block = &writer->text;
	block->count = 0;
	SJ_TRY_ALLOC(!writer->out.failed && sj_vec_reserve(block, BLOCK));
	gzip->next_in = (const Bytef *)writer->out.bytes.at;
	gzip->avail_in = (uInt)writer->out.bytes.count;
	writer->out.bytes.count = 0;
	do {
		gzip->next_out = (Bytef *)block->at;
		gzip->avail_out = BLOCK;
		deflate(gzip, flush);
		block->count = BLOCK - gzip->avail_out;
		SJ_TRY(sj_report_flush(writer->report, block, 0));
	} while (!gzip->avail_out);
	return SYMJET_OK;
}

// Gives a string's index, and writes the string if it is new. Protocol buffers hold only valid
// UTF-8, and pprof prints names to terminals, so the string is escaped. A failure sets
// `out.failed`.
static uint64_t put_string(struct writer *writer, const char *string)
{
	size_t known = writer->strings.list.count;
	uint32_t index = 0;
	writer->text.count = 0;
	writer->out.failed |= sj_number_text(&writer->strings, string, &index) != SYMJET_OK;
	if (index < known)
		return index;
	writer->out.failed |= !sj_append_escaped(&writer->text, string, SJ_ESCAPE_TEXT);
	sj_wire_put_bytes(&writer->out, PROFILE_STRING, sj_text_of_bytes(&writer->text));
	return index;
}

static void put_value_type(struct writer *writer, uint32_t field, const char *name,
			   const char *unit)
{
	sj_wire_put_number(&writer->leaf, VALUE_TYPE_NAME, put_string(writer, name));
	sj_wire_put_number(&writer->leaf, VALUE_TYPE_UNIT, put_string(writer, unit));
	sj_wire_put_message(&writer->out, field, &writer->leaf);
}

// Recordings follow each other, so their durations add up, as when pprof merges profiles.
static void put_times(struct writer *writer)
{
	uint64_t began = 0, duration = 0;
	SJ_EACH (source, &writer->report->profile->sources) {
		uint64_t time = source->clock_origin + source->first_time;
		if (source->clock_origin && source->last_time && (!began || time < began))
			began = time;
		duration += source->last_time - source->first_time;
	}
	sj_wire_put_number(&writer->out, PROFILE_TIME, began);
	sj_wire_put_number(&writer->out, PROFILE_DURATION, duration);
}

static bool has_periods(const struct sj_report *report)
{
	return report->event || report->totals->period != report->totals->samples;
}

// Where the kernel varies the period, pprof gets the mean.
static void put_head(struct writer *writer)
{
	const struct sj_report *report = writer->report;
	const char *event =
		report->event ? sj_event_name(writer->dictionary, report->event) : "weight";
	const char *unit = sj_starts_with(event, "cpu-clock") ||
					   sj_starts_with(event, "task-clock") ||
					   sj_starts_with(event, "offcpu-time")
				   ? "nanoseconds"
				   : "count";
	uint64_t period = writer->dictionary->event_facts.at[report->event].period;
	bool by_samples =
		report->options.options & SYMJET_REPORT_BY_SAMPLES || !has_periods(report);
	put_string(writer, "");
	put_value_type(writer, PROFILE_SAMPLE_TYPE, "samples", "count");
	if (has_periods(report))
		put_value_type(writer, PROFILE_SAMPLE_TYPE, event, unit);
	sj_wire_put_number(&writer->out, PROFILE_DEFAULT_SAMPLE_TYPE,
			   put_string(writer, by_samples ? "samples" : event));
	put_value_type(writer, PROFILE_PERIOD_TYPE, has_periods(report) ? event : "samples", unit);
	sj_wire_put_number(
		&writer->out, PROFILE_PERIOD,
		period > 1 ? period : report->totals->period / SJ_MAX(report->totals->samples, 1));
	put_times(writer);
}

// A pprof function has one source file, but a class may have lines in several. So each pair of a
// label and a source file becomes a pprof function.
static uint64_t put_function(struct writer *writer, uint32_t class, uint32_t source)
{
	const struct sj_profile_function *function =
		writer->identity.functions.list.at[class].function;
	const char *label = writer->labels.functions[class],
		   *mangled = sj_text_at(writer->dictionary, function->mangled);
	const uint32_t key[] = {(uint32_t)put_string(writer, label), source};
	size_t known = writer->functions.list.count;
	uint32_t number = 0;
	writer->out.failed |= sj_number_record(&writer->functions, &key, &number) != SYMJET_OK;
	if (number < known)
		return number + 1;
	sj_wire_put_number(&writer->leaf, FUNCTION_ID, number + 1);
	sj_wire_put_number(&writer->leaf, FUNCTION_NAME, key[0]);
	// pprof rewrites a function's name if it equals the system name.
	if (strcmp(label, mangled) != 0)
		sj_wire_put_number(&writer->leaf, FUNCTION_SYSTEM_NAME,
				   put_string(writer, mangled));
	sj_wire_put_number(&writer->leaf, FUNCTION_FILE,
			   put_string(writer, sj_text_at(writer->dictionary, source)));
	sj_wire_put_message(&writer->out, PROFILE_FUNCTION, &writer->leaf);
	return number + 1;
}

static void put_location(struct writer *writer, uint32_t number)
{
	const struct sj_dictionary *dictionary = writer->dictionary;
	const struct sj_profile_frame *frame = sj_frame_at(dictionary, number);
	const bool with_lines = !(writer->report->options.options & SYMJET_REPORT_NO_INLINES);
	struct mapping *mapping = &writer->mappings[frame->map];
	if (frame->map && !mapping->id) {
		writer->out.failed |= !sj_vec_push(&writer->maps, frame->map);
		mapping->id = writer->maps.count;
	}
	mapping->locations++;
	mapping->has_lines |= with_lines && (frame->outer || frame->line);
	sj_wire_put_number(&writer->item, LOCATION_ID,
			   writer->location_ids[number] = ++writer->location_count);
	sj_wire_put_number(&writer->item, LOCATION_MAPPING, mapping->id);
	sj_wire_put_number(&writer->item, LOCATION_ADDRESS,
			   dictionary->map_starts.at[frame->map] + frame->addr);
	for (number = with_lines ? number : sj_outermost(dictionary, number); number;
	     number = frame->outer) {
		frame = sj_frame_at(dictionary, number);
		sj_wire_put_number(&writer->part, LINE_FUNCTION,
				   put_function(writer,
						writer->identity.functions.of_frames[number],
						with_lines ? frame->source : 0));
		sj_wire_put_number(&writer->part, LINE_NUMBER, with_lines ? frame->line : 0);
		sj_wire_put_number(&writer->part, LINE_COLUMN, with_lines ? frame->column : 0);
		sj_wire_put_message(&writer->item, LOCATION_LINE, &writer->part);
	}
	sj_wire_put_message(&writer->out, PROFILE_LOCATION, &writer->item);
}

// A label of 0 or "" would mean none. The id -1 is that of a thread that is exiting.
static void put_label(struct writer *writer, const char *key, uint32_t field, uint64_t value)
{
	if (!value || value == UINT32_MAX)
		return;
	sj_wire_put_number(&writer->part, LABEL_KEY, put_string(writer, key));
	sj_wire_put_number(&writer->part, field, value);
	sj_wire_put_message(&writer->sample, SAMPLE_LABEL, &writer->part);
}

static void put_sample(struct writer *writer, const struct sj_distinct_stack *distinct)
{
	const uint32_t *key = distinct->stack->key, *frames = key + SJ_KEY_FRAMES;
	const struct sj_profile_origin *origin =
		sj_origin_at(writer->dictionary, key[SJ_KEY_ORIGIN]);
	for (size_t i = 0; i < key[SJ_KEY_DEPTH]; i++) {
		if (!writer->location_ids[frames[i]])
			put_location(writer, frames[i]);
		sj_wire_put_varint(&writer->stack, writer->location_ids[frames[i]]);
	}
	sj_wire_put_message(&writer->sample, SAMPLE_LOCATIONS, &writer->stack);
	sj_wire_put_varint(&writer->part, distinct->weights.samples);
	if (has_periods(writer->report))
		sj_wire_put_varint(&writer->part, distinct->weights.period);
	sj_wire_put_message(&writer->sample, SAMPLE_VALUES, &writer->part);
	put_label(writer, "comm", LABEL_TEXT,
		  put_string(writer, sj_text_at(writer->dictionary, origin->comm)));
	put_label(writer, "pid", LABEL_NUMBER, origin->pid);
	put_label(writer, "tid", LABEL_NUMBER, origin->tid);
	sj_wire_put_message(&writer->out, PROFILE_SAMPLE, &writer->sample);
}

static const struct sj_profile_file *file_of_map(const struct writer *writer, uint32_t map)
{
	const struct sj_profile_map *record = sj_record_at(&writer->dictionary->maps, map);
	return sj_file_at(writer->dictionary, record->file);
}

// As in perf, the kernel's name ends with the symbol at its start, and that symbol's address is the
// mapping's offset.
static void put_mapping(struct writer *writer, uint32_t number)
{
	const struct sj_dictionary *dictionary = writer->dictionary;
	const struct sj_profile_map *map = sj_record_at(&dictionary->maps, number);
	const struct sj_profile_file *file = file_of_map(writer, number);
	const uint64_t start = dictionary->map_starts.at[number];
	const bool is_kernel = file->kind == SYMJET_DSO_KERNEL && start;
	struct sj_wire_out *item = &writer->item;
	sj_wire_put_number(item, MAPPING_ID, writer->mappings[number].id);
	sj_wire_put_number(item, MAPPING_START, start);
	sj_wire_put_number(item, MAPPING_LIMIT, SJ_MIN(start + map->last, UINT64_MAX - 1) + 1);
	sj_wire_put_number(item, MAPPING_OFFSET, is_kernel ? start : map->pgoff);
	sj_wire_put_number(item, MAPPING_FILE,
			   put_string(writer, is_kernel ? "[kernel.kallsyms]_text"
							: sj_text_at(dictionary, file->name)));
	sj_wire_put_number(item, MAPPING_BUILD_ID,
			   put_string(writer, sj_text_at(dictionary, file->build_id)));
	for (uint32_t field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
		sj_wire_put_number(item, field,
				   field == MAPPING_HAS_FUNCTIONS ||
					   writer->mappings[number].has_lines);
	sj_wire_put_message(&writer->out, PROFILE_MAPPING, item);
}

// pprof takes the first mapping for the program that was profiled.
static void put_program_first(struct writer *writer)
{
	uint64_t most = 0;
	SJ_EACH (number, &writer->maps) {
		const struct sj_profile_file *file = file_of_map(writer, *number);
		uint32_t program = *number;
		if (file->kind != SYMJET_DSO_FILE ||
		    strstr(sj_base_name(sj_text_at(writer->dictionary, file->name)), ".so") ||
		    writer->mappings[program].locations <= most)
			continue;
		most = writer->mappings[program].locations;
		*number = writer->maps.at[0];
		writer->maps.at[0] = program;
	}
}

// Every frame and every origin is shown as itself.
static enum symjet_result find_distinct(struct writer *writer)
{
	const size_t frames = writer->dictionary->frames.list.count,
		     origins = writer->dictionary->origins.list.count;
	SJ_AUTO_FREE struct sj_shown *shown = calloc(frames, sizeof *shown);
	SJ_AUTO_FREE uint32_t *ids = calloc(origins, sizeof *ids);
	SJ_TRY_ALLOC(shown && ids);
	for (uint32_t i = 0; i < frames; i++)
		shown[i].id = i;
	for (uint32_t i = 0; i < origins; i++)
		ids[i] = i;
	return sj_distinct_init(&writer->distinct, writer->report, shown, ids);
}

enum symjet_result sj_write_pprof(struct sj_report *report)
{
	const struct sj_dictionary *dictionary = report->dictionary;
	SJ_AUTO(writer_deinit)
	struct writer writer = {
		report, dictionary,
		.mappings = calloc(dictionary->maps.list.count, sizeof(struct mapping)),
		.location_ids = calloc(dictionary->frames.list.count, sizeof(uint64_t))};
	SJ_TRY_ALLOC(writer.mappings && writer.location_ids &&
		     deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, 16 + MAX_WBITS, 8,
				  Z_DEFAULT_STRATEGY) == Z_OK);
	SJ_TRY(sj_identity_init(&writer.identity, report, true));
	SJ_TRY(sj_label_files(&writer.labels, report, &writer.identity, false));
	SJ_TRY(sj_label_functions(&writer.labels, report, &writer.identity.functions,
				  &writer.labels.functions));
	SJ_TRY(find_distinct(&writer));
	put_head(&writer);
	for (size_t i = 0; i < writer.distinct.count; i++) {
		put_sample(&writer, sj_distinct_at(&writer.distinct, i));
		if (writer.out.bytes.count >= BLOCK || writer.out.failed)
			SJ_TRY(compress_out(&writer, Z_NO_FLUSH));
	}
	put_program_first(&writer);
	SJ_EACH (map, &writer.maps)
		put_mapping(&writer, *map);
	return compress_out(&writer, Z_FINISH);
}
