#include "engine/locate/kernel_compare.h"

// The kernel's scripts/kallsyms leaves out a name of this length or more, in the
// oldest releases that still matter.
enum {
	NAME_LIMIT = 128
};

struct comparison {
	const sj_symbols *vmlinux, *kallsyms; // both sorted
	uint64_t distance;
	// The symbols of kallsyms that vmlinux has nowhere at their address, by name.
	struct sj_set strays;
	bool has_strays;
	// Without CONFIG_KALLSYMS_ALL, only these two stretches of code are listed.
	bool lists_all;
	uint64_t listed[2][2];
};

static void comparison_deinit(struct comparison *comparison)
{
	sj_set_deinit(&comparison->strays);
}

static bool find_shared_start(const sj_symbols *from, const sj_symbols *to, uint64_t *distance)
{
	static const char *const references[] = {"_text", "_stext"};
	for (size_t i = 0; i < SJ_COUNT(references); i++) {
		uint64_t linked = sj_kernel_symbol(from, references[i]),
			 loaded = sj_kernel_symbol(to, references[i]);
		*distance = loaded - linked;
		if (linked && loaded)
			return true;
	}
	return false;
}

static enum symjet_result find_distance(const struct sj_vmlinux *vmlinux,
					const sj_symbols *kallsyms, uint64_t *distance)
{
	if (find_shared_start(&vmlinux->symbols, kallsyms, distance))
		return SYMJET_OK;
	return sj_fail(SYMJET_BAD_DATA, "%s and kallsyms share neither _text nor _stext",
		       vmlinux->elf->name);
}

// Linker thunks and veneers, and the EFI stub's private copies.
static bool is_omitted_by_design(const struct comparison *comparison,
				 const struct sj_symbol *symbol)
{
	static const char *const prefixes[] = {"$",
					       "__efistub_",
					       "__kvm_nvhe_$",
					       "__kvm_nvhe_.L",
					       "__pi_$",
					       "__pi_.L",
					       "__crc_",
					       "__kcfi_typeid_",
					       "__AArch64ADRPThunk_",
					       "__AArch64AbsLongThunk_",
					       "__ARMV5PILongThunk_",
					       "__ARMV7PILongThunk_",
					       "__ThumbV7PILongThunk_",
					       "__LA25Thunk_",
					       "__microLA25Thunk_"};
	struct sj_text name = {symbol->name, symbol->name + symbol->length};
	for (size_t i = 0; i < SJ_COUNT(prefixes); i++)
		if (sj_text_take(&name, prefixes[i]))
			return true;
	if (symbol->length >= NAME_LIMIT || sj_text_drop(&name, "_veneer") ||
	    sj_text_drop(&name, "_from_arm") || sj_text_drop(&name, "_from_thumb") ||
	    memmem(symbol->name, symbol->length, ".long_branch.", 13) ||
	    memmem(symbol->name, symbol->length, ".plt_branch.", 12))
		return true;
	bool listed = comparison->lists_all;
	for (size_t i = 0; i < 2; i++)
		listed |= symbol->start >= comparison->listed[i][0] &&
			  symbol->start < comparison->listed[i][1];
	return !listed;
}

// The symbols at one address.
struct group {
	const struct sj_symbol *at;
	size_t count;
};

static struct group group_at(const sj_symbols *symbols, uint64_t addr)
{
	size_t first = sj_symbols_from(symbols, addr),
	       end = addr == UINT64_MAX ? symbols->count : sj_symbols_from(symbols, addr + 1);
	return (struct group){symbols->at + first, end - first};
}

// Groups are sorted by name: see sort_aliases().
static bool has_name(struct group group, const struct sj_symbol *symbol)
{
	return group.at && bsearch(symbol, group.at, group.count, sizeof *symbol,
				   sj_symbol_compare_names) != NULL;
}

static void sort_aliases(sj_symbols *symbols)
{
	for (size_t first = 0, end = 1; first < symbols->count; first = end++) {
		while (end < symbols->count && symbols->at[end].start == symbols->at[first].start)
			end++;
		if (end - first > 1)
			qsort(symbols->at + first, end - first, sizeof *symbols->at,
			      sj_symbol_compare_names);
	}
}

static uint64_t hash_of_name(const struct sj_symbol *symbol)
{
	return sj_hash_bytes(0, symbol->name, symbol->length);
}

static bool same_name(const void *a, const void *b)
{
	return !sj_symbol_compare_names(a, b);
}

static const struct sj_symbol *stray_named(const struct comparison *comparison,
					   const struct sj_symbol *symbol)
{
	return sj_set_find(&comparison->strays, hash_of_name(symbol), same_name, symbol);
}

static enum symjet_result find_strays(struct comparison *comparison)
{
	comparison->has_strays = true;
	SJ_EACH (symbol, comparison->kallsyms) {
		struct group linked =
			group_at(comparison->vmlinux, symbol->start - comparison->distance);
		if (!symbol->owner && !has_name(linked, symbol) && !stray_named(comparison, symbol))
			SJ_TRY_ALLOC(sj_set_add(&comparison->strays, hash_of_name(symbol), symbol));
	}
	return SYMJET_OK;
}

static enum symjet_result describe(struct comparison *comparison, const struct sj_symbol *function,
				   struct group listed, symjet_difference_fn *report, void *context)
{
	if (!comparison->has_strays)
		SJ_TRY(find_strays(comparison));
	const struct sj_symbol *stray = stray_named(comparison, function),
			       *found = stray          ? stray
					: listed.count ? listed.at
						       : NULL;
	SJ_AUTO_FREE char *name = strndup(function->name, function->length);
	SJ_TRY_ALLOC(name);
	report(context, &(struct symjet_difference){
				.kind = stray   ? SYMJET_MOVED
					: found ? SYMJET_RENAMED
						: SYMJET_MISSING,
				.name = name,
				.expected_addr = function->start + comparison->distance,
				.found_name = found ? found->name : NULL,
				.found_addr = found ? found->start : 0,
			});
	return SYMJET_OK;
}

static enum symjet_result compare(struct sj_vmlinux *file, sj_symbols *kallsyms,
				  symjet_difference_fn *report, void *context, size_t *compared)
{
	sj_symbols *vmlinux = &file->symbols;
	SJ_AUTO(comparison_deinit)
	struct comparison comparison = {
		.vmlinux = vmlinux,
		.kallsyms = kallsyms,
		.listed = {{sj_kernel_start(vmlinux), UINT64_MAX},
			   {sj_kernel_symbol(vmlinux, "_sinittext"), 0}},
	};
	SJ_TRY(find_distance(file, kallsyms, &comparison.distance));
	SJ_TRY_ALLOC(sj_symbols_sort(vmlinux));
	sort_aliases(vmlinux);
	sort_aliases(kallsyms);
	comparison.lists_all = sj_kernel_symbol(kallsyms, "jiffies") ||
			       sj_kernel_symbol(kallsyms, "init_task") ||
			       !sj_kernel_symbol(kallsyms, "_etext");
	comparison.listed[0][1] = sj_kernel_symbol(kallsyms, "_etext") - comparison.distance;
	if (comparison.listed[1][0])
		comparison.listed[1][1] =
			sj_kernel_symbol(kallsyms, "_einittext") - comparison.distance;

	const unsigned function = SJ_SYMBOL_SIZED | SJ_SYMBOL_TYPED | SJ_SYMBOL_CODE;
	uint64_t start =
		SJ_MAX(sj_kernel_start(vmlinux), sj_kernel_start(kallsyms) - comparison.distance);
	*compared = 0;
	for (size_t next = sj_symbols_from(vmlinux, start); next < vmlinux->count;) {
		struct group aliases = group_at(vmlinux, vmlinux->at[next].start),
			     listed = group_at(kallsyms, aliases.at->start + comparison.distance);
		const struct sj_symbol *best = NULL;
		bool present = false;
		for (const struct sj_symbol *alias = aliases.at; alias < aliases.at + aliases.count;
		     alias++) {
			present |= has_name(listed, alias);
			if ((alias->flags & function) == function &&
			    !is_omitted_by_design(&comparison, alias) &&
			    (!best || sj_symbol_compare_aliases(alias, best) < 0))
				best = alias;
		}
		next += aliases.count;
		*compared += best != NULL;
		if (best && !present)
			SJ_TRY(describe(&comparison, best, listed, report, context));
	}
	return SYMJET_OK;
}

static void count_moved(void *count, const struct symjet_difference *difference)
{
	*(size_t *)count += difference->kind == SYMJET_MOVED;
}

enum symjet_result sj_kernel_compare(struct sj_vmlinux *vmlinux, struct sj_kallsyms *kallsyms,
				     uint64_t *distance)
{
	size_t moved = 0, compared;
	SJ_TRY(compare(vmlinux, &kallsyms->symbols, count_moved, &moved, &compared));
	if (moved)
		return sj_fail(SYMJET_BAD_DATA,
			       "%s and kallsyms are of different builds: %zu of %zu functions have "
			       "moved",
			       vmlinux->elf->name, moved, compared);
	return find_distance(vmlinux, &kallsyms->symbols, distance);
}

enum symjet_result sj_kallsyms_compare(struct sj_kallsyms *proven, struct sj_kallsyms *kallsyms)
{
	SJ_AUTO(comparison_deinit)
	struct comparison comparison = {.vmlinux = &proven->symbols,
					.kallsyms = &kallsyms->symbols};
	if (!find_shared_start(&proven->symbols, &kallsyms->symbols, &comparison.distance))
		return SYMJET_OK;
	sort_aliases(&proven->symbols);
	sort_aliases(&kallsyms->symbols);
	SJ_TRY(find_strays(&comparison));
	SJ_EACH (symbol, &proven->symbols)
		if (!symbol->owner && symbol->flags & SJ_SYMBOL_CODE &&
		    stray_named(&comparison, symbol) &&
		    !has_name(group_at(&kallsyms->symbols, symbol->start + comparison.distance),
			      symbol))
			return sj_fail(SYMJET_BAD_DATA, "%s has %.*s elsewhere", proven->path,
				       (int)symbol->length, symbol->name);
	return SYMJET_OK;
}

enum symjet_result symjet_check_kernel(const char *vmlinux, const char *kallsyms,
				       symjet_difference_fn *report, void *context,
				       size_t *compared)
{
	if (!vmlinux || !kallsyms)
		return sj_fail(SYMJET_INVALID,
			       "checking a kernel needs both its vmlinux and its kallsyms");
	SJ_AUTO(sj_kernel_files_deinit) struct sj_kernel_files files = {0};
	SJ_TRY(sj_kernel_files_read(
		&(struct symjet_kernel){.kallsyms = kallsyms, .vmlinux = vmlinux}, &files));
	return compare(&files.vmlinux, &files.kallsyms.symbols, report, context, compared);
}
