#include "cli/symbolize.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/pprof/gzip.h"
#include "cli/pprof/legacy.h"
#include "cli/pprof/naming.h"
#include "cli/summary.h"

// The profile at each step. A step that does not apply leaves its bytes empty.
struct forms {
	sj_bytes given, inflated;
	struct sj_wire_out converted;
	struct pprof decoded;
	struct sj_wire_out named;
	sj_bytes deflated;
};

static void forms_deinit(struct forms *forms)
{
	free(forms->given.at);
	free(forms->inflated.at);
	sj_wire_out_deinit(&forms->converted);
	pprof_deinit(&forms->decoded);
	sj_wire_out_deinit(&forms->named);
	free(forms->deflated.at);
}

static enum symjet_result read_whole(const struct input *input, sj_bytes *bytes)
{
	for (size_t count = 1; count; bytes->count += count) {
		if (SJ_MAX(input->size, bytes->count) > SJ_MAX_PROFILE_BYTES)
			return sj_fail(SYMJET_TOO_LARGE, "%s: larger than %zu MiB", input->name,
				       SJ_MAX_PROFILE_BYTES / SJ_MIB);
		SJ_TRY_ALLOC(sj_vec_reserve(bytes, SJ_MIB));
		SJ_TRY(input_read(input, bytes->at + bytes->count, SJ_MIB, &count));
	}
	return SYMJET_OK;
}

// The input's mtime in nanoseconds; 0 unless it is a regular file.
static uint64_t time_written(const struct input *input)
{
	struct stat status;
	if (!input->size || fstat(input->fd, &status))
		return 0;
	return (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
}

static enum symjet_result decode(const struct input *input, struct forms *forms)
{
	struct sj_text data = sj_text_of_bytes(&forms->given);
	if (is_gzip(data)) {
		SJ_TRY(gzip_inflate(data, SJ_MAX_PROFILE_BYTES, &forms->inflated));
		data = sj_text_of_bytes(&forms->inflated);
	}
	SJ_TRY(legacy_convert(data, time_written(input), &forms->converted));
	if (forms->converted.bytes.count)
		data = sj_text_of_bytes(&forms->converted.bytes);
	SJ_TRY(pprof_decode(&forms->decoded, data));
	if (!forms->decoded.time) // to tell which files have been rebuilt since
		forms->decoded.time = time_written(input);
	return SYMJET_OK;
}

static enum symjet_result write_profile(const char *path, struct forms *forms)
{
	sj_bytes *named = &forms->named.bytes, *inflated = &forms->inflated, *result = named;
	if (inflated->count == named->count && !memcmp(inflated->at, named->at, named->count)) {
		result = &forms->given;
	} else if (inflated->count || forms->converted.bytes.count ||
		   (path && sj_ends_with(path, ".gz"))) {
		SJ_TRY(gzip_deflate(sj_text_of_bytes(named), &forms->deflated));
		result = &forms->deflated;
	}
	output_write(result->at, result->count);
	return SYMJET_OK;
}

static enum symjet_result symbolize(struct job *job, struct naming_totals *totals)
{
	SJ_AUTO(forms_deinit) struct forms forms = {0};
	if (output_is_terminal())
		return sj_fail(SYMJET_INVALID, "a profile is not for a terminal; give -o FILE");
	SJ_TRY(read_whole(&job->input, &forms.given));
	enum symjet_result result = decode(&job->input, &forms);
	if (result == SYMJET_OK)
		result = name_profile(&forms.decoded, job->options, job->sources.dso,
				      &job->workers->labels, totals, &forms.named);
	if (result != SYMJET_OK)
		return sj_fail(result, "%s: %s", job->input.name, symjet_last_error());
	return write_profile(job->options->output, &forms);
}

static enum symjet_result summarize(struct job *job, const struct naming_totals *totals)
{
	static const char *const reasons[OBSTACLE_COUNT] = {
		[NO_MAPPING] = "without a mapping",
		[OUTSIDE_MAPPING] = "outside the range of the mapping",
		[NAMELESS_MAPPING] = "in a mapping that names no file (try --elf)",
		[FOREIGN_ID] = "in a mapping whose build-id is of no known kind (try --elf)",
		[UNPLACED_MODULE] = "in a module whose mapping does not start at its load address",
		[OTHER_KERNEL] = "in another kernel than the one given",
	};
	struct dso_labels *none;
	SJ_TRY(labels_dso(&job->workers->labels, 0, &none));
	SJ_AUTO_FREE sj_bytes note = {0};
	for (enum obstacle i = NO_MAPPING; i < OBSTACLE_COUNT; i++) {
		none->misses[SYMJET_NO_MAP] += totals->obstacles[i];
		if (totals->obstacles[i])
			SJ_TRY_ALLOC(sj_append_format(&note, "%s%" PRIu64 " %s",
						      note.count ? "; " : "", totals->obstacles[i],
						      reasons[i]));
	}
	SJ_TRY_ALLOC(sj_bytes_append(&note, "", 1));
	job->no_map_note = *note.at ? note.at : NULL;
	job->workers->addresses = totals->asked;
	job->prints_lines = job->options->inlines;
	if (totals->asked || !totals->kept)
		SJ_TRY(print_summary(job));
	if (totals->improved)
		say("added lines to %" PRIu64 " addresses that had only a name", totals->improved);
	if (totals->kept > totals->improved)
		say("kept %" PRIu64 " addresses that were symbolized already; --force redoes them",
		    totals->kept - totals->improved);
	return SYMJET_OK;
}

int run_symbolize(struct options *options)
{
	static const struct sink sink = {.style = SJ_ESCAPE_TEXT};
	struct naming_totals totals = {0};
	if (!succeeds(output_open(options->output)))
		return EXIT_FAULT;
	SJ_AUTO(job_deinit) struct job job;
	bool whole = succeeds(job_init(&job, options, &sink, NULL)) &&
		     succeeds(symbolize(&job, &totals));
	whole &= succeeds(output_close(whole));
	if (whole && !options->quiet)
		succeeds(summarize(&job, &totals));
	return whole ? EXIT_OK : EXIT_FAULT;
}
