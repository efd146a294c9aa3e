#include "engine/replay/survey.h"

#include "engine/sync/threads.h"
#include "io/perf/scan.h"

struct pass {
	struct sj_survey *survey;
	struct sj_perf_scan scan;
	enum sj_perf_layout layout;
	struct sj_epilogue epilogue;
	struct sj_strings kept; // a key for each change that is kept, so that repeats cost nothing
};

static void pass_deinit(struct pass *pass)
{
	sj_perf_scan_deinit(&pass->scan);
	sj_epilogue_deinit(&pass->epilogue);
	sj_strings_deinit(&pass->kept);
}

void sj_survey_deinit(struct sj_survey *survey)
{
	sj_strings_deinit(&survey->names);
	free(survey->last_files.at);
	free(survey->kernel_maps.at);
	free(survey->epilogue.at);
	sj_lives_deinit(&survey->lives);
	*survey = (struct sj_survey){.reader = survey->reader};
}

// Points the change's name at a lasting copy, and gives that copy's number.
static enum symjet_result keep_name(struct sj_survey *survey, struct sj_perf_change *change,
				    uint32_t *number)
{
	const struct sj_string *name =
		sj_strings_intern(&survey->names, change->name, strlen(change->name));
	SJ_TRY_ALLOC(name && (name->number < survey->last_files.count ||
			      sj_vec_push(&survey->last_files, (struct sj_last_file){0})));
	change->name = name->text;
	*number = name->number;
	return SYMJET_OK;
}

static enum symjet_result note_file(struct sj_survey *survey, struct sj_perf_change *map,
				    uint64_t time)
{
	uint32_t name;
	SJ_TRY(keep_name(survey, map, &name));
	struct sj_last_file *last = &survey->last_files.at[name];
	if (time >= last->time)
		*last = (struct sj_last_file){time, map->inode, (uint32_t)map->generation};
	return SYMJET_OK;
}

// Keeps a map of the kernel, or a record of the epilogue.
static enum symjet_result keep(struct pass *pass, struct sj_perf_change *change)
{
	uint32_t name;
	SJ_TRY(keep_name(pass->survey, change, &name));
	const uint64_t key[] = {change->type,   change->pid,   change->tid, change->start,
				change->length, change->pgoff, name};
	size_t count = pass->kept.list.count;
	SJ_TRY_ALLOC(sj_strings_intern(&pass->kept, key, sizeof key));
	if (pass->kept.list.count == count)
		return SYMJET_OK;
	if (!sj_perf_is_kernel_map(change))
		return sj_epilogue_add(&pass->epilogue, change);
	SJ_TRY_ALLOC(sj_vec_push(&pass->survey->kernel_maps, *change));
	return SYMJET_OK;
}

static enum symjet_result note_change(struct pass *pass, struct sj_perf_change *change,
				      uint64_t time)
{
	bool is_in_epilogue = sj_perf_is_in_epilogue(pass->layout, time);
	SJ_TRY(sj_lives_note(&pass->survey->lives, change, time));
	if (sj_perf_is_user_map(change))
		SJ_TRY(note_file(pass->survey, change, is_in_epilogue ? UINT64_MAX : time));
	if (is_in_epilogue || sj_perf_is_kernel_map(change))
		return keep(pass, change);
	return pass->layout == SJ_PERF_EPILOGUE
		       ? sj_epilogue_note_timed(&pass->epilogue, change, time)
		       : SYMJET_OK;
}

static enum symjet_result run_pass(struct sj_survey *survey)
{
	const struct sj_perf_meta *meta = &survey->reader->meta;
	SJ_AUTO(pass_deinit)
	struct pass pass = {.survey = survey, .layout = sj_perf_first_layout(meta)};
	sj_perf_scan_init(&pass.scan, &survey->reader->file, meta);
	for (const char *bytes;;) {
		SJ_TRY(sj_perf_scan_next(&pass.scan, &bytes));
		if (!bytes)
			break;
		struct sj_perf_record record = sj_perf_record_at(bytes, meta->swap);
		if (!sj_perf_is_change(record.type)) {
			sj_perf_layout_decide(&pass.layout, meta, record.type, 0);
			continue;
		}
		struct sj_perf_change change;
		if (!sj_perf_change_parse(record, &change))
			break;
		uint64_t time = sj_perf_change_time(meta, record);
		sj_perf_layout_decide(&pass.layout, meta, record.type, time);
		SJ_TRY(note_change(&pass, &change, time));
	}
	SJ_TRY(sj_lives_settle(&survey->lives));
	return sj_epilogue_date(&pass.epilogue, &survey->epilogue);
}

static enum symjet_result ensure_done(struct sj_survey *survey)
{
	if (survey->is_done || !survey->reader->file.is_seekable)
		return SYMJET_OK;
	enum symjet_result result = run_pass(survey);
	if (result != SYMJET_OK)
		sj_survey_deinit(survey);
	survey->is_done = result == SYMJET_OK;
	return result;
}

static void *run_surveyor(void *survey)
{
	(void)ensure_done(survey);
	return NULL;
}

void sj_surveyor_start(struct sj_surveyor *surveyor, struct sj_survey *survey)
{
	surveyor->is_running = !sj_thread_start(&surveyor->thread, run_surveyor, survey, false);
}

void sj_surveyor_join(struct sj_surveyor *surveyor)
{
	if (surveyor->is_running)
		pthread_join(surveyor->thread, NULL);
}

enum symjet_result sj_survey_kernel_maps(struct sj_survey *survey, const sj_kernel_maps **maps)
{
	*maps = &survey->kernel_maps;
	return ensure_done(survey);
}

enum symjet_result sj_survey_epilogue(struct sj_survey *survey, const sj_dated_changes **changes)
{
	*changes = &survey->epilogue;
	return survey->reader->layout == SJ_PERF_EPILOGUE ? ensure_done(survey) : SYMJET_OK;
}

enum symjet_result sj_survey_end(struct sj_survey *survey, uint32_t pid, uint64_t time,
				 uint64_t *ended)
{
	SJ_TRY(ensure_done(survey));
	*ended = sj_lives_end(&survey->lives, pid, time);
	return SYMJET_OK;
}

enum symjet_result sj_survey_successor(struct sj_survey *survey, const struct sj_sighting *seen,
				       struct sj_successor *successor)
{
	*successor = (struct sj_successor){0};
	if (!seen->inode)
		return SYMJET_OK;
	SJ_TRY(ensure_done(survey));
	const struct sj_string *name =
		sj_strings_find(&survey->names, seen->path, strlen(seen->path));
	if (!name)
		return SYMJET_OK;
	const struct sj_last_file *last = &survey->last_files.at[name->number];
	bool is_reused =
		seen->generation && last->generation && last->generation != seen->generation;
	if (last->inode != seen->inode || is_reused)
		*successor = (struct sj_successor){last->inode, last->generation};
	return SYMJET_OK;
}
