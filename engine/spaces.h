// Address spaces through time.
//
// A process has a history: a tree of versions by time, each with its own maps.
// Versions share all the nodes that they have in common, so an event costs a few
// nodes and a fork none. A query picks its version once, and then needs no check
// of any map's lifetime.
#pragma once

#include "engine/dso.h"

struct sj_version {
	struct sj_node *maps;
	struct sj_flat *flat; // only once it has been replaced, and only if it lasted
	struct sj_dso *jit;   // NULL until it maps anonymous memory
	bool exited;
	bool is_live; // a map said SYMJET_MAP_LIVE
};

struct sj_process {
	// The latest version, which most queries want. NULL in the middle of a change.
	uint64_t since;
	struct sj_flat *flat;
	struct sj_node *history;
	uint64_t last_time; // of its events and of forks from it
};

// An event, with its file looked up.
struct sj_step {
	uint64_t time;
	enum symjet_event_kind kind; // never SYMJET_EVENT_SYMBOL
	uint32_t pid, parent;
	uint32_t flags, uid; // as in the event
	uint64_t start;
	struct sj_range range;
	struct sj_dso *jitdump; // if the range is the process's mapping of one
	struct sj_dso *jit;     // the one that it made, so that a replay keeps its ids
	uint64_t latest;        // in the log: no step up to this one is later
};

typedef SJ_VEC(struct sj_step) sj_steps;

// Time 0, which means now, as a key.
static inline uint64_t sj_query_time(uint64_t time)
{
	return time ? time : UINT64_MAX;
}

// NULL if the process, which may be NULL, did not exist then.
static inline const struct sj_version *sj_version_at(const struct sj_process *process,
						     uint64_t time)
{
	return process ? sj_tree_floor(process->history, time).value : NULL;
}

static inline const struct sj_node *sj_maps_at(const struct sj_process *process, uint64_t time)
{
	if (process && process->flat && time >= process->since)
		return process->flat->root;
	const struct sj_version *version = sj_version_at(process, time);
	return version ? version->maps : NULL;
}

// A group of changes, under the writers' lock. Needs deinit, which undoes what
// was not committed.
struct sj_change {
	struct symjet_engine *engine;
	struct sj_draft *draft;
	size_t logged_before;
	size_t process_count, step_count;
	SJ_VEC(uint32_t) touched; // pids whose `flat` has been dropped
	uint64_t rewind_to;       // the time of the earliest late step, or 0
};

enum symjet_result sj_change_init(struct sj_change *change, struct symjet_engine *engine);
void sj_change_deinit(struct sj_change *change);
enum symjet_result sj_change_add(struct sj_change *change, struct sj_step step);
enum symjet_result sj_change_commit(struct sj_change *change);

// The process's latest maps, with the changes so far.
const struct sj_node *sj_change_maps(const struct sj_change *change, uint32_t pid);

void sj_spaces_deinit(struct symjet_engine *engine);
