#include "engine/locate/kernel_lines.h"

#include "engine/locate/module_files.h"
#include "io/elf/symtab.h"

// What kallsyms and the file say of one name. The name places a section only if each has it exactly
// once.
struct meeting {
	uint64_t listed, value;
	size_t section;
	uint32_t times_listed, times_defined;
};

struct matching {
	struct sj_strings names;
	SJ_VEC(struct meeting) meetings; // by the number of the name
};

static void matching_deinit(struct matching *matching)
{
	sj_strings_deinit(&matching->names);
	free(matching->meetings.at);
}

static enum symjet_result note_listed(struct matching *matching, const struct sj_table *symbols)
{
	for (uint32_t number = 0; number < symbols->range_count; number++) {
		struct symjet_symbol symbol;
		if (!sj_table_symbol(symbols, number, &symbol))
			continue;
		const struct sj_string *name =
			sj_strings_intern(&matching->names, symbol.name, symbol.length);
		SJ_TRY_ALLOC(name);
		if (name->number == matching->meetings.count)
			SJ_TRY_ALLOC(sj_vec_push(&matching->meetings,
						 (struct meeting){.listed = symbol.objdump_addr}));
		matching->meetings.at[name->number].times_listed++;
	}
	return SYMJET_OK;
}

static void note_definition(struct matching *matching, const struct sj_symbol *symbol,
			    size_t section)
{
	const struct sj_string *name =
		sj_strings_find(&matching->names, symbol->name, symbol->length);
	if (!name)
		return;
	struct meeting *meeting = &matching->meetings.at[name->number];
	meeting->times_defined++;
	meeting->value = symbol->start;
	meeting->section = section;
}

// An index has no sections, so its code counts as section 1, at address 0.
static enum symjet_result note_indexed(struct matching *matching, struct sj_elf *elf)
{
	SJ_AUTO_LARGE sj_symbols symbols = {0};
	SJ_TRY(sj_elf_symbols(elf, NULL, ".text", &symbols));
	SJ_EACH (symbol, &symbols)
		note_definition(matching, symbol, (symbol->flags & SJ_SYMBOL_CODE) != 0);
	return SYMJET_OK;
}

static enum symjet_result note_defined(struct matching *matching, struct sj_elf *elf)
{
	struct sj_symtab symtab;
	struct sj_cursor wide_indexes;
	SJ_TRY(sj_symtab_open_full(elf, &symtab, &wide_indexes));
	for (size_t i = 1; i < symtab.count; i++) {
		GElf_Sym raw = sj_symtab_at(&symtab, i);
		struct sj_symbol symbol;
		SJ_TRY(sj_symtab_name(&symtab, raw.st_name, &symbol));
		symbol.start = sj_function_start(elf, raw.st_value);
		bool is_function = GELF_ST_TYPE(raw.st_info) == STT_FUNC;
		note_definition(matching, &symbol,
				is_function ? sj_symtab_section(&raw, i, wide_indexes) : 0);
	}
	return SYMJET_OK;
}

// How far the functions of a section have moved. A vmlinux moves as a whole.
struct move {
	uint64_t distance;
	bool is_known;
};

static enum symjet_result place_sections(struct sj_elf *elf, const struct sj_table *symbols,
					 sj_placements *placements)
{
	SJ_AUTO(matching_deinit) struct matching matching = {0};
	size_t section_count = elf->stored ? 2 : elf->section_count;
	SJ_AUTO_FREE struct move *moves = calloc(section_count + 1, sizeof *moves);
	SJ_TRY_ALLOC(moves && sj_vec_reserve(&matching.meetings, 1) &&
		     sj_vec_reserve(placements, 1));
	SJ_TRY(note_listed(&matching, symbols));
	SJ_TRY((elf->stored ? note_indexed : note_defined)(&matching, elf));
	bool is_module = elf->header.type == ET_REL;
	SJ_EACH (meeting, &matching.meetings) {
		if (meeting->times_listed != 1 || meeting->times_defined != 1 ||
		    !meeting->section || meeting->section >= section_count)
			continue;
		struct move *move = &moves[is_module ? meeting->section : 0];
		if (move->is_known && move->distance != meeting->listed - meeting->value)
			return sj_fail(SYMJET_BAD_DATA,
				       "its functions are not where kallsyms has them");
		*move = (struct move){meeting->listed - meeting->value, true};
	}
	for (size_t i = 1; i < section_count; i++) {
		const struct move *move = &moves[is_module ? i : 0];
		struct sj_section section;
		SJ_TRY(sj_section_at(elf, i, &section));
		uint64_t addr = (is_module ? 0 : section.header.sh_addr) + move->distance;
		SJ_TRY_ALLOC(!move->is_known ||
			     sj_vec_push(placements, (struct sj_placement){i, addr}));
	}
	return placements->count ? SYMJET_OK
				 : sj_fail(SYMJET_BAD_DATA, "it shares no function with kallsyms");
}

static enum symjet_result find_module(const struct sj_kernel_part *part,
				      struct sj_line_files *files)
{
	struct sj_module module = {.name = part->name, .path = *part->path ? part->path : NULL};
	if (!part->trusts_paths && !part->build_id.length)
		return SYMJET_OK;
	SJ_TRY(sj_modules_find_files(&(sj_module_list){&module, 1, 1}, sj_claim_root(&files->claim),
				     part->release, &files->strings));
	files->claim.path = module.path ? module.path : "";
	return SYMJET_OK;
}

static enum symjet_result make_claim(const struct sj_kernel_part *part, struct sj_line_files *files)
{
	struct sj_claim *claim = &files->claim;
	*claim = sj_claim_of(part->kind, part->name, part->symfs);
	claim->build_id = part->build_id;
	if (part->kind == SYMJET_DSO_MODULE)
		return find_module(part, files);
	const char *inside = sj_path_under(sj_claim_root(claim), part->path);
	claim->path = inside ? inside : part->path;
	claim->is_explicit = !inside;
	return SYMJET_OK;
}

enum symjet_result sj_find_vmlinux_again(const struct sj_kernel_part *part,
					 const struct sj_stores *stores,
					 struct sj_line_files *files)
{
	if (!part->stamp)
		return SYMJET_OK;
	SJ_TRY(make_claim(part, files));
	files->wanted = (struct sj_wanted){.claim = &files->claim,
					   .stores = stores,
					   .watcher = part->watcher,
					   .headers_only = true,
					   .needs_code = true};
	SJ_TRY(sj_find_files(&files->wanted, &files->found));
	const struct sj_elf *main = files->found.main;
	if (main && !part->build_id.length && main->stamp != part->stamp)
		sj_line_files_refuse(files, "changed since its symbols were read");
	return SYMJET_OK;
}

enum symjet_result sj_collect_supplied_vmlinux(const struct sj_kernel_part *part,
					       const struct sj_stores *stores,
					       const struct sj_collector *collector)
{
	struct sj_claim claim = sj_claim_of(part->kind, part->name, part->symfs);
	claim.build_id = part->build_id;
	return sj_collect_elf(
		collector,
		&(struct sj_wanted){.claim = &claim, .stores = stores, .watcher = part->watcher});
}

enum symjet_result sj_find_kernel_lines(const struct sj_kernel_part *part,
					const struct sj_stores *stores,
					const struct sj_table *symbols, struct sj_line_files *files)
{
	SJ_TRY(make_claim(part, files));
	struct sj_wanted wanted = {.claim = &files->claim,
				   .stores = stores,
				   .watcher = part->watcher,
				   .want = part->kind == SYMJET_DSO_MODULE ? SJ_WANTS_DWARF
									   : SJ_WANTS_LINES};
	// Nothing but a build-id ties another file to a vmlinux.
	wanted.release = !part->stamp || part->build_id.length ? part->release : NULL;
	SJ_TRY(sj_find_line_files(&wanted, part->build_id.length ? 0 : part->stamp, files));
	struct sj_elf *dwarf = sj_dwarf_of(files);
	enum symjet_result result = dwarf && !part->stamp
					    ? place_sections(dwarf, symbols, &files->placements)
					    : SYMJET_OK;
	if (result != SYMJET_OK && !sj_is_passing(result))
		sj_line_files_refuse(files, symjet_last_error());
	return sj_is_passing(result) ? result : SYMJET_OK;
}
