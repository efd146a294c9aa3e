#include "cli/symbol_starts.h"

struct symbol_entry {
	uint64_t start;
	uint32_t earlier; // the previous entry of that name: its index plus one, or 0
};

void symbol_starts_deinit(struct symbol_starts *starts)
{
	sj_strings_deinit(&starts->names);
	free(starts->latest.at);
	free(starts->entries.at);
}

static enum symjet_result add(void *context, const struct symjet_symbol *symbol)
{
	struct symbol_starts *starts = context;
	SJ_TRY_ALLOC(sj_vec_reserve(&starts->latest, 1) && sj_vec_reserve(&starts->entries, 1));
	const struct sj_string *name =
		sj_strings_intern(&starts->names, symbol->name, symbol->length);
	SJ_TRY_ALLOC(name);
	if (name->number == starts->latest.count)
		starts->latest.at[starts->latest.count++] = 0;
	uint32_t *latest = &starts->latest.at[name->number];
	starts->entries.at[starts->entries.count++] =
		(struct symbol_entry){symbol->objdump_addr, *latest};
	*latest = (uint32_t)starts->entries.count;
	return SYMJET_OK;
}

enum symjet_result symbol_starts_find(struct symbol_starts *starts, struct symjet_engine *engine,
				      uint32_t dso, struct wanted_symbol wanted, uint64_t *start)
{
	if (!starts->is_filled)
		SJ_TRY(symjet_dso_symbols(engine, dso, add, starts));
	starts->is_filled = true;
	const struct sj_string *name = sj_strings_find(&starts->names, wanted.name, wanted.length);
	*start = SYMJET_NO_OFFSET;
	for (uint32_t next = name ? starts->latest.at[name->number] : 0; next;) {
		const struct symbol_entry *entry = &starts->entries.at[next - 1];
		next = entry->earlier;
		if ((entry->start ^ wanted.known_bits) & wanted.known_mask)
			continue;
		if (*start != SYMJET_NO_OFFSET && *start != entry->start) {
			*start = SYMJET_NO_OFFSET;
			break;
		}
		*start = entry->start;
	}
	return SYMJET_OK;
}
