#pragma once

#include <pthread.h>

#include "base/result.h"

// Starts a thread that blocks every signal, so that the host's handlers never run
// on it. With `for_callbacks` it keeps the caller's mask instead: a write to a
// closed pipe there must raise SIGPIPE as it would on the caller's own thread.
enum symjet_result sj_thread_start(pthread_t *thread, void *(*run)(void *), void *context,
				   bool for_callbacks);

// Holds a mutex to the end of the scope.
#define SJ_LOCKED(mutex) \
	SJ_AUTO(sj_unlock_at) __attribute__((unused)) pthread_mutex_t *sj_held = sj_lock(mutex)

static inline pthread_mutex_t *sj_lock(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void sj_unlock_at(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}
