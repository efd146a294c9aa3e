// What this process holds of the machine.
#pragma once

#include <dirent.h>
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

static inline size_t resident_bytes(void)
{
	size_t pages;
	FILE *file = fopen("/proc/self/statm", "r");
	REQUIRE(file && fscanf(file, "%*s %zu", &pages) == 1 && !fclose(file));
	return pages * (size_t)sysconf(_SC_PAGESIZE);
}
