#include "support/harness.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/wait.h>

#include "base/arena.h"
#include "support/require.h"

enum {
	HANG_SECONDS = 120
};

struct symjet_engine *engine;
static char *directory;
static struct sj_arena strings;
static pid_t child;
static int child_input;

void set_up(void)
{
	alarm(HANG_SECONDS);
	directory = temp_dir_create();
	REQUIRE(!chdir(directory) && !setenv("HOME", directory, 1) && !setenv("LC_ALL", "C", 1));
	REQUIRE(!unsetenv("DEBUGINFOD_URLS"));
	REQUIRE(symjet_engine_create(NULL, &engine) == SYMJET_OK);
}

void remove_directory(void)
{
	if (directory)
		temp_dir_destroy(SJ_TAKE(directory));
}

void stop_child(void)
{
	close(child_input);
	waitpid(child, NULL, 0);
	child = 0;
}

void tear_down(void)
{
	if (child)
		stop_child();
	symjet_engine_destroy(SJ_TAKE(engine));
	remove_directory();
	sj_arena_deinit(&strings);
}

void expect_text(const char *actual, const char *expected, bool whole, const char *file, int line)
{
	if (whole ? strcmp(actual, expected) != 0 : !strstr(actual, expected))
		cr_expect_fail("%s:%d: got \"%.300s\", expected %s\"%.300s\"", file, line, actual,
			       whole ? "" : "a mention of ", expected);
}

static const char *keep(const char *text, size_t length)
{
	const char *copy = sj_arena_copy(&strings, text, length);
	REQUIRE(copy);
	return copy;
}

__attribute__((format(printf, 1, 0))) static const char *format_list(const char *pattern,
								     va_list args)
{
	SJ_AUTO_FREE char *text = NULL;
	REQUIRE(vasprintf(&text, pattern, args) >= 0);
	return keep(text, strlen(text));
}

const char *format(const char *pattern, ...)
{
	va_list args;
	va_start(args, pattern);
	const char *text = format_list(pattern, args);
	va_end(args);
	return text;
}

const char *path_of(const char *name)
{
	return format("%s/%s", directory, name);
}

const char *put_text(const char *name, const char *text)
{
	file_write(name, "w", text, strlen(text));
	return path_of(name);
}

const char *put_elf(const char *name, const struct elf_file *file)
{
	elf_write(name, file);
	return path_of(name);
}

const char *put_library(const char *name, const char *function, const char *id)
{
	return PUT_ELF(name, .build_id = id, .symbols = SYMBOLS(FUNC(function, TEXT_ADDR, 0x100)));
}

struct stat status_of(const char *path)
{
	struct stat status;
	cr_assert(!stat(path, &status), "%s is not there", path);
	return status;
}

void backdate(const char *path, time_t seconds)
{
	struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, status_of(path).st_mtim};
	times[1].tv_sec -= seconds;
	cr_assert(!utimensat(AT_FDCWD, path, times, 0));
}

const char *shell(const char *pattern, ...)
{
	va_list args;
	va_start(args, pattern);
	const char *command = format_list(pattern, args);
	va_end(args);
	cr_assert(!system(format("(%s) >.output", command)), "failed: %s", command);
	struct blob output = file_read(".output");
	const char *text = keep((const char *)output.bytes, output.size);
	free(output.bytes);
	return text;
}

void need_tools(const char *tools)
{
	if (system(format("for tool in %s; do command -v $tool >/dev/null || exit 1; done", tools)))
		SKIP("needs %s", tools);
}

uint64_t readelf_value(const char *path, const char *symbol)
{
	const char *hex = shell("readelf -sW '%s' | awk '$NF == \"%s\" {print $2}'", path, symbol);
	cr_assert(*hex, "%s lacks %s", path, symbol);
	return strtoull(hex, NULL, 16);
}

void restart_engine(struct symjet_options options)
{
	symjet_engine_destroy(SJ_TAKE(engine));
	options.size = sizeof options;
	OK(symjet_engine_create(&options, &engine));
}

const struct symjet_build_id *build_id(const char *hex)
{
	static struct symjet_build_id id;
	cr_assert(symjet_build_id_parse(hex, strlen(hex), &id));
	return &id;
}

uint32_t open_dso(const char *path)
{
	uint32_t dso;
	OK(symjet_dso_open(engine, path, NULL, &dso));
	return dso;
}

uint32_t open_id(const char *id)
{
	uint32_t dso;
	OK(symjet_dso_open(engine, NULL, build_id(id), &dso));
	return dso;
}

struct symjet_dso_info info_of(uint32_t dso)
{
	struct symjet_dso_info info = {.size = sizeof info};
	OK(symjet_dso_info(engine, dso, &info));
	return info;
}

struct symjet_stats engine_stats(void)
{
	struct symjet_stats stats = {.size = sizeof stats};
	OK(symjet_engine_stats(engine, &stats));
	return stats;
}

void apply_event(enum symjet_event_kind kind, struct symjet_event event)
{
	event.kind = kind;
	event.pid = event.pid ? event.pid : PID;
	if (kind == SYMJET_EVENT_MAP && !event.length) {
		event.start = event.start ? event.start : BASE;
		event.length = TEXT_SIZE;
		event.pgoff = TEXT_OFFSET;
	}
	OK(symjet_update(engine, &event, 1));
}

// Asks twice, since a cold table is searched by other code than a warm one.
struct symjet_frame frame_of(struct symjet_batch batch, uint64_t addr)
{
	struct symjet_frame cold, warm;
	batch.size = sizeof batch;
	batch.count = 1;
	batch.addrs = &addr;
	batch.pid = batch.pid ? batch.pid : PID;
	OK(symjet_resolve(engine, &batch, &cold));
	OK(symjet_resolve(engine, &batch, &warm));
	cr_assert(!memcmp(&cold, &warm, sizeof cold), "%#" PRIx64 " was %s, then %s", addr,
		  describe(cold), describe(warm));
	return warm;
}

const char *describe(struct symjet_frame frame)
{
	if (symjet_frame_status(&frame) != SYMJET_RESOLVED)
		return format("(%s)", symjet_status_name(symjet_frame_status(&frame)));
	char name[4096];
	OK(symjet_frame_name(engine, &frame, name, sizeof name));
	return frame.offset ? format("%s+%#" PRIx64, name, frame.offset) : format("%s", name);
}

const char *in_process(uint64_t runtime_addr)
{
	return NAME(runtime_addr, .pid = PID);
}

const char *in_kernel(uint64_t runtime_addr)
{
	return NAME(runtime_addr, .pid = SYMJET_KERNEL_PID);
}

const char *in_dso(uint32_t dso, uint64_t objdump_addr)
{
	return NAME(objdump_addr, .dso = dso, .space = SYMJET_SPACE_OBJDUMP);
}

enum symjet_result add_kernel(struct symjet_kernel kernel)
{
	kernel.size = sizeof kernel;
	return symjet_add_kernel(engine, &kernel);
}

uint32_t start_child(const char *command, const char **line)
{
	int input[2], output[2];
	REQUIRE(!child && !pipe2(input, O_CLOEXEC) && !pipe2(output, O_CLOEXEC));
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
	char *arguments[] = {"sh", "-c", (char *)format("exec %s", command), NULL};
	REQUIRE(!posix_spawnp(&child, "sh", &actions, NULL, arguments, environ));
	posix_spawn_file_actions_destroy(&actions);
	close(input[0]);
	close(output[1]);
	child_input = input[1];

	char buffer[256];
	ssize_t size = read(output[0], buffer, sizeof buffer);
	close(output[0]);
	*line = keep(buffer, size > 0 ? (size_t)size : 0);
	return size > 0 ? (uint32_t)child : 0;
}
