// index/: a visit to a stored index an iteration, each with the pool's next addresses.
#include "bench/cases/cases.h"
#include "bench/peers/symjet_index.h"
#include "bench/peers/symjet_peer.h"

static void check_source(const struct visit *visit)
{
	struct symjet_line_info info = {.size = sizeof info};
	MUST(symjet_dso_line_info(visit->engine, visit->frames->dso, &info));
	if (info.source != SYMJET_LINES_INDEX)
		errx(1, "the lines do not come from an index. %s", info.problem);
}

// The symbols are checked here, and the lines by the peer's case.
static void set_up(struct benchmark *benchmark)
{
	workload_prepare(benchmark->workload);
	for (size_t row = 0; row < CHECKED_VISIT_ROWS; row += VISIT_ROWS) {
		struct visit visit;
		visit_begin(&visit, benchmark->workload, row);
		check_source(&visit);
		for (size_t i = 0, end = 0; i < VISIT_ROWS; i++) {
			end += visit.chains[i].depth;
			check_answer("symjet", benchmark->workload, row + i,
				     (struct answer){visit.levels[end - 1].function,
						     visit.frames[i].offset});
		}
		visit_end(&visit);
	}
}

// `argument` is the next row.
static void run_visits(struct benchmark *benchmark, struct run *run)
{
	run_start(run);
	for (size_t i = 0; i < run->iterations; i++) {
		struct visit visit;
		visit_begin(&visit, benchmark->workload, benchmark->argument);
		visit_end(&visit);
		benchmark->argument = visit_after(benchmark->workload, benchmark->argument);
	}
	run_stop(run);
}

static void run_empty_engines(struct benchmark *benchmark, struct run *run)
{
	(void)benchmark;
	run_start(run);
	for (size_t i = 0; i < run->iterations; i++)
		symjet_engine_destroy(engine_create(SYMJET_SEARCH_AUTO, 0));
	run_stop(run);
}

void add_index_cases(struct workload *workload)
{
	const char *scene = workload->scene->name;
	benchmark_add((struct benchmark){.setup = set_up, .run = run_visits, .workload = workload},
		      "index/%s/symjet", scene);
	benchmark_add((struct benchmark){.run = run_empty_engines}, "index/%s/empty-engine", scene);
}
