// What a recording tells only later: its epilogue, late maps of the kernel, and which file
// at a path was the last.
#include <fcntl.h>

#include "engine/replay/survey.h"
#include "support/replay.h"

SUITE(perf_survey);

#define K 0xffffffff81000000
#define M 0xffffffffc0000000
#define SLIDE 0x2000000
#define CHILD (PID + 1)
#define MADE_UP .time = PERF_TIME_ZERO

static const char *library(const char *function)
{
	return put_library(function, function, NULL);
}

static const char *kallsyms(void)
{
	return put_text("kallsyms", "ffffffff81000000 T _text\nffffffff81000100 T f\n"
				    "ffffffffc0000000 t listed\t[m]\n");
}

// After two rounds, nothing before them waits to be put in order.
static void end_rounds(void)
{
	perf_round(&writer);
	perf_round(&writer);
}

// Enough that the samples before them have been resolved.
static void let_a_chunk_pass(void)
{
	for (int i = 0; i < 3; i++) {
		static uint64_t chain[2049];
		for (size_t depth = 0; depth < SJ_COUNT(chain) - 1; depth++)
			chain[depth] = 1;
		SAMPLE(.chain = chain);
	}
	end_rounds();
}

static const char *last_word(const char *text)
{
	return strrchr(text, ' ') + 1;
}

Test(perf_survey, epilogue_serves_earlier_samples_in_every_seekable_container)
{
	const struct {
		struct perf_writer options;
		bool through_pipe;
	} containers[] = {
		{.options = {.is_big_endian = true}},
		{.options = {.compression = PERF_COMPRESSED}},
		{.through_pipe = true},
		{.options = {.is_pipe = true}},
		{.options = {.is_pipe = true,
			     .describes_last = true,
			     .compression = PERF_COMPRESSED2}},
	};
	for (size_t i = 0; i < SJ_COUNT(containers); i++) {
		RESTART(0);
		writer = containers[i].options;
		COMM(.pid = CHILD, .comm = "perf-exec", MADE_UP);
		SAMPLE(.ip = BASE);
		IN_KERNEL(K + SLIDE + 0x100);
		IN_KERNEL(M);
		end_rounds();
		perf_kernel(&writer, "_text", K + SLIDE);
		perf_ksymbol(&writer,
			     (struct perf_ksymbol){PERF_TIME_ZERO, M, 0x40, "bpf_prog_a", false});
		FORK(.parent = CHILD, .is_synthesized = true, MADE_UP);
		COMM(.comm = "running", MADE_UP);
		MMAP(.path = library("a"), MADE_UP);
		EXPECT_TEXT(REPLAY(.through_pipe = containers[i].through_pipe,
				   .kernel.kallsyms = kallsyms()),
			    "a f bpf_prog_a");
		EXPECT_TEXT(replayed.samples[0].comm, "running");
		cr_expect_eq(replayed.info.event_count, 1);
	}
}

Test(perf_survey, pipe_whose_event_types_come_last_asks_for_a_file)
{
	writer = (struct perf_writer){.is_pipe = true, .describes_last = true};
	SAMPLE(.ip = BASE);
	REPLAY(.through_pipe = true, .may_fail = true);
	EXPECT_MENTION(replayed.error, "save the pipe in a file");
}

Test(perf_survey, epilogue_says_nothing_of_a_pids_earlier_life)
{
	for (int how = 0; how < 3; how++) {
		RESTART(0);
		SAMPLE(.ip = BASE);
		if (how == 0)
			COMM(.comm = "last", .is_exec = true);
		else if (how == 1)
			FORK(.parent = CHILD);
		else
			EXIT(0);
		SAMPLE(.ip = BASE);
		COMM(.comm = "last", MADE_UP);
		MMAP(.path = library("a"), MADE_UP);
		EXPECT_TEXT(REPLAY(0), "(no-map) a");
		EXPECT_TEXT(replayed.samples[0].comm, ":5000000");
	}
}

Test(perf_survey, child_inherits_the_maps_that_the_epilogue_gives_its_parent)
{
	FORK(.pid = CHILD, .parent = PID);
	SAMPLE(.pid = CHILD, .ip = BASE);
	EXIT(.pid = CHILD);
	MMAP(.path = library("a"), MADE_UP);
	EXPECT_TEXT(REPLAY(0), "a");
}

Test(perf_survey, epilogue_leaves_what_a_timed_record_covered_to_that_record)
{
	const char *path = PUT_ELF("wide", .symbols = SYMBOLS(FUNC("wide", TEXT_ADDR, TEXT_SIZE)));
	const struct perf_ksymbol program = {0, M, 0x40, "bpf_prog_new", false};
	for (int is_after = 0; is_after < 2; is_after++) {
		for (uint64_t at = 0x3ff; at < 0x900; at += 0x280)
			SAMPLE(.ip = BASE + at);
		IN_KERNEL(M);
		if (is_after)
			break;
		MMAP(.path = path, .start = BASE + 0x400, .length = 0x400,
		     .pgoff = TEXT_OFFSET + 0x400);
		perf_ksymbol(&writer, program);
	}
	MMAP(.path = path, MADE_UP);
	perf_ksymbol(&writer, (struct perf_ksymbol){PERF_TIME_ZERO, M, 0x40, program.name, false});
	EXPECT_TEXT(REPLAY(0), "wide+0x3ff (no-map) wide+0x8ff (no-file) "
			       "wide+0x3ff wide+0x67f wide+0x8ff bpf_prog_new");
}

Test(perf_survey, epilogue_in_a_pipe_serves_only_what_follows_it)
{
	writer.is_pipe = true;
	SAMPLE(.ip = BASE);
	MMAP(.path = library("a"), MADE_UP);
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(.through_pipe = true), "(no-map) a");
}

Test(perf_survey, cut_epilogue_serves_with_what_is_left)
{
	writer.is_pipe = true;
	SAMPLE(.chain = CHAIN(BASE, BASE + TEXT_SIZE + 1));
	end_rounds();
	MMAP(.path = library("a"), MADE_UP);
	MMAP(.path = library("b"), .start = BASE + TEXT_SIZE, MADE_UP);
	struct blob bytes = perf_build(&writer);
	bytes.size -= 8;
	EXPECT_TEXT(REPLAY(&bytes, .may_fail = true), "a<(no-map)");
	EXPECT_MENTION(replayed.error, "cut short");
	free(bytes.bytes);
}

Test(perf_survey, late_kernel_map_in_a_pipe_serves_later_samples_and_keeps_bpf_programs)
{
	for (uint64_t wanted = 0; wanted < 3; wanted++) {
		RESTART(0);
		writer.is_pipe = true;
		struct perf_ksymbol removed = {0, M + 0x100, 0x40, "bpf_prog_gone", false};
		perf_ksymbol(&writer, removed);
		perf_ksymbol(&writer, (struct perf_ksymbol){0, M, 0x40, "bpf_prog_a", false});
		removed.is_removed = true;
		perf_ksymbol(&writer, removed);
		let_a_chunk_pass();
		perf_kernel(&writer, "_text", K + SLIDE);
		IN_KERNEL(((uint64_t[]){K + SLIDE + 0x100, M, removed.start})[wanted]);
		EXPECT_TEXT(last_word(REPLAY(.through_pipe = true, .kernel.kallsyms = kallsyms())),
			    ((const char *[]){"f", "bpf_prog_a", "(no-map)"})[wanted]);
	}
}

// As perf inject -B writes them: each just before the first sample that hits it.
Test(perf_survey, late_module_shows_that_kallsyms_is_of_another_boot)
{
	for (int through_pipe = 0; through_pipe < 2; through_pipe++) {
		RESTART(0);
		writer.is_pipe = true;
		MMAP(.mode = PERF_RECORD_MISC_KERNEL, .path = "[kernel.kallsyms]", .start = K,
		     .length = 0x1000);
		let_a_chunk_pass();
		MMAP(.mode = PERF_RECORD_MISC_KERNEL, .path = "[other]", .start = M,
		     .length = 0x1000);
		MMAP(.mode = PERF_RECORD_MISC_HYPERVISOR, .path = library("a"));
		SAMPLE(.mode = PERF_RECORD_MISC_KERNEL,
		       .chain = CHAIN(M, K + 0x100, PERF_CONTEXT_USER, BASE));
		EXPECT_TEXT(last_word(REPLAY(.through_pipe = through_pipe,
					     .kernel.kallsyms = kallsyms())),
			    "(no-file)<f<a");
	}
}

Test(perf_survey, listed_build_id_serves_only_the_last_file_at_its_path)
{
	put_library(".debug/.build-id/aa/bb/elf", "last", "aabb");
	perf_build_id(&writer, "/gone", "aabb", false);
	const uint64_t files[][2] = {{7, 1}, {8, 1}, {8, 0}, {0, 0}, {8, 2}};
	// Stored last first, as from another CPU's buffer.
	for (size_t i = SJ_COUNT(files); i--;) {
		MMAP(.path = "/gone", .inode = files[i][0], .generation = files[i][1],
		     .time = 10 * i + 1);
		SAMPLE(.ip = BASE, .time = 10 * i + 2);
	}
	EXPECT_TEXT(REPLAY(0), "(no-file) (no-file) last last last");
}

Test(perf_survey, survey_waits_for_a_question_and_keeps_nothing_for_repeats)
{
	for (int i = 0; i < 1000; i++) {
		perf_kernel(&writer, "_text", K);
		MMAP(.path = "/a", .inode = (uint64_t)i + 1);
		SAMPLE(.ip = BASE);
	}
	perf_write("perf.data", &writer);
	SJ_AUTO_CLOSE int fd = open("perf.data", O_RDONLY);
	SJ_AUTO(sj_perf_reader_deinit) struct sj_perf_reader reader = {0};
	OK(sj_perf_reader_init(&reader, &(struct symjet_recording_options){.name = "", .fd = fd}));
	const struct sj_perf_entry *entry;
	size_t count;
	OK(sj_perf_reader_next(&reader, true, &entry, &count));
	SJ_AUTO(sj_survey_deinit) struct sj_survey survey = {.reader = &reader};
	const sj_dated_changes *epilogue;
	OK(sj_survey_epilogue(&survey, &epilogue));
	cr_expect(!survey.is_done && !epilogue->count);
	struct sj_successor successor;
	OK(sj_survey_successor(&survey, &(struct sj_sighting){.path = "/a", .inode = 999},
			       &successor));
	cr_expect(survey.is_done && successor.inode);
	cr_expect(survey.kernel_maps.count == 1 && survey.last_files.count == 2);
}
