// What the stress programs share.
#pragma once

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/vec.h"
#include "support/files.h"
#include "support/numbered.h"
#include "support/require.h"
#include "support/rng.h"

#define FAIL(...) (fprintf(stderr, "FAILED: " __VA_ARGS__), fputc('\n', stderr), abort())
#define OK(call) ((call) == SYMJET_OK ? (void)0 : FAIL("%s: %s", #call, symjet_last_error()))

// Where a process maps its libraries, one in each slot.
#define SLOT_SIZE 0x100000
#define SLOT_ADDR(slot) (0x7f0000000000 + (uint64_t)(slot)*SLOT_SIZE)

static inline double seconds_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline struct symjet_stats stats_of(struct symjet_engine *engine)
{
	struct symjet_stats stats = {.size = sizeof stats};
	OK(symjet_engine_stats(engine, &stats));
	return stats;
}

// What events point at.
struct library {
	char path[NUMBERED_NAME_MAX];
	struct symjet_build_id id;
};

static inline void library_init(struct library *library, unsigned number)
{
	numbered_path(number, library->path);
	library->id = numbered_build_id(number);
}

// These two lack a pid and a time.
static inline struct symjet_event library_event(const struct library *library, unsigned slot)
{
	return (struct symjet_event){.kind = SYMJET_EVENT_MAP,
				     .start = SLOT_ADDR(slot),
				     .length = SLOT_SIZE,
				     .pgoff = TEXT_OFFSET,
				     .path = library->path,
				     .build_id = &library->id};
}

static inline struct symjet_event jit_event(void)
{
	return (struct symjet_event){
		.kind = SYMJET_EVENT_MAP, .start = NUMBERED_JIT, .length = SLOT_SIZE};
}
