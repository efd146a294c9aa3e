#include "io/perf/directory.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/limits.h"
#include "base/text.h"
#include "io/file.h"

struct directory {
	const char *name;
	int fd;
	struct sj_arena *names;
};

// Opens only a regular file, as sj_open_regular() does.
static enum symjet_result open_file(const struct directory *directory, const char *entry,
				    struct sj_perf_file *file)
{
	char path[SJ_PATH_MAX];
	sj_path(path, "%s/%s", directory->name, entry);
	SJ_TRY_ALLOC(file->name = sj_arena_copy(directory->names, path, strlen(path)));
	struct stat status;
	if (fstatat(directory->fd, entry, &status, 0))
		return sj_fail_errno(errno, path);
	if (!S_ISREG(status.st_mode))
		return sj_fail(SYMJET_BAD_DATA, "%s: not a regular file", path);
	file->stamp = sj_file_stamp(&status);
	file->fd = openat(directory->fd, entry, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	return file->fd < 0 ? sj_fail_errno(errno, path) : SYMJET_OK;
}

// Counts the files data.N as the greatest N plus one, so that a missing file is noticed.
static enum symjet_result count_parts(const struct directory *directory, size_t *count)
{
	int fd = openat(directory->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);
	if (!entries) {
		int error = errno;
		sj_close_at(&fd);
		return sj_fail_errno(error, directory->name);
	}
	*count = 0;
	for (const struct dirent *entry; (entry = readdir(entries));) {
		struct sj_text name = sj_text_of(entry->d_name);
		uint64_t number;
		if (sj_text_take(&name, "data.") && sj_text_decimal(&name, &number) &&
		    !sj_text_length(name))
			*count = SJ_MAX(*count, SJ_MIN(number, SJ_MAX_RECORDING_PARTS) + 1);
	}
	closedir(entries);
	return *count > SJ_MAX_RECORDING_PARTS
		       ? sj_fail(SYMJET_TOO_LARGE, "%s: more than %d files of records",
				 directory->name, SJ_MAX_RECORDING_PARTS)
		       : SYMJET_OK;
}

static enum symjet_result open_parts(const struct directory *directory, struct sj_perf_file *file)
{
	size_t count;
	SJ_TRY(count_parts(directory, &count));
	count = SJ_MAX(count, 1);
	SJ_TRY_ALLOC(sj_vec_reserve(&file->parts, count));
	for (; file->parts.count < count; file->parts.count++) {
		struct sj_perf_file *part = &file->parts.at[file->parts.count];
		*part = (struct sj_perf_file){.own_fd = -1,
					      .is_seekable = true,
					      .end = UINT64_MAX,
					      .part = (uint16_t)(file->parts.count + 1)};
		char entry[SJ_PATH_MAX];
		SJ_TRY(open_file(directory, sj_path(entry, "data.%zu", file->parts.count), part));
		// The files of an unfinished recording may still grow, so they get no stamp.
		part->stamp = file->stamp ? part->stamp : 0;
	}
	return SYMJET_OK;
}

enum symjet_result sj_perf_directory_init(struct sj_perf_file *file, const char *name, int fd,
					  struct sj_arena *names, struct sj_perf_meta *meta)
{
	const struct directory directory = {name, fd, names};
	struct sj_perf_file data = *file = (struct sj_perf_file){.own_fd = -1};
	enum symjet_result result = open_file(&directory, "data", &data);
	if (result == SYMJET_NOT_FOUND)
		return sj_fail(SYMJET_BAD_DATA,
			       "%s is a directory, and none that perf record wrote: it has no file "
			       "named data",
			       name);
	SJ_TRY(result);
	result = sj_perf_file_init(file, data.name, data.fd, NULL, 0, meta);
	file->own_fd = data.fd;
	SJ_TRY(result);
	return meta->has_parts ? open_parts(&directory, file) : SYMJET_OK;
}
