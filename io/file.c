#include "io/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/hash.h"
#include "base/limits.h"

enum symjet_result sj_open_in(const char *root, const char *path, int flags, int *fd)
{
	if (!root) {
		*fd = open(path, flags | O_CLOEXEC);
		return *fd < 0 ? sj_fail_errno(errno, path) : SYMJET_OK;
	}
	SJ_AUTO_CLOSE int directory = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return sj_fail_errno(errno, root);
	struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC), .resolve = RESOLVE_IN_ROOT};
	// EAGAIN: a rename somewhere raced with "..".
	int tries = 0;
	do
		*fd = (int)syscall(SYS_openat2, directory, path, &how, sizeof how);
	while (*fd < 0 && errno == EAGAIN && ++tries < 64);
	if (*fd >= 0)
		return SYMJET_OK;
	int error = errno;
	char whole[SJ_PATH_MAX];
	return sj_fail_errno(error, sj_path(whole, "%s%s%s", root, *path == '/' ? "" : "/", path));
}

enum symjet_result sj_stat_in(const char *root, const char *path, struct stat *status)
{
	if (!root && stat(path, status))
		return errno == ENOENT ? SYMJET_NOT_FOUND : sj_fail_errno(errno, path);
	if (!root)
		return SYMJET_OK;
	SJ_AUTO_CLOSE int fd = -1;
	SJ_TRY(sj_open_in(root, path, O_PATH, &fd));
	return fstat(fd, status) ? sj_fail_errno(errno, path) : SYMJET_OK;
}

static enum symjet_result open_if_regular(const char *root, const char *path, int flags, int *fd,
					  struct stat *status)
{
	SJ_AUTO_CLOSE int opened = -1;
	SJ_TRY(sj_open_in(root, path, flags, &opened));
	if (fstat(opened, status))
		return sj_fail_errno(errno, path);
	if (!S_ISREG(status->st_mode))
		return sj_fail(SYMJET_BAD_DATA, "%s: not a regular file", path);
	*fd = opened;
	opened = -1;
	return SYMJET_OK;
}

enum symjet_result sj_open_regular(const char *root, const char *path, int *fd, struct stat *status)
{
	SJ_AUTO_CLOSE int probe = -1;
	SJ_TRY(open_if_regular(root, path, O_PATH, &probe, status));
	return open_if_regular(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, fd, status);
}

enum symjet_result sj_read_at(int fd, const char *name, uint64_t offset, void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));
		if (count < 0 && errno != EINTR)
			return sj_fail_errno(errno, name);
		if (!count)
			return sj_fail(SYMJET_BAD_DATA, "%s: cut short at offset %" PRIu64, name,
				       offset + done);
		done += count > 0 ? (size_t)count : 0;
	}
	return SYMJET_OK;
}

enum symjet_result sj_write_all(int fd, const char *name, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, (const char *)data + done, size - done);
		if (count < 0 && errno != EINTR)
			return sj_fail_errno(errno, name);
		done += count > 0 ? (size_t)count : 0;
	}
	return SYMJET_OK;
}

uint64_t sj_file_stamp(const struct stat *status)
{
	return sj_hash_mix(sj_hash_bytes(status->st_ino, &status->st_mtim, sizeof status->st_mtim),
			   (uint64_t)status->st_size);
}

enum symjet_result sj_file_unchanged(int fd, const char *name, uint64_t stamp)
{
	struct stat status;
	if (stamp && fstat(fd, &status))
		return sj_fail_errno(errno, name);
	return !stamp || sj_file_stamp(&status) == stamp
		       ? SYMJET_OK
		       : sj_fail(SYMJET_BAD_DATA, "%s: changed while it was read", name);
}

uint32_t sj_file_generation(int fd)
{
	// The request is declared with a long, and file systems write an int.
	uint32_t generation[2] = {0};
	return ioctl(fd, FS_IOC_GETVERSION, generation) ? 0 : generation[0];
}

const char *sj_path(char path[SJ_PATH_MAX], const char *format, ...)
{
	va_list args;
	va_start(args, format);
	if ((unsigned)vsnprintf(path, SJ_PATH_MAX, format, args) >= SJ_PATH_MAX)
		*path = '\0';
	va_end(args);
	return path;
}

const char *sj_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

size_t sj_files_to_keep(void)
{
	struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
	getrlimit(RLIMIT_NOFILE, &limit);
	return (size_t)SJ_MAX(SJ_MIN(limit.rlim_cur / 8, SJ_MAX_KEPT_FILES), 1);
}
