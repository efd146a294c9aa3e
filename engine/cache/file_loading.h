// The state of an ELF file's object, and how a search for its files changes that.
#pragma once

#include "engine/cache/reading.h"

struct sj_file_object {
	struct sj_object object;
	struct sj_claim claim; // immutable

	// Unwinding has looked for its code, or for its debug file too. They only ever become true.
	atomic_bool needs_code, needs_debug_frame;

	// Under the cache's lock.
	struct sj_hints hints; // owns `late_copy`, which is set once
	uint64_t late_copy_time;
	unsigned merits; // of the files that its table, or else its headers, came from
	char *problem;
	// The table that was last bound, whose ids the same table gets again.
	struct sj_build_key last_key;
	uint64_t last_stamp;
	bool had_own_symtab;
	uint32_t first_id, next_id;
	char text[];
};

static inline struct sj_file_object *sj_file_of(const struct sj_object *object)
{
	return SJ_CONTAINER(object, struct sj_file_object, object);
}

// As in struct sj_object_type.
enum symjet_result sj_file_load_headers(struct sj_object *object);
enum symjet_result sj_file_load_symbols(struct sj_object *object);

// These two need the cache's lock. sj_file_renew() makes the next use search again, if the object
// lacks any of `merits` (enum sj_merit).
struct sj_wanted sj_file_wanted(struct sj_file_object *file);
void sj_file_renew(struct sj_file_object *file, unsigned merits);
