// A collected directory gives the same names after the originals are gone.
#include <zlib.h>

#include "support/jitdump_writer.h"
#include "support/replay.h"

SUITE(collect);

#define K 0xffffffff81000000
#define M 0xffffffffc0000000
#define JIT 0x600000000000
#define VDSO 0x7fff00000000

static size_t missing;

static void count_missing(void *context, const struct symjet_place *place)
{
	(void)context;
	missing += place->status != SYMJET_RESOLVED;
}

static const struct symjet_collection to = {sizeof to, "out", count_missing, NULL, false};

static enum symjet_result collect_dso(uint32_t dso)
{
	struct symjet_names *names;
	OK(symjet_names_acquire(engine, dso, &names));
	enum symjet_result result = symjet_collect_names(names, &to);
	symjet_names_release(names);
	return result;
}

// Ids count from 1, and nothing has been retired.
static void collect_all(void)
{
	for (uint32_t dso = 1; dso <= engine_stats().dsos; dso++)
		OK(collect_dso(dso));
}

static void use_machine(void)
{
	put_text("machine/.keep", "");
	RESTART(.symfs = path_of("machine"));
}

static void move_elsewhere(void)
{
	shell("rm -rf machine && mv out elsewhere");
	RESTART(.symfs = path_of("elsewhere"));
}

static unsigned mode_of(const char *path)
{
	return status_of(path).st_mode & 0777;
}

static void put_module(const char *name, const char *function, const char *id)
{
	PUT_ELF(name, .type = ET_REL, .build_id = id, .sections = SECTIONS(CODE(".text", 0, 0x100)),
		.symbols = SYMBOLS(FUNC(function, 0, 0x100, .section = ".text")));
}

static void put_linked(const char *id, const char *debug_id)
{
	PUT_ELF("machine/usr/lib/debug/lib/linked.dbg", .build_id = debug_id, .is_debug = true,
		.symbols = SYMBOLS(FUNC("linked", TEXT_ADDR, 0x100)));
	struct blob debug = file_read("machine/usr/lib/debug/lib/linked.dbg");
	PUT_ELF("machine/lib/linked.so", .build_id = id, .debuglink = "linked.dbg",
		.debuglink_crc = (uint32_t)crc32(0, debug.bytes, (unsigned)debug.size));
	free(debug.bytes);
}

static void put_machine(void)
{
	put_library("machine/bin/program", "main", "aa01");
	PUT_ELF("machine/lib/split.so", .build_id = "aa02");
	PUT_ELF("machine/usr/lib/debug/.build-id/aa/02.debug", .build_id = "aa02", .is_debug = true,
		.symbols = SYMBOLS(FUNC("split", TEXT_ADDR, 0x100)));
	put_linked(NULL, NULL);
	put_library("machine/vdso64.so", "vdso_time", "aa03");
	put_text("machine/proc/kallsyms", "ffffffff81000000 T _text\n"
					  "ffffffff81000100 T schedule\n"
					  "ffffffffc0000000 t listed\t[listed]\n");
	put_module("machine/lib/modules/6.1/kernel/plain.ko", "plain", "aa04");
	put_module("machine/lib/modules/6.1/kernel/packed.ko", "packed", "aa05");
	struct blob module = file_read("machine/lib/modules/6.1/kernel/packed.ko");
	gzFile packed = gzopen("machine/lib/modules/6.1/kernel/packed.ko.gz", "w");
	cr_assert(gzwrite(packed, module.bytes, (unsigned)module.size) && gzclose(packed) == Z_OK);
	unlink("machine/lib/modules/6.1/kernel/packed.ko");
	free(module.bytes);

	struct blob dump = {0};
	jitdump_header(&dump, PID, 0);
	jitdump_load(&dump, 1, JIT + 0x100, 0x10, "dumped");
	file_write(format("machine/app/jit-%d.dump", PID), "w", dump.bytes, dump.size);
	free(dump.bytes);
	put_text(format("machine/tmp/perf-%d.map", PID), "600000000000 10 compiled\n");
}

static struct blob record_machine(bool is_pipe)
{
	writer = (struct perf_writer){.is_pipe = is_pipe, .release = "6.1"};
	perf_kernel(&writer, "_text", K);
	const char *modules[] = {"[listed]", "[plain]", "/lib/modules/6.1/kernel/packed.ko.gz"},
		   *files[] = {"/bin/program", "/lib/split.so", "/lib/linked.so"};
	for (uint64_t i = 0; i < 3; i++)
		MMAP(.pid = UINT32_MAX, .mode = PERF_RECORD_MISC_KERNEL, .time = PERF_TIME_ZERO,
		     .path = modules[i], .start = M + i * 0x10000, .length = 0x4000,
		     .is_old = true);
	for (uint64_t i = 0; i < 3; i++)
		MMAP(.path = files[i], .start = BASE + i * TEXT_SIZE);
	MMAP(.path = "[vdso]", .start = VDSO, .length = 0x2000);
	MMAP(.path = format("/app/jit-%d.dump", PID), .start = JIT - TEXT_SIZE);
	MMAP(.path = "//anon", .start = JIT);
	IN_KERNEL(K + 0x100);
	for (uint64_t i = 0; i < 3; i++) {
		IN_KERNEL(M + i * 0x10000);
		SAMPLE(.ip = BASE + i * TEXT_SIZE);
	}
	SAMPLE(.ip = VDSO + TEXT_OFFSET);
	SAMPLE(.ip = JIT);
	SAMPLE(.ip = JIT + 0x100);
	const char *ids[][2] = {{files[0], "aa01"},   {files[1], "aa02"},
				{"[vdso]", "aa03"},   {modules[1], "aa04"},
				{modules[2], "aa05"}, {"[kernel.kallsyms]", "aa06"}};
	for (size_t i = 0; !is_pipe && i < SJ_COUNT(ids); i++)
		perf_build_id(&writer, ids[i][0], ids[i][1], false);
	return perf_build(&writer);
}

static void expect_same_names(bool is_pipe)
{
	static const char names[] =
		"schedule listed main plain split packed linked vdso_time compiled dumped";
	put_machine();
	use_machine();
	struct blob recording = record_machine(is_pipe);
	EXPECT_TEXT(REPLAY(.bytes = &recording, .through_pipe = is_pipe), names);
	collect_all();
	collect_all();
	cr_expect_eq(missing, 0);
	move_elsewhere();
	EXPECT_TEXT(REPLAY(.bytes = &recording, .through_pipe = is_pipe), names);
	EXPECT_TEXT(shell("find elsewhere -name '.symjet-*'"), "");
	free(recording.bytes);
}

Test(collect, file_with_build_ids_gives_the_same_names)
{
	expect_same_names(false);
}

Test(collect, pipe_without_build_ids_gives_the_same_names)
{
	expect_same_names(true);
}

Test(collect, debuglink_survives_whichever_file_lacks_a_build_id)
{
	for (int has_id = 0; has_id <= 1; has_id++) {
		put_linked(has_id ? "aabb" : NULL, has_id ? NULL : "aabb");
		use_machine();
		struct symjet_event map = {.path = "/lib/linked.so",
					   .build_id = has_id ? build_id("aabb") : NULL};
		apply_event(SYMJET_EVENT_MAP, map);
		EXPECT_TEXT(in_process(BASE), "linked");
		collect_all();
		move_elsewhere();
		apply_event(SYMJET_EVENT_MAP, map);
		EXPECT_TEXT(in_process(BASE), "linked");
		shell("rm -r elsewhere");
	}
}

Test(collect, live_process_is_named_from_its_copied_maps)
{
	const char *line;
	need_tools("cc");
	put_text("machine/a.c", "#include <stdio.h>\n"
				"int main(void) { printf(\"%p\\n\", (void *)main); fflush(stdout); "
				"return getchar(); }\n");
	shell("cc machine/a.c -o machine/program");
	uint32_t pid = start_child("machine/program", &line);
	unlink("machine/program");
	OK(symjet_add_process(engine, pid, 0));
	uint64_t addr = strtoull(line, NULL, 16);
	// Without privilege, nothing can reach a deleted file.
	const char *name = NAME(addr, .pid = pid);
	OK(symjet_collect_process(engine, pid, &to));
	move_elsewhere();
	const char *maps = format("elsewhere/proc/%u/maps", pid);
	cr_expect_eq(mode_of(maps), 0600);
	OK(symjet_add_maps(engine, pid, 0, maps));
	EXPECT_TEXT(NAME(addr, .pid = pid), name);
}

Test(collect, maps_are_copied_however_many_processes_share_the_files)
{
	uint32_t self = (uint32_t)getpid();
	const char *path = put_library("a.so", "f", NULL);
	for (uint32_t i = 0; i < 10; i++)
		MAP(.pid = i == 1 ? self : PID + i, .path = path, .flags = SYMJET_MAP_LIVE);
	OK(symjet_collect_process(engine, self, &to));
	cr_expect_eq(mode_of(format("out/proc/%u/maps", self)), 0600);
}

Test(collect, every_path_of_one_build_is_copied_for_a_process)
{
	put_library("machine/.build-id/aa/bb", "f", "aabb");
	use_machine();
	for (uint32_t i = 0; i < 3; i++)
		MAP(.start = BASE + i * TEXT_SIZE, .path = format("/%u.so", i),
		    .build_id = build_id("aabb"));
	OK(symjet_collect_process(engine, PID, &to));
	move_elsewhere();
	for (uint32_t i = 0; i < 3; i++) {
		MAP(.path = format("/%u.so", i));
		EXPECT_TEXT(in_process(BASE), "f");
	}
}

static enum symjet_result collect_mapped(const char *path, const char *id)
{
	use_machine();
	MAP(.path = path, .build_id = id ? build_id(id) : NULL);
	return collect_dso(FRAME(BASE, 0).dso);
}

Test(collect, missing_file_is_reported)
{
	OK(collect_mapped("/gone.so", NULL));
	cr_expect_eq(missing, 1);
}

Test(collect, file_known_by_path_never_replaces_another)
{
	put_library("machine/a.so", "first", NULL);
	OK(collect_mapped("/a.so", NULL));
	put_library("machine/a.so", "other", NULL);
	cr_expect_eq(collect_mapped("/a.so", NULL), SYMJET_BAD_DATA);
	EXPECT_MENTION(symjet_last_error(), "a.so");
	move_elsewhere();
	MAP(.path = "/a.so");
	EXPECT_TEXT(in_process(BASE), "first");
	EXPECT_TEXT(shell("ls -A elsewhere"), "a.so\n");
}

Test(collect, builds_share_a_directory_and_a_full_copy_beats_a_stripped_one)
{
	for (int full = 0; full < 3; full++) {
		PUT_ELF("machine/a.so", .build_id = "aabb",
			.symbols = full == 1 ? SYMBOLS(FUNC("full", TEXT_ADDR, 0x100)) : NULL);
		OK(collect_mapped("/a.so", "aabb"));
	}
	put_library("machine/a.so", "other", "ccdd");
	OK(collect_mapped("/a.so", "ccdd"));
	move_elsewhere();
	MAP(.path = "/a.so", .build_id = build_id("aabb"));
	EXPECT_TEXT(in_process(BASE), "full");
	MAP(.path = "/a.so", .build_id = build_id("ccdd"));
	EXPECT_TEXT(in_process(BASE), "other");
}

Test(collect, jit_map_may_grow_but_not_change)
{
	const char *map = format("machine/tmp/perf-%d.map", PID),
		   *longer = "7f0000000000 10 a\n7f0000000010 10 b\n";
	const char *texts[] = {"7f0000000000 10 a\n", longer, "7f0000000000 10 a\n",
			       "7f0000000000 10 c\n"};
	for (size_t i = 0; i < SJ_COUNT(texts); i++) {
		put_text(map, texts[i]);
		cr_expect_eq(collect_mapped("", NULL), i == 3 ? SYMJET_BAD_DATA : SYMJET_OK);
	}
	EXPECT_TEXT(shell("cat out/tmp/*"), longer);
}

Test(collect, dots_in_a_path_stop_at_the_top)
{
	put_library("machine/a.so", "f", NULL);
	put_text("machine/lib/.keep", "");
	OK(collect_mapped("/../lib/../../a.so", NULL));
	cr_expect(access("a.so", F_OK) && access("lib", F_OK));
	move_elsewhere();
	MAP(.path = "/../lib/../../a.so");
	EXPECT_TEXT(in_process(BASE), "f");
}

Test(collect, link_in_the_directory_is_not_followed)
{
	put_library("machine/lib/a.so", "f", NULL);
	put_library("machine/b.so", "f", NULL);
	put_library("machine/c.so", "f", "aabb");
	shell("mkdir -p outside out/.build-id/aa && ln -s ../outside out/lib && "
	      "ln -s ../outside/b out/b.so && ln -s ../../../outside/c out/.build-id/aa/bb");
	cr_expect_neq(collect_mapped("/lib/a.so", NULL), SYMJET_OK);
	cr_expect_neq(collect_mapped("/b.so", NULL), SYMJET_OK);
	OK(collect_mapped("/c.so", "aabb"));
	EXPECT_TEXT(shell("ls -A outside"), "");
}

static void collect_kallsyms(void)
{
	OK(collect_dso(FRAME(K, .pid = SYMJET_KERNEL_PID).dso));
}

Test(collect, copies_are_no_more_readable_than_they_should_be)
{
	umask(0);
	chmod(put_library("machine/secret.so", "f", NULL), 0400);
	chmod(put_library("machine/setuid", "f", NULL), 04755);
	OK(collect_mapped("/secret.so", NULL));
	OK(collect_mapped("/setuid", NULL));
	OK(ADD_KERNEL(.kallsyms = put_text("kallsyms", "ffffffff81000000 T _text\n")));
	collect_kallsyms();
	cr_expect_eq(mode_of("out"), 0700);
	cr_expect_eq(mode_of("out/secret.so"), 0600);
	cr_expect_eq(mode_of("out/setuid"), 0644);
	cr_expect_eq(mode_of("out/proc/kallsyms"), 0600);
}

Test(collect, copy_is_no_more_readable_than_the_folder_of_its_source)
{
	put_library("machine/private/a.so", "f", NULL);
	shell("chmod 700 machine/private");
	OK(collect_mapped("/private/a.so", NULL));
	cr_expect_eq(mode_of("out/private/a.so"), 0600);
}

Test(collect, kernel_is_copied_again_once_the_directory_has_been_taken_away)
{
	OK(ADD_KERNEL(.kallsyms = put_text("kallsyms", "ffffffff81000000 T _text\n")));
	collect_kallsyms();
	shell("mv out shipped");
	collect_kallsyms();
	cr_expect(!access("out/proc/kallsyms", F_OK));
}

// Each kind of entry, where version 0.1 put it.
Test(collect, directory_of_the_first_layout_gives_its_names)
{
	PUT_ELF("old/.build-id/aa/bbccdd", .build_id = "aabbccdd");
	PUT_ELF("old/.build-id/aa/bbccdd.debug", .build_id = "aabbccdd", .is_debug = true,
		.symbols = SYMBOLS(FUNC("by_id", TEXT_ADDR, 0x100)));
	put_library("old/lib/plain.so", "by_path", NULL);
	put_library("old/lib/gone.so (deleted)", "deleted", NULL);
	put_text("old/.missing/8-3-plain.so", "/lib/plain.so");
	put_text("old/tmp/perf-5000000.map", "600000000000 10 compiled\n");
	put_text("old/.build-id/ee/ff0011.kallsyms-ffffffff81000000",
		 "ffffffff81000000 T _text\nffffffff81000100 T schedule\n");
	put_library("old/vdso64.so", "clock", NULL);

	perf_kernel(&writer, "_text", K);
	perf_build_id(&writer, "[kernel.kallsyms]", "eeff0011", false);
	perf_build_id(&writer, "/lib/listed.so", "aabbccdd", false);
	const struct perf_map files[] = {{.path = "/lib/listed.so", .inode = 6},
					 {.path = "/lib/plain.so", .inode = 7, .generation = 3},
					 {.path = "/lib/plain.so", .inode = 8, .generation = 3},
					 {.path = "/lib/gone.so (deleted)", .inode = 9}};
	for (size_t i = 0; i < SJ_COUNT(files); i++) {
		record_map(files[i]);
		SAMPLE(.ip = BASE);
	}
	MMAP(.path = "//anon", .start = JIT, .length = 0x1000);
	MMAP(.path = "[vdso]", .start = VDSO, .length = 0x2000);
	SAMPLE(.ip = JIT);
	SAMPLE(.ip = VDSO + TEXT_OFFSET);
	IN_KERNEL(K + 0x100);
	RESTART(.symfs = path_of("old"));
	EXPECT_TEXT(REPLAY(0), "by_id by_path (wrong-build) deleted compiled clock schedule");
}
