// Pages of pointers, so that a profile that names few symbols pays for few. Each
// level is installed by compare-and-swap, and the loser of a race frees its copy.
#include "engine/cache/demangled.h"

#include <string.h>

#include "io/demangle.h"

enum {
	PAGE_NAMES = 64
};

struct name {
	uint32_t length; // 0 if the name stays as it is
	char text[];
};

struct page {
	_Atomic(void *) names[PAGE_NAMES];
};

struct pages {
	size_t page_count;
	_Atomic(void *) pages[];
};

void sj_demangled_deinit(struct sj_demangled *demangled)
{
	struct pages *all = demangled->pages;
	for (size_t i = 0; all && i < all->page_count; i++) {
		struct page *page = all->pages[i];
		for (size_t j = 0; page && j < PAGE_NAMES; j++)
			free(page->names[j]);
		free(page);
	}
	free(all);
}

// Stores `made` in `place`, unless another thread was first. Returns what is stored there, or NULL
// if `made` is NULL.
static void *install(_Atomic(void *) *place, void *made, size_t size, size_t *bytes)
{
	void *present = NULL;
	if (made && atomic_compare_exchange_strong(place, &present, made)) {
		*bytes += size;
		return made;
	}
	free(made);
	return present;
}

static struct page *page_of(struct sj_demangled *demangled, uint32_t count, uint32_t number,
			    size_t *bytes)
{
	struct pages *all = demangled->pages;
	if (!all) {
		size_t pages = count / PAGE_NAMES + 1,
		       size = sizeof *all + pages * sizeof *all->pages;
		if ((all = calloc(1, size)))
			all->page_count = pages;
		if (!(all = install(&demangled->pages, all, size, bytes)))
			return NULL;
	}
	_Atomic(void *) *place = &all->pages[number / PAGE_NAMES];
	struct page *page = *place;
	return page ? page : install(place, calloc(1, sizeof *page), sizeof *page, bytes);
}

enum symjet_result sj_demangled_get(struct sj_demangled *demangled, uint32_t count, uint32_t number,
				    struct symjet_symbol *symbol, size_t *bytes)
{
	if (!sj_may_be_mangled(symbol->name))
		return SYMJET_OK;
	struct page *page = page_of(demangled, count, number, bytes);
	SJ_TRY_ALLOC(page);
	struct name *name = page->names[number % PAGE_NAMES];
	if (!name) {
		SJ_AUTO_FREE sj_bytes text = {0};
		SJ_TRY(sj_demangle(symbol->name, &text));
		size_t size = sizeof *name + text.count + 1;
		SJ_TRY_ALLOC(name = calloc(1, size));
		if ((name->length = (uint32_t)text.count))
			memcpy(name->text, text.at, text.count);
		name = install(&page->names[number % PAGE_NAMES], name, size, bytes);
	}
	if (name->length) {
		symbol->name = name->text;
		symbol->length = name->length;
	}
	return SYMJET_OK;
}
