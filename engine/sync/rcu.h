// Read-side sections, and freeing what readers may still see. Only rcu.c sees
// liburcu, whose bp flavour needs no registration of callers' threads.
//
// There is no reclaiming thread. Garbage piles up to a threshold, and the writer
// that crosses it waits out one grace period for the whole pile.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

struct symjet_engine;

// Embedded in what it frees, so that retiring something never needs memory.
struct sj_garbage {
	struct sj_garbage *next;
	// Runs with no lock held.
	void (*release)(struct symjet_engine *engine, struct sj_garbage *garbage);
};

struct sj_reclaimer {
	pthread_mutex_t lock; // guards the next two; nothing is taken under it
	struct sj_garbage *pile;
	size_t bytes;
	size_t threshold;
};

// Installs the fork handlers, once.
void sj_rcu_start(void);

void sj_rcu_read_lock(void);
void sj_rcu_read_unlock(void);

// Adds something that is no longer published. `bytes` is an estimate.
void sj_rcu_defer(struct sj_reclaimer *reclaimer, struct sj_garbage *garbage, size_t bytes);

// Frees the pile if it is past the threshold, or `now`. Call it outside read-side
// sections, with no lock held.
void sj_rcu_collect(struct sj_reclaimer *reclaimer, struct symjet_engine *engine, bool now);
