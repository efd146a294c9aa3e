// Names, lines and inlined calls from Go's own tables.
#include "support/go_chains.h"

#define G GO_TEXT

SUITE(go_tables);

// `gap` is how far main.main has been moved.
static void expect_sample(const char *path, uint64_t gap)
{
	RESTART(0);
	uint32_t dso = open_dso(path);
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR), "exported");
	EXPECT_TEXT(in_dso(dso, G - 1), "(no-symbol)");
	EXPECT_TEXT(in_dso(dso, G), "main.fold");
	EXPECT_TEXT(in_dso(dso, G + 0x23), "main.fold+0x23");
	EXPECT_TEXT(in_dso(dso, G + 0x24), "(no-symbol)"); // padding
	EXPECT_TEXT(in_dso(dso, G + 0x30), "(no-symbol)"); // C
	EXPECT_TEXT(in_dso(dso, G + gap + 0x53), "main.main+0x13");
	EXPECT_TEXT(in_dso(dso, G + gap + 0x54), "(no-symbol)");
	EXPECT_TEXT(info_of(dso).problem, "");

	SJ_AUTO(sj_line_source_close) struct sj_line_source *source = NULL;
	OK(open_go_lines(path, &source));
	cr_assert(source && !truncate(path, 0));
	EXPECT_TEXT(go_chain(source, G + 7), "main.fold /a/main.go:10");
	EXPECT_TEXT(go_chain(source, G + 12), "main.mix /a/mix.go:5 < main.fold /a/main.go:11");
	EXPECT_TEXT(go_chain(source, G + 27),
		    "main.rotate /a/bits.go:300 < main.mix /a/mix.go:5 < main.fold /a/main.go:11");
	EXPECT_TEXT(go_chain(source, G + 28), "main.mix /a/mix.go:6 < main.fold /a/main.go:11");
	EXPECT_TEXT(go_chain(source, G + 35), "main.fold /a/main.go:9");
	EXPECT_TEXT(go_chain(source, G + 36), "");
	EXPECT_TEXT(go_chain(source, G + 0x30), "");
	EXPECT_TEXT(go_chain(source, G + gap + 0x40), "main.main /a/main.go:20");
}

static const int releases[] = {16, 18, 20, 26};

Test(go_tables, every_layout_in_each_class_byte_order_and_kind_of_link)
{
	for (size_t i = 0; i < SJ_COUNT(releases); i++)
		for (unsigned form = 0; form < 12; form++)
			expect_sample(PUT_GO("a", .release = releases[i], .is_32_bit = form & 1,
					     .is_big_endian = form & 2, .quantum = form & 2 ? 4 : 1,
					     .is_relocated = form >= 4, .uses_symbol = form >= 8),
				      0);
}

Test(go_tables, linker_may_move_a_second_text_section)
{
	for (size_t i = 0; i < SJ_COUNT(releases); i++)
		expect_sample(PUT_GO("a", .release = releases[i], .split = 0x40, .gap = 0x80),
			      0x80);
}

Test(go_tables, note_marks_a_program_whose_sections_tell_nothing)
{
	struct go_program program = {.release = 20, .has_odd_names = true, .is_relocated = true};
	expect_sample(put_go_image("a", go_build(&program)), 0);
	struct go_image image = go_build(&program);
	memset(image.file.bytes + offsetof(Elf64_Ehdr, e_shoff), 0, 8);
	memset(image.file.bytes + offsetof(Elf64_Ehdr, e_shnum), 0, 4);
	EXPECT_TEXT(in_dso(open_dso(put_go_image("b", image)), G + 1), "main.fold+0x1");
}

Test(go_tables, other_files_have_no_source)
{
	struct sj_line_source *source;
	OK(open_go_lines(put_library("a.so", "f", NULL), &source));
	cr_expect_null(source);
}

Test(go_tables, symbol_table_wins)
{
	uint32_t dso = open_dso(
		PUT_GO("a", .release = 20, .symbols = SYMBOLS(FUNC("fold.abi0", G, 0x24))));
	EXPECT_TEXT(in_dso(dso, G), "fold.abi0");
}

Test(go_tables, programs_that_differ_only_in_their_tables_share_no_symbols)
{
	const struct go_run *runs = GO_RUNS({8, "a.go", 1, 0});
	const char *one = PUT_GO("one", .release = 26, .build_id = "aa",
				 .functions = GO_FUNCTIONS({"main.one", 0, runs, NULL})),
		   *two = PUT_GO("two", .release = 26, .build_id = "aa",
				 .functions = GO_FUNCTIONS({"main.two", 0, runs, NULL}));
	EXPECT_TEXT(in_dso(open_dso(one), G), "main.one");
	EXPECT_TEXT(in_dso(open_dso(two), G), "main.two");
}

Test(go_tables, code_may_lack_a_file)
{
	SJ_AUTO(sj_line_source_close) struct sj_line_source *source = NULL;
	OK(open_go_lines(
		PUT_GO("a", .release = 18,
		       .functions = GO_FUNCTIONS(
			       {"f", 0, GO_RUNS({4, NULL, 7, 0}, {4, "a.go", -1, 0}), NULL})),
		&source));
	EXPECT_TEXT(go_chain(source, G), "f ?:7");
	EXPECT_TEXT(go_chain(source, G + 4), "f a.go:0");
}

static const char program[] = "package main\n"
			      "import \"os\"\n"
			      "func at(all []int, i int) int { return all[i] * 3 }\n"
			      "func second(all []int) int { return at(all, 1) + 1 }\n"
			      "//go:noinline\n"
			      "func fold(all []int) int { return second(all) ^ 5 }\n"
			      "func main() { println(fold(make([]int, len(os.Args)))) }\n";

Test(go_tables, real_program_after_strip)
{
	need_tools("go strip readelf");
	put_text("main.go", program);
	shell("export CGO_ENABLED=0 GOFLAGS= GOTOOLCHAIN=local GOCACHE=$PWD/cache && "
	      "go build -trimpath -o whole main.go && strip -o stripped whole");
	uint64_t start = readelf_value("whole", "main.fold");
	uint32_t whole = open_dso(path_of("whole")), stripped = open_dso(path_of("stripped"));
	SJ_AUTO(sj_line_source_close) struct sj_line_source *source = NULL;
	OK(open_go_lines("stripped", &source));
	EXPECT_TEXT(go_chain(source, start), "main.fold ./main.go:6");
	bool has_all_levels = false;
	for (uint64_t addr = start; addr < start + 0x80; addr++) {
		EXPECT_TEXT(in_dso(stripped, addr), in_dso(whole, addr));
		has_all_levels |= !strcmp(
			go_chain(source, addr),
			"main.at ./main.go:3 < main.second ./main.go:4 < main.fold ./main.go:6");
	}
	cr_expect(has_all_levels);
}
