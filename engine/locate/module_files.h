// The files of modules whose paths nobody recorded.
#pragma once

#include "io/linux/modules.h"

// Fills in unknown paths from /lib/modules/RELEASE under `root`, which may be NULL, and
// keeps them in `strings`. If `release` is "", there must be only one.
enum symjet_result sj_modules_find_files(sj_module_list *modules, const char *root,
					 const char *release, struct sj_arena *strings);
