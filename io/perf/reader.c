#include "io/perf/reader.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/limits.h"
#include "io/file.h"
#include "io/perf/directory.h"
#include "io/perf/records.h"
#include "io/perf/sample.h"
#include "io/perf/scan.h"

enum {
	UNTIMED_ROUND = 4096, // while no record has a time, there is nothing else to wait for
	DIRECTORY_ROUND = 256,
};

static enum symjet_result open_files(struct sj_perf_reader *reader,
				     const struct symjet_recording_options *options)
{
	struct stat status;
	if (!fstat(options->fd, &status) && S_ISDIR(status.st_mode))
		return sj_perf_directory_init(&reader->file, options->name, options->fd,
					      &reader->names, &reader->meta);
	SJ_TRY(sj_perf_file_init(&reader->file, options->name, options->fd, options->prefix,
				 options->prefix_size, &reader->meta));
	return reader->meta.has_parts ? sj_fail(SYMJET_BAD_DATA,
						"%s: recorded with --threads, so its samples are "
						"in other files; give the directory",
						options->name)
				      : SYMJET_OK;
}

enum symjet_result sj_perf_reader_init(struct sj_perf_reader *reader,
				       const struct symjet_recording_options *options)
{
	reader->limit = options->reorder_limit ? options->reorder_limit : SJ_MAX_REORDER;
	reader->deferral = (struct sj_perf_deferral){&reader->meta, &reader->blocks,
						     .copies = &reader->copies};
	SJ_TRY(open_files(reader, options));
	reader->layout = sj_perf_first_layout(&reader->meta);
	SJ_TRY_ALLOC(sj_vec_reserve(&reader->sources, reader->file.parts.count + 1));
	for (size_t part = 0; part <= reader->file.parts.count; part++)
		reader->sources.at[reader->sources.count++] = (struct sj_perf_source){
			.stream = {part ? &reader->file.parts.at[part - 1] : &reader->file,
				   &reader->meta, .blocks = &reader->blocks}};
	reader->source = reader->sources.at;
	return SYMJET_OK;
}

void sj_perf_reader_deinit(struct sj_perf_reader *reader)
{
	sj_perf_deferral_deinit(&reader->deferral);
	sj_perf_order_deinit(&reader->order);
	SJ_EACH (source, &reader->sources)
		sj_perf_stream_deinit(&source->stream);
	free(reader->sources.at);
	sj_perf_blocks_deinit(&reader->blocks);
	sj_perf_meta_deinit(&reader->meta);
	sj_perf_file_deinit(&reader->file);
	sj_arena_deinit(&reader->names);
}

uint64_t sj_perf_reader_progress(const struct sj_perf_reader *reader)
{
	uint64_t bytes = 0;
	SJ_EACH (source, &reader->sources)
		bytes += source->stream.file->offset;
	return bytes;
}

static enum symjet_result damaged(const struct sj_perf_reader *reader, const char *what)
{
	return sj_perf_stream_damaged(&reader->source->stream, what);
}

static bool parse_sample(const struct sj_perf_meta *meta, struct sj_cursor body,
			 struct sj_perf_entry *entry)
{
	const struct sj_perf_event_type *type = sj_perf_event_type_of(meta, body);
	if (!type)
		return false;
	struct sj_cursor chain = sj_perf_chain(type, body), task = sj_perf_word(body, type->tid_at);
	entry->time = sj_perf_word_at(body, type->time_at);
	entry->pid = sj_take_u32(&task);
	entry->tid = sj_take_u32(&task);
	entry->event_type = (uint16_t)type->number;
	// Before 6.16, perf wrote these as it does any sample.
	entry->is_off_cpu = type->is_off_cpu && type->fields & SJ_PERF_RAW;
	if (entry->is_off_cpu) {
		struct sj_perf_off_cpu off_cpu;
		if (!sj_perf_off_cpu_parse(type, body, &off_cpu))
			return false;
		entry->pid = off_cpu.pid;
		entry->tid = off_cpu.tid;
		chain = off_cpu.chain;
	}
	entry->rows = (uint16_t)(sj_cursor_left(&chain) / sizeof(uint64_t) + 1);
	return !chain.overrun;
}

static enum symjet_result queue(struct sj_perf_reader *reader, struct sj_perf_entry entry)
{
	// A record that waits keeps its whole block in memory. It is copied where that would be
	// mostly saved stacks, or would be for long, or for each of many files.
	struct sj_perf_source *source = reader->source;
	const struct sj_perf_meta *meta = &reader->meta;
	entry.is_kept = meta->saves_stacks || meta->defers || meta->has_parts;
	if (entry.is_kept)
		SJ_TRY(sj_perf_keep(&reader->copies, &reader->blocks, entry.record, meta->swap,
				    source->stream.annex, source->stream.stack, &entry.record));
	const char *bytes = entry.record;
	bool new_block = sj_perf_block_of(bytes) != reader->last_blocks[0] &&
			 sj_perf_block_of(bytes) != reader->last_blocks[1];
	if (new_block) {
		reader->last_blocks[1] = reader->last_blocks[0];
		reader->last_blocks[0] = sj_perf_block_of(bytes);
	}
	reader->this_round += 2 * sizeof entry + (new_block ? SJ_PERF_BLOCK : 0);
	if (reader->this_round + reader->last_round > reader->limit)
		return sj_fail(SYMJET_TOO_LARGE,
			       "%s: at offset %" PRIu64
			       ", more than %zu MiB of records wait to be put in time order; "
			       "record with a smaller -m",
			       source->stream.file->name, source->stream.offset,
			       reader->limit / SJ_MIB);
	SJ_TRY_ALLOC(sj_perf_order_add(&reader->order, entry));
	sj_perf_hold(bytes);
	source->latest = SJ_MAX(source->latest, entry.time);
	source->records++;
	return SYMJET_OK;
}

static enum symjet_result queue_sample(struct sj_perf_reader *reader, const char *bytes,
				       const struct sj_perf_record *record)
{
	struct sj_perf_entry entry = {.record = bytes};
	if (SJ_UNLIKELY(!reader->meta.event_types.count && !reader->file.is_seekable))
		return damaged(reader, "a sample before any event (after --tail-synthesize "
				       "or --overwrite, save the pipe in a file first),");
	if (!parse_sample(&reader->meta, record->body, &entry))
		return damaged(reader, "a sample that fits no event");
	sj_perf_omit_of_sample(&reader->omissions, &reader->meta,
			       reader->meta.event_types.at[entry.event_type], record->body);
	if (SJ_UNLIKELY(reader->layout == SJ_PERF_UNDECIDED))
		sj_perf_layout_decide(&reader->layout, &reader->meta, record->type, 0);
	return queue(reader, entry);
}

static enum symjet_result queue_change(struct sj_perf_reader *reader, const char *bytes,
				       const struct sj_perf_record *record)
{
	struct sj_perf_change change;
	if (!sj_perf_change_parse(*record, &change))
		return damaged(reader, "a damaged record");
	struct sj_perf_entry entry = {.record = bytes,
				      .time = sj_perf_change_time(&reader->meta, *record)};
	sj_perf_layout_decide(&reader->layout, &reader->meta, record->type, entry.time);
	if (!sj_perf_is_in_epilogue(reader->layout, entry.time))
		return queue(reader, entry);
	// At time 0 it would overtake the samples that wait. Only the kernel was the same for them.
	entry.time = sj_perf_is_kernel_map(&change) ? 0 : reader->order.latest;
	return reader->file.is_seekable ? SYMJET_OK : queue(reader, entry);
}

// Sorting costs as much as all that waits, so it is done once for as many rounds as there are
// files.
static enum symjet_result end_round(struct sj_perf_reader *reader)
{
	struct sj_perf_source *source = reader->source;
	source->safe = source->last_latest;
	source->last_latest = source->latest;
	source->records = 0;
	SJ_EACH (other, &reader->sources)
		if (source->ended || (!other->ended && other->safe < source->safe))
			source = other;
	reader->source = source;
	reader->ended |= source->ended;
	if (!reader->ended && ++reader->rounds < reader->sources.count)
		return SYMJET_OK;
	reader->rounds = 0;
	reader->last_round = reader->this_round;
	reader->this_round = 0;
	SJ_TRY_ALLOC(
		sj_perf_order_release(&reader->order, reader->ended ? UINT64_MAX : source->safe));
	return SYMJET_OK;
}

static bool is_round_full(const struct sj_perf_reader *reader)
{
	return reader->meta.has_parts
		       ? reader->source->records >= DIRECTORY_ROUND
		       : !reader->order.latest && reader->source->records >= UNTIMED_ROUND;
}

static enum symjet_result describe(struct sj_perf_reader *reader, struct sj_perf_record record)
{
	if (reader->guard)
		reader->guard(reader->guard_context, true);
	enum symjet_result result = sj_perf_add_record(&reader->meta, record);
	if (reader->guard)
		reader->guard(reader->guard_context, false);
	return result == SYMJET_BAD_DATA ? damaged(reader, "a damaged record") : result;
}

static bool is_description(uint32_t type)
{
	return type == SJ_PERF_ATTR || type == SJ_PERF_BUILD_ID || type == SJ_PERF_EVENT_UPDATE ||
	       type == SJ_PERF_FEATURE;
}

// In the pipe format, even the event types are part of an epilogue.
static enum symjet_result describe_ahead(struct sj_perf_reader *reader)
{
	SJ_AUTO(sj_perf_scan_deinit) struct sj_perf_scan scan;
	sj_perf_scan_init(&scan, &reader->file, &reader->meta);
	reader->is_described = true;
	for (const char *bytes;;) {
		SJ_TRY(sj_perf_scan_next(&scan, &bytes));
		if (!bytes)
			return SYMJET_OK;
		struct sj_perf_record record = sj_perf_record_at(bytes, reader->meta.swap);
		if (is_description(record.type) &&
		    scan.stream.offset >= reader->source->stream.offset)
			SJ_TRY(describe(reader, record));
	}
}

static enum symjet_result handle(struct sj_perf_reader *reader, const char *bytes)
{
	struct sj_perf_record record = sj_perf_record_at(bytes, reader->meta.swap);
	if (record.type == SJ_PERF_SAMPLE || sj_perf_is_change(record.type)) {
		if (SJ_UNLIKELY(!reader->meta.event_types.count) && reader->file.is_seekable &&
		    !reader->is_described) {
			sj_perf_stream_put_back(&reader->source->stream, bytes);
			return describe_ahead(reader);
		}
		SJ_TRY(record.type == SJ_PERF_SAMPLE ? queue_sample(reader, bytes, &record)
						     : queue_change(reader, bytes, &record));
		return is_round_full(reader) ? end_round(reader) : SYMJET_OK;
	}
	if (record.type == SJ_PERF_FINISHED_ROUND)
		return reader->meta.has_parts ? SYMJET_OK : end_round(reader);
	if (record.type == SJ_PERF_DEFERRED && reader->meta.defers)
		return queue(reader,
			     (struct sj_perf_entry){sj_perf_change_time(&reader->meta, record),
						    .record = bytes});
	sj_perf_omit_record(&reader->omissions, &reader->meta, record);
	sj_perf_layout_decide(&reader->layout, &reader->meta, record.type, 0);
	return is_description(record.type) && !reader->is_described ? describe(reader, record)
								    : SYMJET_OK;
}

// Damage ends only its own file. What looks like damage may be a file that has been replaced.
static enum symjet_result end_source(struct sj_perf_reader *reader, enum symjet_result result)
{
	const struct sj_perf_file *file = reader->source->stream.file;
	if (result != SYMJET_OK && !reader->fault) {
		enum symjet_result change = sj_file_unchanged(file->fd, file->name, file->stamp);
		reader->fault = change ? change : result;
		snprintf(reader->message, sizeof reader->message, "%s", symjet_last_error());
	}
	sj_perf_stream_deinit(&reader->source->stream);
	reader->source->ended = true;
	reader->ended = result != SYMJET_OK && result != SYMJET_BAD_DATA;
	return end_round(reader);
}

// Reads until entries are ready in `order`, or there are none to be had.
static enum symjet_result advance(struct sj_perf_reader *reader, bool may_wait)
{
	enum sj_perf_outcome outcome = SJ_PERF_GOT;
	while (reader->order.taken == reader->order.ready && !reader->ended &&
	       outcome != SJ_PERF_WOULD_WAIT) {
		const char *record;
		enum symjet_result result =
			sj_perf_stream_next(&reader->source->stream, may_wait, &record, &outcome);
		if (result == SYMJET_OK && record)
			result = handle(reader, record);
		if (sj_is_passing(result))
			return result;
		if (result != SYMJET_OK || outcome == SJ_PERF_ENDED)
			SJ_TRY(end_source(reader, result));
	}
	return SYMJET_OK;
}

static inline enum symjet_result next_in_order(struct sj_perf_reader *reader, bool may_wait,
					       const struct sj_perf_entry **entry)
{
	if (reader->order.taken == reader->order.ready)
		SJ_TRY(advance(reader, may_wait));
	*entry = sj_perf_order_take(&reader->order);
	return SYMJET_OK;
}

enum symjet_result sj_perf_reader_next(struct sj_perf_reader *reader, bool may_wait,
				       const struct sj_perf_entry **entry)
{
	for (;;) {
		if (reader->meta.defers) {
			SJ_TRY(sj_perf_deferral_take(&reader->deferral, false, entry));
			if (*entry)
				return SYMJET_OK;
		}
		SJ_TRY(next_in_order(reader, may_wait, entry));
		if (!reader->meta.defers)
			return SYMJET_OK;
		if (!*entry)
			return sj_perf_deferral_take(&reader->deferral, reader->ended, entry);
		SJ_TRY(sj_perf_deferral_add(&reader->deferral, *entry));
	}
}
