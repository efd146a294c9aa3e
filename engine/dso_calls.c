// What a caller can ask of a DSO by its id.
#include <stdio.h>
#include <string.h>

#include "engine/jit.h"
#include "engine/registry.h"
#include "engine/sync/threads.h"

static enum symjet_result preload_one(struct symjet_engine *engine, uint32_t id, bool wait)
{
	SJ_AUTO(sj_dso_release) struct sj_dso *dso = NULL;
	SJ_TRY(sj_registry_acquire(engine, id, &dso));
	if (!wait)
		return sj_loader_request(engine, dso, false);
	if (dso->jit)
		return sj_jit_refresh(dso->jit);
	SJ_TRY(sj_loader_pin(engine, dso));
	sj_loader_unpin(engine, dso);
	return SYMJET_OK;
}

enum symjet_result symjet_preload(struct symjet_engine *engine, const uint32_t *dsos, size_t count)
{
	// Far enough ahead that one huge table leaves no thread idle.
	size_t ahead = engine->budget.limit ? 2 * ((size_t)engine->loader.parallelism - 1) : count;
	for (size_t i = 0, requested = 1; i < count; i++) {
		for (; requested < count && requested <= i + ahead; requested++)
			SJ_TRY(preload_one(engine, dsos[requested], false));
		SJ_TRY(preload_one(engine, dsos[i], true));
	}
	return SYMJET_OK;
}

static void describe(const struct sj_dso *dso, struct symjet_dso_info *info)
{
	const struct sj_facts *facts = dso->facts;
	const struct sj_loaded *loaded = dso->loaded;
	info->status = loaded ? SYMJET_RESOLVED : dso->failure;
	info->build_id = dso->identity.build_id;
	if (facts) {
		info->elf_class = facts->header.elf_class;
		info->byte_order = facts->header.byte_order;
		info->machine = facts->header.machine;
		info->build_id = facts->header.build_id;
		info->segments = facts->segments;
		info->segment_count = facts->segment_count;
		info->has_offsets = facts->has_offsets;
	}
	// A module's build-id and an objdump address together always mean its .text.
	if (dso->identity.kind == SYMJET_DSO_MODULE && strcmp(dso->identity.section, ".text") != 0)
		info->build_id.length = 0;
	info->loaded = loaded != NULL;
	info->stripped = loaded && loaded->stripped;
	info->symbol_count = loaded ? loaded->table.symbol_count : 0;
	snprintf(info->problem, sizeof info->problem, "%s", dso->problem ? dso->problem : "");
}

enum symjet_result symjet_dso_info(struct symjet_engine *engine, uint32_t id,
				   struct symjet_dso_info *out)
{
	SJ_AUTO(sj_dso_release) struct sj_dso *dso = NULL;
	SJ_TRY(sj_registry_acquire(engine, id, &dso));
	SJ_TRY(sj_loader_read_headers(engine, dso));
	struct symjet_dso_info info = {.name = dso->identity.name, .kind = dso->identity.kind};
	if (dso->jit) {
		sj_jit_lock(dso->jit);
		sj_jit_describe(dso->jit, &info);
		sj_jit_unlock(dso->jit);
	} else {
		SJ_LOCKED(&engine->loader.lock);
		describe(dso, &info);
	}
	return sj_copy_out(out, &info, sizeof info);
}

enum symjet_result symjet_dso_places(struct symjet_engine *engine, uint32_t id,
				     symjet_place_fn *report, void *context)
{
	SJ_AUTO(sj_dso_release) struct sj_dso *dso = NULL;
	SJ_TRY(sj_registry_acquire(engine, id, &dso));
	if (dso->is_fixed || dso->jit)
		return SYMJET_OK;
	SJ_AUTO(sj_arena_deinit) struct sj_arena strings = {0};
	SJ_AUTO(sj_found_deinit) struct sj_found found = {0};
	struct sj_wanted wanted;
	SJ_TRY(sj_loader_wanted(engine, dso, &strings, &wanted));
	wanted.report = report;
	wanted.report_context = context;
	return sj_find_files(&engine->paths, &wanted, &found);
}
