// A queue of errands (jobs such as loading a table), and the background threads that run them.
// Threads start when there is work for them, and last as long as the queue.
#pragma once

#include <pthread.h>

#include "base/vec.h"

// Embedded in what it works on.
struct sj_errand {
	// Runs once each time that the errand is queued, with no lock held. It is cancelled if
	// the queue ends first.
	void (*run)(struct sj_errand *errand, bool is_cancelled);
	// Under the queue's lock.
	struct sj_errand *next;
	bool is_queued;
};

struct sj_errands {
	// Immutable once there is an errand.
	unsigned parallelism; // counts the thread that queues
	bool may_block;       // that thread and the errands, for as long as a network takes
	pthread_mutex_t lock; // guards the rest; nothing is taken under it
	pthread_cond_t queued;
	struct sj_errand *first, *last;
	size_t length;
	SJ_VEC(pthread_t) threads;
	size_t idle_threads, threads_aside;
	bool is_stopping;
};

void sj_errands_init(struct sj_errands *errands, unsigned parallelism);
void sj_errands_deinit(struct sj_errands *errands);

// Queues an errand unless it is waiting already. With `must`, fails unless a thread will run
// it. Otherwise it is only a head start on what the caller will do, and may be dropped.
enum symjet_result sj_errands_add(struct sj_errands *errands, struct sj_errand *errand, bool must,
				  bool *added);

// Runs the first errand on this thread. False if there is none.
bool sj_errands_help(struct sj_errands *errands);

// For any thread, around a wait that may be long. If it belongs to a queue that may block, another
// thread takes its place meanwhile, up to SJ_MAX_THREADS of them.
void sj_errands_step_aside(void);
void sj_errands_step_back(void);

// pthread_cond_wait() between those two.
void sj_errands_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);
