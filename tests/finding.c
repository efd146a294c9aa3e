// Finding the right file for a map, and never the wrong one.
#include <fcntl.h>
#include <zlib.h>

#include "support/harness.h"

SUITE(finding);

#define ID "aabbccdd"
#define OTHER_ID "aabbccee"
#define BY_ID ".build-id/aa/bbccdd"
#define HIDDEN (BASE + 0x100)

static uint32_t crc_of(const char *path)
{
	struct blob file = file_read(path);
	uint32_t crc = (uint32_t)crc32(0, file.bytes, (unsigned)file.size);
	free(file.bytes);
	return crc;
}

// Names the function at HIDDEN, which a stripped file lacks.
static const char *put_debug(const char *name, const char *function, const char *id)
{
	return PUT_ELF(name, .is_debug = true, .build_id = id,
		       .symbols = SYMBOLS(FUNC(function, TEXT_ADDR + 0x100, 0x100)));
}

static const char *put_stripped(const char *name, const char *id, uint32_t crc)
{
	return PUT_ELF(name, .build_id = id, .debuglink = "a.debug", .debuglink_crc = crc,
		       .dynamic_symbols = SYMBOLS(FUNC("exported", TEXT_ADDR, 0x100)));
}

Test(finding, debug_file_by_build_id_adds_symbols_but_not_its_layout)
{
	put_debug("debug/" BY_ID ".debug", "hidden", ID);
	RESTART(.debug_dirs = (const char *[]){path_of("debug"), NULL});
	MAP(.path = put_stripped("a.so", ID, 0));
	EXPECT_TEXT(in_process(BASE), "exported");
	EXPECT_TEXT(in_process(HIDDEN + 1), "hidden+0x1");
	cr_expect(!info_of(FRAME(BASE, 0).dso).stripped);
}

Test(finding, perfs_cache_is_under_home_unless_named)
{
	put_library(".debug/" BY_ID "/elf", "at_home", ID);
	put_library("cache/" BY_ID "/elf", "named", ID);
	MAP(.path = "/gone/a.so", .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE), "at_home");
	RESTART(.buildid_dir = path_of("cache"));
	MAP(.path = "/gone/a.so", .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE), "named");
}

Test(finding, perfs_cache_may_have_its_old_layout)
{
	put_library(".debug/gone/a.so/" ID, "f", ID);
	file_make_parents(".debug/" BY_ID);
	cr_assert(!symlink("../../gone/a.so/" ID, ".debug/" BY_ID));
	MAP(.path = "/gone/a.so", .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE), "f");
}

Test(finding, dso_opens_by_build_id_alone)
{
	uint32_t dso;
	put_library(".debug/" BY_ID "/elf", "f", ID);
	OK(symjet_dso_open(engine, NULL, build_id(ID), &dso));
	EXPECT_TEXT(NAME(TEXT_OFFSET + 1, .dso = dso, .space = SYMJET_SPACE_OFFSET), "f+0x1");
}

Test(finding, build_id_padded_to_20_bytes_matches_a_shorter_one)
{
	put_library(".debug/.build-id/01/02030405060708/elf", "f", "0102030405060708");
	MAP(.path = "/gone/a.so", .build_id = build_id("0102030405060708000000000000000000000000"));
	EXPECT_TEXT(in_process(BASE), "f");
}

Test(finding, another_build_is_never_used)
{
	const char *const others[] = {OTHER_ID, ID "01", "aabbcc", NULL};
	for (size_t i = 0; i < SJ_COUNT(others); i++) {
		RESTART(0);
		MAP(.path = put_library("a.so", "wrong", others[i]), .build_id = build_id(ID));
		EXPECT_TEXT(in_process(BASE), "(wrong-build)");
		cr_expect_eq(info_of(FRAME(BASE, 0).dso).machine, 0);
	}
}

Test(finding, copy_of_a_missing_build_serves_under_the_missing_ones_name)
{
	MAP(.path = "/gone/a.so", .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE), "(no-file)");
	MAP(.pid = 2, .path = put_library("a.so", "f", ID), .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE), "f");
	EXPECT_TEXT(info_of(FRAME(BASE, 0).dso).name, "/gone/a.so");
	EXPECT_TEXT(info_of(FRAME(BASE, .pid = 2).dso).name, path_of("a.so"));
	cr_expect_eq(engine_stats().loads, 1);
}

static void note_place(void *context, const struct symjet_place *place)
{
	const char **text = context;
	if (place->status != SYMJET_NO_FILE)
		*text = format("%s%s ", *text, symjet_status_name(place->status));
}

Test(finding, failing_candidates_hide_no_later_one)
{
	put_debug("1/" BY_ID ".debug", "wrong", OTHER_ID);
	put_text("2/" BY_ID ".debug", "not ELF");
	put_stripped("3/" BY_ID ".debug", ID, 0);
	put_debug("4/" BY_ID ".debug", "right", ID);
	RESTART(.debug_dirs = (const char *[]){"1", "2", "3", "4", NULL});
	MAP(.path = put_stripped("a.so", ID, 0));
	EXPECT_TEXT(in_process(HIDDEN), "right");
	const char *places = "";
	OK(symjet_dso_places(engine, FRAME(BASE, 0).dso, note_place, &places));
	EXPECT_TEXT(places, "ok wrong-build bad-file no-symbol ok ");
}

Test(finding, debuglink_is_followed_to_each_of_its_places)
{
	const char *const places[] = {"lib", "lib/.debug", "usr/lib/debug/lib"};
	for (size_t i = 0; i < SJ_COUNT(places); i++) {
		const char *debug =
			put_debug(format("%zu/%s/a.debug", i, places[i]), places[i], NULL);
		put_stripped(format("%zu/lib/a.so", i), NULL, crc_of(debug));
		RESTART(.symfs = format("%zu", i));
		MAP(.path = "/lib/a.so");
		EXPECT_TEXT(in_process(HIDDEN), places[i]);
	}
}

Test(finding, debuglink_with_another_crc_is_passed_over)
{
	put_debug("a.debug", "wrong", NULL);
	MAP(.path = put_stripped("a.so", NULL, crc_of(put_debug("elsewhere", "right", NULL))));
	EXPECT_TEXT(in_process(HIDDEN), "(no-symbol)");
	struct symjet_dso_info info = info_of(FRAME(BASE, 0).dso);
	cr_expect(info.stripped);
	EXPECT_MENTION(info.problem, "CRC");

	put_debug(".debug/a.debug", "right", NULL);
	symjet_rescan(engine);
	EXPECT_TEXT(in_process(HIDDEN), "right");
}

Test(finding, debug_file_alone_gives_offsets_only_if_the_map_shows_them)
{
	put_debug(".debug/" BY_ID "/debug", "hidden", ID);
	MAP(.path = "/gone/a.so", .build_id = build_id(ID), .start = BASE, .length = 3 * TEXT_SIZE,
	    .pgoff = TEXT_OFFSET);
	EXPECT_TEXT(in_process(HIDDEN), "(no-file)");
	uint32_t dso = FRAME(BASE, 0).dso;
	cr_expect(!info_of(dso).has_offsets);
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR + 0x100), "hidden");

	RESTART(0);
	MAP(.path = "/gone/a.so", .build_id = build_id(ID));
	EXPECT_TEXT(in_process(HIDDEN), "hidden");
}

// Returns the objdump address of a function that stripping will hide.
static uint64_t compile_library(const char *flags)
{
	need_tools("cc objcopy readelf");
	put_text(
		"a.c",
		"static int hidden(void) { return 1; }\nint exported(void) { return hidden(); }\n");
	shell("cc -g -shared -fPIC %s a.c -o full.so && objcopy --only-keep-debug full.so a.debug",
	      flags);
	return readelf_value("full.so", "hidden");
}

Test(finding, objcopys_debuglink_and_crc_are_understood)
{
	uint64_t hidden = compile_library("-Wl,--build-id=none");
	shell("objcopy --strip-all --add-gnu-debuglink=a.debug full.so a.so");
	EXPECT_TEXT(in_dso(open_dso("a.so"), hidden), "hidden");
	cr_expect(!info_of(open_dso("a.debug")).has_offsets);
}

Test(finding, gnu_debugdata_adds_symbols_and_costs_only_them_if_damaged)
{
	need_tools("xz");
	uint64_t hidden = compile_library("");
	shell("xz a.debug && head -c 100 a.debug.xz >cut.xz && "
	      "objcopy --strip-all --add-section .gnu_debugdata=a.debug.xz full.so whole.so && "
	      "objcopy --strip-all --add-section .gnu_debugdata=cut.xz full.so cut.so");
	EXPECT_TEXT(in_dso(open_dso("whole.so"), hidden), "hidden");
	uint32_t cut = open_dso("cut.so");
	EXPECT_TEXT(in_dso(cut, hidden), "(no-symbol)");
	EXPECT_TEXT(in_dso(cut, readelf_value("full.so", "exported")), "exported");
	EXPECT_MENTION(info_of(cut).problem, ".gnu_debugdata");
}

Test(finding, inode_must_match_unless_a_build_id_or_symfs_vouches)
{
	const char *path = put_library("a.so", "f", ID);
	uint64_t inode = status_of(path).st_ino;
	MAP(.path = path, .inode = inode);
	EXPECT_TEXT(in_process(BASE), "f");
	MAP(.path = path, .inode = inode + 1);
	EXPECT_TEXT(in_process(BASE), "(wrong-build)");
	MAP(.path = path, .inode = inode + 1, .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE), "f");
	RESTART(.symfs = path_of("."));
	MAP(.path = "/a.so", .inode = inode + 1);
	EXPECT_TEXT(in_process(BASE), "f");
}

Test(finding, deleted_file_is_not_the_one_now_at_its_path)
{
	const char *path = format("%s (deleted)", put_library("a.so", "f", ID));
	MAP(.path = path, .inode = status_of("a.so").st_ino);
	EXPECT_TEXT(in_process(BASE), "(no-file)");
	MAP(.path = path, .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE), "f");
}

Test(finding, no_path_or_link_leads_out_of_symfs)
{
	const char *outside = put_library("a.so", "outside", NULL);
	put_library("root/lib/real.so", "inside", NULL);
	cr_assert(!symlink("/lib/real.so", "root/inward.so") &&
		  !symlink(outside, "root/absolute.so") && !symlink("../a.so", "root/relative.so"));
	RESTART(.symfs = path_of("root"));
	MAP(.path = "/inward.so");
	EXPECT_TEXT(in_process(BASE), "inside");
	const char *const paths[] = {outside, "/../a.so", "/absolute.so", "/relative.so"};
	for (size_t i = 0; i < SJ_COUNT(paths); i++) {
		MAP(.path = paths[i]);
		EXPECT_TEXT(in_process(BASE), "(no-file)");
	}
	EXPECT_TEXT(in_dso(open_dso(outside), TEXT_ADDR), "outside");
}

Test(finding, default_places_move_under_symfs)
{
	put_library(".debug/" BY_ID "/elf", "at_home", ID);
	put_stripped("root/.debug/" BY_ID "/elf", ID, 0);
	put_debug("root/usr/lib/debug/" BY_ID ".debug", "hidden", ID);
	RESTART(.symfs = path_of("root"));
	MAP(.path = "/gone/a.so", .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE), "exported");
	EXPECT_TEXT(in_process(HIDDEN), "hidden");
}

Test(finding, damaged_or_irregular_file_costs_only_its_own_addresses)
{
	cr_assert(!mkfifo("fifo", 0600) && !truncate(put_library("cut", "f", NULL), 0x2010));
	const char *const paths[] = {path_of("fifo"), path_of("cut"), path_of("."),
				     put_text("empty", ""), put_text("script", "#!/bin/sh\n")};
	MAP(.path = put_library("a.so", "good", NULL), .start = 0x10000);
	for (size_t i = 0; i < SJ_COUNT(paths); i++) {
		MAP(.path = paths[i]);
		EXPECT_TEXT(in_process(BASE), "(bad-file)");
	}
	EXPECT_TEXT(in_process(0x10000), "good");
}

Test(finding, missing_file_is_looked_for_again_after_a_rescan)
{
	RESTART(.retry_ms = UINT32_MAX);
	MAP(.path = path_of("a.so"));
	EXPECT_TEXT(in_process(BASE), "(no-file)");
	put_library("a.so", "f", NULL);
	EXPECT_TEXT(in_process(BASE), "(no-file)");
	symjet_rescan(engine);
	EXPECT_TEXT(in_process(BASE), "f");
}

static int supply(void *context, const char *path, const struct symjet_build_id *id, bool debug)
{
	(void)context, (void)path, (void)id;
	return open(debug ? "stored.debug" : "stored", O_RDONLY | O_CLOEXEC);
}

Test(finding, supplied_files_are_used_and_checked)
{
	put_stripped("stored", ID, 0);
	put_debug("stored.debug", "hidden", ID);
	RESTART(.supply = supply);
	MAP(.path = "/gone/a.so", .build_id = build_id(ID));
	EXPECT_TEXT(in_process(BASE), "exported");
	EXPECT_TEXT(in_process(HIDDEN), "hidden");
	MAP(.path = "/gone/a.so", .build_id = build_id(OTHER_ID));
	EXPECT_TEXT(in_process(BASE), "(wrong-build)");
}
