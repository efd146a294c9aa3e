#include "io/perf/reader.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/limits.h"
#include "io/perf/records.h"
#include "io/perf/sample.h"
#include "io/perf/scan.h"

// While no record has a time, there is nothing to wait for but a full batch.
enum {
	UNTIMED_BATCH = 4096
};

enum symjet_result sj_perf_reader_init(struct sj_perf_reader *reader,
				       const struct symjet_recording_options *options)
{
	reader->limit = options->reorder_limit ? options->reorder_limit : SJ_MAX_REORDER;
	SJ_TRY(sj_perf_file_init(&reader->file, options->name, options->fd, options->prefix,
				 options->prefix_size, &reader->meta));
	reader->stream.file = &reader->file;
	reader->stream.swap = reader->meta.swap;
	return SYMJET_OK;
}

void sj_perf_reader_deinit(struct sj_perf_reader *reader)
{
	sj_perf_order_deinit(&reader->order);
	sj_perf_stream_deinit(&reader->stream);
	sj_perf_meta_deinit(&reader->meta);
	sj_perf_file_deinit(&reader->file);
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
	const char *bytes = entry.record;
	// A record that waits keeps its whole block in memory.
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
			       reader->file.name, reader->stream.offset, reader->limit / SJ_MIB);
	SJ_TRY_ALLOC(sj_perf_order_add(&reader->order, entry));
	sj_perf_hold(bytes);
	return SYMJET_OK;
}

static enum symjet_result queue_sample(struct sj_perf_reader *reader, const char *bytes,
				       const struct sj_perf_record *record)
{
	struct sj_perf_entry entry = {.record = bytes};
	if (SJ_UNLIKELY(!reader->meta.event_types.count && !reader->file.is_seekable))
		return sj_perf_stream_damaged(&reader->stream,
					      "a sample before any event (after --tail-synthesize "
					      "or --overwrite, save the pipe in a file first),");
	if (!parse_sample(&reader->meta, record->body, &entry))
		return sj_perf_stream_damaged(&reader->stream, "a sample that fits no event");
	if (SJ_UNLIKELY(reader->layout == SJ_PERF_UNDECIDED))
		sj_perf_layout_decide(&reader->layout, &reader->meta, record->type, 0);
	return queue(reader, entry);
}

static enum symjet_result queue_change(struct sj_perf_reader *reader, const char *bytes,
				       const struct sj_perf_record *record)
{
	struct sj_perf_change change;
	if (!sj_perf_change_parse(*record, &change))
		return sj_perf_stream_damaged(&reader->stream, "a damaged record");
	struct sj_perf_entry entry = {.record = bytes,
				      .time = sj_perf_change_time(&reader->meta, *record)};
	sj_perf_layout_decide(&reader->layout, &reader->meta, record->type, entry.time);
	if (!sj_perf_is_in_epilogue(reader->layout, entry.time))
		return queue(reader, entry);
	// At time 0 it would overtake the samples that wait. Only the kernel was the same for them.
	entry.time = sj_perf_is_kernel_map(&change) ? 0 : reader->order.latest;
	return reader->file.is_seekable ? SYMJET_OK : queue(reader, entry);
}

static enum symjet_result end_round(struct sj_perf_reader *reader)
{
	reader->last_round = reader->this_round;
	reader->this_round = 0;
	SJ_TRY_ALLOC(sj_perf_order_release(&reader->order, reader->ended));
	return SYMJET_OK;
}

static enum symjet_result describe(struct sj_perf_reader *reader, struct sj_perf_record record)
{
	if (reader->guard)
		reader->guard(reader->guard_context, true);
	enum symjet_result result = sj_perf_add_record(&reader->meta, record);
	if (reader->guard)
		reader->guard(reader->guard_context, false);
	return result == SYMJET_BAD_DATA
		       ? sj_perf_stream_damaged(&reader->stream, "a damaged record")
		       : result;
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
	sj_perf_scan_init(&scan, &reader->file, reader->meta.swap);
	reader->is_described = true;
	for (const char *bytes;;) {
		SJ_TRY(sj_perf_scan_next(&scan, &bytes));
		if (!bytes)
			return SYMJET_OK;
		struct sj_perf_record record = sj_perf_record_at(bytes, reader->meta.swap);
		if (is_description(record.type) && scan.stream.offset >= reader->stream.offset)
			SJ_TRY(describe(reader, record));
	}
}

static enum symjet_result handle(struct sj_perf_reader *reader, const char *bytes)
{
	struct sj_perf_record record = sj_perf_record_at(bytes, reader->meta.swap);
	if (record.type == SJ_PERF_SAMPLE || sj_perf_is_change(record.type)) {
		if (SJ_UNLIKELY(!reader->meta.event_types.count) && reader->file.is_seekable &&
		    !reader->is_described)
			SJ_TRY(describe_ahead(reader));
		SJ_TRY(record.type == SJ_PERF_SAMPLE ? queue_sample(reader, bytes, &record)
						     : queue_change(reader, bytes, &record));
		return !reader->order.latest && reader->order.entries.count - reader->order.taken >=
							UNTIMED_BATCH
			       ? end_round(reader)
			       : SYMJET_OK;
	}
	switch (record.type) {
	case SJ_PERF_FINISHED_ROUND:
		return end_round(reader);
	case SJ_PERF_LOST:
		reader->lost_records += sj_perf_word_at(record.body, 1);
		return SYMJET_OK;
	case SJ_PERF_LOST_SAMPLES:
		reader->lost_samples += sj_perf_word_at(record.body, 0);
		return SYMJET_OK;
	default:
		sj_perf_layout_decide(&reader->layout, &reader->meta, record.type, 0);
		return is_description(record.type) && !reader->is_described
			       ? describe(reader, record)
			       : SYMJET_OK;
	}
}

enum symjet_result sj_perf_reader_advance(struct sj_perf_reader *reader, bool may_wait)
{
	enum sj_perf_outcome outcome = SJ_PERF_GOT;
	while (reader->order.taken == reader->order.ready && !reader->ended &&
	       outcome == SJ_PERF_GOT) {
		const char *record;
		enum symjet_result result =
			sj_perf_stream_next(&reader->stream, may_wait, &record, &outcome);
		if (result == SYMJET_OK && record)
			result = handle(reader, record);
		if (sj_is_passing(result))
			return result;
		if (result == SYMJET_OK && outcome != SJ_PERF_ENDED)
			continue;
		reader->fault = result;
		snprintf(reader->message, sizeof reader->message, "%s", symjet_last_error());
		reader->ended = true;
		SJ_TRY(end_round(reader));
	}
	return SYMJET_OK;
}
