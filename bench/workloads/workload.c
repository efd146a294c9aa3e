#include "bench/workloads/workload.h"

#include <stdio.h>

#include "bench/harness/check.h"
#include "bench/harness/options.h"
#include "bench/workloads/random.h"

#define STACK_DEPTH 16
#define SAMPLE_GAP_NS 10000

struct workload *workloads_list(size_t *count)
{
	static struct scene scenes[4];
	static struct workload workloads[2 * SJ_COUNT(scenes)];
	const struct scene known[SJ_COUNT(scenes)] = {
		{.name = "vmlinux", .kind = SCENE_VMLINUX, .path = options.vmlinux},
		{.name = "kallsyms", .kind = SCENE_KALLSYMS, .path = options.kallsyms},
		{.name = "elf", .kind = SCENE_ELF, .path = options.elf},
		{.name = "processes", .kind = SCENE_PROCESSES, .path = options.libraries},
	};
	*count = 0;
	for (size_t i = 0; i < SJ_COUNT(scenes); i++) {
		scenes[i] = known[i];
		for (int skewed = 0; skewed < 2 && known[i].path; skewed++) {
			struct workload *workload = &workloads[(*count)++];
			*workload = (struct workload){.scene = &scenes[i], .skewed = skewed};
			snprintf(workload->name, sizeof workload->name, "%s/%s", known[i].name,
				 skewed ? "skewed" : "uniform");
		}
	}
	return workloads;
}

static size_t pick(const struct workload *workload, uint64_t *random, size_t count)
{
	return (size_t)(workload->skewed ? random_skewed : random_below)(random, count);
}

static void draw_row(struct workload *workload, uint64_t *random, size_t process, size_t row)
{
	const struct scene *scene = workload->scene;
	const struct mapping *mapping = &scene->mappings[process * scene->maps_each +
							 pick(workload, random, scene->maps_each)];
	const struct image *image = &scene->images[mapping->image];
	const struct function *function =
		&image->functions.at[pick(workload, random, image->functions.count)];
	uint64_t offset = random_below(random, function->size);
	if (workload->pids) {
		bool is_return = row % STACK_DEPTH != 0;
		offset += is_return;
		workload->pids[row] = FIRST_PID + (uint32_t)process;
		workload->flags[row] = SYMJET_ADDR_USER | (is_return ? SYMJET_ADDR_RETURN : 0);
		workload->times[row] = scene->end_time + (row / STACK_DEPTH + 1) * SAMPLE_GAP_NS;
	}
	workload->addrs[row] = mapping->bias + function->start + offset;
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
