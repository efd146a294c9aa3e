#include "engine/sync/threads.h"

#include <sched.h>
#include <signal.h>

#include "base/limits.h"

unsigned symjet_default_threads(void)
{
	cpu_set_t allowed[8];
	int count = sched_getaffinity(0, sizeof allowed, allowed)
			    ? 1
			    : CPU_COUNT_S(sizeof allowed, allowed);
	return (unsigned)SJ_MIN(count, SJ_MAX_THREADS);
}

enum symjet_result sj_thread_start(pthread_t *thread, void *(*run)(void *), void *context,
				   bool for_callbacks)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, for_callbacks ? NULL : &all, &before);
	int error = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error ? sj_fail_errno(error, "cannot start a thread") : SYMJET_OK;
}
