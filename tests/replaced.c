// Files that only look like the ones that were sampled.
#include <stdio.h>
#include <sys/sysmacros.h>

#include "io/file.h"
#include "io/linux/clocks.h"
#include "support/replay.h"

SUITE(replaced);

Test(replaced, listed_build_id_is_not_given_to_an_earlier_file_at_its_path)
{
	const char *path = put_library("app", "second", "bbbbbbbb");
	struct stat now = status_of(path);
	perf_build_id(&writer, path, "bbbbbbbb", false);
	MMAP(.path = path, .inode = now.st_ino + 1, .device = now.st_dev);
	SAMPLE(.ip = BASE);
	MMAP(.path = path, .inode = now.st_ino, .device = now.st_dev);
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "(wrong-build) second");
}

static void add_maps_of(const char *path, uint64_t inode, uint32_t pid, time_t age)
{
	dev_t device = status_of(path).st_dev;
	const char *maps =
		put_text("maps", format("%llx-%llx r-xp %x %x:%x %ju %s\n",
					(unsigned long long)BASE, BASE + 0x1000ULL, TEXT_OFFSET,
					major(device), minor(device), (uintmax_t)inode, path));
	backdate(maps, age);
	OK(symjet_add_maps(engine, pid, 0, maps));
}

Test(replaced, file_written_after_the_maps_were_saved_is_another)
{
	const char *path = put_library("app", "f", NULL);
	add_maps_of(path, status_of(path).st_ino, PID, 0);
	add_maps_of(path, status_of(path).st_ino, PID + 1, 60);
	EXPECT_TEXT(in_process(BASE), "f");
	EXPECT_TEXT(NAME(BASE, .pid = PID + 1), "(wrong-build)");
}

static const char *replay_map_of(const char *path)
{
	struct stat now = status_of(path);
	MMAP(.path = path, .inode = now.st_ino, .device = now.st_dev);
	SAMPLE(.ip = BASE);
	return REPLAY(0);
}

Test(replaced, program_built_a_moment_before_its_recording_is_named)
{
	const char *path = put_library("app", "f", NULL);
	record_here(0);
	EXPECT_TEXT(replay_map_of(path), "f");
}

Test(replaced, file_overwritten_after_it_was_mapped_is_another)
{
	record_here(500);
	EXPECT_TEXT(replay_map_of(put_library("app", "second", NULL)), "(wrong-build)");
}

Test(replaced, mtime_that_was_set_back_hides_no_change)
{
	const char *path = put_library("app", "second", NULL);
	backdate(path, 3600);
	record_here(500);
	EXPECT_TEXT(replay_map_of(path), "(wrong-build)");
}

static void link_into_cache(const char *path)
{
	file_make_parents(".debug/.build-id/aa/bbccdd/elf");
	cr_assert(!link(path, ".debug/.build-id/aa/bbccdd/elf"));
}

Test(replaced, perfs_link_into_its_cache_is_no_change)
{
	const char *path = put_library("app", "f", "aabbccdd");
	backdate(path, 3600);
	link_into_cache(path);
	perf_build_id(&writer, path, "aabbccdd", false);
	record_here(500);
	EXPECT_TEXT(replay_map_of(path), "f");
	// A recording that lists nothing has linked nothing.
	record_here(500);
	EXPECT_TEXT(replay_map_of(path), "(wrong-build)");
}

Test(replaced, perfs_link_dates_a_listed_file_that_has_since_been_removed)
{
	const char *path = put_library("app", "second", "aabbccdd");
	backdate(path, 5);
	struct stat was = status_of(path);
	link_into_cache(path);
	cr_assert(!unlink(path));
	perf_build_id(&writer, path, "aabbccdd", false);
	record_here(10000);
	for (uint64_t i = 0; i < 2; i++) {
		MMAP(.time = RECORDED_AT + i * 8 * SJ_SECOND, .path = path, .inode = was.st_ino,
		     .device = was.st_dev);
		SAMPLE(.ip = BASE);
	}
	EXPECT_TEXT(REPLAY(0), "(no-file) second");
}

Test(replaced, listed_build_id_of_the_hosts_file_is_not_a_containers)
{
	const char *path = put_library("app", "hosts", "aabbccdd");
	perf_build_id(&writer, path, "aabbccdd", false);
	record_here(0);
	MMAP(.path = path, .inode = status_of(path).st_ino + 1,
	     .device = status_of(path).st_dev + 1);
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "(wrong-build)");
}

Test(replaced, listed_build_id_of_an_overwritten_file_serves_only_later_maps)
{
	const char *path = put_library("app", "second", "bbbbbbbb");
	struct stat now = status_of(path);
	perf_build_id(&writer, path, "bbbbbbbb", false);
	record_here(500);
	for (uint64_t i = 0; i < 2; i++) {
		MMAP(.time = RECORDED_AT + i * 500 * SJ_MILLISECOND, .path = path,
		     .inode = now.st_ino, .device = now.st_dev);
		SAMPLE(.ip = BASE);
	}
	EXPECT_TEXT(REPLAY(0), "(wrong-build) second");
}

Test(replaced, recording_without_a_clock_is_dated_by_its_mtime)
{
	const char *path = put_library("app", "second", NULL);
	MMAP(.path = path, .inode = status_of(path).st_ino, .device = status_of(path).st_dev);
	SAMPLE(.ip = BASE);
	struct blob bytes = perf_build(&writer);
	EXPECT_TEXT(REPLAY(.bytes = &bytes), "second");
	EXPECT_TEXT(REPLAY(&bytes, .age = 60), "(wrong-build)");
	free(bytes.bytes);
}

Test(replaced, same_inode_on_another_device_is_another_file)
{
	const char *path = put_library("app", "f", NULL);
	struct stat now = status_of(path);
	if (!major(now.st_dev))
		SKIP("needs a file system whose device is the one that maps record");
	MMAP(.path = path, .inode = now.st_ino, .device = now.st_dev + 1);
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "(wrong-build)");
}

Test(replaced, reused_inode_is_told_by_its_generation_unless_perf_made_that_up)
{
	const char *path = put_library("jitted-1-1.so", "f", NULL);
	SJ_AUTO_CLOSE int fd = -1;
	struct stat now;
	OK(sj_open_regular(NULL, path, &fd, &now));
	uint32_t generation = sj_file_generation(fd);
	if (!generation)
		SKIP("needs a file system that keeps generations");
	const uint32_t recorded[] = {generation, generation ^ 0x100, 1};
	for (size_t i = 0; i < SJ_COUNT(recorded); i++) {
		MMAP(.path = path, .inode = now.st_ino, .device = now.st_dev,
		     .generation = recorded[i]);
		SAMPLE(.ip = BASE);
	}
	EXPECT_TEXT(REPLAY(0), "f (wrong-build) f");
}

Test(replaced, files_that_perf_inject_wrote_after_the_recording_are_named)
{
	const char *path = put_library("jitted-1-1.so", "compiled", NULL);
	record_here(500);
	MMAP(.path = path, .inode = status_of(path).st_ino, .device = status_of(path).st_dev,
	     .generation = 1);
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "compiled");
}

Test(replaced, path_is_looked_at_again_when_it_is_mapped_again)
{
	const char *path = put_library("app", "first", NULL);
	MAP(.path = path);
	EXPECT_TEXT(in_process(BASE), "first");
	cr_assert(!rename(put_library("new", "second", NULL), path));
	MAP(.pid = PID + 1, .path = path);
	EXPECT_TEXT(NAME(BASE, .pid = PID + 1), "second");
	EXPECT_TEXT(in_process(BASE), "first");
}

Test(replaced, file_that_changes_before_its_first_use_is_not_the_mapped_one)
{
	const char *path = put_library("app", "first", NULL);
	MAP(.path = path);
	cr_assert(!rename(put_library("new", "second", NULL), path));
	EXPECT_TEXT(in_process(BASE), "(wrong-build)");
}

// File times move once a tick.
static void move_ctime(const char *path)
{
	for (uint64_t before = sj_nanoseconds(status_of(path).st_ctim);
	     sj_nanoseconds(status_of(path).st_ctim) == before; usleep(1000))
		cr_assert(!chmod(path, 0700));
}

Test(replaced, chmod_before_the_first_use_is_no_change_if_a_build_id_shows_that)
{
	MAP(.path = put_library("a", "f", "aabbccdd"));
	MAP(.pid = PID + 1, .path = put_library("b", "f", NULL));
	move_ctime("a");
	move_ctime("b");
	EXPECT_TEXT(in_process(BASE), "f");
	EXPECT_TEXT(NAME(BASE, .pid = PID + 1), "(wrong-build)");
}

Test(replaced, evicted_table_does_not_come_back_with_a_function_renamed)
{
	RESTART(.memory_budget = 1);
	MAP(.path = put_library("app", "old_name", "aabbccdd"));
	EXPECT_TEXT(in_process(BASE), "old_name");
	cr_assert(!rename(put_library("new", "new_name", "aabbccdd"), "app"));
	EXPECT_TEXT(in_process(BASE), "(wrong-build)");
}

Test(replaced, program_rebuilt_onto_its_inode_gets_its_new_names)
{
	need_tools("gcc");
	put_text("a.c", "#include <stdio.h>\nvoid NAME(void) {}\n"
			"int main(void) { printf(\"%p\\n\", NAME); fflush(0); getchar(); }\n");
	const char *const names[] = {"before", "after_"};
	for (size_t i = 0; i < SJ_COUNT(names); i++) {
		shell("gcc -DNAME=%s -Wl,--build-id=none a.c -o new && cat new >app && chmod +x "
		      "app",
		      names[i]);
		const char *line;
		uint32_t pid = start_child("./app", &line);
		OK(symjet_add_process(engine, pid, 0));
		EXPECT_TEXT(NAME(strtoull(line, NULL, 16), .pid = pid), names[i]);
		stop_child();
	}
}

Test(replaced, second_recording_gets_nothing_from_the_first)
{
	MMAP(.path = put_library("first", "f", NULL));
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "f");
	writer = (struct perf_writer){0};
	SAMPLE(.ip = BASE);
	MMAP(.path = put_library("second", "g", NULL));
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "(no-map) g");
}

Test(replaced, second_recording_gets_no_copy_or_kernel_from_the_first)
{
	for (size_t i = 0; i < 3; i++) {
		MMAP(.path = put_library("copy", "f", "aabbccdd"), .build_id = "aabbccdd");
		SAMPLE(.ip = BASE);
		EXPECT_TEXT(REPLAY(.kernel.kallsyms =
					   put_text("kallsyms", "ffffffff81000000 T _text\n")),
			    "f");
		cr_expect_leq(engine_stats().symbols, 2);
	}
	MMAP(.path = "/gone/app", .build_id = "aabbccdd");
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "(no-file)");
}

Test(replaced, another_machines_file_needs_a_build_id)
{
	RESTART(.machine = SYMJET_OTHER_MACHINE);
	const char *path = put_library("app", "f", "aabbccdd");
	MAP(.path = path);
	MAP(.pid = PID + 1, .path = path, .build_id = build_id("aabbccdd"));
	EXPECT_TEXT(in_process(BASE), "(wrong-build)");
	EXPECT_TEXT(NAME(BASE, .pid = PID + 1), "f");
}

Test(replaced, collected_directory_does_not_vouch_for_a_file_that_was_gone)
{
	const char *path = put_library("app", "second", NULL);
	uint64_t inode = status_of(path).st_ino;
	struct symjet_collection to = {.size = sizeof to, .directory = path_of("store")};
	for (int round = 0; round < 2; round++) {
		for (uint32_t i = 0; i < 2; i++) {
			add_maps_of(path, inode + i, PID + i, 0);
			EXPECT_TEXT(NAME(BASE, .pid = PID + i), i ? "(wrong-build)" : "second");
			OK(symjet_collect_process(engine, PID + i, &to));
		}
		RESTART(.symfs = to.directory);
	}
}

Test(replaced, symfs_stands_for_the_last_file_at_a_path)
{
	uint64_t inode = status_of(put_library("app", "f", NULL)).st_ino;
	put_text(".missing/1-0-other", "/other");
	RESTART(.symfs = path_of("."));
	writer.is_pipe = true;
	for (uint64_t i = 1; i <= 2; i++) {
		MMAP(.path = "/app", .inode = inode + i);
		SAMPLE(.ip = BASE);
	}
	EXPECT_TEXT(REPLAY(0), "(wrong-build) f");
}

Test(replaced, symfs_stands_for_an_earlier_file_whose_inode_it_has)
{
	const char *path = put_library("app", "f", NULL);
	uint64_t inode = status_of(path).st_ino;
	RESTART(.symfs = "/");
	writer.is_pipe = true;
	MMAP(.path = path, .inode = inode);
	SAMPLE(.ip = BASE);
	MMAP(.path = path, .inode = inode + 1);
	EXPECT_TEXT(REPLAY(0), "f");
}

Test(replaced, process_outlives_its_first_thread)
{
	need_tools("gcc");
	put_text("z.c", "#include <pthread.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
			"pthread_t first;\n"
			"void *rest(void *none) { pthread_join(first, 0); printf(\"%p\\n\", rest); "
			"fflush(0); getchar(); exit(0); }\n"
			"int main(void) { pthread_t t; first = pthread_self(); pthread_create(&t, "
			"0, rest, 0); pthread_exit(0); }\n");
	shell("gcc z.c -o z");
	const char *line;
	uint32_t pid = start_child("./z", &line);
	OK(symjet_add_process(engine, pid, 0));
	EXPECT_TEXT(NAME(strtoull(line, NULL, 16), .pid = pid), "rest");
}
