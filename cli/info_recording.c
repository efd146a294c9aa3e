#include "cli/info_recording.h"

#include <arpa/inet.h>
#include <time.h>

#include "base/escape.h"
#include "base/limits.h"
#include "cli/census.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/time_span.h"

enum {
	MAX_COMMANDS = 40,
	MAX_IDS = 4, // pids, and as many tids, shown for a command
	COMM_SIZE = sizeof((struct symjet_sample *)NULL)->comm,
};

struct event_totals {
	uint64_t samples, period;
};

// The value under which a census counts a process or a thread.
struct task {
	char comm[COMM_SIZE];
	uint32_t id; // big-endian, so that ties are ranked by it
};

struct contents {
	struct symjet_recording *recording;
	uint64_t samples, rows;
	struct time_span times;
	SJ_VEC(struct event_totals) events;
	struct census commands, processes, threads;
};

static void contents_deinit(struct contents *contents)
{
	symjet_recording_close(contents->recording);
	free(contents->events.at);
	census_deinit(&contents->commands);
	census_deinit(&contents->processes);
	census_deinit(&contents->threads);
}

static enum symjet_result count_task(struct census *tasks, const char *comm, uint32_t id)
{
	struct task task = {.id = htonl(id)};
	memcpy(task.comm, comm, sizeof task.comm);
	return census_add(tasks, &task, sizeof task, 1);
}

static enum symjet_result count_sample(struct contents *contents,
				       const struct symjet_sample *sample)
{
	while (contents->events.count <= sample->event)
		SJ_TRY_ALLOC(sj_vec_push(&contents->events, (struct event_totals){0}));
	struct event_totals *event = &contents->events.at[sample->event];
	event->samples++;
	if (__builtin_add_overflow(event->period, sample->period, &event->period))
		event->period = UINT64_MAX;
	contents->samples++;
	time_span_add(&contents->times, sample->time);
	SJ_TRY(census_add(&contents->commands, sample->comm, COMM_SIZE, 1));
	SJ_TRY(count_task(&contents->processes, sample->comm, sample->pid));
	return count_task(&contents->threads, sample->comm, sample->tid);
}

static enum symjet_result count_samples(void *context, const struct symjet_samples *samples,
					unsigned slot, unsigned worker)
{
	(void)slot, (void)worker;
	struct contents *contents = context;
	for (size_t i = 0; i < samples->count; i++)
		SJ_TRY(count_sample(contents, &samples->at[i]));
	struct symjet_recording_info info = {.size = sizeof info};
	SJ_TRY(symjet_recording_info(contents->recording, &info));
	progress_update(contents->rows += samples->batch.count, info.bytes_read);
	return SYMJET_OK;
}

static bool put_date(sj_bytes *out, uint64_t first, const struct symjet_recording_info *info)
{
	time_t seconds = (time_t)((info->clock_origin + first) / NANOSECONDS);
	struct tm parts;
	char date[64];
	if (!info->clock_origin || !gmtime_r(&seconds, &parts) ||
	    !strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S", &parts))
		return sj_append_format(out, "date        not recorded\n");
	return sj_append_format(out, "date        %s UTC%s\n", date,
				info->has_clock_data ? "" : ", going by the file's mtime");
}

static bool put_times(sj_bytes *out, struct time_span times,
		      const struct symjet_recording_info *info)
{
	char text[TIME_SPAN_TEXT];
	uint64_t duration = times.last - times.first;
	if (!times.first)
		return sj_append_format(out, "time        not recorded\n");
	return sj_append_format(out, "time        %s\nduration    %" PRIu64 ".%06" PRIu64 " s\n",
				time_span_format(times, text), duration / NANOSECONDS,
				duration % NANOSECONDS / 1000) &&
	       put_date(out, times.first, info);
}

static bool put_losses(sj_bytes *out, const struct symjet_recording_info *info)
{
	return (info->lost_records || info->lost_samples
			? sj_append_format(
				  out, "lost        %" PRIu64 " records and %" PRIu64 " samples\n",
				  info->lost_records, info->lost_samples)
			: sj_append_format(out, "lost        nothing\n")) &&
	       (!info->filtered_samples ||
		sj_append_format(out, "filtered    %" PRIu64 " samples, by perf record --filter\n",
				 info->filtered_samples)) &&
	       (!info->late_samples ||
		sj_append_format(out,
				 "late        %" PRIu64 " samples, which are out of time order\n",
				 info->late_samples));
}

static bool put_event(sj_bytes *out, const struct symjet_event_type *type,
		      struct event_totals totals)
{
	static const char *const sources[] = {
		[SYMJET_SOURCE_NONE] = "none",         [SYMJET_SOURCE_CHAIN] = "fp",
		[SYMJET_SOURCE_DEFERRED] = "fp,defer", [SYMJET_SOURCE_SAVED] = "dwarf",
		[SYMJET_SOURCE_BRANCHES] = "lbr",      [SYMJET_SOURCE_OFF_CPU] = "off-cpu",
	};
	char rate[32], stacks[32];
	snprintf(rate, sizeof rate, type->frequency ? "%" PRIu64 " Hz" : "every %" PRIu64,
		 type->frequency ? type->frequency : type->period);
	snprintf(stacks, sizeof stacks,
		 type->stack_source == SYMJET_SOURCE_SAVED ? "%s,%" PRIu32 : "%s",
		 sources[type->stack_source], type->stack_size);
	return sj_append_format(out, "%10" PRIu64 "  %16" PRIu64 "  %-14s  %-11s  ", totals.samples,
				totals.period, rate, stacks) &&
	       sj_append_escaped(out, type->name, SJ_ESCAPE_TEXT) && sj_append_format(out, "\n");
}

static bool put_events(sj_bytes *out, const struct contents *contents)
{
	bool ok = sj_append_format(out, "\n%10s  %16s  %-14s  %-11s  event\n", "samples",
				   "total period", "asked for", "stacks");
	struct symjet_event_type type = {.size = sizeof type};
	for (uint32_t i = 0; ok && !symjet_recording_event(contents->recording, i, &type); i++)
		ok = put_event(out, &type,
			       i < contents->events.count ? contents->events.at[i]
							  : (struct event_totals){0});
	return ok;
}

// Appends `what`, and then the first ids that have this command, as --pid and --tid take them.
static bool put_ids(sj_bytes *out, const char *what, const struct census *tasks, const char *comm)
{
	size_t count = 0;
	bool ok = true;
	SJ_EACH (entry, &tasks->entries) {
		struct task task;
		memcpy(&task, entry->value->text, sizeof task);
		if (!memcmp(task.comm, comm, sizeof task.comm) && count++ < MAX_IDS)
			ok = ok && sj_append_format(out, "%s%" PRId32, count > 1 ? "," : what,
						    (int32_t)ntohl(task.id));
	}
	return ok && (count <= MAX_IDS || sj_append_format(out, " and %zu more", count - MAX_IDS));
}

static bool put_command(sj_bytes *out, const struct contents *contents,
			const struct census_entry *command)
{
	const char *comm = command->value->text;
	char name[SJ_ESCAPED_MAX(COMM_SIZE)];
	*sj_escape(name, comm, strlen(comm), SJ_ESCAPE_TEXT) = '\0';
	return sj_append_format(out, "%10" PRIu64 "  %-16s", command->samples, name) &&
	       put_ids(out, "  pid ", &contents->processes, comm) &&
	       put_ids(out, "  tid ", &contents->threads, comm) && sj_append_format(out, "\n");
}

static bool put_commands(sj_bytes *out, struct contents *contents)
{
	census_rank(&contents->commands);
	census_rank(&contents->processes);
	census_rank(&contents->threads);
	const size_t count = contents->commands.entries.count, shown = SJ_MIN(count, MAX_COMMANDS);
	uint64_t rest = contents->samples;
	bool ok = !count ||
		  sj_append_format(out, "\n%10s  %-16s  its busiest processes and threads\n",
				   "samples", "command");
	for (size_t i = 0; ok && i < shown; i++) {
		ok = put_command(out, contents, &contents->commands.entries.at[i]);
		rest -= contents->commands.entries.at[i].samples;
	}
	return ok &&
	       (!rest ||
		sj_append_format(out, "%10" PRIu64 "  in %zu more\n", rest, count - shown)) &&
	       (!contents->threads.uncounted ||
		sj_append_format(
			out,
			"\nOnly the first %d threads are told apart. Later ones have %" PRIu64
			" samples.\n",
			SJ_MAX_CENSUS_VALUES, contents->threads.uncounted));
}

static enum symjet_result write_page(struct contents *contents, const char *name)
{
	SJ_AUTO_FREE sj_bytes page = {0};
	struct symjet_recording_info info = {.size = sizeof info};
	SJ_TRY(symjet_recording_info(contents->recording, &info));
	SJ_TRY_ALLOC(sj_append_format(&page, "recording   ") &&
		     sj_append_escaped(&page, name, SJ_ESCAPE_TEXT) &&
		     sj_append_format(&page, "\nsamples     %" PRIu64 "\n", contents->samples) &&
		     put_times(&page, contents->times, &info) && put_losses(&page, &info) &&
		     put_events(&page, contents) && put_commands(&page, contents));
	output_flush(&page, 0);
	return SYMJET_OK;
}

enum symjet_result describe_recording(struct symjet_engine *engine, const struct input *input)
{
	SJ_AUTO(contents_deinit) struct contents contents = {0};
	struct symjet_recording_options settings = {
		.size = sizeof settings,
		.name = input->name,
		.prefix = input->prefix,
		.prefix_size = input->prefix_size,
		.fd = input->fd,
		.without_maps = 1,
	};
	SJ_TRY(symjet_recording_open(engine, &settings, &contents.recording));
	// Reading is most of the work, so more threads would gain little.
	struct symjet_replay replay = {
		.size = sizeof replay, .context = &contents, .work = count_samples, .threads = 1};
	output_linger_on_interrupt(!input->size);
	enum symjet_result result = symjet_recording_replay(contents.recording, &replay);
	output_linger_on_interrupt(false);
	progress_stop();
	char fault[SJ_MESSAGE_MAX];
	snprintf(fault, sizeof fault, "%s", symjet_last_error());
	SJ_TRY(write_page(&contents, input->name));
	return result == SYMJET_OK ? SYMJET_OK : sj_fail(result, "%s", fault);
}
