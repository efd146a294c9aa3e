// publish/: many maps added to one process, each by an update of its own.
#include <stdio.h>

#include "bench/cases/cases.h"
#include "bench/harness/options.h"
#include "bench/peers/symjet_peer.h"
#include "bench/workloads/random.h"

// Their files are never opened, so they need not exist.
#define FILES 300
#define MAP_SIZE UINT64_C(0x10000)
#define MMAP_TOP UINT64_C(0x7f8000000000)

static void run_publish(struct benchmark *benchmark, struct run *run)
{
	char paths[FILES][48];
	for (size_t i = 0; i < FILES; i++)
		snprintf(paths[i], sizeof paths[i], "/usr/lib/plugins/libplugin-%zu.so", i);
	size_t count = benchmark->items;
	for (size_t i = 0; i < run->iterations; i++) {
		struct symjet_engine *engine = engine_create(SYMJET_SEARCH_AUTO, 1);
		run_start(run);
		for (size_t map = 0; map < count; map++) {
			uint64_t slot = benchmark->argument ? scatter(map, count) : map;
			struct symjet_event event = {.kind = SYMJET_EVENT_MAP,
						     .pid = FIRST_PID,
						     .time = map + 1,
						     .start = MMAP_TOP - 2 * MAP_SIZE * slot,
						     .length = MAP_SIZE,
						     .path = paths[map % FILES]};
			MUST(symjet_update(engine, &event, 1));
		}
		run_stop(run);
		symjet_engine_destroy(engine);
	}
}

void add_publish_cases(void)
{
	const size_t counts[] = {SJ_MAX(options.maps / 10, 1), options.maps};
	for (size_t scattered = 0; scattered < 2; scattered++)
		for (size_t i = 0; i < SJ_COUNT(counts); i++)
			benchmark_add((struct benchmark){.run = run_publish,
							 .argument = scattered,
							 .items = counts[i]},
				      "publish/%s/%zu", scattered ? "scattered" : "descending",
				      counts[i]);
}
