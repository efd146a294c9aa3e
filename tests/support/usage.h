// What this process holds of the machine.
#pragma once

#include <dirent.h>
#include <malloc.h>
#include <string.h>
#include <unistd.h>

#include "support/require.h"

static inline size_t open_descriptors(void)
{
	DIR *list = opendir("/proc/self/fd");
	REQUIRE(list);
	size_t count = 0;
	for (struct dirent *entry; (entry = readdir(list));)
		count += entry->d_name[0] != '.';
	closedir(list);
	return count - 1; // the listing's own
}

// Unlike resident memory, this leaves out what fragmentation wastes. 0 where unknown.
static inline size_t allocated_bytes(void)
{
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 33
	struct mallinfo2 heap = mallinfo2();
	return heap.uordblks + heap.hblkhd;
#else
	return 0;
#endif
}

static inline size_t resident_bytes(void)
{
	char line[128], *resident;
	FILE *file = fopen("/proc/self/statm", "r");
	REQUIRE(file && fgets(line, sizeof line, file) && !fclose(file));
	REQUIRE(resident = strchr(line, ' '));
	return strtoul(resident, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}
