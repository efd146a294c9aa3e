#include "engine/locate/jit_place.h"

#include <fcntl.h>

#include "base/text.h"
#include "engine/locate/evidence.h"
#include "io/file.h"
#include "io/jit/files.h"
#include "io/linux/host.h"

// A jitdump's name tells the pid that its process sees.
static uint32_t named_pid(const struct sj_jit_place *place)
{
	uint32_t pid;
	return place->dump && sj_is_jitdump_path(place->dump, &pid) ? pid : place->owner.pid;
}

static bool is_same_file(const char *ours, const char *theirs)
{
	struct stat a, b;
	return !stat(ours, &a) && !stat(theirs, &b) && a.st_ino == b.st_ino && a.st_dev == b.st_dev;
}

static bool is_after_source(const struct sj_jit_owner *owner, uint64_t wall)
{
	return owner->calendar.end && wall > sj_stamp_ceiling(owner->calendar.end);
}

// A running process names its map by the pid that it sees, in the /tmp that it sees.
static enum symjet_result ask_proc(struct sj_jit_place *place)
{
	uint32_t pid = place->owner.pid;
	struct sj_process_status status;
	struct sj_process_start start;
	char path[SJ_PATH_MAX];
	SJ_TRY(sj_process_start(pid, &start));
	uint64_t started_at = sj_wall_time_of_ticks(start.ticks);
	if (is_after_source(&place->owner, started_at)) {
		place->gone_by = started_at;
		return SYMJET_OK;
	}
	SJ_TRY(sj_process_maps_addr(pid, place->owner.addr));
	SJ_TRY(sj_process_status(pid, &status));
	if (place->owner.start_ticks && place->owner.start_ticks != start.ticks)
		return SYMJET_NOT_FOUND;
	place->is_here = true;
	place->inner_pid = status.inner_pid;
	place->uid = status.uid;
	place->started_at = started_at;
	place->in_container =
		!is_same_file("/proc/self/ns/mnt", sj_path(path, "/proc/%u/ns/mnt", pid)) ||
		!is_same_file("/", sj_process_root(path, pid));
	return SYMJET_OK;
}

enum symjet_result sj_jit_place_settle(struct sj_jit_place *place)
{
	const struct sj_jit_owner *owner = &place->owner;
	bool is_live = owner->flags & SYMJET_MAP_LIVE;
	place->inner_pid = named_pid(place);
	place->uid = owner->uid;
	place->is_here = is_live || owner->machine == SYMJET_THIS_MACHINE;
	place->started_at = owner->start_ticks ? sj_wall_time_of_ticks(owner->start_ticks) : 0;
	if (!is_live && (place->symfs || owner->machine == SYMJET_OTHER_MACHINE))
		return SYMJET_OK;
	uint64_t booted_at = sj_wall_time_of_ticks(0);
	if (is_after_source(owner, booted_at)) {
		place->gone_by = booted_at;
		return SYMJET_OK;
	}
	enum symjet_result result = ask_proc(place);
	return sj_is_passing(result) ? result : SYMJET_OK;
}

static const char *root_of(const struct sj_jit_place *place, char *buffer)
{
	return place->in_container ? sj_process_root(buffer, place->owner.pid) : place->symfs;
}

static bool is_vouched_for(const struct sj_jit_place *place)
{
	return place->symfs && !place->in_container;
}

const char *sj_jit_path(const struct sj_jit_place *place, enum sj_jit_file which, char *path)
{
	return which == SJ_JITDUMP ? sj_path(path, "%s", place->dump ? place->dump : "")
				   : sj_path(path, "/tmp/perf-%u.map", place->inner_pid);
}

// Where a collection has the file. Its readers will know nothing of the process's pid namespace.
const char *sj_jit_collected_path(const struct sj_jit_place *place, enum sj_jit_file which,
				  char *path)
{
	return which == SJ_JITDUMP ? sj_jit_path(place, which, path)
				   : sj_path(path, "/tmp/perf-%u.map", named_pid(place));
}

enum symjet_result sj_jit_stat(const struct sj_jit_place *place, enum sj_jit_file which,
			       struct stat *status)
{
	char buffer[SJ_PATH_MAX], path[SJ_PATH_MAX];
	if (!*sj_jit_path(place, which, path))
		return SYMJET_NOT_FOUND;
	return sj_stat_in(root_of(place, buffer), path, status);
}

static bool is_trusted(const struct sj_jit_place *place, uid_t user)
{
	return !user || user == geteuid() || user == place->uid;
}

// Anybody can plant a file in /tmp, or a link to somebody else's.
static enum symjet_result check_user(const struct sj_jit_place *place, const char *root,
				     const char *path, const struct stat *status)
{
	struct stat link;
	SJ_AUTO_CLOSE int itself = -1;
	SJ_TRY(sj_open_in(root, path, O_PATH | O_NOFOLLOW, &itself));
	uid_t user = !fstat(itself, &link) && !is_trusted(place, link.st_uid) ? link.st_uid
									      : status->st_uid;
	if (is_trusted(place, user))
		return SYMJET_OK;
	return sj_fail(SYMJET_IO_ERROR,
		       "%s: belongs to user %u, who is not you, root or known to own the process; "
		       "chown it to trust it",
		       path, user);
}

static bool is_written_after_end(const struct sj_jit_place *place, uint64_t mtime)
{
	const struct sj_jit_owner *owner = &place->owner;
	return (place->gone_by && sj_stamp_ceiling(mtime) > place->gone_by) ||
	       (owner->ended && sj_is_stamped_after(&owner->calendar, mtime, owner->ended));
}

// Why a file of this machine is not the process's; else NULL.
static const char *objection(const struct sj_jit_place *place, enum sj_jit_file which,
			     const struct stat *status)
{
	const struct sj_jit_owner *owner = &place->owner;
	uint64_t mtime = sj_nanoseconds(status->st_mtim);
	bool has_inode = which == SJ_JITDUMP && owner->dump_inode;
	if (has_inode && status->st_ino != owner->dump_inode)
		return "not the file that was mapped: its inode differs";
	// The process named its dump itself, as it does a library.
	bool is_tied = has_inode || (which == SJ_JITDUMP && owner->machine != SYMJET_OTHER_MACHINE);
	if (!is_tied && !place->is_here)
		return "this machine's file, and the process is not known to have run here";
	// If the start is unknown, use time 1 where the clock is perf's in this boot: every process
	// began after that.
	uint64_t began = owner->began ? owner->began : owner->calendar.can_measure ? 1 : 0;
	if (sj_stamp_ceiling(mtime) < place->started_at ||
	    sj_is_stamped_before(&owner->calendar, mtime, began))
		return "last written before the process began";
	if (which == SJ_PERF_MAP && is_written_after_end(place, mtime))
		return "written after the process had exited or called exec";
	return NULL;
}

const char *sj_jit_missing_mark(const struct sj_jit_place *place, char *path)
{
	return sj_path(path, "/.missing/perf-%u.map-%ju", named_pid(place),
		       (uintmax_t)place->owner.began);
}

// Two programs with one pid share the path of their perf map, and collect may have copied it for
// the other.
static enum symjet_result check_for_mark(const struct sj_jit_place *place, const char *path)
{
	char mark[SJ_PATH_MAX];
	struct stat status;
	enum symjet_result result =
		sj_stat_in(place->symfs, sj_jit_missing_mark(place, mark), &status);
	if (result == SYMJET_OK)
		return sj_fail(SYMJET_IO_ERROR, "%s: collect found it to be another program's",
			       path);
	return sj_is_passing(result) ? result : SYMJET_OK;
}

enum symjet_result sj_jit_open(const struct sj_jit_place *place, enum sj_jit_file which, int *fd,
			       struct stat *status)
{
	char buffer[SJ_PATH_MAX], path[SJ_PATH_MAX];
	const char *root = root_of(place, buffer);
	if (!*sj_jit_path(place, which, path))
		return sj_fail(SYMJET_NOT_FOUND, "no jitdump is mapped");
	SJ_AUTO_CLOSE int opened = -1;
	SJ_TRY(sj_open_regular(root, path, &opened, status));
	const char *why = is_vouched_for(place) ? NULL : objection(place, which, status);
	if (why)
		return sj_fail(SYMJET_IO_ERROR, "%s: %s", path, why);
	if (is_vouched_for(place) && which == SJ_PERF_MAP)
		SJ_TRY(check_for_mark(place, path));
	if (sj_starts_with(path, "/tmp/"))
		SJ_TRY(check_user(place, root, path, status));
	*fd = opened;
	opened = -1;
	return SYMJET_OK;
}

const char *sj_jit_date_path(const struct sj_jit_place *place, enum sj_jit_file which,
			     uint64_t size, char *path)
{
	return which == SJ_PERF_MAP && place->owner.calendar.is_recorded
		       ? sj_path(path, "/.dates/perf-%u.map-%ju", named_pid(place), (uintmax_t)size)
		       : sj_path(path, "%s", "");
}

// In a symfs the file is a copy, whose own mtime says nothing. The date that collect noted is used.
enum symjet_result sj_jit_written_at(const struct sj_jit_place *place, enum sj_jit_file which,
				     const struct stat *status, uint64_t *mtime)
{
	char path[SJ_PATH_MAX], line[32];
	*mtime = is_vouched_for(place) ? 0 : sj_nanoseconds(status->st_mtim);
	if (!is_vouched_for(place) ||
	    !*sj_jit_date_path(place, which, (uint64_t)status->st_size, path))
		return SYMJET_OK;
	SJ_AUTO_CLOSE int fd = -1;
	struct stat note;
	enum symjet_result result = sj_open_regular(place->symfs, path, &fd, &note);
	if (result != SYMJET_OK)
		return sj_is_passing(result) ? result : SYMJET_OK;
	ssize_t size = read(fd, line, sizeof line);
	struct sj_text text = {line, line + SJ_MAX(size, 0)};
	uint64_t noted;
	if (sj_text_decimal(&text, &noted) && noted <= INT64_MAX && sj_text_length(text) == 1 &&
	    *text.at == '\n')
		*mtime = noted;
	return SYMJET_OK;
}

bool sj_jit_is_written_after(const struct sj_jit_place *place, uint64_t mtime, uint64_t time)
{
	const struct sj_calendar *calendar = &place->owner.calendar;
	// A file that is later than the whole recording may just have been copied here.
	return mtime <= calendar->end && sj_is_stamped_after(calendar, mtime, time);
}

struct sj_times sj_jit_times_after(const struct sj_jit_place *place, uint64_t mtime)
{
	struct sj_calendar calendar = place->owner.calendar;
	if (calendar.origin || calendar.end || place->owner.flags & SYMJET_MAP_OTHER_CLOCK)
		return (struct sj_times){sj_time_after_stamp(&calendar, mtime), UINT64_MAX};
	// The caller's clock is taken for CLOCK_MONOTONIC, unless it runs far ahead of that.
	sj_calendar_set_this_boot(&calendar, 0, false);
	const uint64_t a_year = SJ_SECOND * 3600 * 24 * 365;
	return (struct sj_times){sj_time_after_stamp(&calendar, mtime),
				 sj_clock_now(CLOCK_MONOTONIC) + a_year};
}
