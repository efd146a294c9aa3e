// An object's unwind rules. The set grows until it is evicted, as a whole and apart from the
// object's other tables.
#pragma once

#include "engine/cache/budget.h"
#include "engine/cache/object.h"
#include "index/rule_table.h"
#include "io/unwind/source.h"

// In the order in which they are believed. Go's .debug_frame hides where it switches stacks, and
// musl's describes its signal trampoline as a plain function.
enum sj_rule_origin {
	SJ_FROM_EH_FRAME,
	SJ_FROM_GO,
	SJ_FROM_STUBS,
	SJ_FROM_DEBUG_FRAME,
	SJ_FROM_PROLOGUES,
	SJ_RULE_ORIGINS,
};

// The release stores to `is_open` and to `tables`, under the set's lock, pair with the acquire
// loads in rule_finder.c.
struct sj_rule_part {
	atomic_bool is_open;
	bool lacks_file;
	struct sj_rule_source *source;           // NULL if there is none of this kind
	_Atomic(struct sj_rule_table *) *tables; // by unit
};

struct sj_rule_set {
	struct sj_object *object;
	uint64_t serial; // no other set of its cache has had it; from 1
	pthread_mutex_t
		lock; // held while a part is opened or compiled, and taken before the cache's
	struct sj_rule_part parts[SJ_RULE_ORIGINS];
	atomic_size_t bytes;  // it only counts
	atomic_bool may_gain; // from a file or a debug file that was missing
	// Under the cache's lock. It is freed once it has been dropped and has no pins.
	struct sj_resident resident;
};

// Keeps the object's set until it is released, which must be before the object is. Both take the
// cache's lock.
enum symjet_result sj_rules_acquire(struct sj_object *object, struct sj_rule_set **set);
void sj_rules_release(struct sj_rule_set *set);

void sj_rules_count_bytes(struct sj_rule_set *set, size_t bytes);

// Under the cache's lock. sj_rules_rescan() drops the set only if its `may_gain` is true.
void sj_rules_drop(struct sj_object *object);
void sj_rules_rescan(struct sj_object *object);
