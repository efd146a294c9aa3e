// Changes to a decoded profile: new lines for its locations, and new flags for its mappings.
// Strings and functions are only ever appended, so that whatever refers to one stays right.
#pragma once

#include "base/strings.h"
#include "cli/pprof/decode.h"

// A location's part of the edit's `lines`. Empty if the location keeps its own lines.
struct new_lines {
	uint32_t start, end;
};

// Maps keys of any bytes to the indexes or ids that they have in the profile.
struct pprof_ids {
	struct sj_strings keys;
	SJ_VEC(uint64_t) ids; // by the key's number
};

struct pprof_edit {
	const struct pprof *profile;
	unsigned *mapping_details; // for each mapping; the caller may change them
	struct new_lines *by_location;
	struct sj_wire_out lines, appended, scratch;

	struct pprof_ids strings, functions;
	uint64_t string_count, last_function_id;
};

// Fills a zeroed struct, which needs deinit either way.
enum symjet_result pprof_edit_init(struct pprof_edit *edit, const struct pprof *profile);
void pprof_edit_deinit(struct pprof_edit *edit);

// Finds or adds a string, which must be valid UTF-8.
enum symjet_result pprof_edit_string(struct pprof_edit *edit, struct sj_text text, uint32_t *index);

// Gives a location its next line, from the innermost on, in place of those that it had. Finish
// one location before the next. The function's id is ignored.
enum symjet_result pprof_edit_add_line(struct pprof_edit *edit, size_t location,
				       struct pprof_function function, uint32_t line,
				       uint32_t column);

// Writes the changed profile. Every other field keeps its bytes and its place.
enum symjet_result pprof_edit_write(struct pprof_edit *edit, struct sj_wire_out *out);
