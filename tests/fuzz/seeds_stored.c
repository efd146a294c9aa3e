#include <stdio.h>

#include "fuzz/seeds.h"
#include "io/file.h"
#include "support/files.h"
#include "support/random_dwarf.h"
#include "support/require.h"

static void seed_index(const char *name, struct dwarf_program program)
{
	char *directory = temp_dir_create(), path[SJ_PATH_MAX];
	program.elf.build_id = "aa11";
	dwarf_write(sj_path(path, "%s/a", directory), &program);
	struct symjet_indexing indexing = {sizeof indexing, directory,
					   .paths = (const char *[]){path, NULL}};
	REQUIRE(symjet_index(&indexing) == SYMJET_OK);
	seed("stored", name, file_read(sj_path(path, "%s/.build-id/aa/11.symjet", directory)));
	temp_dir_destroy(directory);
}

void write_stored_seeds(void)
{
	seed_index("sample", (struct dwarf_program){.units = dwarf_sample});

	// Enough for three groups, with a function that resumes after each of the others.
	static struct elf_symbol symbols[152] = {FUNC("outer", TEXT_ADDR, TEXT_SIZE)};
	for (uint64_t i = 1; i + 1 < SJ_COUNT(symbols); i++)
		symbols[i] = (struct elf_symbol)FUNC("f", TEXT_ADDR + 8 * i, 4);
	seed_index("groups", (struct dwarf_program){dwarf_sample, .elf.symbols = symbols});

	struct random_dwarf random;
	random_dwarf_init(&random, 1);
	seed_index("random", random.program);
	random_dwarf_deinit(&random);
}
