// A recording, replayed and resolved from a file, and then from a pipe with the same outcome. Input
// with NEXT_FILE in it is a directory instead.
#include <fcntl.h>

#include "base/hash.h"
#include "base/limits.h"
#include "fuzz/probes.h"
#include "fuzz/seeds.h"
#include "io/file.h"
#include "io/perf/format.h"
#include "support/files.h"
#include "support/saved_stacks.h"

enum {
	// A few compressed bytes can stand for millions of samples.
	MOST_ROWS = 1 << 16,
	MOST_PARTS = 4,
};

struct outcome {
	enum symjet_result result;
	uint64_t samples, rows, digest;
};

struct run {
	struct symjet_engine *engine;
	struct symjet_recording *recording;
	struct symjet_counter *counter;
	struct outcome outcome;
};

static void count_stacks(struct run *run, const struct symjet_samples *samples,
			 const struct symjet_frame *frames)
{
	const struct symjet_interned *interned;
	OK(symjet_counter_add(run->counter, samples, &interned));
	for (size_t row = 0; row < samples->batch.count; row++)
		REQUIRE(!memcmp(&interned->frames[interned->numbers[row]], &frames[row],
				sizeof *frames));
}

static enum symjet_result discard(void *context, const void *bytes, size_t size)
{
	(void)context;
	REQUIRE(bytes && size);
	return SYMJET_OK;
}

// One report for each input, since the others are slow beside reading it.
static void write_report(const struct symjet_profile *profile, uint64_t choice)
{
	struct symjet_report report = {sizeof report, choice % 4, .write = discard, .threads = 1};
	if (report.format != SYMJET_REPORT_PPROF && choice / 4 % 2)
		report.baseline = profile;
	enum symjet_result result = symjet_profile_write(profile, &report, NULL);
	REQUIRE(!result || result == SYMJET_TOO_LARGE ||
		(result == SYMJET_NOT_FOUND && report.baseline));
}

static enum symjet_result work(void *context, const struct symjet_samples *samples, unsigned slot,
			       unsigned worker)
{
	struct run *run = context;
	struct outcome *outcome = &run->outcome;
	REQUIRE(slot < SYMJET_POOL_SLOTS(1) && !worker);
	SJ_AUTO_FREE struct symjet_frame *frames = calloc(samples->batch.count + 1, sizeof *frames);
	REQUIRE(frames);
	resolve_checked(run->engine, &samples->batch, frames);
	size_t rows = 0;
	for (size_t i = 0; i < samples->count; i++) {
		const struct symjet_sample *sample = &samples->at[i];
		struct symjet_event_type type = {.size = sizeof type};
		OK(symjet_recording_event(run->recording, sample->event, &type));
		REQUIRE(sample->number == outcome->samples++ && sample->first == rows);
		REQUIRE(!sample->comm[sizeof sample->comm - 1]);
		REQUIRE(sample->depth && sample->stack_end < SYMJET_STACK_END_COUNT);
		rows += sample->depth;
		REQUIRE(rows <= samples->batch.count);
		outcome->digest = sj_hash_bytes(outcome->digest ^ sample->time,
						samples->batch.addrs + sample->first,
						sample->depth * sizeof *samples->batch.addrs);
	}
	REQUIRE(rows == samples->batch.count);
	count_stacks(run, samples, frames);
	return (outcome->rows += rows) > MOST_ROWS ? SYMJET_STOPPED : SYMJET_OK;
}

static struct outcome replay(int fd, const uint8_t *prefix, size_t prefix_size)
{
	ENGINE(engine, 0);
	struct run run = {.engine = engine};
	struct symjet_recording_options options = {.size = sizeof options,
						   .prefix = prefix,
						   .prefix_size = prefix_size,
						   .reorder_limit = 64 * SJ_MIB,
						   .fd = fd};
	struct symjet_replay stages = {
		.size = sizeof stages, .context = &run, .work = work, .threads = 1, .preload = 1};
	struct symjet_profile *profile;
	OK(symjet_profile_create(SYMJET_ALL_DETAILS, &profile));
	enum symjet_result result = symjet_recording_open(engine, &options, &run.recording);
	OK(symjet_counter_create(profile, engine, run.recording, &run.counter));
	if (accepted(result) &&
	    (result = symjet_recording_replay(run.recording, &stages)) != SYMJET_STOPPED)
		accepted(result);
	// Whatever a recording holds, it must not make the library misuse itself.
	REQUIRE(result != SYMJET_INVALID);
	symjet_counter_destroy(run.counter);
	symjet_recording_close(run.recording);
	write_report(profile, run.outcome.digest);
	symjet_profile_destroy(profile);
	run.outcome.result = result;
	return run.outcome;
}

// The pipe format may put its event types last, where only a file can be read for them.
static bool needs_a_file(const uint8_t *data, size_t size)
{
	enum {
		PIPE_HEADER = 16
	};
	struct sj_cursor header =
		sj_cursor_of(data, size, size && (*data == '2') != SJ_HOST_IS_BIG);
	sj_take(&header, SYMJET_MAGIC_SIZE);
	return sj_take_u64(&header) == PIPE_HEADER && sj_take_u32(&header) != SJ_PERF_ATTR;
}

static void write_libraries(void)
{
	static const uint16_t machines[] = {EM_X86_64, EM_386, EM_AARCH64};
	static bool is_done;
	char path[SJ_PATH_MAX];
	for (size_t i = 0; !is_done && i < SJ_COUNT(machines); i++)
		saved_write_library(sj_path(path, "%s/%u.so", scratch_root(), machines[i]),
				    (struct cfi_file){.elf.machine = machines[i]},
				    (struct cfi_bytes)CFI(""));
	is_done = true;
}

static void replay_directory(const uint8_t *data, size_t size)
{
	char path[SJ_PATH_MAX], name[SJ_PATH_MAX];
	for (int part = -1; part < MOST_PARTS; part++) {
		const uint8_t *mark = memmem(data, size, NEXT_FILE, sizeof NEXT_FILE - 1);
		size_t length = mark ? (size_t)(mark - data) : size,
		       used = mark ? length + sizeof NEXT_FILE - 1 : size;
		unlink(sj_path(path, "%s/%s", scratch_root(),
			       part < 0 ? "data" : sj_path(name, "data.%d", part)));
		file_write(path, "w", data, length);
		data += used;
		size -= used;
	}
	SJ_AUTO_CLOSE int fd = open(scratch_root(), O_RDONLY | O_CLOEXEC);
	replay(fd, NULL, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	write_libraries();
	if (size && memmem(data, size, NEXT_FILE, sizeof NEXT_FILE - 1)) {
		replay_directory(data, size);
		return 0;
	}
	MEMORY_FILE(file, data, size);
	struct outcome whole = replay(file.fd, NULL, 0);
	if (size % 4 || whole.result == SYMJET_STOPPED || whole.result == SYMJET_TOO_LARGE ||
	    needs_a_file(data, size))
		return 0;

	// What does not fit in the pipe counts as read already.
	int ends[2];
	REQUIRE(!pipe2(ends, O_CLOEXEC));
	size_t piped = SJ_MIN(size - size / 8, (size_t)fcntl(ends[1], F_GETPIPE_SZ));
	OK(sj_write_all(ends[1], "pipe", data + size - piped, piped));
	close(ends[1]);
	struct outcome streamed = replay(ends[0], data, size - piped);
	close(ends[0]);
	REQUIRE(streamed.result == whole.result && streamed.samples == whole.samples &&
		streamed.digest == whole.digest);
	return 0;
}
