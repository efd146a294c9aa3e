// resolve/ and names/: each peer on warm tables, a batch an iteration, to ids or to strings.
// load/: each peer from nothing to its first name; with many files, its first batch.
#include "bench/cases/cases.h"
#include "bench/harness/options.h"
#include "bench/peers/peer.h"

#define SLOW_BATCH_ROWS 64

struct cursor {
	void *peer_state;
	size_t first, end;
	size_t disagreements;
};

static void resolve_rows(const struct peer *peer, void *state, const struct workload *workload,
			 size_t first, size_t count, enum product product)
{
	peer->resolve(state, workload, first, count);
	if (product == NAMES && peer->fetch_names)
		peer->fetch_names(state, count);
}

static void resolve_next(struct benchmark *benchmark, enum product product)
{
	struct cursor *cursor = benchmark->state;
	resolve_rows(benchmark->peer, cursor->peer_state, benchmark->workload, cursor->first,
		     benchmark->items, product);
	cursor->first += benchmark->items;
	if (cursor->first + benchmark->items > cursor->end)
		cursor->first = 0;
}

static void check_every_row(struct benchmark *benchmark)
{
	const struct peer *peer = benchmark->peer;
	struct cursor *cursor = benchmark->state;
	size_t allowed = peer->is_exact ? 0 : cursor->end / 100 + 1;
	do {
		size_t first = cursor->first;
		resolve_next(benchmark, NAMES);
		for (size_t i = 0; i < benchmark->items; i++) {
			struct answer answer = peer->answer(cursor->peer_state, i);
			if (!answer_is_right(benchmark->workload, first + i, answer) &&
			    ++cursor->disagreements > allowed)
				check_answer(peer->name, benchmark->workload, first + i, answer);
		}
	} while (cursor->first);
}

static void set_up_resolve(struct benchmark *benchmark)
{
	const struct peer *peer = benchmark->peer;
	struct workload *workload = benchmark->workload;
	workload_prepare(workload);
	struct cursor *cursor = benchmark->state = allocate(1, sizeof *cursor);
	cursor->peer_state = peer->open(peer, workload->scene);
	cursor->end = SJ_MIN(workload->count, peer->is_slow ? options.slow_addresses : SIZE_MAX);
	benchmark->items = SJ_MIN(peer->is_slow ? SLOW_BATCH_ROWS : BATCH_ROWS, cursor->end);
	check_every_row(benchmark);
}

static void run_resolve(struct benchmark *benchmark, struct run *run)
{
	run_start(run);
	for (size_t i = 0; i < run->iterations; i++)
		resolve_next(benchmark, (enum product)benchmark->argument);
	run_stop(run);
	const struct cursor *cursor = benchmark->state;
	run_count(run, "disagreement", (double)cursor->disagreements / (double)cursor->end);
}

static void tear_down_resolve(struct benchmark *benchmark)
{
	struct cursor *cursor = benchmark->state;
	benchmark->peer->close(cursor->peer_state);
	free(cursor);
}

static void add_resolve_case(struct workload *workload, const struct peer *peer,
			     enum product product)
{
	benchmark_add((struct benchmark){.setup = set_up_resolve,
					 .run = run_resolve,
					 .teardown = tear_down_resolve,
					 .workload = workload,
					 .peer = peer,
					 .argument = product},
		      "%s/%s/%s", family_of(product), workload->name, peer->name);
}

void add_resolve_cases(struct workload *workload)
{
	const struct peer *peer;
	for (size_t i = 0; (peer = peer_at(i)); i++) {
		if (peer->accepts && !peer->accepts(workload->scene))
			continue;
		if (peer->fetch_names)
			add_resolve_case(workload, peer, IDS);
		if (!peer->variant)
			add_resolve_case(workload, peer, NAMES);
	}
}

static void run_load(struct benchmark *benchmark, struct run *run)
{
	const struct peer *peer = benchmark->peer;
	struct workload *workload = benchmark->workload;
	workload_prepare(workload);
	for (size_t i = 0; i < run->iterations; i++) {
		run_start(run);
		void *state = peer->open(peer, workload->scene);
		resolve_rows(peer, state, workload, 0,
			     workload->scene->image_count > 1 ? BATCH_ROWS : 1, NAMES);
		struct answer answer = peer->answer(state, 0);
		run_stop(run);
		if (peer->is_exact || !answer.name)
			check_answer(peer->name, workload, 0, answer);
		peer->close(state);
	}
}

void add_load_cases(struct workload *workload)
{
	const struct peer *peer;
	for (size_t i = 0; (peer = peer_at(i)); i++)
		if (!peer->variant && (!peer->accepts || peer->accepts(workload->scene)))
			benchmark_add((struct benchmark){.run = run_load,
							 .workload = workload,
							 .peer = peer},
				      "load/%s/%s", workload->scene->name, peer->name);
}
