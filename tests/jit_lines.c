// Source lines from a jitdump.
#include "support/harness.h"
#include "support/jitdump_writer.h"

#define J 0x10000
#define DUMP "jit-5000000.dump"
#define LINES(...) JITDUMP_LINES(&dump, __VA_ARGS__)

static struct blob dump;

static void set_up_process(void)
{
	set_up();
	RESTART(.symfs = path_of("."));
	MAP(.path = "//anon", .start = J, .length = 0x10000);
	MAP(.path = "/" DUMP);
}

TestSuite(jit_lines, .init = set_up_process, .fini = tear_down);

// Appends what has been added since the last call.
static void flush(void)
{
	file_write(DUMP, "a", dump.bytes, dump.size);
	dump.size = 0;
}

// "function file:line:column", or only the function.
static const char *place_of(uint32_t pid, uint64_t time, uint64_t addr)
{
	struct symjet_batch batch = {
		.size = sizeof batch, .count = 1, .addrs = &addr, .pid = pid, .time = time};
	struct symjet_frame frame;
	struct symjet_chain chain;
	struct symjet_level level;
	struct symjet_lines *lines;
	OK(symjet_resolve_lines(engine, &batch, &frame, &chain));
	cr_assert_eq(chain.depth, 1);
	OK(symjet_lines_create(engine, &lines));
	OK(symjet_lines_get(lines, &frame, &chain, 1, false, &level));
	const char *place = chain.id ? format("%s %s:%u:%u", level.function, level.file, level.line,
					      level.column)
				     : format("%s", level.function ? level.function : "");
	symjet_lines_destroy(lines);
	return place;
}

static const char *place(uint64_t addr)
{
	return place_of(PID, 0, addr);
}

static struct symjet_line_info line_info(void)
{
	struct symjet_line_info info = {.size = sizeof info};
	OK(symjet_dso_line_info(engine, FRAME(J, 0).dso, &info));
	return info;
}

static void expect_plain_lines(bool big_endian)
{
	dump.big_endian = big_endian;
	jitdump_header(&dump, PID, 0);
	LINES(J, {4, 10, 77, "A.java"}, {8, 11, 0, "\xff"}, {8, 12, 0, "\xff"}, {12, 0, 0, "\xff"},
	      {16, 5, 0, "B.java"});
	jitdump_other(&dump, 4, 10, 24); // unwind rules
	jitdump_load(&dump, 10, J, 0x20, "f");
	flush();
	EXPECT_TEXT(place(J + 3), "f");
	EXPECT_TEXT(place(J + 7), "f A.java:10:0");
	EXPECT_TEXT(place(J + 8), "f A.java:12:0");
	EXPECT_TEXT(place(J + 12), "f");
	EXPECT_TEXT(place(J + 0x1f), "f B.java:5:0");
	EXPECT_TEXT(place(J + 0x20), "");
	struct symjet_line_info info = line_info();
	cr_expect(info.source == SYMJET_LINES_JITDUMP && info.units == 1 &&
		  info.compiled_units == 1);
	EXPECT_MENTION(info.path, DUMP);
	EXPECT_TEXT(info.problem, "");
}

Test(jit_lines, little_endian_line_runs_to_the_next)
{
	expect_plain_lines(false);
}

Test(jit_lines, big_endian_line_runs_to_the_next)
{
	expect_plain_lines(true);
}

Test(jit_lines, v8_counts_an_elf_header_and_its_baseline_tier_counts_bytecode)
{
	jitdump_v8_header(&dump, PID, EM_X86_64);
	LINES(J, {0x40, 1, 2, "a.js"}, {0x50, 3, 4, "\xff"});
	jitdump_load(&dump, 10, J, 0x100, "JS:*f");
	LINES(J + 0x100, {0x40, 1, 2, "a.js"});
	jitdump_load(&dump, 10, J + 0x100, 0x100, "JS:^f");
	flush();
	EXPECT_TEXT(place(J + 0xf), "JS:*f a.js:1:2");
	EXPECT_TEXT(place(J + 0x10), "JS:*f a.js:3:4");
	EXPECT_TEXT(place(J + 0x180), "JS:^f");
	cr_expect_eq(line_info().damaged_units, 0);
}

Test(jit_lines, elf_header_is_shorter_for_a_32_bit_v8)
{
	jitdump_v8_header(&dump, PID, EM_ARM);
	LINES(J, {0x34, 1, 2, "a.js"});
	jitdump_load(&dump, 10, J, 0x100, "JS:*f");
	flush();
	EXPECT_TEXT(place(J), "JS:*f a.js:1:2");
}

Test(jit_lines, other_writers_count_an_elf_header_only_where_that_shows)
{
	jitdump_header(&dump, PID, 0);
	LINES(J, {0x40, 1, 0, "a.c"}, {0x130, 2, 0, "a.c"});
	LINES(J + 0x100, {0x40, 1, 0, "a.c"}, {0x80, 2, 0, "a.c"});
	jitdump_load(&dump, 10, J, 0x100, "shifted");
	jitdump_load(&dump, 10, J + 0x100, 0x100, "either");
	flush();
	EXPECT_TEXT(place(J + 0xf0), "shifted a.c:2:0");
	EXPECT_TEXT(place(J + 0x150), "either");
	EXPECT_MENTION(line_info().problem, "nothing tells");
}

Test(jit_lines, lines_move_with_their_code_and_pass_to_no_other)
{
	jitdump_header(&dump, PID, 0);
	LINES(J, {0, 1, 0, "a"}, {8, 2, 0, "a"});
	jitdump_load(&dump, 10, J, 0x10, "f");
	jitdump_move(&dump, 20, J, J + 0x100, 0x10);
	jitdump_move(&dump, 30, J + 0x100, J + 0x200, 0x10);
	jitdump_load(&dump, 40, J, 0x10, "g");
	LINES(J + 0x300, {0, 3, 0, "b"});
	jitdump_load(&dump, 50, J + 0x300, 0, "empty");
	jitdump_load(&dump, 60, J + 0x300, 0x10, "h");
	flush();
	EXPECT_TEXT(place_of(PID, 15, J + 8), "f a:2:0");
	EXPECT_TEXT(place_of(PID, 25, J + 0x107), "f a:1:0");
	EXPECT_TEXT(place(J + 0x208), "f a:2:0");
	EXPECT_TEXT(place(J + 8), "g");
	EXPECT_TEXT(place(J + 0x300), "h");
}

Test(jit_lines, file_may_grow_between_lines_and_their_code)
{
	jitdump_header(&dump, PID, 0);
	LINES(J, {0, 1, 0, "a"});
	flush();
	EXPECT_TEXT(place(J), "");
	jitdump_load(&dump, 10, J, 0x10, "f");
	flush();
	EXPECT_TEXT(place(J), "f a:1:0");
}

static void put_function(const char *name, const char *file)
{
	jitdump_header(&dump, PID, 0);
	LINES(J, {0, 1, 0, file});
	jitdump_load(&dump, 10, J, 0x10, name);
	flush();
}

Test(jit_lines, child_has_its_parents_lines)
{
	put_function("f", "a");
	EVENT(FORK, .pid = PID + 1, .parent = PID, .time = 20);
	EXPECT_TEXT(place_of(PID + 1, 30, J), "f a:1:0");
}

Test(jit_lines, rewritten_file_gives_its_own_lines)
{
	put_function("f", "a");
	EXPECT_TEXT(in_process(J), "f");
	cr_assert(!truncate(DUMP, 0));
	put_function("other", "b");
	EXPECT_TEXT(place(J), "other b:1:0");
}

Test(jit_lines, file_that_goes_before_lines_are_wanted_leaves_only_names)
{
	put_function("f", "a");
	EXPECT_TEXT(in_process(J), "f");
	cr_assert(!unlink(DUMP));
	EXPECT_TEXT(place(J), "f");
	cr_expect_eq(line_info().lacking_units, 1);
	EXPECT_MENTION(line_info().problem, "gone or replaced");
}

Test(jit_lines, lines_take_memory_only_once_they_are_wanted)
{
	const char *file = format("%100000s", "a");
	put_function("f", file);
	EXPECT_TEXT(in_process(J), "f");
	uint64_t before = engine_stats().table_bytes;
	cr_expect_eq(line_info().units, 1);
	EXPECT_MENTION(place(J), "a:1:0");
	cr_expect_geq(engine_stats().table_bytes, before + strlen(file));
}

Test(jit_lines, damaged_record_costs_only_its_own_lines)
{
	enum {
		COUNT_AT = 24
	};
	jitdump_header(&dump, PID, 0);
	LINES(J, {8, 1, 0, "a"}, {4, 2, 0, "out of order"});
	LINES(J + 0x10, {0, 1, 0, "a"}, {0x11, 2, 0, "outside"});
	LINES(J + 0x20, {0, 1, 0, "\xff"});
	for (uint8_t count = 1; count <= 3; count += 2) {
		size_t record = dump.size;
		LINES(J + 0x30 + count / 2 * 0x10, {0, 1, 0, "a"}, {4, 2, 0, "miscounted"});
		dump.bytes[record + COUNT_AT] = count;
	}
	LINES(J + 0x50, {0, 1, 0, "a"});
	for (uint64_t addr = J; addr <= J + 0x50; addr += 0x10)
		jitdump_load(&dump, 10, addr, 0x10, "f");
	flush();
	for (uint64_t addr = J; addr < J + 0x50; addr += 0x10)
		EXPECT_TEXT(place(addr + 8), "f");
	EXPECT_TEXT(place(J + 0x58), "f a:1:0");
	cr_expect_eq(line_info().damaged_units, 5);
	EXPECT_MENTION(line_info().problem, "the lines at offset 40: they are damaged");
}

Test(jit_lines, jitdump_may_have_none)
{
	jitdump_header(&dump, PID, 0);
	jitdump_load(&dump, 10, J, 0x10, "f");
	flush();
	EXPECT_TEXT(place(J), "f");
	cr_expect_eq(line_info().source, SYMJET_NO_LINES);
}
