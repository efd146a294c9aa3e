#include "cli/line_notes.h"

#include <inttypes.h>

#include "cli/messages.h"

enum {
	MAX_NOTES = 5
};

struct note {
	const char *name; // of the DSO
	bool is_kernel;
	uint64_t queries; // 0 for stacks, where the count would depend on the number of threads
	struct symjet_line_info lines;
};

typedef SJ_VEC(struct note) note_list;

static bool lost_lines(const struct symjet_line_info *lines)
{
	return lines->damaged_units || lines->lacking_units || *lines->problem;
}

// Most files have no lines, so a file without any gets a note only if the job prints lines.
static enum symjet_result add_note(const struct job *job, const struct dso_labels *dso,
				   uint64_t queries, note_list *notes)
{
	// The engine's info is fresher than the worker's copy.
	struct symjet_dso_info info = {.size = sizeof info};
	struct note note = {dso->info.name,
			    dso->info.kind == SYMJET_DSO_KERNEL,
			    job->prints_lines ? queries : 0,
			    {.size = sizeof note.lines}};
	enum symjet_result result = symjet_dso_info(job->sources.engine, dso->id, &info);
	if (result == SYMJET_OK)
		result = symjet_dso_line_info(job->sources.engine, dso->id, &note.lines);
	if (result != SYMJET_OK) // a passing fault, or else the DSO has been retired
		return sj_is_passing(result) ? result : SYMJET_OK;
	bool could_have_lines = !info.status && (info.kind == SYMJET_DSO_FILE ||
						 info.kind == SYMJET_DSO_MODULE || note.is_kernel);
	if (lost_lines(&note.lines) ||
	    (job->prints_lines && could_have_lines && !note.lines.source))
		SJ_TRY_ALLOC(sj_vec_push(notes, note));
	return SYMJET_OK;
}

static int compare_notes(const void *a, const void *b)
{
	const struct note *left = a, *right = b;
	if (lost_lines(&left->lines) != lost_lines(&right->lines))
		return lost_lines(&left->lines) ? -1 : 1;
	if (left->queries != right->queries)
		return SJ_ORDER(right->queries, left->queries);
	int order = strcmp(left->name, right->name);
	return order ? order : strcmp(left->lines.problem, right->lines.problem);
}

static void print_note(const struct note *note)
{
	const struct symjet_line_info *lines = &note->lines;
	if (lines->damaged_units || lines->lacking_units)
		say("lines are missing in %s (units: %" PRIu32 " read, %" PRIu32
		    " damaged, %" PRIu32 " lacking a file): %s",
		    note->name, lines->compiled_units, lines->damaged_units, lines->lacking_units,
		    lines->problem);
	else if (*lines->problem)
		say("lines are missing in %s: %s", note->name, lines->problem);
	else
		say("no lines in %s: %s", note->name,
		    note->is_kernel
			    ? "give a --vmlinux that has DWARF"
			    : "build it with -g, install its debug file, or give --debug-dir");
}

static enum symjet_result gather(const struct job *job, note_list *notes)
{
	SJ_AUTO(sj_map_deinit) struct sj_map queries = {0}; // by DSO, until it is noted
	for (unsigned i = 0; i < job->options->threads; i++)
		SJ_EACH (dso, &job->workers[i].labels.dsos)
			SJ_TRY_ALLOC(sj_map_set(&queries, (*dso)->id,
						sj_map_get(&queries, (*dso)->id) +
							(*dso)->line_queries));
	for (unsigned i = 0; i < job->options->threads; i++)
		SJ_EACH (dso, &job->workers[i].labels.dsos) {
			uint64_t count = sj_map_get(&queries, (*dso)->id);
			if ((*dso)->id && count)
				SJ_TRY(add_note(job, *dso, count, notes));
			sj_map_set(&queries, (*dso)->id, 0);
		}
	return SYMJET_OK;
}

enum symjet_result print_line_notes(const struct job *job)
{
	SJ_AUTO_FREE note_list notes = {0};
	SJ_TRY(gather(job, &notes));
	sj_vec_sort(&notes, compare_notes);
	for (size_t i = 0; i < SJ_MIN(notes.count, MAX_NOTES); i++)
		print_note(&notes.at[i]);
	if (notes.count > MAX_NOTES)
		say("%zu more files lack some or all of their lines", notes.count - MAX_NOTES);
	return SYMJET_OK;
}
