#include "bench/peers/symjet_index.h"

#include "bench/harness/check.h"
#include "bench/harness/options.h"

void visit_begin(struct visit *visit, const struct workload *workload, size_t first)
{
	const char *stores[] = {options.index, NULL};
	struct symjet_options settings = {
		.size = sizeof settings, .debug_dirs = stores, .machine = SYMJET_OTHER_MACHINE};
	struct symjet_batch batch = {.size = sizeof batch,
				     .count = VISIT_ROWS,
				     .addrs = workload->objdump_addrs + first,
				     .space = SYMJET_SPACE_OBJDUMP};
	MUST(symjet_engine_create(&settings, &visit->engine));
	MUST(symjet_dso_open(visit->engine, NULL, &workload->scene->images->build_id, &batch.dso));
	MUST(symjet_resolve_lines(visit->engine, &batch, visit->frames, visit->chains));
	MUST(symjet_lines_create(visit->engine, &visit->lines));
	MUST(symjet_lines_get(visit->lines, visit->frames, visit->chains, VISIT_ROWS, false,
			      visit->levels));
}

void visit_end(struct visit *visit)
{
	symjet_lines_destroy(visit->lines);
	symjet_engine_destroy(visit->engine);
}
