#include "engine/replay/timeline.h"

#include <string.h>

#include "engine/machine/kernel.h"
#include "engine/registry.h"
#include "io/jit/files.h"

enum {
	MOST_UNAPPLIED = 65536,
	RETIRE_AFTER = 8192
};

// Leaves room for the clock to count on from a damaged time.
#define LAST_TIME (UINT64_MAX - UINT32_MAX * (uint64_t)1024)

void sj_timeline_init(struct sj_timeline *timeline, struct symjet_engine *engine,
		      const struct sj_perf_reader *reader)
{
	timeline->engine = engine;
	timeline->meta = &reader->meta;
	timeline->survey.reader = reader;
	timeline->replacements =
		(struct sj_replacements){.paths = &engine->paths, .written = reader->meta.written};
}

void sj_timeline_deinit(struct sj_timeline *timeline)
{
	sj_recorded_kernel_deinit(&timeline->kernel);
	sj_survey_deinit(&timeline->survey);
	sj_tasks_deinit(&timeline->tasks);
	sj_replacements_deinit(&timeline->replacements);
	sj_arena_deinit(&timeline->strings);
	free(timeline->events.at);
}

enum symjet_result sj_timeline_preload(struct sj_timeline *timeline)
{
	// perf lists the files that samples hit. A long list is of all files, by --buildid-all.
	enum {
		MOST = 128
	};
	const struct sj_perf_meta *meta = timeline->meta;
	if (meta->build_ids.count > MOST || timeline->engine->paths.symfs ||
	    !sj_is_recorded_here(meta))
		return SYMJET_OK;
	SJ_EACH (listed, &meta->build_ids) {
		if (*listed->path != '/' || !listed->id.length || listed->repeated ||
		    sj_is_module_file(listed->path) || access(listed->path, R_OK))
			continue;
		struct sj_identity identity = {
			.name = listed->path, .section = ".text", .build_id = listed->id};
		SJ_AUTO(sj_dso_release) struct sj_dso *dso = NULL;
		uint32_t id;
		SJ_TRY(sj_registry_open(
			timeline->engine, &identity,
			&(struct sj_sighting){.path = listed->path, .flags = SYMJET_MAP_DATA},
			&id));
		enum symjet_result result = sj_registry_acquire(timeline->engine, id, &dso);
		symjet_dso_close(timeline->engine, id);
		SJ_TRY(result ? result : sj_loader_request(timeline->engine, dso, false));
	}
	return SYMJET_OK;
}

uint64_t sj_timeline_sample(struct sj_timeline *timeline, uint64_t time)
{
	time = SJ_MIN(time, LAST_TIME);
	timeline->sampled = true;
	timeline->epoch += timeline->has_jitdump || timeline->was_late;
	timeline->was_late = time && time < timeline->last_sample;
	if (timeline->was_late) {
		timeline->epoch++;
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

static enum symjet_result add(struct sj_timeline *timeline, struct symjet_event event)
{
	struct sj_arena *strings = &timeline->strings;
	uint32_t pid;
	event.time = timeline->clock;
	timeline->epoch++;
	timeline->has_jitdump |= event.path && sj_is_jitdump_path(event.path, &pid);
	SJ_TRY_ALLOC(!event.path ||
		     (event.path = sj_arena_copy(strings, event.path, strlen(event.path))));
	if (event.build_id) {
		char *memory = sj_arena_alloc(strings, sizeof *event.build_id + 3);
		SJ_TRY_ALLOC(memory);
		event.build_id = memcpy(memory + -(uintptr_t)memory % 4, event.build_id,
					sizeof *event.build_id);
	}
	SJ_TRY_ALLOC(sj_vec_push(&timeline->events, event));
	return SYMJET_OK;
}

// perf's table has one build for each path, so it vouches for the last file there at most.
// A pipe lists a file after its map, which is why this waits for the flush.
static enum symjet_result give_listed_id(struct sj_timeline *timeline, struct symjet_event *event)
{
	const struct sj_perf_build_id *listed = NULL;
	if (!strcmp(event->path, "[vdso]") && event->start <= UINT32_MAX)
		listed = sj_perf_build_id_of(timeline->meta, "[vdso32]");
	if (!listed)
		listed = sj_perf_build_id_of(timeline->meta, event->path);
	if (!listed || event->flags & SYMJET_MAP_REPLACED)
		return SYMJET_OK;
	bool is_last;
	SJ_TRY(sj_survey_is_last_file(&timeline->survey, event->path, event->inode,
				      event->generation, &is_last));
	event->build_id = is_last ? &listed->id : NULL;
	return SYMJET_OK;
}

static enum symjet_result install_kernel(struct sj_timeline *timeline)
{
	SJ_AUTO(sj_kernel_plan_deinit) struct sj_kernel_plan plan = {0};
	SJ_TRY(sj_recorded_kernel_plan(&timeline->kernel, &timeline->engine->paths,
				       &timeline->survey, &plan));
	SJ_TRY(sj_kernel_install(timeline->engine, &plan, timeline->kernel_since));
	sj_recorded_kernel_settle(&timeline->kernel, &timeline->survey);
	return SYMJET_OK;
}

enum symjet_result sj_timeline_flush(struct sj_timeline *timeline)
{
	const struct sj_perf_meta *meta = timeline->meta;
	if (sj_recorded_kernel_needs_plan(&timeline->kernel)) {
		SJ_TRY(install_kernel(timeline));
		timeline->is_local = sj_is_recorded_here(meta) && !timeline->engine->paths.symfs;
	}
	uint32_t flags = (timeline->is_local ? SYMJET_MAP_LIVE : 0) |
			 (timeline->kernel.is_host ? SYMJET_MAP_HOST_KERNEL : 0) |
			 (meta->event_types.count && meta->event_types.at[0]->is_monotonic
				  ? 0
				  : SYMJET_MAP_OTHER_CLOCK);
	SJ_EACH (event, &timeline->events) {
		if (event->kind != SYMJET_EVENT_MAP)
			continue;
		event->flags |= flags;
		if (!event->build_id)
			SJ_TRY(give_listed_id(timeline, event));
	}
	SJ_TRY(symjet_update(timeline->engine, timeline->events.at, timeline->events.count));
	timeline->events.count = 0;
	sj_arena_deinit(&timeline->strings);
	return SYMJET_OK;
}

// A process that acts after its last thread has exited is another, whose fork was lost.
static enum symjet_result start_afresh_if(struct sj_timeline *timeline,
					  const struct sj_perf_change *change, bool execs)
{
	if (!execs &&
	    !(change->tid == change->pid && sj_tasks_is_over(&timeline->tasks, change->pid)))
		return SYMJET_OK;
	SJ_TRY_ALLOC(sj_tasks_start(&timeline->tasks, change->pid, change->pid, timeline->clock));
	return add(timeline, (struct symjet_event){.kind = SYMJET_EVENT_EXEC, .pid = change->pid});
}

static enum symjet_result add_program(struct sj_timeline *timeline, enum symjet_event_kind kind,
				      uint64_t start, uint64_t length, const char *name)
{
	return add(timeline, (struct symjet_event){.kind = kind,
						   .pid = SYMJET_KERNEL_PID,
						   .start = start,
						   .length = length,
						   .path = name});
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
	timeline->epoch++;
	SJ_EACH (program, &kernel->programs.list)
		SJ_TRY(add_program(timeline, SYMJET_EVENT_SYMBOL, program->start, program->length,
				   program->name));
	return SYMJET_OK;
}

static enum symjet_result on_map(struct sj_timeline *timeline, const struct sj_perf_change *map)
{
	if (sj_perf_is_kernel_map(map))
		return on_kernel_map(timeline, map);
	if (!sj_perf_is_user_map(map) || !map->length)
		return SYMJET_OK;
	SJ_TRY(start_afresh_if(timeline, map, false));
	// Some file systems report another device than perf records, but a path that is
	// listed twice has surely stood for two files.
	const struct sj_perf_build_id *listed = sj_perf_build_id_of(timeline->meta, map->name);
	struct sj_mapped_file file = {map->name, map->inode,
				      listed && listed->repeated ? 0 : map->device,
				      (uint32_t)map->generation, listed ? &listed->id : NULL};
	bool replaced;
	SJ_TRY(sj_is_replaced(&timeline->replacements, &file, &replaced));
	return add(timeline, (struct symjet_event){
				     .kind = SYMJET_EVENT_MAP,
				     .pid = map->pid,
				     .start = map->start,
				     .length = map->length,
				     .pgoff = map->pgoff,
				     .path = map->name,
				     .build_id = map->build_id.length ? &map->build_id : NULL,
				     .inode = map->inode,
				     .generation = (uint32_t)map->generation,
				     .flags = (map->variant ? SYMJET_MAP_DATA : 0) |
					      (replaced ? SYMJET_MAP_REPLACED : 0),
			     });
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
	bool copies = !is_made_up && fork->parent_pid != SYMJET_KERNEL_PID;
	return add(timeline,
		   (struct symjet_event){.kind = copies ? SYMJET_EVENT_FORK : SYMJET_EVENT_EXEC,
					 .pid = fork->pid,
					 .parent = fork->parent_pid});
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

enum symjet_result sj_timeline_retire(struct sj_timeline *timeline, uint64_t oldest)
{
	// A sweep visits every task, so it waits for as many changes.
	if (timeline->since_retiring < RETIRE_AFTER + timeline->tasks.list.count ||
	    oldest <= SJ_HISTORY)
		return SYMJET_OK;
	timeline->since_retiring = 0;
	uint64_t watermark = oldest - SJ_HISTORY;
	SJ_AUTO_FREE sj_pids ended = {0};
	SJ_TRY_ALLOC(sj_tasks_sweep(&timeline->tasks, watermark, &ended));
	// With no time, each exit dates from its process's last change, which is long past.
	SJ_EACH (pid, &ended)
		SJ_TRY_ALLOC(
			*pid == SYMJET_KERNEL_PID ||
			sj_vec_push(&timeline->events,
				    (struct symjet_event){.kind = SYMJET_EVENT_EXIT, .pid = *pid}));
	SJ_TRY(sj_timeline_flush(timeline));
	return symjet_retire(timeline->engine, watermark);
}
