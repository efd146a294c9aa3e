#include "engine/cache/kept_files.h"

#include <fcntl.h>

#include "engine/sync/threads.h"

void sj_kept_files_put(struct sj_kept_files *kept, const void *owner, int fd)
{
	SJ_LOCKED(&kept->lock);
	size_t place = kept->next++ % kept->most;
	if (kept->files[place].owner)
		close(kept->files[place].fd);
	kept->files[place].fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	kept->files[place].owner = kept->files[place].fd < 0 ? NULL : owner;
}

int sj_kept_files_get(struct sj_kept_files *kept, const void *owner)
{
	SJ_LOCKED(&kept->lock);
	for (size_t i = 0; i < SJ_COUNT(kept->files); i++)
		if (kept->files[i].owner == owner)
			return fcntl(kept->files[i].fd, F_DUPFD_CLOEXEC, 0);
	return -1;
}

void sj_kept_files_drop(struct sj_kept_files *kept, const void *owner)
{
	SJ_LOCKED(&kept->lock);
	for (size_t i = 0; i < SJ_COUNT(kept->files); i++) {
		if (kept->files[i].owner != owner)
			continue;
		kept->files[i].owner = NULL;
		close(kept->files[i].fd);
	}
}
