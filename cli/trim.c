// A worker holds the table of each DSO in which it has named an address, and has labels for that
// DSO. Trimming releases both for DSOs that the engine has retired. Near the memory budget, it also
// releases them for DSOs that the worker has not used lately.
#include "cli/trim.h"

enum {
	SWEEP_AFTER = 256 // new DSOs, at least
};

// What the summary ranks DSOs by.
enum blame {
	MISSES,
	STACKS_WITHOUT_FILE,
	STACKS_WITHOUT_RULES,
	BLAME_KINDS,
};

struct suspect {
	struct dso_labels *dso;
	uint64_t count;
	bool is_kept;
};

typedef SJ_VEC(struct suspect) suspect_list;

static uint64_t blame_of(const struct dso_labels *dso, enum blame blame)
{
	if (blame != MISSES)
		return blame == STACKS_WITHOUT_FILE ? dso->stacks_without_file
						    : dso->stacks_without_rules;
	uint64_t misses = 0;
	for (size_t status = 0; status < SYMJET_STATUS_COUNT; status++)
		misses += dso->misses[status];
	return misses;
}

static int compare_suspects(const void *a, const void *b)
{
	const struct suspect *left = a, *right = b;
	return left->count != right->count ? SJ_ORDER(right->count, left->count)
					   : strcmp(left->dso->info.name, right->dso->info.name);
}

// The summary counts stopped stacks by the DSO's name, so one DSO of each name can take the counts
// of all the others.
static void pool_stacks(suspect_list *suspects)
{
	sj_vec_sort(suspects, compare_suspects);
	for (size_t i = 1; i < suspects->count; i++) {
		struct dso_labels *from = suspects->at[i - 1].dso, *to = suspects->at[i].dso;
		if (strcmp(from->info.name, to->info.name) != 0)
			continue;
		to->stacks_without_file += from->stacks_without_file;
		to->stacks_without_rules += from->stacks_without_rules;
		from->stacks_without_file = from->stacks_without_rules = 0;
	}
}

static void keep_most_blamed(suspect_list *suspects, enum blame blame)
{
	size_t blamed = 0;
	SJ_EACH (suspect, suspects)
		blamed += (suspect->count = blame_of(suspect->dso, blame)) > 0;
	if (blamed > MOST_BLAMED)
		sj_vec_sort(suspects, compare_suspects);
	size_t rank = 0;
	SJ_EACH (suspect, suspects)
		suspect->is_kept |= suspect->count && rank++ < MOST_BLAMED;
}

static bool is_retired(struct symjet_engine *engine, const struct dso_labels *dso)
{
	struct symjet_dso_info info = {.size = sizeof info};
	return dso->is_retired ||
	       (dso->id && symjet_dso_info(engine, dso->id, &info) == SYMJET_NOT_FOUND);
}

static enum symjet_result sweep_retired(struct worker *worker)
{
	struct labels *labels = &worker->labels;
	SJ_AUTO_FREE suspect_list retired = {0};
	SJ_TRY_ALLOC(sj_vec_reserve(&retired, labels->dsos.count));
	size_t kept = 0;
	bool has_stacks = false;
	SJ_EACH (dso, &labels->dsos) {
		if (!is_retired(worker->engine, *dso)) {
			labels->dsos.at[kept++] = *dso;
			continue;
		}
		(*dso)->is_retired = true;
		has_stacks |= (*dso)->stacks_without_file || (*dso)->stacks_without_rules;
		labels_release(labels, *dso);
		retired.at[retired.count++] = (struct suspect){.dso = *dso};
	}
	if (has_stacks)
		pool_stacks(&retired);
	for (enum blame blame = 0; blame < BLAME_KINDS; blame++)
		keep_most_blamed(&retired, blame);
	SJ_EACH (suspect, &retired) {
		if (suspect->is_kept) {
			labels->dsos.at[kept++] = suspect->dso;
			continue;
		}
		worker->trimming.dropped_misses += blame_of(suspect->dso, MISSES);
		labels_drop(labels, suspect->dso);
	}
	labels->dsos.count = worker->trimming.kept = kept;
	if (retired.count) {
		worker_release_lines(worker);
		labels_start_period(labels);
	}
	return SYMJET_OK;
}

// Releasing starts at three quarters of the budget. If workers held the whole budget, the engine
// could evict only the tables that it has just loaded.
static enum symjet_result release_cold(struct worker *worker)
{
	struct labels *labels = &worker->labels;
	struct symjet_stats stats = {.size = sizeof stats};
	SJ_TRY(symjet_engine_stats(worker->engine, &stats));
	if (stats.table_bytes + (uint64_t)labels->symbol_bytes * worker->options->threads <=
	    worker->options->memory_budget / 4 * 3)
		return SYMJET_OK;
	SJ_EACH (dso, &labels->dsos)
		if (!(*dso)->is_used)
			labels_release(labels, *dso);
	worker_release_lines(worker);
	labels_start_period(labels);
	return SYMJET_OK;
}

enum symjet_result trim_worker(struct worker *worker)
{
	const struct labels *labels = &worker->labels;
	struct trimming *trimming = &worker->trimming;
	if (worker->options->memory_budget &&
	    (labels->symbol_bytes != trimming->symbol_bytes || worker->lines))
		SJ_TRY(release_cold(worker));
	// A sweep visits every DSO, so it waits for a good share of new ones.
	if (labels->dsos.count >= trimming->kept + SJ_MAX(trimming->kept / 8, (size_t)SWEEP_AFTER))
		SJ_TRY(sweep_retired(worker));
	trimming->symbol_bytes = labels->symbol_bytes;
	return SYMJET_OK;
}
