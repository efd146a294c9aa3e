#include "io/linux/kallsyms.h"

#include "base/limits.h"
#include "io/file.h"
#include "io/reader.h"

enum {
	// No function of a module or BPF program is this long, so a wider gap parts two regions.
	REGION_GAP = 1 << 20,
};

struct parser {
	struct sj_kallsyms *kallsyms;
	size_t rows, nonzero_rows;
};

void sj_kallsyms_deinit(struct sj_kallsyms *kallsyms)
{
	sj_large_free(kallsyms->symbols.at);
	sj_strings_deinit(&kallsyms->owners);
	sj_arena_deinit(&kallsyms->names);
	*kallsyms = (struct sj_kallsyms){0};
}

static enum symjet_result number_owner(struct sj_kallsyms *kallsyms, struct sj_text name,
				       uint16_t *owner)
{
	const struct sj_string *known =
		sj_strings_intern(&kallsyms->owners, name.at, sj_text_length(name));
	SJ_TRY_ALLOC(known);
	if (known->number >= UINT16_MAX)
		return sj_fail(SYMJET_TOO_LARGE, "more than %d modules", UINT16_MAX);
	*owner = (uint16_t)(known->number + 1);
	return SYMJET_OK;
}

uint16_t sj_kallsyms_owner(const struct sj_kallsyms *kallsyms, const char *module)
{
	const struct sj_string *known = sj_strings_find(&kallsyms->owners, module, strlen(module));
	return known ? (uint16_t)(known->number + 1) : 0;
}

static uint16_t flags_of(char type)
{
	bool upper = type >= 'A' && type <= 'Z';
	char lower = (char)(type | 0x20);
	return (upper ? SJ_SYMBOL_GLOBAL : 0) |
	       (lower == 'w' || lower == 'v' ? 0 : SJ_SYMBOL_STRONG) |
	       (lower == 't' || lower == 'w' ? SJ_SYMBOL_CODE : 0);
}

static bool names_nothing(char type, struct sj_text name)
{
	// Absolute, undefined and debugging symbols. A live patch lists each symbol that it
	// uses, at its target's address: as u, or as ? under a name that starts with .klp.sym.
	return strchr("aAuU?nN", type) || sj_text_take(&name, ".klp.sym.") ||
	       // Mapping symbols and assembler labels.
	       sj_text_take(&name, "$") || sj_text_take(&name, ".L");
}

static enum symjet_result parse_row(void *context, struct sj_text line)
{
	struct parser *parser = context;
	struct sj_kallsyms *kallsyms = parser->kallsyms;
	struct sj_symbol symbol = {0};
	// nm gives undefined symbols no address.
	if (sj_text_length(line) > 2 && strchr("Uwv", *line.at) && sj_is_blank(line.at[1]))
		return SYMJET_OK;
	if ((!sj_text_hex(&line, &symbol.start) && !sj_text_take(&line, "(null)")) ||
	    !sj_text_blanks(&line))
		return SYMJET_BAD_DATA;
	struct sj_text type = sj_text_word(&line), name = sj_text_word(&line),
		       owner = sj_text_word(&line);
	if (sj_text_length(type) != 1 || name.at == name.end || line.at < line.end ||
	    (owner.at < owner.end && (*owner.at != '[' || owner.end[-1] != ']')))
		return SYMJET_BAD_DATA;
	parser->rows++;
	parser->nonzero_rows += symbol.start != 0;
	if (!symbol.start || names_nothing(*type.at, name))
		return SYMJET_OK;
	if (kallsyms->symbols.count == SJ_MAX_SYMBOLS || kallsyms->names.bytes > SJ_MAX_NAME_BYTES)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu symbols or %zu MiB of names",
			       SJ_MAX_SYMBOLS, SJ_MAX_NAME_BYTES / SJ_MIB);
	if (owner.at < owner.end)
		SJ_TRY(number_owner(kallsyms, owner, &symbol.owner));
	symbol.flags = flags_of(*type.at);
	symbol.length = (uint32_t)sj_text_length(name);
	SJ_TRY_ALLOC((symbol.name = sj_arena_copy(&kallsyms->names, name.at, symbol.length)) &&
		     sj_large_push(&kallsyms->symbols, symbol));
	return SYMJET_OK;
}

uint64_t sj_kernel_symbol(const sj_symbols *symbols, const char *name)
{
	size_t length = strlen(name);
	SJ_EACH (symbol, symbols)
		if (symbol->length == length && !symbol->owner && symbol->start &&
		    sj_symbol_is_named(symbol, name))
			return symbol->start;
	return 0;
}

uint64_t sj_kernel_start(const sj_symbols *symbols)
{
	uint64_t text = sj_kernel_symbol(symbols, "_text");
	return text ? text : sj_kernel_symbol(symbols, "_stext");
}

// Drops symbols that are not where they are listed. The kernel's symbols below its start are
// per-CPU offsets. A module's symbols inside the kernel's code are only references: a live patch
// lists a weak reference as w, like a definition.
static void drop_misplaced(sj_symbols *symbols)
{
	uint64_t start = sj_kernel_start(symbols), end = sj_kernel_symbol(symbols, "_etext");
	size_t kept = 0;
	SJ_EACH (symbol, symbols)
		if (symbol->owner ? symbol->start < start || symbol->start >= end || !start
				  : symbol->start >= start)
			symbols->at[kept++] = *symbol;
	symbols->count = kept;
}

// Whether a symbol is known to run all the way to the next one.
static bool reaches(const struct sj_symbol *symbol, const struct sj_symbol *next)
{
	if (!next || next->owner != symbol->owner)
		return false;
	return !symbol->owner || (next->start - symbol->start < REGION_GAP &&
				  !(symbol->flags & ~next->flags & SJ_SYMBOL_CODE));
}

// Sets the extent of each group of aliases, from the last group back.
static void bound(sj_symbols *symbols)
{
	struct sj_symbol following;
	const struct sj_symbol *next = NULL;
	for (size_t end = symbols->count, first; end; end = first) {
		struct sj_symbol group = symbols->at[end - 1];
		for (first = end; first && symbols->at[first - 1].start == group.start; first--) {
			group.flags |= symbols->at[first - 1].flags;
			group.owner = SJ_MIN(group.owner, symbols->at[first - 1].owner);
		}
		uint64_t size = next ? next->start - group.start : UINT64_MAX;
		uint64_t rest_of_page = SJ_KERNEL_PAGE - group.start % SJ_KERNEL_PAGE;
		if (!reaches(&group, next))
			size = SJ_MIN(size, rest_of_page + SJ_KERNEL_PAGE);
		for (size_t i = first; i < end; i++)
			symbols->at[i].size = size;
		following = group;
		next = &following;
	}
}

enum symjet_result sj_kallsyms_read(const char *root, const char *path,
				    struct sj_kallsyms *kallsyms)
{
	struct parser parser = {.kallsyms = kallsyms};
	SJ_TRY(sj_read_rows(root, path, "ADDRESS TYPE NAME, and [MODULE] for a module's symbol",
			    parse_row, &parser));
	if (parser.rows && !parser.nonzero_rows)
		return sj_fail(SYMJET_BAD_DATA,
			       "%s: every address is zero: kptr_restrict hides them; read it as "
			       "root, or lower kernel.kptr_restrict and kernel.perf_event_paranoid",
			       path);
	sj_symbols *symbols = &kallsyms->symbols;
	drop_misplaced(symbols);
	if (!symbols->count)
		return sj_fail(SYMJET_BAD_DATA, "%s: holds no symbols", path);
	SJ_TRY_ALLOC(sj_symbols_sort(symbols));
	bound(symbols);
	char whole[SJ_PATH_MAX];
	sj_path(whole, "%s%s", root ? root : "", path);
	SJ_TRY_ALLOC(kallsyms->path = sj_arena_copy(&kallsyms->names, whole, strlen(whole)));
	return SYMJET_OK;
}
