// symjet_index(): each build is loaded into a private cache, as it would be for a lookup, and its
// tables are then written out. Builds are indexed in parallel, and so are the units of each.
#include <stdio.h>

#include "engine/cache/cache.h"
#include "engine/cache/file_object.h"
#include "engine/cache/objects.h"
#include "engine/indexing/encode.h"
#include "engine/indexing/inputs.h"
#include "engine/locate/identify.h"
#include "io/file.h"

struct job {
	struct sj_input_build files;
	struct symjet_indexed outcome;
	char index[SJ_PATH_MAX], problem[SJ_MESSAGE_MAX];
};

struct indexer {
	struct symjet_indexing options;
	struct symjet_cache *cache;
	struct sj_site site;
	struct sj_inputs inputs;
	size_t next;
	struct job *jobs;             // by slot
	char failure[SJ_MESSAGE_MAX]; // the message of the first job that failed
};

static void indexer_deinit(struct indexer *indexer)
{
	free(indexer->jobs);
	sj_inputs_deinit(&indexer->inputs);
	sj_site_deinit(&indexer->site);
	symjet_cache_destroy(indexer->cache);
}

static enum symjet_result take_build(void *context, unsigned slot, bool *end)
{
	struct indexer *indexer = context;
	if (!(*end = indexer->next == indexer->inputs.list.count))
		indexer->jobs[slot].files = sj_inputs_next(&indexer->inputs, &indexer->next);
	return SYMJET_OK;
}

static enum symjet_result encode(struct indexer *indexer, struct sj_input_build files,
				 struct sj_encoded *encoded)
{
	char text[SJ_PATH_MAX];
	struct sj_claim claim;
	SJ_TRY(sj_identify_named(&indexer->site, files.main->path, NULL, text, &claim));
	claim.build_id = claim.stamped_id;
	claim.copy = files.other ? files.other->path : "";
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	SJ_AUTO(sj_line_hold_release) struct sj_line_hold hold = {0};
	SJ_TRY(sj_file_object_open(indexer->cache, &claim, &object));
	SJ_TRY(sj_line_hold_acquire(object, true, &hold));
	if (!hold.set) {
		struct symjet_dso_info info = {0};
		sj_object_describe(object, &info);
		return sj_fail(SYMJET_BAD_DATA, "%s", info.problem);
	}
	SJ_TRY(sj_line_hold_compile_all(&hold));
	return sj_encode(&hold, &files.main->id, &indexer->options, encoded);
}

// Symbols count most, then lines, and then what only the file with the code can tell.
static unsigned merit_of(uint32_t flags, enum symjet_line_source lines)
{
	const bool by_importance[] = {flags & SJ_STORED_ALL_SYMBOLS, lines != SYMJET_NO_LINES,
				      flags & SJ_STORED_ALL_LINES, !(flags & SJ_STORED_NO_CODE),
				      flags & SJ_STORED_OFFSETS};
	unsigned merit = 0;
	for (size_t i = 0; i < SJ_COUNT(by_importance); i++)
		merit = merit << 1 | by_importance[i];
	return merit;
}

static enum symjet_result is_better_there(const char *path, const struct sj_encoded *encoded,
					  bool *is_better)
{
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	enum symjet_result result = sj_elf_open(NULL, path, &elf);
	*is_better = elf && elf->stored &&
		     merit_of(elf->stored->head.flags, elf->stored->head.line_source) >
			     merit_of(encoded->flags, encoded->lines.source);
	return sj_is_passing(result) ? result : SYMJET_OK;
}

// A file that cannot be read fails its own job. A directory that cannot be written fails all.
static enum symjet_result index_build(void *context, unsigned slot, unsigned worker)
{
	(void)worker;
	struct indexer *indexer = context;
	struct job *job = &indexer->jobs[slot];
	const struct sj_input *main = job->files.main;
	struct symjet_indexed *outcome = &job->outcome;
	*outcome = (struct symjet_indexed){.path = main->path, .problem = job->problem};
	SJ_AUTO_FREE struct sj_encoded encoded = {0};
	enum symjet_result result = main->problem ? sj_fail(SYMJET_BAD_DATA, "%s", main->problem)
						  : encode(indexer, job->files, &encoded);
	if (sj_is_passing(result))
		return result;
	snprintf(job->problem, sizeof job->problem, "%s",
		 result ? symjet_last_error() : encoded.lines.problem);
	if (result != SYMJET_OK) {
		outcome->outcome = main->is_named ? SYMJET_INDEX_FAILED : SYMJET_INDEX_SKIPPED;
		return SYMJET_OK;
	}
	const char *directory = indexer->options.directory;
	char path[SJ_PATH_MAX];
	SJ_AUTO_CLOSE int lock = -1;
	SJ_TRY(sj_store_lock(directory, sj_build_id_path(path, "", &main->id, SJ_STORED_SUFFIX),
			     &lock));
	bool is_better;
	outcome->index = sj_build_id_path(job->index, directory, &main->id, SJ_STORED_SUFFIX);
	SJ_TRY(is_better_there(job->index, &encoded, &is_better));
	outcome->outcome = is_better ? SYMJET_INDEX_KEPT : SYMJET_INDEX_WRITTEN;
	outcome->lines = encoded.lines.source;
	outcome->stripped = !(encoded.flags & SJ_STORED_ALL_SYMBOLS);
	outcome->symbol_count = encoded.symbol_count;
	outcome->bytes = encoded.file.count;
	return is_better ? SYMJET_OK
			 : sj_store_put(directory, path,
					(struct sj_content){-1, &encoded.file, encoded.audience, 0},
					SJ_CLASH_REPLACE);
}

static enum symjet_result report(void *context, unsigned slot)
{
	struct indexer *indexer = context;
	const struct job *job = &indexer->jobs[slot];
	if (job->outcome.outcome == SYMJET_INDEX_FAILED && !*indexer->failure)
		memcpy(indexer->failure, job->problem, sizeof indexer->failure);
	if (indexer->options.report)
		indexer->options.report(indexer->options.context, &job->outcome);
	return SYMJET_OK;
}

static enum symjet_result prepare(struct indexer *indexer)
{
	const struct symjet_indexing *options = &indexer->options;
	struct symjet_cache_options search = {0};
	if (options->search)
		SJ_TRY(sj_copy_in(&search, sizeof search, options->search));
	SJ_TRY(sj_cache_create_private(&search, &indexer->cache));
	indexer->cache->stores.ignores_indexes = true;
	SJ_TRY(sj_site_init(&indexer->site, &(struct symjet_options){0}, &indexer->cache->stores,
			    &indexer->cache->looks));
	SJ_TRY(sj_inputs_init(&indexer->inputs, options));
	return mkdir(options->directory, 0777) && errno != EEXIST
		       ? sj_fail_errno(errno, options->directory)
		       : SYMJET_OK;
}

enum symjet_result symjet_index(const struct symjet_indexing *given)
{
	SJ_AUTO(indexer_deinit) struct indexer indexer = {0};
	const struct symjet_indexing *options = &indexer.options;
	SJ_TRY(sj_copy_in(&indexer.options, sizeof indexer.options, given));
	if (!options->directory || !options->paths ||
	    (options->id && (!options->id->length || options->id->length > SYMJET_BUILD_ID_MAX)))
		return sj_fail(
			SYMJET_INVALID,
			"indexing needs a directory and paths, and an id must have 1 to %d bytes",
			SYMJET_BUILD_ID_MAX);
	if (options->segment_count && !options->id)
		return sj_fail(SYMJET_INVALID, "a layout is for one build, and so needs an id");
	if (options->segment_count)
		SJ_TRY(sj_segments_validate(options->segments, options->segment_count));
	SJ_TRY(prepare(&indexer));
	struct symjet_pool pool = {sizeof pool, &indexer,
				   take_build,  index_build,
				   report,      .threads = indexer.cache->errands.parallelism};
	SJ_TRY_ALLOC(indexer.jobs = calloc(SYMJET_POOL_SLOTS(pool.threads), sizeof *indexer.jobs));
	SJ_TRY(symjet_pool_run(&pool));
	return *indexer.failure ? sj_fail(SYMJET_BAD_DATA, "%s", indexer.failure) : SYMJET_OK;
}
