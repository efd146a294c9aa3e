#include "io/dwarf/name_fit.h"

#include "io/demangle.h"

// Compilers add .cold, .isra.0 and the like to the symbols of copies and parts.
static size_t stem_length(const char *symbol)
{
	return strcspn(symbol, ".@");
}

// Whether the symbol is `name`, perhaps with such a suffix. The symbol cannot just be cut at its
// first dot, because Go's names have dots of their own.
static bool is_copy_of(const char *symbol, const struct sj_string *name)
{
	return !strncmp(symbol, name->text, name->length) && !stem_length(symbol + name->length);
}

// The variants of a constructor or destructor differ in the digit after a C or a D.
static bool may_be_variant_of(const char *symbol, const struct sj_string *name)
{
	size_t at = 0;
	while (at < name->length && symbol[at] == name->text[at])
		at++;
	return at && at < name->length && symbol[at] && strchr("CD", symbol[at - 1]) &&
	       !strncmp(symbol + at + 1, name->text + at + 1, name->length - at - 1);
}

static enum symjet_result read_symbol(struct sj_symbol_name *symbol)
{
	if (symbol->is_read)
		return SYMJET_OK;
	SJ_AUTO_FREE char *stem = strndup(symbol->text, stem_length(symbol->text));
	SJ_TRY_ALLOC(stem && sj_vec_reserve(&symbol->readable, 1));
	SJ_TRY(sj_demangle(stem, &symbol->readable));
	symbol->is_read = true;
	return SYMJET_OK;
}

static bool is_read_as(const struct sj_symbol_name *symbol, const char *text, size_t length)
{
	return symbol->readable.count == length &&
	       (!length || !memcmp(symbol->readable.at, text, length));
}

enum symjet_result sj_name_fits(struct sj_symbol_name *symbol, const struct sj_string *name,
				bool *fits)
{
	*fits = name && is_copy_of(symbol->text, name);
	if (*fits || !name || !sj_may_be_mangled(symbol->text))
		return SYMJET_OK;
	bool is_mangled = sj_may_be_mangled(name->text);
	if (is_mangled && !may_be_variant_of(symbol->text, name))
		return SYMJET_OK;
	SJ_AUTO_FREE sj_bytes readable = {0};
	SJ_TRY(read_symbol(symbol));
	if (is_mangled)
		SJ_TRY(sj_demangle(name->text, &readable));
	*fits = is_mangled ? is_read_as(symbol, readable.at, readable.count)
			   : is_read_as(symbol, name->text, name->length);
	return SYMJET_OK;
}

enum symjet_result sj_find_name(struct sj_symbol_name *symbol, const struct sj_strings *names,
				const struct sj_string **name)
{
	*name = sj_strings_find(names, symbol->text, stem_length(symbol->text));
	if (*name || !sj_may_be_mangled(symbol->text))
		return SYMJET_OK;
	SJ_TRY(read_symbol(symbol));
	*name = symbol->readable.count
			? sj_strings_find(names, symbol->readable.at, symbol->readable.count)
			: NULL;
	return SYMJET_OK;
}
