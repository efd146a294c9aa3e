// Each input is a job of its own, whose workers count into one profile. The last job writes it.
#include "cli/report.h"

#include <inttypes.h>

#include "cli/messages.h"
#include "cli/output.h"
#include "cli/run.h"

enum {
	ROWS_ON_TERMINAL = 40
};

struct report {
	struct symjet_report wanted;
	uint32_t details;
	struct symjet_profile *current, *baseline;
	struct symjet_profile *filled; // which of the two the running job counts into
	bool is_last_job;
};

struct counting {
	struct symjet_counter *counter;
	bool keeps_pids;
	// For plain addresses.
	SJ_VEC(uint32_t) flags;
	SJ_VEC(struct symjet_sample) samples;
};

// Flags bad rows as a guest's addresses, because the engine names none of those.
static enum symjet_result hide_bad_rows(struct counting *counting, const struct chunk *chunk,
					struct symjet_batch *batch)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&counting->flags, batch->count));
	for (size_t i = 0; i < batch->count; i++)
		counting->flags.at[i] = batch->flags ? batch->flags[i] : batch->flag;
	for (size_t i = 0; i < chunk->bad_count; i++)
		counting->flags.at[chunk->bad[i].row] = SYMJET_ADDR_GUEST;
	batch->flags = counting->flags.at;
	return SYMJET_OK;
}

// The batch has the pid whose maps serve a row, which need not be the pid in the input. So each row
// is made a sample, which carries the input's pid.
static enum symjet_result keep_given_pids(struct counting *counting, const struct chunk *chunk,
					  struct symjet_samples *samples)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&counting->samples, chunk->batch.count));
	for (uint32_t i = 0; i < chunk->batch.count; i++)
		counting->samples.at[i] =
			(struct symjet_sample){chunk->first_number + i, .period = 1,
					       .pid = chunk->pids[i], .first = i, .depth = 1};
	samples->at = counting->samples.at;
	samples->count = chunk->batch.count;
	return SYMJET_OK;
}

static enum symjet_result work(struct worker *worker, const struct chunk *chunk, sj_bytes *out)
{
	(void)out;
	struct counting *counting = worker->state;
	struct symjet_samples samples = samples_of(chunk);
	if (chunk->bad_count)
		SJ_TRY(hide_bad_rows(counting, chunk, &samples.batch));
	if (!chunk->samples && chunk->pids && counting->keeps_pids)
		SJ_TRY(keep_given_pids(counting, chunk, &samples));
	const struct symjet_interned *interned = NULL;
	SJ_TRY(symjet_counter_add(counting->counter, &samples,
				  worker->options->quiet ? NULL : &interned));
	return interned ? worker_count_interned(worker, chunk, interned) : SYMJET_OK;
}

static enum symjet_result start(struct job *job)
{
	const struct report *report = job->state;
	job->names_nothing = !(report->details & SYMJET_DETAIL_DSOS);
	for (unsigned i = 0; i < job->options->threads; i++) {
		struct counting *counting = job->workers[i].state =
			sj_zeroed_lines(sizeof *counting);
		SJ_TRY_ALLOC(counting);
		counting->keeps_pids = report->details & SYMJET_DETAIL_PIDS;
		SJ_TRY(symjet_counter_create(report->filled, job->sources.engine,
					     job->sources.recording, &counting->counter));
	}
	return SYMJET_OK;
}

static void end_counting(struct job *job)
{
	for (unsigned i = 0; job->workers && i < job->options->threads; i++) {
		struct counting *counting = SJ_TAKE(job->workers[i].state);
		if (!counting)
			continue;
		symjet_counter_destroy(counting->counter);
		free(counting->flags.at);
		free(counting->samples.at);
		free(counting);
	}
}

static enum symjet_result write_out(void *context, const void *bytes, size_t size)
{
	(void)context;
	output_write(bytes, size);
	return SYMJET_OK;
}

static enum symjet_result write_report(const struct report *report,
				       const struct symjet_report *wanted,
				       struct symjet_report_info *info)
{
	enum symjet_result result = symjet_profile_write(report->current, wanted, info);
	if (result == SYMJET_NOT_FOUND && (wanted->callers_of || wanted->callees_of) &&
	    !(report->details & SYMJET_DETAIL_INLINES))
		return sj_fail(result, "%s; if it was inlined, add --by function",
			       symjet_last_error());
	SJ_TRY(result);
	if (wanted->format != SYMJET_REPORT_TOP || !info->left_out)
		return SYMJET_OK;
	SJ_AUTO_FREE sj_bytes line = {0};
	SJ_TRY_ALLOC(sj_append_format(&line, "# %" PRIu64 " more row%s; --limit 0 shows all\n",
				      info->left_out, info->left_out == 1 ? "" : "s"));
	output_flush(&line, 0);
	return SYMJET_OK;
}

static enum symjet_result finish(struct job *job)
{
	const struct report *report = job->state;
	end_counting(job);
	if (!report->is_last_job)
		return SYMJET_OK;
	struct symjet_report wanted = report->wanted, callers = wanted;
	struct symjet_report_info info = {.size = sizeof info};
	callers.callees_of = NULL;
	if (wanted.callers_of && wanted.callees_of) {
		SJ_TRY(write_report(report, &callers, &info));
		output_write("\n", 1);
		wanted.callers_of = NULL;
	}
	SJ_TRY(write_report(report, &wanted, &info));
	if (job->options->quiet)
		return SYMJET_OK;
	if (info.event_count > 1)
		say("reporting %s, the first of several events with samples; --event picks another",
		    *info.event ? info.event : "plain addresses");
	if (wanted.format == SYMJET_REPORT_SVG && info.left_out)
		say("the flame graph leaves out %" PRIu64
		    " narrow boxes, and all above them; a filter "
		    "shows more of a part, and --format folded has all",
		    info.left_out);
	return SYMJET_OK;
}

static enum symjet_result report_init(struct report *report, const struct options *options)
{
	struct symjet_report *wanted = &report->wanted;
	*wanted = options->report;
	wanted->size = sizeof *wanted;
	wanted->format = (enum symjet_report_format)(options->format - TOP);
	wanted->write = write_out;
	wanted->threads = options->threads;
	wanted->options |= (options->demangle ? 0 : SYMJET_REPORT_MANGLED) |
			   (options->inlines ? 0 : SYMJET_REPORT_NO_INLINES);
	if (options->format == TOP && !options->has_limit && output_is_terminal())
		wanted->limit = ROWS_ON_TERMINAL;
	if (options->format == PPROF && output_is_terminal())
		return sj_fail(SYMJET_INVALID,
			       "pprof output is not for a terminal: give -o, or a pipe");
	report->details = symjet_report_details(wanted);
	if (options->baselines.count)
		SJ_TRY(symjet_profile_create(report->details, &report->baseline));
	wanted->baseline = report->baseline;
	return symjet_profile_create(report->details, &report->current);
}

static void report_deinit(struct report *report)
{
	symjet_profile_destroy(report->current);
	symjet_profile_destroy(report->baseline);
}

static enum outcome read_inputs(struct report *report, struct options *options)
{
	static const struct sink sink = {.style = SJ_ESCAPE_TEXT,
					 .is_streaming = true,
					 .work = work,
					 .start = start,
					 .finish = finish,
					 .deinit = end_counting};
	const size_t before = options->baselines.count,
		     count = before + SJ_MAX(options->inputs.count, 1);
	const char *const *inputs =
		options->inputs.count ? options->inputs.at : (const char *[]){options->input};
	enum outcome worst = WHOLE;
	for (size_t i = 0; i < count && worst != FAILED; i++) {
		options->input = i < before ? options->baselines.at[i] : inputs[i - before];
		report->filled = i < before ? report->baseline : report->current;
		report->is_last_job = i + 1 == count;
		enum outcome outcome = run_input(options, &sink, report);
		worst = SJ_MAX(worst, outcome);
	}
	return worst;
}

int run_report(struct options *options)
{
	SJ_AUTO(report_deinit) struct report report = {0};
	bool is_ready =
		succeeds(output_open(options->output)) && succeeds(report_init(&report, options));
	return end_run(is_ready ? read_inputs(&report, options) : FAILED);
}
