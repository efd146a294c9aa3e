#include "io/dwarf/folding.h"

#include <stdio.h>

#include "base/sort.h"
#include "io/demangle.h"

// How well a function's name fits a symbol.
enum fit {
	UNFIT,
	LIKELY, // as far as a name without parameters can tell
	EXACT,
};

struct twin {
	struct sj_function_name name;
	const struct sj_codeless *entry;
};

struct settling {
	const struct sj_folding *folding;
	struct sj_namer *namer;
	struct sj_scopes *scopes;
	struct sj_line_program *program;
	// The functions without code, once they are needed.
	SJ_VEC(struct twin) twins;
	struct sj_map twin_of_text; // its index plus one
};

static void settling_deinit(struct settling *settling)
{
	free(settling->twins.at);
	sj_map_deinit(&settling->twin_of_text);
}

// Compilers add .cold, .isra.0 and the like to the symbols of copies. A name of Go has dots too.
static bool is_copy_of(const char *symbol, const struct sj_string *name)
{
	return !strncmp(symbol, name->text, name->length) &&
	       (!symbol[name->length] || symbol[name->length] == '.' ||
		symbol[name->length] == '@');
}

// The variants of a constructor or destructor differ in the digit after a C or a D.
static bool is_variant_of(const char *symbol, const struct sj_string *name)
{
	size_t at = 0;
	while (at < name->length && symbol[at] == name->text[at])
		at++;
	return at && at < name->length && symbol[at] && strchr("CD", symbol[at - 1]) &&
	       !strncmp(symbol + at + 1, name->text + at + 1, name->length - at - 1);
}

// A mangled name has each identifier after its length. Operators are spelled otherwise.
static bool mentions(const char *symbol, struct sj_text bare)
{
	if (sj_text_take(&bare, "operator"))
		return true;
	sj_text_take(&bare, "~");
	const char *arguments = memchr(bare.at, '<', sj_text_length(bare));
	int length = (int)((arguments ? arguments : bare.end) - bare.at);
	char part[256];
	snprintf(part, sizeof part, "%d%.*s", length, length, bare.at);
	return strstr(symbol, part);
}

static enum fit fit_of(const struct settling *settling, const struct sj_function_name *name,
		       const char *symbol)
{
	if (!name->text)
		return UNFIT;
	const struct sj_string *text = settling->namer->draft->texts.list.at[name->text - 1];
	if (is_copy_of(symbol, text))
		return EXACT;
	if (!sj_starts_with(symbol, "_Z"))
		return UNFIT;
	if (sj_may_be_mangled(text->text))
		return is_variant_of(symbol, text) ? LIKELY : UNFIT;
	return sj_text_length(name->bare) && mentions(symbol, name->bare) ? LIKELY : UNFIT;
}

// Of two with one name, the one that had code tells what was inlined into it.
static enum symjet_result name_twins(struct settling *settling)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&settling->twins, settling->scopes->codeless.count));
	SJ_EACH (entry, &settling->scopes->codeless) {
		struct twin *twin = &settling->twins.at[settling->twins.count++];
		twin->entry = entry;
		SJ_TRY(sj_name_function(settling->namer, entry->offset, &twin->name));
		if (entry->was_discarded || !sj_map_get(&settling->twin_of_text, twin->name.text))
			SJ_TRY_ALLOC(sj_map_set(&settling->twin_of_text, twin->name.text,
						settling->twins.count));
	}
	return SYMJET_OK;
}

// The function without code that a symbol names; else NULL.
static enum symjet_result find_twin(struct settling *settling, const char *symbol,
				    const struct twin **found)
{
	if (!settling->twins.at)
		SJ_TRY(name_twins(settling));
	const struct sj_string *text =
		sj_strings_find(&settling->namer->draft->texts, symbol, strcspn(symbol, ".@"));
	uint64_t place = text ? sj_map_get(&settling->twin_of_text, text->number + 1) : 0;
	*found = place ? &settling->twins.at[place - 1] : NULL;
	if (*found || !sj_starts_with(symbol, "_Z"))
		return SYMJET_OK;
	// gcc gives a static C++ function no linkage name.
	SJ_TRY(sj_dwarf_spend(settling->namer->effort, settling->twins.count));
	SJ_EACH (twin, &settling->twins)
		if (sj_text_length(twin->name.bare) &&
		    !sj_starts_with(twin->name.bare.at, "operator") &&
		    fit_of(settling, &twin->name, symbol))
			*found = twin;
	return SYMJET_OK;
}

static size_t count_sequences(const struct sj_line_program *program, uint64_t start)
{
	return sj_sequences_from(program, start + 1) - sj_sequences_from(program, start);
}

// A function's first row is at its declaration, or a little after. The others are emptied.
static void choose_sequence(struct sj_line_program *program, const struct sj_function *function)
{
	size_t count = count_sequences(program, function->start);
	if (count < 2)
		return;
	struct sj_sequence *first = &program->sequences
					     .at[sj_sequences_from(program, function->start)],
			   *best = first;
	uint32_t line = function->name.decl_line;
	for (struct sj_sequence *at = first; at < first + count; at++)
		if (at->first_line - line < best->first_line - line)
			best = at;
	// Without a line to go by, any could be another function's.
	for (struct sj_sequence *at = first; at < first + count; at++)
		at->end = at == best && line ? at->end : at->start;
}

static bool inlines(const struct sj_scopes *scopes, const struct sj_function *function,
		    uint32_t name)
{
	const struct sj_scope *own = &scopes->list.at[function->scope - 1];
	for (const struct sj_scope *call = own + 1;
	     call < scopes->list.at + scopes->list.count && call->function == own->function; call++)
		if (call->name == name)
			return true;
	return false;
}

// LLVM leaves no trace of a function that it has merged into another. But C++ and Rust have no
// everyday way to give one function two mangled names.
static bool are_both_mangled(const struct settling *settling, const struct sj_function *function,
			     const char *symbol)
{
	uint32_t name = function->name.text;
	return name && sj_may_be_mangled(symbol) &&
	       sj_may_be_mangled(settling->namer->draft->texts.list.at[name - 1]->text);
}

// For the one function of this unit at its address, whose symbol has another name.
static enum symjet_result judge_misfit(struct settling *settling, struct sj_function *function,
				       const char *symbol)
{
	const struct sj_folding *folding = settling->folding;
	const struct twin *twin;
	SJ_TRY(find_twin(settling, symbol, &twin));
	// A wrapper may have an alias with the name of what it wraps.
	if (twin && !twin->entry->was_discarded &&
	    inlines(settling->scopes, function, twin->name.text))
		twin = NULL;
	bool has_more_lines = count_sequences(settling->program, function->start) > 1,
	     is_folded = has_more_lines || twin || are_both_mangled(settling, function, symbol);
	// lld keeps the lines of the function that it folds away, but not its inlined calls.
	if (has_more_lines && twin && twin->entry->was_discarded && !twin->entry->has_calls) {
		function->verdict = SJ_FUNCTION_RENAMED;
		function->name = twin->name;
		settling->scopes->list.at[function->scope - 1].name = twin->name.text;
		return SYMJET_OK;
	}
	if (!is_folded)
		SJ_TRY(folding->is_contested(folding->context, function->start, &is_folded));
	function->verdict = is_folded ? SJ_FUNCTION_BLANK : SJ_FUNCTION_KEPT;
	return SYMJET_OK;
}

// For the functions that start at one address, given by their indexes.
static enum symjet_result settle_group(struct settling *settling, const uint32_t *group,
				       size_t count)
{
	struct sj_function *functions = settling->scopes->functions.at, *best = &functions[*group];
	const struct sj_symbol_finder *symbols = &settling->folding->symbols;
	const char *symbol = symbols->name_at(symbols->context, best->start);
	enum fit best_fit = UNFIT;
	bool is_tie = false;
	for (size_t i = 0; i < count; i++) {
		struct sj_function *function = &functions[group[i]];
		enum fit fit = symbol ? fit_of(settling, &function->name, symbol) : EXACT;
		function->verdict = SJ_FUNCTION_DROPPED;
		is_tie = fit > best_fit
				 ? false
				 : is_tie || (fit == best_fit &&
					      function->name.decl_line != best->name.decl_line);
		best = fit > best_fit ? function : best;
		best_fit = SJ_MAX(fit, best_fit);
	}
	best->verdict = is_tie && best_fit != EXACT ? SJ_FUNCTION_BLANK : SJ_FUNCTION_KEPT;
	if (!best_fit && !is_tie)
		SJ_TRY(judge_misfit(settling, best, symbol));
	choose_sequence(settling->program, best);
	return SYMJET_OK;
}

enum symjet_result sj_settle_folds(const struct sj_folding *folding, struct sj_namer *namer,
				   struct sj_scopes *scopes, struct sj_line_program *program)
{
	SJ_AUTO(settling_deinit)
	struct settling settling = {
		.folding = folding, .namer = namer, .scopes = scopes, .program = program};
	const struct sj_function *functions = scopes->functions.at;
	size_t count = scopes->functions.count;
	SJ_AUTO_FREE uint32_t *order = sj_sorted_order(functions, count, sizeof *functions);
	SJ_TRY_ALLOC(order);
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count && functions[order[end]].start == functions[order[first]].start)
			end++;
		SJ_TRY(settle_group(&settling, order + first, end - first));
	}
	return SYMJET_OK;
}
