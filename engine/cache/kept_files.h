// Descriptors of the indexes that were used last, so that the next read need not search for its
// file again. There are too many indexes for each to keep its own.
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "base/limits.h"

struct sj_kept_files {
	size_t most;          // immutable
	pthread_mutex_t lock; // guards the rest; nothing is taken under it
	struct {
		const void *owner; // NULL if it is free
		int fd;
	} files[SJ_MAX_KEPT_FILES];
	size_t next; // to be replaced
};

// Keeps a duplicate of `fd`, if one is to be had.
void sj_kept_files_put(struct sj_kept_files *kept, const void *owner, int fd);

// A duplicate for the caller to close, or -1.
int sj_kept_files_get(struct sj_kept_files *kept, const void *owner);

void sj_kept_files_drop(struct sj_kept_files *kept, const void *owner);
