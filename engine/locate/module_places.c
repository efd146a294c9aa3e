#include "engine/locate/module_places.h"

// A module's code may begin a little after its load address, but less than a page.
static bool pages_apart(uint64_t a, uint64_t b)
{
	return SJ_MAX(a, b) - SJ_MIN(a, b) >= SJ_KERNEL_PAGE;
}

static bool is_text(const struct sj_module *module)
{
	return !strcmp(module->section, ".text");
}

static bool same_name(const struct sj_module *a, const struct sj_module *b)
{
	return !strcmp(a->name, b->name);
}

static int compare_names(const void *a, const void *b)
{
	const struct sj_module *left = a, *right = b;
	int order = strcmp(left->name, right->name);
	order = order ? order : SJ_ORDER(left->source, right->source);
	return order ? order : SJ_ORDER(left->start, right->start);
}

static int compare_starts(const void *a, const void *b)
{
	const struct sj_module *left = a, *right = b;
	int order = SJ_ORDER(left->start, right->start);
	order = order ? order : is_text(right) - is_text(left);
	order = order ? order : compare_names(a, b);
	return order ? order : strcmp(left->section, right->section);
}

// In a list sorted by name, the end of one module's entries. A recorded one comes first.
static size_t end_of_name(const sj_module_list *list, size_t first)
{
	size_t end = first + 1;
	while (end < list->count && same_name(&list->at[first], &list->at[end]))
		end++;
	return end;
}

// Whether the caller's files have some module elsewhere than the recording does.
static bool given_are_of_another_boot(const sj_module_list *list)
{
	const struct sj_module *first = list->at;
	SJ_EACH (module, list) {
		first = same_name(first, module) ? first : module;
		if (first->source == SJ_MODULE_RECORDED && module->source != SJ_MODULE_RECORDED &&
		    is_text(module) && pages_apart(first->start, module->start))
			return true;
	}
	return false;
}

// The address of .text itself is better than a load address. Every section is of the
// file that the recording names.
static void merge_sources(sj_module_list *list)
{
	bool uses_given = !given_are_of_another_boot(list);
	size_t kept = 0;
	for (size_t first = 0, end; first < list->count; first = end) {
		end = end_of_name(list, first);
		const struct sj_module recorded = list->at[first];
		bool has_text = false;
		for (size_t i = first; uses_given && i < end; i++)
			has_text |=
				list->at[i].source == SJ_MODULE_SECTION && is_text(&list->at[i]);
		for (size_t i = first; i < end; i++) {
			struct sj_module module = list->at[i];
			bool is_given = module.source != SJ_MODULE_RECORDED;
			if ((is_given && !uses_given) ||
			    (has_text && module.source != SJ_MODULE_SECTION))
				continue;
			if (is_given) {
				module.path = recorded.path;
				module.build_id = recorded.build_id;
			}
			list->at[kept++] = module;
		}
	}
	list->count = kept;
}

// Keeps one entry for each address, or none if two modules claim it.
static void drop_clashes(sj_module_list *list)
{
	size_t kept = 0;
	for (size_t first = 0, end = 1; first < list->count; first = end++) {
		bool clashes = false;
		for (; end < list->count && list->at[end].start == list->at[first].start; end++)
			clashes |= !same_name(&list->at[first], &list->at[end]);
		if (!clashes)
			list->at[kept++] = list->at[first];
	}
	list->count = kept;
}

enum symjet_result sj_modules_place(const sj_module_list *given, const sj_module_list *recorded,
				    sj_module_list *placed)
{
	SJ_EACH (module, given)
		SJ_TRY_ALLOC(sj_vec_push(placed, *module));
	SJ_EACH (module, recorded)
		SJ_TRY_ALLOC(sj_vec_push(placed, *module));
	sj_vec_sort(placed, compare_names);
	merge_sources(placed);
	sj_vec_sort(placed, compare_starts);
	drop_clashes(placed);
	return SYMJET_OK;
}

// BPF programs, and the kernel's trampolines, lie scattered between modules.
static bool is_scattered(const struct sj_kallsyms *kallsyms, uint16_t owner)
{
	const char *name = sj_kallsyms_owner_name(kallsyms, owner);
	return !strcmp(name, "[bpf]") || sj_starts_with(name, "[__builtin__");
}

// Whether kallsyms gives the page at which a module starts to something else: it lists a
// symbol there, or another module's code runs through it.
static bool is_taken(const struct sj_kallsyms *kallsyms, uint64_t start, uint16_t own)
{
	const sj_symbols *symbols = &kallsyms->symbols;
	uint64_t page = start - start % SJ_KERNEL_PAGE;
	size_t index = sj_symbols_from(symbols, page);
	const struct sj_symbol *next = index < symbols->count ? &symbols->at[index] : NULL;
	if (!next || !next->owner || next->owner == own)
		return false;
	if (!pages_apart(page, next->start))
		return true;
	const struct sj_symbol *before = index ? next - 1 : NULL;
	return before && before->owner == next->owner && !is_scattered(kallsyms, next->owner) &&
	       before->flags & next->flags & SJ_SYMBOL_CODE &&
	       before->start + before->size == next->start;
}

enum symjet_result sj_kallsyms_is_same_boot(const struct sj_kallsyms *kallsyms, uint64_t shift,
					    const sj_module_list *modules, bool *is_same)
{
	*is_same = !shift;
	if (shift || !modules->count)
		return SYMJET_OK;
	SJ_AUTO_FREE uint64_t *first_code =
		calloc(kallsyms->owners.list.count + 1, sizeof *first_code);
	SJ_TRY_ALLOC(first_code);
	SJ_EACH (symbol, &kallsyms->symbols)
		if (symbol->owner && symbol->flags & SJ_SYMBOL_CODE && !first_code[symbol->owner])
			first_code[symbol->owner] = symbol->start;
	SJ_EACH (module, modules) {
		uint16_t owner = sj_kallsyms_owner(kallsyms, module->name);
		bool has_moved = first_code[owner] && pages_apart(first_code[owner], module->start);
		if (is_text(module) && (has_moved || is_taken(kallsyms, module->start, owner)))
			*is_same = false;
	}
	return SYMJET_OK;
}
