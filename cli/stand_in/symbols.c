#include "cli/stand_in/symbols.h"

void symbol_list_deinit(struct symbol_list *list)
{
	sj_strings_deinit(&list->names);
	free(list->starts.at);
}

static void release_names(struct symjet_names **names)
{
	symjet_names_release(*names);
}

// Ids count up from the first, with a gap wherever a symbol resumes after a nested one.
static enum symjet_result fill(struct symbol_list *list, struct symjet_engine *engine, uint32_t dso)
{
	SJ_AUTO(release_names) struct symjet_names *names = NULL;
	struct symjet_dso_info info = {.size = sizeof info};
	SJ_TRY(symjet_preload(engine, &dso, 1));
	SJ_TRY(symjet_names_acquire(engine, dso, &names));
	SJ_TRY(symjet_dso_info(engine, dso, &info));
	for (uint32_t id = SYMJET_FIRST_SYMBOL; id < 2 * (info.symbol_count + SYMJET_FIRST_SYMBOL);
	     id++) {
		struct symjet_symbol symbol;
		if (symjet_names_get(names, id, false, &symbol) != SYMJET_OK)
			continue;
		const struct sj_string *name =
			sj_strings_intern(&list->names, symbol.name, symbol.length);
		SJ_TRY_ALLOC(name);
		if (name->number < list->starts.count)
			list->starts.at[name->number] = SYMJET_NO_OFFSET;
		else
			SJ_TRY_ALLOC(sj_vec_push(&list->starts, symbol.objdump_addr));
	}
	list->is_filled = true;
	return SYMJET_OK;
}

enum symjet_result symbol_start(struct symbol_list *list, struct symjet_engine *engine,
				uint32_t dso, const char *name, size_t length, uint64_t *start)
{
	if (!list->is_filled)
		SJ_TRY(fill(list, engine, dso));
	const struct sj_string *known = sj_strings_find(&list->names, name, length);
	*start = known ? list->starts.at[known->number] : SYMJET_NO_OFFSET;
	return SYMJET_OK;
}

// Steps double while they stay inside the symbol, and then halve.
enum symjet_result symbol_size(struct symjet_engine *engine, struct symjet_frame frame,
			       uint64_t start, uint64_t *size)
{
	uint64_t last = frame.offset, addr;
	struct symjet_batch batch = {sizeof batch, 1, &addr, SYMJET_SPACE_OBJDUMP,
				     .dso = frame.dso};
	bool has_left = false;
	for (uint64_t step = 1; step; step = has_left ? step / 2 : 2 * step) {
		struct symjet_frame there;
		addr = start + last + step;
		SJ_TRY(symjet_resolve(engine, &batch, &there));
		if (there.symbol == frame.symbol)
			last += step;
		else
			has_left = true;
	}
	*size = last + 1;
	return SYMJET_OK;
}
