#include "io/unwind/cpu.h"

#include <elf.h>

enum {
	OTHER = SJ_REGISTERS
};

// ax dx cx bx si di bp sp r8-r15 ip
const struct sj_cpu sj_x86_64 = {
	.machine = EM_X86_64,
	.word = 8,
	.sp = 7,
	.fp = 6,
	.pc = 16,
	.ra = 16,
	.preserved = 1 << 3 | 1 << 6 | 0xf << 12,
	.context = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16},
	.context_size = 17,
};

// ax cx dx bx sp bp si di ip
const struct sj_cpu sj_i386 = {
	.machine = EM_386,
	.word = 4,
	.sp = 4,
	.fp = 5,
	.pc = 8,
	.ra = 8,
	.preserved = 1 << 3 | 7 << 5,
	.context = {OTHER, OTHER, OTHER, OTHER, 7, 6, 5, 4, 3, 2, 1, 0, OTHER, OTHER, 8},
	.context_size = 15,
};

// x0-x30 sp pc
const struct sj_cpu sj_aarch64 = {
	.machine = EM_AARCH64,
	.word = 8,
	.sp = 31,
	.fp = 29,
	.pc = 32,
	.ra = 30,
	.preserved = 0x7ff << 19,
	.context = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
		    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
	.context_size = 33,
};

const struct sj_cpu *sj_cpu_of(uint16_t machine)
{
	return machine == EM_X86_64    ? &sj_x86_64
	       : machine == EM_386     ? &sj_i386
	       : machine == EM_AARCH64 ? &sj_aarch64
				       : NULL;
}
