#include "cli/summary.h"

#include <inttypes.h>

#include "cli/line_notes.h"
#include "cli/messages.h"
#include "cli/recording_notes.h"
#include "cli/trim.h"

enum {
	MAX_CAUSES = 5
};

struct cause {
	uint64_t count;
	const struct dso_labels *dso;
	enum symjet_status status;
	const char *advice; // NULL if advise() is to choose it
};

typedef SJ_VEC(struct cause) cause_list;

static const char *advise_on_missing(const struct job *job, const struct symjet_dso_info *info)
{
	switch (info->kind) {
	case SYMJET_DSO_KERNEL:
		return "give that kernel's --kallsyms or --vmlinux";
	case SYMJET_DSO_MODULE:
		return "give that boot's --kallsyms, or a --symfs that holds its /lib/modules";
	case SYMJET_DSO_VDSO:
		return "give that kernel's vDSO with --vdso or --buildid-dir";
	case SYMJET_DSO_JIT:
		if (job->input.format == INPUT_PPROF)
			return "only its profiler can name JIT code";
		if (!strcmp(info->name, "/tmp/perf-0.map"))
			return "this is anonymous memory; give --maps PID=FILE, so that its JIT "
			       "map can be found";
		if (strcmp(info->problem, "not found") != 0)
			return "give a --symfs that holds the process's own file";
		return "have the runtime write a perf map or a jitdump, as node --perf-basic-prof "
		       "does";
	case SYMJET_DSO_OTHER:
		return "";
	default:
		if (job->input.format == INPUT_BUILD_ID)
			return info->elf_class ? "produce pairs with --fields build_id,lookup, "
						 "and give --from objdump"
					       : "give a --debug-dir that holds this build-id";
		if (job->input.format == INPUT_PPROF)
			return "give --elf, or a --symfs or --debug-dir that holds the very file "
			       "that ran";
		return "give a --symfs or --debug-dir that holds the very file that ran";
	}
}

static const char *advise(const struct job *job, const struct symjet_dso_info *info,
			  enum symjet_status status)
{
	if (status == SYMJET_NO_MAP && job->input.format == INPUT_PPROF)
		return job->no_map_note ? job->no_map_note : "outside the kernel that was given";
	if (status == SYMJET_NO_MAP && job->sources.recording)
		return "the file's maps do not cover them";
	if (status == SYMJET_NO_MAP)
		return *job->sources.kernel_note
			       ? job->sources.kernel_note
			       : "no map covers them; see --maps, --pid, --elf and --kallsyms";
	if (status == SYMJET_BAD_INPUT)
		return "see the messages above";
	if (status == SYMJET_AMBIGUOUS)
		return "several functions have had these addresses; have the runtime write a "
		       "jitdump, as node --perf-prof does, and record with -k mono";
	if (status != SYMJET_NO_SYMBOL)
		return advise_on_missing(job, info);
	if (job->names_nothing)
		return "outside the file's segments";
	if (info->stripped)
		return info->kind == SYMJET_DSO_VDSO
			       ? "the vDSO names only its entry points"
			       : "it is stripped; install its debug symbols, or give --debug-dir";
	if (info->kind == SYMJET_DSO_MODULE)
		return "outside its known sections; give that boot's --kallsyms or "
		       "--module-sections";
	return "no symbol covers them";
}

static void print_cause(const struct job *job, const struct cause *cause)
{
	// The engine's info is fresher than the worker's copy, which serves if the DSO is retired.
	struct symjet_dso_info info = cause->dso->info;
	symjet_dso_info(job->sources.engine, cause->dso->id, &info);
	const char *advice = cause->advice ? cause->advice : advise(job, &info, cause->status);
	// A profile has no pids, so the JIT map that was looked for means nothing.
	if (job->input.format == INPUT_PPROF && info.kind == SYMJET_DSO_JIT) {
		info.name = "memory that no ELF file backs";
		*info.problem = '\0';
	}
	say("  %" PRIu64 " %s%s%s: %s%s%s", cause->count, symjet_status_name(cause->status),
	    cause->dso->id ? " in " : "", cause->dso->id ? info.name : "", info.problem,
	    *info.problem && *advice ? "; " : "", advice);
}

static int compare_causes(const void *a, const void *b)
{
	const struct cause *left = a, *right = b;
	if (left->count != right->count)
		return SJ_ORDER(right->count, left->count);
	int order = strcmp(left->dso->info.name, right->dso->info.name);
	if (!order && left->advice && right->advice)
		return strcmp(left->advice, right->advice);
	return order ? order : SJ_ORDER(left->status, right->status);
}

static bool gather_unmapped(const struct job *job, cause_list *causes)
{
	static const char *const advice[UNMAPPED_KINDS] = {
		[UNMAPPED_SAMPLED] = "sampled where the recording shows no map: during an exec, "
				     "after lost records (try a larger -m), or in a process whose "
				     "maps perf could not read (record as root)",
		[UNMAPPED_CALLER] = "callers, mostly of code built without frame pointers; record "
				    "with --call-graph dwarf",
		[UNMAPPED_KERNEL] = "in no known part of the kernel; record as root, and give that "
				    "boot's --kallsyms",
		[UNMAPPED_GUEST] = "in a guest or a hypervisor; record there to get names",
	};
	for (enum unmapped kind = 0; kind < UNMAPPED_KINDS; kind++) {
		struct cause cause = {0, job->workers->labels.dsos.at[0], SYMJET_NO_MAP,
				      advice[kind]};
		for (unsigned i = 0; i < job->options->threads; i++)
			cause.count += job->workers[i].unmapped[kind];
		if (cause.count && !sj_vec_push(causes, cause))
			return false;
	}
	return true;
}

static bool gather(const struct job *job, cause_list *causes)
{
	SJ_AUTO(sj_map_deinit) struct sj_map numbers = {0};
	if (!sj_vec_reserve(causes, MAX_CAUSES) || !gather_unmapped(job, causes))
		return false;
	for (unsigned i = 0; i < job->options->threads; i++)
		SJ_EACH (dso, &job->workers[i].labels.dsos)
			for (enum symjet_status status = SYMJET_NO_MAP;
			     status < SYMJET_STATUS_COUNT; status++) {
				uint64_t key = (uint64_t)(*dso)->id << 8 | status,
					 number = sj_map_get(&numbers, key),
					 count = (*dso)->misses[status];
				if (number)
					causes->at[number - 1].count += count;
				else if (count &&
					 !(sj_vec_push(causes,
						       (struct cause){count, *dso, status, NULL}) &&
					   sj_map_set(&numbers, key, causes->count)))
					return false;
			}
	sj_vec_sort(causes, compare_causes);
	return true;
}

enum symjet_result print_summary(struct job *job)
{
	SJ_AUTO_FREE cause_list causes = {0};
	SJ_TRY_ALLOC(gather(job, &causes));
	uint64_t total = 0, missed = 0, shown = 0;
	for (unsigned i = 0; i < job->options->threads; i++) {
		total += job->workers[i].addresses;
		missed += job->workers[i].trimming.dropped_misses;
	}
	SJ_EACH (cause, &causes)
		missed += cause->count;
	bool is_one_of_several = job->options->inputs.count > 1 || job->options->baselines.count;
	// Rounded down, so that 100% means all.
	uint64_t permille = (uint64_t)((double)(total - missed) * 1000 / (double)SJ_MAX(total, 1));
	if (!total && !job->written_rows)
		say("%s gave no address", job->input.name);
	if (total)
		say("%s%s%s %" PRIu64 " of %" PRIu64 " addresses (%.1f%%)",
		    is_one_of_several ? job->input.name : "", is_one_of_several ? ": " : "",
		    job->names_nothing ? "located" : "named", total - missed, total,
		    (double)permille / 10);
	for (size_t i = 0; i < SJ_MIN(causes.count, MAX_CAUSES); i++) {
		print_cause(job, &causes.at[i]);
		shown += causes.at[i].count;
	}
	if (job->sink->is_streaming && causes.count >= MOST_BLAMED)
		say("  %" PRIu64 " more in thousands of other places", missed - shown);
	else if (shown < missed)
		say("  %" PRIu64 " more in %zu other places", missed - shown,
		    causes.count - MAX_CAUSES);
	SJ_TRY(print_line_notes(job));
	return job->sources.recording ? print_recording_notes(job) : SYMJET_OK;
}
