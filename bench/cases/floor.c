// resolve/.../one-load: the least that any resolver must do. It reads an address, loads 8 bytes
// from a table with an entry for each function, and writes a frame. Its answers mean nothing.
#include "bench/cases/cases.h"
#include "bench/harness/check.h"

struct floor {
	uint64_t *table;
	uint64_t entries;
	size_t first;
	struct symjet_frame frames[BATCH_ROWS];
};

static void set_up(struct benchmark *benchmark)
{
	workload_prepare(benchmark->workload);
	const struct scene *scene = benchmark->workload->scene;
	struct floor *floor = benchmark->state = allocate(1, sizeof *floor);
	for (size_t i = 0; i < scene->image_count; i++)
		floor->entries += scene->images[i].functions.count;
	floor->table = allocate(floor->entries, sizeof *floor->table);
	// Pages that were never written are all one page of zeros.
	for (size_t i = 0; i < floor->entries; i++)
		floor->table[i] = i;
}

static void load_batch(struct floor *floor, const uint64_t *addrs)
{
	const uint64_t *table = floor->table, entries = floor->entries;
	for (size_t i = 0; i < BATCH_ROWS; i++) {
		uint64_t hash = addrs[i] * 0x9e3779b97f4a7c15 >> 32, index = hash * entries >> 32;
		floor->frames[i] =
			(struct symjet_frame){addrs[i] - table[index], (uint32_t)index, 1};
	}
}

static void run_loads(struct benchmark *benchmark, struct run *run)
{
	struct floor *floor = benchmark->state;
	run_start(run);
	for (size_t i = 0; i < run->iterations; i++) {
		load_batch(floor, benchmark->workload->addrs + floor->first);
		floor->first = (floor->first + BATCH_ROWS) % benchmark->workload->count;
	}
	run_stop(run);
}

static void tear_down(struct benchmark *benchmark)
{
	struct floor *floor = benchmark->state;
	free(floor->table);
	free(floor);
}

void add_floor_case(struct workload *workload)
{
	benchmark_add((struct benchmark){.setup = set_up,
					 .run = run_loads,
					 .teardown = tear_down,
					 .workload = workload,
					 .items = BATCH_ROWS},
		      "resolve/%s/one-load", workload->name);
}
