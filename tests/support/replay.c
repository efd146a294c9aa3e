#include "support/replay.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "io/linux/clocks.h"
#include "support/require.h"

enum {
	MOST_THREADS = 8
};

struct perf_writer writer;
struct replayed replayed;

struct transcript {
	struct blob slots[SYMJET_POOL_SLOTS(MOST_THREADS)], whole;
	size_t counts[SYMJET_POOL_SLOTS(MOST_THREADS)];
};

void record_sample(struct perf_sample sample)
{
	sample.pid = sample.pid ? sample.pid : PID;
	perf_sample(&writer, sample);
}

void record_map(struct perf_map map)
{
	map.pid = map.pid ? map.pid : PID;
	if (!map.length) {
		map.start = map.start ? map.start : BASE;
		map.length = TEXT_SIZE;
		map.pgoff = TEXT_OFFSET;
	}
	perf_map(&writer, map);
}

void record_task(void (*put)(struct perf_writer *, struct perf_task), struct perf_task task)
{
	task.pid = task.pid ? task.pid : PID;
	put(&writer, task);
}

void record_here(uint64_t milliseconds_ago)
{
	static struct utsname host;
	REQUIRE(!uname(&host));
	writer.host_name = host.nodename;
	writer.release = host.release;
	writer.events[0].is_user_only = true;
	writer.wall_ns = sj_clock_now(CLOCK_REALTIME) - milliseconds_ago * SJ_MILLISECOND;
	writer.clock_ns = RECORDED_AT;
	writer.time = RECORDED_AT - PERF_TICK;
}

// Unlike describe(), this runs on several threads at once.
static enum symjet_result put_frame(struct blob *out, char before, const struct symjet_frame *frame)
{
	char name[128], text[256];
	enum symjet_status status = symjet_frame_status(frame);
	SJ_TRY(symjet_frame_name(engine, frame, name, sizeof name));
	if (status)
		snprintf(text, sizeof text, "%c(%s)", before, symjet_status_name(status));
	else if (frame->offset)
		snprintf(text, sizeof text, "%c%s+%#" PRIx64, before, name, frame->offset);
	else
		snprintf(text, sizeof text, "%c%s", before, name);
	blob_append(out, text, strlen(text));
	return SYMJET_OK;
}

static enum symjet_result name_samples(void *context, const struct symjet_samples *samples,
				       unsigned slot, unsigned worker)
{
	(void)worker;
	struct transcript *transcript = context;
	SJ_AUTO_FREE struct symjet_frame *frames = calloc(samples->batch.count + 1, sizeof *frames);
	REQUIRE(frames);
	SJ_TRY(symjet_resolve(engine, &samples->batch, frames));
	transcript->slots[slot].size = 0;
	transcript->counts[slot] = samples->count;
	for (const struct symjet_sample *at = samples->at; at < samples->at + samples->count;
	     at++) {
		if (at->number < SJ_COUNT(replayed.samples))
			replayed.samples[at->number] = *at;
		for (size_t i = 0; i < at->depth; i++)
			SJ_TRY(put_frame(&transcript->slots[slot], i ? '<' : ' ',
					 &frames[at->first + i]));
	}
	return SYMJET_OK;
}

static enum symjet_result gather(void *context, unsigned slot)
{
	struct transcript *transcript = context;
	blob_append(&transcript->whole, transcript->slots[slot].bytes,
		    transcript->slots[slot].size);
	replayed.count += transcript->counts[slot];
	return SYMJET_OK;
}

// What goes through a pipe must fit in it.
static int open_input(const struct blob *bytes, bool through_pipe)
{
	int ends[2];
	if (!through_pipe) {
		unlink("perf.data"); // truncating it would wait for the disk
		file_write("perf.data", "w", bytes->bytes, bytes->size);
		return open("perf.data", O_RDONLY | O_CLOEXEC);
	}
	REQUIRE(!pipe2(ends, O_CLOEXEC | O_NONBLOCK));
	REQUIRE(write(ends[1], bytes->bytes, bytes->size) == (ssize_t)bytes->size);
	close(ends[1]);
	return ends[0];
}

static enum symjet_result run(struct replay_options *options, int fd, struct transcript *transcript)
{
	struct symjet_recording *recording;
	options->kernel.size = sizeof options->kernel;
	struct symjet_recording_options settings = {.size = sizeof settings,
						    .name = "perf.data",
						    .kernel = &options->kernel,
						    .reorder_limit = options->reorder_limit,
						    .fd = fd,
						    .without_maps = options->without_maps};
	SJ_TRY(symjet_recording_open(engine, &settings, &recording));
	struct symjet_replay stages = {.size = sizeof stages,
				       .context = transcript,
				       .work = name_samples,
				       .write = gather,
				       .threads = options->threads ? options->threads : 1};
	REQUIRE(stages.threads <= MOST_THREADS);
	enum symjet_result result = symjet_recording_replay(recording, &stages);
	REQUIRE(!symjet_recording_info(recording, &replayed.info));
	for (uint32_t i = 0; i < SJ_MIN(replayed.info.event_count, PERF_MAX_EVENT_TYPES); i++) {
		replayed.events[i].size = sizeof replayed.events[i];
		REQUIRE(!symjet_recording_event(recording, i, &replayed.events[i]));
	}
	symjet_recording_close(recording);
	return result;
}

const char *replay(struct replay_options options)
{
	struct blob built =
		options.bytes || options.directory ? (struct blob){0} : perf_build(&writer);
	int fd = options.directory
			 ? open(options.directory, O_RDONLY | O_CLOEXEC)
			 : open_input(options.bytes ? options.bytes : &built, options.through_pipe);
	if (options.age)
		backdate("perf.data", options.age);
	struct transcript transcript = {0};
	replayed = (struct replayed){.info.size = sizeof replayed.info};
	replayed.result = run(&options, fd, &transcript);
	replayed.error = format("%s", replayed.result ? symjet_last_error() : "");
	blob_append(&transcript.whole, NULL, 2);
	const char *text = format("%s", (char *)transcript.whole.bytes + 1);
	for (size_t i = 0; i < SJ_COUNT(transcript.slots); i++)
		free(transcript.slots[i].bytes);
	free(transcript.whole.bytes);
	free(built.bytes);
	close(fd);
	if (!options.may_fail && replayed.result)
		cr_assert_fail("%s", replayed.error);
	return text;
}

void map_two_functions(void)
{
	MMAP(.path = PUT_ELF("lib", .symbols = SYMBOLS(FUNC("f", TEXT_ADDR, 0x100),
						       FUNC("g", TEXT_ADDR + 0x100, 0x100))));
}

enum symjet_result replay_file(struct symjet_replay stages)
{
	SJ_AUTO_CLOSE int fd = open("perf.data", O_RDONLY);
	struct symjet_recording *recording;
	OK(symjet_recording_open(engine,
				 &(struct symjet_recording_options){
					 sizeof(struct symjet_recording_options), .fd = fd},
				 &recording));
	enum symjet_result result = symjet_recording_replay(recording, &stages);
	symjet_recording_close(recording);
	return result;
}
