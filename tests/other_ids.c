// Go's build id, and a hash of the caller's.
#include "base/build_id.h"
#include "support/supply_harness.h"

SUITE(other_ids);

#define GO_ID "IknBqVngiTNJWscUuIjV/Sos3JCaolDXkxC41BQfO/FOkVGIdGEy0DQHVuRtYj/g8oNvOsXPwTZ1-lKa5Q_"
#define OTHER_GO_ID \
	"IknBqVngiTNJWscUuIjV/Sos3JCaolDXkxC41BQfO/FOkVGIdGEy0DQHVuRtYj/g8oNvOsXPwTZ1-lKa5QA"
#define HASH "hash:600dcafe4a110000f2bf38c493f5fb92"

static const char *put_go(const char *name, const char *function, const char *go_id)
{
	struct {
		uint32_t name_size, size, type;
		char name[4], text[84];
	} note = {4, (uint32_t)strlen(go_id), 4, "Go", ""};
	memcpy(note.text, go_id, note.size);
	return PUT_ELF(name, .symbols = SYMBOLS(FUNC(function, TEXT_ADDR, 0x100)),
		       .sections =
			       SECTIONS(CODE(".text", TEXT_ADDR, TEXT_SIZE, .offset = TEXT_OFFSET),
					{".note.go.buildid", .size = sizeof note, .type = SHT_NOTE,
					 .data = &note}));
}

Test(other_ids, are_written_as_they_are_parsed)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
	char text[SJ_BUILD_ID_HEX], random[] = GO_ID;
	struct rng rng = {1};
	for (size_t round = 0; round < 1000; round++) {
		for (char *at = random; *at; at++)
			if (*at != '/')
				*at = digits[rng_below(&rng, 64)];
		EXPECT_TEXT(symjet_build_id_format(build_id(random), text), random);
	}
	EXPECT_TEXT(symjet_build_id_format(build_id("hash:600DCAFE"), text), "hash:600dcafe");
	const char *longest = format("hash:%096d", 7);
	EXPECT_TEXT(symjet_build_id_format(build_id(longest), text), longest);

	const char *wrong[] = {"hash:",
			       "hash:a",
			       "hash:xy",
			       format("hash:%098d", 7),
			       "redacted",
			       format("%083d", 7),
			       format("%sA", GO_ID),
			       format("+%s", &GO_ID[1])};
	struct symjet_build_id id;
	for (size_t i = 0; i < SJ_COUNT(wrong); i++)
		cr_expect(!symjet_build_id_parse(wrong[i], strlen(wrong[i]), &id), "%s", wrong[i]);
}

Test(other_ids, go_id_is_checked_against_the_note)
{
	MAP(.path = put_go("right", "f", GO_ID), .build_id = build_id(GO_ID));
	EXPECT_TEXT(in_process(BASE), "f");
	struct symjet_dso_info info = info_of(FRAME(BASE, 0).dso);
	cr_expect(sj_build_ids_equal(&info.build_id, build_id(GO_ID)));

	const char *wrong[] = {put_go("other", "g", OTHER_GO_ID), put_go("bazel", "g", "redacted"),
			       put_library("plain", "g", ID)};
	for (size_t i = 0; i < SJ_COUNT(wrong); i++) {
		told.files[false] = wrong[i];
		start_supplied(0);
		MAP(.path = wrong[i], .build_id = build_id(GO_ID));
		EXPECT_TEXT(in_process(BASE), "(wrong-build)");
		cr_expect_eq(hand_over(GO_ID, wrong[i]), SYMJET_BAD_DATA);
		OK(hand_over(GO_ID, "right"));
		EXPECT_TEXT(in_process(BASE), "f");
	}
}

Test(other_ids, real_go_program_is_indexed_and_found_by_its_go_id)
{
	need_tools("go readelf");
	put_text("main.go", "package main\nfunc main() { println() }\n");
	shell("go build -ldflags=-B=0x" ID " -o with main.go && go build -o plain main.go");
	const char *id = shell("go tool buildid with | tr -d '\\n'");
	cr_expect_eq(symjet_index(&(struct symjet_indexing){sizeof(struct symjet_indexing), "store",
							    (const char *[]){"plain", NULL},
							    .id = build_id(id)}),
		     SYMJET_BAD_DATA);
	index_files_as(id, "with");
	EXPECT_MENTION(chain_in_dso(open_from_store(id), readelf_value("with", "main.main")),
		       "main.go:2");
}

Test(other_ids, file_with_only_a_go_id_is_indexed_under_that)
{
	EXPECT_MENTION(index_files(put_go("a", "f", GO_ID)), "written");
	EXPECT_TEXT(in_dso(open_from_store(GO_ID), TEXT_ADDR), "f");
	told.files[false] = shell("printf %%s store/.build-id/*/*");
	start_supplied(0);
	EXPECT_TEXT(in_dso(open_id(OTHER_GO_ID), TEXT_ADDR), "(wrong-build)");
}

// Each call of `supply` gives a new memfd, of which nothing else shows that it is the same.
Test(other_ids, caller_vouches_for_a_hash_even_after_eviction)
{
	told.files[false] = PUT_DWARF("a.so", 0);
	start_supplied(1);
	uint32_t dso = open_id(HASH);
	for (size_t i = 0; i < 3; i++)
		EXPECT_TEXT(chain_in_dso(dso, HIDDEN), SAMPLE_OTHER);
	cr_expect_gt(engine_stats().evictions, 0);
	EXPECT_TEXT(info_of(dso).name, HASH);
	// The same digits as a GNU build-id are checked.
	EXPECT_TEXT(in_dso(open_id(&HASH[5]), HIDDEN), "(wrong-build)");
}

Test(other_ids, file_at_a_mapped_path_is_not_taken_for_a_hash)
{
	uint32_t dso;
	MAP(.path = put_library("a.so", "f", ID), .build_id = build_id(HASH));
	EXPECT_TEXT(in_process(BASE), "(no-file)");
	OK(symjet_dso_open(engine, path_of("a.so"), build_id(HASH), &dso));
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR), "f");
}

Test(other_ids, gnu_build_id_of_a_vouched_file_finds_and_checks_its_debug_file)
{
	put_text("store/empty", "");
	uint32_t dso = open_from_store(HASH);
	OK(hand_over(HASH, put_stripped("a.so", ID)));
	OK(hand_over(HASH, put_debug_file("b.debug", "bb22")));
	EXPECT_TEXT(in_dso(dso, HIDDEN), "(no-symbol)");
	EXPECT_MENTION(info_of(dso).problem, "another build");
	put_debug_file("store/.build-id/aa/11.debug", ID);
	ask_again(ID);
	EXPECT_TEXT(chain_in_dso(dso, HIDDEN), SAMPLE_OTHER);
}

Test(other_ids, hash_finds_files_in_a_store_and_in_a_collection)
{
	PUT_DWARF("a.so", 0);
	for (size_t i = 0; i < 2; i++) {
		index_files_as(&HASH[5 * i], "a.so");
		EXPECT_TEXT(chain_in_dso(open_from_store(HASH), HIDDEN), SAMPLE_OTHER);
	}
	RESTART(0);
	OK(hand_over(HASH, put_stripped("b.so", NULL)));
	OK(hand_over(HASH, put_debug_file("b.debug", NULL)));
	collect_dso(open_id(HASH));
	RESTART(.symfs = path_of("out"));
	EXPECT_TEXT(
		CHAIN_AT(TEXT_OFFSET + 0x100, .space = SYMJET_SPACE_OFFSET, .dso = open_id(HASH)),
		SAMPLE_OTHER);
}
