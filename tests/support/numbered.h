// Libraries and JIT maps whose every name follows from two numbers, so that a test
// can check millions of answers without a table of its own.
#pragma once

#include "support/elf_writer.h"
#include "symjet.h"

#define NUMBERED_NAME_MAX 96

// The functions of a library adjoin, from TEXT_ADDR on. Neighbouring libraries differ in this.
static inline uint64_t numbered_size(unsigned library)
{
	return 16 + 4 * (library % 3);
}

// One library function in eight has a mangled name, which this gives unless `demangled`.
const char *numbered_name(unsigned library, unsigned function, bool demangled,
			  char name[NUMBERED_NAME_MAX]);

struct symjet_build_id numbered_build_id(unsigned library);

// "/lib/NUMBER.so"
const char *numbered_path(unsigned library, char path[NUMBERED_NAME_MAX]);

// Writes the library at its path under `root`. A stripped one exports all its functions.
void numbered_write(const char *root, unsigned library, unsigned functions, bool stripped);

// JIT function k lies at NUMBERED_JIT + k * NUMBERED_JIT_SIZE.
#define NUMBERED_JIT 0x600000000000
#define NUMBERED_JIT_SIZE 32

const char *numbered_jit_name(uint32_t pid, unsigned function, char name[NUMBERED_NAME_MAX]);

// The pid in such a name.
uint32_t numbered_jit_pid(const char *name);

// Appends to, or removes, the process's perf map under `root`.
void numbered_jit_append(const char *root, uint32_t pid, unsigned first, unsigned count);
void numbered_jit_remove(const char *root, uint32_t pid);
