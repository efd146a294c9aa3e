#include "base/symbol.h"

#include <string.h>

#include "base/sort.h"

static uint32_t underscores(const struct sj_symbol *symbol)
{
	uint32_t count = 0;
	while (count < symbol->length && symbol->name[count] == '_')
		count++;
	return count;
}

int sj_symbol_compare_names(const void *a, const void *b)
{
	const struct sj_symbol *left = a, *right = b;
	if (left->length != right->length)
		return left->length > right->length ? -1 : 1;
	return memcmp(left->name, right->name, left->length);
}

int sj_symbol_compare_aliases(const struct sj_symbol *a, const struct sj_symbol *b)
{
	const int rank = 2 * SJ_SYMBOL_SIZED - 1;
	if ((a->flags & rank) != (b->flags & rank))
		return (b->flags & rank) - (a->flags & rank);
	uint32_t left = underscores(a), right = underscores(b);
	return left != right ? SJ_ORDER(left, right) : sj_symbol_compare_names(a, b);
}

bool sj_symbol_is_named(const struct sj_symbol *symbol, const char *name)
{
	return symbol->length == strlen(name) && !memcmp(symbol->name, name, symbol->length);
}

bool sj_symbols_sort(sj_symbols *symbols)
{
	SJ_AUTO_FREE uint32_t *order =
		sj_sorted_order(symbols->at, symbols->count, sizeof *symbols->at);
	struct sj_symbol *sorted =
		order ? reallocarray(NULL, symbols->count + 1, sizeof *sorted) : NULL;
	if (!sorted)
		return false;
	for (size_t i = 0; i < symbols->count; i++)
		sorted[i] = symbols->at[order[i]];
	free(symbols->at);
	symbols->at = sorted;
	symbols->capacity = symbols->count + 1;
	return true;
}

size_t sj_symbols_from(const sj_symbols *symbols, uint64_t addr)
{
	size_t low = 0, high = symbols->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (symbols->at[middle].start < addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
