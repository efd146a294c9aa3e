#include "engine/machine/kernel.h"

#include "engine/cache/fixed_object.h"
#include "engine/cache/objects.h"
#include "engine/locate/identify.h"
#include "engine/machine/machine.h"

void sj_prepared_kernel_deinit(struct sj_prepared_kernel *kernel)
{
	SJ_EACH (object, &kernel->objects)
		sj_object_release(object);
	free(kernel->objects.at);
	sj_kernel_plan_deinit(&kernel->plan);
}

enum symjet_result sj_kernel_make_tables(struct symjet_engine *engine,
					 struct sj_prepared_kernel *kernel)
{
	const struct sj_kernel_plan *plan = &kernel->plan;
	SJ_AUTO(sj_origins_release) struct sj_origins *origins = NULL;
	SJ_TRY_ALLOC(sj_vec_reserve(&kernel->objects, plan->tables.count));
	SJ_TRY(sj_origins_create(plan, engine->site.paths.symfs, &origins));
	SJ_EACH (table, &plan->tables) {
		struct sj_object *object = NULL;
		if (table->source != SJ_FROM_MODULE)
			SJ_TRY(sj_fixed_object_create(engine->cache, table, origins, &object));
		kernel->objects.at[kernel->objects.count++] = object;
	}
	return SYMJET_OK;
}

struct installation {
	struct symjet_engine *engine;
	SJ_VEC(uint32_t) dsos; // for each table; held open
	SJ_VEC(struct symjet_event) events;
};

static void installation_deinit(struct installation *installation)
{
	SJ_EACH (id, &installation->dsos)
		sj_registry_close(&installation->engine->registry, *id);
	free(installation->dsos.at);
	free(installation->events.at);
}

static enum symjet_result open_table(struct symjet_engine *engine,
				     const struct sj_kernel_table *table, struct sj_object *object,
				     uint32_t *id)
{
	if (object)
		return sj_registry_open(&engine->registry, object, id);
	struct sj_claim claim;
	SJ_TRY(sj_identify_module(&engine->site, table->name, table->section, table->path,
				  &table->build_id, &claim));
	return sj_registry_open_file(&engine->registry, &claim, id);
}

static enum symjet_result add_maps(struct installation *installation,
				   const struct sj_kernel_plan *plan, uint64_t time)
{
	struct symjet_event event = {
		.kind = SYMJET_EVENT_EXEC, .pid = SYMJET_KERNEL_PID, .time = time};
	SJ_TRY_ALLOC(sj_vec_push(&installation->events, event));
	event.kind = SYMJET_EVENT_MAP;
	SJ_EACH (range, &plan->ranges) {
		enum sj_kernel_source source = plan->tables.at[range->table].source;
		event.start = range->start;
		event.length = SJ_MIN(range->last - range->start, UINT64_MAX - 1) + 1;
		event.pgoff = range->objdump_addr;
		event.flags = source == SJ_FROM_VMLINUX || source == SJ_FROM_MODULE
				      ? SYMJET_MAP_OBJDUMP
				      : 0;
		event.dso = installation->dsos.at[range->table];
		SJ_TRY_ALLOC(sj_vec_push(&installation->events, event));
	}
	return SYMJET_OK;
}

enum symjet_result sj_kernel_install(struct symjet_engine *engine,
				     const struct sj_prepared_kernel *kernel, uint64_t time)
{
	const struct sj_kernel_plan *plan = &kernel->plan;
	SJ_AUTO(installation_deinit) struct installation installation = {.engine = engine};
	SJ_TRY_ALLOC(sj_vec_reserve(&installation.dsos, plan->tables.count));
	SJ_EACH (table, &plan->tables) {
		SJ_TRY(open_table(engine, table, kernel->objects.at[installation.dsos.count],
				  &installation.dsos.at[installation.dsos.count]));
		installation.dsos.count++;
	}
	SJ_TRY(add_maps(&installation, plan, time));
	return symjet_update(engine, installation.events.at, installation.events.count);
}

static void evidence_deinit(struct sj_kernel_evidence *evidence)
{
	sj_modules_deinit(&evidence->modules);
}

static enum symjet_result note_map(struct sj_kernel_evidence *evidence,
				   const struct symjet_event *map)
{
	const struct symjet_build_id id =
		map->build_id ? *map->build_id : (struct symjet_build_id){0};
	if (!map->path || id.length > SYMJET_BUILD_ID_MAX)
		return sj_fail(SYMJET_INVALID,
			       "a kernel's map needs a path, and a build-id of at most %d bytes",
			       SYMJET_BUILD_ID_MAX);
	struct sj_text name = sj_text_of(map->path);
	if (!sj_text_take(&name, SJ_KERNEL_NAME))
		return sj_modules_add(&evidence->modules, map->path, map->start, map->length, &id);
	sj_kernel_evidence_note(evidence, name.at, map->start, map->length, map->pgoff, &id);
	return SYMJET_OK;
}

enum symjet_result symjet_add_kernel(struct symjet_engine *engine,
				     const struct symjet_kernel *kernel)
{
	struct symjet_kernel given = {.kallsyms = "/proc/kallsyms"};
	if (kernel)
		SJ_TRY(sj_copy_in(&given, sizeof given, kernel));
	SJ_AUTO(evidence_deinit)
	struct sj_kernel_evidence evidence = {.host_name = "", .release = "", .is_sampled = true};
	for (size_t i = 0; i < given.map_count; i++)
		SJ_TRY(note_map(&evidence, &given.maps[i]));
	SJ_AUTO(sj_kernel_files_deinit) struct sj_kernel_files files = {0};
	SJ_AUTO(sj_prepared_kernel_deinit) struct sj_prepared_kernel prepared = {0};
	SJ_TRY(sj_kernel_files_read(&given, &files));
	SJ_TRY(sj_kernel_plan_init(&prepared.plan, &engine->site.paths,
				   given.map_count ? &evidence : NULL, &files));
	SJ_TRY(sj_kernel_make_tables(engine, &prepared));
	return sj_kernel_install(engine, &prepared, 0);
}
