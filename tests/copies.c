// Symbols belong to a build, layout to a file, and a path to a map.
#include "support/replay.h"

SUITE(copies);

#define ID "aabbccdd"
#define CACHED ".debug/.build-id/aa/bbccdd"

// The same build as put_library() writes, with its code further into the file, as after patchelf.
static const char *put_patched(const char *name)
{
	return PUT_ELF(name, .build_id = ID,
		       .sections = SECTIONS(CODE(".text", TEXT_ADDR, TEXT_SIZE, .offset = 0x3000)),
		       .symbols = SYMBOLS(FUNC("f", TEXT_ADDR, 0x100)));
}

static void put_debug_file_alone(void)
{
	PUT_ELF(CACHED "/debug", .build_id = ID, .is_debug = true,
		.symbols = SYMBOLS(FUNC("f", TEXT_ADDR, 0x100)));
}

Test(copies, copies_share_a_table_and_each_keeps_its_path)
{
	for (uint32_t i = 0; i < 2; i++) {
		const char *path = put_library(format("copy%u", i), "f", ID);
		MAP(.pid = PID + i, .path = path, .build_id = build_id(ID));
		struct symjet_frame frame = FRAME(BASE, .pid = PID + i);
		EXPECT_TEXT(describe(frame), "f");
		EXPECT_TEXT(info_of(frame.dso).name, path);
	}
	cr_expect(engine_stats().loads == 1 && engine_stats().symbols == 1);
}

Test(copies, each_file_of_one_build_has_its_own_layout)
{
	MAP(.path = put_library("plain", "f", ID), .build_id = build_id(ID));
	MAP(.pid = PID + 1, .start = BASE, .length = TEXT_SIZE, .pgoff = 0x3000,
	    .path = put_patched("patched"), .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE + 1), "f+0x1");
	EXPECT_TEXT(NAME(BASE + 1, .pid = PID + 1), "f+0x1");
}

Test(copies, copy_that_does_not_fit_the_map_is_not_used_and_hides_no_other)
{
	put_library(CACHED "/elf", "f", ID);
	struct symjet_event map = {.start = BASE,
				   .length = TEXT_SIZE,
				   .pgoff = 0x3000,
				   .path = "/gone/patched",
				   .build_id = build_id(ID)};
	apply_event(SYMJET_EVENT_MAP, map);
	EXPECT_TEXT(in_process(BASE), "(wrong-build)");
	put_patched("store/.build-id/aa/bbccdd");
	put_library("first/.build-id/aa/bbccdd", "f", ID);
	RESTART(.debug_dirs = (const char *[]){path_of("first"), path_of("store"), NULL});
	apply_event(SYMJET_EVENT_MAP, map);
	EXPECT_TEXT(in_process(BASE), "f");
}

Test(copies, only_a_map_made_up_by_the_caller_may_run_past_its_code)
{
	const char *path = PUT_ELF(
		"a.so", .symbols = SYMBOLS(FUNC("f", TEXT_ADDR, 0x100)),
		.sections = SECTIONS(CODE(".text", TEXT_ADDR, TEXT_SIZE, .offset = TEXT_OFFSET),
				     DATA(".data", 0x20000, 0x100)));
	MAP(.start = BASE, .length = 0x100000, .pgoff = TEXT_OFFSET, .path = path);
	EXPECT_TEXT(in_process(BASE), "f");
	MMAP(.start = BASE, .length = 0x100000, .pgoff = TEXT_OFFSET, .path = path);
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "(wrong-build)");
}

Test(copies, very_file_comes_before_a_cached_one_with_its_build_id)
{
	put_library(CACHED "/elf", "old_name", ID);
	const char *path = put_library("app", "new_name", ID);
	record_here(0);
	perf_build_id(&writer, path, ID, false);
	MMAP(.path = path, .inode = status_of(path).st_ino, .device = status_of(path).st_dev);
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "new_name");
}

Test(copies, so_does_one_whose_ctime_alone_has_moved)
{
	put_library(CACHED "/elf", "old_name", ID);
	const char *path = put_library("app", "new_name", ID);
	backdate(path, 60);
	record_here(500);
	MMAP(.path = path, .build_id = ID);
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "new_name");
}

Test(copies, files_with_one_build_id_and_other_names_share_no_table)
{
	MAP(.path = put_library("a", "old_name", ID), .build_id = build_id(ID));
	MAP(.pid = PID + 1, .path = put_library("b", "new_name", ID), .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE), "old_name");
	EXPECT_TEXT(NAME(BASE, .pid = PID + 1), "new_name");
}

Test(copies, what_one_map_shows_of_a_debug_file_holds_for_that_map_alone)
{
	put_debug_file_alone();
	MAP(.start = BASE, .length = TEXT_SIZE, .pgoff = 0x7000, .path = "/gone/a.so",
	    .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE + 1), "f+0x1");
	MAP(.pid = PID + 1, .path = "/gone/a.so", .build_id = build_id(ID));
	EXPECT_TEXT(NAME(BASE + 1, .pid = PID + 1), "f+0x1");
	EXPECT_TEXT(in_process(BASE + 1), "f+0x1");
}

Test(copies, first_page_of_a_file_is_not_taken_for_a_debug_files_code)
{
	PUT_ELF(CACHED "/debug", .build_id = ID, .is_debug = true,
		.sections = SECTIONS(DATA(".interp", 0x10000, 0x10),
				     CODE(".text", TEXT_ADDR, TEXT_SIZE)),
		.symbols = SYMBOLS(FUNC("f", TEXT_ADDR, 0x100)));
	MAP(.start = BASE, .length = TEXT_SIZE, .path = "/gone/a.so", .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE), "(no-file)");
}

Test(copies, refused_update_offers_no_copy)
{
	MAP(.path = "/gone/a.so", .build_id = build_id(ID));
	OK(symjet_retire(engine, 10));
	const struct symjet_event events[] = {
		{SYMJET_EVENT_MAP, PID + 1, .length = TEXT_SIZE, .pgoff = TEXT_OFFSET,
		 .path = put_library("a.so", "f", ID), .build_id = build_id(ID)},
		{SYMJET_EVENT_EXIT, PID + 2, .time = 1}};
	cr_expect_eq(symjet_update(engine, events, SJ_COUNT(events)), SYMJET_INVALID);
	EXPECT_TEXT(in_process(BASE), "(no-file)");
}

Test(copies, offset_query_does_not_depend_on_what_is_mapped)
{
	uint32_t dso;
	put_debug_file_alone();
	MAP(.path = "/gone/a.so", .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE), "f");
	OK(symjet_dso_open(engine, NULL, build_id(ID), &dso));
	EXPECT_TEXT(NAME(TEXT_OFFSET, .dso = dso, .space = SYMJET_SPACE_OFFSET), "(no-file)");
	EXPECT_TEXT(NAME(TEXT_OFFSET, .dso = FRAME(BASE, 0).dso, .space = SYMJET_SPACE_OFFSET),
		    "(no-file)");
}

Test(copies, map_given_by_dso_works_as_one_given_by_path)
{
	uint32_t dso;
	put_debug_file_alone();
	OK(symjet_dso_open(engine, NULL, build_id(ID), &dso));
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR), "f");
	MAP(.dso = dso);
	EXPECT_TEXT(in_process(BASE + 1), "f+0x1");
}

Test(copies, copy_that_is_mapped_later_serves_from_then_on_with_any_number_of_threads)
{
	enum {
		SAMPLES = 20000
	};
	const char *paths[] = {"/gone/a.so", put_library("a.so", "f", ID)};
	struct blob expected = {0};
	for (uint32_t i = 0; i < 2; i++) {
		const char *name = i ? " f" : " (no-file)";
		MMAP(.pid = PID + i, .path = paths[i], .build_id = ID);
		for (size_t sample = 0; sample < SAMPLES; sample++) {
			SAMPLE(.ip = BASE);
			blob_append(&expected, name, strlen(name));
			if (sample % 100 == 0)
				perf_round(&writer);
		}
	}
	blob_append(&expected, NULL, 1);
	struct blob bytes = perf_build(&writer);
	for (unsigned threads = 1; threads <= 8; threads *= 2) {
		RESTART(.threads = threads);
		EXPECT_TEXT(REPLAY(&bytes, .threads = threads), (char *)expected.bytes + 1);
	}
	free(bytes.bytes);
	free(expected.bytes);
}
