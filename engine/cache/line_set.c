#include "engine/cache/line_set.h"

#include <stdio.h>

#include "engine/sync/threads.h"
#include "io/demangle.h"

void sj_line_set_use_source(struct sj_line_set *set, struct sj_line_source *source)
{
	set->source = source;
	set->build->cache->open_sources += source->keeps_descriptors;
}

struct sj_line_source *sj_line_set_take_source(struct sj_line_set *set)
{
	if (set->source)
		set->build->cache->open_sources -= set->source->keeps_descriptors;
	set->source_bytes = 0;
	return SJ_TAKE(set->source);
}

static void destroy(struct sj_line_set **pointer)
{
	struct sj_line_set *set = *pointer;
	if (!set)
		return;
	SJ_EACH (table, &set->made)
		free(*table);
	free(set->made.at);
	free(set->spots);
	sj_line_directory_deinit(&set->directory);
	sj_strings_deinit(&set->strings);
	sj_map_deinit(&set->demangled);
	free(set->tables);
	free(set->states);
	free(set->wanted.at);
	free(set->path);
	free(set->problem);
	free(set);
}

static void count_bytes(struct sj_line_set *set, size_t bytes)
{
	struct sj_budget *budget = &set->build->cache->budget;
	budget->bytes += bytes - set->bytes;
	budget->line_bytes += bytes - set->bytes;
	set->bytes = bytes;
}

void sj_line_set_recount(struct sj_line_set *set)
{
	const struct sj_strings *strings = &set->strings;
	size_t entries = strings->set.map.capacity + set->demangled.capacity;
	count_bytes(set, sizeof *set + set->directory.bytes + set->table_bytes + set->source_bytes +
				 set->directory.unit_count * (sizeof *set->tables + 1) +
				 strings->arena.bytes + strings->list.capacity * sizeof(void *) +
				 entries * sizeof(struct sj_map_entry));
}

static enum symjet_result fill(struct sj_line_set *set, const struct sj_line_source *source)
{
	set->kind = source->type->kind;
	set->has_links = source->has_links;
	set->source_bytes = source->type->bytes(source);
	SJ_TRY(sj_line_directory_init(&set->directory, &source->stretches, source->unit_count,
				      source->unit_shift));
	SJ_TRY_ALLOC(set->tables = calloc(source->unit_count + (size_t)1, sizeof *set->tables));
	SJ_TRY_ALLOC(set->states = calloc(source->unit_count + (size_t)1, 1));
	return SYMJET_OK;
}

// A debug file that is not there is no problem, but one that is refused is.
static const char *problem_of(const struct sj_line_files *files)
{
	const struct sj_found *found = &files->found;
	return found->status == SYMJET_NO_FILE ? "" : found->problem;
}

enum symjet_result sj_line_set_create(struct sj_build *build, const struct sj_line_files *files,
				      struct sj_line_set **out)
{
	SJ_AUTO(destroy) struct sj_line_set *set = malloc(sizeof *set);
	SJ_TRY_ALLOC(set);
	*set = (struct sj_line_set){.build = build,
				    .identity = sj_line_files_identity(files),
				    .site = sj_line_files_site(files),
				    .lacks_alt = files->lacks_alt,
				    .lock = PTHREAD_MUTEX_INITIALIZER,
				    .changed = PTHREAD_COND_INITIALIZER};
	SJ_AUTO(sj_line_source_close) struct sj_line_source *source = NULL;
	const char *path = "";
	enum symjet_result result = sj_line_files_open(files, &source, &path);
	if (sj_is_passing(result))
		return result;
	const char *problem = result   ? symjet_last_error()
			      : source ? source->problem
				       : problem_of(files);
	SJ_TRY_ALLOC(!*problem || (set->problem = strndup(problem, SJ_PROBLEM_MAX - 1)));
	SJ_TRY_ALLOC(set->path = strdup(source ? path : ""));
	if (source) {
		SJ_TRY(fill(set, source));
		sj_line_set_use_source(set, SJ_TAKE(source));
	}
	sj_line_set_recount(set);
	*out = SJ_TAKE(set);
	return SYMJET_OK;
}

static void release_garbage(struct sj_garbage *garbage)
{
	struct sj_line_set *set = SJ_CONTAINER(garbage, struct sj_line_set, garbage);
	destroy(&set);
}

void sj_line_set_discard(struct sj_line_set *set)
{
	struct symjet_cache *cache = set->build->cache;
	size_t bytes = set->bytes;
	count_bytes(set, 0);
	// Readers never see the source, and its descriptors should not wait for them.
	struct sj_line_source *source = sj_line_set_take_source(set);
	sj_line_source_close(&source);
	set->garbage.release = release_garbage;
	sj_rcu_defer(&cache->reclaimer, &set->garbage, bytes);
}

enum symjet_result sj_line_set_place_symbols(struct sj_line_set *set)
{
	const struct sj_table *symbols = sj_build_table(set->build);
	if (!symbols || !set->directory.count || set->spots)
		return SYMJET_OK;
	SJ_LOCKED(&set->lock);
	if (set->spots)
		return SYMJET_OK;
	struct sj_symbol_spot *spots = sj_line_directory_spots(&set->directory, symbols);
	SJ_TRY_ALLOC(spots);
	set->spots = spots;
	set->table_bytes += symbols->range_count * sizeof *set->spots;
	sj_line_set_recount(set);
	return SYMJET_OK;
}

bool sj_line_set_lacks(struct sj_line_set *set)
{
	SJ_LOCKED(&set->lock);
	return !set->kind || set->problem || set->lacks_alt;
}

void sj_line_set_describe(struct sj_line_set *set, struct symjet_line_info *info)
{
	SJ_LOCKED(&set->lock);
	info->source = set->kind;
	info->units = set->directory.unit_count;
	info->compiled_units = set->done;
	info->damaged_units = set->damaged;
	info->lacking_units = set->lacking;
	snprintf(info->path, sizeof info->path, "%s", set->path);
	snprintf(info->problem, sizeof info->problem, "%s", set->problem ? set->problem : "");
}

// Many units inline one function, and its name is demangled once.
static enum symjet_result find_readable(struct sj_line_set *set, const struct sj_string *mangled,
					const struct sj_string **readable)
{
	pthread_mutex_lock(&set->lock);
	uint64_t known = sj_map_get(&set->demangled, mangled->number);
	*readable = known ? set->strings.list.at[known - 1] : NULL;
	pthread_mutex_unlock(&set->lock);
	if (known)
		return SYMJET_OK;
	SJ_AUTO_FREE sj_bytes text = {0};
	SJ_TRY(sj_demangle(mangled->text, &text));
	SJ_LOCKED(&set->lock);
	*readable = text.count ? sj_strings_intern(&set->strings, text.at, text.count) : mangled;
	SJ_TRY_ALLOC(*readable && sj_map_set(&set->demangled, mangled->number,
					     (*readable)->number + (uint64_t)1));
	sj_line_set_recount(set);
	return SYMJET_OK;
}

enum symjet_result sj_line_set_demangle(struct sj_line_set *set, const struct sj_line_table *table,
					struct sj_line_text *text)
{
	_Atomic(const struct sj_string *) *place = &table->demangled[text->mangled - 1];
	const struct sj_string *readable = atomic_load_explicit(place, memory_order_acquire);
	if (!readable) {
		SJ_TRY(find_readable(set, SJ_CONTAINER(text->text, struct sj_string, text),
				     &readable));
		atomic_store_explicit(place, readable, memory_order_release);
	}
	*text = (struct sj_line_text){readable->text, readable->length, 0};
	return SYMJET_OK;
}
