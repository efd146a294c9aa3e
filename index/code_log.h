// Code that comes and goes: an interval index of named ranges, built by appending.
//
// A new version starts only where code replaces code. Within a version, each
// record knows when it was loaded. A zeroed log is empty.
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/vec.h"
#include "index/search.h"

struct sj_code {
	uint64_t start, time;
	const char *name;
	uint32_t length;
	bool contested; // it replaced code of another name or start
};

// Names and numbers, which outlive any index of them.
struct sj_code_store {
	const struct sj_search *search;
	SJ_VEC(struct sj_code) codes;
	struct sj_arena names;
	struct sj_map known; // from a hash of start and name to a number plus one
	size_t known_count;  // of the codes that it has seen
};

struct sj_code_log {
	struct sj_node *ranges;   // now; a range's id is its code's number
	struct sj_node *replaced; // earlier `ranges`, by the time until which they held
	size_t replaced_count;
	uint64_t last_time;
};

void sj_code_store_deinit(struct sj_code_store *store);
void sj_code_log_deinit(struct sj_code_log *log);

// Lets a log that is built again use the untimed codes so far, so that it adds only
// what is new. False when memory runs out.
bool sj_code_store_remember(struct sj_code_store *store);

// The remembered code with this one's start and name, or NULL. The name needs no NUL.
const struct sj_code *sj_code_store_recall(const struct sj_code_store *store, struct sj_code code);

// These return false when memory runs out, and can then be repeated. With time 0,
// no history is kept. `name` must be in the store.
bool sj_code_log_add(struct sj_code_log *log, struct sj_code_store *store, struct sj_code code,
		     uint64_t size);
bool sj_code_log_add_again(struct sj_code_log *log, const struct sj_code_store *store,
			   const struct sj_code *recalled, uint64_t size);
bool sj_code_log_vacate(struct sj_code_log *log, uint64_t start, uint64_t size, uint64_t time);
// Adds the code, and vacates what it no longer covers of its old place.
bool sj_code_log_move(struct sj_code_log *log, struct sj_code_store *store, struct sj_code code,
		      uint64_t size, uint64_t from);

// The code at `addr` if no other was ever there, for a time that is unknown; else NULL.
const struct sj_code *sj_code_log_sole(const struct sj_code_log *log,
				       const struct sj_code_store *store, uint64_t addr);

// The code at `addr` at `time`, or NULL.
const struct sj_code *sj_code_log_find(const struct sj_code_log *log,
				       const struct sj_code_store *store, uint64_t addr,
				       uint64_t time);
