// Every thread takes a chunk through all three stages while the chunk is in that CPU's cache. A
// chunk that finishes out of turn is parked, and whoever finishes the oldest writes all that are
// ready, so no thread waits for another unless every slot is taken.
#include <stdio.h>

#include "base/limits.h"
#include "engine/sync/threads.h"

enum slot_state {
	FREE,
	BUSY,
	READY
};

struct run {
	struct symjet_pool pool;
	unsigned slots;

	pthread_mutex_t lock; // guards the rest
	pthread_cond_t changed;
	uint8_t *states;   // by slot
	unsigned *in_turn; // the slot of chunk n, at n % slots
	uint64_t read, written;
	bool reading, writing, ended;
	unsigned workers;
	uint64_t failed_at; // the first chunk that failed
	enum symjet_result result;
	char message[SJ_MESSAGE_MAX];
};

static void note(struct run *run, uint64_t chunk, enum symjet_result result)
{
	if (result == SYMJET_OK || chunk >= run->failed_at)
		return;
	run->ended = true;
	run->failed_at = chunk;
	run->result = result;
	snprintf(run->message, sizeof run->message, "%s", symjet_last_error());
	pthread_cond_broadcast(&run->changed);
}

// Takes the turn to read, and a slot: the same as last time if it is free.
static bool take_slot(struct run *run, unsigned *slot)
{
	while (!run->ended && (run->reading || run->read - run->written == run->slots))
		pthread_cond_wait(&run->changed, &run->lock);
	if (run->ended)
		return false;
	while (run->states[*slot] != FREE)
		*slot = (*slot + 1) % run->slots;
	run->states[*slot] = BUSY;
	run->reading = true;
	return true;
}

static bool read_chunk(struct run *run, unsigned slot)
{
	bool end = false;
	pthread_mutex_unlock(&run->lock);
	enum symjet_result result = run->pool.read(run->pool.context, slot, &end);
	pthread_mutex_lock(&run->lock);
	run->reading = false;
	note(run, run->read, result);
	run->ended |= end;
	if (run->ended) {
		pthread_cond_broadcast(&run->changed);
		return false;
	}
	run->in_turn[run->read++ % run->slots] = slot;
	pthread_cond_signal(&run->changed);
	return true;
}

static void write_ready(struct run *run)
{
	while (!run->writing && run->written < SJ_MIN(run->read, run->failed_at)) {
		unsigned slot = run->in_turn[run->written % run->slots];
		if (run->states[slot] != READY)
			return;
		run->writing = true;
		pthread_mutex_unlock(&run->lock);
		enum symjet_result result = run->pool.write(run->pool.context, slot);
		pthread_mutex_lock(&run->lock);
		run->writing = false;
		note(run, run->written++, result);
		run->states[slot] = FREE;
		pthread_cond_signal(&run->changed);
	}
}

static void *work(void *context)
{
	struct run *run = context;
	SJ_LOCKED(&run->lock);
	unsigned worker = run->workers++, slot = 2 * worker;
	while (take_slot(run, &slot) && read_chunk(run, slot)) {
		uint64_t chunk = run->read - 1;
		pthread_mutex_unlock(&run->lock);
		enum symjet_result result = run->pool.work(run->pool.context, slot, worker);
		pthread_mutex_lock(&run->lock);
		note(run, chunk, result);
		run->states[slot] = READY;
		write_ready(run);
	}
	return NULL;
}

enum symjet_result symjet_pool_run(const struct symjet_pool *pool)
{
	struct run run = {.lock = PTHREAD_MUTEX_INITIALIZER,
			  .changed = PTHREAD_COND_INITIALIZER,
			  .failed_at = UINT64_MAX};
	SJ_TRY(sj_copy_in(&run.pool, sizeof run.pool, pool));
	unsigned count = run.pool.threads, started = 0;
	if (!count || count > SJ_MAX_THREADS || !run.pool.read || !run.pool.work || !run.pool.write)
		return sj_fail(SYMJET_INVALID, "a pool needs three stages and 1 to %d threads",
			       SJ_MAX_THREADS);
	run.slots = (unsigned)SYMJET_POOL_SLOTS(count);
	SJ_AUTO_FREE uint8_t *states = run.states = calloc(run.slots, sizeof *states);
	SJ_AUTO_FREE unsigned *in_turn = run.in_turn = calloc(run.slots, sizeof *in_turn);
	SJ_AUTO_FREE pthread_t *threads = calloc(count, sizeof *threads);
	SJ_TRY_ALLOC(states && in_turn && threads);

	// Failing to start a thread is no error: the caller's thread alone can do it all.
	while (started + 1 < count && !sj_thread_start(&threads[started], work, &run, true))
		started++;
	work(&run);
	while (started)
		pthread_join(threads[--started], NULL);
	return run.result ? sj_fail(run.result, "%s", run.message) : SYMJET_OK;
}
