#include "engine/replay/intake.h"

#include "engine/cache/jit_table.h"
#include "io/perf/sample.h"

// With its columns, a chunk of this many rows stays in L2. Smaller ones make threads meet at the
// read stage more often, and sleep. Saved stacks of this many bytes mostly give fewer rows.
enum {
	CHUNK_ROWS = 16384,
	CHUNK_BYTES = 1 << 20,
	CHUNK_CHANGES = 1024
};

void sj_intake_deinit(struct sj_intake *intake)
{
	sj_timeline_deinit(&intake->timeline);
	sj_perf_reader_deinit(&intake->reader);
	sj_counters_deinit(&intake->counters);
}

void sj_intake_let_go(struct sj_intake *intake, struct sj_replay_chunk *chunk)
{
	SJ_EACH (raw, &chunk->raw)
		if (raw->record)
			sj_perf_let_go(&intake->reader.blocks, SJ_TAKE(raw->record));
}

// Handles a sample taken during an exec. No exec takes as long as SJ_HISTORY, which ends the wait
// for a process that has no vDSO. A call chain of the old program is resolved as of the exec
// itself, when the process had no maps.
static void place_in_exec(struct sj_timeline *timeline, struct sj_task *task,
			  struct sj_raw_sample *raw)
{
	unsigned mode = sj_perf_record_at(raw->record, timeline->meta->swap).misc & SJ_PERF_MODE;
	if (mode == SJ_PERF_MODE_USER || timeline->clock - task->staged > SJ_HISTORY)
		task->stage = SJ_EXEC_RUNNING;
	raw->stage = (uint8_t)task->stage;
	if (task->stage != SJ_EXEC_LOADING || !timeline->shows_vdsos || raw->is_misplaced)
		return;
	raw->time = task->staged;
	raw->is_misplaced = true;
}

// The chunk takes over one hold on the record. A period of 0 stands for the record's own.
static inline enum symjet_result add_sample(struct sj_intake *intake, struct sj_replay_chunk *chunk,
					    const struct sj_perf_entry *entry, uint32_t event,
					    uint64_t period)
{
	struct sj_timeline *timeline = &intake->timeline;
	const struct sj_perf_meta *meta = &intake->reader.meta;
	const struct sj_perf_event_type *type = meta->event_types.at[entry->event_type];
	bool is_summed = type->is_off_cpu && entry->time >= SJ_PERF_SUMMED_TIME;
	uint32_t pid = entry->pid, tid = entry->tid;
	if (entry->is_off_cpu && sj_tasks_has(&timeline->tasks, entry->tid, entry->pid)) {
		pid = entry->tid;
		tid = entry->pid;
	}
	if (SJ_UNLIKELY(is_summed))
		SJ_TRY(sj_timeline_unmap_doubts(timeline, pid));
	uint64_t time = sj_timeline_sample(timeline, is_summed ? 0 : entry->time);
	struct sj_task *task = sj_tasks_get(&timeline->tasks, pid, tid, timeline->clock);
	SJ_TRY_ALLOC(task && sj_vec_reserve(&chunk->samples, 1) && sj_vec_reserve(&chunk->raw, 1));
	struct sj_raw_sample *raw = &chunk->raw.at[chunk->raw.count++];
	*raw = (struct sj_raw_sample){.record = entry->record,
				      .type = type,
				      .time = is_summed ? SJ_ANY_PAST_TIME : time,
				      .arch = (uint8_t)meta->arch,
				      .is_off_cpu = entry->is_off_cpu,
				      .is_kept = entry->is_kept,
				      .is_misplaced = timeline->was_late || is_summed};
	struct symjet_sample *sample = &chunk->samples.at[chunk->samples.count++];
	*sample = (struct symjet_sample){.number = intake->samples++,
					 .time = entry->time,
					 .period = period,
					 .pid = pid,
					 .tid = tid,
					 .event = event};
	memcpy(sample->comm, task->comm, sizeof sample->comm);
	chunk->rows += entry->rows;
	if (type->fields & (SJ_PERF_RAW | SJ_PERF_BRANCH_STACK | SJ_PERF_STACK_USER))
		chunk->bytes += sj_perf_record_at(entry->record, meta->swap).size +
				(entry->is_kept ? sj_perf_annex_of(entry->record).size : 0);
	if (SJ_UNLIKELY(task->stage != SJ_EXEC_RUNNING))
		place_in_exec(timeline, task, raw);
	return SYMJET_OK;
}

// Under `perf record -e '{a,b}:S'` only the leader samples, and reads every counter. Each that has
// risen gets a sample there.
static enum symjet_result add_counted(struct sj_intake *intake, struct sj_replay_chunk *chunk,
				      const struct sj_perf_entry *entry)
{
	const struct sj_perf_meta *meta = &intake->reader.meta;
	const struct sj_perf_event_type *leader = meta->event_types.at[entry->event_type];
	struct sj_perf_counters counters =
		sj_perf_counters(leader, sj_perf_record_at(entry->record, meta->swap).body);
	bool has_any = false;
	for (uint64_t id, value, rise; sj_perf_take_counter(&counters, &id, &value);) {
		uint64_t number = sj_map_get(&meta->event_type_by_id, id);
		if (!number)
			continue;
		has_any = true;
		SJ_TRY(sj_counters_rise(&intake->counters, id,
					leader->is_inherited ? entry->tid : 0, value, &rise));
		if (!rise)
			continue;
		sj_perf_hold(entry->record);
		SJ_TRY(add_sample(intake, chunk, entry, (uint32_t)number - 1, rise));
	}
	if (!has_any)
		return add_sample(intake, chunk, entry, entry->event_type, 0);
	sj_perf_let_go(&intake->reader.blocks, entry->record);
	return SYMJET_OK;
}

static enum symjet_result add_samples(struct sj_intake *intake, struct sj_replay_chunk *chunk,
				      const struct sj_perf_entry *entry)
{
	return intake->reader.meta.event_types.at[entry->event_type]->fields & SJ_PERF_READ
		       ? add_counted(intake, chunk, entry)
		       : add_sample(intake, chunk, entry, entry->event_type, 0);
}

static enum symjet_result add_change(struct sj_intake *intake, const struct sj_perf_entry *entry)
{
	struct sj_perf_change change;
	sj_perf_change_parse(sj_perf_record_at(entry->record, intake->reader.meta.swap), &change);
	if (change.type == SJ_PERF_FORK && !change.variant)
		sj_counters_restart(&intake->counters, change.tid);
	SJ_TRY(sj_timeline_change(&intake->timeline, &change, entry->time));
	sj_perf_let_go(&intake->reader.blocks, entry->record);
	return SYMJET_OK;
}

enum symjet_result sj_intake_fill(struct sj_intake *intake, struct sj_replay_chunk *chunk,
				  bool *end)
{
	// Chunks also end after many changes, so that history can be retired without samples.
	size_t changes = 0;
	sj_intake_let_go(intake, chunk);
	chunk->raw.count = chunk->samples.count = chunk->addrs.count = chunk->rows = chunk->bytes =
		0;
	chunk->clock = intake->timeline.clock;
	while (chunk->rows < CHUNK_ROWS && chunk->bytes < CHUNK_BYTES &&
	       (changes < CHUNK_CHANGES || intake->timeline.kernel.state == SJ_KERNEL_UNPLANNED)) {
		if (!intake->entry_count)
			SJ_TRY(sj_perf_reader_next(&intake->reader, !chunk->raw.count,
						   &intake->entries, &intake->entry_count));
		if (!intake->entry_count)
			break;
		const struct sj_perf_entry *entry = intake->entries++;
		intake->entry_count--;
		if (SJ_UNLIKELY(entry->time > intake->timeline.epilogue_due))
			SJ_TRY(sj_timeline_catch_up(&intake->timeline, entry->time));
		changes += !entry->rows;
		SJ_TRY(entry->rows ? add_samples(intake, chunk, entry) : add_change(intake, entry));
	}
	*end = !chunk->raw.count && changes < CHUNK_CHANGES;
	if (*end)
		return SYMJET_OK;
	SJ_TRY(sj_timeline_flush(&intake->timeline));
	chunk->jit_turn = intake->timeline.may_have_jit ? ++intake->jit_turns : 0;
	return SYMJET_OK;
}
