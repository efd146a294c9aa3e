#include "engine/replay/timeline.h"

#include <string.h>

#include "base/limits.h"
#include "engine/machine/kernel.h"
#include "engine/machine/retire.h"
#include "engine/replay/provenance.h"
#include "io/file.h"

enum {
	MOST_UNAPPLIED = 65536,
	RETIRE_AFTER = 2048
};

// Leaves room for the clock to count on from a damaged time.
#define LAST_TIME (UINT64_MAX - UINT32_MAX * (uint64_t)1024)

void sj_timeline_init(struct sj_timeline *timeline, struct symjet_engine *engine,
		      const struct sj_perf_reader *reader)
{
	timeline->engine = engine;
	timeline->meta = &reader->meta;
	timeline->survey.reader = reader;
}

void sj_timeline_deinit(struct sj_timeline *timeline)
{
	sj_recorded_kernel_deinit(&timeline->kernel);
	sj_survey_deinit(&timeline->survey);
	sj_past_looks_deinit(&timeline->past_looks);
	sj_tasks_deinit(&timeline->tasks);
	sj_overlays_deinit(&timeline->overlays);
	sj_arena_deinit(&timeline->strings);
	sj_arena_deinit(&timeline->program_names);
	free(timeline->programs.at);
	free(timeline->events.at);
	free(timeline->details.at);
}

void sj_timeline_drop_maps(struct sj_timeline *timeline)
{
	timeline->without_maps = true;
	timeline->kernel.state = SJ_KERNEL_FINAL;
}

static void note_time(struct sj_timeline *timeline, uint64_t time)
{
	timeline->first_time = timeline->first_time ? timeline->first_time : time;
	timeline->last_time = SJ_MAX(timeline->last_time, time);
}

uint64_t sj_timeline_sample(struct sj_timeline *timeline, uint64_t time)
{
	time = SJ_MIN(time, LAST_TIME);
	note_time(timeline, time);
	timeline->sampled = true;
	timeline->was_late = time && time < timeline->last_sample;
	if (timeline->was_late) {
		timeline->late_samples++;
		return SJ_MAX(time, timeline->clock - SJ_MIN(timeline->clock, SJ_HISTORY));
	}
	timeline->last_sample = SJ_MAX(time, timeline->last_sample);
	return timeline->clock = SJ_MAX(SJ_MAX(timeline->clock, time), 1);
}

static void tick(struct sj_timeline *timeline, uint64_t time)
{
	timeline->clock =
		SJ_MAX(SJ_MAX(timeline->clock + timeline->sampled, SJ_MIN(time, LAST_TIME)), 1);
	timeline->sampled = false;
}

static enum symjet_result queue(struct sj_timeline *timeline, struct symjet_event event,
				struct sj_event_detail detail)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&timeline->details, 1) &&
		     sj_vec_push(&timeline->events, event));
	timeline->details.at[timeline->details.count++] = detail;
	return SYMJET_OK;
}

static bool may_sum_waits(const struct sj_perf_meta *meta)
{
	SJ_EACH (type, &meta->event_types)
		if ((*type)->is_off_cpu)
			return true;
	return false;
}

static enum symjet_result add_with(struct sj_timeline *timeline, struct symjet_event event,
				   struct sj_event_detail detail)
{
	struct sj_arena *strings = &timeline->strings;
	event.time = timeline->clock;
	if (may_sum_waits(timeline->meta))
		SJ_TRY(sj_overlays_note(&timeline->overlays, &event));
	SJ_TRY_ALLOC(!event.path ||
		     (event.path = sj_arena_copy(strings, event.path, strlen(event.path))));
	if (event.build_id) {
		void *memory = sj_arena_alloc_aligned(strings, sizeof *event.build_id);
		SJ_TRY_ALLOC(memory);
		event.build_id = memcpy(memory, event.build_id, sizeof *event.build_id);
	}
	return queue(timeline, event, detail);
}

static enum symjet_result add(struct sj_timeline *timeline, struct symjet_event event)
{
	return add_with(timeline, event, (struct sj_event_detail){0});
}

static enum symjet_result install_kernel(struct sj_timeline *timeline,
					 const struct sj_prepared_kernel *kernel)
{
	SJ_TRY(sj_kernel_install(timeline->engine, kernel, timeline->kernel_since));
	sj_recorded_kernel_settle(&timeline->kernel, &timeline->survey, &kernel->plan);
	return SYMJET_OK;
}

// A program's end matters only to a perf map on this machine, and takes a survey to find.
static bool needs_end(struct sj_timeline *timeline, uint32_t pid)
{
	if (timeline->engine->site.paths.symfs ||
	    timeline->source.machine == SYMJET_OTHER_MACHINE ||
	    !timeline->survey.reader->file.is_seekable || pid == timeline->has_no_perf_map)
		return false;
	char path[SJ_PATH_MAX];
	if (timeline->survey.is_done || !access(sj_path(path, "/tmp/perf-%u.map", pid), F_OK))
		return true;
	timeline->has_no_perf_map = pid;
	return false;
}

static bool will_need_survey(struct sj_timeline *timeline)
{
	SJ_EACH (event, &timeline->events)
		if (event->kind == SYMJET_EVENT_MAP && needs_end(timeline, event->pid))
			return !timeline->survey.is_done;
	return false;
}

static enum symjet_result prepare_kernel(struct sj_timeline *timeline,
					 struct sj_prepared_kernel *prepared)
{
	// kallsyms and a survey each take tens of milliseconds, so they are read side by side.
	SJ_AUTO(sj_surveyor_join) struct sj_surveyor surveyor = {0};
	if (timeline->has_threads && will_need_survey(timeline))
		sj_surveyor_start(&surveyor, &timeline->survey);
	SJ_TRY(sj_kernel_plan_init(&prepared->plan, &timeline->engine->site.paths,
				   &timeline->kernel.evidence, &timeline->kernel.files));
	return sj_kernel_make_tables(timeline->engine, prepared);
}

static enum symjet_result plan_kernel(struct sj_timeline *timeline)
{
	struct sj_recorded_kernel *kernel = &timeline->kernel;
	SJ_TRY(sj_recorded_kernel_gather(kernel, &timeline->survey));
	if (timeline->may_postpone)
		SJ_TRY(sj_recorded_kernel_postpone(kernel));
	if (kernel->state == SJ_KERNEL_POSTPONED)
		return SYMJET_OK;
	SJ_AUTO(sj_prepared_kernel_deinit) struct sj_prepared_kernel prepared = {0};
	SJ_TRY(prepare_kernel(timeline, &prepared));
	return install_kernel(timeline, &prepared);
}

static enum symjet_result find_end(struct sj_timeline *timeline, uint32_t pid,
				   struct sj_event_detail *detail)
{
	return needs_end(timeline, pid)
		       ? sj_survey_end(&timeline->survey, pid, detail->mapped_by, &detail->ended)
		       : SYMJET_OK;
}

static enum symjet_result apply(struct sj_timeline *timeline)
{
	const struct sj_perf_meta *meta = timeline->meta;
	const struct sj_site *site = &timeline->engine->site;
	if (timeline->kernel.state == SJ_KERNEL_UNPLANNED) {
		timeline->source =
			sj_recording_source(site, &timeline->survey, timeline->last_time);
		if (timeline->survey.reader->file.stamp)
			timeline->source.past_looks = &timeline->past_looks;
		timeline->map_flags = sj_recording_map_flags(site, meta);
	}
	if (sj_recorded_kernel_needs_plan(&timeline->kernel))
		SJ_TRY(plan_kernel(timeline));
	uint32_t flags =
		timeline->map_flags | (timeline->kernel.is_host ? SYMJET_MAP_HOST_KERNEL : 0);
	for (size_t i = 0; i < timeline->events.count; i++) {
		struct symjet_event *event = &timeline->events.at[i];
		struct sj_event_detail *detail = &timeline->details.at[i];
		if (event->kind == SYMJET_EVENT_FORK)
			SJ_TRY(find_end(timeline, event->pid, detail));
		if (event->kind != SYMJET_EVENT_MAP)
			continue;
		event->flags |= flags;
		// A pipe lists a file's build-id after its map, so the id is looked up only at the
		// flush.
		detail->listed_id = sj_listed_id(meta, event);
		// What perf found running was mapped before the recording began.
		detail->mapped_by = detail->mapped_by ? detail->mapped_by : timeline->first_time;
		if (event->build_id || detail->listed_id)
			continue;
		timeline->may_have_jit = true;
		SJ_TRY(find_end(timeline, event->pid, detail));
	}
	SJ_TRY(sj_update(timeline->engine, &(struct sj_update){.events = timeline->events.at,
							       .details = timeline->details.at,
							       .count = timeline->events.count,
							       .source = &timeline->source,
							       .learns_machine = true}));
	return SYMJET_OK;
}

enum symjet_result sj_timeline_flush(struct sj_timeline *timeline)
{
	if (!timeline->without_maps)
		SJ_TRY(apply(timeline));
	timeline->events.count = timeline->details.count = 0;
	sj_arena_deinit(&timeline->strings);
	return SYMJET_OK;
}

enum symjet_result sj_timeline_end_postponing(struct sj_timeline *timeline,
					      const struct sj_prepared_kernel *kernel)
{
	timeline->may_postpone = false;
	if (timeline->kernel.state == SJ_KERNEL_POSTPONED)
		SJ_TRY(install_kernel(timeline, kernel));
	SJ_EACH (program, &timeline->programs)
		SJ_TRY(queue(timeline, *program, (struct sj_event_detail){0}));
	return timeline->programs.count ? sj_timeline_flush(timeline) : SYMJET_OK;
}

static uint64_t beginning_of(const struct sj_timeline *timeline, uint32_t pid)
{
	const struct sj_task *leader = sj_tasks_find(&timeline->tasks, pid);
	return leader && leader->pid == pid && leader->threads ? leader->began : 0;
}

// A process that acts after its last thread has exited is another, whose fork was lost.
static enum symjet_result start_afresh_if(struct sj_timeline *timeline,
					  const struct sj_perf_change *change, bool execs)
{
	if (!execs &&
	    !(change->tid == change->pid && sj_tasks_is_over(&timeline->tasks, change->pid)))
		return SYMJET_OK;
	struct sj_task *task =
		sj_tasks_start(&timeline->tasks, change->pid, change->pid, timeline->clock);
	SJ_TRY_ALLOC(task);
	task->began = execs ? timeline->last_time : 0;
	task->stage = execs ? SJ_EXEC_LOADING : SJ_EXEC_RUNNING;
	task->staged = timeline->clock;
	return add(timeline, (struct symjet_event){.kind = SYMJET_EVENT_EXEC, .pid = change->pid});
}

static enum symjet_result add_program(struct sj_timeline *timeline, enum symjet_event_kind kind,
				      uint64_t start, uint64_t length, const char *name)
{
	struct symjet_event event = {kind,   SYMJET_KERNEL_PID, timeline->clock, start,
				     length, .path = name};
	if (!timeline->may_postpone)
		return add(timeline, event);
	SJ_TRY_ALLOC((event.path = sj_arena_copy(&timeline->program_names, name, strlen(name))) &&
		     sj_vec_push(&timeline->programs, event));
	return SYMJET_OK;
}

static enum symjet_result on_ksymbol(struct sj_timeline *timeline,
				     const struct sj_perf_change *symbol)
{
	if (!symbol->length)
		return SYMJET_OK;
	SJ_TRY(sj_recorded_kernel_note(&timeline->kernel, timeline->meta, symbol));
	return add_program(timeline, symbol->variant ? SYMJET_EVENT_UNMAP : SYMJET_EVENT_SYMBOL,
			   symbol->start, symbol->length, symbol->name);
}

// A map that outdates the kernel's plan brings a new one from now on. That replaces all of the
// kernel's maps, so the BPF programs are announced again.
static enum symjet_result on_kernel_map(struct sj_timeline *timeline,
					const struct sj_perf_change *map)
{
	struct sj_recorded_kernel *kernel = &timeline->kernel;
	enum sj_kernel_state before = kernel->state;
	SJ_TRY(sj_recorded_kernel_note(kernel, timeline->meta, map));
	if (kernel->state == before)
		return SYMJET_OK;
	timeline->kernel_since = timeline->clock;
	SJ_EACH (program, &kernel->programs.list)
		SJ_TRY(add_program(timeline, SYMJET_EVENT_SYMBOL, program->start, program->length,
				   program->name));
	return SYMJET_OK;
}

static void follow_exec(struct sj_timeline *timeline, const struct sj_perf_change *map)
{
	struct sj_task *task = sj_tasks_find(&timeline->tasks, map->pid);
	bool is_vdso = !strcmp(map->name, "[vdso]");
	timeline->shows_vdsos |= is_vdso;
	if (!task || task->stage == SJ_EXEC_RUNNING)
		return;
	// The vDSO's data may be mapped after it.
	if (is_vdso) {
		task->stage = SJ_EXEC_STARTING;
		task->staged = timeline->clock;
	} else if (task->stage == SJ_EXEC_STARTING && *map->name != '[') {
		task->stage = SJ_EXEC_RUNNING;
	}
}

static enum symjet_result on_map(struct sj_timeline *timeline, const struct sj_perf_change *map)
{
	if (sj_perf_is_kernel_map(map))
		return on_kernel_map(timeline, map);
	if (!sj_perf_is_user_map(map) || !map->length)
		return SYMJET_OK;
	SJ_TRY(start_afresh_if(timeline, map, false));
	follow_exec(timeline, map);
	struct symjet_event event = {.kind = SYMJET_EVENT_MAP,
				     .pid = map->pid,
				     .start = map->start,
				     .length = map->length,
				     .pgoff = map->pgoff,
				     .path = map->name,
				     .build_id = map->build_id.length ? &map->build_id : NULL,
				     .inode = map->inode,
				     .generation = (uint32_t)map->generation,
				     .flags = map->variant ? SYMJET_MAP_DATA : 0};
	return add_with(timeline, event,
			(struct sj_event_detail){.device = map->device,
						 .mapped_by = timeline->last_time,
						 .began = beginning_of(timeline, map->pid)});
}

static enum symjet_result on_comm(struct sj_timeline *timeline, const struct sj_perf_change *comm)
{
	SJ_TRY(start_afresh_if(timeline, comm, comm->variant));
	struct sj_task *task =
		sj_tasks_get(&timeline->tasks, comm->pid, comm->tid, timeline->clock);
	SJ_TRY_ALLOC(task);
	memset(task->comm, 0, sizeof task->comm);
	memcpy(task->comm, comm->name, strnlen(comm->name, sizeof task->comm - 1));
	return SYMJET_OK;
}

// perf makes up forks for what was running already, and lists those maps in full.
static enum symjet_result on_fork(struct sj_timeline *timeline, const struct sj_perf_change *fork,
				  bool is_made_up)
{
	const struct sj_task *found = sj_tasks_find(&timeline->tasks, fork->parent_tid),
			     *known = sj_tasks_find(&timeline->tasks, fork->tid);
	if (is_made_up && known && known->alive && known->pid == fork->pid)
		return SYMJET_OK;
	struct sj_task parent = found ? *found : (struct sj_task){.comm = ":"};
	struct sj_task *task =
		sj_tasks_start(&timeline->tasks, fork->pid, fork->tid, timeline->clock);
	SJ_TRY_ALLOC(task);
	if (*parent.comm != ':')
		memcpy(task->comm, parent.comm, sizeof task->comm);
	if (fork->pid != fork->tid || fork->pid == fork->parent_pid)
		return SYMJET_OK;
	task->began = is_made_up ? 0 : timeline->last_time;
	bool copies = !is_made_up && fork->parent_pid != SYMJET_KERNEL_PID;
	return add_with(
		timeline,
		(struct symjet_event){.kind = copies ? SYMJET_EVENT_FORK : SYMJET_EVENT_EXEC,
				      .pid = fork->pid,
				      .parent = fork->parent_pid},
		(struct sj_event_detail){.mapped_by = timeline->last_time});
}

static enum symjet_result dispatch(struct sj_timeline *timeline,
				   const struct sj_perf_change *change, uint64_t time)
{
	if (change->type == SJ_PERF_MMAP)
		return on_map(timeline, change);
	if (change->type == SJ_PERF_KSYMBOL)
		return on_ksymbol(timeline, change);
	if (change->pid == SYMJET_KERNEL_PID)
		return SYMJET_OK;
	if (change->type == SJ_PERF_COMM)
		return on_comm(timeline, change);
	if (change->type == SJ_PERF_FORK) {
		bool is_timed = timeline->meta->event_types.count &&
				timeline->meta->event_types.at[0]->trailer_time;
		return on_fork(timeline, change, change->variant || (is_timed && !time));
	}
	SJ_TRY_ALLOC(sj_tasks_get(&timeline->tasks, change->pid, change->tid, timeline->clock));
	sj_tasks_exit(&timeline->tasks, change->tid, timeline->clock);
	return SYMJET_OK;
}

enum symjet_result sj_timeline_change(struct sj_timeline *timeline,
				      const struct sj_perf_change *change, uint64_t time)
{
	note_time(timeline, time);
	tick(timeline, time);
	timeline->since_retiring++;
	SJ_TRY(dispatch(timeline, change, time));
	return timeline->events.count < MOST_UNAPPLIED ? SYMJET_OK : sj_timeline_flush(timeline);
}

enum symjet_result sj_timeline_catch_up(struct sj_timeline *timeline, uint64_t time)
{
	const sj_dated_changes *epilogue;
	SJ_TRY(sj_survey_epilogue(&timeline->survey, &epilogue));
	for (; timeline->epilogue_applied < epilogue->count; timeline->epilogue_applied++) {
		const struct sj_dated_change *next = &epilogue->at[timeline->epilogue_applied];
		timeline->epilogue_due = next->time;
		if (next->time >= time)
			return SYMJET_OK;
		SJ_TRY(sj_timeline_change(timeline, &next->change, next->time));
	}
	timeline->epilogue_due = UINT64_MAX;
	return SYMJET_OK;
}

enum symjet_result sj_timeline_unmap_doubts(struct sj_timeline *timeline, uint32_t pid)
{
	struct sj_node *doubts = sj_overlays_take_doubts(&timeline->overlays, pid);
	if (doubts)
		tick(timeline, 0);
	enum symjet_result result = SYMJET_OK;
	for (struct sj_entry at = sj_tree_ceiling(doubts, 0); at.value && result == SYMJET_OK;
	     at = sj_tree_after(doubts, at.key)) {
		const struct sj_range *range = at.value;
		result = add(timeline, (struct symjet_event){.kind = SYMJET_EVENT_UNMAP,
							     .pid = pid,
							     .start = at.key,
							     .length = range->last - at.key + 1});
	}
	sj_tree_release(doubts, NULL);
	return result;
}

enum symjet_result sj_timeline_retire(struct sj_timeline *timeline, uint64_t oldest)
{
	// A sweep visits every task, so it waits for as many changes.
	if (timeline->since_retiring < RETIRE_AFTER + timeline->tasks.list.count ||
	    oldest <= SJ_HISTORY)
		return SYMJET_OK;
	timeline->since_retiring = 0;
	uint64_t watermark = oldest - SJ_HISTORY;
	SJ_AUTO_FREE sj_pids ended = {0};
	// Summed off-CPU waits come at the end of a recording, however early their process ended.
	// So with those, no task is swept.
	SJ_TRY_ALLOC(may_sum_waits(timeline->meta) ||
		     sj_tasks_sweep(&timeline->tasks, watermark, &ended));
	// With no time, each exit dates from its process's last change, which is long past.
	SJ_EACH (pid, &ended)
		if (*pid != SYMJET_KERNEL_PID)
			SJ_TRY(queue(timeline,
				     (struct symjet_event){.kind = SYMJET_EVENT_EXIT, .pid = *pid},
				     (struct sj_event_detail){0}));
	SJ_TRY(sj_timeline_flush(timeline));
	// With a budget, keep fewer idle DSOs, or the tables of programs that ran once would fill
	// it.
	bool has_budget = timeline->engine->cache->budget.limit;
	return sj_retire(timeline->engine, watermark,
			 has_budget ? SJ_MAX_IDLE_REPLAYED_DSOS : SJ_MAX_IDLE_DSOS);
}
