#include "cli/live.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#include "base/limits.h"

// Each process takes a descriptor, so the customary limit of 1,024 may be too low.
static void raise_descriptor_limit(void)
{
	struct rlimit limit;
	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

enum symjet_result live_init(struct live *live, struct symjet_engine *engine, const uint32_t *pids,
			     size_t count)
{
	*live = (struct live){.engine = engine};
	SJ_TRY_ALLOC(sj_vec_reserve(&live->processes, count));
	if (count)
		raise_descriptor_limit();
	for (size_t i = 0; i < count; i++) {
		char path[sizeof "/proc/4294967295"];
		snprintf(path, sizeof path, "/proc/%u", pids[i]);
		int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		enum symjet_result result = directory < 0 ? sj_fail_errno(errno, path) : SYMJET_OK;
		if (sj_is_passing(result))
			return result;
		live->processes.at[live->processes.count++] =
			(struct live_process){.pid = pids[i], .directory = directory};
	}
	return SYMJET_OK;
}

void live_deinit(struct live *live)
{
	SJ_EACH (process, &live->processes) {
		sj_close_at(&process->directory);
		free(process->seen.at);
	}
	free(live->processes.at);
	free(live->description.at);
}

// Leaves `text` empty if the maps cannot be read. False when memory runs out.
static bool read_maps(int directory, sj_bytes *text)
{
	SJ_AUTO_CLOSE int fd = openat(directory, "maps", O_RDONLY | O_CLOEXEC);
	text->count = 0;
	for (ssize_t got = fd >= 0; got > 0;) {
		if (!sj_vec_reserve(text, 16 * SJ_KIB))
			return false;
		got = TEMP_FAILURE_RETRY(
			read(fd, text->at + text->count, text->capacity - text->count));
		text->count = got < 0 ? 0 : text->count + (size_t)got;
	}
	return true;
}

// When the file behind a line of the maps last changed. Zero if it maps no code from a file.
static struct timespec change_time_of(int directory, const char *line, const char *end)
{
	const char *permissions = memchr(line, ' ', (size_t)(end - line));
	const char *name = memchr(line, '/', (size_t)(end - line));
	if (!permissions || !name || name - permissions <= 3 || permissions[3] != 'x')
		return (struct timespec){0};
	char path[sizeof "root" + PATH_MAX];
	struct stat status;
	snprintf(path, sizeof path, "root%.*s", (int)(end - name), name);
	return fstatat(directory, path, &status, 0) ? (struct timespec){0} : status.st_ctim;
}

// Gives bytes that change whenever the process's code does: its maps, and each mapped file's ctime.
// The maps alone would not do: a plugin that is rebuilt and loaded again often has the old inode
// and the old addresses.
static enum symjet_result describe(const struct live_process *process, sj_bytes *description)
{
	SJ_TRY_ALLOC(read_maps(process->directory, description));
	for (size_t at = 0, size = description->count; at < size;) {
		const char *line = description->at + at, *end = memchr(line, '\n', size - at);
		if (!end)
			break;
		at += (size_t)(end - line) + 1;
		struct timespec changed = change_time_of(process->directory, line, end);
		SJ_TRY_ALLOC(sj_bytes_append(description, &changed, sizeof changed));
	}
	return SYMJET_OK;
}

static bool is_as_seen(const struct live_process *process, const sj_bytes *description)
{
	return description->count && description->count == process->seen.count &&
	       !memcmp(description->at, process->seen.at, description->count);
}

// SYMJET_NOT_FOUND means that the process has exited.
static enum symjet_result snapshot_if_changed(struct live *live, struct live_process *process,
					      uint64_t time, bool *changed)
{
	sj_bytes *description = &live->description;
	SJ_TRY(describe(process, description));
	if (is_as_seen(process, description))
		return SYMJET_OK;
	if (faccessat(process->directory, "maps", F_OK, 0))
		return sj_fail(SYMJET_NOT_FOUND, "process %u is not running", process->pid);
	process->seen.count = 0;
	SJ_TRY(symjet_add_process(live->engine, process->pid, time));
	*changed = true;
	// The library read the maps for itself. The description is of what the library saw only if
	// the maps were the same before and after.
	SJ_TRY_ALLOC(sj_bytes_append(&process->seen, description->at, description->count));
	SJ_TRY(describe(process, description));
	if (!is_as_seen(process, description))
		process->seen.count = 0;
	return SYMJET_OK;
}

enum symjet_result live_start(struct live *live)
{
	bool changed;
	SJ_EACH (process, &live->processes)
		SJ_TRY(snapshot_if_changed(live, process, 0, &changed));
	return SYMJET_OK;
}

// A process that has exited keeps its last maps. One that runs on but can no longer be
// read, as after the exec of a setuid program, loses them.
static enum symjet_result check(struct live *live, struct live_process *process, uint64_t time,
				bool *changed)
{
	enum symjet_result result = snapshot_if_changed(live, process, time, changed);
	if (result == SYMJET_OK || result == SYMJET_NOT_FOUND)
		return SYMJET_OK;
	if (sj_is_passing(result))
		return result;
	*changed = true;
	return symjet_update(live->engine,
			     &(struct symjet_event){
				     .kind = SYMJET_EVENT_EXEC, .pid = process->pid, .time = time},
			     1);
}

// An address may be in code that was mapped just before the address was written. So the maps must
// be checked after that write. One check serves all the input that is waiting, so the longer checks
// take, the more input each one serves.
enum symjet_result live_refresh(struct live *live, const struct input *input, size_t size,
				uint64_t *time, bool *changed)
{
	*changed = false;
	*time = ++live->time;
	if (size <= live->checked_bytes) {
		live->checked_bytes -= size;
		return SYMJET_OK;
	}
	live->checked_bytes = input_waiting(input);
	SJ_EACH (process, &live->processes)
		SJ_TRY(check(live, process, *time, changed));
	return SYMJET_OK;
}
