// Scenarios in which a recording's stacks take work: unwinding, waiting, and merging files.
#include <fcntl.h>

#include "attempt.h"
#include "support/saved_stacks.h"

static void record_saved(const char *path, struct perf_writer writer)
{
	writer.events[0] = (struct perf_type){
		.fields = PERF_SAMPLE_READ, .read_format = PERF_FORMAT_ID, .is_inherited = true};
	saved_set_up(&writer, EM_X86_64, 4096);
	perf_kernel(&writer, "_text", KERNEL);
	perf_build_id(&writer, "[kernel.kallsyms]", "aa11", false);
	perf_ksymbol(&writer, (struct perf_ksymbol){
				      .start = KERNEL + (1 << 30), .length = 8, .name = "bpf"});
	saved_map_library(&writer, PID, "/lib/unwound");
	for (uint32_t i = 0; i < 2; i++) {
		saved_sample(&writer, EM_X86_64, (struct perf_sample){PID, PID + i, .count = 1},
			     SAVED_LEAF, CHAIN(SAVED_MID + 1, SAVED_START + 1));
		if (writer.has_parts)
			perf_write_part(i ? "threads/data.1" : "threads/data.0", &writer);
	}
	perf_round(&writer);
	perf_write(path, &writer);
}

static void record_deferred(void)
{
	struct perf_writer writer = {.events[0].defers = true};
	saved_map_library(&writer, PID, "/lib/unwound");
	for (uint32_t i = 0; i < 2; i++)
		perf_sample(&writer, (struct perf_sample){PID, PID + i, .ip = SAVED_LEAF,
							  .chain = CHAIN(PERF_DEFERRED, 7)});
	for (uint32_t i = 0; i < 2; i++)
		perf_deferred(&writer, 7,
			      (struct perf_sample){
				      PID, PID + i,
				      .chain = CHAIN(SAVED_LEAF, SAVED_MID + 1, SAVED_START + 1)});
	perf_write("deferred.data", &writer);
}

static void prepare(void)
{
	saved_write_library("lib/unwound", (struct cfi_file){0}, (struct cfi_bytes)CFI(""));
	record_saved("saved.data", (struct perf_writer){0});
	record_saved("threads/data",
		     (struct perf_writer){.has_parts = true, .compression = PERF_COMPRESSED});
	record_deferred();
}

// A fault must not pass for the end of a stack.
static enum symjet_result check_samples(void *count, const struct symjet_samples *samples,
					unsigned slot, unsigned worker)
{
	static const char *const expected[] = {"leaf", "mid", "start"};
	struct symjet_frame frames[6];
	(void)slot;
	(void)worker;
	CHECK(samples->batch.count == 3 * samples->count &&
	      samples->batch.count <= SJ_COUNT(frames));
	SJ_TRY(symjet_resolve(engine, &samples->batch, frames));
	for (size_t row = 0; row < samples->batch.count; row++) {
		char name[NAME_SIZE];
		SJ_TRY(name_frame(engine, frames[row], name));
		CHECK_SEEING(!strcmp(name, expected[row % 3]), name);
	}
	*(_Atomic size_t *)count += samples->count;
	return SYMJET_OK;
}

static enum symjet_result replay(const char *path, uint32_t threads)
{
	SJ_AUTO_CLOSE int fd = open(path, O_RDONLY);
	if (fd < 0)
		return sj_fail_errno(errno, path);
	_Atomic size_t count = 0;
	struct symjet_recording *recording;
	struct symjet_recording_options options = {.size = sizeof options, .fd = fd};
	struct symjet_replay stages = {sizeof stages, &count, check_samples, .threads = threads};
	SJ_TRY(symjet_recording_open(engine, &options, &recording));
	enum symjet_result result = symjet_recording_replay(recording, &stages);
	symjet_recording_close(recording);
	CHECK(result != SYMJET_OK || count == 2);
	return result;
}

static void unwind(void)
{
	start_engine(2, false);
	ATTEMPT(replay("saved.data", 2));
}

static void merge(void)
{
	start_engine(1, false);
	ATTEMPT(replay("threads", 1));
}

static void defer(void)
{
	start_engine(1, false);
	ATTEMPT(replay("deferred.data", 1));
}

const struct scenario stack_scenarios[] = {
	{"saved stacks", prepare, unwind},
	{"directory", prepare, merge},
	{"deferred frames", prepare, defer},
	{0},
};
