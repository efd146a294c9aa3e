// The places of a search that are no paths: what the caller has handed over, its `supply`, and
// debuginfod. Each fails only on a passing fault.
#pragma once

#include "engine/locate/wanted.h"

#define SJ_SUPPLY_NAME "the caller's storage"

// Tries all that has been handed over under an id, and watches that for more. Sets `*has_any`.
enum symjet_result sj_try_handed(const struct sj_wanted *wanted, struct sj_candidates *candidates,
				 const struct symjet_build_id *id, bool *has_any);

// Calls `supply`, and opens what it gives. If it defers, that is SYMJET_NOT_FOUND too, and
// `*deferral` is raised.
enum symjet_result sj_ask_supply(const struct sj_stores *stores, const char *path,
				 const struct symjet_build_id *id, bool debug,
				 enum sj_deferral *deferral, struct sj_elf **elf);
enum symjet_result sj_try_supply(const struct sj_wanted *wanted, struct sj_candidates *candidates,
				 bool debug);

// These two come after all other places. The second downloads only what is still lacking.
enum symjet_result sj_try_given_layout(const struct sj_wanted *wanted,
				       struct sj_candidates *candidates);
enum symjet_result sj_try_debuginfod(const struct sj_wanted *wanted,
				     struct sj_candidates *candidates);
