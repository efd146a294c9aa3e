// The forms that perf.data takes, and what samples hold.
#include <fcntl.h>
#include <sys/utsname.h>
#include <time.h>

#include "io/perf/reader.h"
#include "support/replay.h"

SUITE(perf_reading);

#define ID "00112233445566778899aabbccddeeff01234567"
#define USER PERF_CONTEXT_USER
#define KERNEL PERF_CONTEXT_KERNEL
#define K 0xffffffff81000000

static void expect_whole_recording(bool through_pipe)
{
	writer.events[0] = (struct perf_type){.name = "cycles:P"};
	COMM(.comm = "worker", .is_exec = true);
	MMAP(.path = "/gone/a", .is_old = true);
	perf_build_id(&writer, "/gone/a", ID, false);
	SAMPLE(.ip = BASE + 1, .cpu = 3, .period = 77, .time = 0x123456789a);
	perf_round(&writer);
	MMAP(.path = "/gone/b", .start = BASE + 0x1000, .build_id = "bbbb");
	SAMPLE(.tid = PID + 1, .chain = CHAIN(USER, BASE + 0x1002, BASE + 3));
	EXPECT_TEXT(REPLAY(.through_pipe = through_pipe), "a+0x1 b+0x2<a+0x3");
	const struct symjet_sample *first = replayed.samples;
	cr_expect(first->pid == PID && first->tid == PID && first->cpu == 3 &&
		  first->period == 77 && first->time == 0x123456789a);
	cr_expect(first[1].pid == PID && first[1].tid == PID + 1 && first[1].number == 1);
	EXPECT_TEXT(first->comm, "worker");
	EXPECT_TEXT(replayed.events[0].name, "cycles:P");
}

Test(perf_reading, every_container_byte_order_and_compression_reads_alike)
{
	static const uint32_t compressions[] = {0, PERF_COMPRESSED, PERF_COMPRESSED2};
	put_library(format(".debug/.build-id/00/%s/elf", &ID[2]), "a", ID);
	put_library(".debug/.build-id/bb/bb/elf", "b", "bbbb");
	for (unsigned form = 0; form < 8 * SJ_COUNT(compressions); form++) {
		RESTART(0);
		writer = (struct perf_writer){.is_pipe = form & 1,
					      .is_big_endian = form & 2,
					      .host_name = "elsewhere",
					      .compression = compressions[form / 8],
					      .piece = 13};
		expect_whole_recording(form & 4);
	}
}

Test(perf_reading, compressed_records_may_hold_more_than_a_buffer)
{
	writer = (struct perf_writer){.compression = PERF_COMPRESSED2, .piece = 59999};
	map_two_functions();
	for (int i = 0; i < 30000; i++)
		SAMPLE(.ip = BASE);
	cr_expect_eq(strspn(REPLAY(.threads = 3), "f "), 2 * 30000 - 1);
}

Test(perf_reading, attrs_have_the_size_that_they_say)
{
	static const uint32_t sizes[] = {64, 72, 136, 256};
	for (size_t i = 0; i < 2 * SJ_COUNT(sizes); i++) {
		writer = (struct perf_writer){
			.is_pipe = i % 2,
			.attr_size = sizes[i / 2],
			.events = {{"a", .fields = PERF_USUAL_FIELDS | PERF_SAMPLE_ID},
				   {"b", .fields = PERF_USUAL_FIELDS | PERF_SAMPLE_ID}}};
		RESTART(0);
		map_two_functions();
		SAMPLE(.event = 1, .ip = BASE);
		EXPECT_TEXT(REPLAY(0), "f");
		EXPECT_TEXT(replayed.events[replayed.samples[0].event].name, "b");
	}
}

Test(perf_reading, event_types_have_layouts_of_their_own)
{
	const uint64_t least =
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	const uint64_t most = least | PERF_USUAL_FIELDS | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
			      PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_READ;
	for (unsigned form = 0; form < 4; form++) {
		writer = (struct perf_writer){
			.is_pipe = form & 1,
			.is_big_endian = form & 2,
			.events = {{"least", least, .fixed_period = 500},
				   {"single", most, .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING},
				   {"group", most,
				    .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID}}};
		RESTART(0);
		map_two_functions();
		for (uint32_t event = 0; event < 3; event++)
			SAMPLE(.event = event, .cpu = 5, .period = 9, .count = 9,
			       .chain = CHAIN(USER, BASE + event, BASE + 0x101));
		SAMPLE(.ip = BASE, .time = 9000);
		MMAP(.event = 2, .path = put_library("later", "later", NULL), .time = 8000);
		EXPECT_TEXT(REPLAY(0), "f f+0x1<g+0x1 f+0x2<g+0x1 later");
		for (uint32_t event = 0; event < 3; event++) {
			const struct symjet_sample *sample = &replayed.samples[event];
			cr_expect(sample->event == event && sample->cpu == (event ? 5U : 0) &&
				  sample->period == (event ? 9U : 500));
			cr_expect_eq(replayed.events[event].has_stacks, event > 0);
		}
	}
}

Test(perf_reading, event_type_without_a_name_is_named_by_its_number)
{
	SAMPLE(.ip = BASE);
	REPLAY(0);
	EXPECT_TEXT(replayed.events[0].name, "cpu-clock");
}

Test(perf_reading, unknown_records_and_payloads_are_skipped)
{
	for (unsigned form = 0; form < 4; form++) {
		writer = (struct perf_writer){.is_pipe = form & 1, .is_big_endian = form & 2};
		RESTART(0);
		map_two_functions();
		perf_record(&writer, 45, 0, NULL, 24);
		perf_payload(&writer, PERF_TRACING_DATA, 4096);
		SAMPLE(.ip = BASE);
		perf_record(&writer, 9999, 0, NULL, 65520);
		perf_payload(&writer, PERF_AUXTRACE, 700000);
		SAMPLE(.ip = BASE + 0x100);
		EXPECT_TEXT(REPLAY(0), "f g");
	}
}

Test(perf_reading, user_callers_are_return_addresses_and_kernel_ones_are_tried_as_given)
{
	map_two_functions();
	SAMPLE(.chain = CHAIN(USER, BASE + 0x100, BASE + 0x100, BASE + 0x200, BASE));
	SAMPLE(.mode = PERF_RECORD_MISC_KERNEL,
	       .chain = CHAIN(KERNEL, K + 1, K + 0x100, K + 0x200, USER, BASE + 0x100));
	const char *vmlinux =
		PUT_ELF("vmlinux", .type = ET_EXEC, .sections = SECTIONS(CODE(".text", K, 0x1000)),
			.symbols = SYMBOLS(LABEL("_text", K, 0), FUNC("k", K, 0x100),
					   FUNC("l", K + 0x100, 0x100)));
	EXPECT_TEXT(REPLAY(.kernel.vmlinux = vmlinux), "g<f+0x100<g+0x100<f k+0x1<l<l+0x100<g");
}

Test(perf_reading, context_decides_between_kernel_user_and_guest_at_one_address)
{
	MMAP(.path = put_library("lib", "user", NULL), .start = 0x100000);
	MMAP(.path = put_library("guest", "guest", NULL), .start = 0x100000,
	     .mode = PERF_RECORD_MISC_GUEST_USER);
	for (uint16_t mode = PERF_RECORD_MISC_KERNEL; mode <= PERF_RECORD_MISC_GUEST_USER; mode++)
		SAMPLE(.mode = mode, .ip = 0x100000);
	SAMPLE(.mode = PERF_RECORD_MISC_GUEST_KERNEL,
	       .chain = CHAIN(PERF_CONTEXT_GUEST, PERF_CONTEXT_GUEST_KERNEL, 0x100000,
			      PERF_CONTEXT_GUEST_USER, 0x100000, PERF_CONTEXT_HV, 0x100000, KERNEL,
			      0x100000, USER, 0x100000));
	EXPECT_TEXT(REPLAY(.kernel.kallsyms = put_text("kallsyms", "100000 T _text\n")),
		    "_text user (no-map) (no-map) (no-map) (no-map)<(no-map)<(no-map)<_text<user");
}

Test(perf_reading, sample_without_a_chain_gives_its_own_address)
{
	map_two_functions();
	SAMPLE(.ip = BASE + 1);
	SAMPLE(.ip = BASE + 2, .chain = CHAIN(USER));
	SAMPLE(.ip = K, .mode = PERF_RECORD_MISC_KERNEL, .chain = CHAIN(USER, BASE + 0x100));
	EXPECT_TEXT(REPLAY(.kernel.kallsyms = put_text("kallsyms", "ffffffff81000000 T _text\n")),
		    "f+0x1 f+0x2 _text<g");
}

Test(perf_reading, records_are_put_in_time_order_across_rounds_and_stably)
{
	map_two_functions();
	SAMPLE(.ip = BASE + 1, .time = 2000);
	SAMPLE(.ip = BASE + 4, .time = 5000);
	perf_round(&writer);
	SAMPLE(.ip = BASE + 7, .time = 8000);
	SAMPLE(.ip = BASE + 2, .time = 3000);
	SAMPLE(.ip = BASE + 5, .time = 5000);
	SAMPLE(.ip = BASE + 3, .time = 3000);
	perf_round(&writer);
	MMAP(.path = put_library("other", "h", NULL), .time = 7000);
	SAMPLE(.ip = BASE + 6, .time = 6000);
	EXPECT_TEXT(REPLAY(0), "f+0x1 f+0x2 f+0x3 f+0x4 f+0x5 f+0x6 h+0x7");
	cr_expect_eq(replayed.info.late_samples, 0);
}

Test(perf_reading, late_sample_is_counted_and_sees_its_own_time)
{
	map_two_functions();
	MMAP(.path = put_library("other", "h", NULL), .time = 5000);
	SAMPLE(.ip = BASE);
	perf_round(&writer);
	perf_round(&writer);
	SAMPLE(.ip = BASE, .time = 4000);
	EXPECT_TEXT(REPLAY(0), "h f");
	cr_expect_eq(replayed.info.late_samples, 1);
}

Test(perf_reading, records_without_times_go_by_position)
{
	writer.events[0] = (struct perf_type){.fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID,
					      .without_trailer = true};
	map_two_functions();
	SAMPLE(.ip = BASE);
	MMAP(.path = put_library("other", "h", NULL));
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "f h");
	cr_expect(!replayed.events[0].has_time);
}

Test(perf_reading, build_id_in_the_table_or_the_map_must_match)
{
	MMAP(.path = put_library("a", "a", "aaaa"));
	perf_build_id(&writer, path_of("a"), "aaab", false);
	MMAP(.path = put_library("b", "b", "bbbb"), .start = BASE + 0x1000, .build_id = "bbbc");
	MMAP(.path = put_library("c", "padded", "cccccccc"), .start = BASE + 0x2000);
	perf_build_id(&writer, path_of("c"), "cccccccc", true);
	MMAP(.path = put_library("d", "d", NULL), .start = BASE + 0x3000, .inode = 1);
	for (uint64_t i = 0; i < 4; i++)
		SAMPLE(.ip = BASE + i * 0x1000);
	EXPECT_TEXT(REPLAY(0), "(wrong-build) (wrong-build) padded (wrong-build)");
}

Test(perf_reading, magic_is_known_from_any_prefix)
{
	cr_expect(symjet_may_be_recording("", 0) && symjet_may_be_recording("PER", 3) &&
		  symjet_may_be_recording("2ELIFREP and more", 17));
	cr_expect(!symjet_may_be_recording("2E0\n", 4) && !symjet_may_be_recording("PERFILE3", 8));
}

static enum symjet_result stop(void *calls, const struct symjet_samples *samples, unsigned slot,
			       unsigned worker)
{
	(void)samples, (void)slot, (void)worker;
	++*(int *)calls;
	return SYMJET_STOPPED;
}

Test(perf_reading, recording_takes_a_prefix_and_replays_once_until_stopped)
{
	for (int i = 0; i < 20000; i++)
		SAMPLE(.ip = BASE);
	perf_write("perf.data", &writer);
	char prefix[5];
	struct symjet_recording_options options = {.size = sizeof options,
						   .prefix = prefix,
						   .prefix_size = sizeof prefix,
						   .fd = open("perf.data", O_RDONLY)};
	cr_assert_eq(read(options.fd, prefix, sizeof prefix), sizeof prefix);
	struct symjet_recording *recording;
	OK(symjet_recording_open(engine, &options, &recording));
	struct symjet_event_type type = {.size = sizeof type};
	cr_expect_eq(symjet_recording_event(recording, 1, &type), SYMJET_NOT_FOUND);
	int calls = 0;
	struct symjet_replay stages = {.size = sizeof stages, .context = &calls, .work = stop};
	cr_expect_eq(symjet_recording_replay(recording, &stages), SYMJET_INVALID);
	stages.threads = 1;
	cr_expect_eq(symjet_recording_replay(recording, &stages), SYMJET_STOPPED);
	cr_expect_eq(symjet_recording_replay(recording, &stages), SYMJET_INVALID);
	cr_expect_eq(calls, 1);
	symjet_recording_close(recording);
	symjet_recording_close(NULL);
	cr_expect_eq(close(options.fd), 0);
}

Test(perf_reading, pipe_may_name_an_event_type_later)
{
	enum {
		EVENT_UPDATE = 78,
		NAME = 2
	};
	struct blob update = {0};
	blob_number(&update, NAME, 8);
	blob_number(&update, PERF_EVENT_ID(0), 8);
	blob_string(&update, "renamed");
	writer.is_pipe = true;
	perf_record(&writer, EVENT_UPDATE, 0, update.bytes, update.size);
	free(update.bytes);
	REPLAY(0);
	EXPECT_TEXT(replayed.events[0].name, "renamed");
}

Test(perf_reading, clocks_are_read_from_a_file_and_a_pipe)
{
	for (unsigned variant = 0; variant < 8; variant++) {
		bool has_clock = variant & 4;
		writer = (struct perf_writer){.is_pipe = variant & 1,
					      .is_big_endian = variant & 2,
					      .wall_ns = has_clock ? 1700000000123456789 : 0,
					      .clock_ns = 987654321};
		writer.events[0].clock_id = has_clock ? CLOCK_BOOTTIME : 0;
		SAMPLE(.ip = BASE);
		perf_write("perf.data", &writer);
		SJ_AUTO_CLOSE int fd = open("perf.data", O_RDONLY);
		SJ_AUTO(sj_perf_reader_deinit) struct sj_perf_reader reader = {0};
		OK(sj_perf_reader_init(&reader,
				       &(struct symjet_recording_options){.name = "", .fd = fd}));
		const struct sj_perf_entry *entry;
		size_t count;
		OK(sj_perf_reader_next(&reader, true, &entry, &count));
		const struct sj_perf_event_type *type = reader.meta.event_types.at[0];
		cr_expect(reader.meta.clock.is_known == has_clock &&
			  type->uses_clock_id == has_clock && !type->is_monotonic);
		cr_expect_eq(type->clock_id, writer.events[0].clock_id);
		cr_expect_eq(reader.meta.clock.wall_ns, writer.wall_ns);
		cr_expect_eq(reader.meta.clock.clock_ns, has_clock ? writer.clock_ns : 0);
	}
}

Test(perf_reading, path_listed_with_two_build_ids_is_held_to_neither)
{
	const char *path = put_library("lib", "f", "cccc");
	perf_build_id(&writer, path, "aaaa", false);
	perf_build_id(&writer, path, "bbbb", false);
	MMAP(.path = path);
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "f");
}

static enum symjet_result ignore_samples(void *context, const struct symjet_samples *samples,
					 unsigned slot, unsigned worker)
{
	(void)context, (void)samples, (void)slot, (void)worker;
	return SYMJET_OK;
}

Test(perf_reading, preload_finds_the_listed_files_of_a_local_recording)
{
	struct utsname host;
	cr_assert(!uname(&host));
	writer = (struct perf_writer){.host_name = host.nodename, .release = host.release};
	writer.events[0].is_user_only = true;
	RESTART(.threads = 2);
	perf_build_id(&writer, put_library("lib", "f", ID), ID, false);
	perf_build_id(&writer, "/gone/b", "bbbb", false);
	perf_round(&writer);
	perf_write("perf.data", &writer);

	SJ_AUTO_CLOSE int fd = open("perf.data", O_RDONLY);
	struct symjet_recording_options options = {.size = sizeof options, .fd = fd};
	struct symjet_replay stages = {sizeof stages, .work = ignore_samples, .threads = 1,
				       .preload = 1};
	struct symjet_recording *recording;
	OK(symjet_recording_open(engine, &options, &recording));
	OK(symjet_recording_replay(recording, &stages));
	// No map names the file, so only the list can have led to it.
	while (!engine_stats().loads)
		usleep(1000);
	symjet_recording_close(recording);
	cr_expect_eq(engine_stats().loads, 1);
}
