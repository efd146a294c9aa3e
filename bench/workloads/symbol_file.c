#include "bench/workloads/symbol_file.h"

static void open_debug_file(struct symbol_file *file)
{
	char hex[2 * SYMJET_BUILD_ID_MAX + 1], path[SJ_PATH_MAX];
	if (!file->elf->header.build_id.length)
		return;
	symjet_build_id_format(&file->elf->header.build_id, hex);
	sj_path(path, "/usr/lib/debug/.build-id/%.2s/%s.debug", hex, hex + 2);
	if (sj_elf_open(NULL, path, &file->debug) != SYMJET_OK)
		file->debug = NULL;
}

enum symjet_result symbol_file_read(struct symbol_file *file, const char *path, bool is_kallsyms)
{
	if (is_kallsyms) {
		SJ_TRY(sj_kallsyms_read(NULL, path, &file->kallsyms));
		file->symbols = file->kallsyms.symbols;
		file->kallsyms.symbols = (sj_symbols){0};
		return SYMJET_OK;
	}
	SJ_TRY(sj_elf_open(NULL, path, &file->elf));
	SJ_TRY(sj_elf_symbols(file->elf, file->elf, ".text", &file->symbols));
	if (!file->elf->has_symtab)
		open_debug_file(file);
	return file->debug ? sj_elf_symbols(file->debug, file->elf, ".text", &file->symbols)
			   : SYMJET_OK;
}

void symbol_file_deinit(struct symbol_file *file)
{
	sj_large_free(file->symbols.at);
	sj_elf_close(&file->debug);
	sj_elf_close(&file->elf);
	sj_kallsyms_deinit(&file->kallsyms);
}
