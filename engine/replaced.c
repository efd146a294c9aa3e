#include "engine/replaced.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>

#include "base/build_id.h"
#include "io/file.h"

void sj_replacements_deinit(struct sj_replacements *replacements)
{
	sj_map_deinit(&replacements->verdicts);
}

const char *sj_missing_mark(const struct sj_mapped_file *file, char *path)
{
	return sj_path(path, "/.missing/%ju-%u-%.200s", (uintmax_t)file->inode, file->generation,
		       sj_base_name(file->path));
}

// The listed id is of another file if the one at the path has it, was there when the
// recording ended, and is not the one that was mapped. A file on another device may
// well be a container's copy of the same build.
static enum symjet_result check_listing(const struct sj_replacements *replacements,
					const struct sj_mapped_file *file,
					const struct stat *status, bool *replaced)
{
	if ((file->device && file->device != status->st_dev) ||
	    sj_nanoseconds(status->st_ctim) > replacements->written)
		return SYMJET_OK;
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	SJ_TRY(sj_elf_open(NULL, file->path, &elf));
	uint32_t generation = file->generation ? sj_file_generation(elf->fd) : 0;
	*replaced =
		sj_build_id_matches(file->listed, &elf->header.build_id) &&
		(status->st_ino != file->inode || (generation && generation != file->generation));
	return SYMJET_OK;
}

static enum symjet_result check(const struct sj_replacements *replacements,
				const struct sj_mapped_file *file, bool *replaced)
{
	char mark[SJ_PATH_MAX];
	struct stat status;
	struct timespec now;
	if (replacements->paths->symfs) {
		SJ_AUTO_CLOSE int fd = -1;
		SJ_TRY(sj_open_in(replacements->paths->symfs, sj_missing_mark(file, mark), O_PATH,
				  &fd));
		*replaced = true;
		return SYMJET_OK;
	}
	if (!replacements->written || stat(file->path, &status) ||
	    clock_gettime(CLOCK_REALTIME, &now))
		return SYMJET_OK;
	if (file->listed && file->listed->length)
		return check_listing(replacements, file, &status, replaced);
	// Writing over a file keeps its inode, and a new file often gets the one just freed.
	uint64_t modified = sj_nanoseconds(status.st_mtim);
	*replaced = status.st_ino == file->inode && modified > replacements->written &&
		    modified <= sj_nanoseconds(now);
	return SYMJET_OK;
}

enum symjet_result sj_is_replaced(struct sj_replacements *replacements,
				  const struct sj_mapped_file *file, bool *replaced)
{
	*replaced = false;
	if (!file->inode)
		return SYMJET_OK;
	uint64_t key = sj_hash_bytes(sj_hash_mix(file->inode, (uint64_t)file->generation << 32),
				     file->path, strlen(file->path));
	uint64_t verdict = sj_map_get(&replacements->verdicts, key);
	if (verdict) {
		*replaced = verdict - 1;
		return SYMJET_OK;
	}
	enum symjet_result result = check(replacements, file, replaced);
	if (sj_is_passing(result))
		return result;
	SJ_TRY_ALLOC(sj_map_set(&replacements->verdicts, key, 1U + *replaced));
	return SYMJET_OK;
}
