#include "engine/cache/rule_sources.h"

#include "engine/cache/objects.h"
#include "engine/cache/sparse_object.h"
#include "io/go/rules.h"
#include "io/unwind/cfi_source.h"
#include "io/unwind/prologue_source.h"
#include "io/unwind/stub_source.h"

// Lists the functions that .eh_frame does not cover. A part of a function that resumes after a
// nested symbol has no prologue, and is left out.
static enum symjet_result list_uncovered(const struct sj_table *table,
					 const struct sj_cfi *eh_frame, sj_symbols *functions)
{
	for (uint32_t i = table->hot.first; i < table->hot.first + table->hot.count; i++) {
		struct sj_span span = sj_table_span(table, i);
		struct symjet_symbol symbol;
		if (sj_table_symbol(table, span.symbol, &symbol) &&
		    symbol.objdump_addr == span.start &&
		    !(eh_frame && sj_cfi_find(eh_frame, span.start)))
			SJ_TRY_ALLOC(sj_large_push(
				functions, (struct sj_symbol){.start = span.start,
							      .size = span.last - span.start + 1,
							      .name = symbol.name}));
	}
	return SYMJET_OK;
}

// The object is held.
static enum symjet_result open_prologues(struct sj_object *object, struct sj_elf *main,
					 const struct sj_cfi *eh_frame,
					 struct sj_rule_source **source)
{
	SJ_TRY(sj_object_read_all(object));
	const struct sj_binding *binding = object->binding;
	const struct sj_table *table = binding ? sj_build_table(binding->build) : NULL;
	SJ_AUTO_LARGE sj_symbols functions = {0};
	if (table)
		SJ_TRY(list_uncovered(table, eh_frame, &functions));
	return sj_prologue_rules_open(main, eh_frame, &functions, object->kind == SYMJET_DSO_VDSO,
				      source);
}

static enum symjet_result open_in(struct sj_object *object, const struct sj_found *found,
				  enum sj_rule_origin origin, const struct sj_cfi *eh_frame,
				  struct sj_rule_source **source)
{
	struct sj_elf *main = found->main;
	if (origin == SJ_FROM_DEBUG_FRAME) {
		if (main)
			SJ_TRY(sj_debug_frame_open(main, source));
		return *source || !found->debug ? SYMJET_OK
						: sj_debug_frame_open(found->debug, source);
	}
	if (!main)
		return SYMJET_OK;
	if (origin == SJ_FROM_EH_FRAME)
		return sj_eh_frame_open(main, source);
	if (origin == SJ_FROM_GO)
		return sj_go_open_rules(main, source);
	if (origin == SJ_FROM_STUBS)
		return sj_stub_rules_open(main, eh_frame, source);
	SJ_TRY(sj_object_hold(object));
	enum symjet_result result = open_prologues(object, main, eh_frame, source);
	sj_object_let_go(object);
	return result;
}

static void keep_if_of(uint16_t machine, struct sj_elf **elf)
{
	if (*elf && ((*elf)->stored || (*elf)->header.machine != machine))
		sj_elf_close(elf);
}

enum symjet_result sj_rule_source_open(struct sj_object *object, enum sj_rule_origin origin,
				       const struct sj_cfi *eh_frame,
				       struct sj_rule_source **source, bool *lacks_file)
{
	SJ_AUTO(sj_found_deinit) struct sj_found found = {0};
	SJ_TRY(object->type->find_code(object, origin == SJ_FROM_DEBUG_FRAME, &found));
	const struct sj_headers *headers = object->headers;
	keep_if_of(headers->layout.header.machine, &found.main);
	keep_if_of(headers->layout.header.machine, &found.debug);
	enum symjet_result result = open_in(object, &found, origin, eh_frame, source);
	result = result ? result : sj_found_unchanged(&found);
	if (result != SYMJET_OK)
		sj_rule_source_close(source);
	*lacks_file = !found.main;
	return sj_is_passing(result) ? result : SYMJET_OK;
}
