#include "engine/cache/call_sites.h"

#include "io/dwarf/calls.h"

enum symjet_result sj_open_found_instructions(const struct sj_found *found, const char *section,
					      struct sj_instructions *instructions)
{
	if (found->main && !found->main->stored)
		return sj_instructions_read(instructions, found->main, section);
	instructions->is_indexed = found->saw_index || sj_found_index(found);
	return SYMJET_OK;
}

bool sj_object_has_indexed_calls(const struct sj_object *object)
{
	const struct sj_instructions *instructions = object->instructions;
	return instructions && instructions->is_indexed;
}

// Without a usable file, the object gets empty instructions, so that the file is not searched for
// again.
static enum symjet_result open_instructions(struct sj_object *object)
{
	SJ_AUTO(sj_instructions_destroy)
	struct sj_instructions *opened = calloc(1, sizeof *opened);
	SJ_TRY_ALLOC(opened);
	enum symjet_result result = object->type->open_instructions(object, opened);
	if (sj_is_passing(result))
		return result;
	struct sj_instructions *none = NULL;
	if (atomic_compare_exchange_strong(&object->instructions, &none, opened))
		opened = NULL;
	return SYMJET_OK;
}

enum symjet_result sj_object_caller_kind(struct sj_object *object, uint64_t objdump_addr,
					 enum symjet_caller_kind *kind)
{
	if (!object->type->open_instructions) {
		*kind = SYMJET_CALLER_RETURN;
		return SYMJET_OK;
	}
	if (!object->instructions)
		SJ_TRY(open_instructions(object));
	return sj_caller_kind(object->instructions, objdump_addr, kind);
}
