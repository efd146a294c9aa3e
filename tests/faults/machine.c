// Faults of the machine: files and processes that change under the reader, paths that
// are no files, and a disk that fills. Each change is tried before every read in turn.
#include "check.h"
#include "inject.h"
#include "support/perf_writer.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
	HANG_SECONDS = 300
};

static struct symjet_engine *engine;
static char name[NAME_SIZE];

static void restart(const char *symfs)
{
	symjet_engine_destroy(engine);
	OK(symjet_engine_create(
		&(struct symjet_options){sizeof(struct symjet_options), symfs, .threads = 1},
		&engine));
}

// ---- Files that change ----

// A file, and another of the same size and layout to put in its place.
static const char *victim;
static struct blob original, impostor;

static void empty(void)
{
	CHECK(!truncate(victim, 0));
}

static void halve(void)
{
	CHECK(!truncate(victim, (off_t)original.size / 2));
}

static void overwrite(void)
{
	file_write(victim, "w", impostor.bytes, impostor.size);
}

static void replace(void)
{
	CHECK(!unlink(victim));
	overwrite();
}

// `use` calls inject_before_read() just before the call under test.
static void disturb(const char *path, void (*use)(size_t point, void (*act)(void)))
{
	static void (*const acts[])(void) = {empty, halve, overwrite, replace};
	victim = path;
	for (size_t i = 0; i < SJ_COUNT(acts); i++)
		for (size_t point = 0; !point || inject_has_struck(); point++) {
			now_trying("%s, change %zu before read %zu", path, i, point);
			file_write(path, "w", original.bytes, original.size);
			// File times are coarse, and no real file is only a moment old.
			CHECK(!utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0));
			restart(".");
			use(point, acts[i]);
			inject_stop();
			CHECK(point || inject_has_struck());
		}
	free(original.bytes);
	free(impostor.bytes);
}

static void build_pair(struct elf_file file, uint64_t addr)
{
	file.build_id = "aa11";
	file.symbols = SYMBOLS(FUNC("right", addr, 0x100));
	original = elf_build(&file);
	file.build_id = "bb22";
	file.symbols = SYMBOLS(FUNC("wrong", addr + 0x80, 0x100));
	impostor = elf_build(&file);
}

static void map_library(void)
{
	struct symjet_event event = map_event(PID, 0, "/lib/app");
	event.build_id = &(struct symjet_build_id){2, {0xaa, 0x11}};
	OK(symjet_update(engine, &event, 1));
}

static uint32_t library_id(void)
{
	uint32_t dso;
	OK(symjet_dso_find(engine, PID, 0, "/lib/app", &dso));
	return dso;
}

static void resolve(size_t point, void (*act)(void))
{
	struct symjet_dso_info info = {.size = sizeof info};
	map_library();
	inject_before_read(point, act);
	OK(name_addr(engine, PID, 0, BASE + 0x90, name));
	inject_stop();
	OK(symjet_dso_info(engine, library_id(), &info));
	CHECK_SEEING(!strcmp(name, "right") || (*name == '(' && *info.problem), name);

	file_write(victim, "w", original.bytes, original.size);
	symjet_rescan(engine);
	OK(name_addr(engine, PID, 0, BASE + 0x90, name));
	CHECK_SEEING(!strcmp(name, "right"), name);
}

static void add_vmlinux(size_t point, void (*act)(void))
{
	inject_before_read(point, act);
	symjet_add_kernel(engine,
			  &(struct symjet_kernel){sizeof(struct symjet_kernel), .vmlinux = victim});
	// The impostor, read whole, has nothing here.
	OK(name_addr(engine, PID, 0, KERNEL, name));
	CHECK_SEEING(!strcmp(name, "right") || !strcmp(name, "(no-map)"), name);
}

#define COPY_DIRECTORY "copy/.build-id/aa"
#define COPY COPY_DIRECTORY "/11"

static enum symjet_result collect_library(void)
{
	return symjet_collect_process(
		engine, PID,
		&(struct symjet_collection){sizeof(struct symjet_collection), .directory = "copy"});
}

// Removes the copy, and returns whether there was one.
static bool expect_whole_copy_or_none(void)
{
	bool exists = !access(COPY, F_OK);
	if (exists) {
		struct blob copy = file_read(COPY);
		CHECK(copy.size == original.size && !memcmp(copy.bytes, original.bytes, copy.size));
		free(copy.bytes);
	}
	unlink(COPY);
	unlink("copy/lib/app");
	CHECK(!rmdir(COPY_DIRECTORY) || errno == ENOENT);
	CHECK(!rmdir("copy/lib") || errno == ENOENT);
	return exists;
}

static void collect(size_t point, void (*act)(void))
{
	map_library();
	inject_before_read(point, act);
	enum symjet_result result = collect_library();
	inject_stop();
	CHECK(expect_whole_copy_or_none() || inject_has_struck());
	CHECK(result == SYMJET_OK || result == SYMJET_BAD_DATA);
}

enum {
	SAMPLES = 5000 // several reads' worth
};

static struct blob record(const char *path, uint64_t addr)
{
	struct perf_writer writer = {0};
	perf_kernel(&writer, "_text", KERNEL);
	perf_map(&writer, (struct perf_map){.pid = PID,
					    .start = BASE,
					    .length = TEXT_SIZE,
					    .pgoff = TEXT_OFFSET,
					    .path = path});
	for (size_t i = 0; i < SAMPLES; i++)
		perf_sample(&writer, (struct perf_sample){.pid = PID, .ip = addr});
	return perf_build(&writer);
}

static enum symjet_result count_samples(void *count, const struct symjet_samples *samples,
					unsigned slot, unsigned worker)
{
	(void)slot;
	(void)worker;
	for (size_t i = 0; i < samples->batch.count; i++) {
		OK(name_addr(engine, PID, 0, samples->batch.addrs[i], name));
		CHECK_SEEING(!strcmp(name, "right"), name);
	}
	*(size_t *)count += samples->count;
	return SYMJET_OK;
}

static void replay(size_t point, void (*act)(void))
{
	SJ_AUTO_CLOSE int fd = open(victim, O_RDONLY);
	struct symjet_recording_options options = {.size = sizeof options, .fd = fd};
	struct symjet_recording *recording = NULL;
	size_t count = 0;
	struct symjet_replay stages = {sizeof stages, &count, count_samples, .threads = 1};
	inject_before_read(point, act);
	enum symjet_result result = symjet_recording_open(engine, &options, &recording);
	result = result ? result : symjet_recording_replay(recording, &stages);
	symjet_recording_close(recording);
	CHECK(result == SYMJET_OK ? count == SAMPLES : result == SYMJET_BAD_DATA && act != replace);
}

static void files_change_while_they_are_read(void)
{
	build_pair((struct elf_file){0}, TEXT_ADDR);
	disturb("lib/app", resolve);
	build_pair((struct elf_file){0}, TEXT_ADDR);
	disturb("lib/app", collect);
	ELF("lib/app", .build_id = "aa11");
	build_pair((struct elf_file){.is_debug = true}, TEXT_ADDR);
	disturb(".build-id/aa/11.debug", resolve);
	CHECK(!unlink(victim));
	build_pair((struct elf_file){.sections = SECTIONS(CODE(".text", KERNEL, 0x1000))}, KERNEL);
	disturb("vmlinux", add_vmlinux);

	// Only one recording's map with the other's samples gives a wrong name.
	ELF("lib/one",
	    .symbols = SYMBOLS(FUNC("right", TEXT_ADDR, 1), FUNC("wrong", TEXT_ADDR + 1, 1)));
	ELF("lib/two",
	    .symbols = SYMBOLS(FUNC("wrong", TEXT_ADDR, 1), FUNC("right", TEXT_ADDR + 1, 1)));
	original = record("/lib/one", BASE);
	impostor = record("/lib/two", BASE + 1);
	disturb("perf.data", replay);
}

// ---- A collection that cannot finish ----

static void interrupt(void)
{
	signal(SIGINT, SIG_DFL);
	raise(SIGINT);
}

// Those without it get a named file, which a signal leaves behind.
static bool has_unnamed_files(void)
{
	SJ_AUTO_CLOSE int fd = open(".", O_TMPFILE | O_WRONLY, 0600);
	return fd >= 0;
}

static void collection_is_cut_off(void)
{
	build_pair((struct elf_file){0}, TEXT_ADDR);
	file_write("lib/app", "w", original.bytes, original.size);
	int status = 1;
	for (size_t point = 0; status && has_unnamed_files(); point++) {
		now_trying("SIGINT before read %zu of a collection", point);
		pid_t child = fork();
		if (!child) {
			engine = NULL;
			restart(".");
			map_library();
			inject_before_read(point, interrupt);
			_exit(collect_library());
		}
		CHECK(waitpid(child, &status, 0) == child);
		CHECK(!status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT));
		expect_whole_copy_or_none();
	}

	now_trying("a full disk");
	struct rlimit before;
	restart(".");
	map_library();
	signal(SIGXFSZ, SIG_IGN);
	CHECK(!getrlimit(RLIMIT_FSIZE, &before) &&
	      !setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, before.rlim_max}));
	enum symjet_result result = collect_library();
	CHECK(!setrlimit(RLIMIT_FSIZE, &before));
	CHECK(result == SYMJET_IO_ERROR && !expect_whole_copy_or_none());
	OK(collect_library());
	CHECK(expect_whole_copy_or_none());
	free(original.bytes);
	free(impostor.bytes);
}

// ---- Paths that are no files ----

static void put_special(const char *path, int kind)
{
	file_make_parents(path);
	remove(path);
	CHECK(!(kind == 0   ? mkfifo(path, 0600)
		: kind == 1 ? mkdir(path, 0700)
		: kind == 2 ? symlink("/dev/zero", path)
		: kind == 3 ? symlink("/dev/null", path)
			    : symlink(strrchr(path, '/') + 1, path)));
}

// Under a symfs the links to devices lead nowhere, so each is tried without one too.
static void paths_are_no_files(void)
{
	static const char *const specials[] = {
		"lib/special",   "lib/jit-5000000.dump",         "tmp/perf-5000000.map",
		"lib/app.debug", ".debug/.build-id/aa/11/debug", ".build-id/aa/11.debug"};
	static const char *const mapped[] = {"lib/app", "lib/special", "lib/jit-5000000.dump"};
	ELF("lib/app", .build_id = "aa11", .debuglink = "app.debug",
	    .dynamic_symbols = SYMBOLS(FUNC("exported", TEXT_ADDR, 0x100)));
	for (int round = 0; round < 10; round++) {
		bool confined = round % 2;
		now_trying("special file %d, %s a symfs", round / 2, confined ? "in" : "without");
		for (size_t i = 0; i < SJ_COUNT(specials); i++)
			put_special(specials[i], round / 2);
		restart(confined ? "." : NULL);
		for (uint64_t page = 0; page <= SJ_COUNT(mapped); page++) {
			struct symjet_event event =
				map_event(PID, page, page < SJ_COUNT(mapped) ? mapped[page] : NULL);
			OK(symjet_update(engine, &event, 1));
			OK(name_addr(engine, PID, 0, event.start, name));
			CHECK_SEEING(page ? !strcmp(name, "(bad-file)") ||
						     !strcmp(name, "(no-file)")
					  : !strcmp(name, "exported"),
				     name);
		}
		OK(collect_library());
		CHECK(symjet_add_kernel(engine,
					&(struct symjet_kernel){sizeof(struct symjet_kernel),
								.vmlinux = specials[0]}));
	}
}

// ---- A process that exits ----

static pid_t doomed;

static void make_zombie(void)
{
	CHECK(!kill(doomed, SIGKILL) &&
	      !waitid(P_PID, (id_t)doomed, &(siginfo_t){0}, WEXITED | WNOWAIT));
}

static void make_vanish(void)
{
	make_zombie();
	CHECK(waitpid(doomed, NULL, 0) == doomed);
	doomed = 0;
}

static void process_exits_while_it_is_read(void)
{
	// Enough maps to take several reads.
	size_t page = (size_t)getpagesize();
	char *pages = mmap(NULL, 200 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; i < 200; i += 2)
		CHECK(!mprotect(pages + i * page, page, PROT_READ));
	for (int zombie = 0; zombie <= 1; zombie++)
		for (size_t point = 0; !point || inject_has_struck(); point++) {
			now_trying("an exit before read %zu%s", point, zombie ? ", unreaped" : "");
			restart(NULL);
			uint32_t pid = (uint32_t)(doomed = fork());
			CHECK(doomed >= 0);
			if (!pid)
				_exit((int)sleep(HANG_SECONDS));
			inject_before_read(point, zombie ? make_zombie : make_vanish);
			enum symjet_result result = symjet_add_process(engine, pid, 0);
			inject_stop();
			if (doomed)
				make_vanish();
			CHECK(result == SYMJET_OK || result == SYMJET_NOT_FOUND);
			// The stack is listed nearly last, so with it the maps are whole.
			OK(name_addr(engine, pid, 0, (uintptr_t)__builtin_frame_address(0), name));
			CHECK_SEEING(!strcmp(name, "(no-map)") == !!result, name);
			OK(name_addr(engine, pid, 0, (uintptr_t)make_zombie, name));
			CHECK_SEEING(!strcmp(name, result ? "(no-map)" : "make_zombie"), name);
		}
}

int main(void)
{
	alarm(HANG_SECONDS);
	scratch_enter();
	files_change_while_they_are_read();
	collection_is_cut_off();
	paths_are_no_files();
	process_exits_while_it_is_read();
	symjet_engine_destroy(engine);
	scratch_leave();
	return 0;
}
