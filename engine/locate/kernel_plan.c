// Only start addresses are known for sure: those of the kernel, of each symbol and of each module
// section. So anything whose end is unknown is taken to run at most to the next such start.
#include "engine/locate/kernel_plan.h"

#include <stdio.h>

#include "base/limits.h"
#include "engine/locate/kernel_compare.h"
#include "engine/locate/kernel_search.h"
#include "engine/locate/kernel_slide.h"
#include "engine/locate/kernel_store.h"
#include "engine/locate/module_files.h"
#include "engine/locate/module_places.h"
#include "io/linux/host.h"

#define LONGEST_SECTION (64 * SJ_MIB)

struct planner {
	struct sj_kernel_plan *plan;
	const struct sj_search_paths *paths;
	const struct sj_kernel_evidence *evidence; // may be NULL
	struct sj_kernel_files *files;
	const char *problem; // with a recording, why the kernel has no symbols

	// Which of the files name the kernel itself, and whether kallsyms names modules.
	enum sj_kernel_source source;
	bool is_same_boot;
	uint64_t slide, shift;           // from vmlinux and from kallsyms to runtime
	sj_module_list modules;          // those to be named from their files, in address order
	struct symjet_build_id noted_id; // in the notes beside kallsyms
};

static void planner_deinit(struct planner *planner)
{
	free(planner->modules.at);
}

void sj_kernel_plan_deinit(struct sj_kernel_plan *plan)
{
	free(plan->tables.at);
	free(plan->ranges.at);
	free(plan->listed);
	sj_arena_deinit(&plan->strings);
}

static const char *keep(struct sj_kernel_plan *plan, const char *text)
{
	return sj_arena_copy(&plan->strings, text, strlen(text));
}

static uint64_t last_of(uint64_t start, uint64_t size)
{
	return start + SJ_MIN(size - 1, UINT64_MAX - start);
}

static enum symjet_result add_range(struct sj_kernel_plan *plan, struct sj_kernel_range range)
{
	if (range.last < range.start)
		return sj_fail(SYMJET_BAD_DATA,
			       "the slide moves the kernel past the end of the address space");
	SJ_TRY_ALLOC(sj_vec_push(&plan->ranges, range));
	return SYMJET_OK;
}

// Adds a table that lies at one range.
static enum symjet_result add_table(struct sj_kernel_plan *plan, struct sj_kernel_table table,
				    struct sj_kernel_range range)
{
	range.table = plan->tables.count;
	SJ_TRY_ALLOC(sj_vec_push(&plan->tables, table));
	return add_range(plan, range);
}

static struct sj_kernel_table kernel_table(enum sj_kernel_source source)
{
	return (struct sj_kernel_table){.source = source,
					.kind = SYMJET_DSO_KERNEL,
					.name = SJ_KERNEL_NAME,
					.section = ".text"};
}

static enum symjet_result find_slide(struct planner *planner)
{
	struct sj_kernel_files *files = planner->files;
	const uint64_t *given = files->has_slide ? &files->slide : NULL;
	bool has_kallsyms = files->kallsyms.symbols.count;
	if (!files->vmlinux.elf) {
		planner->source = has_kallsyms ? SJ_FROM_KALLSYMS : SJ_FROM_NOWHERE;
		return has_kallsyms ? sj_kallsyms_shift(&files->kallsyms, planner->evidence, given,
							&planner->shift)
				    : SYMJET_OK;
	}
	uint64_t distance = 0;
	if (has_kallsyms)
		SJ_TRY(sj_kernel_compare(&files->vmlinux, &files->kallsyms, &distance));
	planner->source = SJ_FROM_VMLINUX;
	planner->slide = distance;
	SJ_TRY(sj_vmlinux_slide(&files->vmlinux, planner->evidence, given, &planner->slide));
	planner->shift = planner->slide - distance;
	return SYMJET_OK;
}

// Files that cannot be matched to the recording's map cost the kernel's names, not the run.
static enum symjet_result place_kernel(struct planner *planner)
{
	enum symjet_result result = find_slide(planner);
	if (result != SYMJET_NOT_FOUND)
		return result;
	planner->source = SJ_FROM_NOWHERE;
	SJ_TRY_ALLOC(planner->problem = keep(planner->plan, symjet_last_error()));
	return SYMJET_OK;
}

// Where the kernel itself lies at runtime, as far as is known. Empty if nothing is.
struct extent {
	uint64_t start, size;
};

// The kernel ends at its marks, such as _end, and only without those at its last symbol: some
// kernels have a few symbols far beyond their modules.
static enum symjet_result find_extent(const struct planner *planner, struct extent *extent)
{
	const struct sj_kernel_files *files = planner->files;
	if (planner->source == SJ_FROM_NOWHERE) {
		*extent = (struct extent){planner->evidence ? planner->evidence->reference_addr : 0,
					  0};
		return SYMJET_OK;
	}
	bool is_vmlinux = planner->source == SJ_FROM_VMLINUX;
	const sj_symbols *symbols = is_vmlinux ? &files->vmlinux.symbols : &files->kallsyms.symbols;
	uint64_t ends[SJ_KERNEL_ENDS], marked_end = 0, first = UINT64_MAX, last = 0;
	if (is_vmlinux)
		SJ_TRY(sj_vmlinux_ends(&files->vmlinux, ends));
	else
		sj_kallsyms_ends(&files->kallsyms, ends);
	for (size_t i = 0; i < SJ_KERNEL_ENDS; i++)
		marked_end = SJ_MAX(marked_end, ends[i]);
	SJ_EACH (symbol, symbols) {
		first = symbol->owner ? first : SJ_MIN(first, symbol->start);
		last = symbol->owner ? last : SJ_MAX(last, symbol->start);
	}
	uint64_t start = SJ_MAX(first, sj_kernel_start(symbols)),
		 end = marked_end ? marked_end : last + 1;
	*extent = (struct extent){start + (is_vmlinux ? planner->slide : planner->shift),
				  end > start ? end - start : 0};
	return SYMJET_OK;
}

// Keeps only the modules that kallsyms does not name, and that do not start inside the kernel.
static enum symjet_result choose_modules(struct planner *planner, struct extent *kernel)
{
	static const sj_module_list none;
	const struct sj_kallsyms *kallsyms = &planner->files->kallsyms;
	sj_module_list *modules = &planner->modules;
	SJ_TRY(sj_modules_place(&planner->files->modules.list,
				planner->evidence ? &planner->evidence->modules.list : &none,
				modules));
	if (planner->source != SJ_FROM_NOWHERE)
		SJ_TRY(sj_kallsyms_is_same_boot(kallsyms, planner->shift, modules,
						&planner->is_same_boot));
	if (modules->count)
		SJ_TRY(find_extent(planner, kernel));
	size_t kept = 0;
	SJ_EACH (module, modules)
		if (!(planner->is_same_boot && sj_kallsyms_owner(kallsyms, module->name)) &&
		    module->start - kernel->start >= kernel->size)
			modules->at[kept++] = *module;
	modules->count = kept;
	return SYMJET_OK;
}

static enum symjet_result plan_missing_kernel(struct planner *planner)
{
	struct sj_kernel_table table = kernel_table(SJ_FROM_NOWHERE);
	table.problem = planner->problem;
	uint64_t start = planner->evidence->start;
	return add_table(planner->plan, table,
			 (struct sj_kernel_range){
				 .start = start, .last = UINT64_MAX, .objdump_addr = start});
}

static enum symjet_result plan_vmlinux(struct planner *planner)
{
	const struct sj_vmlinux *vmlinux = &planner->files->vmlinux;
	struct sj_kernel_table table = kernel_table(SJ_FROM_VMLINUX);
	// The working directory may change before its lines are read.
	char path[SJ_PATH_MAX];
	const char *name = vmlinux->is_supplied ? "" : vmlinux->elf->name;
	bool is_real =
		*name != '/' && !sj_path_under(planner->paths->symfs, name) && realpath(name, path);
	SJ_TRY_ALLOC(table.path = is_real ? keep(planner->plan, path) : name);
	table.build_id = vmlinux->elf->header.build_id;
	table.elf = vmlinux->elf;
	table.symbols = vmlinux->symbols.at;
	table.symbol_count = vmlinux->symbols.count;
	uint64_t first = UINT64_MAX, last = 0;
	SJ_EACH (symbol, &vmlinux->symbols) {
		first = SJ_MIN(first, symbol->start);
		last = SJ_MAX(last, last_of(symbol->start, SJ_MAX(symbol->size, 1)));
	}
	first = SJ_MAX(first, sj_kernel_start(&vmlinux->symbols));
	return add_table(planner->plan, table,
			 (struct sj_kernel_range){.start = first + planner->slide,
						  .last = last + planner->slide,
						  .objdump_addr = first});
}

static bool uses_owner(const struct planner *planner, size_t owner)
{
	return owner ? planner->is_same_boot : planner->source == SJ_FROM_KALLSYMS;
}

// ROOT/proc/kallsyms goes with ROOT/sys/kernel/notes, on a running machine as in a collection.
static enum symjet_result read_notes(struct planner *planner)
{
	const char *kallsyms = planner->files->kallsyms.path, *symfs = planner->paths->symfs;
	if (!sj_ends_with(kallsyms, SJ_RUNNING_KALLSYMS) ||
	    (planner->evidence && planner->evidence->build_id.length))
		return SYMJET_OK;
	char path[SJ_PATH_MAX];
	sj_path(path, "%.*s" SJ_KERNEL_NOTES, (int)(strlen(kallsyms) - strlen(SJ_RUNNING_KALLSYMS)),
		kallsyms);
	const char *inside = sj_path_under(symfs, path);
	SJ_TRY(sj_kernel_notes_id(inside ? symfs : NULL, inside ? inside : path,
				  &planner->noted_id));
	struct sj_kernel_origin *origin = &planner->plan->origins[2];
	origin->stored_as = SJ_KERNEL_NOTES;
	SJ_TRY_ALLOC(!planner->noted_id.length || (origin->path = keep(planner->plan, path)));
	return SYMJET_OK;
}

// kallsyms does not say which files its symbols are from, but the recording or the notes may.
static void identify_listed(const struct planner *planner, struct sj_kernel_table *table)
{
	const struct sj_kernel_evidence *evidence = planner->evidence;
	if (table->kind == SYMJET_DSO_KERNEL) {
		table->build_id = evidence && evidence->build_id.length ? evidence->build_id
									: planner->noted_id;
		return;
	}
	for (size_t i = 0; evidence && i < evidence->modules.list.count; i++) {
		const struct sj_module *module = &evidence->modules.list.at[i];
		if (!strcmp(module->name, table->name)) {
			table->path = module->path;
			table->build_id = module->build_id;
		}
	}
}

// Adds a table for each owner in kallsyms that is used, and notes its index in `tables`.
static enum symjet_result add_owners(struct planner *planner, size_t *tables)
{
	struct sj_kernel_plan *plan = planner->plan;
	const struct sj_kallsyms *kallsyms = &planner->files->kallsyms;
	size_t owners = kallsyms->owners.list.count + 1;
	SJ_AUTO_FREE size_t *ends = calloc(owners + 1, sizeof *ends);
	plan->listed = reallocarray(NULL, kallsyms->symbols.count, sizeof *plan->listed);
	SJ_TRY_ALLOC(ends && plan->listed);
	// A counting sort: each entry of `ends` moves from its owner's first symbol to just past
	// its last.
	SJ_EACH (symbol, &kallsyms->symbols)
		ends[symbol->owner + 1]++;
	for (size_t owner = 1; owner < owners; owner++)
		ends[owner] += ends[owner - 1];
	SJ_EACH (symbol, &kallsyms->symbols)
		plan->listed[ends[symbol->owner]++] = *symbol;
	for (size_t owner = 0, first = 0; owner < owners; first = ends[owner++]) {
		if (ends[owner] == first || !uses_owner(planner, owner))
			continue;
		struct sj_kernel_table table = kernel_table(SJ_FROM_KALLSYMS);
		table.symbols = plan->listed + first;
		table.symbol_count = ends[owner] - first;
		if (owner) {
			table.name = sj_kallsyms_owner_name(kallsyms, owner);
			table.kind =
				strcmp(table.name, "[bpf]") ? SYMJET_DSO_MODULE : SYMJET_DSO_BPF;
		}
		identify_listed(planner, &table);
		tables[owner] = plan->tables.count;
		SJ_TRY_ALLOC(sj_vec_push(&plan->tables, table));
	}
	return SYMJET_OK;
}

// The last address before the first module that starts above `addr`.
static uint64_t before_next_module(const sj_module_list *modules, uint64_t addr)
{
	size_t low = 0, high = modules->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (modules->at[middle].start <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low < modules->count ? modules->at[low].start - 1 : UINT64_MAX;
}

// Regions of different modules interleave, so each run of one owner's symbols is a range.
static enum symjet_result plan_kallsyms(struct planner *planner)
{
	const struct sj_kallsyms *kallsyms = &planner->files->kallsyms;
	const sj_symbols *symbols = &kallsyms->symbols;
	SJ_AUTO_FREE size_t *tables = calloc(kallsyms->owners.list.count + 1, sizeof *tables);
	SJ_TRY_ALLOC(tables);
	SJ_TRY(read_notes(planner));
	SJ_TRY(add_owners(planner, tables));
	for (size_t first = 0, end = 1; first < symbols->count; first = end++) {
		const struct sj_symbol *from = &symbols->at[first], *to = from;
		uint64_t start = from->start + planner->shift,
			 limit = before_next_module(&planner->modules, start);
		for (; end < symbols->count && to[1].owner == from->owner &&
		       to[1].start - to->start <= to->size && to[1].start + planner->shift <= limit;
		     end++)
			to++;
		uint64_t last = last_of(to->start, to->size) + planner->shift;
		if (uses_owner(planner, from->owner))
			SJ_TRY(add_range(planner->plan, (struct sj_kernel_range){
								start, SJ_MIN(last, limit),
								from->start, tables[from->owner]}));
	}
	return SYMJET_OK;
}

// A module's size gives no range: since Linux 6.4 it is the sum of separate regions. But it is an
// upper bound for any one section, and the table holds only this section's symbols.
static uint64_t last_of_module(const struct planner *planner, const struct sj_module *module,
			       struct extent kernel)
{
	uint64_t last = last_of(module->start, module->size ? module->size : LONGEST_SECTION),
		 before_module = before_next_module(&planner->modules, module->start);
	last = SJ_MIN(last, before_module);
	if (kernel.start > module->start)
		last = SJ_MIN(last, kernel.start - 1);
	const sj_symbols *listed = &planner->files->kallsyms.symbols;
	size_t next = sj_symbols_from(listed, module->start + 1);
	if (planner->is_same_boot && next < listed->count && module->start < UINT64_MAX)
		last = SJ_MIN(last, listed->at[next].start - 1);
	return last;
}

static enum symjet_result plan_modules(struct planner *planner, struct extent kernel)
{
	struct sj_kernel_plan *plan = planner->plan;
	SJ_TRY(sj_modules_find_files(&planner->modules, planner->paths->symfs, plan->release,
				     &plan->strings));
	SJ_EACH (module, &planner->modules) {
		struct sj_kernel_table table = {
			.source = SJ_FROM_MODULE,
			.kind = SYMJET_DSO_MODULE,
			.name = module->name,
			.section = module->section,
			.path = plan->trusts_paths || module->build_id.length ? module->path : NULL,
			.build_id = module->build_id,
		};
		SJ_TRY(add_table(
			plan, table,
			(struct sj_kernel_range){.start = module->start,
						 .last = last_of_module(planner, module, kernel)}));
	}
	return SYMJET_OK;
}

static enum symjet_result note_origins(struct planner *planner)
{
	struct sj_kernel_plan *plan = planner->plan;
	const struct sj_elf *vmlinux = planner->files->vmlinux.elf;
	char path[SJ_PATH_MAX];
	if ((plan->origins[0].path = planner->files->kallsyms.path))
		SJ_TRY_ALLOC(plan->origins[0].stored_as =
				     keep(plan, sj_kallsyms_stored_as(planner->evidence, path)));
	if (vmlinux && !planner->files->vmlinux.is_supplied) {
		plan->origins[1].path = vmlinux->name;
		SJ_TRY_ALLOC(plan->origins[1].stored_as = keep(
				     plan, sj_vmlinux_stored_as(vmlinux, planner->evidence, path)));
	}
	return SYMJET_OK;
}

enum symjet_result sj_kernel_plan_init(struct sj_kernel_plan *plan,
				       const struct sj_search_paths *paths,
				       const struct sj_kernel_evidence *evidence,
				       struct sj_kernel_files *files)
{
	SJ_AUTO(planner_deinit)
	struct planner planner = {
		.plan = plan, .paths = paths, .evidence = evidence, .files = files};
	if (evidence) {
		struct sj_kernel_findings findings;
		SJ_TRY(sj_kernel_search(paths, evidence, files, &findings));
		SJ_TRY_ALLOC(planner.problem = keep(plan, findings.problem));
		plan->is_host = findings.is_host;
	}
	// If the recording is of another machine, a module file here is used only if its build-id
	// matches.
	plan->trusts_paths = !evidence || plan->is_host || paths->symfs;
	if (evidence && *evidence->release)
		snprintf(plan->release, sizeof plan->release, "%s", evidence->release);
	else
		SJ_TRY(sj_kernel_files_release(files, plan->release));
	struct extent kernel = {0};
	SJ_TRY(place_kernel(&planner));
	SJ_TRY(choose_modules(&planner, &kernel));
	if (planner.source == SJ_FROM_NOWHERE && evidence)
		SJ_TRY(plan_missing_kernel(&planner));
	if (planner.source == SJ_FROM_VMLINUX)
		SJ_TRY(plan_vmlinux(&planner));
	if (files->kallsyms.symbols.count)
		SJ_TRY(plan_kallsyms(&planner));
	SJ_TRY(plan_modules(&planner, kernel));
	return note_origins(&planner);
}
