// Where files are looked for.
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "engine/locate/dossiers.h"
#include "engine/locate/downloads.h"

// The places that hold files by build-id, for any machine. Immutable, but for what the two
// pointers lead to, which has its own locks.
struct sj_stores {
	SJ_VEC(const char *) debug_dirs;
	const char *perf_cache; // NULL if there is none
	bool is_default_cache;  // so a symfs has its own
	bool ignores_indexes;   // while they are being made
	symjet_supply_fn *supply;
	void *supply_context;
	struct sj_dossiers *dossiers;
	struct sj_downloads *downloads; // NULL without debuginfod
	struct sj_arena strings;
};

// Whether a search can take as long as a network does.
static inline bool sj_stores_may_block(const struct sj_stores *stores)
{
	return stores->supply || stores->downloads;
}

// Needs deinit even if it fails.
enum symjet_result sj_stores_init(struct sj_stores *stores,
				  const struct symjet_cache_options *options, uint32_t retry_ms);
void sj_stores_deinit(struct sj_stores *stores);

// The stores, as one machine sees them.
struct sj_search_paths {
	const struct sj_stores *stores;
	const char *symfs; // NULL for this machine's root
};

// Without the zeros that an old recording may have padded it with.
struct symjet_build_id sj_build_id_unpadded(const struct symjet_build_id *id);

// Writes TREE/.build-id/ab/restSUFFIX, for an id that is not empty, and returns `path`.
const char *sj_build_id_path(char *path, const char *tree, const struct symjet_build_id *id,
			     const char *suffix);

// A file of one build in the build-id trees and perf's cache, in search order.
// `suffix` is "" or ".debug", say, and `cached` "elf" or "debug". False past the last.
bool sj_build_id_place(const struct sj_search_paths *paths, const struct symjet_build_id *id,
		       const char *suffix, const char *cached, size_t index, const char **root,
		       char *path);

// What follows the build-id in the name of a file that is kept only for its DWARF.
#define SJ_DWARF_SUFFIX ".dwarf"

// Where distributions install the vmlinux of a release, in search order. False past the last.
bool sj_vmlinux_place(const char *release, size_t index, char *path);

// The part of a path that lies under `root`, which may be NULL. NULL if it lies elsewhere.
const char *sj_path_under(const char *root, const char *path);
