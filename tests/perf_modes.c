// Where other modes of perf record put a sample's stack and weight, and what is lost or left out.
#include "support/replay.h"

SUITE(perf_modes);

#define USER PERF_CONTEXT_USER
#define KERNEL PERF_CONTEXT_KERNEL
#define K 0xffffffff81000000
#define KALLSYMS .kernel.kallsyms = put_text("kallsyms", "ffffffff81000000 T _text\n")

Test(perf_modes, call_stack_of_branches_replaces_the_chains_callers)
{
	for (unsigned form = 0; form < 4; form++) {
		RESTART(0);
		writer.is_big_endian = form & 1;
		writer.events[0] = (struct perf_type){
			.fields = PERF_USUAL_FIELDS | PERF_SAMPLE_BRANCH_STACK,
			.branch_format = PERF_SAMPLE_BRANCH_CALL_STACK | (form & 2) << 16};
		map_two_functions();
		const uint64_t *calls = CHAIN(BASE + 0x100, BASE + 2);
		SAMPLE(.chain = CHAIN(USER, BASE + 1, BASE + 0x177), .calls = calls);
		SAMPLE(.mode = PERF_RECORD_MISC_KERNEL,
		       .chain = CHAIN(KERNEL, K, USER, BASE + 1, BASE + 0x177), .calls = calls);
		SAMPLE(.ip = BASE + 3, .calls = calls);
		SAMPLE(.chain = CHAIN(USER, BASE + 4, BASE + 0x177));
		EXPECT_TEXT(REPLAY(KALLSYMS),
			    "f+0x1<g<f+0x2 _text<f+0x1<g<f+0x2 f+0x3<g<f+0x2 f+0x4");
		cr_expect_eq(replayed.info.omissions, 0);
	}
}

Test(perf_modes, without_maps_the_samples_come_and_nothing_is_loaded)
{
	COMM(.comm = "app", .is_exec = true);
	map_two_functions();
	SAMPLE(.mode = PERF_RECORD_MISC_KERNEL, .chain = CHAIN(KERNEL, K, USER, BASE + 1));
	EXPECT_TEXT(REPLAY(KALLSYMS, .without_maps = true), "(no-map)<(no-map)");
	cr_expect_str_eq(replayed.samples[0].comm, "app");
	struct symjet_stats stats = {.size = sizeof stats};
	cr_assert_eq(symjet_engine_stats(engine, &stats), SYMJET_OK);
	cr_expect_eq(stats.loads + stats.dsos, 0);
}

Test(perf_modes, other_branches_are_no_callers)
{
	writer.events[0] =
		(struct perf_type){.fields = PERF_USUAL_FIELDS | PERF_SAMPLE_BRANCH_STACK,
				   .branch_format = PERF_SAMPLE_BRANCH_ANY};
	map_two_functions();
	SAMPLE(.chain = CHAIN(USER, BASE, BASE + 0x101), .calls = CHAIN(BASE + 2));
	EXPECT_TEXT(REPLAY(0), "f<g+0x1");
	cr_expect_eq(replayed.info.omissions, SYMJET_OMITS_BRANCHES);
}

Test(perf_modes, precise_address_replaces_where_the_interrupt_came)
{
	for (unsigned form = 0; form < 3; form++) {
		RESTART(0);
		writer.events[0].is_precise = form == 1;
		uint16_t exact = form == 2 ? PERF_RECORD_MISC_EXACT_IP : 0;
		map_two_functions();
		SAMPLE(.mode = PERF_RECORD_MISC_USER | exact, .ip = BASE,
		       .chain = CHAIN(USER, BASE + 1, BASE + 0x101));
		SAMPLE(.mode = PERF_RECORD_MISC_USER | exact, .ip = BASE,
		       .chain = CHAIN(KERNEL, K, USER, BASE + 1, BASE + 0x101));
		SAMPLE(.mode = PERF_RECORD_MISC_KERNEL | exact, .ip = K,
		       .chain = CHAIN(USER, BASE + 1));
		EXPECT_TEXT(REPLAY(KALLSYMS), form ? "f<g+0x1 f<g+0x1 _text<f+0x1"
						   : "f+0x1<g+0x1 f<_text<f+0x1<g+0x1 _text<f+0x1");
	}
}

Test(perf_modes, chain_from_before_an_exec_is_not_named_in_the_new_program)
{
	MMAP(.path = "[vdso]", .start = BASE + 0x1000);
	COMM(.comm = "new", .is_exec = true);
	map_two_functions();
	SAMPLE(.mode = PERF_RECORD_MISC_KERNEL, .chain = CHAIN(KERNEL, K, USER, BASE));
	MMAP(.path = "[vdso]", .start = BASE + 0x1000);
	SAMPLE(.mode = PERF_RECORD_MISC_KERNEL, .chain = CHAIN(KERNEL, K, USER, BASE));
	EXPECT_TEXT(REPLAY(KALLSYMS), "_text<(no-map) _text<f");
	cr_expect(!replayed.info.late_samples);
}

static uint64_t pair(uint64_t first, uint64_t second)
{
	return writer.is_big_endian ? first << 32 | second : second << 32 | first;
}

#define SUMMED (UINT64_MAX << 32)

static void record_off_cpu(const char *name)
{
	writer.events[0] = (struct perf_type){
		name, (PERF_USUAL_FIELDS & ~PERF_SAMPLE_CALLCHAIN) | PERF_SAMPLE_RAW,
		.is_bpf_output = true};
	RESTART(0);
	map_two_functions();
}

// The sample's own fields are those of the thread that ran before.
#define WAITED(pid, tid, ...) \
	SAMPLE(PID + 9, .mode = PERF_RECORD_MISC_KERNEL, .ip = K, \
	       .raw = CHAIN(pair(pid, tid), 700, 3, USER, BASE, BASE + 0x101, 1), __VA_ARGS__)

Test(perf_modes, off_cpu_sample_is_in_its_raw_data)
{
	for (unsigned form = 0; form < 4; form++) {
		writer = (struct perf_writer){.is_pipe = form & 1, .is_big_endian = form & 2};
		record_off_cpu("offcpu-time");
		FORK(.tid = PID + 1);
		WAITED(PID, PID + 1, .cpu = 1);
		WAITED(PID + 1, PID, .cpu = 1);
		EXPECT_TEXT(REPLAY(0), "f<g+0x1 f<g+0x1");
		for (const struct symjet_sample *at = replayed.samples; at < replayed.samples + 2;
		     at++)
			cr_expect(at->pid == PID && at->tid == PID + 1 && at->period == 700);
		cr_expect(replayed.events[0].has_stacks && !replayed.info.omissions);
	}
}

Test(perf_modes, other_output_of_bpf_is_a_payload)
{
	record_off_cpu("bpf-output");
	WAITED(PID, PID, .cpu = 1);
	EXPECT_TEXT(REPLAY(KALLSYMS), "_text");
	cr_expect_eq(replayed.info.omissions, SYMJET_OMITS_PAYLOADS);
}

Test(perf_modes, off_cpu_chain_must_fit_its_raw_data)
{
	record_off_cpu("offcpu-time");
	SAMPLE(.raw = CHAIN(pair(PID, PID), 700, 3, USER, BASE));
	REPLAY(.may_fail = true);
	EXPECT_MENTION(replayed.error, "a sample that fits no event");
}

Test(perf_modes, summed_waits_are_named_long_after_their_process_ended)
{
	record_off_cpu("offcpu-time");
	EXIT(0);
	for (uint32_t i = 0; i < 60000; i++) {
		COMM(.pid = PID + 1, .comm = "busy", .time = writer.time + 1000000);
		if (i % 100 == 0)
			perf_round(&writer);
	}
	WAITED(PID, PID, .time = SUMMED);
	EXPECT_TEXT(REPLAY(0), "f<g+0x1");
	cr_expect(replayed.samples[0].time == SUMMED && !replayed.info.late_samples);
}

Test(perf_modes, summed_wait_is_not_named_where_its_process_had_other_code)
{
	for (int how = 0; how < 3; how++) {
		record_off_cpu("offcpu-time");
		if (how == 1)
			COMM(.comm = "next", .is_exec = true);
		if (how == 2)
			FORK(.parent = PID + 1);
		MMAP(.path = put_library("other", "h", NULL));
		WAITED(PID, PID, .cpu = 1);
		WAITED(PID, PID, .time = SUMMED);
		const char *stacks = REPLAY(0);
		EXPECT_MENTION(stacks, "h<");
		EXPECT_TEXT(strchr(stacks, ' '), " (no-map)<(no-map)");
	}
}

Test(perf_modes, summed_wait_of_a_child_is_in_doubt_only_by_its_own_maps)
{
	record_off_cpu("offcpu-time");
	const char *other = put_library("other", "h", NULL);
	FORK(.pid = PID + 1, .parent = PID);
	FORK(.pid = PID + 2, .parent = PID);
	MMAP(.path = other);
	MMAP(.pid = PID + 1, .path = other);
	WAITED(PID + 1, PID + 1, .time = SUMMED);
	WAITED(PID + 2, PID + 2, .time = SUMMED + 1);
	EXPECT_TEXT(REPLAY(0), "(no-map)<(no-map) f<g+0x1");
}

Test(perf_modes, summed_wait_is_named_where_the_same_code_came_back)
{
	record_off_cpu("offcpu-time");
	COMM(.comm = "again", .is_exec = true);
	map_two_functions();
	WAITED(PID, PID, .time = SUMMED);
	EXPECT_TEXT(REPLAY(0), "f<g+0x1");
}

Test(perf_modes, summed_wait_at_a_reused_jit_address_is_ambiguous)
{
	record_off_cpu("offcpu-time");
	writer.events[1] =
		(struct perf_type){"cycles", .fields = PERF_USUAL_FIELDS | PERF_SAMPLE_IDENTIFIER};
	writer.events[0].fields |= PERF_SAMPLE_IDENTIFIER;
	free(perf_build(&writer).bytes);
	RESTART(.symfs = path_of("."));
	put_text("tmp/perf-5000000.map",
		 "7f0000000000 10 old\n7f0000000000 10 new\n7f0000000100 10 late\n");
	MMAP(.path = "//anon");
	SAMPLE(.event = 1, .ip = BASE + 0x100);
	WAITED(PID, PID, .cpu = 1);
	WAITED(PID, PID, .time = SUMMED);
	EXPECT_TEXT(REPLAY(0), "late new<late+0x1 (ambiguous)<late+0x1");
}

static void record_group(bool is_inherited)
{
	const struct perf_type type = {
		"counter", PERF_USUAL_FIELDS | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_READ,
		PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_LOST |
			PERF_FORMAT_TOTAL_TIME_ENABLED,
		.is_inherited = is_inherited};
	writer = (struct perf_writer){.events = {type, type}};
}

// Such as "0:9 1:40": each sample's event and period.
static const char *periods(void)
{
	const char *text = "";
	REPLAY(0);
	for (size_t i = 0; i < replayed.count; i++)
		text = format("%s%s%u:%" PRIu64, text, i ? " " : "", replayed.samples[i].event,
			      replayed.samples[i].period);
	return text;
}

Test(perf_modes, each_counter_of_a_group_weighs_by_its_rise)
{
	record_group(false);
	SAMPLE(.period = 1000, .count = 9, .member_count = 40);
	SAMPLE(.tid = PID + 1, .count = 12, .member_count = 40);
	SAMPLE(.count = 12, .member_count = 42);
	EXPECT_TEXT(periods(), "0:9 1:40 0:3 1:2");
}

Test(perf_modes, inherited_counters_count_for_each_life_of_a_thread)
{
	record_group(true);
	SAMPLE(.count = 500);
	SAMPLE(.tid = PID + 1, .count = 3);
	SAMPLE(.count = 600);
	SAMPLE(.tid = PID + 1, .count = 10);
	FORK(.tid = PID + 1);
	SAMPLE(.tid = PID + 1, .count = 11);
	EXPECT_TEXT(periods(), "0:500 0:3 0:100 0:7 0:11");
}

Test(perf_modes, lone_counter_weighs_by_its_rise_too)
{
	record_group(false);
	writer.events[0].read_format = PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_RUNNING;
	SAMPLE(.count = 5);
	SAMPLE(.count = 7);
	EXPECT_TEXT(periods(), "0:5 0:2");
}

Test(perf_modes, each_loss_is_counted_once)
{
	writer.events[0].read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
	perf_lost(&writer, 3, 40);
	perf_lost(&writer, 2, 0);
	perf_lost_total(&writer, 4, false);
	perf_lost_total(&writer, 2, false);
	perf_lost_total(&writer, 900, true);
	REPLAY(0);
	cr_expect_eq(replayed.info.lost_records, 5);
	cr_expect_eq(replayed.info.lost_samples, 40 + 1,
		     "the hardware's, and one that no LOST record told");
	cr_expect_eq(replayed.info.filtered_samples, 900);
}

Test(perf_modes, fields_that_are_left_out_count_only_in_events_with_samples)
{
	static const uint64_t cases[][2] = {
		{PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID, 0},
		{PERF_SAMPLE_ADDR, SYMJET_OMITS_DATA},
		{PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT,
		 SYMJET_OMITS_PAYLOADS | SYMJET_OMITS_WEIGHTS},
		{PERF_SAMPLE_REGS_USER, SYMJET_OMITS_REGISTERS},
		{PERF_SAMPLE_REGS_INTR, SYMJET_OMITS_REGISTERS},
		{PERF_SAMPLE_READ, SYMJET_OMITS_COUNTS},
		{PERF_SAMPLE_AUX, SYMJET_OMITS_TRACES},
		{PERF_SAMPLE_CGROUP, SYMJET_OMITS_CGROUPS},
		{PERF_SAMPLE_CODE_PAGE_SIZE, SYMJET_OMITS_PAGE_SIZES},
		{PERF_SAMPLE_TRANSACTION, SYMJET_OMITS_TRANSACTIONS},
		{(uint64_t)1 << 40, SYMJET_OMITS_UNKNOWN},
	};
	for (size_t i = 0; i < 2 * SJ_COUNT(cases); i++) {
		writer.events[0].fields = PERF_USUAL_FIELDS | cases[i / 2][0];
		perf_round(&writer);
		if (i % 2)
			SAMPLE(.ip = BASE);
		REPLAY(0);
		cr_expect_eq(replayed.info.omissions, i % 2 ? cases[i / 2][1] : 0, "case %zu",
			     i / 2);
	}
}

Test(perf_modes, records_that_are_left_out_are_told)
{
	static const uint32_t cases[][2] = {
		{PERF_RECORD_SWITCH, SYMJET_OMITS_SWITCHES},
		{PERF_RECORD_SWITCH_CPU_WIDE, SYMJET_OMITS_SWITCHES},
		{PERF_RECORD_AUX, SYMJET_OMITS_TRACES},
		{PERF_RECORD_READ, SYMJET_OMITS_COUNTS},
		{PERF_RECORD_THROTTLE, SYMJET_OMITS_THROTTLING},
		{PERF_RECORD_NAMESPACES, SYMJET_OMITS_NAMESPACES},
		{PERF_RECORD_BPF_EVENT, 0},
		{45, SYMJET_OMITS_UNKNOWN},
	};
	for (size_t i = 0; i < SJ_COUNT(cases); i++) {
		perf_record(&writer, cases[i][0], 0, NULL, 64);
		REPLAY(0);
		cr_expect_eq(replayed.info.omissions, cases[i][1], "record %u", cases[i][0]);
	}
}
