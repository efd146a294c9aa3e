// A step normally extends its process's history. One that is late, older than
// something that it could have affected, is only logged. Before publishing, every
// history is then cut back to that time and the log is replayed in time order, so
// the result never depends on the order of arrival.
#include "engine/spaces.h"

#include "base/sort.h"
#include "engine/jit.h"
#include "engine/registry.h"
#include "engine/sync/threads.h"

static void count_use(struct sj_dso *dso, int sign)
{
	if (dso)
		dso->uses += (size_t)sign;
}

static struct sj_dso *dso_of(const struct sj_range *range)
{
	return !range->slot || range->flags & SJ_RANGE_JIT ? NULL : sj_range_dso(range);
}

static void acquire_range(const void *range)
{
	count_use(dso_of(range), 1);
}

static void release_range(const void *range)
{
	count_use(dso_of(range), -1);
}

static const struct sj_value_type range_type = {acquire_range, release_range};

static void acquire_version(const void *value)
{
	const struct sj_version *version = value;
	sj_tree_acquire(version->maps);
	sj_flat_acquire(version->flat);
	count_use(version->jit, 1);
}

static void release_version(const void *value)
{
	const struct sj_version *version = value;
	sj_tree_release(version->maps, &range_type);
	sj_flat_release(version->flat);
	count_use(version->jit, -1);
}

static const struct sj_value_type version_type = {acquire_version, release_version};

static void acquire_process(const void *value)
{
	const struct sj_process *process = value;
	sj_tree_acquire(process->history);
	sj_flat_acquire(process->flat);
}

static void release_process(const void *value)
{
	const struct sj_process *process = value;
	sj_tree_release(process->history, &version_type);
	sj_flat_release(process->flat);
}

static const struct sj_value_type process_type = {acquire_process, release_process};

static bool is_logged(const struct symjet_engine *engine, const struct sj_step *step)
{
	return step->time > engine->watermark;
}

static void count_step(const struct sj_step *step, int sign)
{
	count_use(dso_of(&step->range), sign);
	count_use(step->jitdump, sign);
	count_use(step->jit, sign);
}

static const struct sj_process *find(const struct sj_change *change, uint32_t pid)
{
	return sj_tree_get(change->draft->root, pid);
}

const struct sj_node *sj_change_maps(const struct sj_change *change, uint32_t pid)
{
	return sj_maps_at(find(change, pid), UINT64_MAX);
}

// A copy to change and store, which needs release_process().
static struct sj_process check_out(const struct sj_change *change, uint32_t pid)
{
	const struct sj_process *found = find(change, pid);
	struct sj_process process = found ? *found : (struct sj_process){0};
	acquire_process(&process);
	return process;
}

static enum symjet_result store(struct sj_change *change, uint32_t pid, struct sj_process *process)
{
	struct sj_entry latest = sj_tree_floor(process->history, UINT64_MAX);
	process->since = latest.key;
	const struct sj_node *maps =
		latest.value ? ((const struct sj_version *)latest.value)->maps : NULL;
	const struct sj_process *old = find(change, pid);
	if (process->flat && process->flat->root != maps)
		sj_flat_release(SJ_TAKE(process->flat));
	SJ_TRY_ALLOC(process->flat || (old && !old->flat) || sj_vec_push(&change->touched, pid));
	change->process_count += !old;
	SJ_TRY_ALLOC(
		sj_tree_put(&change->draft->root, &process_type, pid, process, sizeof *process));
	return SYMJET_OK;
}

static enum symjet_result touch(struct sj_change *change, uint32_t pid, uint64_t time)
{
	SJ_AUTO(release_process) struct sj_process process = check_out(change, pid);
	if (time <= process.last_time)
		return SYMJET_OK;
	process.last_time = time;
	return store(change, pid, &process);
}

static bool is_mapped_already(const struct sj_node *maps, const struct sj_step *step)
{
	const struct sj_range *old = sj_ranges_find(maps, step->start), *range = &step->range;
	return old && old->last >= range->last && old->slot == range->slot &&
	       old->bias == range->bias && old->flags == range->flags;
}

static void set_jit(struct sj_version *version, struct sj_dso *jit)
{
	count_use(version->jit, -1);
	count_use(version->jit = jit, 1);
}

static enum symjet_result start_jit(struct sj_change *change, struct sj_step *step,
				    struct sj_jit_owner owner, struct sj_version *version)
{
	if (!step->jit) {
		struct sj_dso *made;
		SJ_TRY(sj_jit_register(change->engine, &owner, NULL, &made));
		step->jit = made;
		count_use(made, is_logged(change->engine, step));
	}
	set_jit(version, step->jit);
	return SYMJET_OK;
}

static enum symjet_result add_map(struct sj_change *change, struct sj_step *step,
				  struct sj_version *version)
{
	if (!is_mapped_already(version->maps, step))
		SJ_TRY_ALLOC(
			sj_ranges_assign(&version->maps, &range_type, step->start, &step->range));
	version->is_live |= !!(step->flags & SYMJET_MAP_LIVE);
	struct sj_dso *jit = version->jit;
	if (step->jitdump && !(jit && sj_jit_same_files(jit->jit, step->jitdump->jit)))
		jit = step->jitdump;
	if (!jit && step->range.flags & SJ_RANGE_JIT)
		return start_jit(
			change, step,
			(struct sj_jit_owner){step->pid, step->uid, step->flags, step->start},
			version);
	set_jit(version, jit);
	return SYMJET_OK;
}

// A child's code is looked up under its own pid: the parent goes on writing to its files.
static enum symjet_result inherit_jit(struct sj_change *change, struct sj_step *step,
				      struct sj_version *version)
{
	if (!version->jit)
		return SYMJET_OK;
	struct sj_jit_owner owner = sj_jit_owner(version->jit->jit);
	owner.pid = step->pid;
	return start_jit(change, step, owner, version);
}

// Samples lag behind events, so a version that is being replaced is still in use. It
// keeps its flat copy unless it is one of a burst, such as a program's start.
static bool put_version(struct sj_process *process, uint64_t time, const struct sj_version *version)
{
	enum {
		LASTING = 1000000
	}; // a millisecond, on a clock of nanoseconds
	const struct sj_version *latest = sj_tree_get(process->history, process->since);
	if (latest && process->flat && time > process->since && time - process->since >= LASTING) {
		struct sj_version kept = *latest;
		kept.flat = process->flat;
		if (!sj_tree_put(&process->history, &version_type, process->since, &kept,
				 sizeof kept))
			return false;
	}
	return sj_tree_put(&process->history, &version_type, time, version, sizeof *version);
}

static enum symjet_result apply(struct sj_change *change, struct sj_step *step)
{
	bool is_fork = step->kind == SYMJET_EVENT_FORK;
	const struct sj_version *before =
		sj_version_at(find(change, is_fork ? step->parent : step->pid), step->time);
	// A map after an exit is of a new process, whose fork was not seen.
	bool afresh = !before || step->kind == SYMJET_EVENT_EXEC ||
		      (step->kind == SYMJET_EVENT_MAP && before->exited);
	SJ_AUTO(release_version)
	struct sj_version version = afresh ? (struct sj_version){0} : *before;
	version.flat = NULL;
	acquire_version(&version);
	version.exited = step->kind == SYMJET_EVENT_EXIT || (version.exited && !is_fork);
	if (step->kind == SYMJET_EVENT_MAP)
		SJ_TRY(add_map(change, step, &version));
	else if (step->kind == SYMJET_EVENT_UNMAP)
		SJ_TRY_ALLOC(
			sj_ranges_clear(&version.maps, &range_type, step->start, step->range.last));
	else if (is_fork)
		SJ_TRY(inherit_jit(change, step, &version));

	SJ_AUTO(release_process) struct sj_process process = check_out(change, step->pid);
	if (is_fork || afresh || version.maps != before->maps || version.jit != before->jit ||
	    version.exited != before->exited || version.is_live != before->is_live)
		SJ_TRY_ALLOC(put_version(&process, step->time, &version));
	process.last_time = SJ_MAX(process.last_time, step->time);
	SJ_TRY(store(change, step->pid, &process));
	return is_fork ? touch(change, step->parent, step->time) : SYMJET_OK;
}

enum symjet_result sj_change_init(struct sj_change *change, struct symjet_engine *engine)
{
	*change = (struct sj_change){.engine = engine,
				     .logged_before = engine->log.count,
				     .process_count = engine->process_count};
	SJ_TRY_ALLOC(change->draft = sj_draft_create(&engine->processes, &process_type));
	return SYMJET_OK;
}

void sj_change_deinit(struct sj_change *change)
{
	sj_steps *log = &change->engine->log;
	while (log->count > change->logged_before)
		count_step(&log->at[--log->count], -1);
	sj_draft_destroy(&change->draft);
	free(change->touched.at);
}

static uint64_t last_time_of(const struct sj_change *change, uint32_t pid)
{
	const struct sj_process *process = find(change, pid);
	return process ? process->last_time : 0;
}

enum symjet_result sj_change_add(struct sj_change *change, struct sj_step step)
{
	struct symjet_engine *engine = change->engine;
	bool is_fork = step.kind == SYMJET_EVENT_FORK;
	uint64_t last_time = last_time_of(change, step.pid);
	if (!step.time)
		step.time = SJ_MAX(last_time, is_fork ? last_time_of(change, step.parent) : 0);
	else
		step.time = SJ_MAX(step.time, engine->watermark + 1);
	change->step_count++;
	if (is_logged(engine, &step)) {
		sj_steps *log = &engine->log;
		step.latest = SJ_MAX(step.time, log->count ? log->at[log->count - 1].latest : 0);
		SJ_TRY_ALLOC(sj_vec_push(log, step));
		count_step(&step, 1);
	}
	if (step.time >= last_time)
		return apply(change, is_logged(engine, &step)
					     ? &engine->log.at[engine->log.count - 1]
					     : &step);
	change->rewind_to = change->rewind_to ? SJ_MIN(change->rewind_to, step.time) : step.time;
	return is_fork ? touch(change, step.parent, step.time) : SYMJET_OK;
}

// Removes the versions with times in [first, last].
static enum symjet_result drop_versions(struct sj_change *change, uint32_t pid, uint64_t first,
					uint64_t last)
{
	SJ_AUTO(release_process) struct sj_process process = check_out(change, pid);
	bool changed = false;
	for (struct sj_entry at;
	     (at = sj_tree_floor(process.history, last)).value && at.key >= first; changed = true)
		SJ_TRY_ALLOC(sj_tree_remove(&process.history, &version_type, at.key));
	return changed ? store(change, pid, &process) : SYMJET_OK;
}

static enum symjet_result replay_log(struct sj_change *change)
{
	struct timed {
		uint64_t time;
		struct sj_step *step;
	};
	SJ_AUTO_VEC(struct timed) again = {0};
	sj_steps *log = &change->engine->log;
	struct sj_step *end = log->at + log->count, *step = end;
	while (step > log->at && step[-1].latest >= change->rewind_to)
		step--;
	for (; step < end; step++)
		if (step->time >= change->rewind_to) {
			SJ_TRY_ALLOC(sj_vec_push(&again, ((struct timed){step->time, step})));
			SJ_TRY(drop_versions(change, step->pid, change->rewind_to, UINT64_MAX));
		}
	SJ_AUTO_FREE uint32_t *order = sj_sorted_order(again.at, again.count, sizeof *again.at);
	SJ_TRY_ALLOC(order);
	for (size_t i = 0; i < again.count; i++)
		SJ_TRY(apply(change, again.at[order[i]].step));
	change->step_count += again.count;
	return SYMJET_OK;
}

static enum symjet_result flatten(struct sj_change *change, uint32_t pid, size_t *bytes)
{
	SJ_AUTO(release_process) struct sj_process process = check_out(change, pid);
	SJ_TRY_ALLOC(process.flat = sj_flat_create(sj_maps_at(&process, UINT64_MAX)));
	*bytes += process.flat->bytes;
	return store(change, pid, &process);
}

enum symjet_result sj_change_commit(struct sj_change *change)
{
	if (change->rewind_to)
		SJ_TRY(replay_log(change));
	size_t bytes = change->step_count * SJ_BYTES_PER_CHANGE;
	for (size_t i = 0; i < change->touched.count; i++)
		SJ_TRY(flatten(change, change->touched.at[i], &bytes));
	change->logged_before = change->engine->log.count;
	change->engine->process_count = change->process_count;
	sj_publish(change->engine, &change->draft, bytes);
	return SYMJET_OK;
}

static enum symjet_result retire_process(struct sj_change *change, uint32_t pid,
					 const struct sj_process *process, uint64_t watermark)
{
	// A late event at the watermark itself is replayed from the version before it.
	struct sj_entry current = sj_tree_floor(process->history, watermark - (watermark > 0));
	const struct sj_version *version = current.value;
	if (process->last_time < watermark && (!version || version->exited)) {
		change->process_count--;
		SJ_TRY_ALLOC(sj_tree_remove(&change->draft->root, &process_type, pid));
		return SYMJET_OK;
	}
	return version && process->history->keys[0] < current.key
		       ? drop_versions(change, pid, 0, current.key - 1)
		       : SYMJET_OK;
}

static enum symjet_result retire_history(struct symjet_engine *engine, uint64_t watermark)
{
	SJ_LOCKED(&engine->writers);
	SJ_AUTO(sj_change_deinit) struct sj_change change;
	SJ_TRY(sj_change_init(&change, engine));
	const struct sj_node *all = sj_published(&engine->processes);
	for (struct sj_entry at = sj_tree_ceiling(all, 0); at.value;
	     at = sj_tree_after(all, at.key))
		SJ_TRY(retire_process(&change, (uint32_t)at.key, at.value, watermark));
	SJ_TRY(sj_change_commit(&change));

	// An event may still come at the watermark itself.
	engine->watermark = SJ_MAX(engine->watermark, watermark - (watermark > 0));
	size_t kept = 0;
	SJ_EACH (step, &engine->log)
		if (is_logged(engine, step))
			engine->log.at[kept++] = *step;
		else
			count_step(step, -1);
	engine->log.count = kept;
	return SYMJET_OK;
}

enum symjet_result symjet_retire(struct symjet_engine *engine, uint64_t watermark)
{
	SJ_TRY(retire_history(engine, watermark));
	// Old roots count as uses of their DSOs until they are freed.
	sj_rcu_collect(&engine->reclaimer, engine, true);
	pthread_mutex_lock(&engine->writers);
	bool has_jit_tables = false;
	enum symjet_result result = sj_registry_sweep(engine, &has_jit_tables);
	pthread_mutex_unlock(&engine->writers);
	// JIT tables count towards the budget until they are freed.
	sj_rcu_collect(&engine->reclaimer, engine, has_jit_tables);
	return result;
}

void sj_spaces_deinit(struct symjet_engine *engine)
{
	free(engine->log.at);
	sj_tree_release(sj_published(&engine->processes), &process_type);
}
