#include "cli/pprof/naming.h"

#include "cli/pprof/edit.h"

enum {
	BATCH_ROWS = 1 << 16,
	// pprof skips a mapping that claims any of these.
	ANY_SYMBOLS = HAS_FUNCTIONS | HAS_FILES | HAS_LINE_NUMBERS,
};

enum need {
	NEEDS_NOTHING,
	NEEDS_NAME,
	NEEDS_LINES, // it has a name and no line, as an earlier run without DWARF leaves it
};

// What a mapping's locations have, once this run is done.
struct coverage {
	unsigned details; // that some location has
	bool is_changed, has_unnamed;
	uint32_t lineless_dso; // a DSO that gave a name without a line
};

struct namer {
	const struct pprof *profile;
	const struct options *options;
	struct labels *labels;
	struct naming_totals *totals;
	struct placing placing;
	struct pprof_edit edit;
	// These two are indexed by a location's `mapping`.
	bool *is_wanted;
	struct coverage *coverage;
	uint8_t *details; // of each location

	struct rows {
		size_t count;
		uint64_t addrs[BATCH_ROWS];
		uint32_t pids[BATCH_ROWS], flags[BATCH_ROWS], locations[BATCH_ROWS];
	} * rows;
	struct sj_map string_indexes; // by the address of a string in the batch's answers
	sj_bytes escaped;
};

static void namer_deinit(struct namer *namer)
{
	placing_deinit(&namer->placing);
	pprof_edit_deinit(&namer->edit);
	free(namer->is_wanted);
	free(namer->coverage);
	free(namer->details);
	free(namer->rows);
	sj_map_deinit(&namer->string_indexes);
	free(namer->escaped.at);
}

static enum need need_of(const struct namer *namer, const struct pprof_location *location)
{
	unsigned claimed =
		location->mapping ? namer->profile->mappings.at[location->mapping - 1].details : 0;
	if (namer->options->force || (!location->details && !(claimed & ANY_SYMBOLS)))
		return NEEDS_NAME;
	return namer->options->inlines && location->function &&
			       location->details == HAS_FUNCTIONS &&
			       !(claimed & (HAS_FILES | HAS_LINE_NUMBERS))
		       ? NEEDS_LINES
		       : NEEDS_NOTHING;
}

// Protocol buffers hold only valid UTF-8, and pprof prints names to terminals.
static enum symjet_result escape_text(struct namer *namer, const char *text,
				      struct sj_text *escaped)
{
	namer->escaped.count = 0;
	SJ_TRY_ALLOC(sj_append_escaped(&namer->escaped, text, SJ_ESCAPE_TEXT));
	*escaped = sj_text_of_bytes(&namer->escaped);
	return SYMJET_OK;
}

static enum symjet_result index_text(struct namer *namer, const char *text, uint32_t *index)
{
	if ((*index = (uint32_t)sj_map_get(&namer->string_indexes, (uintptr_t)text)) || !text)
		return SYMJET_OK;
	struct sj_text escaped;
	SJ_TRY(escape_text(namer, text, &escaped));
	SJ_TRY(pprof_edit_string(&namer->edit, escaped, index));
	SJ_TRY_ALLOC(sj_map_set(&namer->string_indexes, (uintptr_t)text, *index));
	return SYMJET_OK;
}

static const struct symjet_level *outermost(const struct symjet_answer *answer)
{
	return &answer->levels[answer->depth - 1];
}

static enum symjet_result has_name(struct namer *namer, const struct pprof_location *location,
				   const char *name, bool *has)
{
	const struct pprof *profile = namer->profile;
	const struct pprof_function *function = &profile->functions.at[location->function - 1];
	const uint32_t names[] = {function->name, function->system_name};
	struct sj_text ours;
	SJ_TRY(escape_text(namer, name, &ours));
	for (size_t i = 0; i < SJ_COUNT(names); i++) {
		struct sj_text theirs = profile->strings.at[names[i]];
		*has |= sj_text_length(theirs) == sj_text_length(ours) &&
			!memcmp(theirs.at, ours.at, sj_text_length(ours));
	}
	return SYMJET_OK;
}

static enum symjet_result set_lines(struct namer *namer, uint32_t index,
				    const struct symjet_answer *plain,
				    const struct symjet_answer *mangled)
{
	unsigned details = HAS_FUNCTIONS;
	for (uint32_t i = 0; i < plain->depth; i++) {
		const struct symjet_level *level = &plain->levels[i];
		struct pprof_function function = {0};
		SJ_TRY(index_text(namer, function_name(level), &function.name));
		SJ_TRY(index_text(namer, function_name(&mangled->levels[i]),
				  &function.system_name));
		SJ_TRY(index_text(namer, level->file, &function.file));
		SJ_TRY(pprof_edit_add_line(&namer->edit, index, function, level->line,
					   level->column));
		details |= function.file ? HAS_FILES : 0;
		details |= level->line ? HAS_LINE_NUMBERS | HAS_INLINE_FRAMES : 0;
	}
	namer->details[index] = (uint8_t)details;
	namer->coverage[namer->profile->locations.at[index].mapping].is_changed = true;
	return SYMJET_OK;
}

// Adds lines to a location that has only a name, provided that our lookup gives the same name.
static enum symjet_result improve(struct namer *namer, uint32_t index,
				  const struct symjet_answer *plain,
				  const struct symjet_answer *mangled)
{
	const struct pprof_location *location = &namer->profile->locations.at[index];
	bool agrees = false;
	if (plain->depth == 1 && !plain->levels->line)
		return SYMJET_OK;
	SJ_TRY(has_name(namer, location, outermost(plain)->function, &agrees));
	SJ_TRY(has_name(namer, location, function_name(outermost(mangled)), &agrees));
	namer->totals->improved += agrees;
	return agrees ? set_lines(namer, index, plain, mangled) : SYMJET_OK;
}

static enum symjet_result take_answer(struct namer *namer, uint32_t index,
				      const struct symjet_answer *plain,
				      const struct symjet_answer *mangled)
{
	const struct pprof_location *location = &namer->profile->locations.at[index];
	bool is_named = outermost(plain)->function;
	if (mangled->depth != plain->depth) // the file changed between the two lookups
		mangled = plain;
	if (is_named && !plain->levels->line)
		namer->coverage[location->mapping].lineless_dso = plain->frame.dso;
	if (need_of(namer, location) == NEEDS_LINES)
		return is_named ? improve(namer, index, plain, mangled) : SYMJET_OK;
	struct dso_labels *dso;
	SJ_TRY(labels_dso(namer->labels, plain->frame.dso, &dso));
	dso->line_queries += namer->options->inlines;
	if (is_named)
		return set_lines(namer, index, plain, mangled);
	dso->misses[symjet_frame_status(&plain->frame)]++;
	return SYMJET_OK;
}

static void release_answers(struct symjet_answers **answers)
{
	symjet_answers_destroy(*answers);
}

// A caller's address already lies within its call, so none is marked as a return address.
static enum symjet_result name_rows(struct namer *namer)
{
	struct rows *rows = namer->rows;
	struct symjet_engine *engine = namer->labels->engine;
	struct symjet_batch batch = {.size = sizeof batch,
				     .count = rows->count,
				     .addrs = rows->addrs,
				     .pids = rows->pids,
				     .flags = rows->flags};
	uint32_t wanted = namer->options->inlines ? 0 : SYMJET_NAMES_ONLY;
	SJ_AUTO(release_answers) struct symjet_answers *mangled = NULL;
	SJ_AUTO(release_answers) struct symjet_answers *demangled = NULL;
	SJ_TRY(symjet_symbolize(engine, &batch, wanted | SYMJET_MANGLED, &mangled));
	if (namer->options->demangle)
		SJ_TRY(symjet_symbolize(engine, &batch, wanted, &demangled));
	const struct symjet_answers *plain = demangled ? demangled : mangled;
	for (size_t i = 0; i < batch.count; i++)
		SJ_TRY(take_answer(namer, rows->locations[i], &plain->at[i], &mangled->at[i]));
	sj_map_clear(&namer->string_indexes);
	rows->count = 0;
	return SYMJET_OK;
}

static enum symjet_result ask(struct namer *namer, uint32_t index)
{
	const struct pprof_location *location = &namer->profile->locations.at[index];
	enum need need = need_of(namer, location);
	enum obstacle obstacle = placing_obstacle(&namer->placing, location);
	namer->totals->asked += need == NEEDS_NAME;
	namer->totals->kept += need != NEEDS_NAME;
	namer->totals->obstacles[obstacle] += need == NEEDS_NAME;
	if (!need || obstacle)
		return SYMJET_OK;
	struct rows *rows = namer->rows;
	uint32_t pid = namer->placing.placements[location->mapping].pid;
	rows->addrs[rows->count] = location->addr;
	rows->pids[rows->count] = pid;
	rows->flags[rows->count] = pid == SYMJET_KERNEL_PID ? SYMJET_ADDR_KERNEL : SYMJET_ADDR_USER;
	rows->locations[rows->count++] = index;
	return rows->count == BATCH_ROWS ? name_rows(namer) : SYMJET_OK;
}

static enum symjet_result name_round(struct namer *namer, unsigned round)
{
	const struct pprof *profile = namer->profile;
	const struct placement *placements = namer->placing.placements;
	bool wants_kernel = false;
	for (size_t i = 0; i <= profile->mappings.count; i++)
		wants_kernel |= namer->is_wanted[i] && placements[i].pid == SYMJET_KERNEL_PID &&
				placements[i].round == round;
	if (wants_kernel)
		SJ_TRY(placing_add_kernel(&namer->placing, round));
	for (uint32_t i = 0; i < profile->locations.count; i++)
		if (placements[profile->locations.at[i].mapping].round == round)
			SJ_TRY(ask(namer, i));
	return namer->rows->count ? name_rows(namer) : SYMJET_OK;
}

// A flag makes later runs, and pprof, pass over the mapping. So a mapping gets no flag until all
// its locations are named, and no flags for lines while a missing file may hold more lines.
static enum symjet_result flags_of(const struct namer *namer, const struct coverage *coverage,
				   unsigned *flags)
{
	struct symjet_line_info lines = {.size = sizeof lines};
	*flags = coverage->has_unnamed ? 0 : coverage->details;
	if (*flags & ~(unsigned)HAS_FUNCTIONS && coverage->lineless_dso && namer->options->inlines)
		SJ_TRY(symjet_dso_line_info(namer->labels->engine, coverage->lineless_dso, &lines));
	*flags &= lines.lacking_units ? HAS_FUNCTIONS : ~0U;
	return SYMJET_OK;
}

static enum symjet_result set_flags(struct namer *namer)
{
	const struct pprof *profile = namer->profile;
	for (size_t i = 0; i < profile->locations.count; i++) {
		struct coverage *coverage = &namer->coverage[profile->locations.at[i].mapping];
		coverage->details |= namer->details[i];
		coverage->has_unnamed |= !(namer->details[i] & HAS_FUNCTIONS);
	}
	for (size_t i = 0; i < profile->mappings.count; i++)
		if (namer->coverage[i + 1].is_changed)
			SJ_TRY(flags_of(namer, &namer->coverage[i + 1],
					&namer->edit.mapping_details[i]));
	return SYMJET_OK;
}

enum symjet_result name_profile(const struct pprof *profile, const struct options *options,
				uint32_t elf, struct labels *labels, struct naming_totals *totals,
				struct sj_wire_out *out)
{
	SJ_AUTO(namer_deinit)
	struct namer namer = {
		.profile = profile,
		.options = options,
		.labels = labels,
		.totals = totals,
		.is_wanted = calloc(profile->mappings.count + 1, sizeof(bool)),
		.coverage = calloc(profile->mappings.count + 1, sizeof(struct coverage)),
		.details = malloc(profile->locations.count + 1),
		.rows = calloc(1, sizeof(struct rows)),
	};
	SJ_TRY_ALLOC(namer.is_wanted && namer.coverage && namer.details && namer.rows);
	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct pprof_location *location = &profile->locations.at[i];
		namer.is_wanted[location->mapping] |= need_of(&namer, location) != NEEDS_NOTHING;
		namer.details[i] = (uint8_t)location->details;
	}
	SJ_TRY(pprof_edit_init(&namer.edit, profile));
	SJ_TRY(placing_init(&namer.placing, labels->engine, options, profile, elf,
			    namer.is_wanted));
	for (unsigned round = 0; round < namer.placing.rounds; round++)
		SJ_TRY(name_round(&namer, round));
	SJ_TRY(set_flags(&namer));
	return pprof_edit_write(&namer.edit, out);
}
