// Work that takes much memory while it runs, and that any number of threads may ask for.
//
// A turnstile lets only a few such jobs run at once; each has a "turn". That alone does not bound
// memory, since malloc keeps each thread's high-water mark. So once many different threads have
// asked, the turnstile runs their jobs on a few threads of its own.
#pragma once

#include "base/hash.h"
#include "engine/sync/errands.h"

struct sj_turnstile {
	struct sj_errands stand_ins; // its parallelism is the number of turns
	pthread_mutex_t lock;        // guards the rest; nothing is taken under it
	pthread_cond_t turn_ended;
	unsigned running;
	struct sj_map callers; // until they are too many
};

void sj_turnstile_init(struct sj_turnstile *turnstile, unsigned turns);
void sj_turnstile_deinit(struct sj_turnstile *turnstile);

// Waits for a turn, and then for `work`, whose result and message it passes on.
enum symjet_result sj_turnstile_run(struct sj_turnstile *turnstile,
				    enum symjet_result (*work)(void *context), void *context);
