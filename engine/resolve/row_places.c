#include "engine/resolve/row_places.h"

#include "engine/cache/objects.h"
#include "engine/cache/rule_finder.h"

struct sj_row_map sj_map_of_row(struct symjet_engine *engine, const struct sj_query *query)
{
	SJ_AUTO(sj_lookup_end) struct sj_lookup lookup = {.engine = engine};
	sj_lookup_begin(&lookup);
	struct sj_target target = sj_lookup_target(&lookup, SYMJET_SPACE_RUNTIME, query);
	if (!target.port)
		return (struct sj_row_map){0};
	const struct sj_process *process =
		target.in_kernel ? lookup.kernel : sj_lookup_process(&lookup, query->pid);
	struct sj_entry map = sj_tree_floor(sj_maps_at(process, query->time), query->addr);
	const struct sj_range *range = map.value;
	return (struct sj_row_map){map.key, range->last, map.key - range->bias};
}

enum symjet_result sj_function_start(struct symjet_engine *engine, enum symjet_space space,
				     const struct sj_query *query, uint64_t *start)
{
	*start = SJ_NO_START;
	uint64_t addr = query->addr - !!(query->flags & SYMJET_ADDR_RETURN);
	struct symjet_batch row = {.size = sizeof row,
				   .count = 1,
				   .addrs = &addr,
				   .space = space,
				   .pid = query->pid,
				   .dso = query->dso,
				   .flag = query->flags,
				   .time = query->time};
	struct symjet_location location;
	SJ_TRY(symjet_convert(engine, &row, SYMJET_SPACE_OBJDUMP, &location));
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	if (location.status || sj_registry_acquire(&engine->registry, location.dso, &object))
		return SYMJET_OK;
	SJ_TRY(sj_object_load_headers(object));
	const struct sj_headers *headers = object->headers;
	if (!headers || !object->type->find_code)
		return SYMJET_OK;
	struct sj_rule_set *set;
	const struct sj_fde *fde = NULL;
	SJ_TRY(sj_rules_acquire(object, &set));
	enum symjet_result result = sj_rules_find_function(set, location.addr, &fde);
	if (fde)
		*start = fde->start;
	sj_rules_release(set);
	return result;
}
