// The plain lookup: one row at a time, every case. The kernels must agree with it.
#pragma once

#include "engine/engine.h"

// One row of a batch.
struct sj_query {
	uint64_t addr, time; // the time is a key: see sj_query_time()
	uint32_t pid, dso, flags;
};

// Checks a caller's batch, and copies it.
enum symjet_result sj_batch_copy(struct symjet_batch *batch, const struct symjet_batch *given);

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
	// Fixed for the whole call, so that a failure just recorded is never due for a retry.
	uint64_t now_ms;
	// The DSO last searched for. Its failure stands, or steady rescans could hold the
	// call for ever.
	uint32_t searched;
};

static inline enum symjet_status sj_lookup_absence(const struct sj_lookup *lookup,
						   const struct sj_dso *dso)
{
	return sj_dso_absence(dso, dso->id == lookup->searched ? 0 : lookup->now_ms);
}

// Sets up `lookup` for its engine, and enters and leaves the section.
void sj_lookup_begin(struct sj_lookup *lookup);
void sj_lookup_end(struct sj_lookup *lookup);

static inline const struct sj_process *sj_lookup_process(const struct sj_lookup *lookup,
							 uint32_t pid)
{
	return sj_search_get(lookup->engine->search, lookup->processes, pid);
}

// Where a query's address lies.
struct sj_target {
	struct sj_dso *dso; // NULL if nowhere
	uint64_t addr;      // in the DSO
	enum sj_side side;
	bool in_kernel;
};

struct sj_target sj_lookup_target(const struct sj_lookup *lookup, enum symjet_space space,
				  const struct sj_query *query);

// Gives SYMJET_PENDING for a table that must be loaded first, and for all JIT code.
struct symjet_frame sj_lookup_frame(const struct sj_lookup *lookup, enum symjet_space space,
				    const struct sj_query *query);

// The same for a query known to be in this JIT table, under its shared lock.
struct symjet_frame sj_lookup_jit_frame(const struct sj_jit *jit, const struct sj_query *query);
