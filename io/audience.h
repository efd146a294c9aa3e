// Who may read a file that is made from others: only those who can read every one of them.
#pragma once

#include <sys/types.h>

struct sj_audience {
	mode_t mode; // 0644 for everyone, 0640 for `group`, or 0600 for the owner alone
	gid_t group;
};

#define SJ_EVERYONE ((struct sj_audience){.mode = 0644})
#define SJ_OWNER_ALONE ((struct sj_audience){.mode = 0600})

// Removes from the audience those who may not read the open file `fd`, or may not enter a folder
// above it. A folder that also holds `store`, where the new file goes, does not count, since it
// guards the new file too. In doubt, only the owner is left.
void sj_audience_narrow(struct sj_audience *audience, int fd, const char *store);

// The permissions for a new file in an open folder.
mode_t sj_audience_mode(struct sj_audience audience, int folder);
