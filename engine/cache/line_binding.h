// Which line set a binding has. Everything here needs the cache's lock.
#pragma once

#include "engine/cache/line_set.h"

// Embedded in a binding.
struct sj_line_binding {
	// NULL until they are loaded. Release stores pair with the acquire load in
	// sj_binding_lines().
	_Atomic(struct sj_line_set *) set;
	// When to search again, while `supply` has deferred a file with more lines; else 0. See
	// sj_binding_awaits_lines() for readers.
	_Atomic uint64_t retry_at;
	struct sj_link siblings; // of one set
	bool is_rescanned;       // since the search for them began
};

// The set that the build has from these files already; else NULL.
struct sj_line_set *sj_lines_find(const struct sj_build *build, const struct sj_line_files *files);

// For a new set: lets the budget evict it, and others find it.
void sj_lines_admit(struct sj_line_set *set);

// In place of any other. `deferral` is what the search that led to it met.
void sj_lines_bind(struct sj_line_binding *binding, struct sj_line_set *set,
		   enum sj_deferral deferral);
void sj_lines_unbind(struct sj_line_binding *binding);

// Makes the next use search again, unless the lines are whole.
void sj_lines_rescan(struct sj_line_binding *binding);

// For a set whose file `supply` has deferred when it was to be opened again. It serves on until
// a search finds a new one.
void sj_lines_defer(struct sj_line_set *set);

// For a build that is not pinned. False if it has no lines.
bool sj_lines_evict_one(struct sj_build *build);

void sj_lines_release(struct sj_line_set *set);
