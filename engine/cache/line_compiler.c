#include "engine/cache/line_compiler.h"

#include "engine/cache/line_binding.h"
#include "engine/sync/threads.h"
#include "io/demangle.h"

enum state {
	ABSENT,
	WANTED,
	COMPILING,
	DONE,
};

// Some 10 ms of work.
enum {
	UNITS_PER_TURN = 64
};

struct compiler {
	struct sj_line_set *set;
	struct sj_object *object;
	const uint32_t *next, *end;    // the units to take; without them, any that are wanted
	bool is_reading;               // so the source stays open
	struct sj_line_source *source; // NULL if it could not be opened again
	struct sj_line_reader reader;
};

static void compiler_deinit(struct compiler *compiler)
{
	struct sj_line_set *set = compiler->set;
	sj_line_draft_deinit(&compiler->reader.draft);
	if (!compiler->is_reading)
		return;
	const struct sj_line_source *source = compiler->source;
	if (compiler->reader.scratch)
		source->type->free_scratch(compiler->reader.scratch);
	size_t bytes = source ? source->type->bytes(source) : 0;
	SJ_LOCKED(&set->lock);
	set->readers--;
	set->source_bytes = SJ_MAX(set->source_bytes, bytes);
	sj_line_set_recount(set);
}

void sj_lines_tidy(struct sj_line_set *set)
{
	SJ_AUTO(sj_line_source_close) struct sj_line_source *closing = NULL;
	SJ_LOCKED(&set->lock);
	if (!set->source || set->readers)
		return;
	if (set->done == set->directory.unit_count ||
	    (set->source->keeps_descriptors && !set->wanted.count &&
	     set->build->cache->open_sources > set->build->cache->most_open_sources)) {
		closing = sj_line_set_take_source(set);
		sj_line_set_recount(set);
	}
}

// `*source` stays NULL if the files are no longer those that the directory was made from.
static enum symjet_result open_again(const struct compiler *compiler,
				     struct sj_line_source **source)
{
	const struct sj_line_set *set = compiler->set;
	SJ_AUTO(sj_line_files_deinit) struct sj_line_files files = {0};
	SJ_TRY(compiler->object->type->find_lines(compiler->object, sj_build_table(set->build),
						  &files));
	const char *path;
	enum symjet_result result = sj_line_files_identity(&files) == set->identity
					    ? sj_line_files_open(&files, source, &path)
					    : SYMJET_OK;
	if (*source && (*source)->unit_count != set->directory.unit_count)
		sj_line_source_close(source);
	if (!*source && files.found.deferral) {
		SJ_LOCKED(&set->build->cache->lock);
		sj_lines_defer(compiler->set);
	}
	return sj_is_passing(result) ? result : SYMJET_OK;
}

static enum symjet_result begin_reading(struct compiler *compiler)
{
	struct sj_line_set *set = compiler->set;
	SJ_LOCKED(&set->lock);
	while (set->is_reopening)
		sj_errands_wait(&set->changed, &set->lock);
	if (!set->source) {
		struct sj_line_source *source = NULL;
		set->is_reopening = true;
		pthread_mutex_unlock(&set->lock);
		enum symjet_result result = open_again(compiler, &source);
		pthread_mutex_lock(&set->lock);
		set->is_reopening = false;
		pthread_cond_broadcast(&set->changed);
		SJ_TRY(result);
		if (source)
			sj_line_set_use_source(set, source);
	}
	set->readers++;
	compiler->is_reading = true;
	compiler->source = set->source;
	return SYMJET_OK;
}

// DWARF is read only once the build has all its symbols.
static const char *starting_at(const void *build, uint64_t addr)
{
	const struct sj_table *table = sj_build_table(build);
	struct sj_hit hit;
	struct symjet_symbol symbol;
	return table && sj_table_find(table, addr, &hit) && hit.symbol_start == addr &&
			       sj_table_symbol(table, hit.symbol, &symbol)
		       ? symbol.name
		       : NULL;
}

// Units share one copy of each string. With this the table is the set's.
static enum symjet_result intern_texts(struct sj_line_set *set, const struct sj_line_draft *draft,
				       struct sj_line_table *table)
{
	struct sj_line_text *text = table->texts;
	uint32_t mangled = 0;
	SJ_LOCKED(&set->lock);
	sj_strings_prefetch(&set->strings, &draft->texts);
	SJ_EACH (own, &draft->texts.list) {
		const struct sj_string *shared = sj_strings_adopt(&set->strings, *own);
		SJ_TRY_ALLOC(shared);
		*++text = (struct sj_line_text){shared->text, shared->length,
						sj_may_be_mangled(shared->text) ? ++mangled : 0};
	}
	SJ_TRY_ALLOC(sj_vec_push(&set->made, table));
	return SYMJET_OK;
}

static enum symjet_result make_table(struct compiler *compiler, uint32_t unit,
				     const struct sj_line_table **out)
{
	struct sj_line_set *set = compiler->set;
	struct sj_line_source *source = compiler->source;
	if (!source)
		return sj_fail(SYMJET_NOT_FOUND, "%s: gone or changed since it was first read",
			       set->path);
	struct sj_line_draft *draft = &compiler->reader.draft;
	sj_line_draft_clear(draft);
	SJ_TRY(source->type->read_unit(source, unit,
				       (struct sj_symbol_finder){starting_at, set->build},
				       &compiler->reader));
	size_t mangled = 0;
	SJ_EACH (text, &draft->texts.list)
		mangled += sj_may_be_mangled((*text)->text);
	SJ_AUTO_FREE struct sj_line_table *table = NULL;
	SJ_TRY(sj_line_table_create(draft, &set->directory, unit, mangled, &table));
	SJ_TRY(intern_texts(set, draft, table));
	*out = SJ_TAKE(table);
	return SYMJET_OK;
}

// Keeps the problem of the first unit that has one, so the order of compiling does not matter.
static enum symjet_result note_problem(struct sj_line_set *set, uint32_t unit,
				       enum symjet_result result)
{
	if (!set->problem || unit + 1 < set->problem_unit) {
		char *problem = strndup(symjet_last_error(), SJ_PROBLEM_MAX - 1);
		SJ_TRY_ALLOC(problem);
		free(set->problem);
		set->problem = problem;
		set->problem_unit = unit + 1;
	}
	++*(result == SYMJET_NOT_FOUND ? &set->lacking : &set->damaged);
	return SYMJET_OK;
}

static enum symjet_result compile_unit(struct compiler *compiler, uint32_t unit)
{
	struct sj_line_set *set = compiler->set;
	const struct sj_line_table *table = &sj_empty_line_table;
	enum symjet_result result = make_table(compiler, unit, &table);
	SJ_LOCKED(&set->lock);
	if (result != SYMJET_OK && !sj_is_passing(result))
		result = note_problem(set, unit, result);
	set->states[unit] = result ? ABSENT : DONE;
	pthread_cond_broadcast(&set->changed);
	SJ_TRY(result);
	atomic_store_explicit(&set->tables[unit], table, memory_order_release);
	set->table_bytes += table->bytes;
	set->done++;
	set->build->cache->compiled_units++;
	return SYMJET_OK;
}

static void drop_taken(struct sj_line_set *set)
{
	while (set->wanted.count && set->states[set->wanted.at[set->wanted.count - 1]] != WANTED)
		set->wanted.count--;
}

// Callers go through their units from the first, and background threads from the last.
static bool take_unit(struct compiler *compiler, uint32_t *unit)
{
	struct sj_line_set *set = compiler->set;
	SJ_LOCKED(&set->lock);
	while (compiler->next != compiler->end && set->states[*compiler->next] > WANTED)
		compiler->next++;
	drop_taken(set);
	if (compiler->next ? compiler->next == compiler->end : !set->wanted.count)
		return false;
	*unit = compiler->next ? *compiler->next++ : set->wanted.at[set->wanted.count - 1];
	set->states[*unit] = COMPILING;
	drop_taken(set);
	return true;
}

static enum symjet_result take_turn(void *context)
{
	struct compiler *compiler = context;
	uint32_t unit;
	for (size_t i = 0; i < UNITS_PER_TURN && take_unit(compiler, &unit); i++)
		SJ_TRY(compile_unit(compiler, unit));
	return SYMJET_OK;
}

// Finding the files again may take as long as `supply` does, and so takes no turn.
static enum symjet_result compile_some(struct compiler *compiler)
{
	if (!compiler->is_reading)
		SJ_TRY(begin_reading(compiler));
	return sj_turnstile_run(&compiler->object->cache->building, take_turn, compiler);
}

// False if one has become absent again.
static bool await(struct sj_line_set *set, const sj_units *units)
{
	SJ_LOCKED(&set->lock);
	SJ_EACH (unit, units) {
		while (set->states[*unit] == COMPILING)
			pthread_cond_wait(&set->changed, &set->lock);
		if (set->states[*unit] != DONE)
			return false;
	}
	return true;
}

enum symjet_result sj_lines_compile(struct sj_line_set *set, struct sj_object *object,
				    const sj_units *units)
{
	SJ_AUTO(compiler_deinit) struct compiler compiler = {.set = set, .object = object};
	while (!await(set, units)) {
		compiler.next = units->at;
		compiler.end = units->at + units->count;
		while (compiler.next != compiler.end)
			SJ_TRY(compile_some(&compiler));
	}
	return SYMJET_OK;
}

enum symjet_result sj_lines_compile_some(struct sj_line_set *set, struct sj_object *object)
{
	SJ_AUTO(compiler_deinit) struct compiler compiler = {.set = set, .object = object};
	return compile_some(&compiler);
}

enum symjet_result sj_lines_want(struct sj_line_set *set, const sj_units *units, size_t own,
				 bool *is_worth_help)
{
	SJ_LOCKED(&set->lock);
	drop_taken(set);
	SJ_TRY_ALLOC(sj_vec_reserve(&set->wanted, units->count));
	SJ_EACH (unit, units)
		if (set->states[*unit] == ABSENT)
			set->states[set->wanted.at[set->wanted.count++] = *unit] = WANTED;
	*is_worth_help = set->wanted.count > own;
	return SYMJET_OK;
}

bool sj_lines_are_wanted(struct sj_line_set *set)
{
	SJ_LOCKED(&set->lock);
	drop_taken(set);
	return set->wanted.count;
}
