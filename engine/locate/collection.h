// Copies files to where a search will look for them when the directory is its symfs.
#pragma once

#include "engine/locate/jit_place.h"
#include "engine/locate/line_files.h"
#include "io/store.h"

struct sj_collector {
	struct symjet_collection to;
	bool by_path; // the maps will come without build-ids
};

// Makes the directory, for its owner alone, if it is not there.
enum symjet_result sj_collector_init(struct sj_collector *collector,
				     const struct symjet_collection *to, bool by_path);

// Tells the caller that something is not to be had.
void sj_collect_nothing(const struct sj_collector *collector, const char *name,
			enum symjet_status status, const char *problem);

enum symjet_result sj_collect_elf(const struct sj_collector *collector,
				  const struct sj_wanted *wanted);
// After the files of its symbols, these add what else its unwind rules or its lines need.
enum symjet_result sj_collect_rules(const struct sj_collector *collector,
				    const struct sj_wanted *wanted);
enum symjet_result sj_collect_lines(const struct sj_collector *collector,
				    const struct sj_line_files *files);
enum symjet_result sj_collect_jit(const struct sj_collector *collector,
				  const struct sj_jit_place *place);

// For a file that tells the addresses of a running kernel or process. They undo its
// randomisation, so the copy is its owner's alone. `source` may lie under `symfs`.
enum symjet_result sj_collect_secret(const struct sj_collector *collector, const char *symfs,
				     const char *source, const char *path,
				     enum sj_on_clash on_clash);
