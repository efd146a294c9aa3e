#include "io/go/symbols.h"

#include <inttypes.h>
#include <stdio.h>

#include "io/go/tables.h"

// The index has no sizes, but a pc-value table ends where its function does.
static bool measure(const struct sj_go_tables *tables, const struct sj_go_function *function,
		    uint64_t *size)
{
	struct sj_go_walk walk = sj_go_walk_of(tables, function, function->stack_depths);
	while (sj_go_walk_next(&walk))
		continue;
	*size = walk.end;
	return !walk.is_damaged;
}

// A damaged function fails the call, but only after all the others have been added.
static enum symjet_result add_functions(struct sj_elf *elf, const struct sj_go_tables *tables)
{
	enum symjet_result result = SYMJET_OK;
	size_t name_budget = tables->bytes.count; // functions do not share names
	for (size_t i = 0; i < tables->module.function_count; i++) {
		struct sj_go_function function;
		struct sj_text name;
		uint64_t size;
		if (!sj_go_function_at(tables, i, &function) ||
		    !measure(tables, &function, &size) ||
		    (size && !sj_go_text_at(tables, SJ_GO_NAMES, function.name, &name))) {
			result = sj_fail(SYMJET_BAD_DATA, "the function at %#" PRIx64 " is damaged",
					 function.start);
			continue;
		}
		size_t length = size ? sj_text_length(name) : 0;
		if (length > SJ_MAX_NAME || length > name_budget)
			return sj_fail(SYMJET_TOO_LARGE,
				       "a name exceeds %zu MiB, or all together exceed the tables",
				       SJ_MAX_NAME / SJ_MIB);
		if (!length)
			continue;
		name_budget -= length;
		struct sj_symbol symbol = {
			.start = function.start,
			.size = size,
			.name = sj_arena_copy(&elf->names, name.at, length),
			.length = (uint32_t)length,
			.flags = SJ_SYMBOL_SIZED | SJ_SYMBOL_TYPED | SJ_SYMBOL_STRONG |
				 SJ_SYMBOL_CODE,
		};
		SJ_TRY_ALLOC(symbol.name && sj_large_push(&elf->go.symbols, symbol));
	}
	return result;
}

static enum symjet_result read_symbols(struct sj_elf *elf)
{
	SJ_AUTO(sj_go_memory_deinit) struct sj_go_memory memory = {0};
	SJ_AUTO(sj_go_tables_deinit) struct sj_go_tables tables = {0};
	SJ_TRY(sj_go_memory_init(&memory, elf));
	SJ_TRY(sj_go_tables_init(&tables, &memory));
	return add_functions(elf, &tables);
}

enum symjet_result sj_go_read_symbols(struct sj_elf *elf)
{
	if (elf->go.is_read || elf->has_symtab)
		return SYMJET_OK;
	bool is_marked = false;
	elf->go.symbols.count = 0;
	enum symjet_result result = sj_go_is_marked(elf, &is_marked);
	if (result == SYMJET_OK && is_marked)
		result = sj_go_explain(elf, read_symbols(elf));
	if (sj_is_passing(result))
		return result;
	if (result != SYMJET_OK && is_marked)
		snprintf(elf->go.problem, sizeof elf->go.problem, "%.*s", SJ_PROBLEM_MAX - 1,
			 symjet_last_error());
	elf->go.is_read = true;
	return SYMJET_OK;
}
