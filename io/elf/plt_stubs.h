// Decoding PLT stubs. Linkers order and size them as they please, so a stub is
// known only by where it jumps, never by its position.
#pragma once

#include "base/vec.h"

struct sj_stub {
	uint64_t start, size;
	// The GOT slot that it jumps through or, if `lazy`, what it pushes for the
	// dynamic linker: a relocation's index, or on i386 its offset.
	uint64_t target;
	bool lazy;
};

typedef SJ_VEC(struct sj_stub) sj_stubs;

struct sj_plt_code {
	uint16_t machine;
	const uint8_t *bytes;
	size_t size;
	uint64_t addr;
	uint64_t got; // what i386 stubs expect in %ebx
};

bool sj_plt_machine_known(uint16_t machine);

// Appends the stubs of one section. False when memory runs out.
bool sj_plt_decode(const struct sj_plt_code *code, sj_stubs *stubs);
