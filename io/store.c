#include "io/store.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "base/limits.h"
#include "io/file.h"

enum {
	BLOCK = 256 << 10
};

static const char *whole_path(char whole[SJ_PATH_MAX], const char *directory, const char *path)
{
	return sj_path(whole, "%s%s%s", directory, *path == '/' ? "" : "/", path);
}

// Opens the directory that is to hold `*name`, making each on the way, and leaves
// the last component in `*name`. As for symfs, ".." stops at the top.
static enum symjet_result open_parent(const char *directory, char **name, const char *whole,
				      int *out)
{
	SJ_AUTO_CLOSE int at = -1;
	SJ_TRY(sj_open_in(NULL, directory, O_RDONLY | O_DIRECTORY, &at));
	for (size_t depth = 0; strchr(*name, '/');) {
		const char *part = strsep(name, "/");
		bool up = !strcmp(part, "..");
		if (!*part || !strcmp(part, ".") || (up && !depth))
			continue;
		int next = -1;
		if (up || !mkdirat(at, part, 0777) || errno == EEXIST)
			next = openat(at, part, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (next < 0)
			return sj_fail_errno(errno, whole);
		close(at);
		at = next;
		depth = up ? depth - 1 : depth + 1;
	}
	*out = at;
	at = -1;
	return SYMJET_OK;
}

enum symjet_result sj_store_lock(const char *directory, const char *path, int *lock)
{
	char whole[SJ_PATH_MAX], parts[SJ_PATH_MAX], *name = parts;
	sj_path(parts, "%s", path);
	SJ_TRY(open_parent(directory, &name, whole_path(whole, directory, path), lock));
	TEMP_FAILURE_RETRY(flock(*lock, LOCK_EX));
	return SYMJET_OK;
}

// Files in /proc claim to be empty, so the end is where reading stops.
static enum symjet_result read_some(struct sj_content content, uint64_t offset, char *block,
				    size_t size, size_t *count)
{
	if (content.fd < 0) {
		*count = SJ_MIN(size, content.bytes->count - offset);
		memcpy(block, content.bytes->at + offset, *count);
		return SYMJET_OK;
	}
	ssize_t got = TEMP_FAILURE_RETRY(pread(content.fd, block, size, (off_t)offset));
	*count = got < 0 ? 0 : (size_t)got;
	return got < 0 ? sj_fail_errno(errno, "the file to copy") : SYMJET_OK;
}

// `old` is -1, or a file that must agree with the copy as far as both go.
static enum symjet_result copy(struct sj_content content, int to, int old, const char *whole,
			       bool *is_new)
{
	SJ_AUTO_FREE char *block = malloc((size_t)2 * BLOCK);
	SJ_TRY_ALLOC(block);
	*is_new = old < 0;
	for (size_t offset = 0, count = 1, old_count = 0; count; offset += count) {
		SJ_TRY(read_some(content, offset, block, BLOCK, &count));
		if (old >= 0)
			SJ_TRY(read_some((struct sj_content){.fd = old}, offset, block + BLOCK,
					 count, &old_count));
		if (memcmp(block, block + BLOCK, old_count) != 0)
			return sj_fail(SYMJET_BAD_DATA,
				       "%s: holds another file already, which only this path tells "
				       "apart; collect into a new directory",
				       whole);
		*is_new |= old_count < count;
		SJ_TRY(sj_write_all(to, whole, block, count));
	}
	SJ_TRY(sj_file_unchanged(content.fd, "the file to copy", content.stamp));
	return *is_new && fsync(to) ? sj_fail_errno(errno, whole) : SYMJET_OK;
}

// A file with no name yet, so that a process that is killed leaves nothing behind.
// -1 where the file system has none, or there is no /proc to link it through.
static int open_unnamed(int parent, mode_t mode)
{
	return access("/proc/self/fd", X_OK)
		       ? -1
		       : openat(parent, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
}

// Gives the unnamed file its name. Only a rename can replace a file, so if the name is taken this
// links the file as `temporary` and renames that. False, with errno set, on failure.
static bool link_unnamed(int fd, int parent, const char *temporary, const char *name)
{
	char path[32];
	snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
	return !linkat(AT_FDCWD, path, parent, name, AT_SYMLINK_FOLLOW) ||
	       (errno == EEXIST && !linkat(AT_FDCWD, path, parent, temporary, AT_SYMLINK_FOLLOW) &&
		!renameat(parent, temporary, parent, name));
}

enum symjet_result sj_store_put(const char *directory, const char *path, struct sj_content content,
				enum sj_on_clash on_clash)
{
	static atomic_uint serial;
	char whole[SJ_PATH_MAX], parts[SJ_PATH_MAX], temporary[64], *name = parts;
	whole_path(whole, directory, path);
	sj_path(parts, "%s", path);
	SJ_AUTO_CLOSE int parent = -1;
	SJ_TRY(open_parent(directory, &name, whole, &parent));
	SJ_AUTO_CLOSE int old =
		on_clash == SJ_CLASH_REPLACE
			? -1
			: openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (old < 0 && on_clash != SJ_CLASH_REPLACE && errno != ENOENT)
		return sj_fail_errno(errno, whole);
	if (old >= 0 && on_clash == SJ_CLASH_KEEP)
		return SYMJET_OK;

	snprintf(temporary, sizeof temporary, ".symjet-%d-%u", getpid(), serial++);
	mode_t mode = sj_audience_mode(content.audience, parent);
	SJ_AUTO_CLOSE int to = open_unnamed(parent, mode);
	bool is_named = to < 0;
	if (is_named)
		to = openat(parent, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (to < 0)
		return sj_fail_errno(errno, whole);
	bool is_new = false;
	enum symjet_result result = copy(content, to, old, whole, &is_new);
	if (result == SYMJET_OK && is_new &&
	    !(is_named ? !renameat(parent, temporary, parent, name)
		       : link_unnamed(to, parent, temporary, name)))
		result = sj_fail_errno(errno, whole);
	if (result != SYMJET_OK || !is_new)
		unlinkat(parent, temporary, 0);
	return result;
}
