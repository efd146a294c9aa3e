// Writing into a directory that others may be reading: a file appears whole or not
// at all, and no path or link leads out of the directory.
#pragma once

#include "base/vec.h"
#include "io/audience.h"

// What to do about a file that is there already.
enum sj_on_clash {
	SJ_CLASH_KEEP, // its name says that it is the same
	SJ_CLASH_REPLACE,
	SJ_CLASH_EXTEND, // replace it only if one of the two is the start of the other
};

struct sj_content {
	int fd; // read from offset 0; or -1, for `bytes`
	const sj_bytes *bytes;
	struct sj_audience audience;
	uint64_t stamp; // that the file must still have once it is copied; 0 if it may grow
};

// Fails with SYMJET_BAD_DATA on a clash.
enum symjet_result sj_store_put(const char *directory, const char *path, struct sj_content content,
				enum sj_on_clash on_clash);

// Until `*lock` is closed, others who lock a path in the same folder wait, in any process. On a
// file system without locks, nobody does.
enum symjet_result sj_store_lock(const char *directory, const char *path, int *lock);
