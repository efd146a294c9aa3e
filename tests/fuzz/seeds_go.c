#include "fuzz/seeds.h"
#include "support/go_writer.h"

#define SEED(name, ...) seed("go", name, go_build(&(struct go_program){__VA_ARGS__}).file)

void write_go_seeds(void)
{
	SEED("1.16", .release = 16);
	SEED("1.16-plugin", .release = 16, .is_32_bit = true, .is_relocated = true,
	     .uses_symbol = true);
	SEED("1.18-big-endian", .release = 18, .is_big_endian = true, .quantum = 4, .split = 0x40,
	     .gap = 0x20);
	SEED("1.20-lld", .release = 20, .is_relocated = true);
	SEED("1.20-odd-names", .release = 20, .is_32_bit = true, .has_odd_names = true);
	SEED("1.26", .release = 26);
}
