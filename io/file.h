// Opening files that somebody else named.
#pragma once

#include <sys/stat.h>

#include "base/result.h"
#include "io/linux/clocks.h"

// Opens `path` for reading only if it is a regular file, so that a FIFO cannot
// block and a device is never touched. With `root`, the path is resolved as if
// that directory were "/": neither ".." nor a link leads out.
enum symjet_result sj_open_regular(const char *root, const char *path, int *fd,
				   struct stat *status);

// The same confinement, for any open(2) flags.
enum symjet_result sj_open_in(const char *root, const char *path, int flags, int *fd);

// stat(2), with the same confinement. SYMJET_NOT_FOUND may come with no message.
enum symjet_result sj_stat_in(const char *root, const char *path, struct stat *status);

// Fails if the file ends first. `name` is for the message.
enum symjet_result sj_read_at(int fd, const char *name, uint64_t offset, void *data, size_t size);

enum symjet_result sj_write_all(int fd, const char *name, const void *data, size_t size);

// A file's stamp: a hash that changes when the file is written to, but not when it is renamed or
// deleted.
uint64_t sj_file_stamp(const struct stat *status);

// Fails if the open file no longer has this stamp, so that what has been read of it
// may be parts of two files. A stamp of 0 always passes.
enum symjet_result sj_file_unchanged(int fd, const char *name, uint64_t stamp);

// When a regular file that holds something was last written, in nanoseconds; else 0.
static inline uint64_t sj_written_at(const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_size ? sj_nanoseconds(status->st_mtim) : 0;
}

// How many files of one kind a cache may keep open between calls. There are three kinds, and the
// rest of the process's limit is left for reading and for the host.
size_t sj_files_to_keep(void);

// The inode's generation, or 0 where the file system keeps none.
uint32_t sj_file_generation(int fd);

// Formats a path. One that is too long becomes "", which opens nothing.
#define SJ_PATH_MAX 4096
SJ_PRINTF(2) const char *sj_path(char path[SJ_PATH_MAX], const char *format, ...);

// What follows the last slash.
const char *sj_base_name(const char *path);
