#include "io/elf/build_symbols.h"

#include <stdio.h>

#include "base/hash.h"
#include "io/elf/plt.h"
#include "io/elf/sections.h"
#include "io/elf/sizeless.h"
#include "io/go/symbols.h"
#include "io/inflate.h"

// The table in .gnu_debugdata, which is a small debug file, compressed.
static enum symjet_result read_embedded(struct sj_elf *elf, const char *section,
					sj_symbols *symbols, struct sj_census *census)
{
	struct sj_section packed;
	struct sj_cursor bytes;
	SJ_TRY(sj_section_named(elf, ".gnu_debugdata", &packed));
	SJ_TRY(sj_section_bytes(elf, &packed, &bytes));
	if (!sj_cursor_left(&bytes))
		return SYMJET_OK;
	if (!elf->embedded) {
		SJ_AUTO_FREE sj_bytes image = {0};
		enum symjet_result result = sj_inflate(bytes.at, sj_cursor_left(&bytes), &image);
		if (result != SYMJET_OK)
			return sj_fail(result, "%s: .gnu_debugdata: %s", elf->name,
				       symjet_last_error());
		SJ_TRY(sj_elf_from_image(".gnu_debugdata", &image, &elf->embedded));
	}
	return sj_symbols_read(elf->embedded, elf, section, symbols, census);
}

// A part that is damaged costs only the symbols that it would have added.
static enum symjet_result tolerate(struct sj_build_symbols *out, size_t before,
				   enum symjet_result result)
{
	if (result == SYMJET_OK || sj_is_passing(result))
		return result;
	out->symbols.count = before;
	snprintf(out->problem, sizeof out->problem, "%.*s", SJ_PROBLEM_MAX - 1,
		 symjet_last_error());
	return SYMJET_OK;
}

// Drops each symbol from `first` on that covers the same bytes as one before `first`.
static enum symjet_result drop_named(sj_symbols *symbols, size_t first)
{
	SJ_AUTO(sj_map_deinit) struct sj_map sizes = {0};
	for (size_t i = 0; i < first; i++)
		if (symbols->at[i].flags & SJ_SYMBOL_SIZED)
			SJ_TRY_ALLOC(sj_map_set(&sizes, symbols->at[i].start, symbols->at[i].size));
	size_t kept = first;
	for (size_t i = first; i < symbols->count; i++)
		if (sj_map_get(&sizes, symbols->at[i].start) != symbols->at[i].size)
			symbols->at[kept++] = symbols->at[i];
	symbols->count = kept;
	return SYMJET_OK;
}

// Adds the functions from Go's own tables that no symbol table has. Where both have a function the
// symbol is kept, since its name may say more.
static enum symjet_result add_go_functions(struct sj_elf *main, struct sj_build_symbols *out)
{
	SJ_TRY(sj_go_read_symbols(main));
	if (*main->go.problem)
		memcpy(out->problem, main->go.problem, sizeof out->problem);
	size_t before = out->symbols.count;
	SJ_EACH (symbol, &main->go.symbols)
		SJ_TRY_ALLOC(sj_large_push(&out->symbols, *symbol));
	return out->symbols.count > before ? drop_named(&out->symbols, before) : SYMJET_OK;
}

enum symjet_result sj_elf_build_symbols(struct sj_elf *main, struct sj_elf *debug,
					const char *section, struct sj_build_symbols *out)
{
	sj_symbols *symbols = &out->symbols;
	struct sj_census census = {0};
	SJ_TRY(sj_symbols_read(main ? main : debug, main, section, symbols, &census));
	size_t before = symbols->count;
	if (main && debug)
		SJ_TRY(tolerate(out, before,
				sj_symbols_read(debug, main, section, symbols, &census)));
	// A debug file may be from before a function was renamed.
	if (main && main->has_symtab && symbols->count > before)
		SJ_TRY(drop_named(symbols, before));
	out->stripped = census.locals == SJ_LOCALS_ABSENT;
	before = symbols->count;
	if (main)
		SJ_TRY(tolerate(out, before, read_embedded(main, section, symbols, &census)));
	if (main)
		SJ_TRY(add_go_functions(main, out));

	// Only section headers tell where the stubs are.
	bool main_has_headers = main && !main->stand_ins.count && !main->stored;
	SJ_TRY(sj_plt_disarm_labels(main_has_headers || !debug ? main : debug, symbols));
	before = symbols->count;
	if (main)
		SJ_TRY(tolerate(out, before, sj_plt_name_stubs(main, symbols)));
	return sj_sizeless_judge(main, debug, census, symbols->at, symbols->count);
}

enum symjet_result sj_elf_symbols(struct sj_elf *elf, struct sj_elf *code, const char *section,
				  sj_symbols *symbols)
{
	size_t before = symbols->count;
	struct sj_census census = {0};
	SJ_TRY(sj_symbols_read(elf, code, section, symbols, &census));
	return sj_sizeless_judge(code, NULL, census, symbols->at + before, symbols->count - before);
}
