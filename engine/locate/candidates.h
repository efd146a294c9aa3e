// Judging the files that a search comes upon. A candidate that is refused, or that lacks symbols,
// does not end the search. The first that holds the code and fits its map becomes the main file.
// The first other file with a full symbol table becomes the debug file.
#pragma once

#include "engine/locate/claim.h"
#include "engine/locate/layout.h"

// What `supply` has said of a file that it did not give. The greater is asked for sooner.
enum sj_deferral {
	SJ_NOT_DEFERRED,
	SJ_UNTIL_LATER,
	SJ_UNTIL_NEXT_USE,
};

#define SJ_AWAITED "a file has yet to come from the caller's storage"

struct sj_found {
	struct sj_elf *main;     // the file that was mapped, or a copy
	struct sj_elf *debug;    // another, with a full symbol table or else what is wanted
	bool is_proven;          // `main` is the very one
	bool is_late_copy;       // `main` is that of struct sj_hints, and nothing else was found
	bool saw_index;          // of the build, with lines, which was not taken
	bool skipped_executable; // a download, which might give the offsets that `debug` lacks
	bool refused_layout;     // that the caller gave
	enum sj_deferral deferral;
	sj_segments layout; // as the caller gave it, if there is no main file and `debug` agrees
	// The most telling reason why some candidate was not used.
	enum symjet_status status;
	char problem[SJ_PROBLEM_MAX];
};

void sj_found_deinit(struct sj_found *found);

// Of files that were found. Needs deinit only if it succeeds.
enum symjet_result sj_found_layout(const struct sj_found *found, const char *section,
				   struct sj_layout *layout);

// The stored index that has all the symbols of these files; else NULL.
struct sj_elf *sj_found_index(const struct sj_found *found);

// Fails if a file has been written to since it was opened: what has been read of it might
// then lend one build's id to another's symbols.
enum symjet_result sj_found_unchanged(const struct sj_found *found);

// What a candidate must show. Where a build-id is known, it must match besides.
enum sj_proof {
	SJ_BY_STAMP, // it is the file that the claim believes
	SJ_BY_MAP,   // the same, reached through a running process's map of it
	SJ_BY_BUILD_ID,
	SJ_BY_STANDING, // it lies at the claim's path, which serves as far as the claim says
	SJ_BY_CRC,
	SJ_VOUCHED_FOR,
};

// What a debug file is looked for.
enum sj_want {
	SJ_WANTS_SYMBOLS, // a full table
	SJ_WANTS_LINES,   // DWARF, or an index with all that DWARF gave
	SJ_WANTS_DWARF,   // itself, for all the sections of a module
	SJ_WANTS_ANY_LINES,
	SJ_WANTS_RULES, // .debug_frame, or other DWARF, which shows that the build has none
};

struct sj_candidates {
	const struct sj_claim *claim;
	struct sj_shape code;
	symjet_place_fn *report; // may be NULL
	void *report_context;
	struct sj_found *found;
	struct symjet_build_id id; // the GNU one: as wanted, then as the main file has it
	uint32_t crc;              // for SJ_BY_CRC
	enum sj_want want;
	// The stripped file, where an index has taken its place. Only it has a debuglink. Owned.
	struct sj_elf *behind_index;
	bool main_fits;
	bool is_hunch; // the candidate was never said to be this DSO, so its failure is no news
};

// Accepts NULL.
bool sj_has_what_is_wanted(enum sj_want want, const struct sj_elf *elf);

// Tells of a place whose file is not used.
void sj_reject(struct sj_candidates *candidates, const char *path, enum symjet_status status,
	       const char *why);

// Judges the outcome of opening a candidate, and takes over `elf`. Fails only on a passing fault.
enum symjet_result sj_consider(struct sj_candidates *candidates, const char *path,
			       enum symjet_result opened, struct sj_elf *elf, enum sj_proof proof);
