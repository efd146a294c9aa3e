#include "engine/cache/reading.h"

#include <stdio.h>

static void drop_headers(struct sj_reading *reading)
{
	if (reading->headers)
		sj_layout_deinit(&reading->headers->layout);
	free(SJ_TAKE(reading->headers));
}

void sj_reading_deinit(struct sj_reading *reading)
{
	drop_headers(reading);
	if (reading->build) {
		sj_build_unpin(reading->build);
		sj_build_release(SJ_TAKE(reading->build));
	}
}

static void set_problem(struct sj_reading *reading, const char *problem)
{
	snprintf(reading->problem, sizeof reading->problem, "%.*s", SJ_PROBLEM_MAX - 1, problem);
}

static enum symjet_result read_headers(const struct sj_wanted *wanted, const struct sj_found *found,
				       struct sj_reading *reading)
{
	SJ_TRY_ALLOC(reading->headers = calloc(1, sizeof *reading->headers));
	struct sj_layout *layout = &reading->headers->layout;
	SJ_TRY(sj_found_layout(found, wanted->claim->section, layout));
	layout->is_proven = found->is_proven;
	reading->stamp = found->main ? found->main->stamp : 0;
	if (found->is_late_copy)
		reading->headers->turn_up.before = found->status;

	struct sj_inferred_layout inferred;
	const struct sj_layout *placing = sj_layout_of_map(layout, wanted->hints.code, &inferred);
	bool has_all_symbols = found->debug || found->main->has_symtab;
	reading->merits =
		(found->main ? SJ_HAS_MAIN_FILE : 0) | (has_all_symbols ? SJ_HAS_ALL_SYMBOLS : 0) |
		(placing ? SJ_FITS_ITS_MAP : 0) | (found->is_late_copy ? 0 : SJ_IS_TIMELY);
	reading->merits |= found->main || found->layout.count ? SJ_HAS_LAYOUT : 0;
	if (found->refused_layout && !found->main) {
		set_problem(reading, found->problem);
		return SYMJET_OK;
	}
	if (placing && !placing->has_offsets)
		set_problem(reading,
			    "only its debug file was found, which answers objdump addresses "
			    "but not file offsets");
	else if (!placing && !found->main)
		set_problem(reading,
			    "only a debug file was found, whose code is not where the map has it");
	else if (!placing || !has_all_symbols || found->is_late_copy)
		set_problem(reading, found->problem);
	return SYMJET_OK;
}

static enum symjet_result read_found(struct symjet_cache *cache, const struct sj_wanted *wanted,
				     const struct sj_found *found, unsigned least_merits,
				     struct sj_reading *reading)
{
	enum symjet_result result = read_headers(wanted, found, reading);
	result = result ? result : sj_found_unchanged(found);
	if (result != SYMJET_OK)
		drop_headers(reading);
	if (result != SYMJET_OK || wanted->headers_only || reading->merits < least_merits)
		return result;
	SJ_TRY(sj_build_of_files(cache, found, wanted->claim->section, &reading->build));
	if (*reading->build->problem)
		set_problem(reading, reading->build->problem);
	return SYMJET_OK;
}

static enum symjet_result read_once(struct symjet_cache *cache, const struct sj_wanted *wanted,
				    unsigned least_merits, struct sj_reading *reading,
				    bool *is_torn)
{
	SJ_AUTO(sj_found_deinit) struct sj_found found = {0};
	SJ_TRY(sj_find_files(wanted, &found));
	reading->deferral = found.deferral;
	reading->skipped_executable = found.skipped_executable;
	if (!found.main && !found.debug) {
		reading->failure = found.status;
		set_problem(reading, found.problem);
		return SYMJET_OK;
	}
	enum symjet_result result = read_found(cache, wanted, &found, least_merits, reading);
	if (result == SYMJET_OK || sj_is_passing(result))
		return result;
	if ((*is_torn = sj_found_unchanged(&found) != SYMJET_OK))
		drop_headers(reading);
	reading->failure = SYMJET_BAD_FILE;
	set_problem(reading, symjet_last_error());
	return SYMJET_OK;
}

// A file that was rewritten while it was read is searched for once more.
enum symjet_result sj_read_files(struct symjet_cache *cache, const struct sj_wanted *wanted,
				 unsigned least_merits, struct sj_reading *reading)
{
	bool is_torn = false;
	SJ_TRY(read_once(cache, wanted, least_merits, reading, &is_torn));
	if (!is_torn)
		return SYMJET_OK;
	*reading = (struct sj_reading){0};
	return read_once(cache, wanted, least_merits, reading, &is_torn);
}
