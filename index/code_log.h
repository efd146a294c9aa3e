// Code that comes and goes: an interval index of named ranges, built by appending.
//
// Records with times can be asked about the past: a new version starts wherever code replaces code.
// For records without times, the log knows two things of each address: whether it had another name
// before, and which record gave it its present name. A zeroed log is empty.
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/vec.h"
#include "index/search.h"

struct sj_code {
	uint64_t start, time;
	const char *name;
	uint32_t length;
	uint32_t origin; // the number that it had before any move; the log sets it
};

// Names and numbers, which outlive any index of them.
struct sj_code_store {
	const struct sj_search *search;
	SJ_VEC(struct sj_code) codes;
	struct sj_arena names;
	// Copies of the first `known_count` codes, by start and name.
	struct sj_set known;
	size_t known_count;
};

struct sj_code_log {
	struct sj_node *ranges;   // now; a range's id is its code's number
	struct sj_node *replaced; // earlier `ranges`, by the time until which they held
	size_t replaced_count;
	uint64_t last_time;
	uint64_t record_count;
	bool has_contests;
};

// What a log says of one address.
struct sj_code_hit {
	const struct sj_code *code; // NULL if there is none
	bool is_contested;          // another name was there before
	uint64_t since;             // the record, from 0, since which this name has been
};

void sj_code_store_deinit(struct sj_code_store *store);
void sj_code_log_deinit(struct sj_code_log *log);

// Lets a log that is built again use the codes so far, so that it stores only what is new.
// False when memory runs out.
bool sj_code_store_remember(struct sj_code_store *store);

// These return false when memory runs out, and can then be repeated. With time 0, no
// history is kept. The name needs no NUL, and is copied.
bool sj_code_log_add(struct sj_code_log *log, struct sj_code_store *store, struct sj_code code,
		     uint64_t size);
// Gives `code` the name of what starts at `from`, and vacates what that no longer covers.
bool sj_code_log_move(struct sj_code_log *log, struct sj_code_store *store, struct sj_code code,
		      uint64_t size, uint64_t from);

struct sj_code_hit sj_code_log_find(const struct sj_code_log *log,
				    const struct sj_code_store *store, uint64_t addr,
				    uint64_t time);

static inline bool sj_code_same_name(const struct sj_code *a, const struct sj_code *b)
{
	return a->length == b->length && !memcmp(a->name, b->name, a->length);
}
