// preload/: loading many libraries into a new engine, from the page cache.
#include "bench/cases/cases.h"
#include "bench/harness/options.h"
#include "bench/peers/symjet_peer.h"
#include "bench/workloads/libraries.h"

static void set_up(struct benchmark *benchmark)
{
	benchmark->items = options.loaded_libraries;
	libraries_get(&benchmark->items);
}

static void run_preload(struct benchmark *benchmark, struct run *run)
{
	size_t count = benchmark->items;
	const struct image *images = libraries_get(&count);
	SJ_AUTO_FREE uint32_t *dsos = allocate(count, sizeof *dsos);
	for (size_t i = 0; i < run->iterations; i++) {
		struct symjet_engine *engine =
			engine_create(SYMJET_SEARCH_AUTO, benchmark->threads);
		run_start(run);
		for (size_t j = 0; j < count; j++)
			MUST(symjet_dso_open(engine, images[j].path, NULL, &dsos[j]));
		MUST(symjet_preload(engine, dsos, count));
		run_stop(run);
		for (size_t j = 0; j < count; j++) {
			struct symjet_dso_info info = {.size = sizeof info};
			MUST(symjet_dso_info(engine, dsos[j], &info));
			if (!info.loaded)
				errx(1, "%s: did not load %s", benchmark->name, info.name);
		}
		symjet_engine_destroy(engine);
	}
}

void add_preload_cases(void)
{
	for (size_t threads = 1; threads; threads = next_thread_count(threads))
		benchmark_add(
			(struct benchmark){.setup = set_up, .run = run_preload, .threads = threads},
			"preload/threads:%zu", threads);
}
