#include "io/elf/marks.h"

#include "io/elf/symtab.h"
#include "io/stored/head.h"

enum symjet_result sj_elf_marks(struct sj_elf *elf, const char *const *names, size_t count,
				uint64_t *addrs)
{
	memset(addrs, 0, count * sizeof *addrs);
	for (size_t which = 0; elf->stored && which < count; which++)
		SJ_EACH (mark, &elf->stored->head.marks)
			addrs[which] = strcmp(mark->name, names[which]) ? addrs[which] : mark->addr;
	struct sj_section section;
	struct sj_symtab symtab;
	SJ_TRY(sj_section_named(elf, ".symtab", &section));
	SJ_TRY(sj_symtab_open(elf, &section, &symtab));
	for (size_t i = 1; i < symtab.count; i++) {
		GElf_Sym raw = sj_symtab_at(&symtab, i);
		if (raw.st_size || raw.st_shndx == SHN_UNDEF)
			continue;
		struct sj_symbol symbol;
		SJ_TRY(sj_symtab_name(&symtab, raw.st_name, &symbol));
		for (size_t which = 0; which < count; which++)
			if (sj_symbol_is_named(&symbol, names[which]))
				addrs[which] = raw.st_value;
	}
	return SYMJET_OK;
}
