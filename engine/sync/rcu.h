// Read-side sections, and freeing what readers may still see. Only rcu.c sees
// liburcu, whose bp flavour needs no registration of callers' threads.
//
// There is no reclaiming thread. Garbage piles up to a threshold, and the writer
// that crosses it waits out one grace period for the whole pile.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

// Embedded in what it frees, so that retiring something never needs memory.
struct sj_garbage {
	struct sj_garbage *next;
	// May take any lock, and must not reclaim.
	void (*release)(struct sj_garbage *garbage);
};

struct sj_reclaimer {
	pthread_mutex_t turn; // held by the thread that waits out a grace period
	pthread_mutex_t lock; // guards the next two; nothing is taken under it
	struct sj_garbage *pile;
	size_t pile_bytes;
	atomic_size_t bytes; // of the pile, and of one that is being waited for. It only counts
	size_t threshold;
};

// Also installs the fork handlers, once.
void sj_reclaimer_init(struct sj_reclaimer *reclaimer, size_t threshold);

void sj_rcu_read_lock(void);
void sj_rcu_read_unlock(void);

// Adds something that is no longer published. `bytes` is an estimate.
void sj_rcu_defer(struct sj_reclaimer *reclaimer, struct sj_garbage *garbage, size_t bytes);

enum sj_urgency {
	SJ_RECLAIM_IF_IDLE, // past the threshold, unless another thread is at it
	SJ_RECLAIM_IF_FULL, // return only once the garbage is below the threshold
	SJ_RECLAIM_ALL,
};

// Frees the pile. Call it outside read-side sections, with no lock held.
void sj_rcu_reclaim(struct sj_reclaimer *reclaimer, enum sj_urgency urgency);
