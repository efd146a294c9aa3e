// A quick look at a file: which file it is, and what it holds. A file that has not changed
// since the last look costs one stat().
#pragma once

#include <pthread.h>

#include "base/hash.h"
#include "base/strings.h"
#include "io/elf/elf.h"

// What tells a file from others, and from what it held before. Times are in nanoseconds.
struct sj_stamp {
	uint64_t device, inode, size, mtime, ctime;
	uint64_t links;
};

enum symjet_result sj_stamp_of(int fd, const char *name, struct sj_stamp *stamp);

// In all but the ctime and the links.
bool sj_stamps_agree(const struct sj_stamp *a, const struct sj_stamp *b);

enum sj_holds {
	SJ_HOLDS_NOTHING, // there is no regular file that can be read
	SJ_HOLDS_ELF,
	SJ_HOLDS_JITDUMP,
	SJ_HOLDS_OTHER,
};

struct sj_look {
	enum sj_holds holds;
	struct sj_stamp stamp;
	uint32_t generation;         // 0 where the file system keeps none
	bool has_true_device;        // the one that the kernel records for its maps
	struct sj_elf_header header; // zero unless it is a sound ELF file
};

// The looks so far. Any thread may use it.
struct sj_looks {
	pthread_mutex_t lock; // guards the rest; nothing is taken, and no file read, under it
	struct sj_set known;
	struct sj_map ways; // see sj_looks_set_way()
	struct sj_arena arena;
};

void sj_looks_init(struct sj_looks *looks);
void sj_looks_deinit(struct sj_looks *looks);

// `root` is as for sj_open_regular(). Fails only on a passing fault.
enum symjet_result sj_look_at(struct sj_looks *looks, const char *root, const char *path,
			      struct sj_look *look);

// Looks by path, for maps that were all made before the first look: then any look is as good as a
// later one. For one thread and one root. A zeroed struct is empty.
struct sj_past_looks {
	struct sj_strings paths;
	SJ_VEC(struct sj_look) looks; // numbered as `paths` is
};

void sj_past_looks_deinit(struct sj_past_looks *past);

// As sj_look_at(), but without a stat() if `past`, which may be NULL, has the path.
enum symjet_result sj_look_once_at(struct sj_looks *looks, struct sj_past_looks *past,
				   const char *root, const char *path, struct sj_look *look);

// The process through whose root a file was last reached, or 0. `key` is a hash of what is known
// of the file, and what is found that way must be checked.
uint32_t sj_looks_way(struct sj_looks *looks, uint64_t key);
enum symjet_result sj_looks_set_way(struct sj_looks *looks, uint64_t key, uint32_t pid);
