// Many engines over one cache.
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "support/harness.h"
#include "support/numbered.h"
#include "support/require.h"

SUITE(sharing);

#define ID "aabbccdd"

enum {
	ENGINES = 20
};

static struct symjet_cache *create_cache(struct symjet_cache_options options)
{
	struct symjet_cache *cache;
	options.size = sizeof options;
	OK(symjet_cache_create(&options, &cache));
	return cache;
}
#define CACHE(...) create_cache((struct symjet_cache_options){__VA_ARGS__})

static atomic_uint askers, held_loads;

static void *resolve_base(void *host)
{
	struct symjet_frame frame;
	struct symjet_batch batch = {sizeof batch, 1, &(uint64_t){BASE}, .pid = PID};
	askers++;
	REQUIRE(!symjet_resolve(host, &batch, &frame) && !symjet_frame_status(&frame));
	return NULL;
}

// Keeps the first load from ending before the last thread has started.
static int supply_once_all_ask(void *context, const char *path, const struct symjet_build_id *id,
			       bool debug)
{
	(void)context, (void)path, (void)id, (void)debug;
	held_loads++;
	while (askers < ENGINES)
		usleep(1000);
	return SYMJET_SUPPLY_NONE;
}

Test(sharing, twenty_engines_load_a_build_once_wherever_each_has_it)
{
	struct symjet_cache *cache = CACHE(.supply = supply_once_all_ask);
	struct symjet_engine *engines[ENGINES];
	pthread_t threads[ENGINES];
	const char *first = put_library("first", "f", ID);
	for (size_t i = 0; i < ENGINES; i++) {
		RESTART(.cache = cache);
		MAP(.path = i % 2 ? first : put_library(format("copy%zu", i), "f", ID));
		engines[i] = SJ_TAKE(engine);
	}
	symjet_cache_destroy(cache);
	for (size_t i = 0; i < ENGINES; i++)
		cr_assert(!pthread_create(&threads[i], NULL, resolve_base, engines[i]));
	for (size_t i = 0; i < ENGINES; i++) {
		pthread_join(threads[i], NULL);
		symjet_engine_destroy(engine);
		engine = engines[i];
		EXPECT_TEXT(in_process(BASE), "f");
	}
	cr_expect(engine_stats().loads == 1 && engine_stats().symbols == 1);
	cr_expect_gt(held_loads, 0);
}

Test(sharing, table_outlasts_the_engine_that_loaded_it)
{
	struct symjet_cache *cache = CACHE(0);
	const char *path = put_library("a.so", "f", NULL);
	for (size_t i = 0; i < 3; i++) {
		RESTART(.cache = cache);
		MAP(.path = path);
		EXPECT_TEXT(in_process(BASE), "f");
	}
	cr_expect_eq(engine_stats().loads, 1);
	symjet_cache_destroy(cache);
}

Test(sharing, each_machine_has_its_own_processes_and_files)
{
	struct symjet_cache *cache = CACHE(0);
	struct symjet_engine *engines[2];
	for (size_t i = 0; i < 2; i++) {
		put_library(format("host%zu/app", i), format("of_host%zu", i), NULL);
		put_text(format("host%zu/tmp/perf-5000000.map", i), format("1000 10 jit%zu\n", i));
		RESTART(.cache = cache, .symfs = path_of(format("host%zu", i)));
		EXPECT_TEXT(in_process(BASE), "(no-map)");
		MAP(.path = "/app");
		MAP(.path = "//anon", .start = 0x1000, .length = 0x1000);
		engines[i] = SJ_TAKE(engine);
	}
	for (size_t i = 0; i < 2; i++) {
		engine = engines[i];
		EXPECT_TEXT(in_process(BASE), format("of_host%zu", i));
		EXPECT_TEXT(in_process(0x1000), format("jit%zu", i));
	}
	symjet_engine_destroy(engines[0]);
	symjet_cache_destroy(cache);
}

static int supply_stored(void *calls, const char *path, const struct symjet_build_id *id,
			 bool debug)
{
	(void)path, (void)id;
	*(size_t *)calls += !debug;
	return debug ? -1 : open("stored", O_RDONLY | O_CLOEXEC);
}

Test(sharing, file_known_only_by_its_path_is_supplied_for_each_machine_and_each_map)
{
	size_t calls = 0;
	struct symjet_cache *cache = CACHE(.supply = supply_stored, .supply_context = &calls);
	for (uint32_t i = 0; i < 4; i++) {
		if (i % 2 == 0)
			RESTART(.cache = cache, .machine = SYMJET_OTHER_MACHINE);
		put_library("stored", format("version%u", i), NULL);
		MAP(.pid = PID + i, .path = "/app");
		EXPECT_TEXT(NAME(BASE, .pid = PID + i), format("version%u", i));
	}
	symjet_cache_destroy(cache);
}

Test(sharing, build_is_supplied_once_for_all_other_machines)
{
	size_t calls = 0;
	struct symjet_cache *cache = CACHE(.supply = supply_stored, .supply_context = &calls);
	put_library("stored", "f", ID);
	for (size_t i = 0; i < 3; i++) {
		RESTART(.cache = cache, .machine = SYMJET_OTHER_MACHINE);
		MAP(.path = "/app", .build_id = build_id(ID));
		EXPECT_TEXT(in_process(BASE), "f");
	}
	cr_expect_eq(calls, 1);
	symjet_cache_destroy(cache);
}

Test(sharing, one_machines_maps_choose_no_file_for_another)
{
	put_library("1/.build-id/aa/bbccdd", "f", ID);
	PUT_ELF("2/.build-id/aa/bbccdd", .build_id = ID,
		.symbols = SYMBOLS(FUNC("f", TEXT_ADDR, 1)),
		.sections = SECTIONS(CODE(".text", TEXT_ADDR, TEXT_SIZE, .offset = 0x3000)));
	struct symjet_cache *cache = CACHE(.debug_dirs = (const char *[]){"1", "2", NULL});
	for (uint64_t pgoff = TEXT_OFFSET; pgoff <= 0x3000; pgoff += 0x2000) {
		uint32_t dso;
		RESTART(.cache = cache, .machine = SYMJET_OTHER_MACHINE);
		MAP(.start = BASE, .length = TEXT_SIZE, .pgoff = pgoff, .path = "/app",
		    .build_id = build_id(ID));
		EXPECT_TEXT(in_process(BASE), "f");
		OK(symjet_dso_open(engine, NULL, build_id(ID), &dso));
		MAP(.start = BASE, .length = TEXT_SIZE, .pgoff = 0x3000, .dso = dso);
		EXPECT_TEXT(NAME(TEXT_OFFSET, .dso = dso, .space = SYMJET_SPACE_OFFSET), "f");
	}
	symjet_cache_destroy(cache);
}

Test(sharing, copy_that_one_machine_maps_is_not_anothers)
{
	struct symjet_cache *cache = CACHE(0);
	for (size_t i = 0; i < 2; i++) {
		RESTART(.cache = cache);
		MAP(.time = 10, .path = "/gone/a.so", .build_id = build_id(ID));
		EXPECT_TEXT(in_process(BASE), "(no-file)");
		MAP(.time = 20, .pid = PID + 1, .path = put_library("a.so", "f", ID),
		    .build_id = build_id(ID));
		EXPECT_TEXT(NAME(BASE, .time = 30), "f");
	}
	symjet_cache_destroy(cache);
}

Test(sharing, new_engine_gets_a_debug_file_that_came_while_none_had_the_library)
{
	struct symjet_cache *cache = CACHE(0);
	const char *path = PUT_ELF("a.so", .build_id = ID);
	for (size_t i = 0; i < 2; i++) {
		RESTART(.cache = cache);
		MAP(.path = path);
		EXPECT_TEXT(in_process(BASE), i ? "f" : "(no-symbol)");
		put_library(".debug/.build-id/aa/bbccdd/debug", "f", ID);
	}
	symjet_cache_destroy(cache);
}

Test(sharing, one_budget_covers_all_engines)
{
	char path[NUMBERED_NAME_MAX];
	const size_t budget = 100000;
	struct symjet_cache *cache = CACHE(.memory_budget = budget);
	for (unsigned i = 0; i < ENGINES; i++) {
		numbered_write(".", i, 500, false);
		RESTART(.cache = cache);
		cr_expect_neq(*in_dso(open_dso(numbered_path(i, path) + 1), TEXT_ADDR), '(');
	}
	cr_expect(engine_stats().evictions && engine_stats().table_bytes <= budget);
	symjet_cache_destroy(cache);
}

Test(sharing, options_of_the_cache_are_refused_beside_one)
{
	struct symjet_engine *other;
	struct symjet_options options = {sizeof options, .memory_budget = 1, .cache = CACHE(0)};
	cr_expect_eq(symjet_engine_create(&options, &other), SYMJET_INVALID);
	EXPECT_MENTION(symjet_last_error(), "memory_budget");
	symjet_cache_destroy(options.cache);
}

// Between them, these take every lock of the engine and the cache.
static void *use_engine(void *unused)
{
	struct symjet_stats stats = {.size = sizeof stats};
	struct symjet_event event = {SYMJET_EVENT_MAP, PID + 1, .length = 1, .path = "/dev/null"};
	REQUIRE(!symjet_update(engine, &event, 1) && !symjet_retire(engine, 0) &&
		!symjet_engine_stats(engine, &stats));
	return unused;
}

static int supply_once_others_got_through(void *calls, const char *path,
					  const struct symjet_build_id *id, bool debug)
{
	(void)path, (void)id, (void)debug;
	pthread_t thread;
	REQUIRE(!pthread_create(&thread, NULL, use_engine, NULL) && !pthread_join(thread, NULL));
	++*(size_t *)calls;
	return -1;
}

Test(sharing, no_lock_is_held_while_a_file_is_supplied)
{
	size_t calls = 0;
	RESTART(.supply = supply_once_others_got_through, .supply_context = &calls, .threads = 1,
		.memory_budget = 1);
	MAP(.path = PUT_ELF("a.so", .build_id = ID), .build_id = build_id(ID));
	MAP(.start = BASE + TEXT_SIZE, .path = "/gone/b.so", .build_id = build_id("bbbbbbbb"));
	for (size_t round = 0; round < 2; round++) {
		EXPECT_TEXT(in_process(BASE), "(no-symbol)");
		cr_expect_eq(info_of(FRAME(BASE + TEXT_SIZE, 0).dso).status, SYMJET_NO_FILE);
		symjet_rescan(engine);
	}
	cr_expect_geq(calls, 8);
}
