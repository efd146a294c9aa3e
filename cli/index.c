#include "cli/index.h"

#include <inttypes.h>
#include <string.h>

#include "cli/downloads.h"
#include "cli/messages.h"
#include "cli/output.h"

enum {
	MAX_NOTES = 5 // of each kind
};

struct totals {
	bool quiet;
	size_t outcomes[SYMJET_INDEX_FAILED + 1];
	// These count only the indexes that were written.
	size_t stripped, without_lines, lost_lines;
	uint64_t bytes;
};

static const char *plural(size_t count, const char *ending)
{
	return count == 1 ? "" : ending;
}

static size_t indexed_builds(const struct totals *totals)
{
	return totals->outcomes[SYMJET_INDEX_WRITTEN] + totals->outcomes[SYMJET_INDEX_KEPT];
}

static void say_problem(const char *outcome, const struct symjet_indexed *build)
{
	if (strstr(build->problem, build->path))
		say("%s%s", outcome, build->problem);
	else
		say("%s%s: %s", outcome, build->path, build->problem);
}

static void count_written(struct totals *totals, const struct symjet_indexed *build)
{
	totals->bytes += build->bytes;
	totals->stripped += build->stripped;
	totals->without_lines += !build->stripped && !build->lines;
	if (*build->problem && ++totals->lost_lines <= MAX_NOTES && !totals->quiet)
		say_problem("lines are missing in ", build);
}

static void count_build(void *context, const struct symjet_indexed *build)
{
	struct totals *totals = context;
	bool is_noted = ++totals->outcomes[build->outcome] <= MAX_NOTES && !totals->quiet;
	if (build->outcome == SYMJET_INDEX_WRITTEN)
		count_written(totals, build);
	else if (build->outcome == SYMJET_INDEX_FAILED)
		say_problem("", build);
	else if (is_noted && build->outcome == SYMJET_INDEX_SKIPPED)
		say_problem("skipped ", build);
	else if (is_noted)
		say("kept %s, which knows more than %s", build->index, build->path);
	progress_update_builds(indexed_builds(totals), totals->bytes);
}

static void say_totals(const char *directory, const struct totals *totals)
{
	size_t written = totals->outcomes[SYMJET_INDEX_WRITTEN],
	       skipped = totals->outcomes[SYMJET_INDEX_SKIPPED];
	say("wrote %zu index%s (%" PRIu64 " KiB), kept %zu and skipped %zu file%s; use %s with "
	    "--debug-dir",
	    written, plural(written, "es"), (totals->bytes + 1023) >> 10,
	    totals->outcomes[SYMJET_INDEX_KEPT], skipped, plural(skipped, "s"), directory);
	if (totals->stripped)
		say("  %zu from stripped files; install their debug symbols, or give --debug-dir",
		    totals->stripped);
	if (totals->without_lines)
		say("  %zu with symbols but no lines; build with -g, or give --debug-dir",
		    totals->without_lines);
	if (totals->lost_lines > MAX_NOTES)
		say("  %zu with some lines missing", totals->lost_lines);
}

int run_index(const struct options *options)
{
	struct totals totals = {.quiet = options->quiet};
	struct symjet_cache_options search = {.size = sizeof search,
					      .debug_dirs = options->debug_dirs.at,
					      .buildid_dir = options->buildid_dir,
					      .threads = options->threads,
					      .debuginfod = downloads_settings(options)};
	struct symjet_indexing indexing = {.size = sizeof indexing,
					   .directory = options->output,
					   .paths = options->inputs.at,
					   .search = &search,
					   .id = options->id.length ? &options->id : NULL,
					   .report = count_build,
					   .context = &totals};
	output_open(NULL); // for its handling of signals
	if (!options->quiet)
		progress_start(0);
	enum symjet_result result = symjet_index(&indexing);
	progress_stop();
	// Each file that failed has had its message.
	if (result != SYMJET_BAD_DATA || !totals.outcomes[SYMJET_INDEX_FAILED])
		succeeds(result);
	if (!options->quiet && indexed_builds(&totals))
		say_totals(options->output, &totals);
	if (result == SYMJET_OK && !indexed_builds(&totals))
		say("found no ELF file that can be indexed");
	return result == SYMJET_OK && indexed_builds(&totals) ? EXIT_OK : EXIT_FAULT;
}
