// Files and layouts that the caller gives for one build.
#include <fcntl.h>
#include <stdio.h>

#include "base/limits.h"
#include "support/require.h"
#include "support/supply_harness.h"
#include "support/usage.h"

SUITE(handing_over);

enum {
	MANY = 3 * SJ_MAX_KEPT_FILES
};

static const char *nth_id(size_t n)
{
	return format("cc%04zx", n);
}

Test(handing_over, reaches_every_engine_and_no_other_build)
{
	struct symjet_cache *cache;
	struct symjet_engine *engines[3];
	OK(symjet_cache_create(&(struct symjet_cache_options){sizeof(struct symjet_cache_options),
							      .supply = supply_as_told,
							      .retry_ms = UINT32_MAX},
			       &cache));
	// The last has the id as an old recording pads it.
	static const char *const ids[] = {"0102030405060708", "0102030405060708",
					  "0102030405060708000000000000000000000000"};
	for (size_t i = 0; i < SJ_COUNT(engines); i++) {
		RESTART(.cache = cache);
		cr_expect_eq(symjet_engine_cache(engine), cache);
		MAP(.path = format("/gone/%zu.so", i), .build_id = build_id(ids[i]));
		EXPECT_TEXT(in_process(BASE), "(no-file)");
		EXPECT_TEXT(in_dso(open_id("bb22"), TEXT_ADDR), "(no-file)");
		engines[i] = SJ_TAKE(engine);
	}
	engine = engines[0];
	OK(hand_over(*ids, put_unstripped("a.so", *ids)));
	told.calls[false] = 0;
	for (size_t i = 0; i < SJ_COUNT(engines); i++) {
		engine = engines[i];
		EXPECT_TEXT(in_process(BASE), "outer");
		EXPECT_TEXT(in_dso(open_id("bb22"), TEXT_ADDR), "(no-file)");
		symjet_engine_destroy(SJ_TAKE(engine));
	}
	cr_expect_eq(told.calls[false], 0);
	symjet_cache_destroy(cache);
}

Test(handing_over, wrong_file_is_refused_at_once)
{
	size_t descriptors = open_descriptors();
	cr_expect_eq(hand_over(ID, put_unstripped("b.so", "bb22")), SYMJET_BAD_DATA);
	EXPECT_MENTION(symjet_last_error(), "does not have the id " ID);
	cr_expect_eq(hand_over(ID, put_unstripped("c.so", NULL)), SYMJET_BAD_DATA);
	cr_expect_eq(hand_over(ID, put_text("text", "no ELF file")), SYMJET_BAD_DATA);
	cr_expect_eq(hand_over(ID, "."), SYMJET_BAD_DATA);
	cr_expect_eq(hand_over(ID, "absent"), SYMJET_INVALID);
	cr_expect_eq(symjet_cache_add_file(symjet_engine_cache(engine), NULL, 0), SYMJET_INVALID);
	EXPECT_TEXT(in_dso(open_id(ID), TEXT_ADDR), "(no-file)");
	cr_expect_eq(open_descriptors(), descriptors);
}

Test(handing_over, main_file_debug_file_and_index_add_up)
{
	uint32_t dso = open_id(ID);
	OK(hand_over(ID, put_stripped("a.so", ID)));
	EXPECT_TEXT(in_dso(dso, HIDDEN), "(no-symbol)");
	index_files("a.so");
	OK(hand_over(ID, INDEX_PATH));
	OK(hand_over(ID, put_debug_file("a.debug", ID)));
	EXPECT_TEXT(CHAIN_AT(TEXT_OFFSET + 0x100, .space = SYMJET_SPACE_OFFSET, .dso = dso),
		    SAMPLE_OTHER);
}

Test(handing_over, named_files_keep_few_descriptors_and_load_again_after_eviction)
{
	RESTART(.memory_budget = 1);
	size_t descriptors = open_descriptors();
	for (size_t i = 0; i < MANY; i++) {
		OK(hand_over(nth_id(i), put_library("download", format("f%zu", i), nth_id(i))));
		cr_assert(!rename("download", nth_id(i)));
	}
	for (size_t i = 0; i < 2 * (size_t)MANY; i++)
		EXPECT_TEXT(in_dso(open_id(nth_id(i % MANY)), TEXT_ADDR), format("f%zu", i % MANY));
	cr_expect_gt(engine_stats().evictions, MANY);
	cr_expect_leq(open_descriptors(), descriptors + SJ_MAX_KEPT_FILES);
}

Test(handing_over, path_does_not_vouch_for_the_next_file_there)
{
	OK(hand_over("hash:aa", put_library("a.so", "first", NULL)));
	for (size_t i = 0; i < SJ_MAX_KEPT_FILES; i++)
		OK(hand_over(nth_id(i), put_library(nth_id(i), "f", nth_id(i))));
	cr_assert(!rename(put_library("b.so", "second", NULL), "a.so"));
	EXPECT_TEXT(in_dso(open_id("hash:aa"), TEXT_ADDR), "(no-file)");
}

static void hand_over_memfds(void)
{
	for (size_t i = 0; i < MANY; i++) {
		SJ_AUTO_CLOSE int fd = memfd_of(put_library("a.so", "f", nth_id(i)));
		OK(symjet_cache_add_file(symjet_engine_cache(engine), build_id(nth_id(i)), fd));
	}
	for (size_t i = 0; i < MANY; i++)
		EXPECT_TEXT(in_dso(open_id(nth_id(i)), TEXT_ADDR), "f");
}

Test(handing_over, nameless_file_is_kept_until_it_is_read_and_then_left_to_supply)
{
	start_supplied(1);
	size_t descriptors = open_descriptors();
	hand_over_memfds();
	cr_expect_leq(open_descriptors(), descriptors + SJ_MAX_KEPT_FILES);
	cr_expect_eq(told.calls[false], 0);
	told.files[false] = put_library("a.so", "f", nth_id(0));
	EXPECT_TEXT(in_dso(open_id(nth_id(0)), TEXT_ADDR), "f");
	cr_expect_gt(told.calls[false], 0);
}

Test(handing_over, without_supply_a_nameless_file_is_kept_until_it_is_forgotten)
{
	RESTART(.memory_budget = 1);
	size_t descriptors = open_descriptors();
	hand_over_memfds();
	EXPECT_TEXT(in_dso(open_id(nth_id(0)), TEXT_ADDR), "f");
	for (size_t i = 0; i < MANY; i++)
		symjet_cache_forget(symjet_engine_cache(engine), build_id(nth_id(i)));
	cr_expect_eq(open_descriptors(), descriptors);
	EXPECT_TEXT(in_dso(open_id(nth_id(1)), TEXT_ADDR), "(no-file)");
}

// ---- Layouts ----

static const struct symjet_segment code = {TEXT_OFFSET, TEXT_SIZE,   TEXT_ADDR,
					   TEXT_SIZE,   PF_R | PF_X, 0};

static enum symjet_result give_layout(struct symjet_segment segment)
{
	return symjet_cache_add_layout(symjet_engine_cache(engine), build_id(ID), &segment, 1);
}

static const char *at_offset(uint32_t dso, uint64_t offset)
{
	return NAME(offset, .space = SYMJET_SPACE_OFFSET, .dso = dso);
}

Test(handing_over, layout_places_a_debug_file_or_its_index)
{
	index_files(put_debug_file("a.debug", ID));
	for (size_t i = 0; i < 4; i++) {
		RESTART(.memory_budget = i / 2);
		uint32_t dso = open_id(ID);
		// Too short a map for anything to be inferred from it.
		MAP(.path = "/gone/a.so", .build_id = build_id(ID), .start = BASE, .length = 0x800,
		    .pgoff = TEXT_OFFSET);
		OK(hand_over(ID, i % 2 ? INDEX_PATH : "a.debug"));
		EXPECT_TEXT(at_offset(dso, TEXT_OFFSET), "(no-file)");
		EXPECT_TEXT(in_process(BASE), "(no-file)");
		OK(give_layout(code));
		EXPECT_TEXT(at_offset(dso, TEXT_OFFSET + 0x101), "other+0x1");
		EXPECT_TEXT(CHAIN_AT(BASE + 0x100, 0), SAMPLE_OTHER);
		cr_expect(info_of(dso).has_offsets);
		EXPECT_TEXT(info_of(dso).problem, "");

		struct symjet_segment moved = code;
		moved.file_offset += 0x2000;
		OK(give_layout(moved));
		EXPECT_TEXT(at_offset(dso, moved.file_offset), "outer");
		EXPECT_TEXT(at_offset(dso, TEXT_OFFSET), "(no-symbol)");
		OK(hand_over(ID, put_stripped("a.so", ID)));
		EXPECT_TEXT(at_offset(dso, TEXT_OFFSET), "outer");
	}
}

Test(handing_over, layout_is_stored_in_the_index_of_a_debug_file)
{
	const char *paths[] = {put_debug_file("a.debug", ID), NULL};
	struct symjet_segment segment = code;
	struct symjet_indexing indexing = {sizeof indexing, "store", paths, .segments = &segment,
					   .segment_count = 1};
	cr_expect_eq(symjet_index(&indexing), SYMJET_INVALID);
	indexing.id = build_id(ID);
	OK(symjet_index(&indexing));
	EXPECT_MENTION(index_files("a.debug"), "kept");
	uint32_t dso = open_from_store(ID);
	EXPECT_TEXT(CHAIN_AT(TEXT_OFFSET + 0x18, .space = SYMJET_SPACE_OFFSET, .dso = dso),
		    SAMPLE_DEEPEST);
	MAP(.path = "/gone", .build_id = build_id(ID));
	EXPECT_TEXT(CHAIN_AT(BASE + 0x18, .pid = PID), SAMPLE_DEEPEST);
	segment.memory_size++;
	cr_expect_eq(symjet_index(&indexing), SYMJET_BAD_DATA);
	EXPECT_MENTION(symjet_last_error(), "the debug file has no code segment");
}

Test(handing_over, layout_that_contradicts_the_debug_file_is_refused)
{
	struct symjet_segment wrong[] = {code, code, code};
	wrong[0].objdump_addr += 0x1000;
	wrong[1].memory_size += 0x10;
	wrong[2].flags = PF_R;
	put_debug_file("store/.build-id/aa/11.debug", ID);
	for (size_t i = 0; i < SJ_COUNT(wrong); i++) {
		uint32_t dso = open_from_store(ID);
		OK(give_layout(wrong[i]));
		EXPECT_TEXT(at_offset(dso, TEXT_OFFSET), "(no-file)");
		EXPECT_TEXT(in_dso(dso, HIDDEN), "other");
		EXPECT_MENTION(info_of(dso).problem, "the layout given: the debug file has no");
		OK(hand_over(ID, "store/.build-id/aa/11.debug"));
		cr_expect_eq(give_layout(wrong[i]), SYMJET_BAD_DATA);
	}
}

Test(handing_over, layout_that_no_loader_could_map_is_invalid)
{
	struct symjet_segment wrong[] = {code, code, code, {0}};
	wrong[0].file_offset += 8;
	wrong[1].file_size++;
	wrong[2].memory_size = UINT64_MAX;
	for (size_t i = 0; i < SJ_COUNT(wrong); i++)
		cr_expect_eq(give_layout(wrong[i]), SYMJET_INVALID);
	for (size_t count = 0; count <= 2; count += 2)
		cr_expect_eq(symjet_cache_add_layout(symjet_engine_cache(engine), build_id(ID),
						     (struct symjet_segment[]){code, code}, count),
			     SYMJET_INVALID);
}

static int supply_with_layout(void *context, const char *path, const struct symjet_build_id *id,
			      bool debug)
{
	REQUIRE(!symjet_cache_add_layout(symjet_engine_cache(engine), id, &code, 1));
	return supply_as_told(context, path, id, debug);
}

Test(handing_over, supply_can_give_the_layout_each_time)
{
	told.files[true] = put_debug_file("a.debug", ID);
	RESTART(.supply = supply_with_layout);
	uint32_t dso = open_id(ID);
	for (size_t i = 0; i < 5; i++)
		EXPECT_TEXT(at_offset(dso, TEXT_OFFSET), "outer");
	cr_expect_leq(told.calls[true], 2);
}

Test(handing_over, layouts_of_real_linkers_fit_their_debug_files)
{
	static const char *const linkers[] = {"bfd", "gold", "lld", "mold"};
	need_tools("gcc ld.gold ld.lld ld.mold objcopy readelf");
	put_text("a.c", "int data = 1, bss[5000];\nint main(void) { return data + bss[1]; }\n");
	for (size_t i = 0; i < SJ_COUNT(linkers); i++) {
		shell("gcc -fuse-ld=%s -Wl,--build-id=0x" ID "0000 a.c -o a && "
		      "objcopy --only-keep-debug a a.debug",
		      linkers[i]);
		struct symjet_dso_info info = info_of(open_dso(path_of("a")));
		struct symjet_location main;
		struct symjet_batch batch = {sizeof batch, 1,
					     &(uint64_t){readelf_value("a", "main")},
					     SYMJET_SPACE_OBJDUMP, .dso = open_dso(path_of("a"))};
		OK(symjet_convert(engine, &batch, SYMJET_SPACE_OFFSET, &main));
		const char *id = format("hash:%02zx", i);
		OK(hand_over(id, "a.debug"));
		OK(symjet_cache_add_layout(symjet_engine_cache(engine), build_id(id), info.segments,
					   info.segment_count));
		EXPECT_TEXT(at_offset(open_id(id), main.addr), "main");
		shell("rm a a.debug");
	}
}
