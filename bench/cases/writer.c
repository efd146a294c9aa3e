// writer/: one reader, alone or while a writer maps and unmaps libraries in the
// processes that it reads, publishing each change by itself.
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "bench/cases/cases.h"
#include "bench/harness/statistics.h"
#include "bench/peers/symjet_peer.h"
#include "bench/workloads/random.h"

#define CHANGES_PER_SECOND 1000
// Below all of a scene's maps, so that no right answer changes.
#define SPARE_ADDR UINT64_C(0x700000000000)

struct race {
	struct symjet_engine *engine;
	const struct workload *workload;
	atomic_bool stop;
	// The writer's, and read only once it has been joined.
	size_t changes;
	uint64_t random;
	struct symjet_event event;
};

static void publish_change(struct race *race)
{
	const struct scene *scene = race->workload->scene;
	if (race->changes % 2) {
		race->event.kind = SYMJET_EVENT_UNMAP;
	} else {
		size_t index = random_below(&race->random, scene->process_count * scene->maps_each);
		race->event = map_event(scene, FIRST_PID + (uint32_t)(index / scene->maps_each),
					&scene->mappings[index]);
		race->event.start = SPARE_ADDR + (random_below(&race->random, 16) << 32);
	}
	// Samples lag behind events, as they do in a profiler.
	race->event.time = scene->end_time + ++race->changes;
	MUST(symjet_update(race->engine, &race->event, 1));
}

static void *write_changes(void *context)
{
	struct race *race = context;
	for (uint64_t due = (uint64_t)now_ns(); !atomic_load(&race->stop);) {
		publish_change(race);
		due += 1000000000 / CHANGES_PER_SECOND;
		struct timespec time = {(time_t)(due / 1000000000), (long)(due % 1000000000)};
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
	}
	return NULL;
}

static void set_up(struct benchmark *benchmark)
{
	workload_prepare(benchmark->workload);
	struct race *race = benchmark->state = allocate(1, sizeof *race);
	race->workload = benchmark->workload;
	race->engine = engine_create(SYMJET_SEARCH_AUTO, 0);
	engine_add_scene(race->engine, race->workload->scene);
	engine_check(race->engine, race->workload);
}

static void run_reader(struct benchmark *benchmark, struct run *run)
{
	struct race *race = benchmark->state;
	SJ_AUTO_FREE struct symjet_frame *frames = allocate(BATCH_ROWS, sizeof *frames);
	SJ_AUTO_FREE double *latencies = allocate(run->iterations, sizeof *latencies);
	size_t changes = race->changes;
	bool has_writer = benchmark->argument;
	pthread_t writer;
	atomic_store(&race->stop, false);
	if (has_writer && (errno = pthread_create(&writer, NULL, write_changes, race)))
		err(1, "starting the writer");

	run_start(run);
	for (size_t i = 0; i < run->iterations; i++) {
		double start = now_ns();
		engine_resolve(race->engine, race->workload, i * BATCH_ROWS % race->workload->count,
			       BATCH_ROWS, frames);
		latencies[i] = now_ns() - start;
	}
	run_stop(run);

	atomic_store(&race->stop, true);
	if (has_writer)
		pthread_join(writer, NULL);
	run_count(run, "changes_per_second",
		  (double)(race->changes - changes) * 1e9 / run->real_ns);
	run_count(run, "batch_p99_ns", quantile(latencies, run->iterations, 0.99));
}

static void tear_down(struct benchmark *benchmark)
{
	struct race *race = benchmark->state;
	engine_check(race->engine, race->workload);
	symjet_engine_destroy(race->engine);
	free(race);
}

void add_writer_cases(struct workload *workload)
{
	for (size_t has_writer = 0; has_writer < 2; has_writer++)
		benchmark_add((struct benchmark){.setup = set_up,
						 .run = run_reader,
						 .teardown = tear_down,
						 .workload = workload,
						 .argument = has_writer,
						 .items = BATCH_ROWS},
			      "writer/%s", has_writer ? "busy" : "quiet");
}
