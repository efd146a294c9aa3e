#include "bench/workloads/workload.h"

#include <stdio.h>

#include "bench/harness/check.h"
#include "bench/harness/options.h"
#include "bench/workloads/random.h"

#define STACK_DEPTH 16

struct workload *workloads_list(size_t *count)
{
	static struct scene scenes[4];
	static const char *const spreads[] = {"uniform", "skewed", "latest"};
	static struct workload workloads[SJ_COUNT(spreads) * SJ_COUNT(scenes)];
	const struct scene known[SJ_COUNT(scenes)] = {
		{.name = "vmlinux", .kind = SCENE_VMLINUX, .path = options.vmlinux},
		{.name = "kallsyms", .kind = SCENE_KALLSYMS, .path = options.kallsyms},
		{.name = "elf", .kind = SCENE_ELF, .path = options.elf},
		{.name = "processes", .kind = SCENE_PROCESSES, .path = options.libraries},
	};
	*count = 0;
	for (size_t i = 0; i < SJ_COUNT(scenes); i++) {
		scenes[i] = known[i];
		enum spread last = known[i].kind == SCENE_PROCESSES ? LATEST : SKEWED;
		for (enum spread spread = UNIFORM; spread <= last && known[i].path; spread++) {
			struct workload *workload = &workloads[(*count)++];
			*workload = (struct workload){.scene = &scenes[i], .spread = spread};
			snprintf(workload->name, sizeof workload->name, "%s/%s", known[i].name,
				 spreads[spread]);
		}
	}
	return workloads;
}

static size_t pick(const struct workload *workload, uint64_t *random, size_t count)
{
	return (size_t)(workload->spread == SKEWED ? random_skewed : random_below)(random, count);
}

// Stacks are in order of time.
static uint64_t time_of(const struct workload *workload, size_t row)
{
	const struct scene *scene = workload->scene;
	uint64_t stack = row / STACK_DEPTH, span = scene->end_time - scene->start_time;
	if (workload->spread == LATEST)
		return scene->end_time + stack;
	return scene->start_time + span * stack * STACK_DEPTH / workload->count;
}

static const struct mapping *mapping_at(const struct scene *scene, size_t process, size_t index,
					uint64_t time)
{
	const struct mapping *mapping = &scene->mappings[process * scene->maps_each + index];
	for (size_t i = 0; index == scene->maps_each - 1 && i < scene->reloads_each; i++)
		if (scene->reloads[process * scene->reloads_each + i].time <= time)
			mapping = &scene->reloads[process * scene->reloads_each + i];
	return mapping;
}

static void draw_row(struct workload *workload, uint64_t *random, size_t process, size_t row)
{
	const struct scene *scene = workload->scene;
	uint64_t time = time_of(workload, row);
	const struct mapping *mapping =
		mapping_at(scene, process, pick(workload, random, scene->maps_each), time);
	const struct image *image = &scene->images[mapping->image];
	const struct function *function =
		&image->functions.at[pick(workload, random, image->functions.count)];
	uint64_t offset = random_below(random, function->size);
	if (workload->pids) {
		bool is_return = row % STACK_DEPTH != 0;
		offset += is_return;
		workload->pids[row] = FIRST_PID + (uint32_t)process;
		workload->flags[row] = SYMJET_ADDR_USER | (is_return ? SYMJET_ADDR_RETURN : 0);
		workload->times[row] = time;
	}
	workload->objdump_addrs[row] = function->start + offset;
	workload->addrs[row] = mapping->bias + workload->objdump_addrs[row];
	workload->expected[row] = (struct expectation){function, offset};
}

void workload_prepare(struct workload *workload)
{
	if (workload->count)
		return;
	scene_prepare(workload->scene);
	size_t count = (options.addresses + BATCH_ROWS - 1) / BATCH_ROWS * BATCH_ROWS;
	workload->count = count;
	workload->addrs = allocate(count, sizeof *workload->addrs);
	workload->objdump_addrs = allocate(count, sizeof *workload->objdump_addrs);
	workload->expected = allocate(count, sizeof *workload->expected);
	if (workload->scene->kind == SCENE_PROCESSES) {
		workload->pids = allocate(count, sizeof *workload->pids);
		workload->flags = allocate(count, sizeof *workload->flags);
		workload->times = allocate(count, sizeof *workload->times);
	}
	uint64_t random = 2;
	for (size_t row = 0, process = 0; row < count; row++) {
		if (row % STACK_DEPTH == 0)
			process = pick(workload, &random, workload->scene->process_count);
		draw_row(workload, &random, process, row);
	}
}
