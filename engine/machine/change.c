// A step (an event whose file has been looked up) normally extends its process's history. A step is
// late if it is older than something that it could have affected. A late step is only logged.
// Before publishing, every history is then cut back to that time and the log is replayed in time
// order, so the result never depends on the order of arrival.
#include "engine/machine/change.h"

#include "base/sort.h"

// Copies of a process and of a version, which count as users of what they refer to until they leave
// scope.
struct held_process {
	struct sj_history *history;
	struct sj_process it;
};

struct held_version {
	struct sj_history *history;
	struct sj_version it;
};

static void release_process(struct held_process *held)
{
	sj_process_count(held->history, &held->it, -1);
}

static void release_version(struct held_version *held)
{
	sj_version_count(held->history, &held->it, -1);
}

const struct sj_process *sj_change_process(const struct sj_change *change, uint32_t pid)
{
	return sj_tree_get(change->draft->root, pid);
}

// A copy to change and store.
static struct held_process check_out(const struct sj_change *change, uint32_t pid)
{
	const struct sj_process *found = sj_change_process(change, pid);
	struct held_process held = {change->setting.history,
				    found ? *found : (struct sj_process){0}};
	sj_process_count(held.history, &held.it, 1);
	return held;
}

static enum symjet_result store(struct sj_change *change, uint32_t pid, struct sj_process *process)
{
	struct sj_entry latest = sj_tree_floor(process->history, UINT64_MAX);
	process->since = latest.key;
	const struct sj_node *maps =
		latest.value ? ((const struct sj_version *)latest.value)->maps : NULL;
	const struct sj_process *old = sj_change_process(change, pid);
	if (process->flat && process->flat->root != maps)
		sj_flat_release(SJ_TAKE(process->flat));
	SJ_TRY_ALLOC(process->flat || (old && !old->flat) || sj_vec_push(&change->touched, pid));
	change->process_count += !old;
	SJ_TRY_ALLOC(sj_tree_put(&change->draft->root, &change->setting.history->process_type, pid,
				 process, sizeof *process));
	return SYMJET_OK;
}

static void mark_used(const struct sj_history *history, struct sj_flat *flat)
{
	if (flat)
		atomic_store_explicit(&flat->used_at, history->retirements + 1,
				      memory_order_relaxed);
}

static enum symjet_result touch(struct sj_change *change, uint32_t pid, uint64_t time)
{
	SJ_AUTO(release_process) struct held_process process = check_out(change, pid);
	mark_used(process.history, process.it.flat);
	if (time <= process.it.last_time)
		return SYMJET_OK;
	process.it.last_time = time;
	return store(change, pid, &process.it);
}

// Samples lag behind events, so a version that is being replaced is still in use. It keeps its flat
// copy if it was the latest for a millisecond or more. Shorter-lived versions come in bursts, as
// when a program starts.
static bool put_version(struct held_process *held, uint64_t time, const struct sj_version *version)
{
	const uint64_t lasting = SJ_MILLISECOND; // on a clock of nanoseconds
	const struct sj_value_type *type = &held->history->version_type;
	struct sj_process *process = &held->it;
	const struct sj_version *latest = sj_tree_get(process->history, process->since);
	if (latest && process->flat && time > process->since && time - process->since >= lasting) {
		struct sj_version kept = *latest;
		kept.flat = process->flat;
		if (!sj_tree_put(&process->history, type, process->since, &kept, sizeof kept))
			return false;
	}
	return sj_tree_put(&process->history, type, time, version, sizeof *version);
}

static bool differ(const struct sj_version *a, const struct sj_version *b)
{
	return a->maps != b->maps || a->jit != b->jit || a->program != b->program ||
	       a->exited != b->exited || a->is_live != b->is_live ||
	       a->was_seen_running != b->was_seen_running;
}

static enum symjet_result apply(struct sj_change *change, struct sj_step *step)
{
	bool is_fork = step->kind == SYMJET_EVENT_FORK;
	const struct sj_version *before = sj_version_at(
		sj_change_process(change, is_fork ? step->parent : step->pid), step->time);
	SJ_AUTO(release_version) struct held_version version = {.history = change->setting.history};
	SJ_TRY(sj_step_apply(&change->setting, step, before, &version.it));

	SJ_AUTO(release_process) struct held_process process = check_out(change, step->pid);
	version.it.serial = process.history->versions_made++ % SJ_LAST_SERIAL + 1;
	if (is_fork || !before || differ(&version.it, before))
		SJ_TRY_ALLOC(put_version(&process, step->time, &version.it));
	mark_used(process.history, process.it.flat);
	process.it.last_time = SJ_MAX(process.it.last_time, step->time);
	SJ_TRY(store(change, step->pid, &process.it));
	return is_fork ? touch(change, step->parent, step->time) : SYMJET_OK;
}

enum symjet_result sj_change_init(struct sj_change *change, struct sj_setting setting)
{
	struct sj_history *history = setting.history;
	*change = (struct sj_change){.setting = setting,
				     .logged_before = history->log.count,
				     .process_count = history->process_count};
	SJ_TRY_ALLOC(change->draft = sj_draft_create(history->registry->writers,
						     &history->processes, &history->process_type));
	return SYMJET_OK;
}

void sj_change_deinit(struct sj_change *change)
{
	sj_history_cut_log(change->setting.history, change->logged_before);
	sj_draft_destroy(&change->draft);
	free(change->touched.at);
}

static uint64_t last_time_of(const struct sj_change *change, uint32_t pid)
{
	const struct sj_process *process = sj_change_process(change, pid);
	return process ? process->last_time : 0;
}

enum symjet_result sj_change_add(struct sj_change *change, struct sj_step step)
{
	struct sj_history *history = change->setting.history;
	bool is_fork = step.kind == SYMJET_EVENT_FORK;
	uint64_t last_time = last_time_of(change, step.pid);
	if (!step.time)
		step.time = SJ_MAX(last_time, is_fork ? last_time_of(change, step.parent) : 0);
	change->step_count++;
	struct sj_step *kept = &step;
	if (sj_is_logged(history, &step)) {
		size_t count = history->log.count;
		step.latest = SJ_MAX(step.time, count ? history->log.at[count - 1].latest : 0);
		SJ_TRY_ALLOC(sj_vec_push(&history->log, step));
		sj_step_count(history, &step, 1);
		kept = &history->log.at[count];
	}
	if (step.time >= last_time)
		return apply(change, kept);
	change->rewind_to = change->rewind_to ? SJ_MIN(change->rewind_to, step.time) : step.time;
	return is_fork ? touch(change, step.parent, step.time) : SYMJET_OK;
}

enum symjet_result sj_change_drop_versions(struct sj_change *change, uint32_t pid, uint64_t first,
					   uint64_t last)
{
	SJ_AUTO(release_process) struct held_process process = check_out(change, pid);
	bool changed = false;
	for (struct sj_entry at;
	     (at = sj_tree_floor(process.it.history, last)).value && at.key >= first;
	     changed = true)
		SJ_TRY_ALLOC(sj_tree_remove(&process.it.history, &process.history->version_type,
					    at.key));
	return changed ? store(change, pid, &process.it) : SYMJET_OK;
}

enum symjet_result sj_change_drop_process(struct sj_change *change, uint32_t pid)
{
	change->process_count--;
	change->step_count++;
	SJ_TRY_ALLOC(
		sj_tree_remove(&change->draft->root, &change->setting.history->process_type, pid));
	return SYMJET_OK;
}

static enum symjet_result replay_log(struct sj_change *change)
{
	struct timed {
		uint64_t time;
		struct sj_step *step;
	};
	SJ_AUTO_VEC(struct timed) again = {0};
	struct sj_history *history = change->setting.history;
	struct sj_step *end = history->log.at + history->log.count, *step = end;
	while (step > history->log.at && step[-1].latest >= change->rewind_to)
		step--;
	for (; step < end; step++)
		if (step->time >= change->rewind_to) {
			SJ_TRY_ALLOC(sj_vec_push(&again, ((struct timed){step->time, step})));
			SJ_TRY(sj_change_drop_versions(change, step->pid, change->rewind_to,
						       UINT64_MAX));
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
	SJ_AUTO(release_process) struct held_process process = check_out(change, pid);
	SJ_TRY_ALLOC(process.it.flat = sj_flat_create(sj_maps_at(&process.it, UINT64_MAX)));
	mark_used(process.history, process.it.flat);
	*bytes += process.it.flat->bytes;
	return store(change, pid, &process.it);
}

enum symjet_result sj_change_commit(struct sj_change *change)
{
	struct sj_history *history = change->setting.history;
	if (change->rewind_to)
		SJ_TRY(replay_log(change));
	size_t bytes = change->step_count * SJ_BYTES_PER_CHANGE;
	for (size_t i = 0; i < change->touched.count; i++)
		SJ_TRY(flatten(change, change->touched.at[i], &bytes));
	change->logged_before = history->log.count;
	history->process_count = change->process_count;
	sj_publish(&change->draft, bytes);
	return SYMJET_OK;
}
