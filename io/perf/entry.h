// A record that waits to be put in time order, with what the read stage needs to know of it.
#pragma once

#include "io/perf/meta.h"
#include "io/perf/sample.h"

struct sj_perf_entry {
	uint64_t time; // 0 applies at once
	const char *record;
	// The rest are a sample's; `rows` is 0 for any other record.
	uint32_t pid, tid;
	uint16_t event_type;
	uint16_t rows;   // the most that its call chain can give
	uint16_t size;   // of its record, as that was read
	bool is_off_cpu; // its thread, period and chain are in its raw data
	bool is_kept;    // see kept.h
};

// Fills the entry of a sample's record, and gives its event type. NULL if it fits none.
static inline const struct sj_perf_event_type *
sj_perf_entry_of_sample(const struct sj_perf_meta *meta, const char *bytes,
			struct sj_perf_entry *entry)
{
	const struct sj_perf_record record = sj_perf_record_at(bytes, meta->swap);
	const struct sj_perf_event_type *type = sj_perf_event_type_of(meta, record.body);
	if (!type)
		return NULL;
	struct sj_cursor chain = sj_perf_chain(type, record.body),
			 task = sj_perf_word(record.body, type->tid_at);
	*entry = (struct sj_perf_entry){.time = sj_perf_word_at(record.body, type->time_at),
					.record = bytes,
					.event_type = (uint16_t)type->number,
					.size = record.size,
					// Before 6.16, perf wrote off-CPU samples like any other,
					// without raw data.
					.is_off_cpu =
						type->is_off_cpu && type->fields & SJ_PERF_RAW};
	entry->pid = sj_take_u32(&task);
	entry->tid = sj_take_u32(&task);
	if (SJ_UNLIKELY(entry->is_off_cpu)) {
		struct sj_perf_off_cpu off_cpu;
		if (!sj_perf_off_cpu_parse(type, sj_perf_record_at(bytes, meta->swap).body,
					   &off_cpu))
			return NULL;
		entry->pid = off_cpu.pid;
		entry->tid = off_cpu.tid;
		chain = off_cpu.chain;
	}
	entry->rows = (uint16_t)(sj_cursor_left(&chain) / sizeof(uint64_t) + 1);
	return chain.overrun ? NULL : type;
}
