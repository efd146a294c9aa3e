// resolve/.../threads:N and names/.../threads:N: readers that share an engine. An iteration is one
// batch for each reader, but they claim batches as they go, as a pool's workers do.
#include <pthread.h>
#include <stdatomic.h>

#include "bench/cases/cases.h"
#include "bench/peers/symjet_peer.h"

#define CLAIM 16

struct team {
	const struct benchmark *benchmark;
	size_t batches;
	atomic_size_t next;
};

static void *read_batches(void *context)
{
	struct team *team = context;
	const struct workload *workload = team->benchmark->workload;
	struct client *client = client_create(team->benchmark->state);
	for (size_t first; (first = atomic_fetch_add(&team->next, CLAIM)) < team->batches;)
		for (size_t i = first; i < SJ_MIN(first + CLAIM, team->batches); i++) {
			client_resolve(client, workload, i * BATCH_ROWS % workload->count,
				       BATCH_ROWS);
			if (team->benchmark->argument == NAMES)
				client_fetch_names(client, BATCH_ROWS);
		}
	client_destroy(client);
	return NULL;
}

static void set_up(struct benchmark *benchmark)
{
	workload_prepare(benchmark->workload);
	benchmark->state = engine_create(SYMJET_SEARCH_AUTO, 0);
	engine_add_scene(benchmark->state, benchmark->workload->scene);
	engine_check(benchmark->state, benchmark->workload);
}

static void run_readers(struct benchmark *benchmark, struct run *run)
{
	struct team team = {benchmark, run->iterations * benchmark->threads, 0};
	SJ_AUTO_FREE pthread_t *threads = allocate(benchmark->threads, sizeof *threads);
	run_start(run);
	for (size_t i = 1; i < benchmark->threads; i++)
		if ((errno = pthread_create(&threads[i], NULL, read_batches, &team)))
			err(1, "starting a reader");
	read_batches(&team);
	for (size_t i = 1; i < benchmark->threads; i++)
		pthread_join(threads[i], NULL);
	run_stop(run);
}

static void tear_down(struct benchmark *benchmark)
{
	symjet_engine_destroy(benchmark->state);
}

void add_thread_cases(struct workload *workload)
{
	for (enum product product = IDS; product <= NAMES; product++)
		for (size_t threads = 1; threads; threads = next_thread_count(threads))
			benchmark_add((struct benchmark){.setup = set_up,
							 .run = run_readers,
							 .teardown = tear_down,
							 .workload = workload,
							 .argument = product,
							 .threads = threads,
							 .items = threads * BATCH_ROWS},
				      "%s/%s/threads:%zu", family_of(product), workload->name,
				      threads);
}
