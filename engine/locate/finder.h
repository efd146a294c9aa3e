// Finds a DSO's files, and makes sure that they are of the right build.
#pragma once

#include "io/elf/elf.h"

#define SJ_MAX_SIGHTINGS 4

// Where to look: the engine's options, copied.
struct sj_search_paths {
	const char *symfs; // NULL for this machine's root
	const char *cache_root, *cache;
	SJ_VEC(const char *) debug_dirs, vdsos;
	symjet_supply_fn *supply;
	void *supply_context;
	struct sj_arena strings;
};

enum symjet_result sj_search_paths_init(struct sj_search_paths *paths,
					const struct symjet_options *options);
void sj_search_paths_deinit(struct sj_search_paths *paths);

// What tells one DSO from another.
struct sj_identity {
	enum symjet_dso_kind kind;
	const char *name;
	const char *section; // the one that counts, if the file is relocatable
	struct symjet_build_id build_id;
	uint64_t inode;
	uint64_t version; // anything else that tells two files of one name apart
	uint32_t generation;
	uint16_t machine; // these two for a vDSO; 0 for any
	uint8_t elf_class;
	bool is_explicit; // the caller named the file itself, outside symfs
};

// One place where a DSO was seen.
struct sj_sighting {
	const char *path; // NULL if only the build-id is known
	uint64_t start, length, pgoff;
	uint32_t pid;
	uint32_t flags; // of enum symjet_map_flag
};

struct sj_wanted {
	struct sj_identity identity;
	struct sj_sighting sightings[SJ_MAX_SIGHTINGS];
	size_t sighting_count;
	uint64_t stamp; // of the file read before, if it has no build-id
	bool headers_only;
	symjet_place_fn *report;
	void *report_context;
};

struct sj_found {
	struct sj_elf *main;  // the file that was mapped
	struct sj_elf *debug; // another, with a full symbol table
	// The most telling reason why some candidate was not used.
	enum symjet_status status;
	char problem[SJ_PROBLEM_MAX];
};

// Fills a zeroed `found`, which needs deinit. Fails only on a passing fault.
enum symjet_result sj_find_files(const struct sj_search_paths *paths,
				 const struct sj_wanted *wanted, struct sj_found *found);
void sj_found_deinit(struct sj_found *found);

// A file of one build in the build-id trees and perf's cache, in search order.
// `suffix` is "" or ".debug", say, and `cached` "elf" or "debug". False past the last.
bool sj_build_id_place(const struct sj_search_paths *paths, const struct symjet_build_id *id,
		       const char *suffix, const char *cached, size_t index, const char **root,
		       char *path);
