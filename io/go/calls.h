// The calls that Go has inlined. Each function has an array of them, which lies among its other
// data, apart from the tables.
#pragma once

#include "io/go/tables.h"

// The stretch of the file that holds all the arrays.
struct sj_go_calls {
	uint64_t addr;
	sj_bytes bytes;
};

// Fills zeroed `calls`; the caller frees `bytes.at`, even on failure.
enum symjet_result sj_go_calls_read(struct sj_go_calls *calls, const struct sj_go_tables *tables,
				    const struct sj_go_memory *memory);

struct sj_go_call {
	uint32_t name; // of the function that is called
	uint32_t site; // the offset in the code of an instruction that has the call's position
};

// False if the function has no such call.
bool sj_go_call_at(const struct sj_go_calls *calls, const struct sj_go_tables *tables,
		   const struct sj_go_function *function, uint32_t number, struct sj_go_call *call);
