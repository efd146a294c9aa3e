// torture SECONDS: readers check every answer against a model, while other threads
// change all that the answers rest on. Aborts on a wrong one.
#include "stress/torture.h"

#include <limits.h>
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
	for (size_t i = 0; i < BATCHES_PER_THREAD / 4; i++)
		read_lines(&reader->rng);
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
	for (size_t i = 0; i < ENGINES; i++)
		OK(symjet_retire(torture.engines[i], watermark));
	count(RETIREMENTS, 1);
}

static void preload(struct symjet_engine *engine, unsigned library)
{
	uint32_t dso;
	char path[PATH_MAX];
	snprintf(path, sizeof path, "%s%s", torture.root, torture.libraries[library].path);
	OK(symjet_dso_open(engine, path, &torture.libraries[library].id, &dso));
	OK(symjet_preload(engine, &dso, 1));
	symjet_dso_close(engine, dso);
	count(PRELOADS, 1);
}

static struct symjet_engine *new_engine(void)
{
	struct symjet_engine *engine;
	struct symjet_options options = {
		.size = sizeof options, .symfs = torture.root, .cache = torture.cache};
	OK(symjet_engine_create(&options, &engine));
	return engine;
}

// An engine comes and goes, perhaps while the table that it asked for is still loading.
static void visit(unsigned library, bool waits)
{
	struct symjet_engine *engine = new_engine();
	struct symjet_event event = library_event(&torture.libraries[library], 0);
	struct symjet_batch batch = {sizeof batch, 1, &event.start,
				     .options = waits ? 0 : SYMJET_NO_WAIT};
	struct symjet_frame frame;
	char name[NUMBERED_NAME_MAX], expected[NUMBERED_NAME_MAX];
	OK(symjet_update(engine, &event, 1));
	OK(symjet_resolve(engine, &batch, &frame));
	OK(symjet_frame_name(engine, &frame, name, sizeof name));
	if (library != MISSING && (waits || frame.symbol != SYMJET_PENDING))
		REQUIRE(!strcmp(name, numbered_name(library, 0, SJ_HAVE_LIBIBERTY, expected)));
	symjet_engine_destroy(engine);
	count(VISITS, 1);
}

static bool has_done_each_operation(void)
{
	for (size_t i = 0; i < OPERATIONS; i++)
		if (!torture.operations[i])
			return false;
	return stats_of(torture.engines[0]).evictions;
}

// On a busy machine it runs on past `seconds`, until everything has happened at least once.
// A rescan searches again for the stripped libraries, and a preload evicts whatever is cold.
static void tend(double seconds)
{
	struct rng rng = {0};
	for (double end = seconds_now() + seconds;
	     seconds_now() < end || !has_done_each_operation(); usleep(1000)) {
		struct symjet_engine *engine = torture.engines[rng_below(&rng, ENGINES)];
		retire();
		preload(engine, (unsigned)rng_below(&rng, LIBRARIES));
		visit((unsigned)rng_below(&rng, LIBRARIES), rng_one_in(&rng, 2));
		if (rng_one_in(&rng, 2)) {
			symjet_rescan(engine);
			count(RESCANS, 1);
		}
		// Catches a counter that has gone below zero.
		REQUIRE(stats_of(engine).table_bytes < (uint64_t)1 << 32);
	}
}

static void set_up(void)
{
	torture.root = temp_dir_create();
	struct symjet_cache_options options = {
		.size = sizeof options, .memory_budget = BUDGET, .threads = 3, .retry_ms = 20};
	OK(symjet_cache_create(&options, &torture.cache));
	for (size_t i = 0; i < ENGINES; i++)
		torture.engines[i] = new_engine();
	for (unsigned i = 0; i < LIBRARIES; i++) {
		library_init(&torture.libraries[i], i);
		if (i != MISSING)
			numbered_write(torture.root, i, FUNCTIONS, i % 4 == 1);
	}
	for (size_t i = 0; i < WORLDS; i++)
		world_init(&torture.worlds[i]);
	lines_init(new_engine());
}

static void report(void)
{
	static const char *const names[OPERATIONS] = {"answers checked",
						      "names checked",
						      "chains checked",
						      "conversions checked",
						      "descriptions checked",
						      "events",
						      "late events",
						      "JIT appends",
						      "retirements",
						      "rescans",
						      "preloads",
						      "passing engines",
						      "threads"};
	for (size_t i = 0; i < OPERATIONS; i++)
		printf("%12" PRIu64 " %s\n", (uint64_t)torture.operations[i], names[i]);
	struct symjet_stats stats;
	uint64_t answers = 0, names_given = 0, pending = 0;
	for (size_t i = 0; i < ENGINES; i++) {
		stats = stats_of(torture.engines[i]);
		for (size_t status = 0; status < SYMJET_STATUS_COUNT; status++)
			answers += stats.frames[status];
		names_given += stats.frames[SYMJET_RESOLVED];
		pending += stats.frames[SYMJET_PENDING];
	}
	printf("%12" PRIu64 " pending answers\n%12" PRIu64 " loads\n%12" PRIu64 " evictions\n",
	       pending, stats.loads, stats.evictions);
	REQUIRE(answers == torture.operations[ANSWERS] && names_given == torture.operations[NAMES]);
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
	symjet_cache_destroy(torture.cache);
	lines_deinit();
	for (size_t i = 0; i < ENGINES; i++)
		symjet_engine_destroy(torture.engines[i]);
	temp_dir_destroy(torture.root);
	return 0;
}
