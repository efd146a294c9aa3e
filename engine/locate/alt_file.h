// Finds the file in which dwz has put what several builds share. Unlike other files that DWARF
// refers to, it has a build-id, so the caller or debuginfod may have it. Asking them can take long,
// so it is done before the reader takes one of the few turns of sync/turnstile.h.
#pragma once

#include "engine/locate/wanted.h"

// `*alt` stays NULL if `dwarf` needs none, or if it `*is_missing`. Fails only on a passing fault.
enum symjet_result sj_find_alt_file(const struct sj_wanted *wanted, struct sj_elf *dwarf,
				    enum sj_deferral *deferral, struct sj_elf **alt,
				    bool *is_missing);
