// LLVM's GsymReader, for C. It reads a file that llvm-gsymutil has made from DWARF.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct gsym;

struct gsym_level {
	char function[1024], file[4096]; // cut to fit
	uint32_t line;
};

// Ends the program if it cannot.
struct gsym *gsym_open(const char *path);
void gsym_close(struct gsym *gsym);

// The timed call: looks up each address's chain, strings and all. Gives the levels found.
size_t gsym_resolve(struct gsym *gsym, const uint64_t *addrs, size_t count);

// Copies up to `capacity` levels, innermost first, and gives their number: 0 for a miss.
size_t gsym_chain(struct gsym *gsym, uint64_t addr, struct gsym_level *levels, size_t capacity);

#ifdef __cplusplus
}
#endif
