// Where a row lies, beyond what its frame says: in which map, and in which function without a name.
#pragma once

#include "engine/resolve/lookup.h"

#define SJ_NO_START UINT64_MAX

struct sj_row_map {
	uint64_t start, last; // runtime addresses; both 0 if there is no map
	uint64_t pgoff;
};

// The map that holds a runtime address. It is called outside read-side sections, as is the next.
struct sj_row_map sj_map_of_row(struct symjet_engine *engine, const struct sj_query *query);

// The objdump address at which .eh_frame says that the function starts, or SJ_NO_START. For a
// return address it is the function of the call. It fails only on a passing fault.
enum symjet_result sj_function_start(struct symjet_engine *engine, enum symjet_space space,
				     const struct sj_query *query, uint64_t *start);
