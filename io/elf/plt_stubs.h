// Decoding PLT stubs. Linkers order and size them as they please, so a stub is known
// only by where it jumps, never by its position. Every byte of a stub is recognised, so
// it cannot take in a neighbour of another shape.
#pragma once

#include "base/vec.h"
#include "io/cursor.h"

struct sj_stub {
	uint64_t start, size;
	// The GOT entry that it jumps through or, if `lazy`, what it pushes for the
	// dynamic linker: a relocation's index, or on i386 its offset.
	uint64_t target;
	bool lazy;
};

typedef SJ_VEC(struct sj_stub) sj_stubs;

struct sj_plt_decoder {
	uint16_t machine; // x86-64, i386 or AArch64
	// i386 stubs count from %ebx, which points at one of these sections.
	uint64_t got, got_plt;
	uint64_t ebx; // 0 until the header of .plt has shown it
};

// Appends the stubs of the section at `addr`; .plt goes first. False when memory runs out.
bool sj_plt_decode(struct sj_plt_decoder *decoder, struct sj_cursor code, uint64_t addr,
		   sj_stubs *stubs);
