// Address spaces through time, as readers see them.
//
// A process has a history: a tree of versions by time, each with its own maps.
// Versions share all the nodes that they have in common, so an event costs a few
// nodes and a fork none. A query picks its version once, and then needs no check
// of any map's lifetime.
#pragma once

#include "engine/cache/object.h"

// A range with SJ_RANGE_JIT and no port is anonymous memory, and its `id` is the pid that mapped
// it. With a port too, the process's JIT table comes first, and the port's file second.
enum sj_range_flag {
	SJ_RANGE_DATA = 1 << 0,
	SJ_RANGE_JIT = 1 << 1,
	// Only with SJ_RANGE_JIT: the range is not executable now, though a JIT may be writing code
	// there.
	SJ_RANGE_JIT_DATA = 1 << 2,
};

// NULL if it has none.
static inline struct sj_port *sj_range_port(const struct sj_range *range)
{
	if (!range->link || range->link == &sj_empty_link)
		return NULL;
	return range->flags & SJ_RANGE_JIT ? SJ_CONTAINER(range->link, struct sj_port, closed)
					   : SJ_CONTAINER(range->link, struct sj_port, link);
}

static inline void sj_range_set_port(struct sj_range *range, struct sj_port *port)
{
	range->link = range->flags & SJ_RANGE_JIT ? &port->closed : &port->link;
}

struct sj_version {
	struct sj_node *maps;
	struct sj_flat *flat; // set when it is replaced, if it lasted: see put_version()
	struct sj_dso *jit;   // NULL until it maps anonymous memory
	uint32_t program;     // the DSO of its first executable file
	// Tells versions apart, counting from 1. It wraps around, but no interner remembers a
	// serial for that long.
	uint32_t serial : 29;
	bool exited : 1;
	bool is_live : 1;          // a map said SYMJET_MAP_LIVE
	bool was_seen_running : 1; // says the caller, so /proc can tell that it is over
};

#define SJ_LAST_SERIAL ((1U << 29) - 1)

_Static_assert(sizeof(struct sj_version) <= sizeof(struct sj_value), "a version fits in a tree");

struct sj_process {
	// The latest version, which most queries want. NULL in the middle of a change.
	uint64_t since;
	struct sj_flat *flat;
	struct sj_node *history;
	uint64_t last_time; // of its events and of forks from it
};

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
