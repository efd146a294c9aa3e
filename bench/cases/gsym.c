// lines/ and index/: the same work by LLVM's GsymReader, once it has agreed with symjet.
#include <inttypes.h>
#include <string.h>

#include "bench/cases/cases.h"
#include "bench/harness/options.h"
#include "bench/peers/gsym.h"
#include "bench/peers/symjet_index.h"
#include "bench/peers/symjet_lines.h"

struct gsym_cursor {
	struct gsym *gsym;
	size_t first;
	size_t checked, without_lines, disagreements;
	struct gsym_level levels[SYMJET_MAX_DEPTH];
};

static bool is_same_text(const char *ours, const char *theirs)
{
	return !strcmp(ours ? ours : "", theirs);
}

// GSYM has no columns. Its outermost name may be an alias of the symbol, or the source's name.
static bool is_same_chain(const struct symjet_level *ours, const struct gsym_level *theirs,
			  size_t depth)
{
	for (size_t i = 0; i < depth; i++)
		if (ours[i].line != theirs[i].line || !is_same_text(ours[i].file, theirs[i].file) ||
		    (i + 1 < depth && !is_same_text(ours[i].function, theirs[i].function)))
			return false;
	return true;
}

// Compares one of the `checked` rows with symjet's answer.
static void compare(struct benchmark *benchmark, size_t row, const struct symjet_level *ours,
		    size_t our_depth)
{
	const struct workload *workload = benchmark->workload;
	struct gsym_cursor *cursor = benchmark->state;
	size_t depth = gsym_chain(cursor->gsym, workload->objdump_addrs[row], cursor->levels,
				  SJ_COUNT(cursor->levels));
	// llvm-gsymutil gives none to assembly code, and to some of gcc's functions.
	if (!depth || (depth == 1 && !cursor->levels->line)) {
		if (++cursor->without_lines > cursor->checked / 10)
			errx(1, "%s lacks the lines of over 10%% of %s", options.gsym,
			     workload->name);
	} else if (depth != our_depth || !is_same_chain(ours, cursor->levels, depth)) {
		if (++cursor->disagreements > cursor->checked / 100)
			errx(1, "gsym disagrees on over 1%% of %s, such as 0x%" PRIx64,
			     workload->name, workload->objdump_addrs[row]);
	}
}

static void open_cursor(struct benchmark *benchmark, size_t checked)
{
	struct gsym_cursor *cursor = benchmark->state = allocate(1, sizeof *cursor);
	cursor->gsym = gsym_open(options.gsym);
	cursor->checked = checked;
}

static void report(const struct gsym_cursor *cursor, struct run *run, size_t levels, size_t rows)
{
	run_count(run, "levels", (double)levels / (double)(run->iterations * rows));
	run_count(run, "without_lines", (double)cursor->without_lines / (double)cursor->checked);
	run_count(run, "disagreement", (double)cursor->disagreements / (double)cursor->checked);
}

static void set_up(struct benchmark *benchmark)
{
	const struct workload *workload = benchmark->workload;
	struct line_client *client = line_client_create(benchmark->workload, 0);
	open_cursor(benchmark, workload->count);
	for (size_t row = 0; row < workload->count; row++) {
		size_t i = row % BATCH_ROWS;
		if (!i)
			line_client_resolve(client, workload, row);
		line_client_fetch(client, i, 1);
		compare(benchmark, row, client->levels, client->chains[i].depth);
	}
	line_client_destroy(client);
}

static void run_gsym(struct benchmark *benchmark, struct run *run)
{
	const struct workload *workload = benchmark->workload;
	struct gsym_cursor *cursor = benchmark->state;
	size_t levels = 0;
	run_start(run);
	for (size_t i = 0; i < run->iterations; i++) {
		levels += gsym_resolve(cursor->gsym, workload->objdump_addrs + cursor->first,
				       BATCH_ROWS);
		cursor->first = (cursor->first + BATCH_ROWS) % workload->count;
	}
	run_stop(run);
	report(cursor, run, levels, BATCH_ROWS);
}

// The file is then closed, so that the timed visits map it afresh.
static void set_up_visits(struct benchmark *benchmark)
{
	workload_prepare(benchmark->workload);
	open_cursor(benchmark, CHECKED_VISIT_ROWS);
	for (size_t row = 0; row < CHECKED_VISIT_ROWS; row += VISIT_ROWS) {
		struct visit visit;
		visit_begin(&visit, benchmark->workload, row);
		const struct symjet_level *levels = visit.levels;
		for (size_t i = 0; i < VISIT_ROWS; levels += visit.chains[i++].depth)
			compare(benchmark, row + i, levels, visit.chains[i].depth);
		visit_end(&visit);
	}
	struct gsym_cursor *cursor = benchmark->state;
	gsym_close(SJ_TAKE(cursor->gsym));
}

static void run_visits(struct benchmark *benchmark, struct run *run)
{
	const struct workload *workload = benchmark->workload;
	struct gsym_cursor *cursor = benchmark->state;
	size_t levels = 0;
	run_start(run);
	for (size_t i = 0; i < run->iterations; i++) {
		struct gsym *gsym = gsym_open(options.gsym);
		levels += gsym_resolve(gsym, workload->objdump_addrs + cursor->first, VISIT_ROWS);
		gsym_close(gsym);
		cursor->first = visit_after(workload, cursor->first);
	}
	run_stop(run);
	report(cursor, run, levels, VISIT_ROWS);
}

static void tear_down(struct benchmark *benchmark)
{
	struct gsym_cursor *cursor = benchmark->state;
	gsym_close(cursor->gsym);
	free(cursor);
}

void add_gsym_cases(struct workload *workload)
{
	benchmark_add((struct benchmark){.setup = set_up,
					 .run = run_gsym,
					 .teardown = tear_down,
					 .workload = workload,
					 .items = BATCH_ROWS},
		      "lines/%s/gsym", workload->scene->name);
	if (options.index)
		benchmark_add((struct benchmark){.setup = set_up_visits,
						 .run = run_visits,
						 .teardown = tear_down,
						 .workload = workload},
			      "index/%s/gsym", workload->scene->name);
}
