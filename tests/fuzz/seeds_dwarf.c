// scripts/fuzz adds seeds that compilers make.
#include <stdio.h>

#include "fuzz/seeds.h"
#include "support/dwarf_writer.h"

void write_dwarf_seeds(void)
{
	for (unsigned i = 0; i < 8; i++) {
		const struct dwarf_program program = {
			dwarf_sample,
			.version = 2 + i % 4,
			.is_dwarf64 = i > 5,
			.has_aranges = i % 2,
			.shares_origins = i >= 4,
			.elf = {.is_32_bit = i == 4,
				.is_big_endian = i == 5,
				.sections = SECTIONS(
					CODE(".text", TEXT_ADDR, 0x140, .offset = TEXT_OFFSET))}};
		char name[16];
		snprintf(name, sizeof name, "sample-%u", i);
		seed("dwarf", name, dwarf_elf(&program, dwarf_encode(&program)));
	}
}
