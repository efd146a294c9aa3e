// memory/: bytes a symbol beyond its name, by the engine's count and by the
// allocator's. The allocator's includes its rounding and the records of DSOs.
#include <dlfcn.h>
#include <malloc.h>
#include <string.h>

#include "base/large.h"
#include "bench/cases/cases.h"
#include "bench/peers/symjet_peer.h"

typedef int mallctl_fn(const char *name, void *old, size_t *old_size, void *new, size_t new_size);

static size_t libc_allocated(void)
{
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 33
	struct mallinfo2 info = mallinfo2();
	return info.uordblks + info.hblkhd;
#else
	return 0;
#endif
}

static size_t allocated(void)
{
	void *address = dlsym(RTLD_DEFAULT, "mallctl");
	if (!address)
		return libc_allocated();
	mallctl_fn *control;
	memcpy(&control, &address, sizeof control);
	uint64_t epoch = 1;
	size_t bytes = 0, size = sizeof bytes;
	control("thread.tcache.flush", NULL, NULL, NULL, 0);
	control("epoch", NULL, NULL, &epoch, sizeof epoch);
	control("stats.allocated", &bytes, &size, NULL, 0);
	return bytes;
}

static void load_tables(struct symjet_engine *engine, const struct scene *scene)
{
	if (scene_is_kernel(scene)) {
		engine_add_scene(engine, scene);
		return;
	}
	for (size_t i = 0; i < scene->image_count; i++) {
		uint32_t dso;
		MUST(symjet_dso_open(engine, scene->images[i].path, NULL, &dso));
		MUST(symjet_preload(engine, &dso, 1));
	}
}

static void run_memory(struct benchmark *benchmark, struct run *run)
{
	scene_prepare(benchmark->workload->scene);
	struct symjet_engine *engine = engine_create(SYMJET_SEARCH_AUTO, 1);
	size_t heap = allocated(), before = heap + sj_large_mapped_bytes();
	run_start(run);
	load_tables(engine, benchmark->workload->scene);
	run_stop(run);
	double grown = (double)(allocated() + sj_large_mapped_bytes()) - (double)before;

	struct symjet_stats stats = {.size = sizeof stats};
	MUST(symjet_engine_stats(engine, &stats));
	symjet_engine_destroy(engine);
	double symbols = (double)stats.symbols, names = (double)stats.name_bytes;
	run_count(run, "symbols", symbols);
	run_count(run, "bytes_per_symbol", ((double)stats.table_bytes - names) / symbols);
	if (heap) // sanitizers' allocators keep no count
		run_count(run, "allocated_bytes_per_symbol", (grown - names) / symbols);
}

void add_memory_case(struct workload *workload)
{
	benchmark_add((struct benchmark){.run = run_memory, .workload = workload, .once = true},
		      "memory/%s", workload->scene->name);
}
