#include "engine/sync/errands.h"

#include "engine/sync/threads.h"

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

// NULL once the queue is stopping.
static struct sj_errand *await_errand(struct sj_errands *errands)
{
	SJ_LOCKED(&errands->lock);
	errands->idle_threads++;
	while (!errands->first && !errands->is_stopping)
		pthread_cond_wait(&errands->queued, &errands->lock);
	errands->idle_threads--;
	return errands->is_stopping ? NULL : dequeue(errands);
}

static void *run_errands(void *errands)
{
	for (struct sj_errand *errand; (errand = await_errand(errands));)
		errand->run(errand, false);
	return NULL;
}

static enum symjet_result add_thread(struct sj_errands *errands)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&errands->threads, 1));
	SJ_TRY(sj_thread_start(&errands->threads.at[errands->threads.count], run_errands, errands,
			       false));
	errands->threads.count++;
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
	size_t most_threads = must ? errands->parallelism : errands->parallelism - 1;
	if (errands->idle_threads <= errands->length && errands->threads.count < most_threads) {
		enum symjet_result result = add_thread(errands);
		if (result != SYMJET_OK && must && !errands->threads.count)
			return result;
	}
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
