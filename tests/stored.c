// Stored indexes: that one gives the answers of its files, and reads only what it needs.
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/limits.h"
#include "support/random_dwarf.h"
#include "support/stored_harness.h"

SUITE(stored);

#define DEEPEST (TEXT_ADDR + 0x18)

Test(stored, random_programs_give_the_same_chains_without_their_files)
{
	for (uint64_t seed = 0; seed < 24; seed++) {
		struct random_dwarf random;
		random_dwarf_init(&random, seed);
		random.program.elf.build_id = "aa11";
		shell("rm -rf store");
		const char *path = put_dwarf("a", random.program);
		index_files(path);
		unlink(path);
		use_store();
		MAP(.path = path, .build_id = build_id("aa11"));
		// One row at a time keeps it in groups at first.
		for (uint64_t i = 1; i < TEXT_SIZE; i++) {
			uint64_t offset = i * 997 % TEXT_SIZE;
			bool is_return = (i + seed) % 2;
			char got[CHAIN_TEXT_MAX], expected[CHAIN_TEXT_MAX];
			struct symjet_batch batch = {.pid = PID,
						     .flag = is_return ? SYMJET_ADDR_RETURN : 0};
			OK(chain_text(engine, batch, BASE + offset, false, got));
			expected_chain(&random.program, TEXT_ADDR + offset, is_return, expected);
			if (strcmp(got, expected) != 0)
				cr_assert_fail("at %#" PRIx64 ": %s, not %s", offset, got,
					       expected);
		}
		random_dwarf_deinit(&random);
	}
}

static void expect_same(struct symjet_engine *other, uint32_t own_dso, uint32_t other_dso,
			uint64_t addr, uint32_t flag)
{
	struct symjet_frame frames[2];
	char names[2][64];
	for (size_t i = 0; i < 2; i++) {
		struct symjet_batch batch = {sizeof batch,
					     1,
					     &addr,
					     SYMJET_SPACE_OBJDUMP,
					     .dso = i ? other_dso : own_dso,
					     .flag = flag};
		OK(symjet_resolve(i ? other : engine, &batch, &frames[i]));
		OK(symjet_frame_name(i ? other : engine, &frames[i], names[i], sizeof names[i]));
	}
	if (frames[0].symbol != frames[1].symbol || frames[0].offset != frames[1].offset ||
	    strcmp(names[0], names[1]) != 0)
		cr_assert_fail("at %#" PRIx64 ": %s, not %s", addr, names[0], names[1]);
}

Test(stored, symbols_have_the_same_ids_in_groups_as_whole_and_as_from_the_file)
{
	struct symjet_engine *of_file;
	uint32_t file_dso;
	OK(symjet_engine_create(NULL, &of_file));
	OK(symjet_dso_open(of_file, put_many_symbols("a"), NULL, &file_dso));
	index_files("a");
	struct rng rng = {0};
	for (size_t round = 0; round < 40; round++) {
		uint32_t dso = open_from_store("aa11");
		// It becomes whole after about MANY_SYMBOLS / 128 rows.
		for (size_t i = 0; i < 100; i++)
			expect_same(of_file, dso, file_dso, many_addr(&rng),
				    i % 2 ? SYMJET_ADDR_RETURN : 0);
		cr_assert(engine_stats().name_bytes);
	}
	symjet_engine_destroy(of_file);
}

Test(stored, few_addresses_read_a_small_part)
{
	index_files(put_many_symbols("a"));
	uint32_t dso = open_from_store("aa11");
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR), "f0");
	uint64_t at_first = engine_stats().table_bytes;
	cr_expect_eq(engine_stats().symbols, info_of(dso).symbol_count);
	OK(symjet_preload(engine, &dso, 1));
	cr_expect_lt(10 * at_first, engine_stats().table_bytes);
}

Test(stored, no_wait_reads_it_in_the_background)
{
	index_files(put_many_symbols("a"));
	uint32_t dso = open_from_store("aa11");
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR), "f0");
	struct symjet_batch batch = {
		.space = SYMJET_SPACE_OBJDUMP, .dso = dso, .options = SYMJET_NO_WAIT};
	struct symjet_frame frame = frame_of(batch, TEXT_ADDR);
	cr_expect_eq(frame.symbol, SYMJET_PENDING);
	for (size_t tries = 0; frame.symbol == SYMJET_PENDING && tries < 20000;
	     tries++, usleep(1000))
		frame = frame_of(batch, TEXT_ADDR);
	EXPECT_TEXT(describe(frame), "f0");
}

// Enough other indexes are used that its descriptor is closed.
static uint32_t open_and_push_out(void)
{
	index_files(put_many_symbols("a"));
	for (unsigned i = 0; i < SJ_MAX_KEPT_FILES; i++)
		index_files_as(format("bb%02x", i), "a");
	uint32_t dso = open_from_store("aa11"), other;
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR), "f0");
	for (unsigned i = 0; i < SJ_MAX_KEPT_FILES; i++) {
		OK(symjet_dso_open(engine, NULL, build_id(format("bb%02x", i)), &other));
		EXPECT_TEXT(in_dso(other, TEXT_ADDR), "f0");
	}
	return dso;
}

Test(stored, index_is_opened_again_and_one_that_has_replaced_it_takes_over)
{
	uint32_t dso = open_and_push_out();
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR + MANY_STEP * 1000), "f1000");

	dso = open_and_push_out();
	index_files(PUT_ELF("b", .build_id = "aa11",
			    .sections = SECTIONS(CODE(".text", TEXT_ADDR, 1 << 20)),
			    .symbols = SYMBOLS(FUNC("new", TEXT_ADDR, 1 << 20))));
	EXPECT_MENTION(in_dso(dso, TEXT_ADDR + MANY_STEP * 1000), "new+");
}

Test(stored, many_indexes_serve_under_a_low_limit_on_descriptors)
{
	PUT_DWARF("a", .elf.build_id = "aa11", .filler = (1 << 20) + 1);
	for (unsigned i = 0; i < SJ_MAX_KEPT_FILES; i++)
		index_files_as(format("bb%02x", i), "a");
	cr_assert(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){48, 48}));
	use_store();
	for (unsigned i = 0; i < SJ_MAX_KEPT_FILES; i++)
		EXPECT_TEXT(chain_in_dso(open_id(format("bb%02x", i)), DEEPEST), SAMPLE_DEEPEST);
}

Test(stored, index_that_has_gone_gives_misses_until_it_is_back)
{
	uint32_t dso = open_and_push_out();
	shell("mv " INDEX_PATH " aside");
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR + MANY_STEP * 1000), "(bad-file)");
	EXPECT_MENTION(info_of(dso).problem, "gone or changed");
	shell("mv aside " INDEX_PATH);
	symjet_rescan(engine);
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR + MANY_STEP * 1000), "f1000");
}

static const char *put_stripped(const char *name)
{
	return PUT_ELF(name, .build_id = "aa11",
		       .dynamic_symbols = SYMBOLS(FUNC("exported", TEXT_ADDR + 0x200, 0x10)));
}

static const char *put_debug_file(const char *name)
{
	return PUT_DWARF(name, .elf = {.build_id = "aa11", .is_debug = true});
}

static void expect_all_three(uint32_t dso)
{
	EXPECT_TEXT(CHAIN_AT(TEXT_OFFSET + 0x18, .space = SYMJET_SPACE_OFFSET, .dso = dso),
		    SAMPLE_DEEPEST);
	EXPECT_TEXT(in_dso(dso, DEEPEST), "outer+0x18");
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR + 0x200), "exported");
}

Test(stored, index_of_a_stripped_file_and_a_debug_file_add_up)
{
	index_files(put_stripped("a"));
	put_debug_file("store/.build-id/aa/11.debug");
	expect_all_three(open_from_store("aa11"));
}

// As `strip -K` leaves it.
static const char *put_with_few_symbols(const char *name)
{
	return PUT_ELF(name, .build_id = "aa11",
		       .symbols = SYMBOLS(FUNC("exported", TEXT_ADDR + 0x200, 0x10)));
}

Test(stored, index_of_a_file_with_few_symbols_hides_no_debug_file)
{
	index_files(put_with_few_symbols("a"));
	put_debug_file("store/.build-id/aa/11.debug");
	expect_all_three(open_from_store("aa11"));
}

Test(stored, file_with_few_symbols_hides_no_index)
{
	index_files(put_debug_file("a.debug"));
	use_store();
	expect_all_three(open_dso(put_with_few_symbols("a")));
}

Test(stored, index_of_a_stripped_file_hides_no_debuglink)
{
	const char *path = PUT_ELF("a", .build_id = "aa11", .debuglink = "a.dbg");
	index_files(path);
	put_debug_file("a.dbg");
	RESTART(.debug_dirs = (const char *[]){"store", NULL}, .machine = SYMJET_OTHER_MACHINE);
	MAP(.path = path, .build_id = build_id("aa11"));
	EXPECT_TEXT(CHAIN_AT(BASE + 0x18, .pid = PID), SAMPLE_DEEPEST);
}

Test(stored, stripped_file_and_the_index_of_a_debug_file_add_up)
{
	index_files(put_debug_file("a.debug"));
	uint32_t dso = open_from_store("aa11");
	EXPECT_TEXT(chain_in_dso(dso, DEEPEST), SAMPLE_DEEPEST);
	EXPECT_TEXT(NAME(TEXT_OFFSET, .space = SYMJET_SPACE_OFFSET, .dso = dso), "(no-file)");
	expect_all_three(open_dso(put_stripped("a")));
}

Test(stored, folder_pairs_files_with_their_debug_files_and_gives_the_same_bytes_each_time)
{
	put_stripped("tree/bin/a");
	put_debug_file("tree/debug/other-name");
	put_text("tree/notes", "no ELF file");
	put_library("tree/no-id", "f", NULL);
	shell("ln -s .. tree/bin/circle");
	EXPECT_TEXT(index_files("tree"), "skipped tree/no-id, written tree/bin/a");
	expect_all_three(open_from_store("aa11"));
	shell("mv " INDEX_PATH " first && mv tree moved");
	index_files("moved");
	shell("cmp first " INDEX_PATH);
}

Test(stored, poorer_index_replaces_no_richer_one)
{
	EXPECT_TEXT(index_files(put_stripped("a")), format("written %s", path_of("a")));
	EXPECT_MENTION(index_files(PUT_DWARF("b", .elf.build_id = "aa11")), "written");
	EXPECT_MENTION(index_files("a"), "kept");
	EXPECT_TEXT(chain_in_dso(open_from_store("aa11"), DEEPEST), SAMPLE_DEEPEST);
}

static atomic_uint lock_calls;

// Stands in front of the C library's, so that a test can tell when a lock is asked for.
int flock(int fd, int operation)
{
	lock_calls++;
	return (int)syscall(SYS_flock, fd, operation);
}

static void *index_a(void *unused)
{
	OK(symjet_index(&(struct symjet_indexing){sizeof(struct symjet_indexing), "store",
						  .paths = (const char *[]){"a", NULL}}));
	return unused;
}

Test(stored, nor_one_that_another_process_is_writing)
{
	index_files(PUT_DWARF("b", .elf.build_id = "aa11"));
	put_stripped("a");
	cr_assert(!rename(INDEX_PATH, "richer"));
	int lock = open("store/.build-id/aa", O_RDONLY | O_CLOEXEC);
	pthread_t thread;
	cr_assert(!flock(lock, LOCK_EX));
	lock_calls = 0;
	cr_assert(!pthread_create(&thread, NULL, index_a, NULL));
	while (!lock_calls) {
		cr_assert(pthread_tryjoin_np(thread, NULL), "it wrote without the lock");
		usleep(1000);
	}
	cr_expect(!link("richer", INDEX_PATH));
	close(lock);
	pthread_join(thread, NULL);
	EXPECT_TEXT(chain_in_dso(open_from_store("aa11"), DEEPEST), SAMPLE_DEEPEST);
}

Test(stored, index_that_lacks_lines_serves_only_if_nothing_has_more)
{
	const struct dwarf_program program = {dwarf_sample, .elf.build_id = "aa11"};
	struct dwarf_sections sections = dwarf_encode(&program);
	memset(sections.of[DEBUG_LINE].bytes, 0x7f, 4);
	struct blob file = dwarf_elf(&program, sections);
	file_write("a", "w", file.bytes, file.size);
	free(file.bytes);
	index_files("a");
	for (size_t has_file = 0; has_file < 2; has_file++) {
		uint32_t dso = open_from_store("aa11");
		dso = has_file ? open_dso(put_stripped("stripped")) : dso;
		EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR + 0x100), SAMPLE_OTHER);
		EXPECT_MENTION(line_info_of(dso).problem, "line table is damaged");
	}
	put_debug_file("store/.build-id/aa/11.debug");
	EXPECT_TEXT(chain_in_dso(open_from_store("aa11"), DEEPEST), SAMPLE_DEEPEST);
}

Test(stored, named_file_that_cannot_be_indexed_fails_after_the_others)
{
	const char *paths[] = {put_library("no-id", "f", NULL), "absent", put_stripped("a"), NULL};
	struct symjet_indexing indexing = {sizeof indexing, "store", .paths = paths};
	cr_expect_eq(symjet_index(&indexing), SYMJET_BAD_DATA);
	EXPECT_MENTION(symjet_last_error(), "has no build-id");
	cr_expect(status_of(INDEX_PATH).st_size);
	index_files_as("cc22", "no-id");
	EXPECT_TEXT(in_dso(open_from_store("cc22"), TEXT_ADDR), "f");
}

static enum symjet_result index_pair_as(const char *id, const char *first, const char *second)
{
	const char *paths[] = {first, second, NULL};
	return symjet_index(&(struct symjet_indexing){sizeof(struct symjet_indexing), "store",
						      paths, .id = id ? build_id(id) : NULL});
}

Test(stored, debug_file_that_is_named_adds_to_a_file_with_few_symbols_or_no_build_id)
{
	OK(index_pair_as(NULL, put_with_few_symbols("a"), put_debug_file("a.dbg")));
	expect_all_three(open_from_store("aa11"));
	OK(index_pair_as(
		"hash:cc22",
		PUT_ELF("b", .dynamic_symbols = SYMBOLS(FUNC("exported", TEXT_ADDR + 0x200, 0x10))),
		PUT_DWARF("b.dbg", .elf.is_debug = true)));
	expect_all_three(open_from_store("hash:cc22"));
}

Test(stored, two_builds_cannot_share_an_id)
{
	cr_expect_eq(index_pair_as("hash:cc22", put_stripped("a"), put_library("b", "f", "bb22")),
		     SYMJET_INVALID);
	EXPECT_MENTION(symjet_last_error(), "two builds");
}

Test(stored, index_is_no_more_readable_than_its_files)
{
	put_stripped("tree/a");
	cr_assert(!chmod(put_debug_file("tree/a.debug"), 0600));
	index_files("tree");
	cr_expect_eq(status_of(INDEX_PATH).st_mode & 0777, 0600);
}

static unsigned mode_when_indexed(const char *path)
{
	umask(022);
	shell("rm -rf store");
	index_files(path);
	return status_of(INDEX_PATH).st_mode & 0777;
}

// The test's own folder is private too, but that one guards the store as well.
Test(stored, index_is_no_more_readable_than_the_folders_of_its_files)
{
	const char *path = PUT_DWARF("outer/inner/a", .elf.build_id = "aa11");
	shell("chmod 755 outer outer/inner outer/inner/a && ln -s outer/inner/a link");
	cr_expect_eq(mode_when_indexed(path), 0644);
	shell("chmod 750 outer");
	cr_expect_eq(mode_when_indexed(path), 0640);
	shell("chmod 700 outer");
	cr_expect_eq(mode_when_indexed(path), 0600);
	cr_expect_eq(mode_when_indexed("link"), 0600);
}

Test(stored, index_is_not_shown_to_another_group_than_its_files)
{
	const char *path = PUT_DWARF("a", .elf.build_id = "aa11");
	cr_assert(!chmod(path, 0640));
	cr_expect_eq(mode_when_indexed(path), 0640);
	if (chown(path, (uid_t)-1, getegid() + 1))
		SKIP("cannot give a file to another group");
	cr_expect_eq(mode_when_indexed(path), 0600);
}

Test(stored, index_is_no_more_readable_than_its_split_dwarf)
{
	need_tools("gcc");
	put_text("a.c", "int f(void) { return 7; }\n");
	shell("gcc -g -gsplit-dwarf -c a.c && gcc -shared -Wl,--build-id=0xaa11 a.o -o a && "
	      "chmod 644 a a.dwo");
	cr_expect_eq(mode_when_indexed("a"), 0644);
	shell("chmod 600 a.dwo");
	cr_expect_eq(mode_when_indexed("a"), 0600);
}

Test(stored, collect_takes_the_index)
{
	index_files(PUT_DWARF("a", .elf.build_id = "aa11"));
	collect_dso(open_from_store("aa11"));
	shell("cmp " INDEX_PATH " out/.build-id/aa/11.symjet");
}

// tests/data/version-1.symjet is the sample's, as release 0.2.0 wrote it. Never make it anew.
Test(stored, version_1_opens)
{
	shell("mkdir -p store/.build-id/aa && cp '%s/version-1.symjet' " INDEX_PATH, TEST_DATA);
	uint32_t dso = open_from_store("aa11");
	EXPECT_TEXT(CHAIN_AT(TEXT_OFFSET + 0x18, .space = SYMJET_SPACE_OFFSET, .dso = dso),
		    SAMPLE_DEEPEST);
	EXPECT_TEXT(chain_in_dso(dso, TEXT_ADDR + 0x100), SAMPLE_OTHER);
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR + 0x108), "label");
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR + 0x110), "other+0x10");
	EXPECT_TEXT(in_dso(dso, 0x20008), "data+0x8");
}
