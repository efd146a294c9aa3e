// A warm batch neither allocates nor takes a mutex, whatever its rows are.
#include <pthread.h>

#include "stress/stress.h"
#include "support/dwarf_writer.h"

enum {
	ROWS = 20000,
	FUNCTIONS = 100,
	LIBRARIES = 4, // the first has no file
	PID = 1,
};

static _Thread_local size_t calls;

// The program is linked with --wrap for each of these.
#define COUNTED(type, name, parameters, ...) \
	type __real_##name parameters; \
	type __wrap_##name parameters \
	{ \
		calls++; \
		return __real_##name(__VA_ARGS__); \
	}

// clang-format off
COUNTED(void *, malloc, (size_t size), size)
COUNTED(void *, calloc, (size_t count, size_t size), count, size)
COUNTED(void *, realloc, (void *old, size_t size), old, size)
COUNTED(void *, reallocarray, (void *old, size_t count, size_t size), old, count, size)
COUNTED(void *, aligned_alloc, (size_t alignment, size_t size), alignment, size)
COUNTED(char *, strdup, (const char *text), text)
COUNTED(int, pthread_mutex_lock, (pthread_mutex_t *mutex), mutex)
// clang-format on

static void require_quiet(struct symjet_engine *engine, struct symjet_batch batch)
{
	static struct symjet_frame frames[ROWS];
	static struct symjet_chain chains[ROWS];
	OK(symjet_resolve_lines(engine, &batch, frames, chains));
	for (batch.options = 0; batch.options <= SYMJET_NO_WAIT; batch.options++) {
		calls = 0;
		OK(symjet_resolve(engine, &batch, frames));
		OK(symjet_resolve_lines(engine, &batch, frames, chains));
		if (calls)
			FAIL("%zu allocations or locks in space %d", calls, batch.space);
	}
}

static void give_lines(const char *root, struct symjet_event *map)
{
	char path[4096];
	snprintf(path, sizeof path, "%s/lines", root);
	dwarf_write(path, &(struct dwarf_program){.units = dwarf_sample});
	*map = (struct symjet_event){.kind = SYMJET_EVENT_MAP,
				     .start = map->start,
				     .length = TEXT_SIZE,
				     .pgoff = TEXT_OFFSET,
				     .path = "/lines"};
}

int main(void)
{
	char *root = temp_dir_create();
	struct symjet_engine *engine;
	struct symjet_options options = {.size = sizeof options,
					 .symfs = root,
					 .memory_budget = 1 << 20,
					 .retry_ms = UINT32_MAX};
	OK(symjet_engine_create(&options, &engine));
	REQUIRE(calls);
	numbered_jit_append(root, PID, 0, FUNCTIONS);
	for (unsigned i = 0; i <= LIBRARIES; i++) {
		struct library library;
		library_init(&library, i);
		if (i)
			numbered_write(root, i, FUNCTIONS, false);
		struct symjet_event event =
			i < LIBRARIES ? library_event(&library, i) : jit_event();
		if (i == LIBRARIES - 1)
			give_lines(root, &event);
		event.pid = PID;
		event.time = 1 + i;
		OK(symjet_update(engine, &event, 1));
	}

	static uint64_t addrs[ROWS], offsets[ROWS], times[ROWS];
	static uint32_t dsos[ROWS], flags[ROWS];
	struct rng rng = {0};
	for (size_t i = 0; i < ROWS; i++) {
		uint64_t slot = rng_below(&rng, LIBRARIES + 2), distance = rng_below(&rng, 0x1000);
		addrs[i] = (slot == LIBRARIES ? NUMBERED_JIT : SLOT_ADDR(slot)) + distance;
		offsets[i] = TEXT_OFFSET + distance;
		times[i] = rng_below(&rng, LIBRARIES + 2);
		dsos[i] = (uint32_t)slot;
		flags[i] = rng_one_in(&rng, 2) ? SYMJET_ADDR_USER | SYMJET_ADDR_RETURN : 0;
	}
	struct symjet_batch batch = {
		.size = sizeof batch, .count = ROWS, .addrs = addrs, .pid = PID};
	require_quiet(engine, batch);
	batch.times = times;
	batch.flags = flags;
	require_quiet(engine, batch);
	batch.space = SYMJET_SPACE_OFFSET;
	batch.addrs = offsets;
	batch.dsos = dsos;
	require_quiet(engine, batch);
	REQUIRE(stats_of(engine).frames[SYMJET_RESOLVED] > ROWS &&
		stats_of(engine).compiled_units == 2);
	symjet_engine_destroy(engine);
	temp_dir_destroy(root);
	return 0;
}
