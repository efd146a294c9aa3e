#include "engine/sync/turnstile.h"

#include <semaphore.h>
#include <stdio.h>

#include "engine/sync/threads.h"

struct handover {
	struct sj_errand errand;
	enum symjet_result (*work)(void *context);
	void *context;
	sem_t done;
	enum symjet_result result;
	char message[SJ_MESSAGE_MAX];
};

void sj_turnstile_init(struct sj_turnstile *turnstile, unsigned turns)
{
	*turnstile = (struct sj_turnstile){.lock = PTHREAD_MUTEX_INITIALIZER,
					   .turn_ended = PTHREAD_COND_INITIALIZER};
	sj_errands_init(&turnstile->stand_ins, turns);
}

void sj_turnstile_deinit(struct sj_turnstile *turnstile)
{
	sj_errands_deinit(&turnstile->stand_ins);
	sj_map_deinit(&turnstile->callers);
}

// Never cancelled: its caller is still waiting.
static void stand_in(struct sj_errand *errand, bool is_cancelled)
{
	(void)is_cancelled;
	struct handover *handover = SJ_CONTAINER(errand, struct handover, errand);
	handover->result = handover->work(handover->context);
	snprintf(handover->message, sizeof handover->message, "%s", symjet_last_error());
	sem_post(&handover->done);
}

static enum symjet_result hand_over(struct sj_errands *stand_ins,
				    enum symjet_result (*work)(void *context), void *context)
{
	struct handover handover = {.errand.run = stand_in, .work = work, .context = context};
	bool added;
	sem_init(&handover.done, 0, 0);
	if (sj_errands_add(stand_ins, &handover.errand, true, &added) != SYMJET_OK)
		return work(context);
	TEMP_FAILURE_RETRY(sem_wait(&handover.done));
	return handover.result ? sj_fail(handover.result, "%s", handover.message) : SYMJET_OK;
}

// The turnstile is crowded once more than twice `turns` threads have used it. A pool of workers and
// the loading threads beside it stay within that.
static enum symjet_result take_turn(struct sj_turnstile *turnstile, bool *is_crowded)
{
	size_t turns = turnstile->stand_ins.parallelism;
	SJ_LOCKED(&turnstile->lock);
	if (turnstile->callers.count <= 2 * turns)
		SJ_TRY_ALLOC(sj_map_set(&turnstile->callers, (uint64_t)pthread_self(), 1));
	while (turnstile->running == turns)
		pthread_cond_wait(&turnstile->turn_ended, &turnstile->lock);
	turnstile->running++;
	*is_crowded = turnstile->callers.count > 2 * turns;
	return SYMJET_OK;
}

enum symjet_result sj_turnstile_run(struct sj_turnstile *turnstile,
				    enum symjet_result (*work)(void *context), void *context)
{
	bool is_crowded;
	SJ_TRY(take_turn(turnstile, &is_crowded));
	enum symjet_result result =
		is_crowded ? hand_over(&turnstile->stand_ins, work, context) : work(context);
	SJ_LOCKED(&turnstile->lock);
	turnstile->running--;
	pthread_cond_signal(&turnstile->turn_ended);
	return result;
}
