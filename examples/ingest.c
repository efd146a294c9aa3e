// An ingestion loop: one engine, a thread that feeds it process events, and workers
// that resolve samples, some of them long after their process has gone.
//
// The fleet is made up. Process n is a fork of this program that lives from time
// 10n to 10n + 5, and each of its samples is in main().
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <symjet.h>
#include <unistd.h>

enum {
	WORKERS = 4,
	PROCESSES = 20000,
	BATCH = 100,
	FIRST_PID = 1 << 24
};

int main(void);

static struct symjet_engine *engine;
static atomic_uint announced;         // processes that the engine knows
static atomic_uint progress[WORKERS]; // each worker has finished those before this

static void check(enum symjet_result result)
{
	if (result != SYMJET_OK)
		errx(1, "%s", symjet_last_error());
}

static uint64_t birth_of(unsigned process)
{
	return 10 * (process + UINT64_C(1));
}

static void store(const struct symjet_frame *frame)
{
	// One hold serves any number of names. Keep one for each DSO while a batch lasts.
	struct symjet_names *names;
	struct symjet_symbol symbol;
	if (symjet_frame_status(frame) != SYMJET_RESOLVED)
		errx(1, "a miss: %s", symjet_status_name(symjet_frame_status(frame)));
	check(symjet_names_acquire(engine, frame->dso, &names));
	check(symjet_names_get(names, frame->symbol, true, &symbol));
	if (strcmp(symbol.name, "main") != 0)
		errx(1, "a sample in %s", symbol.name);
	symjet_names_release(names);
}

static void *work(void *own_progress)
{
	atomic_uint *done = own_progress;
	for (unsigned first = (unsigned)(done - progress) * BATCH; first < PROCESSES;
	     first += WORKERS * BATCH) {
		*done = first;
		while (announced < first + BATCH) // a real service waits on its queue
			sched_yield();
		uint64_t addrs[BATCH], times[BATCH];
		uint32_t pids[BATCH];
		struct symjet_frame frames[BATCH];
		for (unsigned i = 0; i < BATCH; i++) {
			addrs[i] = (uintptr_t)main;
			pids[i] = FIRST_PID + first + i;
			times[i] = birth_of(first + i) + 1;
		}
		struct symjet_batch batch = {.size = sizeof batch,
					     .count = BATCH,
					     .addrs = addrs,
					     .pids = pids,
					     .times = times};
		check(symjet_resolve(engine, &batch, frames));
		for (unsigned i = 0; i < BATCH; i++)
			store(&frames[i]);
	}
	*done = PROCESSES;
	return NULL;
}

// The watermark is the time of the oldest sample that anybody may still resolve.
static void retire(void)
{
	unsigned oldest = announced;
	for (int i = 0; i < WORKERS; i++) {
		unsigned done = progress[i];
		oldest = done < oldest ? done : oldest;
	}
	check(symjet_retire(engine, birth_of(oldest)));
}

int main(void)
{
	struct symjet_options options = {.size = sizeof options, .memory_budget = 64 << 20};
	uint32_t self = (uint32_t)getpid();
	check(symjet_engine_create(&options, &engine));
	check(symjet_add_process(engine, self, 0));
	pthread_t workers[WORKERS];
	for (int i = 0; i < WORKERS; i++)
		if (pthread_create(&workers[i], NULL, work, &progress[i]))
			errx(1, "cannot start a thread");

	for (unsigned process = 0; process < PROCESSES; announced = ++process) {
		struct symjet_event life[] = {
			{.kind = SYMJET_EVENT_FORK,
			 .pid = FIRST_PID + process,
			 .time = birth_of(process),
			 .parent = self},
			{.kind = SYMJET_EVENT_EXIT,
			 .pid = FIRST_PID + process,
			 .time = birth_of(process) + 5},
		};
		check(symjet_update(engine, life, 2));
		if (process % 1000 == 0)
			retire();
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	retire();

	struct symjet_stats stats = {.size = sizeof stats};
	check(symjet_engine_stats(engine, &stats));
	printf("%ju samples named; %ju table loaded; %ju process remembered\n",
	       (uintmax_t)stats.frames[SYMJET_RESOLVED], (uintmax_t)stats.loads,
	       (uintmax_t)stats.processes);
	symjet_engine_destroy(engine);
	return stats.frames[SYMJET_RESOLVED] != PROCESSES || stats.processes != 1;
}
