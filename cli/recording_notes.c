#include "cli/recording_notes.h"

#include <inttypes.h>

#include "cli/messages.h"
#include "cli/output.h"

enum {
	MAX_PLACES = 3,
	LONGEST_COPY = 65528,
};

// Where stacks stopped.
struct place {
	uint64_t count;
	const struct dso_labels *dso;
};

typedef SJ_VEC(struct place) place_list;

static int compare_names(const void *a, const void *b)
{
	const struct dso_labels *left = ((const struct place *)a)->dso,
				*right = ((const struct place *)b)->dso;
	int order = strcmp(left->info.name, right->info.name);
	return order ? order : SJ_ORDER(left->id, right->id);
}

static int compare_counts(const void *a, const void *b)
{
	const struct place *left = a, *right = b;
	return left->count != right->count ? SJ_ORDER(right->count, left->count)
					   : compare_names(a, b);
}

// Lists the DSOs where stacks stopped with `end`: each name once, and the highest count first.
static bool gather(const struct job *job, enum symjet_stack_end end, place_list *places)
{
	for (unsigned i = 0; i < job->options->threads; i++)
		SJ_EACH (dso, &job->workers[i].labels.dsos) {
			struct place place = {end == SYMJET_STACK_NO_FILE
						      ? (*dso)->stacks_without_file
						      : (*dso)->stacks_without_rules,
					      *dso};
			if (place.count && !sj_vec_push(places, place))
				return false;
		}
	sj_vec_sort(places, compare_names);
	size_t kept = 0;
	SJ_EACH (place, places)
		if (kept && !strcmp(place->dso->info.name, places->at[kept - 1].dso->info.name))
			places->at[kept - 1].count += place->count;
		else
			places->at[kept++] = *place;
	places->count = kept;
	sj_vec_sort(places, compare_counts);
	return true;
}

static const char *explain(const struct dso_labels *dso, enum symjet_stack_end end)
{
	if (!dso->id)
		return end == SYMJET_STACK_NO_FILE
			       ? "the recording shows no code there"
			       : "no frame pointer leads on; have the runtime keep them";
	if (dso->info.kind == SYMJET_DSO_JIT)
		return "no frame pointer leads on; have the runtime keep them, as java "
		       "-XX:+PreserveFramePointer does";
	if (end == SYMJET_STACK_NO_RULES)
		return "no unwind rule leads on; give a --debug-dir with its .debug_frame, or "
		       "build it with -fasynchronous-unwind-tables";
	return dso->info.kind == SYMJET_DSO_VDSO
		       ? "its image is missing; record without -N and with --no-buildid-mmap, or "
			 "give --vdso the one that symjet collect --pid copies on that kernel"
		       : "the file is missing; give a --symfs that holds the very file that ran";
}

static enum symjet_result print_places(const struct job *job, enum symjet_stack_end end,
				       uint64_t total)
{
	SJ_AUTO_FREE place_list places = {0};
	SJ_TRY_ALLOC(gather(job, end, &places));
	for (size_t i = 0; i < SJ_MIN(places.count, MAX_PLACES); i++) {
		const struct dso_labels *dso = places.at[i].dso;
		say("  %" PRIu64 " stop in %s: %s", places.at[i].count,
		    dso->id ? dso->info.name : "memory of no file", explain(dso, end));
		total -= places.at[i].count;
	}
	if (total)
		say("  %" PRIu64 " more stop in %zu other places, for want of %s", total,
		    places.count - MAX_PLACES, end == SYMJET_STACK_NO_FILE ? "the file" : "a rule");
	return SYMJET_OK;
}

static void print_short_copies(struct symjet_recording *recording, uint64_t count)
{
	uint32_t size = 0;
	struct symjet_event_type type = {.size = sizeof type};
	for (uint32_t i = 0; !symjet_recording_event(recording, i, &type); i++)
		size = SJ_MAX(size, type.stack_size);
	if (size < LONGEST_COPY)
		say("  %" PRIu64 " are deeper than the %" PRIu32
		    " bytes saved; record with --call-graph dwarf,%" PRIu32,
		    count, size, SJ_MIN(SJ_MAX(4 * size, 8192), LONGEST_COPY));
	else
		say("  %" PRIu64 " are deeper than perf can save; build with frame pointers, and "
		    "record with --call-graph fp",
		    count);
}

static enum symjet_result print_unwinding(const struct job *job, const uint64_t *ends)
{
	static const char *const reasons[] = {
		[SYMJET_STACK_UNREADABLE] = "stop where the kernel could not read the stack, as in "
					    "a page fault or an exit",
		[SYMJET_STACK_OTHER_CPU] = "are not known to be of x86-64, i386 or AArch64; record "
					   "with --call-graph fp",
		[SYMJET_STACK_NO_REGISTERS] =
			"lack the registers to start from; record without --user-regs",
		[SYMJET_STACK_SWITCHED] = "stop where Go's runtime or a signal handler has "
					  "switched stacks; perf saves only one",
	};
	uint64_t saved = 0;
	for (size_t end = SYMJET_STACK_WHOLE; end < SJ_COUNT(reasons); end++)
		saved += end == SYMJET_STACK_IN_EXEC || end == SYMJET_STACK_NEVER_CAME ? 0
										       : ends[end];
	if (saved)
		say("unwound %" PRIu64 " of %" PRIu64 " user stacks to their end",
		    ends[SYMJET_STACK_WHOLE], saved);
	if (ends[SYMJET_STACK_SHORT_COPY])
		print_short_copies(job->sources.recording, ends[SYMJET_STACK_SHORT_COPY]);
	SJ_TRY(print_places(job, SYMJET_STACK_NO_FILE, ends[SYMJET_STACK_NO_FILE]));
	SJ_TRY(print_places(job, SYMJET_STACK_NO_RULES, ends[SYMJET_STACK_NO_RULES]));
	for (size_t end = 0; end < SJ_COUNT(reasons); end++)
		if (reasons[end] && ends[end])
			say("  %" PRIu64 " %s", ends[end], reasons[end]);
	return SYMJET_OK;
}

static void print_losses(const struct symjet_recording_info *info)
{
	if (info->lost_records || info->lost_samples)
		say("%" PRIu64 " records and %" PRIu64
		    " samples were lost while recording; try a larger -m or a lower -F",
		    info->lost_records, info->lost_samples);
	if (info->lost_records)
		say("the lost records may have changed maps, so maps may be stale and names may be "
		    "wrong");
	if (info->filtered_samples)
		say("%" PRIu64 " samples were dropped by the recording's --filter",
		    info->filtered_samples);
	if (info->late_samples)
		say("%" PRIu64 " samples were recorded too late to be put in time order",
		    info->late_samples);
}

static enum symjet_result print_omissions(uint64_t omissions)
{
	static const struct {
		enum symjet_omission kind;
		const char *name;
	} kinds[] = {
		{SYMJET_OMITS_PAYLOADS, "tracepoint or other raw payloads"},
		{SYMJET_OMITS_BRANCHES, "branch records"},
		{SYMJET_OMITS_TRACES, "hardware traces"},
		{SYMJET_OMITS_DATA, "data addresses"},
		{SYMJET_OMITS_WEIGHTS, "weights"},
		{SYMJET_OMITS_REGISTERS, "registers"},
		{SYMJET_OMITS_SWITCHES, "context switches"},
		{SYMJET_OMITS_COUNTS, "counter values"},
		{SYMJET_OMITS_CGROUPS, "cgroups"},
		{SYMJET_OMITS_NAMESPACES, "namespaces"},
		{SYMJET_OMITS_PAGE_SIZES, "page sizes"},
		{SYMJET_OMITS_TRANSACTIONS, "transaction flags"},
		{SYMJET_OMITS_THROTTLING, "times when the kernel throttled sampling"},
		{SYMJET_OMITS_UNKNOWN, "fields or records of a newer kernel"},
	};
	SJ_AUTO_FREE sj_bytes list = {0};
	for (size_t i = 0; i < SJ_COUNT(kinds); i++)
		if (omissions & kinds[i].kind)
			SJ_TRY_ALLOC(sj_append_format(&list, "%s%s", list.count ? ", " : "",
						      kinds[i].name));
	if (list.count)
		say("the output leaves out the recording's %.*s; perf script can show them",
		    (int)list.count, list.at);
	return SYMJET_OK;
}

enum symjet_result print_recording_notes(const struct job *job)
{
	uint64_t ends[SYMJET_STACK_END_COUNT] = {0};
	for (unsigned i = 0; i < job->options->threads; i++)
		for (size_t end = 0; end < SJ_COUNT(ends); end++)
			ends[end] += job->workers[i].stack_ends[end];
	SJ_TRY(print_unwinding(job, ends));
	if (ends[SYMJET_STACK_IN_EXEC])
		say("%" PRIu64 " samples were taken during an exec, and so have no user frames",
		    ends[SYMJET_STACK_IN_EXEC]);
	if (ends[SYMJET_STACK_NEVER_CAME])
		say("%" PRIu64 " samples lack their deferred user frames, as their threads did not "
		    "return from the kernel in time; record without defer to get them",
		    ends[SYMJET_STACK_NEVER_CAME]);
	struct symjet_recording_info info = {.size = sizeof info};
	SJ_TRY(symjet_recording_info(job->sources.recording, &info));
	print_losses(&info);
	return print_omissions(info.omissions);
}
