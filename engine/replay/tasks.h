// The threads of a recording: their names, and when a process is over.
//
// A process lasts until its last thread exits, which need not be its first.
#pragma once

#include "base/hash.h"
#include "base/vec.h"

// The kernel announces an exec when it has dropped the old program, and then maps the new one, the
// vDSO last. Only after that does the thread get the new program's registers.
//
//   RUNNING -> LOADING -> STARTING -> RUNNING
enum sj_exec_stage {
	SJ_EXEC_RUNNING,  // seen in user mode, or mapping more
	SJ_EXEC_LOADING,  // its registers are the old program's
	SJ_EXEC_STARTING, // they may be either's
};

struct sj_task {
	uint32_t pid, tid;
	char comm[16];
	bool alive;
	enum sj_exec_stage stage;
	uint64_t staged; // when it reached that
	uint64_t seen;   // when it last did anything
	uint64_t began;  // of a process's first thread: its fork or last exec, as recorded; else 0
	uint64_t lifetime; // numbers each life of a pid: threads count only for their own
	uint32_t threads;  // of a process's first thread: how many are alive
};

// A zeroed struct is empty.
struct sj_tasks {
	SJ_VEC(struct sj_task) list;
	struct sj_map numbers; // a tid to its index plus one
	uint64_t lifetimes;
};

void sj_tasks_deinit(struct sj_tasks *tasks);

// Pointers last until the next call that adds a task.
static inline struct sj_task *sj_tasks_find(const struct sj_tasks *tasks, uint32_t tid)
{
	uint64_t number = sj_map_get(&tasks->numbers, tid);
	return number ? &tasks->list.at[number - 1] : NULL;
}

// Starts a thread, or with `tid` equal to `pid` a process. NULL when memory runs out.
struct sj_task *sj_tasks_start(struct sj_tasks *tasks, uint32_t pid, uint32_t tid, uint64_t time);

// Finds a thread, or starts one that was not announced.
static inline struct sj_task *sj_tasks_get(struct sj_tasks *tasks, uint32_t pid, uint32_t tid,
					   uint64_t time)
{
	struct sj_task *task = sj_tasks_find(tasks, tid);
	// An exiting task may have lost its pid already.
	if (!task || (task->pid != pid && pid != UINT32_MAX))
		return sj_tasks_start(tasks, pid, tid, time);
	task->seen = time;
	return task;
}

void sj_tasks_exit(struct sj_tasks *tasks, uint32_t tid, uint64_t time);

// Whether this thread is known as one of that process.
static inline bool sj_tasks_has(const struct sj_tasks *tasks, uint32_t pid, uint32_t tid)
{
	const struct sj_task *task = sj_tasks_find(tasks, tid);
	return task && task->pid == pid;
}

// Whether every thread of a known process has exited.
bool sj_tasks_is_over(const struct sj_tasks *tasks, uint32_t pid);

typedef SJ_VEC(uint32_t) sj_pids;

// Forgets what exited before `time`, and appends the pids of the processes among that.
bool sj_tasks_sweep(struct sj_tasks *tasks, uint64_t time, sj_pids *ended);
