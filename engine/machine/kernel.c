#include "engine/machine/kernel.h"

#include "engine/registry.h"
#include "engine/sync/threads.h"

struct installation {
	struct symjet_engine *engine;
	SJ_VEC(uint32_t) dsos; // for each table; held open
	SJ_VEC(struct symjet_event) events;
	struct sj_kernel_file files[2];
};

static void installation_deinit(struct installation *installation)
{
	SJ_EACH (id, &installation->dsos)
		symjet_dso_close(installation->engine, *id);
	free(installation->dsos.at);
	free(installation->events.at);
	for (size_t i = 0; i < SJ_COUNT(installation->files); i++) {
		free(installation->files[i].source);
		free(installation->files[i].stored_as);
	}
}

static enum symjet_result open_table(struct symjet_engine *engine,
				     const struct sj_kernel_table *table, uint32_t *id)
{
	// Without a build-id, nothing shows that two modules of one name are the same file.
	static _Atomic uint64_t modules_opened;
	struct sj_identity identity = {.kind = table->kind,
				       .name = table->name,
				       .section = table->section,
				       .build_id = table->build_id};
	if (table->source == SJ_FROM_MODULE) {
		identity.version = ++modules_opened;
		return sj_registry_open(
			engine, &identity,
			&(struct sj_sighting){.path = table->path, .flags = SYMJET_MAP_DATA}, id);
	}
	if (table->source == SJ_FROM_NOWHERE)
		return sj_registry_open_fixed(engine, &identity, NULL, NULL, table->problem, id);
	SJ_AUTO(sj_loaded_destroy) struct sj_loaded *loaded = NULL;
	SJ_AUTO_FREE struct sj_facts *facts = NULL;
	SJ_TRY(sj_loaded_create(table->symbols, table->symbol_count, &loaded));
	SJ_TRY(table->source == SJ_FROM_VMLINUX
		       ? sj_facts_of_elf(table->elf, table->section, &facts)
		       : sj_facts_of_identity(&facts));
	return sj_registry_open_fixed(engine, &identity, &loaded, &facts, NULL, id);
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
				     const struct sj_kernel_plan *plan, uint64_t time)
{
	SJ_AUTO(installation_deinit) struct installation installation = {.engine = engine};
	SJ_TRY_ALLOC(sj_vec_reserve(&installation.dsos, plan->tables.count));
	SJ_EACH (table, &plan->tables) {
		SJ_TRY(open_table(engine, table, &installation.dsos.at[installation.dsos.count]));
		installation.dsos.count++;
	}
	SJ_TRY(add_maps(&installation, plan, time));
	struct sj_kernel_file *files = installation.files;
	for (size_t i = 0; i < SJ_COUNT(plan->origins); i++)
		SJ_TRY_ALLOC(!plan->origins[i].path ||
			     ((files[i].stored_as = strdup(plan->origins[i].stored_as)) &&
			      (files[i].source = strdup(plan->origins[i].path))));
	SJ_TRY(symjet_update(engine, installation.events.at, installation.events.count));
	SJ_LOCKED(&engine->writers);
	for (size_t i = 0; i < SJ_COUNT(plan->origins); i++) {
		struct sj_kernel_file old = engine->kernel_files[i];
		engine->kernel_files[i] = files[i];
		files[i] = old;
	}
	return SYMJET_OK;
}

enum symjet_result symjet_add_kernel(struct symjet_engine *engine,
				     const struct symjet_kernel *kernel)
{
	struct symjet_kernel given = {.kallsyms = "/proc/kallsyms"};
	if (kernel)
		SJ_TRY(sj_copy_in(&given, sizeof given, kernel));
	SJ_AUTO(sj_kernel_files_deinit) struct sj_kernel_files files = {0};
	SJ_AUTO(sj_kernel_plan_deinit) struct sj_kernel_plan plan = {0};
	SJ_TRY(sj_kernel_files_read(&given, &files));
	SJ_TRY(sj_kernel_plan_init(&plan, &engine->paths, NULL, &files));
	return sj_kernel_install(engine, &plan, 0);
}
