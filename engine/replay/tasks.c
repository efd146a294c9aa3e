#include "engine/replay/tasks.h"

#include <stdio.h>

void sj_tasks_deinit(struct sj_tasks *tasks)
{
	free(tasks->list.at);
	sj_map_deinit(&tasks->numbers);
}

static struct sj_task *leader_of(const struct sj_tasks *tasks, uint32_t pid)
{
	struct sj_task *leader = sj_tasks_find(tasks, pid);
	return leader && leader->pid == pid ? leader : NULL;
}

void sj_tasks_exit(struct sj_tasks *tasks, uint32_t tid, uint64_t time)
{
	struct sj_task *task = sj_tasks_find(tasks, tid);
	if (!task || !task->alive)
		return;
	struct sj_task *leader = leader_of(tasks, task->pid);
	task->alive = false;
	task->seen = time;
	if (leader && leader->lifetime == task->lifetime) {
		leader->threads--;
		leader->seen = time;
	}
}

struct sj_task *sj_tasks_start(struct sj_tasks *tasks, uint32_t pid, uint32_t tid, uint64_t time)
{
	sj_tasks_exit(tasks, tid, time);
	if (tid != pid && !leader_of(tasks, pid) && !sj_tasks_start(tasks, pid, pid, time))
		return NULL;
	struct sj_task *task = sj_tasks_find(tasks, tid);
	if (!task) {
		if (!sj_vec_reserve(&tasks->list, 1) ||
		    !sj_map_set(&tasks->numbers, tid, tasks->list.count + 1))
			return NULL;
		task = &tasks->list.at[tasks->list.count++];
	}
	*task = (struct sj_task){.pid = pid,
				 .tid = tid,
				 .alive = true,
				 .seen = time,
				 .lifetime = ++tasks->lifetimes};
	// Until it gets a name, a thread is called what perf would call it.
	if (tid)
		snprintf(task->comm, sizeof task->comm, ":%d", (int32_t)tid);
	else
		snprintf(task->comm, sizeof task->comm, "swapper");
	struct sj_task *leader = leader_of(tasks, pid);
	task->lifetime = leader->lifetime;
	leader->threads++;
	return task;
}

bool sj_tasks_is_over(const struct sj_tasks *tasks, uint32_t pid)
{
	const struct sj_task *leader = leader_of(tasks, pid);
	return leader && !leader->threads;
}

bool sj_tasks_sweep(struct sj_tasks *tasks, uint64_t time, sj_pids *ended)
{
	for (size_t i = tasks->list.count; i--;) {
		struct sj_task *task = &tasks->list.at[i];
		if (task->alive || task->threads || task->seen >= time)
			continue;
		if (task->tid == task->pid && !sj_vec_push(ended, task->pid))
			return false;
		uint32_t tid = task->tid;
		*task = tasks->list.at[--tasks->list.count];
		sj_map_set(&tasks->numbers, task->tid, i + 1);
		sj_map_set(&tasks->numbers, tid, 0);
	}
	return true;
}
