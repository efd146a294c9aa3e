// symjet-bench: the benchmarks that run in one process. See README.md.
#include <stdio.h>
#include <string.h>

#include "bench/cases/cases.h"
#include "bench/harness/check.h"
#include "bench/harness/options.h"

static void export_one(struct workload *workloads, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(workloads[i].name, options.export_workload)) {
			workload_export(&workloads[i], options.export_prefix);
			return;
		}
	errx(2, "the given inputs make no workload named %s", options.export_workload);
}

static void run_all(struct workload *workloads, size_t count)
{
	for (struct workload *workload = workloads; workload < workloads + count; workload++) {
		add_resolve_cases(workload);
		add_thread_cases(workload);
		if (workload->spread != UNIFORM)
			continue;
		add_floor_case(workload);
		add_load_cases(workload);
		add_memory_case(workload);
		if (workload->scene->kind == SCENE_PROCESSES)
			add_writer_cases(workload);
		if (!options.lines ||
		    (workload->scene->kind != SCENE_VMLINUX && workload->scene->kind != SCENE_ELF))
			continue;
		add_line_cases(workload);
		if (options.index)
			add_index_cases(workload);
#ifdef HAVE_GSYM
		if (options.gsym)
			add_gsym_cases(workload);
#endif
	}
	if (options.libraries)
		add_preload_cases();
	add_publish_cases();
	benchmarks_run();
}

int main(int argc, char **argv)
{
	options_parse(argc, argv);
	size_t count;
	struct workload *workloads = workloads_list(&count);
	(options.export_workload ? export_one : run_all)(workloads, count);
	if (fflush(stdout))
		err(1, "standard output");
	return 0;
}
