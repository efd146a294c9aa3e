// Downloads from debuginfod servers, and how long those are waited for.
//
// A transfer that stalls is given up, and that build is not asked for again for a while. If two
// are given up with no answer to any other meanwhile, the servers get a rest, which doubles each
// time. Only libdebuginfod's cache serves then.
#pragma once

#include "io/elf/elf.h"

struct sj_downloads;

// Leaves `*downloads` NULL if the environment names no server.
enum symjet_result sj_downloads_create(const struct symjet_debuginfod *options, uint32_t retry_ms,
				       struct sj_downloads **downloads);
void sj_downloads_destroy(struct sj_downloads **downloads);

// Cancels those that run, and all later ones. Accepts NULL.
void sj_downloads_stop(struct sj_downloads *downloads);

// As sj_elf_open(), for the debug file or the executable of a GNU build-id. `name` says what it
// is for. Nothing shows yet that the file is of that build.
enum symjet_result sj_download(struct sj_downloads *downloads, const struct symjet_build_id *id,
			       bool debug, const char *name, struct sj_elf **elf);
