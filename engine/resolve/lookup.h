// The plain lookup: one row at a time, every case. Search routines must agree with it.
#pragma once

#include "engine/cache/probe.h"
#include "engine/machine/machine.h"

// One row of a batch.
struct sj_query {
	uint64_t addr, time; // the time is a key: see sj_query_time()
	uint32_t pid, dso, flags;
};

// Checks a caller's batch, and copies it.
enum symjet_result sj_batch_copy(struct symjet_batch *batch, const struct symjet_batch *given);

// At most `count` rows of such a copy, from `first` on.
struct symjet_batch sj_batch_slice(const struct symjet_batch *batch, size_t first, size_t count);

static inline struct sj_query sj_batch_row(const struct symjet_batch *batch, size_t row)
{
	return (struct sj_query){
		.addr = batch->addrs[row],
		.time = sj_query_time(batch->times ? batch->times[row] : batch->time),
		.pid = batch->pids ? batch->pids[row] : batch->pid,
		.dso = batch->dsos ? batch->dsos[row] : batch->dso,
		.flags = batch->flags ? batch->flags[row] : batch->flag,
	};
}

// What a call sees during one read-side section.
struct sj_lookup {
	struct symjet_engine *engine;
	const struct sj_node *processes;
	const struct sj_process *kernel;
	uint32_t stamp; // see struct sj_history
	struct sj_asker asker;
};

// Sets up `lookup` for its engine, and enters and leaves the section.
void sj_lookup_begin(struct sj_lookup *lookup);
void sj_lookup_end(struct sj_lookup *lookup);

// Also marks it as in use, where that matters.
static inline const struct sj_process *sj_lookup_process(const struct sj_lookup *lookup,
							 uint32_t pid)
{
	const struct sj_process *process =
		sj_search_get(lookup->engine->search, lookup->processes, pid);
	if (SJ_UNLIKELY(lookup->stamp) && process &&
	    atomic_load_explicit(&process->flat->used_at, memory_order_relaxed) < lookup->stamp)
		atomic_store_explicit(&process->flat->used_at, lookup->stamp, memory_order_relaxed);
	return process;
}

// The process's JIT table, where that has the first say.
struct sj_jit_target {
	uint32_t dso;    // 0 if it has none
	uint32_t mapper; // as in struct sj_code_query
};

// Where a query's address lies.
struct sj_target {
	struct sj_port *port; // NULL if nowhere
	uint32_t dso;
	uint64_t addr; // as the port takes it
	bool in_kernel;
	struct sj_jit_target jit;
};

struct sj_target sj_lookup_target(const struct sj_lookup *lookup, enum symjet_space space,
				  const struct sj_query *query);

// A frame is SYMJET_PENDING for an object that must be loaded first. If `jit` is set, the JIT table
// must still be asked, which cannot be done inside the section. The frame stands only if that table
// has no answer.
struct sj_answer {
	struct symjet_frame frame;
	struct sj_jit_target jit;
};

struct sj_answer sj_lookup_frame(const struct sj_lookup *lookup, enum symjet_space space,
				 const struct sj_query *query);

// Whether sj_lookup_growing() gives the same answer at all later times too, until the JIT table
// changes.
bool sj_lookup_lasts(const struct sj_object *object, struct sj_jit_target target,
		     const struct sj_query *query);

// sj_lookup_frame() in a table that grows, between its `enter` and `leave`.
struct symjet_frame sj_lookup_growing(const struct sj_object *object, struct sj_jit_target target,
				      const struct sj_query *query);
