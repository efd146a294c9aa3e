// What a service relies on: queries by build-id, its own storage, files that turn
// up late, counters and fork.
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "support/harness.h"
#include "support/usage.h"

SUITE(embedding);

#define ID "aabbccdd"

static const char *at_offset(uint32_t dso, uint64_t file_offset)
{
	return NAME(file_offset, .dso = dso, .space = SYMJET_SPACE_OFFSET);
}

static void put_debug(const char *name)
{
	PUT_ELF(name, .build_id = ID, .is_debug = true,
		.symbols = SYMBOLS(FUNC("hidden", TEXT_ADDR, 0x100)));
}

static void use_store(void)
{
	put_text("store/.build-id/.keep", "");
	RESTART(.debug_dirs = (const char *[]){path_of("store"), NULL});
}

Test(embedding, build_id_directory_answers_offsets_and_objdump_addresses)
{
	use_store();
	put_library("store/.build-id/aa/bbccdd", "f", ID);
	EXPECT_TEXT(at_offset(open_id(ID), TEXT_OFFSET + 1), "f+0x1");
	EXPECT_TEXT(in_dso(open_id(ID), TEXT_ADDR + 2), "f+0x2");
	struct symjet_frame miss =
		FRAME(0x1234, .dso = open_id("eeff"), .space = SYMJET_SPACE_OFFSET);
	cr_expect(miss.symbol == SYMJET_NO_FILE && miss.offset == 0x1234 && miss.dso);
}

Test(embedding, split_debug_file_answers_offsets_once_its_binary_is_there)
{
	use_store();
	put_debug("store/.build-id/aa/bbccdd.debug");
	uint32_t dso = open_id(ID);
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR), "hidden");
	EXPECT_TEXT(at_offset(dso, TEXT_OFFSET), "(no-file)");
	cr_expect(!info_of(dso).has_offsets);
	PUT_ELF("store/.build-id/aa/bbccdd", .build_id = ID);
	symjet_rescan(engine);
	EXPECT_TEXT(at_offset(dso, TEXT_OFFSET), "hidden");
}

Test(embedding, pair_made_from_headers_resolves_elsewhere)
{
	MAP(.path = PUT_ELF("stripped.so", .build_id = ID));
	struct symjet_location location;
	struct symjet_batch batch = {
		.size = sizeof batch, .count = 1, .addrs = &(uint64_t){BASE + 3}, .pid = PID};
	OK(symjet_convert(engine, &batch, SYMJET_SPACE_OBJDUMP, &location));
	char hex[2 * SYMJET_BUILD_ID_MAX + 1];
	struct symjet_dso_info info = info_of(location.dso);
	symjet_build_id_format(&info.build_id, hex);
	cr_expect_eq(engine_stats().loads, 0);
	use_store();
	put_debug("store/.build-id/aa/bbccdd.debug");
	EXPECT_TEXT(in_dso(open_id(hex), location.addr), "hidden+0x3");
}

// Serves the file "stored" from memory.
static int supply_from_memory(void *calls, const char *path, const struct symjet_build_id *id,
			      bool debug)
{
	++*(atomic_int *)calls;
	if (debug || *path || id->length != 4)
		return -1;
	struct blob bytes = file_read("stored");
	int fd = memfd_create("stored", MFD_CLOEXEC);
	REQUIRE(write(fd, bytes.bytes, bytes.size) == (ssize_t)bytes.size);
	free(bytes.bytes);
	return fd;
}

Test(embedding, supplier_comes_first_and_serves_again_after_eviction)
{
	atomic_int calls = 0;
	size_t descriptors = open_descriptors();
	put_library("stored", "supplied", ID);
	put_library(".debug/.build-id/aa/bbccdd/elf", "cached", ID);
	RESTART(.supply = supply_from_memory, .supply_context = &calls, .memory_budget = 1);
	EXPECT_TEXT(in_dso(open_id(ID), TEXT_ADDR), "supplied");
	cr_expect_gt(calls, 1);
	EXPECT_TEXT(in_dso(open_id("00112233"), TEXT_ADDR), "(wrong-build)");
	put_text("stored", "no ELF file");
	EXPECT_TEXT(in_dso(open_id("44556677"), TEXT_ADDR), "(bad-file)");
	EXPECT_TEXT(in_dso(open_id(ID), TEXT_ADDR), "cached");
	cr_expect_eq(open_descriptors(), descriptors);
}

Test(embedding, missing_file_is_not_looked_for_on_every_batch)
{
	RESTART(.retry_ms = UINT32_MAX);
	MAP(.path = path_of("late.so"));
	EXPECT_TEXT(in_process(BASE), "(no-file)");
	put_library("late.so", "f", NULL);
	MAP(.pid = PID + 1, .path = path_of("late.so"));
	EXPECT_TEXT(in_process(BASE), "(no-file)");
	cr_expect_eq(engine_stats().failed_loads, 1);
}

static enum symjet_status status_at(uint64_t addr, uint32_t options)
{
	struct symjet_frame frame;
	struct symjet_batch batch = {
		.size = sizeof batch, .count = 1, .addrs = &addr, .pid = PID, .options = options};
	REQUIRE(!symjet_resolve(engine, &batch, &frame));
	return symjet_frame_status(&frame);
}

// The harness's alarm ends a wait that is in vain.
static void await(enum symjet_status status, uint32_t options)
{
	while (status_at(BASE, options) != status)
		usleep(1000);
}

Test(embedding, missing_file_is_found_once_its_time_is_up)
{
	for (uint32_t options = 0; options <= SYMJET_NO_WAIT; options++) {
		RESTART(.retry_ms = 20);
		MAP(.path = path_of("late.so"));
		await(SYMJET_NO_FILE, options);
		put_library("late.so", "f", NULL);
		await(SYMJET_RESOLVED, options);
		unlink("late.so");
	}
}

Test(embedding, missing_file_is_found_where_another_process_maps_it)
{
	MAP(.path = "/gone/a.so", .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE), "(no-file)");
	MAP(.pid = PID + 1, .path = put_library("b.so", "f", ID), .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE), "f");
}

Test(embedding, place_of_a_file_is_not_crowded_out_by_many_processes_with_another)
{
	for (uint32_t i = 0; i < 10; i++)
		MAP(.pid = PID + i, .path = i == 1 ? put_library("b.so", "f", ID) : "/gone/a.so",
		    .build_id = build_id(ID), .flags = SYMJET_MAP_LIVE);
	EXPECT_TEXT(in_process(BASE), "f");
}

Test(embedding, rescan_finds_the_debug_file_of_a_stripped_library)
{
	use_store();
	MAP(.path = PUT_ELF("a.so", .build_id = ID));
	EXPECT_TEXT(in_process(BASE), "(no-symbol)");
	put_debug("store/.build-id/aa/bbccdd.debug");
	symjet_rescan(engine);
	EXPECT_TEXT(in_process(BASE), "hidden");
}

// Holds a search at its last step, which is for the debug file.
static struct {
	sem_t reached, opened;
	atomic_bool is_shut;
} gate;

static int supply_at_gate(void *context, const char *path, const struct symjet_build_id *id,
			  bool debug)
{
	(void)context, (void)path;
	if (debug && id->length && gate.is_shut) {
		sem_post(&gate.reached);
		sem_wait(&gate.opened);
	}
	return -1;
}

static void start_with_gate(void)
{
	sem_init(&gate.reached, 0, 0);
	sem_init(&gate.opened, 0, 0);
	gate.is_shut = true;
	RESTART(.supply = supply_at_gate, .retry_ms = UINT32_MAX);
	MAP(.path = path_of("a.so"), .build_id = build_id(ID));
}

static void open_gate(void)
{
	gate.is_shut = false;
	sem_post(&gate.opened);
}

Test(embedding, no_wait_answers_while_a_load_is_stuck)
{
	PUT_ELF("a.so", .build_id = ID, .dynamic_symbols = SYMBOLS(FUNC("f", TEXT_ADDR, 0x100)));
	start_with_gate();
	cr_expect_eq(status_at(BASE, SYMJET_NO_WAIT), SYMJET_PENDING);
	sem_wait(&gate.reached);
	struct symjet_frame frame = FRAME(BASE + 1, .options = SYMJET_NO_WAIT);
	cr_expect(frame.symbol == SYMJET_PENDING && frame.offset == TEXT_OFFSET + 1 && frame.dso);
	MAP(.start = BASE + TEXT_SIZE, .path = put_library("b.so", "g", NULL));
	EXPECT_TEXT(in_process(BASE + TEXT_SIZE), "g");
	open_gate();
	await(SYMJET_RESOLVED, SYMJET_NO_WAIT);
	cr_expect_eq(engine_stats().loads, 2);
}

static void *ask_once(void *unused)
{
	status_at(BASE, 0);
	return unused;
}

static void expect_news_to_count(void (*bring_news)(void))
{
	pthread_t asker;
	start_with_gate();
	cr_assert(!pthread_create(&asker, NULL, ask_once, NULL));
	sem_wait(&gate.reached);
	bring_news();
	open_gate();
	pthread_join(asker, NULL);
	EXPECT_TEXT(in_process(BASE), "f");
}

static void install_and_rescan(void)
{
	put_library("a.so", "f", ID);
	symjet_rescan(engine);
}

static void map_elsewhere(void)
{
	MAP(.pid = PID + 1, .path = put_library("b.so", "f", ID), .build_id = build_id(ID));
}

Test(embedding, rescan_during_a_search_is_not_lost)
{
	expect_news_to_count(install_and_rescan);
}

Test(embedding, rescan_during_the_load_of_a_stripped_file_is_not_lost)
{
	PUT_ELF("a.so", .build_id = ID);
	expect_news_to_count(install_and_rescan);
}

Test(embedding, sighting_during_a_search_is_not_lost)
{
	expect_news_to_count(map_elsewhere);
}

static void *ask_and_convert(void *unused)
{
	struct symjet_location location;
	struct symjet_batch batch = {
		.size = sizeof batch, .count = 1, .addrs = &(uint64_t){BASE}, .pid = PID};
	status_at(BASE, 0);
	REQUIRE(!symjet_convert(engine, &batch, SYMJET_SPACE_OBJDUMP, &location));
	return unused;
}

Test(embedding, call_ends_even_if_every_search_is_overtaken_by_a_rescan)
{
	pthread_t asker;
	start_with_gate();
	cr_assert(!pthread_create(&asker, NULL, ask_and_convert, NULL));
	for (int call = 0; call < 2; call++) {
		sem_wait(&gate.reached);
		symjet_rescan(engine);
		sem_post(&gate.opened);
	}
	pthread_join(asker, NULL);
}

Test(embedding, counters_tell_answers_by_cause_and_what_is_in_memory)
{
	const char *paths[] = {put_library("good.so", "function", NULL), "/gone/a.so",
			       put_library("other.so", "f", "eeff"), put_text("bad.so", "text")};
	for (uint64_t i = 0; i < SJ_COUNT(paths); i++)
		MAP(.start = BASE + i * TEXT_SIZE, .path = paths[i],
		    .build_id = i == 2 ? build_id(ID) : NULL);
	uint64_t addrs[] = {BASE,          BASE + 1,      BASE + 0x100, BASE + 0x1000,
			    BASE + 0x2000, BASE + 0x3000, BASE - 1};
	struct symjet_frame frames[SJ_COUNT(addrs)];
	struct symjet_batch batch = {
		.size = sizeof batch, .count = SJ_COUNT(addrs), .addrs = addrs, .pid = PID};
	for (uint64_t times = 1; times <= 2; times++) {
		OK(symjet_resolve(engine, &batch, frames));
		struct symjet_stats stats = engine_stats();
		cr_expect_eq(stats.frames[SYMJET_RESOLVED], 2 * times);
		for (size_t status = SYMJET_NO_MAP; status <= SYMJET_NO_SYMBOL; status++)
			cr_expect_eq(stats.frames[status], times, "status %zu", status);
		cr_expect(stats.loads == 1 && stats.failed_loads == 3 && !stats.evictions);
		// A file that is no ELF file may hold JIT code, so the process has a table for
		// that.
		cr_expect(stats.dsos == 5 && stats.processes == 1 && stats.symbols == 1);
		cr_expect(stats.name_bytes >= sizeof "function" &&
			  stats.table_bytes > stats.name_bytes);
	}
}

static void *keep_reading(void *over)
{
	while (!*(atomic_bool *)over)
		status_at(BASE, 0);
	return NULL;
}

// Retiring waits for readers, and the parent's were not copied.
static int use_own_engine(const char *path)
{
	struct symjet_event event = {.kind = SYMJET_EVENT_MAP,
				     .pid = PID,
				     .start = BASE,
				     .length = TEXT_SIZE,
				     .pgoff = TEXT_OFFSET,
				     .path = path};
	alarm(60);
	if (symjet_engine_create(NULL, &engine) || symjet_update(engine, &event, 1) ||
	    status_at(BASE, 0) || symjet_retire(engine, 1))
		return 1;
	symjet_engine_destroy(engine);
	return 0;
}

Test(embedding, child_of_a_busy_parent_can_use_an_engine_of_its_own)
{
	const char *path = put_library("a.so", "f", NULL);
	atomic_bool over = false;
	pthread_t threads[2];
	MAP(.path = path);
	// A sanitizer's allocator may be locked at the fork, so the threads allocate nothing.
	await(SYMJET_RESOLVED, SYMJET_NO_WAIT);
	for (size_t i = 0; i < SJ_COUNT(threads); i++)
		cr_assert(!pthread_create(&threads[i], NULL, keep_reading, &over));
	while (engine_stats().frames[SYMJET_RESOLVED] < 10000)
		sched_yield();
	for (int i = 0; i < 10; i++) {
		int status;
		pid_t child = fork();
		if (!child)
			_exit(use_own_engine(path));
		cr_assert(waitpid(child, &status, 0) == child && !status);
		OK(symjet_retire(engine, 1));
	}
	over = true;
	for (size_t i = 0; i < SJ_COUNT(threads); i++)
		pthread_join(threads[i], NULL);
	EXPECT_TEXT(in_process(BASE), "f");
}
