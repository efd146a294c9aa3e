// Code in anonymous memory, named by a perf map or a jitdump.
#include "support/harness.h"
#include "support/jitdump_writer.h"

#define J 0x10000
#define PERF_MAP "tmp/perf-5000000.map"
#define DUMP "jit-5000000.dump"

static struct blob dump;

// With symfs, /tmp is the test's own.
static void set_up_process(void)
{
	set_up();
	RESTART(.symfs = path_of("."));
	MAP(.path = "//anon", .start = J, .length = 0x10000);
}

TestSuite(jit, .init = set_up_process, .fini = tear_down);

static void append_to_map(const char *text)
{
	file_write(PERF_MAP, "a", text, strlen(text));
}

Test(jit, later_lines_win_and_names_hold_blanks)
{
	append_to_map("10000 100 old\nnonsense\n0x10010 0x10 JS:*f a.js:1 \n");
	EXPECT_TEXT(in_process(J + 0xf), "old+0xf");
	EXPECT_MENTION(in_process(J + 0x10), "JS:*f a.js:1");
	EXPECT_TEXT(in_process(J + 0x100), "(no-symbol)");
	append_to_map("10000 200 over both\n");
	EXPECT_TEXT(in_process(J + 0x10), "over both+0x10");
}

Test(jit, map_may_appear_and_grow_while_old_ids_keep_their_names)
{
	EXPECT_TEXT(in_process(J), "(no-file)");
	append_to_map("10000 10 first\n");
	struct symjet_frame first = FRAME(J, 0);
	append_to_map("10010 10 second\n");
	EXPECT_TEXT(in_process(J + 0x10), "second");
	cr_expect_eq(FRAME(J, 0).symbol, first.symbol);
	append_to_map("10000 10 third\n");
	EXPECT_TEXT(in_process(J), "third");
	EXPECT_TEXT(describe(first), "first");
}

Test(jit, unfinished_last_line_waits_for_its_newline)
{
	append_to_map("10000 10 whole\n10010 10 hal");
	EXPECT_TEXT(in_process(J), "whole");
	EXPECT_TEXT(in_process(J + 0x10), "(no-symbol)");
	append_to_map("ves\n");
	EXPECT_TEXT(in_process(J + 0x10), "halves");
}

Test(jit, rewritten_map_is_read_afresh)
{
	append_to_map("10000 10 old\n");
	struct symjet_frame old = FRAME(J, 0);
	put_text(PERF_MAP, "10010 10 new and longer\n");
	EXPECT_TEXT(in_process(J), "(no-symbol)");
	EXPECT_TEXT(in_process(J + 0x10), "new and longer");
	EXPECT_TEXT(describe(old), "old");
}

Test(jit, map_rewritten_with_the_same_beginning_is_read_afresh)
{
	const char *map = format("tmp/perf-%d.map", PID), *stubs = format("1 1 %0400d\n", 0);
	RESTART(.symfs = path_of("."));
	MAP(.path = "//anon");
	put_text(map, format("%s7f0000000000 10 old\n", stubs));
	EXPECT_TEXT(in_process(BASE), "old");
	put_text(map, format("%s7f0000000000 10 recompiled\n", stubs));
	EXPECT_TEXT(in_process(BASE), "recompiled");
}

Test(jit, map_of_a_stranger_is_refused)
{
	const uid_t stranger = geteuid() + 1;
	append_to_map("10000 10 f\n");
	if (chown(PERF_MAP, stranger, (gid_t)-1))
		SKIP("only root can give a file away");
	EXPECT_TEXT(in_process(J), "(no-file)");
	EXPECT_MENTION(info_of(FRAME(J, 0).dso).problem, "belongs to user");
	EVENT(EXEC, 0);
	MAP(.path = "//anon", .start = J, .uid = stranger);
	EXPECT_TEXT(in_process(J), "f");
}

Test(jit, memfd_and_nameless_memory_are_jit_code)
{
	const char *const paths[] = {NULL, "", "/memfd:doublemapper (deleted)", "[anon:v8]"};
	append_to_map("10000 10 f\n");
	for (size_t i = 0; i < SJ_COUNT(paths); i++) {
		EVENT(EXEC, 0);
		MAP(.path = paths[i], .start = J);
		EXPECT_TEXT(in_process(J + 1), "f+0x1");
	}
}

Test(jit, child_has_a_map_of_its_own)
{
	append_to_map("10000 10 parent\n");
	put_text("tmp/perf-2.map", "10000 10 child\n");
	EVENT(FORK, .pid = 2, .parent = PID);
	EXPECT_TEXT(NAME(J, .pid = 2), "child");
	EXPECT_TEXT(in_process(J), "parent");
}

Test(jit, return_address_tries_the_byte_before_first)
{
	append_to_map("10010 10 caller\n10020 10 next\n");
	EXPECT_TEXT(NAME(J + 0x20, .flag = SYMJET_ADDR_RETURN), "caller+0x10");
	EXPECT_TEXT(NAME(J + 0x10, .flag = SYMJET_ADDR_RETURN), "caller");
}

Test(jit, return_address_at_the_end_of_a_map_names_its_caller)
{
	append_to_map("1fff0 10 last\n");
	EXPECT_TEXT(NAME(J + 0x10000, .flag = SYMJET_ADDR_RETURN), "last+0x10");
}

// A JIT announces its jitdump by mapping it.
static void map_dump(uint32_t flags)
{
	file_write(DUMP, "w", dump.bytes, dump.size);
	MAP(.path = "/" DUMP, .flags = flags);
}

static void expect_code_by_time(bool big_endian)
{
	dump.big_endian = big_endian;
	jitdump_header(&dump, PID, 0);
	jitdump_other(&dump, JITDUMP_DEBUG_INFO, 10, 21);
	jitdump_load(&dump, 10, J, 0x40, "old");
	jitdump_load(&dump, 20, J, 0x20, "new");
	jitdump_other(&dump, JITDUMP_CLOSE, 30, 0);
	map_dump(0);
	EXPECT_TEXT(NAME(J, .time = 9), "(no-symbol)");
	EXPECT_TEXT(NAME(J + 1, .time = 19), "old+0x1");
	EXPECT_TEXT(NAME(J + 1, .time = 20), "new+0x1");
	EXPECT_TEXT(in_process(J), "new");
}

Test(jit, little_endian_jitdump_resolves_by_time)
{
	expect_code_by_time(false);
}

Test(jit, big_endian_jitdump_resolves_by_time)
{
	expect_code_by_time(true);
}

Test(jit, moved_code_leaves_its_old_place)
{
	jitdump_header(&dump, PID, 0);
	jitdump_load(&dump, 10, J, 0x40, "f");
	jitdump_move(&dump, 20, J, J + 0x100, 0x40);
	jitdump_move(&dump, 30, J + 0x100, J + 0xf0, 0x40);
	map_dump(0);
	EXPECT_TEXT(NAME(J, .time = 19), "f");
	EXPECT_TEXT(NAME(J + 0x100, .time = 19), "(no-symbol)");
	EXPECT_TEXT(NAME(J, .time = 20), "(no-symbol)");
	EXPECT_TEXT(NAME(J + 0x100, .time = 20), "f");
	EXPECT_TEXT(NAME(J + 0x12f, .time = 30), "f+0x3f");
	EXPECT_TEXT(NAME(J + 0x130, .time = 30), "(no-symbol)");
}

Test(jit, jitdump_comes_before_the_perf_map)
{
	append_to_map("10000 100 from map\n");
	jitdump_header(&dump, PID, 0);
	jitdump_load(&dump, 10, J, 0x10, "from dump");
	map_dump(0);
	EXPECT_TEXT(in_process(J), "from dump");
	EXPECT_TEXT(in_process(J + 0x10), "from map+0x10");
}

Test(jit, jitdump_may_end_within_a_record_and_grow)
{
	jitdump_header(&dump, PID, 0);
	jitdump_load(&dump, 10, J, 0x10, "first");
	map_dump(0);
	size_t written = dump.size;
	jitdump_load(&dump, 20, J + 0x10, 0x10, "second");
	for (; written < dump.size; written++) {
		EXPECT_TEXT(in_process(J + 0x10), "(no-symbol)");
		file_write(DUMP, "a", dump.bytes + written, 1);
	}
	EXPECT_TEXT(in_process(J), "first");
	EXPECT_TEXT(in_process(J + 0x10), "second");
}

static void expect_reuse_to_miss(uint64_t header_flags, uint32_t map_flags)
{
	jitdump_header(&dump, PID, header_flags);
	jitdump_load(&dump, 10, J, 0x10, "old");
	jitdump_load(&dump, 20, J, 0x10, "new");
	jitdump_load(&dump, 30, J + 0x10, 0x10, "only");
	map_dump(map_flags);
	EXPECT_TEXT(NAME(J, .time = 25), "(ambiguous)");
	EXPECT_TEXT(NAME(J + 0x10, .time = 25), "only");
}

Test(jit, reused_address_misses_when_samples_are_on_another_clock)
{
	expect_reuse_to_miss(0, SYMJET_MAP_OTHER_CLOCK);
}

Test(jit, reused_address_misses_when_the_jitdump_counts_cycles)
{
	expect_reuse_to_miss(JITDUMP_ARCH_TIMESTAMP, 0);
}

Test(jit, damaged_jitdump_is_a_bad_file)
{
	jitdump_header(&dump, PID, 0);
	blob_append(&dump, NULL, 32);
	map_dump(0);
	EXPECT_TEXT(in_process(J), "(bad-file)");
	EXPECT_MENTION(info_of(FRAME(J, 0).dso).problem, "offset 40");
}
