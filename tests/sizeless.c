// A sizeless symbol names nothing where some functions are not in the table.
#include "support/harness.h"

SUITE(sizeless);

#define T TEXT_ADDR

// `tiny` has no size, and the static `hidden` comes right after it. `bare` has no size
// either, and runs to `api`.
static uint64_t link_library(const char *flags)
{
	need_tools("gcc objcopy strip readelf");
	put_text("a.c", "asm(\".text; .globl tiny; .type tiny, %function; tiny: nop\");\n"
			"__attribute__((noinline)) static int hidden(int n) { return n * 77; }\n"
			"asm(\".text; .globl bare; .type bare, %function; bare: nop; nop\");\n"
			"int api(int n) { return hidden(n); }\n");
	const char *command = "gcc -fno-toplevel-reorder -shared -fPIC -Wl,--build-id a.c";
	shell("%s -o whole.so && %s %s -o a.so", command, command, flags);
	return readelf_value("whole.so", "hidden");
}

static const char *in_file(const char *path, uint64_t addr)
{
	RESTART(0);
	return in_dso(open_dso(path), addr);
}

static void expect_all_named(uint64_t hidden)
{
	EXPECT_TEXT(in_file("a.so", hidden), "hidden");
	EXPECT_TEXT(in_file("a.so", readelf_value("whole.so", "bare") + 1), "bare+0x1");
}

Test(sizeless, stripped_file_has_unlisted_functions)
{
	uint64_t hidden = link_library("");
	static const char *const ways[] = {"", "-x", "-x -g", "-K tiny"};
	for (size_t i = 0; i < SJ_COUNT(ways); i++) {
		shell("strip %s whole.so -o a.so", ways[i]);
		EXPECT_TEXT(format("%s: %s", ways[i], in_file("a.so", hidden)),
			    format("%s: (no-symbol)", ways[i]));
		EXPECT_TEXT(in_file("a.so", readelf_value("whole.so", "api")), "api");
	}
}

Test(sizeless, function_that_only_the_unwind_table_lists_ends_it)
{
	uint64_t hidden = link_library("");
	shell("strip -N hidden a.so");
	EXPECT_TEXT(in_file("a.so", hidden - 1), "tiny");
	EXPECT_TEXT(in_file("a.so", hidden), "(no-symbol)");
}

Test(sizeless, linker_may_discard_local_functions)
{
	uint64_t hidden = link_library("-Wl,--discard-all");
	EXPECT_TEXT(in_file("a.so", hidden), "(no-symbol)");
}

Test(sizeless, unwind_rules_list_functions_without_their_header)
{
	static const char *const ways[] = {"-Wl,--no-eh-frame-hdr",
					   "-g -fno-asynchronous-unwind-tables -fno-unwind-tables"};
	for (size_t i = 0; i < SJ_COUNT(ways); i++) {
		link_library(ways[i]);
		uint64_t hidden = readelf_value("a.so", "hidden");
		shell("objcopy -N hidden a.so");
		EXPECT_TEXT(in_file("a.so", hidden - 1), "tiny");
		EXPECT_TEXT(in_file("a.so", hidden), "(no-symbol)");
		link_library(format("%s -Wl,--discard-all", ways[i]));
		EXPECT_TEXT(in_file("a.so", hidden), "(no-symbol)");
	}
}

Test(sizeless, debug_file_lists_functions_in_its_unwind_rules)
{
	link_library("-g -fno-asynchronous-unwind-tables -fno-unwind-tables");
	uint64_t hidden = readelf_value("a.so", "hidden");
	shell("objcopy -N hidden a.so && objcopy --only-keep-debug a.so a.debug && "
	      "objcopy --strip-all --add-gnu-debuglink=a.debug a.so");
	EXPECT_TEXT(in_file("a.so", hidden - 1), "tiny");
	EXPECT_TEXT(in_file("a.so", hidden), "(no-symbol)");
	EXPECT_TEXT(in_file("a.debug", hidden), "(no-symbol)");
}

Test(sizeless, table_that_lost_only_its_source_files_is_complete)
{
	uint64_t hidden = link_library("");
	shell("strip -g a.so");
	expect_all_named(hidden);
}

Test(sizeless, debug_file_completes_the_table)
{
	uint64_t hidden = link_library("");
	shell("objcopy --only-keep-debug whole.so a.debug");
	shell("objcopy --strip-all --add-gnu-debuglink=a.debug whole.so a.so");
	expect_all_named(hidden);
	shell("objcopy --discard-all --add-gnu-debuglink=a.debug whole.so a.so");
	expect_all_named(hidden);
}

Test(sizeless, embedded_table_completes_the_table)
{
	need_tools("xz");
	uint64_t hidden = link_library("");
	shell("objcopy --only-keep-debug whole.so mini && strip -K hidden mini && xz mini && "
	      "objcopy --strip-all --add-section .gnu_debugdata=mini.xz whole.so a.so");
	expect_all_named(hidden);
}

Test(sizeless, source_files_without_local_symbols_show_that_those_were_discarded)
{
	const char *path = PUT_ELF("a", .symbols = SYMBOLS(SOURCE_FILE("a.s"), LABEL("f", T, 0)));
	EXPECT_TEXT(in_file(path, T), "(no-symbol)");
	cr_expect(info_of(open_dso(path)).stripped);
}

Test(sizeless, descriptors_that_cannot_be_followed_leave_functions_unlisted)
{
	static const uint8_t opd[24] = {[5] = 0x01, [6] = 0x11}; // T + 0x100
	struct elf_file file = {
		.machine = EM_PPC64,
		.is_big_endian = true,
		.sections = SECTIONS(CODE(".text", T, TEXT_SIZE),
				     DATA(".opd", 0x20000, sizeof opd, .data = opd)),
		.symbols = SYMBOLS(LABEL("label", T, 0), FUNC("described", 0x20000, 0))};
	EXPECT_TEXT(in_file(put_elf("a.so", &file), T + 0xff), "label+0xff");
	EXPECT_TEXT(in_file("a.so", T + 0x101), "described+0x1");
	file.is_debug = true;
	EXPECT_TEXT(in_file(put_elf("a.debug", &file), T + 0x101), "(no-symbol)");

	file.is_debug = false;
	file.type = ET_REL;
	file.symbols = SYMBOLS(LABEL("label", 0, 0, .section = ".text"),
			       FUNC("described", 0, 8, .section = ".opd"));
	EXPECT_TEXT(in_file(put_elf("a.ko", &file), 0x101), "(no-symbol)");
}
