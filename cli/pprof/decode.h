// What symbolizing needs to know of a pprof profile. The rest stays in its bytes, unread.
#pragma once

#include "base/hash.h"
#include "base/wire.h"

// What a location's lines tell, or a mapping's flags claim. The bits are in the order of a
// mapping's has_* fields.
enum pprof_detail {
	HAS_FUNCTIONS = 1 << 0,
	HAS_FILES = 1 << 1,
	HAS_LINE_NUMBERS = 1 << 2,
	HAS_INLINE_FRAMES = 1 << 3,
};

struct pprof_mapping {
	uint64_t start, limit, offset, inode;
	struct sj_text file, build_id;
	unsigned details;
};

struct pprof_function {
	uint64_t id;
	uint32_t name, system_name, file; // indexes into `strings`
};

struct pprof_location {
	uint64_t addr;
	uint32_t mapping;  // its index plus one; 0 if there is none
	uint32_t function; // likewise; 0 unless the location has exactly one line
	unsigned details;
};

// Lists are in the order of the profile, and text points into it.
struct pprof {
	struct sj_text bytes;
	SJ_VEC(struct sj_text) strings;
	SJ_VEC(struct pprof_mapping) mappings;
	SJ_VEC(struct pprof_function) functions;
	SJ_VEC(struct pprof_location) locations;
	uint64_t time, duration; // nanoseconds

	uint64_t salt;
	struct sj_map mapping_numbers, function_numbers; // a salted id to its index plus one
};

// Fills a zeroed struct, which needs deinit either way. The message does not name the profile.
enum symjet_result pprof_decode(struct pprof *profile, struct sj_text bytes);
void pprof_deinit(struct pprof *profile);

// The index plus one of the function with this id; 0 if there is none.
static inline uint32_t pprof_function_number(const struct pprof *profile, uint64_t id)
{
	return (uint32_t)sj_map_get(&profile->function_numbers, id ^ profile->salt);
}
