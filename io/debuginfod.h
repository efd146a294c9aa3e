// libdebuginfod, which is loaded at the first download: it brings some thirty libraries.
#pragma once

#include "base/result.h"
#include "io/file.h"

struct sj_transfer {
	const struct symjet_build_id *id;
	bool debug; // else the executable
	// Is called at least once a second while a server is asked. False cancels.
	bool (*progress)(struct sj_transfer *transfer);

	// Set by the calls below.
	uint64_t bytes, total;
	bool has_asked; // a server, and not just libdebuginfod's cache
	bool is_cancelled;
	char path[SJ_PATH_MAX]; // in that cache
};

// Whether the environment names a server.
bool sj_debuginfod_has_servers(void);

// $DEBUGINFOD_TIMEOUT: 0 if it is not set, and UINT64_MAX if it sets no limit.
uint64_t sj_debuginfod_timeout_ms(void);

enum symjet_result sj_debuginfod_load(void);

// Downloads the file to `transfer->path`, without checking its contents. sj_debuginfod_load() must
// have succeeded. SYMJET_NOT_FOUND if no server has the file, and SYMJET_IO_ERROR if the query or
// the download failed. Messages do not name the file.
//
// Call it on a thread of its own, because that thread stops sharing descriptors with the process.
enum symjet_result sj_debuginfod_fetch(struct sj_transfer *transfer);

// Opens the file in libdebuginfod's cache. SYMJET_NOT_FOUND if it is absent or empty.
enum symjet_result sj_debuginfod_open_cached(struct sj_transfer *transfer, int *fd);
