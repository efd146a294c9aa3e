#include "io/dwarf/folding.h"

#include "base/sort.h"
#include "io/demangle.h"
#include "io/dwarf/name_fit.h"

// A function that has no code in the DWARF. If a symbol has its name, it may have been folded into
// the code at that symbol.
struct twin {
	struct sj_function_name name;
	const struct sj_codeless *entry;
};

struct settling {
	const struct sj_folding *folding;
	struct sj_namer *namer;
	struct sj_scopes *scopes;
	struct sj_line_program *program;
	// These two are filled in when they are first needed.
	SJ_VEC(struct twin) twins;
	struct sj_map twin_of_text; // its index plus one
};

// All that starts at one address.
struct site {
	uint64_t addr;
	const uint32_t *parts; // their indexes
	size_t part_count;
	struct sj_sequence *sequences;
	size_t sequence_count;
	struct sj_symbol_name symbol; // without a text if none starts there
};

static void settling_deinit(struct settling *settling)
{
	free(settling->twins.at);
	sj_map_deinit(&settling->twin_of_text);
}

static const struct sj_string *text_of(const struct settling *settling, const struct sj_part *part)
{
	uint32_t text = part->name.text;
	return text ? settling->namer->draft->texts.list.at[text - 1] : NULL;
}

// Names the twins, and indexes them by name. Of two with one name, a discarded one wins: it once
// had code, so its entry tells what was inlined into it.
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

static enum symjet_result find_twin(struct settling *settling, struct site *site,
				    const struct twin **twin)
{
	const struct sj_string *text;
	if (!settling->twins.at)
		SJ_TRY(name_twins(settling));
	SJ_TRY(sj_find_name(&site->symbol, &settling->namer->draft->texts, &text));
	uint64_t place = text ? sj_map_get(&settling->twin_of_text, text->number + 1) : 0;
	*twin = place ? &settling->twins.at[place - 1] : NULL;
	return SYMJET_OK;
}

// Whether the part's function merely wraps the twin: it inlines the twin, and the twin was not
// discarded. A wrapper may have an alias with the name of what it wraps.
static enum symjet_result wraps(const struct settling *settling, const struct sj_part *part,
				const struct twin *twin, bool *does)
{
	const struct sj_scopes *scopes = settling->scopes;
	const struct sj_scope *first = &scopes->list.at[part->scope], *call = first;
	while (call < scopes->list.at + scopes->list.count && call->caller &&
	       call->name != twin->name.text)
		call++;
	*does = !twin->entry->was_discarded && call < scopes->list.at + scopes->list.count &&
		call->caller;
	return sj_effort_spend(settling->namer->effort, (uint64_t)(call - first));
}

// How many lines after a function's declaration a sequence begins, if it can be that function's.
static uint32_t distance_of(const struct sj_sequence *sequence, const struct sj_function_name *name)
{
	bool is_elsewhere =
		name->decl_file != SJ_UNKNOWN_FILE && sequence->first_file != name->decl_file;
	return is_elsewhere || sequence->first_line < name->decl_line
		       ? UINT32_MAX
		       : sequence->first_line - name->decl_line;
}

// If several sequences start at the site, empties all but the named function's own. If that one
// cannot be told from the others, empties them all.
static void choose_sequence(const struct site *site, const struct sj_function_name *name)
{
	if (site->sequence_count < 2)
		return;
	struct sj_sequence *first = site->sequences, *end = first + site->sequence_count,
			   *best = first;
	bool are_in_one_file = true;
	for (struct sj_sequence *at = first; at < end; at++) {
		best = distance_of(at, name) < distance_of(best, name) ? at : best;
		are_in_one_file &= at->first_file == first->first_file;
	}
	bool is_sure = name->decl_line && distance_of(best, name) != UINT32_MAX &&
		       (name->decl_file != SJ_UNKNOWN_FILE || are_in_one_file);
	for (struct sj_sequence *at = first; at < end; at++)
		at->end = at == best && is_sure ? at->end : at->start;
}

static enum symjet_result add_range(struct settling *settling, uint64_t start, uint64_t end,
				    uint32_t scope)
{
	SJ_TRY_ALLOC(sj_vec_push(&settling->scopes->ranges,
				 (struct sj_scope_range){start, end, scope, SJ_NO_PART}));
	return SYMJET_OK;
}

// Gives the part's code to the twin. lld keeps the lines of the function that it folds away, but
// not its inlined calls, so this is only for a twin that had none.
static enum symjet_result stand_in(struct settling *settling, const struct site *site,
				   const struct sj_part *part, const struct twin *twin)
{
	struct sj_scopes *scopes = settling->scopes;
	SJ_TRY_ALLOC(sj_vec_push(&scopes->list, (struct sj_scope){.name = twin->name.text}));
	choose_sequence(site, &twin->name);
	return add_range(settling, part->start, part->end, (uint32_t)scopes->list.count);
}

// Rust has no aliases. A #[no_mangle] function has no linkage name, so its symbol is the last part
// of its name.
static bool is_merged_rust(const struct settling *settling, const struct site *site,
			   const struct sj_part *part)
{
	const struct sj_string *name = text_of(settling, part);
	if (!name ||
	    sj_entry_number(&settling->namer->unit->root, SJ_AT_LANGUAGE) != DW_LANG_Rust ||
	    !sj_start_is_shared(settling->folding->shared, site->addr))
		return false;
	const char *colon = strrchr(name->text, ':');
	return !colon || strcmp(colon + 1, site->symbol.text) != 0;
}

// For a site whose symbol has the name of none of its functions.
static enum symjet_result settle_misfit(struct settling *settling, struct site *site,
					struct sj_part *part)
{
	const struct sj_folding *folding = settling->folding;
	const struct twin *twin;
	bool is_wrapper = false, has_rivals = site->sequence_count > 1;
	// An assembler describes each alias, with one line or none.
	for (size_t i = 0; i < site->part_count; i++)
		has_rivals |= settling->scopes->parts.at[site->parts[i]].name.decl_line !=
			      part->name.decl_line;
	SJ_TRY(find_twin(settling, site, &twin));
	if (twin && site->sequence_count > 1 && twin->entry->was_discarded &&
	    !twin->entry->has_calls)
		return stand_in(settling, site, part, twin);
	if (twin)
		SJ_TRY(wraps(settling, part, twin, &is_wrapper));
	// LLVM leaves no trace of a function that it has merged into another. But C++ and Rust have
	// no everyday way to give one function two mangled names.
	bool is_folded = has_rivals || (twin && !is_wrapper) ||
			 sj_may_be_mangled(site->symbol.text) ||
			 is_merged_rust(settling, site, part);
	if (!is_folded)
		SJ_TRY(folding->is_contested(folding->context, site->addr, &is_folded));
	part->counts = !is_folded;
	return is_folded ? add_range(settling, part->start, part->end, SJ_BLANK_SCOPE) : SYMJET_OK;
}

// With -gline-tables-only, clang describes a function only if something is inlined into it.
static enum symjet_result settle_bare_lines(struct settling *settling, const struct site *site)
{
	const struct sj_folding *folding = settling->folding;
	if (!site->sequence_count || !site->symbol.text ||
	    !sj_start_is_shared(folding->shared, site->addr))
		return SYMJET_OK;
	bool is_folded = site->sequence_count > 1;
	if (!is_folded)
		SJ_TRY(folding->is_contested(folding->context, site->addr, &is_folded));
	return is_folded ? add_range(settling, site->addr, site->sequences->end, SJ_BLANK_SCOPE)
			 : SYMJET_OK;
}

// Whether a part is a discarded function that gold has left over live code. At addresses that a
// discarded section could reach, a live function must start a sequence, or else start a symbol and
// lie within a sequence.
static bool is_discarded(const struct settling *settling, const struct site *site,
			 const struct sj_part *part)
{
	const struct sj_line_program *program = settling->program;
	if (site->addr >= program->discarded_end || site->sequence_count)
		return false;
	return !site->symbol.text || site->sequences == program->sequences.at ||
	       site->sequences[-1].end < part->end;
}

// Without a linkage name, a function's name seldom reads exactly as its symbol does. That matters
// only where another function could be meant.
static bool is_beyond_doubt(const struct settling *settling, const struct site *site,
			    const struct sj_part *part)
{
	const struct sj_string *name = text_of(settling, part);
	return site->part_count == 1 && site->sequence_count < 2 &&
	       sj_may_be_mangled(site->symbol.text) && !(name && sj_may_be_mangled(name->text)) &&
	       !sj_start_is_shared(settling->folding->shared, site->addr);
}

static enum symjet_result settle_site(struct settling *settling, struct site *site)
{
	struct sj_part *misfit = NULL;
	for (size_t i = 0; i < site->part_count; i++) {
		struct sj_part *part = &settling->scopes->parts.at[site->parts[i]];
		if (is_discarded(settling, site, part))
			continue;
		part->counts = !site->symbol.text || is_beyond_doubt(settling, site, part);
		if (!part->counts)
			SJ_TRY(sj_name_fits(&site->symbol, text_of(settling, part), &part->counts));
		if (part->counts) {
			choose_sequence(site, &part->name);
			return SYMJET_OK;
		}
		misfit = misfit ? misfit : part;
	}
	return misfit ? settle_misfit(settling, site, misfit) : settle_bare_lines(settling, site);
}

static enum symjet_result settle_sites(struct settling *settling, const uint32_t *order)
{
	const struct sj_part *parts = settling->scopes->parts.at;
	const uint32_t *last_part = order + settling->scopes->parts.count;
	struct sj_sequence *sequence = settling->program->sequences.at,
			   *last_sequence = sequence + settling->program->sequences.count;
	const struct sj_symbol_finder *symbols = &settling->folding->symbols;
	while (order < last_part || sequence < last_sequence) {
		struct site site = {
			.addr = SJ_MIN(order < last_part ? parts[*order].start : UINT64_MAX,
				       sequence < last_sequence ? sequence->start : UINT64_MAX),
			.parts = order,
			.sequences = sequence};
		for (; order < last_part && parts[*order].start == site.addr; order++)
			site.part_count++;
		for (; sequence < last_sequence && sequence->start == site.addr; sequence++)
			site.sequence_count++;
		site.symbol.text = symbols->starting_at(symbols->context, site.addr);
		enum symjet_result result = settle_site(settling, &site);
		sj_symbol_name_deinit(&site.symbol);
		SJ_TRY(result);
	}
	return SYMJET_OK;
}

enum symjet_result sj_settle_folds(const struct sj_folding *folding, struct sj_namer *namer,
				   struct sj_scopes *scopes, struct sj_line_program *program)
{
	SJ_AUTO(settling_deinit)
	struct settling settling = {
		.folding = folding, .namer = namer, .scopes = scopes, .program = program};
	SJ_AUTO_FREE uint32_t *order =
		sj_sorted_order(scopes->parts.at, scopes->parts.count, sizeof *scopes->parts.at);
	SJ_TRY_ALLOC(order && sj_vec_reserve(&program->sequences, 1));
	SJ_TRY(settle_sites(&settling, order));
	SJ_EACH (range, &scopes->ranges)
		if (range->part != SJ_NO_PART && !scopes->parts.at[range->part].counts)
			range->end = range->start;
	return SYMJET_OK;
}
