#include "engine/locate/look.h"

#include <elf.h>
#include <linux/magic.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "engine/sync/threads.h"
#include "io/file.h"
#include "io/jit/files.h"
#include "io/stored/head.h"

// When this many files are known, all are forgotten.
enum {
	MOST_KNOWN = 8192
};

static struct sj_stamp stamp_from(const struct stat *status)
{
	return (struct sj_stamp){status->st_dev,
				 status->st_ino,
				 (uint64_t)status->st_size,
				 sj_nanoseconds(status->st_mtim),
				 sj_nanoseconds(status->st_ctim),
				 status->st_nlink};
}

enum symjet_result sj_stamp_of(int fd, const char *name, struct sj_stamp *stamp)
{
	struct stat status;
	if (fstat(fd, &status))
		return sj_fail_errno(errno, name);
	*stamp = stamp_from(&status);
	return SYMJET_OK;
}

bool sj_stamps_agree(const struct sj_stamp *a, const struct sj_stamp *b)
{
	return a->device == b->device && a->inode == b->inode && a->size == b->size &&
	       a->mtime == b->mtime;
}

void sj_looks_init(struct sj_looks *looks)
{
	*looks = (struct sj_looks){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void sj_looks_deinit(struct sj_looks *looks)
{
	sj_set_deinit(&looks->known);
	sj_map_deinit(&looks->ways);
	sj_arena_deinit(&looks->arena);
}

static uint64_t hash_of(const struct sj_stamp *stamp)
{
	return sj_hash_bytes(0, stamp, sizeof *stamp);
}

static bool has_stamp(const void *look, const void *stamp)
{
	return !memcmp(&((const struct sj_look *)look)->stamp, stamp, sizeof(struct sj_stamp));
}

static bool recall(struct sj_looks *looks, struct sj_stamp stamp, struct sj_look *look)
{
	SJ_LOCKED(&looks->lock);
	const struct sj_look *known =
		sj_set_find(&looks->known, hash_of(&stamp), has_stamp, &stamp);
	if (known)
		*look = *known;
	return known != NULL;
}

static enum symjet_result remember(struct sj_looks *looks, const struct sj_look *look)
{
	SJ_LOCKED(&looks->lock);
	if (looks->known.map.count == MOST_KNOWN)
		sj_looks_deinit(looks);
	struct sj_look *copy = sj_arena_alloc_aligned(&looks->arena, sizeof *copy);
	SJ_TRY_ALLOC(copy && sj_set_add(&looks->known, hash_of(&look->stamp), copy));
	*copy = *look;
	return SYMJET_OK;
}

// overlayfs and btrfs make up a device for stat(), and so may others that have no disk.
static bool has_true_device(int fd, uint64_t device)
{
	struct statfs system;
	return major(device) || (!fstatfs(fd, &system) && system.f_type == TMPFS_MAGIC);
}

static enum symjet_result read_file(const char *root, const char *path, struct sj_look *look)
{
	SJ_AUTO_CLOSE int fd = -1;
	struct stat status;
	char magic[SELFMAG] = {0};
	SJ_TRY(sj_open_regular(root, path, &fd, &status));
	SJ_TRY(sj_read_at(fd, path, 0, magic, SJ_MIN(sizeof magic, (size_t)status.st_size)));
	*look = (struct sj_look){.holds = sj_is_jitdump(magic) ? SJ_HOLDS_JITDUMP : SJ_HOLDS_OTHER,
				 .stamp = stamp_from(&status),
				 .generation = sj_file_generation(fd),
				 .has_true_device = has_true_device(fd, status.st_dev)};
	if (memcmp(magic, ELFMAG, SELFMAG) != 0 && memcmp(magic, SJ_STORED_MAGIC, SELFMAG) != 0)
		return SYMJET_OK;
	look->holds = SJ_HOLDS_ELF;
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	enum symjet_result result = sj_elf_from_fd(path, fd, &elf);
	fd = -1;
	if (elf)
		look->header = elf->header;
	return sj_is_passing(result) ? result : SYMJET_OK;
}

static enum symjet_result look_at(struct sj_looks *looks, const char *root, const char *path,
				  struct sj_look *look)
{
	struct stat status;
	SJ_TRY(sj_stat_in(root, path, &status));
	if (recall(looks, stamp_from(&status), look))
		return SYMJET_OK;
	SJ_TRY(read_file(root, path, look));
	return remember(looks, look);
}

enum symjet_result sj_look_at(struct sj_looks *looks, const char *root, const char *path,
			      struct sj_look *look)
{
	enum symjet_result result = look_at(looks, root, path, look);
	if (result != SYMJET_OK)
		*look = (struct sj_look){.holds = SJ_HOLDS_NOTHING};
	return sj_is_passing(result) ? result : SYMJET_OK;
}

void sj_past_looks_deinit(struct sj_past_looks *past)
{
	sj_strings_deinit(&past->paths);
	free(past->looks.at);
}

enum symjet_result sj_look_once_at(struct sj_looks *looks, struct sj_past_looks *past,
				   const char *root, const char *path, struct sj_look *look)
{
	const struct sj_string *known =
		past ? sj_strings_find(&past->paths, path, strlen(path)) : NULL;
	if (known) {
		*look = past->looks.at[known->number];
		return SYMJET_OK;
	}
	SJ_TRY(sj_look_at(looks, root, path, look));
	if (!past || past->looks.count == MOST_KNOWN)
		return SYMJET_OK;
	SJ_TRY_ALLOC(sj_vec_reserve(&past->looks, 1) &&
		     sj_strings_intern(&past->paths, path, strlen(path)));
	past->looks.at[past->looks.count++] = *look;
	return SYMJET_OK;
}

uint32_t sj_looks_way(struct sj_looks *looks, uint64_t key)
{
	SJ_LOCKED(&looks->lock);
	return (uint32_t)sj_map_get(&looks->ways, key);
}

enum symjet_result sj_looks_set_way(struct sj_looks *looks, uint64_t key, uint32_t pid)
{
	SJ_LOCKED(&looks->lock);
	if (looks->ways.count == MOST_KNOWN)
		sj_map_deinit(&looks->ways);
	SJ_TRY_ALLOC(sj_map_set(&looks->ways, key, pid));
	return SYMJET_OK;
}
