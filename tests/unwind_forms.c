// Made-up call frame information: every form of it, and what it must not be believed in.
#include "engine/resolve/unwinder.h"
#include "support/cfi_writer.h"
#include "support/supply_harness.h"

SUITE(unwind_forms);

#define SP 0x7ffd0000
#define CODE_AT 0x40000000

// In each file, the function at 0 is sampled and that at 0x100 is the outermost.
#define OUTERMOST_X86_64 \
	{ \
		TEXT_ADDR + 0x100, 0x10, CFI("\x07\x10") \
	}
#define IN_OUTERMOST (CODE_AT + 0x105)

static void map_file(struct cfi_file file)
{
	struct blob blob = cfi_build(&file);
	file_write("a", "w", blob.bytes, blob.size);
	free(blob.bytes);
	RESTART(0);
	MAP(.path = path_of("a"), .start = CODE_AT, .length = 0x1000, .pgoff = TEXT_OFFSET);
}

#define MAP_FILE(...) map_file((struct cfi_file){.functions = __VA_ARGS__})

struct sample {
	uint64_t offset, words[8];
	const struct sj_cpu *cpu; // NULL is x86-64
	bool is_big_endian;
};

// Such as "4 105* whole": offsets, with a star on return addresses, and how it ends. Register N
// holds SP + 8 * N, unless it is the stack pointer.
static const char *unwind(struct sample sample)
{
	const struct sj_cpu *cpu = sample.cpu ? sample.cpu : &sj_x86_64;
	struct blob stack = {.big_endian = sample.is_big_endian};
	for (size_t i = 0; i < SJ_COUNT(sample.words); i++)
		blob_number(&stack, sample.words[i], cpu->word);
	struct sj_saved_thread thread = {
		PID, UINT64_MAX,
		.stack = {
			cpu, SP,
			sj_cursor_of(stack.bytes, stack.size, stack.big_endian != SJ_HOST_IS_BIG)}};
	for (unsigned i = 0; i < cpu->pc; i++)
		sj_set_register(&thread.registers, i, SP + (i == cpu->sp ? 0 : 8 * i));
	sj_set_register(&thread.registers, cpu->pc, CODE_AT + sample.offset);
	SJ_AUTO(sj_unwinder_deinit) struct sj_unwinder unwinder = {.engine = engine};
	uint64_t addrs[32];
	uint32_t flags[32];
	struct sj_walked walked;
	OK(sj_unwind(&unwinder, &thread, addrs, flags, &walked));
	free(stack.bytes);
	const char *text = "";
	for (size_t i = 0; i < walked.rows; i++)
		text = format("%s%" PRIx64 "%s ", text, addrs[i] - CODE_AT,
			      flags[i] & SYMJET_ADDR_RETURN ? "*" : "");
	return format(
		"%s%s", text,
		(const char *[]){"whole", "short", "no-file", "switched", "no-rules"}[walked.end]);
}

#define UNWIND(at, ...) unwind((struct sample){at, .words = __VA_ARGS__})

// From offset 4 on, the return address is two words up.
static void expect_two_words(struct cfi_file file)
{
	bool is_i386 = file.elf.machine == EM_386;
	file.functions =
		is_i386 ? CFI_FUNCTIONS({TEXT_ADDR + 0x100, 0x10, CFI("\x07\x08")},
					{TEXT_ADDR, 0x10, CFI("\x44\x0e\x0c")})
			: CFI_FUNCTIONS(OUTERMOST_X86_64, {TEXT_ADDR, 0x10, CFI("\x44\x0e\x18")});
	map_file(file);
	struct sample sample = {3,
				{IN_OUTERMOST, 0, IN_OUTERMOST + 1},
				is_i386 ? &sj_i386 : NULL,
				file.elf.is_big_endian};
	EXPECT_TEXT(unwind(sample), "3 105* whole");
	sample.offset = 4;
	EXPECT_TEXT(unwind(sample), "4 106* whole");
	sample.offset = 0x10;
	EXPECT_TEXT(unwind(sample), "10 no-rules");
}

Test(unwind_forms, every_version_size_encoding_and_byte_order)
{
	static const uint8_t encodings[] = {0x1b, 0x1c, 0x1a, 0x03, 0x04, 0x10};
	for (unsigned i = 0; i < 48; i++)
		expect_two_words(
			(struct cfi_file){.is_debug_frame = i & 1,
					  .has_long_lengths = i & 2,
					  .elf = {.is_32_bit = i & 4,
						  .machine = i & 4 ? EM_386 : 0,
						  .is_big_endian = i & 8},
					  .version = (uint8_t)(i / 16 ? 2 + i / 16 : 1),
					  .encoding = encodings[i / 2 % SJ_COUNT(encodings)]});
}

static const char *with_program(struct cfi_bytes program)
{
	MAP_FILE(CFI_FUNCTIONS({TEXT_ADDR, 0x10, program}, OUTERMOST_X86_64));
	return UNWIND(4, {0x999, SP + 24, IN_OUTERMOST, 0x999});
}

#define WITH(literal) with_program((struct cfi_bytes)CFI(literal))

Test(unwind_forms, every_instruction_that_leads_to_a_caller)
{
	static const struct cfi_bytes programs[] = {
		CFI("\x02\x04\x13\x7d"),                     // advance_loc1, def_cfa_offset_sf
		CFI("\x03\x04\x00\x12\x07\x7d"),             // advance_loc2, def_cfa_sf
		CFI("\x04\x02\0\0\0\x0e\x18\x43\x0e\x08"),   // advance_loc4
		CFI("\x0e\x00\x0d\x03"),                     // def_cfa_register: rbx
		CFI("\x0e\x18\x0a\x0e\x08\x07\x10\x41\x0b"), // remember_state, restore_state
		CFI("\x0e\x18\x07\x10\xd0"),                 // restore
		CFI("\x0e\x18\x07\x10\x06\x10\x2e\x08"),     // restore_extended, args_size
		CFI("\x0e\x20\x05\x10\x02"),                 // offset_extended
		CFI("\x11\x10\x7f"),                         // offset_extended_sf
		CFI("\x2f\x10\x01"),                         // negative_offset_extended
		CFI("\x10\x10\x02\x23\x08"),                 // expression
		CFI("\x16\x10\x03\x77\x10\x06"),             // val_expression
		CFI("\x0e\x18\x05\x7f\x01\x10\x50\x01\x96"), // registers that do not matter
	};
	for (size_t i = 0; i < SJ_COUNT(programs); i++)
		EXPECT_TEXT(format("%zu: %s", i, with_program(programs[i])),
			    format("%zu: 4 105* whole", i));
}

static const char *with_cfa(struct cfi_bytes expression)
{
	char program[64] = {0x0f, (char)expression.size};
	memcpy(program + 2, expression.at, expression.size);
	return with_program((struct cfi_bytes){program, expression.size + 2});
}

// Each comes to the stack pointer plus 24.
Test(unwind_forms, every_operation_of_an_expression)
{
	static const struct cfi_bytes expressions[] = {
		CFI("\x77\x08\x06"),                                       // deref
		CFI("\x92\x07\x00\x08\x1a\x22\x09\xfe\x22"),               // bregx, const1
		CFI("\x77\x00\x0a\x18\x01\x22\x0b\x00\xff\x22"),           // const2
		CFI("\x77\x00\x0c\x19\0\0\0\x22\x0d\xff\xff\xff\xff\x22"), // const4
		CFI("\x77\x00\x0e\x18\0\0\0\0\0\0\0\x22"),                 // const8
		CFI("\x77\x00\x10\x10\x11\x78\x1c\x22"),                   // constu, consts, minus
		CFI("\x33\x77\x00\x16\x38\x1e\x22"),                       // swap, mul
		CFI("\x77\x00\x3c\x12\x22\x14\x22\x15\x01\x13"),           // dup, over, pick, drop
		CFI("\x77\x00\x36\x33\x24\x31\x25\x21"),                   // shl, shr, or
		CFI("\x77\x1f\x37\x20\x1a\x31\x1f\x27\x20"),               // not, and, neg, xor
		CFI("\x77\x15\x31\x1f\x30\x2d\x22\x31\x31\x2c\x22\x31\x30\x2b\x22"), // lt, le, gt
		CFI("\x77\x16\x31\x31\x29\x22\x31\x31\x2e\x22\x31\x31\x2a\x22"),     // eq, ne, ge
		CFI("\x77\x18\x31\x28\x01\x00\x13\x2f\x01\x00\x13\x30\x28\x09\x00"), // bra, skip
	};
	for (size_t i = 0; i < SJ_COUNT(expressions); i++)
		EXPECT_TEXT(format("%zu: %s", i, with_cfa(expressions[i])),
			    format("%zu: 4 105* whole", i));
}

Test(unwind_forms, damage_ends_the_stack)
{
	EXPECT_TEXT(WITH("\x0e\x18\x3f"), "4 no-rules");
	EXPECT_TEXT(WITH("\x0e\x18\x0b"), "4 no-rules");
	EXPECT_TEXT(WITH("\x0e\x18\x45\x3f"), "4 105* whole");
	EXPECT_TEXT(WITH("\x0f\x03\x2f\xfd\xff"), "4 no-rules"); // an endless loop
	EXPECT_TEXT(WITH("\x0f\x01\x22"), "4 no-rules");
	EXPECT_TEXT(WITH("\x08\x10"), "4 no-rules"); // it would be its own caller
	EXPECT_TEXT(WITH(""), "4 no-rules");         // and this one's caller is no code
	EXPECT_TEXT(WITH("\x0e\x48"), "4 short");
}

Test(unwind_forms, heap_is_no_caller)
{
	MAP_FILE(CFI_FUNCTIONS({TEXT_ADDR, 0x10, CFI("")}));
	MAP(.start = CODE_AT + 0x1000, .length = 0x1000);
	MAP(.start = CODE_AT + 0x2000, .length = 0x1000, .flags = SYMJET_MAP_DATA);
	EXPECT_TEXT(UNWIND(4, {CODE_AT + 0x1008}), "4 1008* no-rules");
	EXPECT_TEXT(UNWIND(4, {CODE_AT + 0x2008}), "4 no-rules");
}

Test(unwind_forms, overlapping_and_discarded_functions_have_no_rules)
{
	struct cfi_function sampled = {TEXT_ADDR, 0x10, CFI("")};
	MAP_FILE(CFI_FUNCTIONS(sampled, sampled, {0, TEXT_ADDR + 8, CFI("\x0e\x10")},
			       OUTERMOST_X86_64),
		 .is_debug_frame = true);
	EXPECT_TEXT(UNWIND(4, {IN_OUTERMOST}), "4 105* whole");
	MAP_FILE(CFI_FUNCTIONS(sampled, {TEXT_ADDR + 2, 4, CFI("")}, OUTERMOST_X86_64));
	EXPECT_TEXT(UNWIND(4, {IN_OUTERMOST}), "4 no-rules");
}

// The call is the last instruction of the function at 0x20.
Test(unwind_forms, caller_is_looked_up_before_its_return_address_unless_it_was_interrupted)
{
	const struct cfi_function *functions = CFI_FUNCTIONS(
		{TEXT_ADDR, 0x10, CFI("")}, {TEXT_ADDR + 0x20, 0x10, CFI("\x07\x10")});
	MAP_FILE(functions);
	EXPECT_TEXT(UNWIND(4, {CODE_AT + 0x30}), "4 30* whole");
	MAP_FILE(functions, .is_signal = true);
	EXPECT_TEXT(UNWIND(4, {CODE_AT + 0x30}), "4 30 no-rules");
	EXPECT_TEXT(UNWIND(4, {CODE_AT + 0x20}), "4 20 whole");
}

Test(unwind_forms, register_that_compact_rules_forget_is_found_again)
{
	MAP_FILE(CFI_FUNCTIONS({TEXT_ADDR, 0x10, CFI("\x0e\x10\x83\x02")},
			       {TEXT_ADDR + 0x20, 0x10, CFI("\x0c\x03\x08")}, OUTERMOST_X86_64));
	EXPECT_TEXT(UNWIND(4, {SP + 40, CODE_AT + 0x25, 0, 0, 0, IN_OUTERMOST}),
		    "4 25* 105* whole");
}

Test(unwind_forms, missing_file_is_told_and_found_by_a_rescan)
{
	MAP_FILE(CFI_FUNCTIONS({TEXT_ADDR, 0x10, CFI("")}, OUTERMOST_X86_64),
		 .elf.build_id = "aa11");
	EXPECT_TEXT(UNWIND(4, {IN_OUTERMOST}, .cpu = &sj_aarch64), "4 no-file");
	RESTART(0);
	MAP(.path = path_of("b"), .start = CODE_AT, .length = 0x1000, .pgoff = TEXT_OFFSET,
	    .build_id = build_id("aa11"));
	EXPECT_TEXT(UNWIND(4, {IN_OUTERMOST}), "4 no-file");
	shell("mv a b");
	symjet_rescan(engine);
	EXPECT_TEXT(UNWIND(4, {IN_OUTERMOST}), "4 105* whole");
}

Test(unwind_forms, debug_file_that_comes_later_is_found_by_a_rescan)
{
	MAP_FILE(CFI_FUNCTIONS({TEXT_ADDR, 0x10, CFI("")}, OUTERMOST_X86_64),
		 .is_debug_frame = true,
		 .elf = {.build_id = "aa11", .symbols = SYMBOLS(FUNC("f", TEXT_ADDR, 0x10))});
	shell("mkdir -p store/.build-id/aa");
	RESTART(.debug_dirs = (const char *[]){path_of("store"), NULL});
	MAP(.path = PUT_ELF("b", .build_id = "aa11"), .start = CODE_AT, .length = 0x1000,
	    .pgoff = TEXT_OFFSET);
	EXPECT_TEXT(UNWIND(4, {IN_OUTERMOST}), "4 no-rules");
	shell("mv a store/.build-id/aa/11.debug");
	symjet_rescan(engine);
	EXPECT_TEXT(UNWIND(4, {IN_OUTERMOST}), "4 105* whole");
}

static void expect_whole_from_collection(const char *path)
{
	struct symjet_names *names;
	OK(symjet_names_acquire(engine, FRAME(CODE_AT, 0).dso, &names));
	OK(symjet_collect_names(names, &(struct symjet_collection){sizeof(struct symjet_collection),
								   "collected", .names_only = 1}));
	symjet_names_release(names);
	RESTART(.symfs = path_of("collected"));
	MAP(.path = path, .start = CODE_AT, .length = 0x1000, .pgoff = TEXT_OFFSET,
	    .build_id = build_id(ID));
	EXPECT_TEXT(UNWIND(4, {IN_OUTERMOST}), "4 105* whole");
}

Test(unwind_forms, index_does_not_hide_the_file_and_rules_are_evicted)
{
	MAP_FILE(CFI_FUNCTIONS({TEXT_ADDR, 0x10, CFI("")}, OUTERMOST_X86_64),
		 .elf.build_id = "aa11");
	OK(symjet_index(&(struct symjet_indexing){sizeof(struct symjet_indexing), "store",
						  .paths = (const char *[]){"a", NULL}}));
	shell("mv a store/.build-id/aa/11");
	RESTART(.debug_dirs = (const char *[]){path_of("store"), NULL}, .memory_budget = 1);
	MAP(.path = "/gone", .start = CODE_AT, .length = 0x1000, .pgoff = TEXT_OFFSET,
	    .build_id = build_id("aa11"));
	for (uint64_t i = 1; i <= 2; i++) {
		EXPECT_TEXT(UNWIND(4, {IN_OUTERMOST}), "4 105* whole");
		struct symjet_stats stats = engine_stats();
		cr_expect(stats.evictions == i && !stats.table_bytes && !stats.loads);
	}
	expect_whole_from_collection("/gone");
}

// The frame pointer is at the last two words, and would lead to the outermost function.
Test(unwind_forms, deleted_file_is_jit_code_only_where_a_jit_says_so)
{
	MAP_FILE(CFI_FUNCTIONS(OUTERMOST_X86_64));
	put_text(format("root/tmp/perf-%d.map", PID), "40002010 10 compiled\n");
	shell("cp a root");
	RESTART(.symfs = path_of("root"));
	MAP(.path = "/a", .start = CODE_AT, .length = 0x1000, .pgoff = TEXT_OFFSET);
	MAP(.path = "/b (deleted)", .start = CODE_AT + 0x2000, .length = 0x1000);
	EXPECT_TEXT(UNWIND(0x2004, {[7] = IN_OUTERMOST}), "2004 no-file");
	EXPECT_TEXT(UNWIND(0x2014, {[7] = IN_OUTERMOST}), "2014 105* whole");
}

// A directory from `collect` lacks a file that has given no row.
Test(unwind_forms, frame_pointer_gives_no_caller_that_its_file_could_refuse)
{
	MAP_FILE(CFI_FUNCTIONS({TEXT_ADDR, 0x10, CFI("")}));
	MAP(.path = "//anon", .start = CODE_AT + 0x2000, .length = 0x1000);
	EXPECT_TEXT(UNWIND(0x2004, {[7] = CODE_AT + 5}), "2004 no-rules");
	MAP(.path = "/gone", .start = CODE_AT, .length = 0x1000, .pgoff = TEXT_OFFSET);
	EXPECT_TEXT(UNWIND(0x2004, {[7] = CODE_AT + 5}), "2004 no-file");
}

// The trampoline's rules take the stack pointer from the second word.
Test(unwind_forms, signal_handler_on_a_stack_of_its_own_is_no_short_copy)
{
	MAP_FILE(CFI_FUNCTIONS({TEXT_ADDR, 0x10, CFI("\x10\x07\x02\x77\x08")},
			       {TEXT_ADDR + 0x20, 0x10, CFI("")}),
		 .is_signal = true);
	EXPECT_TEXT(UNWIND(4, {CODE_AT + 0x20, SP + 0x1000}), "4 20 short");
	EXPECT_TEXT(UNWIND(4, {CODE_AT + 0x20, SP + 0x100000u}), "4 20 switched");
	EXPECT_TEXT(UNWIND(4, {CODE_AT + 0x20, SP - 0x100000}), "4 20 switched");
}

Test(unwind_forms, debug_file_is_asked_for_and_collected_though_it_adds_no_symbols)
{
	MAP_FILE(CFI_FUNCTIONS({TEXT_ADDR, 0x10, CFI("")}, OUTERMOST_X86_64),
		 .is_debug_frame = true,
		 .elf = {.build_id = ID, .symbols = SYMBOLS(FUNC("f", TEXT_ADDR + 0x200, 0x10))});
	shell("objcopy --only-keep-debug a a.debug && objcopy -R .debug_frame a");
	told.files[true] = path_of("a.debug");
	start_supplied(0);
	MAP(.path = path_of("a"), .start = CODE_AT, .length = 0x1000, .pgoff = TEXT_OFFSET);
	EXPECT_TEXT(UNWIND(4, {IN_OUTERMOST}), "4 105* whole");
	expect_whole_from_collection("/a");
}

// The CFA is an expression, so each frame takes the interpreter. The rest of the program is
// padding.
Test(unwind_forms, one_walk_interprets_only_so_much)
{
	static char program[400 << 10] = "\x0f\x02\x77\x08";
	const uint64_t again = CODE_AT + 5;
	MAP_FILE(CFI_FUNCTIONS({TEXT_ADDR, 0x10, {program, sizeof program}}, OUTERMOST_X86_64));
	EXPECT_TEXT(UNWIND(4, {again, IN_OUTERMOST}), "4 5* 105* whole");
	EXPECT_TEXT(UNWIND(4, {again, again, IN_OUTERMOST}), "4 5* 5* no-rules");
}
