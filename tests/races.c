// Readers against a writer. A freed map or table shows best under a sanitizer.
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "support/harness.h"

SUITE(races);

enum {
	READERS = 3,
	FILES = 3,
	MAPS = 40,
	ROUNDS = 300,
};

struct race {
	// `round` was written before the call. Later ones may be written during it.
	void (*read)(struct race *race, unsigned round);
	atomic_uint begun, written; // the last round that readers may see, and that they must
	atomic_uint unread;         // the first round that no reader has finished a batch in
	sem_t was_read;             // posted by the reader that raises `unread`
	atomic_bool over;
	atomic_uint batches, faults;
};

static void *keep_reading(void *context)
{
	struct race *race = context;
	for (; !race->over; race->batches++) {
		unsigned round = race->written;
		race->read(race, round);
		if (atomic_compare_exchange_strong(&race->unread, &round, round + 1))
			sem_post(&race->was_read);
	}
	return NULL;
}

// However threads are scheduled, each round is read before the next is written. The readers
// never pause, so they also run beside each write.
static void run_race(void (*read)(struct race *race, unsigned round), void (*write)(unsigned round))
{
	struct race race = {.read = read};
	pthread_t readers[READERS];
	sem_init(&race.was_read, 0, 0);
	write(0);
	for (size_t i = 0; i < READERS; i++)
		cr_assert(!pthread_create(&readers[i], NULL, keep_reading, &race));
	for (unsigned round = 1; round < ROUNDS; round++) {
		TEMP_FAILURE_RETRY(sem_wait(&race.was_read));
		race.begun = round;
		write(round);
		race.written = round;
	}
	TEMP_FAILURE_RETRY(sem_wait(&race.was_read));
	race.over = true;
	for (size_t i = 0; i < READERS; i++)
		pthread_join(readers[i], NULL);
	cr_expect_eq(race.faults, 0);
}

static bool resolve_each_map(struct symjet_frame frames[MAPS], uint32_t options)
{
	uint64_t addrs[MAPS];
	for (uint64_t i = 0; i < MAPS; i++)
		addrs[i] = BASE + i * TEXT_SIZE + i;
	struct symjet_batch batch = {.size = sizeof batch,
				     .count = MAPS,
				     .addrs = addrs,
				     .pid = PID,
				     .options = options};
	return symjet_resolve(engine, &batch, frames) == SYMJET_OK;
}

static bool is_named_f(const struct symjet_frame *frame)
{
	char name[16];
	return symjet_frame_name(engine, frame, name, sizeof name) == SYMJET_OK &&
	       !strcmp(name, "f");
}

static uint32_t files[FILES];

static void open_files(void)
{
	for (size_t i = 0; i < FILES; i++)
		files[i] = open_dso(
			put_library(format("%zu.so", i), SJ_HAVE_LIBIBERTY ? "_Z1fv" : "f", NULL));
}

// One update drops every map and puts another file in their place.
static void remap_everything(unsigned round)
{
	struct symjet_event events[MAPS + 1] = {
		{.kind = SYMJET_EVENT_EXEC, .pid = PID, .time = round + 1}};
	for (uint64_t i = 0; i < MAPS; i++)
		events[i + 1] = (struct symjet_event){.kind = SYMJET_EVENT_MAP,
						      .pid = PID,
						      .time = round + 1,
						      .start = BASE + i * TEXT_SIZE,
						      .length = TEXT_SIZE,
						      .pgoff = TEXT_OFFSET,
						      .dso = files[round % FILES]};
	OK(symjet_update(engine, events, SJ_COUNT(events)));
	if (round % 8 == 0)
		OK(symjet_retire(engine, round + 1));
}

// Whether the frame is in that round's file, unless the writer has moved on.
static bool is_current(const struct race *race, unsigned round, const struct symjet_frame *frame)
{
	return frame->dso == files[round % FILES] || race->begun > round;
}

static void read_one_version(struct race *race, unsigned round)
{
	struct symjet_frame frames[MAPS];
	bool right = resolve_each_map(frames, 0) && is_current(race, round, frames);
	for (size_t i = 0; i < MAPS && right; i++)
		right = frames[i].offset == i && frames[i].symbol >= SYMJET_FIRST_SYMBOL &&
			frames[i].dso == frames[0].dso;
	race->faults += !right;
}

Test(races, readers_see_all_of_an_update_or_none)
{
	open_files();
	OK(symjet_preload(engine, files, FILES));
	run_race(read_one_version, remap_everything);
}

static void read_names(struct race *race, unsigned round)
{
	struct symjet_frame frames[MAPS];
	uint32_t options = race->batches % 2 ? SYMJET_NO_WAIT : 0;
	bool right = resolve_each_map(frames, options) && is_current(race, round, frames);
	for (size_t i = 0; i < MAPS && right; i += 13)
		right = frames[i].symbol == SYMJET_PENDING
				? options != 0
				: frames[i].offset == i && is_named_f(&frames[i]);
	race->faults += !right;
}

Test(races, readers_keep_their_names_while_tables_are_evicted)
{
	RESTART(.memory_budget = 1);
	open_files();
	run_race(read_names, remap_everything);
	cr_expect_gt(engine_stats().evictions, FILES);
}

static uint64_t jit_start(unsigned round)
{
	return BASE + (uint64_t)(round % MAPS) * TEXT_SIZE;
}

// Each function is longer than all before it, so no earlier line names its last byte.
static unsigned jit_size(unsigned round)
{
	return MAPS + round;
}

// Adds a line to the map, and now and then replaces the process.
static void grow_jit_map(unsigned round)
{
	const char *line = format("%" PRIx64 " %x f\n", jit_start(round), jit_size(round));
	file_write(format("tmp/perf-%u.map", PID), "a", line, strlen(line));
	struct symjet_event events[] = {
		{.kind = SYMJET_EVENT_EXEC, .pid = PID, .time = round + 1},
		{.kind = SYMJET_EVENT_MAP,
		 .pid = PID,
		 .time = round + 1,
		 .start = BASE,
		 .length = MAPS * TEXT_SIZE},
	};
	if (round % 4 == 0) {
		OK(symjet_update(engine, events, SJ_COUNT(events)));
		OK(symjet_retire(engine, round + 2));
	}
}

static bool has_line_of(unsigned round)
{
	struct symjet_frame frame;
	uint64_t last_byte = jit_start(round) + jit_size(round) - 1;
	struct symjet_batch batch = {sizeof batch, 1, &last_byte, .pid = PID};
	return symjet_resolve(engine, &batch, &frame) == SYMJET_OK &&
	       frame.symbol >= SYMJET_FIRST_SYMBOL && frame.offset == jit_size(round) - 1;
}

static void read_jit_code(struct race *race, unsigned round)
{
	struct symjet_frame frames[MAPS];
	bool right = has_line_of(round) && resolve_each_map(frames, 0);
	for (size_t i = 0; i < MAPS && right; i++)
		right = frames[i].symbol == SYMJET_NO_SYMBOL
				? i > round
				: frames[i].symbol >= SYMJET_FIRST_SYMBOL && frames[i].offset == i;
	race->faults += !right;
}

Test(races, readers_follow_jit_maps_that_grow_and_are_retired)
{
	RESTART(.symfs = path_of("."));
	run_race(read_jit_code, grow_jit_map);
}

Test(races, no_wait_answers_pending_and_loads_in_the_background)
{
	struct symjet_frame frames[MAPS];
	open_files();
	remap_everything(0);
	cr_assert(resolve_each_map(frames, SYMJET_NO_WAIT));
	cr_expect_eq(frames[0].symbol, SYMJET_PENDING);
	while (frames[0].symbol == SYMJET_PENDING && resolve_each_map(frames, SYMJET_NO_WAIT))
		sched_yield();
	EXPECT_TEXT(describe(frames[0]), "f");
	cr_expect_eq(engine_stats().loads, 1);
}

// More files than one round of waiting takes.
Test(races, one_batch_loads_each_of_many_files_once)
{
	enum {
		COUNT = 300
	};
	uint64_t addrs[2 * COUNT];
	uint32_t dsos[2 * COUNT];
	struct symjet_frame frames[2 * COUNT];
	RESTART(.threads = 4);
	for (size_t i = 0; i < COUNT; i++) {
		addrs[i] = addrs[COUNT + i] = TEXT_ADDR;
		dsos[i] = dsos[COUNT + i] =
			open_dso(put_library(format("%zu.so", i), format("f%zu", i), NULL));
	}
	struct symjet_batch batch = {.size = sizeof batch,
				     .count = SJ_COUNT(addrs),
				     .addrs = addrs,
				     .dsos = dsos,
				     .space = SYMJET_SPACE_OBJDUMP};
	OK(symjet_resolve(engine, &batch, frames));
	for (size_t i = 0; i < SJ_COUNT(frames); i++)
		EXPECT_TEXT(describe(frames[i]), format("f%zu", i % COUNT));
	cr_expect_eq(engine_stats().loads, COUNT);
}
