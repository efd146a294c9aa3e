// From the options to an engine that knows the maps.
#pragma once

#include "cli/job.h"

// Fails now, rather than after waiting for input, on a file that is not there.
enum symjet_result sources_check_files(const struct options *options);

enum symjet_result sources_create_engine(const struct options *options,
					 struct symjet_engine **engine);

// Opens a file that the user named, and fails if it is unusable.
enum symjet_result sources_open_elf(struct symjet_engine *engine, const char *path,
				    bool with_symbols, uint32_t *dso);

// Opens the recording, or adds the kernel and the processes.
enum symjet_result sources_add(struct job *job);
