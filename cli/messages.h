// Standard error: messages, and a progress line on a terminal. Any thread may call.
#pragma once

#include "base/result.h"

enum exit_status {
	EXIT_OK = 0,
	EXIT_FAULT = 1,
	EXIT_USAGE = 2
};

// Prints "symjet: MESSAGE", escaped.
SJ_PRINTF(1) void say(const char *format, ...);

// Says what went wrong, if anything did.
bool succeeds(enum symjet_result result);

// Says what is wrong with the command line, and exits.
_Noreturn SJ_PRINTF(1) void usage_error(const char *format, ...);

// Sets the command whose --help usage_error() refers to. The default is symjet.
void refer_to_help(const char *command);

// Exits unless the memory for an option was `allocated`.
void require_memory(bool allocated);

// Progress shows only on a terminal, and only once a run has lasted a moment.
// `total_bytes` is 0 if unknown.
void progress_start(uint64_t total_bytes);
void progress_update(uint64_t addresses, uint64_t bytes);
void progress_update_builds(size_t builds, uint64_t bytes);
void progress_stop(void);

// These two work without progress_start(). `total` is 0 if unknown.
void progress_update_download(const char *name, uint64_t bytes, uint64_t total);
void progress_end_download(void);
