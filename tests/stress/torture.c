// torture SECONDS: readers check every answer against a model, while other threads
// change all that the answers rest on. Aborts on a wrong one.
#include "stress/torture.h"

#include <pthread.h>
#include <unistd.h>

enum {
	BUDGET = 300 << 10,
	BATCHES_PER_THREAD = 20,
};

struct torture torture;

struct reader {
	unsigned number;
	struct rng rng;
};

static pthread_t start(void *(*run)(void *), void *context)
{
	pthread_t thread;
	REQUIRE(!pthread_create(&thread, NULL, run, context));
	count(THREADS, 1);
	return thread;
}

static void *read_briefly(void *context)
{
	struct reader *reader = context;
	for (size_t i = 0; i < BATCHES_PER_THREAD; i++)
		read_world(&torture.worlds[rng_below(&reader->rng, WORLDS)], reader->number,
			   &reader->rng);
	return NULL;
}

// The first reader is one thread throughout, and the others ever new ones.
static void *keep_reading(void *context)
{
	const struct reader *reader = context;
	while (!is_over())
		if (reader->number)
			pthread_join(start(read_briefly, context), NULL);
		else
			read_briefly(context);
	return NULL;
}

static void retire(void)
{
	uint64_t watermark = UINT64_MAX;
	for (size_t i = 0; i < WORLDS; i++) {
		uint64_t safe = torture.worlds[i].safe_time;
		watermark = SJ_MIN(watermark, safe);
	}
	torture.watermark = watermark;
	OK(symjet_retire(torture.engine, watermark));
	count(RETIREMENTS, 1);
}

static void preload(unsigned library)
{
	uint32_t dso;
	OK(symjet_dso_open(torture.engine, NULL, &torture.libraries[library].id, &dso));
	OK(symjet_preload(torture.engine, &dso, 1));
	symjet_dso_close(torture.engine, dso);
	count(PRELOADS, 1);
}

// A rescan evicts the stripped libraries, and a preload whatever is cold.
static void tend(double seconds)
{
	struct rng rng = {0};
	for (double end = seconds_now() + seconds; seconds_now() < end; usleep(1000)) {
		retire();
		preload((unsigned)rng_below(&rng, LIBRARIES));
		if (rng_one_in(&rng, 2)) {
			symjet_rescan(torture.engine);
			count(RESCANS, 1);
		}
		// Catches a counter that has gone below zero.
		REQUIRE(stats_of(torture.engine).table_bytes < (uint64_t)1 << 32);
	}
}

static void set_up(void)
{
	torture.root = temp_dir_create();
	struct symjet_options options = {.size = sizeof options,
					 .symfs = torture.root,
					 .memory_budget = BUDGET,
					 .threads = 3,
					 .retry_ms = 20};
	OK(symjet_engine_create(&options, &torture.engine));
	for (unsigned i = 0; i < LIBRARIES; i++) {
		library_init(&torture.libraries[i], i);
		if (i != MISSING)
			numbered_write(torture.root, i, FUNCTIONS, i % 4 == 1);
		// So that the DSO has its path for a name, whoever asks for it first.
		struct symjet_event event = library_event(&torture.libraries[i], 0);
		OK(symjet_update(torture.engine, &event, 1));
	}
	for (size_t i = 0; i < WORLDS; i++)
		world_init(&torture.worlds[i]);
}

static void report(void)
{
	static const char *const names[OPERATIONS] = {"answers checked",
						      "names checked",
						      "conversions checked",
						      "descriptions checked",
						      "events",
						      "late events",
						      "JIT appends",
						      "retirements",
						      "rescans",
						      "preloads",
						      "threads"};
	for (size_t i = 0; i < OPERATIONS; i++)
		printf("%12" PRIu64 " %s\n", (uint64_t)torture.operations[i], names[i]);
	struct symjet_stats stats = stats_of(torture.engine);
	printf("%12" PRIu64 " pending answers\n%12" PRIu64 " loads\n%12" PRIu64 " evictions\n",
	       stats.frames[SYMJET_PENDING], stats.loads, stats.evictions);
	uint64_t answers = 0;
	for (size_t status = 0; status < SYMJET_STATUS_COUNT; status++)
		answers += stats.frames[status];
	REQUIRE(answers == torture.operations[ANSWERS] &&
		stats.frames[SYMJET_RESOLVED] == torture.operations[NAMES]);
}

int main(int argc, char **argv)
{
	double seconds = argc == 2 ? strtod(argv[1], NULL) : 0;
	if (!(seconds > 0)) {
		fputs("usage: torture SECONDS\n", stderr);
		return 2;
	}
	alarm((unsigned)seconds + 120); // ends a deadlock
	set_up();
	pthread_t threads[WORLDS + READERS];
	struct reader readers[READERS];
	for (size_t i = 0; i < WORLDS; i++)
		threads[i] = start(write_world, &torture.worlds[i]);
	for (unsigned i = 0; i < READERS; i++) {
		readers[i] = (struct reader){i, {100 + i}};
		threads[WORLDS + i] = start(keep_reading, &readers[i]);
	}
	tend(seconds);
	torture.over = true;
	for (size_t i = 0; i < SJ_COUNT(threads); i++)
		pthread_join(threads[i], NULL);
	report();
	symjet_engine_destroy(torture.engine);
	temp_dir_destroy(torture.root);
	return 0;
}
