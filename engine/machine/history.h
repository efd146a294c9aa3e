// The processes of one machine, and the log of what has happened to them.
#pragma once

#include "base/vec.h"
#include "engine/machine/process.h"
#include "engine/machine/registry.h"

// An event, with its file looked up.
struct sj_step {
	uint64_t time;
	enum symjet_event_kind kind; // never SYMJET_EVENT_SYMBOL
	uint32_t pid, parent;
	uint32_t flags, uid; // as in the event
	bool is_of_file;     // an executable map of a program or library
	bool is_seen_running;
	uint64_t start;
	struct sj_range range;
	uint64_t began, ended, start_ticks; // of its process, as in struct sj_jit_owner
	// A JIT DSO for the process: that of the jitdump that it maps, or one that it keeps across
	// this exec.
	struct sj_dso *given_jit;
	struct sj_dso *made_jit; // by this step, so that a replay keeps its ids
	uint64_t latest;         // in the log: no step up to this one is later
};

struct sj_history {
	sj_public_tree processes; // by pid
	// Relaxed. While there are many processes, readers stamp the maps that they use with the
	// number of retirements so far, plus one. Else 0.
	_Atomic uint32_t stamp;

	// Immutable.
	struct sj_registry *registry;
	struct sj_value_type range_type, version_type, process_type;
	size_t process_limit;

	// Under the writers' lock.
	size_t process_count;
	uint64_t watermark;         // no event may be this old, or older
	SJ_VEC(struct sj_step) log; // every step after the watermark, in the order given
	uint64_t versions_made;
	uint32_t retirements;
	struct sj_map gone; // a pid that /proc no longer has, to a time by which it exited
	uint64_t dropped;   // processes that were forgotten without an exit
};

// It must not move.
void sj_history_init(struct sj_history *history, struct sj_registry *registry,
		     size_t process_limit);
void sj_history_deinit(struct sj_history *history);

// The rest need the writers' lock.

static inline bool sj_is_logged(const struct sj_history *history, const struct sj_step *step)
{
	return step->time > history->watermark;
}

// Each adds 1 or -1 to the counts of all that a copy holds.
void sj_step_count(struct sj_history *history, const struct sj_step *step, int change);
void sj_version_count(struct sj_history *history, const struct sj_version *version, int change);
void sj_process_count(struct sj_history *history, const struct sj_process *process, int change);

// Drops the logged steps from this one on.
void sj_history_cut_log(struct sj_history *history, size_t count);
