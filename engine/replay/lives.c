#include "engine/replay/lives.h"

#include "base/sort.h"

void sj_lives_deinit(struct sj_lives *lives)
{
	free(lives->changes.at);
	free(lives->endings.at);
	sj_map_deinit(&lives->latest);
}

enum symjet_result sj_lives_note(struct sj_lives *lives, const struct sj_perf_change *change,
				 uint64_t time)
{
	if (change->type == SJ_PERF_MMAP || change->type == SJ_PERF_KSYMBOL ||
	    change->pid == SYMJET_KERNEL_PID)
		return SYMJET_OK;
	struct sj_task_change kept = {time, change->pid, change->tid, change->type,
				      change->variant};
	SJ_TRY_ALLOC(sj_vec_push(&lives->changes, kept));
	return SYMJET_OK;
}

static enum symjet_result end(struct sj_lives *lives, const struct sj_task_change *change)
{
	struct sj_ending ending = {change->time, sj_map_get(&lives->latest, change->pid)};
	SJ_TRY_ALLOC(sj_vec_push(&lives->endings, ending) &&
		     sj_map_set(&lives->latest, change->pid, lives->endings.count));
	return SYMJET_OK;
}

static enum symjet_result follow(struct sj_lives *lives, struct sj_tasks *tasks,
				 const struct sj_task_change *change)
{
	const uint32_t pid = change->pid, tid = change->tid;
	bool forks = change->type == SJ_PERF_FORK && !change->variant,
	     execs = change->type == SJ_PERF_COMM && change->variant;
	if (forks || execs) {
		SJ_TRY_ALLOC(sj_tasks_start(tasks, pid, tid, change->time));
		return tid == pid ? end(lives, change) : SYMJET_OK;
	}
	SJ_TRY_ALLOC(sj_tasks_get(tasks, pid, tid, change->time));
	if (change->type != SJ_PERF_EXIT)
		return SYMJET_OK;
	sj_tasks_exit(tasks, tid, change->time);
	return sj_tasks_is_over(tasks, pid) ? end(lives, change) : SYMJET_OK;
}

enum symjet_result sj_lives_settle(struct sj_lives *lives)
{
	const size_t count = lives->changes.count;
	if (!count)
		return SYMJET_OK;
	SJ_AUTO_FREE struct sj_task_change *changes = SJ_TAKE(lives->changes.at);
	lives->changes.count = lives->changes.capacity = 0;
	SJ_AUTO_FREE uint32_t *order = sj_sorted_order(changes, count, sizeof *changes);
	SJ_TRY_ALLOC(order);
	SJ_AUTO(sj_tasks_deinit) struct sj_tasks tasks = {0};
	for (size_t i = 0; i < count; i++)
		SJ_TRY(follow(lives, &tasks, &changes[order[i]]));
	return SYMJET_OK;
}

uint64_t sj_lives_end(const struct sj_lives *lives, uint32_t pid, uint64_t time)
{
	uint64_t ended = 0;
	for (size_t number = sj_map_get(&lives->latest, pid);
	     number && lives->endings.at[number - 1].time > time;
	     number = lives->endings.at[number - 1].earlier)
		ended = lives->endings.at[number - 1].time;
	return ended;
}
