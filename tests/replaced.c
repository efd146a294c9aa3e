// Files that only look like the ones that were sampled.
#include <fcntl.h>
#include <sys/stat.h>

#include "support/replay.h"

SUITE(replaced);

static struct stat status_of(const char *path)
{
	struct stat status;
	cr_assert(!stat(path, &status));
	return status;
}

Test(replaced, listed_build_id_is_not_given_to_an_earlier_file_at_its_path)
{
	const char *path = put_library("app", "second", "bbbbbbbb");
	struct stat now = status_of(path);
	perf_build_id(&writer, path, "bbbbbbbb", false);
	MMAP(.path = path, .inode = now.st_ino + 1, .device = now.st_dev);
	SAMPLE(.ip = BASE);
	MMAP(.path = path, .inode = now.st_ino, .device = now.st_dev);
	SAMPLE(.ip = BASE);
	// The same build in a container.
	MMAP(.path = path, .inode = now.st_ino + 2, .device = now.st_dev + 1);
	SAMPLE(.ip = BASE);
	EXPECT_TEXT(REPLAY(0), "(wrong-build) second second");
}

static void add_maps_of(const char *path, uint64_t inode, uint32_t pid, time_t age)
{
	const char *maps = put_text("maps", format("%llx-%llx r-xp %x 08:01 %ju %s\n",
						   (unsigned long long)BASE, BASE + 0x1000ULL,
						   TEXT_OFFSET, (uintmax_t)inode, path));
	struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, status_of(maps).st_mtim};
	times[1].tv_sec -= age;
	cr_assert(!utimensat(AT_FDCWD, maps, times, 0));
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
