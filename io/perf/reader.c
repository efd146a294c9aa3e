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
	WAITING_SIZE = 2 * sizeof(struct sj_perf_entry), // with its room for merging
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
	sj_perf_ahead_deinit(&reader->ahead);
	sj_perf_blocks_deinit(&reader->blocks);
	sj_perf_meta_deinit(&reader->meta);
	sj_perf_file_deinit(&reader->file);
	sj_arena_deinit(&reader->names);
}

enum symjet_result sj_perf_reader_share(struct sj_perf_reader *reader, unsigned threads)
{
	reader->sources.at->stream.ahead = &reader->ahead;
	return sj_perf_ahead_init(&reader->ahead, &reader->file, &reader->meta, &reader->blocks,
				  threads);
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

static bool is_counted(const struct sj_perf_reader *reader, const struct sj_perf_block *block)
{
	return block == reader->last_blocks[0] || block == reader->last_blocks[1];
}

static enum symjet_result queue(struct sj_perf_reader *reader, struct sj_perf_entry entry)
{
	// A record that waits keeps its whole block in memory. So the record is copied out if the
	// block would be mostly saved stacks, if deferred frames could make the wait long, or if
	// each of many files would keep a block.
	struct sj_perf_source *source = reader->source;
	const struct sj_perf_meta *meta = &reader->meta;
	entry.is_kept = meta->saves_stacks || meta->defers || meta->has_parts;
	if (entry.is_kept)
		SJ_TRY(sj_perf_keep(&reader->copies, &reader->blocks, entry.record, meta->swap,
				    source->stream.annex, source->stream.stack, &entry.record));
	const char *bytes = entry.record;
	bool new_block = !is_counted(reader, sj_perf_block_of(bytes));
	if (new_block) {
		reader->last_blocks[1] = reader->last_blocks[0];
		reader->last_blocks[0] = sj_perf_block_of(bytes);
	}
	reader->this_round += WAITING_SIZE + (new_block ? SJ_PERF_BLOCK : 0);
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
	if (SJ_UNLIKELY(!reader->meta.event_types.count && !reader->file.is_seekable))
		return damaged(reader, "a sample before any event (after --tail-synthesize "
				       "or --overwrite, save the pipe in a file first),");
	struct sj_perf_entry entry;
	const struct sj_perf_event_type *type =
		sj_perf_entry_of_sample(&reader->meta, bytes, &entry);
	if (!type)
		return damaged(reader, "a sample that fits no event");
	if (!sj_perf_is_plain(type))
		sj_perf_omit_fields(&reader->omissions, &reader->meta, type, record->body);
	if (SJ_UNLIKELY(reader->layout == SJ_PERF_UNDECIDED))
		sj_perf_layout_decide(&reader->layout, &reader->meta, record->type, 0);
	return queue(reader, entry);
}

// As queue_sample(), for a run of samples whose entries were made ahead (see ahead.h). A sample
// that could decide the layout, end a round or pass the limit is left to queue_sample().
static enum symjet_result queue_samples(struct sj_perf_reader *reader)
{
	struct sj_perf_source *source = reader->source;
	struct sj_perf_block *block = source->stream.plain.block;
	size_t used = reader->this_round + reader->last_round;
	if (reader->layout == SJ_PERF_UNDECIDED || !reader->order.latest ||
	    !is_counted(reader, block) || used > reader->limit)
		return SYMJET_OK;
	const struct sj_perf_entry *entries;
	size_t count = sj_perf_stream_samples(&source->stream,
					      (reader->limit - used) / WAITING_SIZE, &entries);
	if (!count)
		return SYMJET_OK;
	SJ_TRY_ALLOC(sj_perf_order_add_all(&reader->order, entries, count, &source->latest));
	reader->this_round += count * WAITING_SIZE;
	block->holds += count;
	source->records += count;
	return SYMJET_OK;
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
	// At time 0, a record of the epilogue would overtake the samples that wait. That is right
	// only for the kernel's maps, which were the same when those samples were taken.
	entry.time = sj_perf_is_kernel_map(&change) ? 0 : reader->order.latest;
	return reader->file.is_seekable ? SYMJET_OK : queue(reader, entry);
}

// Ends the current file's round, and turns to the file that is furthest behind. A sort goes through
// all waiting entries, so with N files only every Nth round sorts.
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
	sj_perf_ahead_interrupt(&reader->ahead);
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

// Scans the rest of the file for the records that make up `meta`. In the pipe format, even the
// event types may come last, in the epilogue.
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
	sj_perf_ahead_interrupt(&reader->ahead);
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
		SJ_TRY(queue_samples(reader));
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

static enum symjet_result next_undeferred(struct sj_perf_reader *reader, bool may_wait,
					  const struct sj_perf_entry **entry)
{
	for (;;) {
		SJ_TRY(sj_perf_deferral_take(&reader->deferral, false, entry));
		if (*entry)
			return SYMJET_OK;
		SJ_TRY(advance(reader, may_wait));
		if (!sj_perf_order_take(&reader->order, 1, entry))
			return sj_perf_deferral_take(&reader->deferral, reader->ended, entry);
		SJ_TRY(sj_perf_deferral_add(&reader->deferral, *entry));
	}
}

enum symjet_result sj_perf_reader_next(struct sj_perf_reader *reader, bool may_wait,
				       const struct sj_perf_entry **entries, size_t *count)
{
	// Reading may bring the first event type that defers.
	if (!reader->meta.defers)
		SJ_TRY(advance(reader, may_wait));
	if (!reader->meta.defers) {
		*count = sj_perf_order_take(&reader->order, SIZE_MAX, entries);
		return SYMJET_OK;
	}
	SJ_TRY(next_undeferred(reader, may_wait, entries));
	*count = *entries != NULL;
	return SYMJET_OK;
}
