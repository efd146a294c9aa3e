// The evidence for and against the file at a map's path, weighed when the map is made.
#pragma once

#include "engine/locate/calendar.h"
#include "engine/locate/claim.h"
#include "engine/locate/site.h"

struct sj_sighting;

struct sj_successor {
	uint64_t inode;
	uint32_t generation;
};

// Where a group of maps comes from: the caller, a maps file or a recording.
struct sj_source {
	enum symjet_machine machine; // the site's, unless the source knows better
	struct sj_calendar calendar;
	// For a recording: the last file that was mapped from this path, if that is another. Else
	// its inode is 0.
	enum symjet_result (*find_successor)(void *context, const struct sj_sighting *seen,
					     struct sj_successor *successor);
	void *context;
	struct sj_past_looks *past_looks; // for a finished recording; else NULL
};

// One map, as its source tells it. Zero is unknown.
struct sj_sighting {
	const char *path;
	uint32_t pid, flags; // of enum symjet_map_flag
	uint64_t start, length;
	uint64_t time; // by which it was mapped, on the source's calendar
	const struct symjet_build_id *build_id;
	// From perf's table, which has the id of whatever was at the path when the recording ended.
	const struct symjet_build_id *listed_id;
	uint64_t device, inode;
	uint32_t generation;
};

struct sj_evidence {
	struct sj_claim claim; // borrows the sighting's path
	enum sj_holds holds;   // what the mapped file does, if it was seen
	uint32_t through_pid;  // the process through which it was reached; else 0
	bool has_its_inode;    // a file on this machine has the recorded one
};

// Fails only on a passing fault.
enum symjet_result sj_weigh_evidence(const struct sj_site *site, const struct sj_source *source,
				     const struct sj_sighting *seen, struct sj_evidence *evidence);

// The paths through which a running process's files can be reached.
const char *sj_map_files_path(char *path, uint32_t pid, uint64_t start, uint64_t length);
const char *sj_process_root(char *path, uint32_t pid);
