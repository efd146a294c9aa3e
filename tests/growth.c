// What a long-running service must not pile up.
#include <pthread.h>
#include <stdatomic.h>

#include "base/limits.h"
#include "engine/sync/turnstile.h"
#include "io/linux/clocks.h"
#include "support/harness.h"
#include "support/jitdump_writer.h"
#include "support/numbered.h"
#include "support/usage.h"

SUITE(growth);

Test(growth, closed_build_ids_are_forgotten)
{
	size_t level = 0;
	for (uint32_t i = 1; i <= 6 * SJ_MAX_IDLE_DSOS; i++) {
		struct symjet_build_id id = {.length = 20};
		uint32_t dso;
		memcpy(id.bytes, &i, sizeof i);
		REQUIRE(!symjet_dso_open(engine, NULL, &id, &dso));
		symjet_dso_close(engine, dso);
		if (i <= 2 * SJ_MAX_IDLE_DSOS && i % 1024 == 0)
			level = SJ_MAX(level, allocated_bytes());
	}
	cr_expect_leq(engine_stats().dsos, 3 * SJ_MAX_IDLE_DSOS / 2);
	cr_expect_leq(allocated_bytes(), level + level / 2);
}

Test(growth, process_that_has_ended_goes_without_an_exit)
{
	const char *line;
	uint32_t pid = start_child("sh -c 'echo; cat'", &line);
	OK(symjet_add_process(engine, pid, 0));
	for (size_t i = 0; i < 2; i++)
		OK(symjet_retire(engine, sj_clock_now(CLOCK_BOOTTIME)));
	cr_expect_eq(engine_stats().processes, 1);

	// Samples from before its end may still be on their way.
	uint64_t while_running = sj_clock_now(CLOCK_BOOTTIME);
	stop_child();
	for (size_t i = 0; i < 2; i++)
		OK(symjet_retire(engine, while_running));
	cr_expect_eq(engine_stats().processes, 1);
	OK(symjet_retire(engine, sj_clock_now(CLOCK_BOOTTIME)));
	cr_expect(!engine_stats().processes && engine_stats().dropped_processes == 1);
}

Test(growth, so_does_one_whose_maps_were_said_to_be_live)
{
	MAP(.time = 1, .path = "/a.so", .flags = SYMJET_MAP_LIVE);
	MAP(.time = 1, .pid = PID + 1, .path = "/a.so");
	for (size_t i = 0; i < 2; i++)
		OK(symjet_retire(engine, sj_clock_now(CLOCK_BOOTTIME)));
	EXPECT_TEXT(in_process(BASE), "(no-map)");
	EXPECT_TEXT(NAME(BASE, .pid = PID + 1), "(no-file)");
}

Test(growth, beyond_the_limit_quiet_processes_go_and_queried_ones_stay)
{
	RESTART(.process_limit = 100);
	MAP(.time = 1, .path = put_library("a.so", "f", NULL));
	for (uint32_t i = 1; i <= 1000; i++) {
		EVENT(FORK, .pid = PID + i, .parent = PID + i - 1, .time = 10 * (uint64_t)i);
		if (i % 20)
			continue;
		EXPECT_TEXT(in_process(BASE), "f");
		OK(symjet_retire(engine, 10 * (uint64_t)i));
	}
	cr_expect(engine_stats().processes == 100 && engine_stats().dropped_processes == 901);
	EXPECT_TEXT(NAME(BASE, .pid = PID + 1), "(no-map)");
	EXPECT_TEXT(NAME(BASE, .pid = PID + 990), "f");
}

Test(growth, damaged_jitdump_that_keeps_growing_is_stored_once)
{
	struct blob dump = {0};
	jitdump_header(&dump, PID, 0);
	for (uint64_t i = 0; i < 1000; i++)
		jitdump_load(&dump, 10, BASE + i * 0x10, 0x10, format("function %" PRIu64, i));
	blob_append(&dump, NULL, 32);
	file_write("jit-5000000.dump", "w", dump.bytes, dump.size);
	MAP(.path = path_of("jit-5000000.dump"), .start = 0x1000, .length = 0x1000);
	MAP(.path = "//anon");
	EXPECT_TEXT(in_process(BASE), "(bad-file)");
	uint64_t bytes = engine_stats().table_bytes;
	for (size_t i = 0; i < 20; i++) {
		file_write("jit-5000000.dump", "a", dump.bytes, 64);
		EXPECT_TEXT(in_process(BASE), "(bad-file)");
	}
	cr_expect_eq(engine_stats().table_bytes, bytes);
	free(dump.bytes);
}

enum {
	READERS = 64,
	LIBRARIES = 32,
	BUDGET = 512 << 10,
};

static struct {
	uint32_t dsos[LIBRARIES];
	atomic_uint next;
	_Atomic uint64_t most_bytes;
} crowd;

static void *read_some(void *unused)
{
	for (size_t i = 0; i < 8; i++) {
		struct symjet_frame frame;
		struct symjet_stats stats = {.size = sizeof stats};
		struct symjet_batch batch = {sizeof batch, 1, &(uint64_t){TEXT_ADDR},
					     SYMJET_SPACE_OBJDUMP,
					     .dso = crowd.dsos[crowd.next++ % LIBRARIES]};
		REQUIRE(!symjet_resolve(engine, &batch, &frame) && !symjet_frame_status(&frame) &&
			!symjet_engine_stats(engine, &stats));
		uint64_t bytes = stats.table_bytes + stats.garbage_bytes, most = crowd.most_bytes;
		while (bytes > most &&
		       !atomic_compare_exchange_weak(&crowd.most_bytes, &most, bytes))
			continue;
	}
	return unused;
}

static uint64_t peak_of_a_crowd(size_t budget)
{
	char path[NUMBERED_NAME_MAX];
	pthread_t readers[READERS];
	RESTART(.memory_budget = budget, .threads = 2);
	crowd.most_bytes = 0;
	for (unsigned i = 0; i < LIBRARIES; i++)
		crowd.dsos[i] = open_dso(numbered_path(i, path) + 1);
	for (size_t i = 0; i < READERS; i++)
		cr_assert(!pthread_create(&readers[i], NULL, read_some, NULL));
	for (size_t i = 0; i < READERS; i++)
		pthread_join(readers[i], NULL);
	return crowd.most_bytes;
}

Test(growth, crowd_of_readers_takes_less_with_a_budget_than_without)
{
	for (unsigned i = 0; i < LIBRARIES; i++)
		numbered_write(".", i, 5000, false);
	uint64_t without = peak_of_a_crowd(0);
	cr_assert_gt(without, 8 * (uint64_t)BUDGET);
	cr_expect_lt(peak_of_a_crowd(BUDGET), without);
}

static struct {
	struct sj_turnstile turnstile;
	pthread_barrier_t all_done;
	atomic_uint arrived, running, threads;
} queue;

static enum symjet_result work_and_fail(void *mark)
{
	static _Thread_local bool has_worked;
	queue.threads += !has_worked;
	has_worked = true;
	REQUIRE(++queue.running <= 2);
	do
		usleep(100);
	while (queue.arrived < READERS);
	queue.running--;
	return sj_fail(SYMJET_BAD_DATA, "%p", mark);
}

static void *queue_up(void *unused)
{
	char own[32];
	snprintf(own, sizeof own, "%p", (void *)own);
	queue.arrived++;
	REQUIRE(sj_turnstile_run(&queue.turnstile, work_and_fail, own) == SYMJET_BAD_DATA &&
		!strcmp(symjet_last_error(), own));
	pthread_barrier_wait(&queue.all_done);
	return unused;
}

// malloc keeps the high-water mark of every thread that has made a table.
Test(growth, crowd_has_its_tables_made_on_a_few_threads)
{
	pthread_t readers[READERS];
	sj_turnstile_init(&queue.turnstile, 2);
	pthread_barrier_init(&queue.all_done, NULL, READERS);
	for (size_t i = 0; i < READERS; i++)
		cr_assert(!pthread_create(&readers[i], NULL, queue_up, NULL));
	for (size_t i = 0; i < READERS; i++)
		pthread_join(readers[i], NULL);
	sj_turnstile_deinit(&queue.turnstile);
	cr_expect_leq(queue.threads, 6);
}
