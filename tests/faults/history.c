// Scenarios in which maps change: updates, and replays of recordings.
#include "attempt.h"
#include "support/perf_writer.h"

#include <fcntl.h>

#define BPF 0xffffffffa0000000

static void prepare_libraries(void)
{
	ELF("lib/one", .symbols = SYMBOLS(FUNC("one", TEXT_ADDR, TEXT_SIZE)));
	ELF("lib/two", .symbols = SYMBOLS(FUNC("two", TEXT_ADDR, TEXT_SIZE)));
}

static struct symjet_event at(uint64_t time, struct symjet_event event)
{
	event.time = time;
	return event;
}

static uint64_t process_count(void)
{
	struct symjet_stats stats = {.size = sizeof stats};
	OK(symjet_engine_stats(engine, &stats));
	return stats.processes;
}

// A late map that a child must inherit, and one of every other kind of event.
static void update_more(void)
{
	const struct symjet_event events[] = {
		{SYMJET_EVENT_FORK, PID + 1, 30, .parent = PID},
		at(40, map_event(PID + 1, 50, NULL)),
		{SYMJET_EVENT_FORK, PID + 2, 45, .parent = PID + 1},
		{SYMJET_EVENT_UNMAP, PID, 50, BASE + 0x10, .length = 20 * TEXT_SIZE},
		at(20, map_event(PID, 1, "/lib/two")),
		{SYMJET_EVENT_EXEC, PID + 2, .time = 55},
		{SYMJET_EVENT_EXIT, PID + 2, .time = 60},
		{SYMJET_EVENT_SYMBOL, SYMJET_KERNEL_PID, 10, BPF, 0x100, .path = "bpf_prog"},
	};
	while (FAILS(symjet_update(engine, events, SJ_COUNT(events)))) {
		CHECK(process_count() == 1);
		for (uint64_t page = 0; page < 40; page++)
			EXPECT(PID, 0, BASE + page * TEXT_SIZE + 0x10, "one");
		EXPECT(PID + 1, 0, BASE, "(no-map)");
		EXPECT(PID, 0, BPF, "(no-map)");
	}
}

static void update(void)
{
	struct symjet_event events[40];
	for (uint64_t page = 0; page < SJ_COUNT(events); page++)
		events[page] = at(10, map_event(PID, page, "/lib/one"));
	start_engine(1, false);
	while (FAILS(symjet_update(engine, events, SJ_COUNT(events))))
		EXPECT(PID, 0, BASE, "(no-map)");
	update_more();
	EXPECT(PID, 15, BASE + TEXT_SIZE, "one");
	EXPECT(PID + 2, 50, BASE + TEXT_SIZE, "two");
	CHECK(process_count() == 4);
	ATTEMPT(symjet_retire(engine, 100));
	CHECK(process_count() == 3);
	EXPECT(PID, 0, BASE, "one");
	EXPECT(PID, 0, BASE + TEXT_SIZE, "(no-map)");
	EXPECT(PID + 1, 0, BASE + TEXT_SIZE, "two");
	EXPECT(PID, 0, BPF, "bpf_prog");
}

static struct blob file_bytes, pipe_bytes;

static struct blob record(struct perf_writer writer)
{
	struct perf_map map = {.pid = PID,
			       .start = BASE,
			       .length = TEXT_SIZE,
			       .pgoff = TEXT_OFFSET,
			       .path = "/lib/one"};
	perf_build_id(&writer, "/lib/unused", "cc33", false);
	perf_kernel(&writer, "_text", KERNEL);
	perf_comm(&writer, (struct perf_task){.pid = PID, .comm = "app", .is_exec = true});
	perf_map(&writer, map);
	perf_sample(&writer, (struct perf_sample){.pid = PID, .ip = BASE});
	perf_fork(&writer, (struct perf_task){.pid = PID + 1, .parent = PID});
	map.path = "/lib/two";
	perf_map(&writer, map);
	perf_round(&writer);
	perf_ksymbol(&writer, (struct perf_ksymbol){.start = BPF, .length = 8, .name = "bpf_prog"});
	perf_sample(&writer, (struct perf_sample){
				     .pid = PID,
				     .mode = PERF_RECORD_MISC_KERNEL,
				     .chain = CHAIN(BPF, KERNEL + 0x101, PERF_CONTEXT_USER, BASE)});
	perf_sample(&writer, (struct perf_sample){.pid = PID + 1, .ip = BASE});
	perf_exit(&writer, (struct perf_task){.pid = PID + 1});
	perf_round(&writer);
	return perf_build(&writer);
}

static void prepare_recordings(void)
{
	prepare_libraries();
	put_text("proc/kallsyms", "ffffffff81000000 T _text\nffffffff81000100 T schedule\n");
	if (file_bytes.size)
		return;
	file_bytes = record((struct perf_writer){0});
	pipe_bytes = record((struct perf_writer){.is_pipe = true, .compression = PERF_COMPRESSED});
	file_write("perf.data", "w", file_bytes.bytes, file_bytes.size);
}

static enum symjet_result check_samples(void *rows, const struct symjet_samples *samples,
					unsigned slot, unsigned worker)
{
	static const char *const expected[][3] = {
		{"one"}, {"bpf_prog", "schedule", "two"}, {"one"}};
	struct symjet_frame frames[5];
	(void)slot;
	(void)worker;
	CHECK(samples->batch.count <= SJ_COUNT(frames));
	SJ_TRY(symjet_resolve(engine, &samples->batch, frames));
	for (const struct symjet_sample *at = samples->at; at < samples->at + samples->count; at++)
		for (uint32_t i = 0; i < at->depth; i++) {
			char name[NAME_SIZE];
			SJ_TRY(name_frame(engine, frames[at->first + i], name));
			CHECK_SEEING(!strcmp(name, expected[at->number][i]), name);
			CHECK_SEEING(!strcmp(at->comm, "app"), at->comm);
			++*(_Atomic size_t *)rows;
		}
	return SYMJET_OK;
}

// NULL is the file on disk.
static enum symjet_result replay(const struct blob *piped, uint32_t threads)
{
	SJ_AUTO_CLOSE int fd = piped ? pipe_of(piped) : open("perf.data", O_RDONLY);
	if (fd < 0)
		return sj_fail_errno(errno, "perf.data");
	_Atomic size_t rows = 0;
	struct symjet_recording *recording;
	struct symjet_recording_options options = {.size = sizeof options, .fd = fd};
	struct symjet_replay stages = {sizeof stages, &rows, check_samples, .threads = threads};
	SJ_TRY(symjet_recording_open(engine, &options, &recording));
	enum symjet_result result = symjet_recording_replay(recording, &stages);
	symjet_recording_close(recording);
	CHECK(result != SYMJET_OK || rows == 5);
	return result;
}

static void replay_file(void)
{
	start_engine(3, false);
	ATTEMPT(replay(NULL, 3));
}

static void replay_pipe(void)
{
	start_engine(1, false);
	ATTEMPT(replay(&pipe_bytes, 1));
}

static void replay_piped_file(void)
{
	start_engine(1, false);
	ATTEMPT(replay(&file_bytes, 1));
}

const struct scenario history_scenarios[] = {
	{"updates", prepare_libraries, update},
	{"recording", prepare_recordings, replay_file},
	{"compressed pipe", prepare_recordings, replay_pipe},
	{"piped file", prepare_recordings, replay_piped_file},
	{0},
};
