// lines/: chains from warm line tables, a batch an iteration.
// compile/: all of a file's lines, from the page cache, once its symbols are loaded.
#include "bench/cases/cases.h"
#include "bench/peers/symjet_lines.h"

// Each does more than the one before.
enum line_work {
	LINE_IDS,
	LINE_STRINGS, // a pointer and a length for each function and file
	LINE_BYTES,   // and a read of each string's first byte
};

static const char *const work_names[] = {"ids", "strings", "bytes"};

struct line_cursor {
	struct line_client *client;
	size_t first;
	volatile unsigned checksum;
};

static unsigned read_first_bytes(const struct line_client *client, size_t first)
{
	size_t count = 0;
	for (size_t row = first; row < first + FETCH_ROWS; row++)
		count += client->chains[row].depth;
	unsigned sum = 0;
	for (const struct symjet_level *level = client->levels; count--; level++)
		sum += (level->function ? *level->function : 0) + (level->file ? *level->file : 0);
	return sum;
}

static void resolve_next(struct benchmark *benchmark)
{
	struct line_cursor *cursor = benchmark->state;
	line_client_resolve(cursor->client, benchmark->workload, cursor->first);
	cursor->first = (cursor->first + BATCH_ROWS) % benchmark->workload->count;
	if (benchmark->argument == LINE_IDS)
		return;
	for (size_t row = 0; row < BATCH_ROWS; row += FETCH_ROWS) {
		line_client_fetch(cursor->client, row, FETCH_ROWS);
		if (benchmark->argument == LINE_BYTES)
			cursor->checksum = read_first_bytes(cursor->client, row);
	}
}

// The symbols are checked here, and the lines by the peer's case.
static void set_up(struct benchmark *benchmark)
{
	const struct workload *workload = benchmark->workload;
	struct line_cursor *cursor = benchmark->state = allocate(1, sizeof *cursor);
	struct line_client *client = cursor->client = line_client_create(benchmark->workload, 0);
	line_client_compile(client);
	for (size_t row = 0; row < workload->count; row++) {
		size_t i = row % BATCH_ROWS;
		if (!i)
			line_client_resolve(client, workload, row);
		line_client_fetch(client, i, 1);
		const char *symbol = client->levels[client->chains[i].depth - 1].function;
		check_answer("symjet", workload, row,
			     (struct answer){symbol, client->frames[i].offset});
	}
}

static void run_lines(struct benchmark *benchmark, struct run *run)
{
	run_start(run);
	for (size_t i = 0; i < run->iterations; i++)
		resolve_next(benchmark);
	run_stop(run);
}

static void tear_down(struct benchmark *benchmark)
{
	struct line_cursor *cursor = benchmark->state;
	line_client_destroy(cursor->client);
	free(cursor);
}

static void run_compile(struct benchmark *benchmark, struct run *run)
{
	struct symjet_stats stats = {.size = sizeof stats};
	for (size_t i = 0; i < run->iterations; i++) {
		struct line_client *client =
			line_client_create(benchmark->workload, benchmark->threads);
		run_start(run);
		line_client_compile(client);
		run_stop(run);
		MUST(symjet_engine_stats(client->engine, &stats));
		line_client_destroy(client);
	}
	run_count(run, "units", (double)stats.compiled_units);
	run_count(run, "line_bytes", (double)stats.line_bytes);
}

void add_line_cases(struct workload *workload)
{
	for (size_t work = 0; work < SJ_COUNT(work_names); work++)
		benchmark_add((struct benchmark){.setup = set_up,
						 .run = run_lines,
						 .teardown = tear_down,
						 .workload = workload,
						 .argument = work,
						 .items = BATCH_ROWS},
			      "lines/%s/%s", workload->scene->name, work_names[work]);
	for (size_t threads = 1; threads; threads = next_thread_count(threads))
		benchmark_add((struct benchmark){.run = run_compile,
						 .workload = workload,
						 .threads = threads},
			      "compile/%s/threads:%zu", workload->scene->name, threads);
}
