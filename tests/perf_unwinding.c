// Recordings of --call-graph dwarf.
#include "support/saved_replay.h"

SUITE(perf_unwinding);

#define K 0xffffffff81000000
#define KALLSYMS \
	.kernel.kallsyms = \
		put_text("kallsyms", "ffffffff81000000 T _text\nffffffff81000100 T entry\n")
#define IN_SYSCALL \
	.mode = PERF_RECORD_MISC_KERNEL, .chain = CHAIN(PERF_CONTEXT_KERNEL, K, K + 0x101)

static const uint16_t machines[] = {EM_X86_64, EM_386, EM_AARCH64};

static void expect_ends(const enum symjet_stack_end *ends, size_t count)
{
	uint64_t counts[SYMJET_STACK_END_COUNT] = {0};
	cr_assert_eq(replayed.count, count);
	for (size_t i = 0; i < count; i++) {
		cr_expect_eq(replayed.samples[i].stack_end, ends[i], "sample %zu ends by %u", i,
			     replayed.samples[i].stack_end);
		counts[ends[i]]++;
	}
	cr_expect_arr_eq(replayed.info.stack_ends, counts, sizeof counts);
}

#define EXPECT_ENDS(...) \
	expect_ends((enum symjet_stack_end[]){__VA_ARGS__}, SJ_COUNT(((int[]){__VA_ARGS__})))

Test(perf_unwinding, every_cpu_and_container_puts_kernel_frames_first)
{
	for (unsigned form = 0; form < 32 * SJ_COUNT(machines); form++) {
		writer = (struct perf_writer){.is_pipe = form & 1,
					      .is_big_endian =
						      form & 2 && machines[form / 32] == EM_AARCH64,
					      .compression = form & 4 ? PERF_COMPRESSED : 0};
		start_saving(machines[form / 32], form & 16 ? 16384 : 64);
		USUAL();
		USUAL(IN_SYSCALL);
		EXPECT_TEXT(REPLAY(.through_pipe = form & 8, KALLSYMS),
			    WHOLE " _text<entry+0x1<" WHOLE);
		EXPECT_ENDS(SYMJET_STACK_WHOLE, SYMJET_STACK_WHOLE);
		cr_expect(!replayed.info.raw_stacks && !replayed.info.omissions);
		cr_expect_eq(replayed.events[0].stack_size, writer.events[0].stack_size);
	}
}

// The lists are the kernel's asm/perf_regs.h and each ABI's table for DWARF.
Test(perf_unwinding, registers_go_from_perfs_numbers_to_dwarfs)
{
	static const char perf_order[] =
		"ax bx cx dx si di bp sp ip fl cs ss ds es fs gs 08 09 10 11 12 13 14 15";
	static const char *const dwarf_orders[] = {
		"ax dx cx bx si di bp sp 08 09 10 11 12 13 14 15", "ax cx dx bx sp bp si di"};
	for (size_t cpu = 0; cpu < 2; cpu++)
		for (size_t number = 0; 3 * number < strlen(dwarf_orders[cpu]); number++) {
			const char *name = format("%.2s", dwarf_orders[cpu] + 3 * number);
			uint64_t registers[64] = {0};
			registers[(strstr(perf_order, name) - perf_order) / 3] = SAVED_SP;
			const char by_register[] = {0x0d, (char)number};
			start_saving_with(machines[cpu], 64,
					  (struct cfi_bytes){by_register, sizeof by_register});
			USUAL(.registers = registers);
			EXPECT_TEXT(format("%s %s", name, REPLAY(0)), format("%s " WHOLE, name));
		}
}

Test(perf_unwinding, registers_are_found_after_raw_data_and_branches)
{
	for (unsigned form = 0; form < 4; form++) {
		writer.events[0] =
			(struct perf_type){.fields = PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK,
					   .branch_format = (form & 1) << 17 | (form & 2) << 18};
		start_saving(EM_X86_64, 64);
		USUAL(.raw = CHAIN(1, 2, 3), .calls = CHAIN(SAVED_BARE, SAVED_BARE));
		EXPECT_TEXT(REPLAY(0), WHOLE);
		cr_expect_eq(replayed.info.omissions,
			     SYMJET_OMITS_PAYLOADS | SYMJET_OMITS_BRANCHES);
	}
}

Test(perf_unwinding, each_stack_says_why_it_ended)
{
	start_saving(EM_X86_64, 32);
	MMAP(.path = "/gone");
	SAVED(SAVED_LEAF, CHAIN(SAVED_MID + 1, SAVED_MID + 2, SAVED_START + 3), .tid = PID);
	SAVED(SAVED_LEAF, CHAIN(SAVED_MID + 1), .tid = PID);
	SAVED(SAVED_LEAF, CHAIN(BASE + 1, SAVED_START + 1), .tid = PID);
	SAVED(SAVED_LEAF, CHAIN(SAVED_BARE + 1, SAVED_START + 1), .tid = PID);
	SAVED(0x10, CALLERS, .tid = PID);
	EXPECT_TEXT(REPLAY(0),
		    "leaf<mid+0x1<mid+0x2 leaf<mid+0x1 leaf<(no-file) leaf<bare+0x1 (no-map)");
	EXPECT_ENDS(SYMJET_STACK_SHORT_COPY, SYMJET_STACK_UNREADABLE, SYMJET_STACK_NO_FILE,
		    SYMJET_STACK_NO_RULES, SYMJET_STACK_NO_FILE);
	EXPECT_TEXT(info_of(replayed.samples[2].end_dso).name, "/gone");
	EXPECT_TEXT(info_of(replayed.samples[3].end_dso).name, path_of("lib"));
	cr_expect_eq(replayed.samples[4].end_dso, 0);
}

Test(perf_unwinding, thread_that_runs_no_user_code_has_no_user_frames)
{
	start_saving(EM_X86_64, 64);
	SAMPLE(IN_SYSCALL);
	SAMPLE(IN_SYSCALL, .abi = PERF_SAMPLE_REGS_ABI_64, .registers = (uint64_t[64]){0});
	EXPECT_TEXT(REPLAY(KALLSYMS), "_text<entry+0x1 _text<entry+0x1");
	EXPECT_ENDS(SYMJET_STACK_RECORDED, SYMJET_STACK_RECORDED);
}

Test(perf_unwinding, chain_without_kernel_frames_keeps_the_sampled_address)
{
	start_saving(EM_X86_64, 64);
	USUAL(.mode = PERF_RECORD_MISC_KERNEL, .ip = K);
	EXPECT_TEXT(REPLAY(KALLSYMS), "_text<" WHOLE);
}

Test(perf_unwinding, machine_that_is_not_named_is_told_by_its_registers)
{
	for (size_t i = 0; i < SJ_COUNT(machines); i++) {
		start_saving(machines[i], 64);
		writer.arch = NULL;
		USUAL(.registers = (uint64_t[64]){[10] = 0x73});
		EXPECT_TEXT(REPLAY(0), WHOLE);
	}
}

Test(perf_unwinding, stack_of_another_cpu_keeps_its_recorded_frames)
{
	static const char *const names[] = {"armv7l", "aarch64", NULL};
	for (size_t i = 0; i < SJ_COUNT(names); i++) {
		start_saving(EM_386, 64);
		writer.arch = names[i];
		USUAL(.chain = CHAIN(PERF_CONTEXT_USER, SAVED_LEAF, SAVED_BARE + 1));
		EXPECT_TEXT(REPLAY(0), "leaf<bare+0x1");
		EXPECT_ENDS(SYMJET_STACK_OTHER_CPU);
		cr_expect_eq(replayed.info.raw_stacks, 1);
	}
}

Test(perf_unwinding, program_counter_and_stack_pointer_are_needed_and_enough)
{
	for (uint64_t registers = 1 << 7; registers <= 3 << 7; registers += 1 << 7) {
		start_saving(EM_X86_64, 64);
		writer.events[0].user_registers = registers;
		USUAL();
		EXPECT_TEXT(REPLAY(0), registers == 3 << 7 ? WHOLE : "leaf+0x4");
		EXPECT_ENDS(registers == 3 << 7 ? SYMJET_STACK_WHOLE : SYMJET_STACK_NO_REGISTERS);
	}
}

Test(perf_unwinding, frame_pointers_stand_only_where_they_agree_and_go_further)
{
	start_saving(EM_X86_64, 8);
	USUAL(.chain = CHAIN(PERF_CONTEXT_USER, SAVED_LEAF + 4, SAVED_MID + 5, SAVED_START + 6));
	USUAL(.chain = CHAIN(PERF_CONTEXT_USER, SAVED_LEAF + 4, SAVED_BARE + 1, SAVED_START + 6));
	EXPECT_TEXT(REPLAY(0), WHOLE " leaf+0x4<mid+0x5");
	EXPECT_ENDS(SYMJET_STACK_RECORDED, SYMJET_STACK_SHORT_COPY);
}

Test(perf_unwinding, link_register_gives_the_caller_that_frame_pointers_skip)
{
	start_saving(EM_AARCH64, 0);
	writer.events[0].fields = PERF_USUAL_FIELDS | PERF_SAMPLE_REGS_USER;
	writer.events[0].user_registers = 1 << 30;
	writer.records.size = 0;
	saved_map_library(&writer, PID, path_of("lib"));
	USUAL(.chain = CHAIN(PERF_CONTEXT_USER, SAVED_LEAF + 4, SAVED_START + 6));
	USUAL(.chain = CHAIN(PERF_CONTEXT_USER, SAVED_LEAF + 4, SAVED_MID + 5, SAVED_START + 6));
	USUAL(.chain = CHAIN(PERF_CONTEXT_USER, SAVED_MID + 1, SAVED_START + 6));
	USUAL(.chain = CHAIN(PERF_CONTEXT_USER, SAVED_BARE, SAVED_START + 6));
	EXPECT_TEXT(REPLAY(0), WHOLE " " WHOLE " mid+0x1<start+0x6 bare<start+0x6");
	cr_expect_eq(replayed.info.omissions, 0);
}

Test(perf_unwinding, precise_address_replaces_that_of_the_registers)
{
	writer.events[0].is_precise = true;
	start_saving(EM_X86_64, 64);
	USUAL(.ip = SAVED_LEAF + 1);
	USUAL(.ip = SAVED_LEAF + 2, .chain = CHAIN(PERF_CONTEXT_KERNEL, K));
	EXPECT_TEXT(REPLAY(0), "leaf+0x1<mid+0x5<start+0x6 leaf+0x2<mid+0x5<start+0x6");
}

Test(perf_unwinding, registers_from_before_an_exec_are_not_named_in_the_new_program)
{
	const uint64_t framed[64] = {[6] = SAVED_SP + 64};
	start_saving(EM_X86_64, 64);
	COMM(.comm = "new", .is_exec = true);
	saved_map_library(&writer, PID, path_of("lib"));
	USUAL(IN_SYSCALL);
	MMAP(.path = "[vdso]");
	SAVED(SAVED_LEAF, NULL, IN_SYSCALL, .tid = PID);
	SAVED(SAVED_LEAF, CHAIN(0xbad), IN_SYSCALL, .registers = framed);
	SAVED(SAVED_START, CHAIN(1), IN_SYSCALL, .tid = PID);
	USUAL(IN_SYSCALL);
	USUAL();
	SAVED(SAVED_LEAF, NULL, IN_SYSCALL, .tid = PID);
#define SYSCALL "_text<entry+0x1"
	EXPECT_TEXT(REPLAY(KALLSYMS), SYSCALL " " SYSCALL " " SYSCALL " " SYSCALL "<start " SYSCALL
					      "<" WHOLE " " WHOLE " " SYSCALL "<leaf");
	EXPECT_ENDS(SYMJET_STACK_IN_EXEC, SYMJET_STACK_IN_EXEC, SYMJET_STACK_IN_EXEC,
		    SYMJET_STACK_WHOLE, SYMJET_STACK_WHOLE, SYMJET_STACK_WHOLE,
		    SYMJET_STACK_UNREADABLE);
}

Test(perf_unwinding, members_of_a_group_share_the_leaders_stack)
{
	writer.events[0] = (struct perf_type){"leader", PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_READ,
					      .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID};
	writer.events[1] =
		(struct perf_type){"member", .fields = PERF_USUAL_FIELDS | PERF_SAMPLE_IDENTIFIER};
	start_saving(EM_X86_64, 64);
	USUAL(.count = 1, .member_count = 2, .cpu = 3);
	EXPECT_TEXT(REPLAY(0), WHOLE " " WHOLE);
	cr_expect(replayed.samples[1].cpu == 3 &&
		  replayed.samples[1].stack_end == SYMJET_STACK_WHOLE);
}
