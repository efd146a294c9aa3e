#include "base/symbol.h"

#include <string.h>

#include "base/arithmetic.h"
#include "base/sort.h"
#include "base/text.h"

static uint32_t underscores(const struct sj_symbol *symbol)
{
	uint32_t count = 0;
	while (count < symbol->length && symbol->name[count] == '_')
		count++;
	return count;
}

// Linux names a system call __ABI_sys_NAME, and its variant for 32-bit programs
// [__ABI_]compat_sys_NAME. The padding before either has a prefix of its own.
static bool is_compat_call(const struct sj_symbol *symbol)
{
	struct sj_text name = {symbol->name, symbol->name + symbol->length};
	if (!sj_text_take(&name, "__pfx_"))
		sj_text_take(&name, "__cfi_");
	if (sj_text_take(&name, "__ia32_sys_") || sj_text_take(&name, "__x32_sys_") ||
	    sj_text_take(&name, "__s390_sys_"))
		return true;
	const char *abi_end =
		sj_text_take(&name, "__") ? memchr(name.at, '_', sj_text_length(name)) : NULL;
	if (abi_end)
		name.at = abi_end + 1;
	return sj_text_take(&name, "compat_sys_");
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
	const int rank = SJ_FLAGS_UP_TO(SJ_SYMBOL_SIZED);
	if ((a->flags & rank) != (b->flags & rank))
		return (b->flags & rank) - (a->flags & rank);
	int by_name = sj_symbol_compare_names(a, b);
	if (!by_name) // mostly so: one symbol, from both .symtab and .dynsym
		return 0;
	int by_abi = is_compat_call(a) - is_compat_call(b);
	if (by_abi)
		return by_abi;
	uint32_t left = underscores(a), right = underscores(b);
	return left != right ? SJ_ORDER(left, right) : by_name;
}

bool sj_symbol_is_named(const struct sj_symbol *symbol, const char *name)
{
	return symbol->length == strlen(name) && !memcmp(symbol->name, name, symbol->length);
}

static bool is_sorted(const sj_symbols *symbols)
{
	for (size_t i = 1; i < symbols->count; i++)
		if (symbols->at[i].start < symbols->at[i - 1].start)
			return false;
	return true;
}

bool sj_symbols_sort(sj_symbols *symbols)
{
	if (symbols->at && is_sorted(symbols))
		return true;
	SJ_AUTO_FREE uint32_t *order =
		sj_sorted_order(symbols->at, symbols->count, sizeof *symbols->at);
	sj_symbols sorted = {0};
	if (!order || !sj_large_reserve(&sorted, symbols->count + 1))
		return false;
	for (; sorted.count < symbols->count; sorted.count++)
		sorted.at[sorted.count] = symbols->at[order[sorted.count]];
	sj_large_free(symbols->at);
	*symbols = sorted;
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
