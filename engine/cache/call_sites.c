#include "engine/cache/call_sites.h"

#include "io/dwarf/calls.h"

// Without a usable file they stay empty, so that it is not searched for again.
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

enum symjet_result sj_object_may_follow_call(struct sj_object *object, uint64_t objdump_addr,
					     bool *may)
{
	if (!object->type->open_instructions) {
		*may = true;
		return SYMJET_OK;
	}
	if (!object->instructions)
		SJ_TRY(open_instructions(object));
	return sj_may_follow_call(object->instructions, objdump_addr, may);
}
