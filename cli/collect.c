#include "cli/collect.h"

#include "cli/messages.h"
#include "cli/output.h"
#include "cli/run.h"

struct totals {
	size_t copied, missing;
	bool says_missing; // false for a recording, whose summary says it better
};

static void count_place(void *context, const struct symjet_place *place)
{
	struct totals *totals = context;
	totals->copied += !place->status;
	totals->missing += !!place->status;
	if (place->status && totals->says_missing)
		say("%s: %s", place->path, place->finding);
}

static struct symjet_collection collection_of(const struct options *options, struct totals *totals)
{
	return (struct symjet_collection){sizeof(struct symjet_collection), options->output,
					  count_place, totals, options->has_inlines};
}

static void say_totals(const struct options *options, const struct totals *totals)
{
	if (!options->quiet)
		say("%s has %zu files for this, and lacks %zu; use it with --symfs",
		    options->output, totals->copied, totals->missing);
}

// Holding a DSO's names keeps the DSO until the input ends, when its JIT files are complete.
static enum symjet_result work(struct worker *worker, const struct chunk *chunk, sj_bytes *out)
{
	(void)out;
	SJ_TRY_ALLOC(sj_vec_reserve(&worker->frames, chunk->batch.count));
	SJ_TRY(worker_resolve(worker, chunk, worker->frames.at));
	for (size_t i = 0; i < chunk->batch.count; i++) {
		struct dso_labels *dso;
		SJ_TRY(labels_dso(&worker->labels, worker->frames.at[i].dso, &dso));
		if (dso->id && !dso->names)
			SJ_TRY(symjet_names_acquire(worker->engine, dso->id, &dso->names));
	}
	return SYMJET_OK;
}

static enum symjet_result finish(struct job *job)
{
	struct totals totals = {0};
	struct symjet_collection to = collection_of(job->options, &totals);
	SJ_AUTO(sj_map_deinit) struct sj_map done = {0};
	for (unsigned i = 0; i < job->options->threads; i++)
		SJ_EACH (dso, &job->workers[i].labels.dsos)
			if ((*dso)->names && !sj_map_get(&done, (*dso)->id)) {
				SJ_TRY(symjet_collect_names((*dso)->names, &to));
				SJ_TRY_ALLOC(sj_map_set(&done, (*dso)->id, 1));
			}
	say_totals(job->options, &totals);
	return SYMJET_OK;
}

static enum symjet_result collect_sources(const struct options *options)
{
	struct totals totals = {.says_missing = !options->quiet};
	struct symjet_collection to = collection_of(options, &totals);
	SJ_TRY(output_open(NULL)); // for its handling of signals
	SJ_AUTO(sources_deinit) struct sources sources;
	SJ_TRY(sources_init(&sources, options));
	SJ_TRY(sources_add(&sources, options,
			   &(struct input){.name = "the input", .format = INPUT_TEXT}));
	SJ_EACH (pid, &options->pids)
		SJ_TRY(symjet_collect_process(sources.engine, *pid, &to));
	SJ_EACH (maps, &options->maps)
		SJ_TRY(symjet_collect_process(sources.engine, maps->pid, &to));
	if (sources.dso) {
		struct symjet_names *names;
		SJ_TRY(symjet_names_acquire(sources.engine, sources.dso, &names));
		enum symjet_result result = symjet_collect_names(names, &to);
		symjet_names_release(names);
		SJ_TRY(result);
	}
	if (*sources.kernel_note && !options->quiet)
		say("%s", sources.kernel_note);
	say_totals(options, &totals);
	return SYMJET_OK;
}

int run_collect(struct options *options)
{
	static const struct sink sink = {.style = SJ_ESCAPE_TEXT, .work = work, .finish = finish};
	if (options->input || !(options->pids.count || options->maps.count || options->elf))
		return run_job(options, &sink);
	return succeeds(collect_sources(options)) ? EXIT_OK : EXIT_FAULT;
}
