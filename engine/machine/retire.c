#include "engine/machine/retire.h"

#include <signal.h>

#include "base/arithmetic.h"
#include "base/limits.h"
#include "base/sort.h"
#include "engine/machine/change.h"
#include "engine/sync/threads.h"

typedef SJ_VEC(uint32_t) pids;

#define EACH_PROCESS(entry, all) \
	for (struct sj_entry entry = sj_tree_ceiling(all, 0); (entry).value; \
	     (entry) = sj_tree_after(all, (entry).key))

static bool is_watched(const struct sj_process *process)
{
	const struct sj_version *latest = sj_version_at(process, UINT64_MAX);
	return latest && latest->was_seen_running && !latest->exited;
}

// The processes that were seen running here, and no longer are.
static enum symjet_result find_gone(struct symjet_engine *engine, pids *gone)
{
	bool listed = true;
	sj_rcu_read_lock();
	const struct sj_node *all = sj_published(&engine->history.processes);
	EACH_PROCESS (at, all)
		listed = listed && (!is_watched(at.value) || sj_vec_push(gone, (uint32_t)at.key));
	sj_rcu_read_unlock();
	SJ_TRY_ALLOC(listed);
	size_t count = 0;
	SJ_EACH (pid, gone)
		if (kill((pid_t)*pid, 0) && errno == ESRCH)
			gone->at[count++] = *pid;
	gone->count = count;
	return SYMJET_OK;
}

// The present on the caller's clock, or a later time. The caller does not say which clock it uses,
// so this takes the first of uptime and wall time that is not behind the watermark. A watermark
// that is ahead of both clocks is ahead of every exit so far.
static uint64_t present_for(uint64_t watermark)
{
	const uint64_t uptime = sj_clock_now(CLOCK_BOOTTIME), wall = sj_clock_now(CLOCK_REALTIME);
	return watermark <= uptime ? uptime : watermark <= wall ? wall : watermark - 1;
}

// These processes may never get an exit event, so each exit is dated by when it was first noticed.
static enum symjet_result drop_gone(struct sj_change *change, const pids *gone, uint64_t watermark,
				    struct sj_map *waiting, uint64_t *dropped)
{
	uint64_t present = present_for(watermark);
	SJ_EACH (pid, gone) {
		const struct sj_process *process = sj_change_process(change, *pid);
		uint64_t noticed = sj_map_get(&change->setting.history->gone, *pid),
			 exited_by = noticed ? noticed : present;
		if (!is_watched(process))
			continue;
		if (SJ_MAX(exited_by, process->last_time) >= watermark) {
			SJ_TRY_ALLOC(sj_map_set(waiting, *pid, exited_by));
			continue;
		}
		SJ_TRY(sj_change_drop_process(change, *pid));
		++*dropped;
	}
	return SYMJET_OK;
}

// With more processes than the limit, exit events must have been lost. The processes that have been
// quiet for longest are dropped.
static enum symjet_result drop_quiet(struct sj_change *change, uint64_t watermark,
				     uint64_t *dropped)
{
	struct quiet {
		uint64_t used_at;
		uint32_t pid;
	};
	const struct sj_history *history = change->setting.history;
	if (change->process_count <= history->process_limit || !history->stamp)
		return SYMJET_OK;
	SJ_AUTO_VEC(struct quiet) quiet = {0};
	EACH_PROCESS (at, change->draft->root) {
		const struct sj_process *process = at.value;
		uint32_t used_at = process->flat ? process->flat->used_at : history->stamp;
		if (at.key != SYMJET_KERNEL_PID && process->last_time < watermark &&
		    used_at < history->stamp)
			SJ_TRY_ALLOC(
				sj_vec_push(&quiet, ((struct quiet){used_at, (uint32_t)at.key})));
	}
	SJ_AUTO_FREE uint32_t *order = sj_sorted_order(quiet.at, quiet.count, sizeof *quiet.at);
	SJ_TRY_ALLOC(order);
	for (size_t i = 0; i < quiet.count && change->process_count > history->process_limit; i++) {
		SJ_TRY(sj_change_drop_process(change, quiet.at[order[i]].pid));
		++*dropped;
	}
	return SYMJET_OK;
}

static enum symjet_result retire_process(struct sj_change *change, uint32_t pid,
					 const struct sj_process *process, uint64_t watermark)
{
	// A late event at the watermark itself is replayed from the version before it.
	struct sj_entry current = sj_tree_floor(process->history, sj_decrement_to_zero(watermark));
	const struct sj_version *version = current.value;
	if (process->last_time < watermark && (!version || version->exited))
		return sj_change_drop_process(change, pid);
	return version && process->history->keys[0] < current.key
		       ? sj_change_drop_versions(change, pid, 0, current.key - 1)
		       : SYMJET_OK;
}

static void advance(struct sj_history *history, uint64_t watermark)
{
	// An event may still come at the watermark itself.
	history->watermark = SJ_MAX(history->watermark, sj_decrement_to_zero(watermark));
	size_t kept = 0;
	SJ_EACH (step, &history->log)
		if (sj_is_logged(history, step))
			history->log.at[kept++] = *step;
		else
			sj_step_count(history, step, -1);
	history->log.count = kept;
	history->retirements++;
	bool is_crowded = history->process_count > history->process_limit / 2;
	atomic_store_explicit(&history->stamp, is_crowded ? history->retirements + 1 : 0,
			      memory_order_relaxed);
}

static enum symjet_result retire_history(struct symjet_engine *engine, uint64_t watermark,
					 const pids *gone)
{
	struct sj_history *history = &engine->history;
	SJ_LOCKED(&engine->writers.lock);
	SJ_AUTO(sj_map_deinit) struct sj_map waiting = {0};
	SJ_AUTO(sj_change_deinit) struct sj_change change;
	SJ_TRY(sj_change_init(&change, (struct sj_setting){.history = history}));
	const struct sj_node *all = sj_published(&history->processes);
	EACH_PROCESS (at, all)
		SJ_TRY(retire_process(&change, (uint32_t)at.key, at.value, watermark));
	uint64_t dropped = 0;
	SJ_TRY(drop_gone(&change, gone, watermark, &waiting, &dropped));
	SJ_TRY(drop_quiet(&change, watermark, &dropped));
	SJ_TRY(sj_change_commit(&change));

	history->dropped += dropped;
	struct sj_map old = history->gone;
	history->gone = waiting;
	waiting = old;
	advance(history, watermark);
	return SYMJET_OK;
}

static enum symjet_result sweep(struct symjet_engine *engine, size_t most_idle_files)
{
	// Old roots count as uses of their DSOs until they are freed.
	sj_rcu_reclaim(&engine->writers.reclaimer, SJ_RECLAIM_ALL);
	bool has_forgotten;
	pthread_mutex_lock(&engine->writers.lock);
	enum symjet_result result =
		sj_registry_sweep(&engine->registry, most_idle_files, &has_forgotten);
	pthread_mutex_unlock(&engine->writers.lock);
	// The tables of forgotten DSOs count towards the budget until they are reclaimed.
	if (has_forgotten)
		sj_rcu_reclaim(&engine->writers.reclaimer, SJ_RECLAIM_ALL);
	sj_rcu_reclaim(&engine->cache->reclaimer, SJ_RECLAIM_IF_IDLE);
	return result;
}

enum symjet_result sj_retire(struct symjet_engine *engine, uint64_t watermark,
			     size_t most_idle_files)
{
	SJ_AUTO_FREE pids gone = {0};
	SJ_TRY(find_gone(engine, &gone));
	SJ_TRY(retire_history(engine, watermark, &gone));
	return sweep(engine, most_idle_files);
}

enum symjet_result symjet_retire(struct symjet_engine *engine, uint64_t watermark)
{
	return sj_retire(engine, watermark, SJ_MAX_IDLE_DSOS);
}

static enum symjet_result drop_history(struct symjet_engine *engine)
{
	struct sj_history *history = &engine->history;
	SJ_LOCKED(&engine->writers.lock);
	struct sj_draft *draft =
		sj_draft_create(&engine->writers, &history->processes, &history->process_type);
	SJ_TRY_ALLOC(draft);
	sj_tree_release(SJ_TAKE(draft->root), &history->process_type);
	sj_publish(&draft, history->process_count * SJ_BYTES_PER_CHANGE);
	sj_history_cut_log(history, 0);
	sj_map_deinit(&history->gone);
	history->process_count = history->watermark = 0;
	sj_registry_start_afresh(&engine->registry);
	return SYMJET_OK;
}

enum symjet_result sj_retire_all(struct symjet_engine *engine)
{
	SJ_TRY(drop_history(engine));
	return sweep(engine, SJ_MAX_IDLE_DSOS);
}
