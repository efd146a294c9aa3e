// Each writer owns a world: a few processes, and a ring of the states that they have
// been in. It fills in a state before it tells the engine, so a reader can check an
// answer for any time against the ring. Only a reader's hold orders it before a
// writer, and that keeps states, not the engine's snapshots, alive.
#pragma once

#include <stdatomic.h>

#include "stress/stress.h"

enum {
	ENGINES = 2, // over one cache
	WORLDS = 3,  // so that two writers meet in one engine
	READERS = 3,
	PROCESSES = 12, // in a world; the first never exits
	SLOTS = 20,     // more than one node of maps holds
	RING = 256,
	WINDOW = 64, // states that a reader may ask about

	LIBRARIES = 24,
	FUNCTIONS = 200,
	MISSING = 0, // the library that has no file
	NOTHING = UINT8_MAX,
	JIT_FUNCTIONS = 64,
};

struct process {
	uint32_t pid;
	uint64_t exited_at;
	uint8_t libraries[SLOTS];
	bool has_jit;
	bool inherits_jit;     // so an ancestor's file may name its code
	uint8_t jit_functions; // at least so many are in its file
};

struct state {
	uint64_t time;
	struct process processes[PROCESSES];
};

// These count states from the start of the run.
struct world {
	struct symjet_engine *engine;
	_Atomic uint64_t begun, done; // the engine may know, and surely knows, this one
	_Atomic uint64_t floor;       // no new hold is below it
	_Atomic uint64_t holds[READERS];
	_Atomic uint64_t safe_time; // nobody will ask about an earlier one
	struct state ring[RING];
};

enum operation {
	ANSWERS,
	NAMES,
	CHAINS,
	CONVERSIONS,
	DESCRIPTIONS,
	EVENTS,
	LATE_EVENTS,
	JIT_APPENDS,
	RETIREMENTS,
	RESCANS,
	PRELOADS,
	VISITS,
	THREADS,
	OPERATIONS,
};

extern struct torture {
	struct symjet_cache *cache;
	struct symjet_engine *engines[ENGINES];
	char *root;
	struct library libraries[LIBRARIES];
	struct world worlds[WORLDS];
	_Atomic uint64_t clock;
	_Atomic uint64_t watermark; // at least the engines'
	_Atomic uint64_t operations[OPERATIONS];
	atomic_bool over;
} torture;

// Relaxed, so that ThreadSanitizer sees no order that the engine did not make.
static inline void count(enum operation operation, uint64_t times)
{
	atomic_fetch_add_explicit(&torture.operations[operation], times, memory_order_relaxed);
}

static inline bool is_over(void)
{
	return atomic_load_explicit(&torture.over, memory_order_relaxed);
}

void world_init(struct world *world);

// Runs until it is over.
void *write_world(void *world);

// Makes one batch of queries, and aborts on a wrong answer.
void read_world(struct world *world, unsigned reader, struct rng *rng);

// The same for source lines. The first takes over the engine.
void lines_init(struct symjet_engine *engine);
void lines_deinit(void);
void read_lines(struct rng *rng);
