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
	struct sj_task_change kept = {time,         change->pid,    change->tid, change->parent_pid,
				      change->type, change->variant};
	SJ_TRY_ALLOC(sj_vec_push(&lives->changes, kept));
	return SYMJET_OK;
}

// Programs are numbered from 1, by their index plus one.
struct program {
	uint32_t pid;
	size_t parent; // the program that it was forked from; else 0
	size_t holds;  // one while it runs, and one for each child that has any
	bool is_running;
};

struct following {
	struct sj_lives *lives;
	struct sj_tasks tasks;
	SJ_VEC(struct program) programs;
	struct sj_map current; // a pid to its latest program
};

static void following_deinit(struct following *following)
{
	sj_tasks_deinit(&following->tasks);
	free(following->programs.at);
	sj_map_deinit(&following->current);
}

static enum symjet_result end(struct sj_lives *lives, uint32_t pid, uint64_t time)
{
	struct sj_ending ending = {time, sj_map_get(&lives->latest, pid)};
	SJ_TRY_ALLOC(sj_vec_push(&lives->endings, ending) &&
		     sj_map_set(&lives->latest, pid, lives->endings.count));
	return SYMJET_OK;
}

static enum symjet_result start(struct following *following, uint32_t pid, size_t parent)
{
	SJ_TRY_ALLOC(sj_vec_push(&following->programs, (struct program){pid, parent, 1, true}) &&
		     sj_map_set(&following->current, pid, following->programs.count));
	if (parent)
		following->programs.at[parent - 1].holds++;
	return SYMJET_OK;
}

// Starts one for a process that was running before the recording.
static enum symjet_result program_of(struct following *following, uint32_t pid, size_t *number)
{
	if (!sj_map_get(&following->current, pid))
		SJ_TRY(start(following, pid, 0));
	*number = sj_map_get(&following->current, pid);
	return SYMJET_OK;
}

// Ends the program unless a child holds it, and then each ancestor that it alone held.
static enum symjet_result stop(struct following *following, uint32_t pid, uint64_t time)
{
	size_t number;
	SJ_TRY(program_of(following, pid, &number));
	if (!following->programs.at[number - 1].is_running)
		return SYMJET_OK;
	following->programs.at[number - 1].is_running = false;
	while (number && !--following->programs.at[number - 1].holds) {
		const struct program *program = &following->programs.at[number - 1];
		if (sj_map_get(&following->current, program->pid) == number)
			SJ_TRY(end(following->lives, program->pid, time));
		number = program->parent;
	}
	return SYMJET_OK;
}

static enum symjet_result replace(struct following *following, const struct sj_task_change *change)
{
	size_t parent = 0;
	SJ_TRY(stop(following, change->pid, change->time));
	SJ_TRY(end(following->lives, change->pid, change->time));
	if (change->type == SJ_PERF_FORK)
		SJ_TRY(program_of(following, change->parent_pid, &parent));
	bool is_held = parent && following->programs.at[parent - 1].is_running;
	return start(following, change->pid, is_held ? parent : 0);
}

static enum symjet_result follow(struct following *following, const struct sj_task_change *change)
{
	struct sj_tasks *tasks = &following->tasks;
	const uint32_t pid = change->pid, tid = change->tid;
	bool forks = change->type == SJ_PERF_FORK && !change->variant,
	     execs = change->type == SJ_PERF_COMM && change->variant;
	if (forks || execs) {
		SJ_TRY_ALLOC(sj_tasks_start(tasks, pid, tid, change->time));
		return tid == pid ? replace(following, change) : SYMJET_OK;
	}
	SJ_TRY_ALLOC(sj_tasks_get(tasks, pid, tid, change->time));
	if (change->type != SJ_PERF_EXIT)
		return SYMJET_OK;
	sj_tasks_exit(tasks, tid, change->time);
	return sj_tasks_is_over(tasks, pid) ? stop(following, pid, change->time) : SYMJET_OK;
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
	SJ_AUTO(following_deinit) struct following following = {.lives = lives};
	for (size_t i = 0; i < count; i++)
		SJ_TRY(follow(&following, &changes[order[i]]));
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
