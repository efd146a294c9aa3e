#include "engine/resolve/line_holds.h"

#include <inttypes.h>

#include "engine/cache/line_compiler.h"
#include "engine/cache/objects.h"
#include "engine/machine/machine.h"

enum symjet_result symjet_lines_create(struct symjet_engine *engine, struct symjet_lines **out)
{
	struct symjet_lines *lines = calloc(1, sizeof *lines);
	SJ_TRY_ALLOC(lines);
	lines->engine = engine;
	*out = lines;
	return SYMJET_OK;
}

void symjet_lines_destroy(struct symjet_lines *lines)
{
	if (!lines)
		return;
	SJ_EACH (held, &lines->dsos) {
		SJ_EACH (hold, &held->holds)
			sj_line_hold_release(hold);
		free(held->holds.at);
		sj_object_let_go(held->object);
		sj_object_release(&held->object);
	}
	free(lines->dsos.at);
	sj_map_deinit(&lines->places);
	free(lines);
}

enum symjet_result sj_lines_hold_dso(struct symjet_lines *lines, uint32_t dso,
				     struct sj_held_dso **held)
{
	uint64_t place = sj_map_get(&lines->places, dso);
	if (!place) {
		SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
		SJ_TRY_ALLOC(sj_vec_reserve(&lines->dsos, 1));
		SJ_TRY(sj_registry_acquire(&lines->engine->registry, dso, &object));
		if (lines->never_waits)
			sj_object_hold_as_it_is(object);
		else
			SJ_TRY(sj_object_hold(object));
		lines->dsos.at[lines->dsos.count++] = (struct sj_held_dso){
			.dso = dso, .never_waits = lines->never_waits, .object = SJ_TAKE(object)};
		SJ_TRY_ALLOC(sj_map_set(&lines->places, dso, place = lines->dsos.count));
	}
	*held = &lines->dsos.at[place - 1];
	return SYMJET_OK;
}

// `*table` is NULL unless the chain is of this hold's set.
static enum symjet_result try_hold(const struct sj_line_hold *hold, uint64_t chain, bool waits,
				   const struct sj_line_table **table)
{
	uint32_t unit = sj_chain_unit(chain);
	*table = NULL;
	if (unit >= hold->set->directory.unit_count ||
	    (!waits && !sj_line_set_table(hold->set, unit)))
		return SYMJET_OK;
	if (!sj_line_set_table(hold->set, unit)) {
		SJ_AUTO_FREE sj_units units = {0};
		SJ_TRY_ALLOC(sj_vec_push(&units, unit));
		SJ_TRY(sj_line_hold_compile(hold, &units, true));
	}
	sj_lines_tidy(hold->set);
	const struct sj_line_table *found = sj_line_set_table(hold->set, unit);
	*table = sj_line_table_node(found, chain) ? found : NULL;
	return SYMJET_OK;
}

// A rescan may have found other lines than those that are held.
static enum symjet_result hold_latest(struct sj_held_dso *held)
{
	struct sj_line_hold hold;
	SJ_TRY_ALLOC(sj_vec_reserve(&held->holds, 1));
	SJ_TRY(sj_line_hold_acquire(held->object, !held->never_waits, &hold));
	if (!hold.set || hold.set == held->set) {
		sj_line_hold_release(&hold);
		return SYMJET_OK;
	}
	held->holds.at[held->holds.count++] = hold;
	held->set = hold.set;
	return SYMJET_OK;
}

enum symjet_result sj_held_dso_table(struct sj_held_dso *held, uint64_t chain,
				     struct sj_line_set **set, const struct sj_line_table **table)
{
	for (size_t i = 0, had = held->holds.count; i <= had; i++) {
		if (i == had)
			SJ_TRY(hold_latest(held));
		if (i == held->holds.count)
			break;
		*set = held->holds.at[i].set;
		SJ_TRY(try_hold(&held->holds.at[i], chain, !held->never_waits, table));
		if (*table)
			return SYMJET_OK;
	}
	return sj_fail(SYMJET_NOT_FOUND, "%s has no chain %#" PRIx64 ", or has changed since",
		       held->object->name, chain);
}
