#include "engine/sync/errands.h"

#include "base/limits.h"
#include "engine/sync/threads.h"

static _Thread_local struct sj_errands *own_queue;

void sj_errands_init(struct sj_errands *errands, unsigned parallelism)
{
	*errands = (struct sj_errands){.parallelism = parallelism,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .queued = PTHREAD_COND_INITIALIZER};
}

static struct sj_errand *dequeue(struct sj_errands *errands)
{
	struct sj_errand *errand = errands->first;
	if (errand) {
		errands->first = errand->next;
		errands->length--;
		errand->is_queued = false;
	}
	return errand;
}

void sj_errands_deinit(struct sj_errands *errands)
{
	pthread_mutex_lock(&errands->lock);
	errands->is_stopping = true;
	pthread_cond_broadcast(&errands->queued);
	pthread_mutex_unlock(&errands->lock);
	SJ_EACH (thread, &errands->threads)
		pthread_join(*thread, NULL);
	free(errands->threads.at);
	for (struct sj_errand *errand; (errand = dequeue(errands));)
		errand->run(errand, true);
}

static size_t threads_at_work(const struct sj_errands *errands)
{
	return errands->threads.count - errands->idle_threads - errands->threads_aside;
}

// NULL once the queue is stopping.
static struct sj_errand *await_errand(struct sj_errands *errands, bool was_at_work)
{
	SJ_LOCKED(&errands->lock);
	errands->idle_threads += was_at_work;
	while ((!errands->first || threads_at_work(errands) >= errands->parallelism) &&
	       !errands->is_stopping)
		pthread_cond_wait(&errands->queued, &errands->lock);
	errands->idle_threads--;
	return errands->is_stopping ? NULL : dequeue(errands);
}

static void *run_errands(void *errands)
{
	own_queue = errands;
	for (struct sj_errand *errand = await_errand(errands, false); errand;
	     errand = await_errand(errands, true))
		errand->run(errand, false);
	return NULL;
}

// Starts a thread, which counts as idle. Does nothing if idle threads suffice for the `waiting`
// errands, or if there are `most` threads besides those that have stepped aside.
static enum symjet_result add_thread(struct sj_errands *errands, size_t waiting, size_t most)
{
	if (errands->idle_threads >= waiting ||
	    errands->threads.count >= most + SJ_MIN(errands->threads_aside, SJ_MAX_THREADS))
		return SYMJET_OK;
	SJ_TRY_ALLOC(sj_vec_reserve(&errands->threads, 1));
	SJ_TRY(sj_thread_start(&errands->threads.at[errands->threads.count], run_errands, errands,
			       false));
	errands->threads.count++;
	errands->idle_threads++;
	return SYMJET_OK;
}

enum symjet_result sj_errands_add(struct sj_errands *errands, struct sj_errand *errand, bool must,
				  bool *added)
{
	SJ_LOCKED(&errands->lock);
	*added = false;
	// An errand that is still running may queue the next.
	if (errands->is_stopping)
		return SYMJET_OK;
	enum symjet_result result = add_thread(
		errands, errands->length + 1, errands->parallelism - !(must || errands->may_block));
	if (result != SYMJET_OK && must && !errands->threads.count)
		return result;
	if (errand->is_queued || !errands->threads.count)
		return SYMJET_OK;
	*added = errand->is_queued = true;
	errand->next = NULL;
	*(errands->first ? &errands->last->next : &errands->first) = errand;
	errands->last = errand;
	errands->length++;
	pthread_cond_signal(&errands->queued);
	return SYMJET_OK;
}

bool sj_errands_help(struct sj_errands *errands)
{
	pthread_mutex_lock(&errands->lock);
	struct sj_errand *errand = dequeue(errands);
	pthread_mutex_unlock(&errands->lock);
	if (errand)
		errand->run(errand, false);
	return errand != NULL;
}

// If no thread can be started in this one's place, the errands wait for a thread to step back.
void sj_errands_step_aside(void)
{
	struct sj_errands *errands = own_queue;
	if (!errands || !errands->may_block)
		return;
	SJ_LOCKED(&errands->lock);
	errands->threads_aside++;
	if (errands->is_stopping || !errands->first)
		return;
	add_thread(errands, errands->length, errands->parallelism);
	pthread_cond_signal(&errands->queued);
}

void sj_errands_step_back(void)
{
	struct sj_errands *errands = own_queue;
	if (!errands || !errands->may_block)
		return;
	SJ_LOCKED(&errands->lock);
	errands->threads_aside--;
}

void sj_errands_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	sj_errands_step_aside();
	pthread_cond_wait(condition, mutex);
	sj_errands_step_back();
}
