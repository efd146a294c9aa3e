// Where a process's JIT files lie, and whether they are its own. Only a pid ties a perf map to
// a process, and pids repeat: in time, in containers and from host to host.
#pragma once

#include <sys/stat.h>

#include "engine/locate/calendar.h"
#include "symjet.h"

enum sj_jit_file {
	SJ_PERF_MAP,
	SJ_JITDUMP,
	SJ_JIT_FILES,
};

// What is known of a process when its first JIT code is mapped. Zero is unknown.
struct sj_jit_owner {
	uint32_t pid;
	uint32_t uid, flags; // as in struct symjet_event
	uint64_t addr;       // one that it maps, to know it by
	enum symjet_machine machine;
	struct sj_calendar calendar;
	uint64_t began, ended; // its program, on that calendar
	uint64_t start_ticks;  // as /proc/PID/stat had it, if it was seen running
	uint64_t dump_inode;
};

struct sj_jit_place {
	struct sj_jit_owner owner;
	const char *symfs; // borrowed; NULL for this machine's root
	const char *dump;  // borrowed; NULL if it maps no jitdump

	// From sj_jit_place_settle().
	bool is_here;
	bool in_container; // its files are under /proc/PID/root
	uint32_t inner_pid, uid;
	uint64_t started_at; // on the wall clock, if it is running here
	uint64_t gone_by;    // the same, if this boot or the pid's present process is a later one
};

// Asks /proc about the process, once. Fails only on a passing fault.
enum symjet_result sj_jit_place_settle(struct sj_jit_place *place);

// SYMJET_NOT_FOUND, perhaps with no message, if there is no such file.
enum symjet_result sj_jit_stat(const struct sj_jit_place *place, enum sj_jit_file which,
			       struct stat *status);

// Fails with SYMJET_IO_ERROR on a file that is not to be trusted. `status` is filled even so.
enum symjet_result sj_jit_open(const struct sj_jit_place *place, enum sj_jit_file which, int *fd,
			       struct stat *status);

// Its path as the process has it, and where it belongs in a symfs.
const char *sj_jit_path(const struct sj_jit_place *place, enum sj_jit_file which, char *path);
const char *sj_jit_collected_path(const struct sj_jit_place *place, enum sj_jit_file which,
				  char *path);

// When the runtime last wrote to the file that has `status`; 0 if that is unknown. Fails only on a
// passing fault.
enum symjet_result sj_jit_written_at(const struct sj_jit_place *place, enum sj_jit_file which,
				     const struct stat *status, uint64_t *mtime);

// Where a collection marks that the perf map was refused for this program.
const char *sj_jit_missing_mark(const struct sj_jit_place *place, char *path);

// Where a symfs has the date of the process's perf map, as it was at this size; "" if the date is
// of no use there.
const char *sj_jit_date_path(const struct sj_jit_place *place, enum sj_jit_file which,
			     uint64_t size, char *path);

// Whether a file was surely still being written after `time`.
bool sj_jit_is_written_after(const struct sj_jit_place *place, uint64_t mtime, uint64_t time);

// A file last written at `mtime` was whole for queries with times in [first, last].
struct sj_times {
	uint64_t first, last;
};

struct sj_times sj_jit_times_after(const struct sj_jit_place *place, uint64_t mtime);
