// The symbols of an ELF file or a kallsyms, as the file states them.
#pragma once

#include "io/elf/elf.h"
#include "io/file.h"
#include "io/linux/kallsyms.h"

struct symbol_file {
	sj_symbols symbols;
	struct sj_elf *elf;   // NULL for a kallsyms
	struct sj_elf *debug; // its file in /usr/lib/debug/.build-id, if any
	struct sj_kallsyms kallsyms;
};

// Fills a zeroed struct, which needs deinit either way.
enum symjet_result symbol_file_read(struct symbol_file *file, const char *path, bool is_kallsyms);
void symbol_file_deinit(struct symbol_file *file);
