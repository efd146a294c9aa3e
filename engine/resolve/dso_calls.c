// What a caller can ask of DSOs by their ids.
#include <stdio.h>

#include "engine/cache/call_sites.h"
#include "engine/cache/object_lines.h"
#include "engine/cache/objects.h"
#include "engine/cache/sparse_object.h"
#include "engine/machine/machine.h"

static enum symjet_result preload_one(struct symjet_engine *engine, uint32_t dso, bool waits)
{
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	SJ_TRY(sj_registry_acquire(&engine->registry, dso, &object));
	if (!waits)
		return sj_object_request(object, false);
	SJ_TRY(sj_object_hold(object));
	enum symjet_result result = sj_object_read_all(object);
	sj_object_let_go(object);
	return result;
}

// Waits for each DSO in turn, with so many `ahead` of it asked for in the background.
static enum symjet_result preload(struct symjet_engine *engine, const uint32_t *dsos, size_t count,
				  size_t ahead,
				  enum symjet_result (*one)(struct symjet_engine *, uint32_t, bool))
{
	for (size_t i = 0, requested = 1; i < count; i++) {
		for (; requested < count && requested <= i + ahead; requested++)
			SJ_TRY(one(engine, dsos[requested], false));
		SJ_TRY(one(engine, dsos[i], true));
	}
	return SYMJET_OK;
}

enum symjet_result symjet_preload(struct symjet_engine *engine, const uint32_t *dsos, size_t count)
{
	// Without a budget, far enough ahead that one huge table leaves no thread idle.
	size_t ahead = engine->cache->budget.limit ? sj_cache_lookahead(engine->cache) : count;
	return preload(engine, dsos, count, ahead, preload_one);
}

static enum symjet_result preload_lines_of_one(struct symjet_engine *engine, uint32_t dso,
					       bool waits)
{
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	SJ_TRY(sj_registry_acquire(&engine->registry, dso, &object));
	if (object->type->growing)
		return waits ? object->type->growing->load_lines(object) : SYMJET_OK;
	if (!waits)
		return sj_object_request_lines(object, false);
	SJ_AUTO(sj_line_hold_release) struct sj_line_hold hold = {0};
	SJ_TRY(sj_line_hold_acquire(object, true, &hold));
	return hold.set ? sj_line_hold_compile_all(&hold) : SYMJET_OK;
}

enum symjet_result symjet_preload_lines(struct symjet_engine *engine, const uint32_t *dsos,
					size_t count)
{
	return preload(engine, dsos, count, sj_cache_lookahead(engine->cache),
		       preload_lines_of_one);
}

// One DSO at a time, so that neither writers nor a grace period wait for all.
void symjet_rescan(struct symjet_engine *engine)
{
	for (uint64_t id = 0;;) {
		sj_rcu_read_lock();
		struct sj_entry next = sj_tree_after(sj_published(&engine->registry.dsos), id);
		SJ_AUTO(sj_object_release)
		struct sj_object *object =
			next.value
				? sj_object_acquire((*(struct sj_dso *const *)next.value)->object)
				: NULL;
		sj_rcu_read_unlock();
		if (!object)
			return;
		sj_object_rescan(object);
		id = next.key;
	}
}

enum symjet_result symjet_dso_info(struct symjet_engine *engine, uint32_t dso,
				   struct symjet_dso_info *out)
{
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	SJ_TRY(sj_registry_acquire(&engine->registry, dso, &object));
	SJ_TRY(sj_object_load_headers(object));
	struct symjet_dso_info info = {0};
	sj_object_describe(object, &info);
	return sj_copy_out(out, &info, sizeof info);
}

enum symjet_result symjet_dso_line_info(struct symjet_engine *engine, uint32_t dso,
					struct symjet_line_info *out)
{
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	SJ_TRY(sj_registry_acquire(&engine->registry, dso, &object));
	SJ_AUTO(sj_line_hold_release) struct sj_line_hold hold = {0};
	SJ_TRY(sj_line_hold_acquire(object, true, &hold));
	struct symjet_line_info info = {0};
	if (object->type->growing)
		object->type->growing->describe_lines(object, &info);
	else if (hold.set)
		sj_line_set_describe(hold.set, &info);
	if (hold.set && sj_binding_awaits_lines(hold.binding, hold.set))
		snprintf(info.problem, sizeof info.problem, SJ_AWAITED);
	return sj_copy_out(out, &info, sizeof info);
}

enum symjet_result symjet_dso_places(struct symjet_engine *engine, uint32_t dso,
				     symjet_place_fn *report, void *context)
{
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	SJ_TRY(sj_registry_acquire(&engine->registry, dso, &object));
	return object->type->list_places ? object->type->list_places(object, report, context)
					 : SYMJET_OK;
}

enum symjet_result symjet_dso_symbols(struct symjet_engine *engine, uint32_t dso,
				      symjet_symbol_fn *report, void *context)
{
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	SJ_TRY(sj_registry_acquire(&engine->registry, dso, &object));
	return object->type->list_symbols ? object->type->list_symbols(object, report, context)
					  : SYMJET_OK;
}

// An index has no instructions to look at, but its lines mark where no call ends. A return address
// gets the chain of the byte before it, except at such a mark. So differing chains show the mark.
static enum symjet_result ask_lines(struct symjet_engine *engine, uint32_t dso, uint64_t addr,
				    enum symjet_caller_kind *kind)
{
	struct symjet_batch batch = {
		.size = sizeof batch,
		.count = 2,
		.addrs = (uint64_t[]){addr - 1, addr},
		.flags = (uint32_t[]){0, SYMJET_ADDR_KERNEL | SYMJET_ADDR_RETURN},
		.space = SYMJET_SPACE_OBJDUMP,
		.dso = dso};
	struct symjet_frame frames[2];
	struct symjet_chain chains[2];
	SJ_TRY(symjet_resolve_lines(engine, &batch, frames, chains));
	if (chains[0].id != chains[1].id && frames[1].offset)
		*kind = SYMJET_CALLER_INTERRUPTED;
	return SYMJET_OK;
}

enum symjet_result symjet_dso_caller_kind(struct symjet_engine *engine, uint32_t dso,
					  uint64_t objdump_addr, enum symjet_caller_kind *kind)
{
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	SJ_TRY(sj_registry_acquire(&engine->registry, dso, &object));
	SJ_TRY(sj_object_caller_kind(object, objdump_addr, kind));
	return sj_object_has_indexed_calls(object) ? ask_lines(engine, dso, objdump_addr, kind)
						   : SYMJET_OK;
}
