#include "engine/machine/kernel.h"

#include "base/build_id.h"
#include "base/limits.h"
#include "base/text.h"
#include "engine/registry.h"
#include "engine/sync/threads.h"
#include "io/file.h"

enum {
	PAGE = 4096
};

// The new maps, and the DSOs held open for them.
struct plan {
	struct symjet_engine *engine;
	struct sj_kernel *kernel;
	SJ_VEC(struct symjet_event) events;
	SJ_VEC(uint32_t) opened;
	struct sj_kernel_file files[2];
	uint64_t shift; // from kallsyms' addresses to runtime
	bool same_boot; // so kallsyms' modules are where it says
};

static void plan_deinit(struct plan *plan)
{
	SJ_EACH (id, &plan->opened)
		symjet_dso_close(plan->engine, *id);
	free(plan->opened.at);
	free(plan->events.at);
	for (size_t i = 0; i < SJ_COUNT(plan->files); i++) {
		free(plan->files[i].source);
		free(plan->files[i].stored_as);
	}
}

void sj_kernel_deinit(struct sj_kernel *kernel)
{
	sj_kallsyms_deinit(&kernel->kallsyms);
	sj_elf_close(&kernel->vmlinux);
	free(kernel->vmlinux_symbols.at);
	sj_modules_deinit(&kernel->modules);
}

enum symjet_result sj_kernel_use_vmlinux(struct sj_kernel *kernel, struct sj_elf **elf)
{
	struct sj_elf *vmlinux = kernel->vmlinux = SJ_TAKE(*elf);
	SJ_TRY(sj_elf_symbols(vmlinux, vmlinux, ".text", &kernel->vmlinux_symbols));
	SJ_TRY(sj_file_unchanged(vmlinux->fd, vmlinux->name, vmlinux->stamp));
	return kernel->vmlinux_symbols.count
		       ? SYMJET_OK
		       : sj_fail(SYMJET_BAD_DATA, "%s: holds no symbols", vmlinux->name);
}

enum symjet_result sj_kernel_read(struct sj_kernel *kernel, const struct symjet_kernel *files)
{
	kernel->has_slide = files->has_slide;
	kernel->slide = files->slide;
	if (files->kallsyms)
		SJ_TRY(sj_kallsyms_read(NULL, files->kallsyms, &kernel->kallsyms));
	if (files->vmlinux) {
		struct sj_elf *elf;
		SJ_TRY(sj_elf_open(NULL, files->vmlinux, &elf));
		SJ_TRY(sj_kernel_use_vmlinux(kernel, &elf));
	}
	if (files->modules)
		SJ_TRY(sj_modules_read(files->modules, &kernel->modules));
	return files->module_sections
		       ? sj_module_sections_read(files->module_sections, &kernel->modules)
		       : SYMJET_OK;
}

static enum symjet_result add_map(struct plan *plan, uint32_t dso, uint64_t start, uint64_t last,
				  uint64_t pgoff, uint32_t flags)
{
	if (last < start)
		return sj_fail(SYMJET_BAD_DATA,
			       "the slide moves the kernel past the end of the address space");
	struct symjet_event event = {.kind = SYMJET_EVENT_MAP,
				     .pid = SYMJET_KERNEL_PID,
				     .start = start,
				     .length = SJ_MIN(last - start, UINT64_MAX - 1) + 1,
				     .pgoff = pgoff,
				     .flags = flags,
				     .dso = dso};
	SJ_TRY_ALLOC(sj_vec_push(&plan->events, event));
	return SYMJET_OK;
}

// With `seen`, a file to load when needed; else `loaded` and `facts`, or nothing.
static enum symjet_result open_dso(struct plan *plan, const struct sj_identity *identity,
				   const struct sj_sighting *seen, struct sj_loaded **loaded,
				   struct sj_facts **facts, uint32_t *id)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&plan->opened, 1));
	SJ_TRY(seen ? sj_registry_open(plan->engine, identity, seen, id)
		    : sj_registry_open_fixed(plan->engine, identity, loaded, facts,
					     plan->kernel->problem, id));
	plan->opened.at[plan->opened.count++] = *id;
	return SYMJET_OK;
}

static const struct sj_identity kernel_identity = {
	.kind = SYMJET_DSO_KERNEL, .name = SJ_KERNEL_NAME, .section = ".text"};

// How far a list's addresses are from runtime, by the recording's reference symbol.
static enum symjet_result recorded_shift(const struct sj_kernel *kernel, const sj_symbols *symbols,
					 uint64_t *shift)
{
	uint64_t listed = sj_kernel_symbol(symbols, kernel->reference);
	*shift = kernel->reference_addr - listed;
	if (!listed)
		return sj_fail(SYMJET_BAD_DATA,
			       "the kernel's symbols lack %s, by which the recording places them",
			       kernel->reference);
	if (*shift % PAGE)
		return sj_fail(SYMJET_BAD_DATA,
			       "the kernel's symbols are of another build than the recording: %s "
			       "is no whole number of pages away",
			       kernel->reference);
	return SYMJET_OK;
}

// perf ends the kernel's map at a symbol, _etext or _edata, which is the only sign of its
// build that a kallsyms has. Old versions end it at a page, or past the kernel.
static enum symjet_result check_extent(const struct sj_kernel *kernel, uint64_t shift)
{
	const sj_symbols *symbols = &kernel->kallsyms.symbols;
	uint64_t end = kernel->start + kernel->length - shift;
	size_t next = sj_symbols_from(symbols, end);
	if (!(kernel->length % PAGE) || next == symbols->count || symbols->at[next].owner ||
	    symbols->at[next].start == end || !sj_kernel_symbol(symbols, "_etext"))
		return SYMJET_OK;
	return sj_fail(SYMJET_BAD_DATA,
		       "%s: another build than the recorded kernel, whose code is of another size",
		       kernel->kallsyms.path);
}

// A list that is not System.map has a slide already, which the one given replaces.
static enum symjet_result given_shift(const struct sj_kernel *kernel, uint64_t *shift)
{
	const uint64_t x86_64_start = 0xffffffff81000000, x86_64_slides = 1024 * SJ_MIB;
	uint64_t own = sj_kernel_start(&kernel->kallsyms.symbols) - x86_64_start;
	*shift = kernel->slide - (own < x86_64_slides ? own : 0);
	if (own < x86_64_slides || !kernel->slide || !kernel->kallsyms.owners.count)
		return SYMJET_OK;
	return sj_fail(
		SYMJET_INVALID,
		"%s: already holds runtime addresses; a slide goes with vmlinux or System.map",
		kernel->kallsyms.path);
}

static void count_moved(void *count, const struct symjet_difference *difference)
{
	*(size_t *)count += difference->kind == SYMJET_MOVED;
}

static enum symjet_result plan_vmlinux(struct plan *plan)
{
	struct sj_kernel *kernel = plan->kernel;
	uint64_t slide = kernel->slide, distance = 0;
	if (kernel->kallsyms.symbols.count) {
		size_t moved = 0, compared;
		SJ_TRY(sj_kernel_distance(kernel, &distance));
		SJ_TRY(sj_kernel_compare(kernel, count_moved, &moved, &compared));
		if (moved)
			return sj_fail(SYMJET_BAD_DATA,
				       "%s and kallsyms are of different builds: %zu of %zu "
				       "functions have moved",
				       kernel->vmlinux->name, moved, compared);
	}
	if (!kernel->has_slide && kernel->reference_addr)
		SJ_TRY(recorded_shift(kernel, &kernel->vmlinux_symbols, &slide));
	else if (!kernel->has_slide)
		slide = distance;
	plan->shift = slide - distance;

	SJ_AUTO(sj_loaded_destroy) struct sj_loaded *loaded = NULL;
	SJ_AUTO_FREE struct sj_facts *facts = NULL;
	SJ_TRY(sj_loaded_create(kernel->vmlinux_symbols.at, kernel->vmlinux_symbols.count,
				&loaded));
	SJ_TRY(sj_facts_of_elf(kernel->vmlinux, ".text", &facts));
	uint64_t start = sj_kernel_start(&kernel->vmlinux_symbols), last = loaded->table.last_addr;
	start = start ? start : loaded->table.first_addr;
	uint32_t id;
	SJ_TRY(open_dso(plan, &kernel_identity, NULL, &loaded, &facts, &id));
	return add_map(plan, id, start + slide, last + slide, start, SYMJET_MAP_OBJDUMP);
}

static enum symjet_result plan_missing_kernel(struct plan *plan)
{
	uint32_t id;
	SJ_TRY(open_dso(plan, &kernel_identity, NULL, NULL, NULL, &id));
	return add_map(plan, id, plan->kernel->start, UINT64_MAX, plan->kernel->start, 0);
}

static uint64_t owner_of(const struct sj_kallsyms *kallsyms, const char *name)
{
	return sj_map_get(&kallsyms->owner_numbers, sj_hash_string(name));
}

// Without KASLR the kernel is in the same place on every boot, but modules are not.
static enum symjet_result check_boot(struct plan *plan)
{
	const struct sj_kallsyms *kallsyms = &plan->kernel->kallsyms;
	SJ_AUTO_FREE uint64_t *first_code = calloc(kallsyms->owners.count + 1, sizeof *first_code);
	SJ_TRY_ALLOC(first_code);
	SJ_EACH (symbol, &kallsyms->symbols)
		if (symbol->owner && symbol->flags & SJ_SYMBOL_CODE && !first_code[symbol->owner])
			first_code[symbol->owner] = symbol->start;
	plan->same_boot = !plan->shift;
	SJ_EACH (module, &plan->kernel->modules.list) {
		uint64_t listed = first_code[owner_of(kallsyms, module->name)];
		if (listed && module->size && listed - module->start + PAGE - 1 >= 2 * PAGE - 1)
			plan->same_boot = false;
	}
	return SYMJET_OK;
}

static int compare_starts(const void *a, const void *b)
{
	const struct sj_module *left = a, *right = b;
	return left->start != right->start ? SJ_ORDER(left->start, right->start)
					   : SJ_ORDER(left->size, right->size);
}

// Drops the modules that kallsyms names, and load addresses where .text's own is known.
static enum symjet_result drop_known_modules(struct plan *plan)
{
	struct sj_modules *modules = &plan->kernel->modules;
	SJ_AUTO(sj_map_deinit) struct sj_map has_text = {0};
	SJ_EACH (module, &modules->list)
		if (!module->size && !strcmp(module->section, ".text"))
			SJ_TRY_ALLOC(sj_map_set(&has_text, sj_hash_string(module->name), 1));
	size_t kept = 0;
	SJ_EACH (module, &modules->list)
		if (!(plan->same_boot && owner_of(&plan->kernel->kallsyms, module->name)) &&
		    !(module->size && sj_map_get(&has_text, sj_hash_string(module->name))))
			modules->list.at[kept++] = *module;
	modules->list.count = kept;
	return SYMJET_OK;
}

// A map may be longer than its section, since the table holds that section's symbols alone.
static enum symjet_result plan_module_files(struct plan *plan)
{
	struct sj_modules *modules = &plan->kernel->modules;
	SJ_TRY(drop_known_modules(plan));
	SJ_TRY(sj_modules_find_files(modules, plan->engine->paths.symfs, plan->kernel->release));
	sj_vec_sort(&modules->list, compare_starts);
	SJ_EACH (module, &modules->list) {
		struct sj_identity identity = {.kind = SYMJET_DSO_MODULE,
					       .name = module->name,
					       .section = module->section,
					       .build_id = module->build_id};
		if (plan->kernel->is_foreign && !module->build_id.length)
			module->path = NULL;
		if (module->path)
			identity.version = sj_hash_string(module->path);
		uint64_t size = module->size ? module->size : 64 * SJ_MIB;
		uint32_t id;
		SJ_TRY(open_dso(
			plan, &identity,
			&(struct sj_sighting){.path = module->path, .flags = SYMJET_MAP_DATA}, NULL,
			NULL, &id));
		SJ_TRY(add_map(plan, id, module->start,
			       module->start + SJ_MIN(size - 1, UINT64_MAX - module->start), 0,
			       SYMJET_MAP_OBJDUMP));
	}
	return SYMJET_OK;
}

static enum symjet_result open_owner(struct plan *plan, size_t owner,
				     const struct sj_symbol *symbols, size_t count, uint32_t *id)
{
	struct sj_identity identity = kernel_identity;
	if (owner) {
		identity.name = plan->kernel->kallsyms.owners.at[owner - 1];
		identity.kind = strcmp(identity.name, "[bpf]") ? SYMJET_DSO_MODULE : SYMJET_DSO_BPF;
	}
	SJ_AUTO(sj_loaded_destroy) struct sj_loaded *loaded = NULL;
	SJ_AUTO_FREE struct sj_facts *facts = NULL;
	SJ_TRY(sj_loaded_create(symbols, count, &loaded));
	SJ_TRY(sj_facts_of_identity(&facts));
	return open_dso(plan, &identity, NULL, &loaded, &facts, id);
}

static bool uses_owner(const struct plan *plan, size_t owner)
{
	return owner ? plan->same_boot : !plan->kernel->vmlinux;
}

// Makes a table for the kernel and one for each module. `ids` is by owner.
static enum symjet_result open_owners(struct plan *plan, uint32_t *ids)
{
	const struct sj_kallsyms *kallsyms = &plan->kernel->kallsyms;
	size_t owners = kallsyms->owners.count + 1;
	SJ_AUTO_FREE size_t *ends = calloc(owners + 1, sizeof *ends);
	SJ_AUTO_FREE struct sj_symbol *grouped =
		reallocarray(NULL, kallsyms->symbols.count, sizeof *grouped);
	SJ_TRY_ALLOC(ends && grouped);
	SJ_EACH (symbol, &kallsyms->symbols)
		ends[symbol->owner + 1]++;
	for (size_t owner = 1; owner < owners; owner++)
		ends[owner] += ends[owner - 1];
	SJ_EACH (symbol, &kallsyms->symbols)
		grouped[ends[symbol->owner]++] = *symbol;
	for (size_t owner = 0, first = 0; owner < owners; first = ends[owner++])
		if (ends[owner] > first && uses_owner(plan, owner))
			SJ_TRY(open_owner(plan, owner, grouped + first, ends[owner] - first,
					  &ids[owner]));
	return SYMJET_OK;
}

// Regions of different modules interleave, so each run of one owner's symbols is a map.
static enum symjet_result plan_kallsyms(struct plan *plan)
{
	const sj_symbols *symbols = &plan->kernel->kallsyms.symbols;
	SJ_AUTO_FREE uint32_t *ids = calloc(plan->kernel->kallsyms.owners.count + 1, sizeof *ids);
	SJ_TRY_ALLOC(ids);
	SJ_TRY(open_owners(plan, ids));
	for (size_t first = 0, end = 1; first < symbols->count; first = end++) {
		const struct sj_symbol *from = &symbols->at[first], *to = from;
		for (; end < symbols->count && symbols->at[end].owner == from->owner &&
		       symbols->at[end].start - to->start <= to->size;
		     end++)
			to++;
		uint64_t last = to->start + SJ_MIN(to->size - 1, UINT64_MAX - to->start);
		if (ids[from->owner])
			SJ_TRY(add_map(plan, ids[from->owner], from->start + plan->shift,
				       last + plan->shift, from->start, 0));
	}
	return SYMJET_OK;
}

static enum symjet_result note_file(struct sj_kernel_file *file, const char *source,
				    const char *stored_as)
{
	SJ_TRY_ALLOC(!source ||
		     ((file->stored_as = strdup(stored_as)) && (file->source = strdup(source))));
	return SYMJET_OK;
}

// The places are those that recorded_kernel.c searches.
static enum symjet_result note_files(struct sj_kernel_file files[2], const struct sj_kernel *kernel)
{
	char hex[SJ_BUILD_ID_HEX], path[SJ_PATH_MAX];
	if (*symjet_build_id_format(&kernel->build_id, hex))
		sj_path(path, "/.build-id/%.2s/%s" SJ_BOOT_KALLSYMS, hex, hex + 2,
			(uintmax_t)kernel->reference_addr);
	SJ_TRY(note_file(&files[0], kernel->kallsyms.path, *hex ? path : "/proc/kallsyms"));
	if (!*hex && kernel->release)
		sj_path(path, "/boot/vmlinux-%s", kernel->release);
	else if (*hex || (kernel->vmlinux &&
			  *symjet_build_id_format(&kernel->vmlinux->header.build_id, hex)))
		sj_path(path, "/.build-id/%.2s/%s.debug", hex, hex + 2);
	else
		sj_path(path, "/boot/vmlinux");
	return note_file(&files[1], kernel->vmlinux ? kernel->vmlinux->name : NULL, path);
}

enum symjet_result sj_kernel_install(struct symjet_engine *engine, struct sj_kernel *kernel)
{
	SJ_AUTO(plan_deinit)
	struct plan plan = {.engine = engine, .kernel = kernel};
	bool has_kallsyms = kernel->kallsyms.symbols.count;
	SJ_TRY_ALLOC(sj_vec_push(&plan.events, (struct symjet_event){.kind = SYMJET_EVENT_EXEC,
								     .pid = SYMJET_KERNEL_PID}));
	if (kernel->vmlinux)
		SJ_TRY(plan_vmlinux(&plan));
	else if (has_kallsyms && kernel->has_slide)
		SJ_TRY(given_shift(kernel, &plan.shift));
	else if (has_kallsyms && kernel->reference_addr)
		SJ_TRY(recorded_shift(kernel, &kernel->kallsyms.symbols, &plan.shift));
	else if (!has_kallsyms && kernel->problem)
		SJ_TRY(plan_missing_kernel(&plan));
	if (has_kallsyms && kernel->reference_addr && !kernel->has_slide)
		SJ_TRY(check_extent(kernel, plan.shift));
	SJ_TRY(check_boot(&plan));
	SJ_TRY(plan_module_files(&plan));
	if (has_kallsyms)
		SJ_TRY(plan_kallsyms(&plan));
	SJ_TRY(note_files(plan.files, kernel));
	SJ_TRY(symjet_update(engine, plan.events.at, plan.events.count));
	SJ_LOCKED(&engine->writers);
	for (size_t i = 0; i < SJ_COUNT(plan.files); i++) {
		struct sj_kernel_file old = engine->kernel_files[i];
		engine->kernel_files[i] = plan.files[i];
		plan.files[i] = old;
	}
	return SYMJET_OK;
}

enum symjet_result symjet_add_kernel(struct symjet_engine *engine,
				     const struct symjet_kernel *given)
{
	struct symjet_kernel files = {.kallsyms = "/proc/kallsyms"};
	if (given)
		SJ_TRY(sj_copy_in(&files, sizeof files, given));
	SJ_AUTO(sj_kernel_deinit) struct sj_kernel kernel = {0};
	SJ_TRY(sj_kernel_read(&kernel, &files));
	return sj_kernel_install(engine, &kernel);
}
