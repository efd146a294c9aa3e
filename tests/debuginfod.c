// What the library asks debuginfod for. The server is a file:// URL, unless it must stall.
// command/test_debuginfod.py has real ones.
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>

#include "support/replay.h"
#include "support/require.h"
#include "support/supply_harness.h"

SUITE(debuginfod);

#define K 0xffffffff81000000
#define M 0xffffffffc0000000
#define SERVED(id, what) "server/buildid/" id "/" what

// "d" for each debug file that was asked for, and "e" for each executable.
static char asked[64], last_problem[SJ_PROBLEM_MAX];
static atomic_size_t asked_count;
static atomic_bool cancels;
static sem_t running;
static int callers_file; // which the callback must have

static bool note(void *context, const struct symjet_download *download)
{
	(void)context;
	struct stat status;
	if (download->state == SYMJET_DOWNLOAD_RUNNING) {
		REQUIRE(!fstat(callers_file, &status) && S_ISDIR(status.st_mode));
		sem_post(&running);
		return !cancels;
	}
	asked[asked_count++ % (sizeof asked - 1)] = download->debug ? 'd' : 'e';
	if (download->state == SYMJET_DOWNLOAD_FAILED)
		snprintf(last_problem, sizeof last_problem, "%s", download->problem);
	return true;
}

static void start_with(const char *urls)
{
	if (!dlopen("libdebuginfod.so.1", RTLD_LAZY))
		SKIP("libdebuginfod is not installed");
	REQUIRE(!setenv("DEBUGINFOD_URLS", urls, 1) && !setenv("no_proxy", "127.0.0.1", 1) &&
		!setenv("DEBUGINFOD_CACHE_PATH", path_of("cache"), 1));
	sem_init(&running, 0, 0);
	callers_file = open(".", O_RDONLY | O_CLOEXEC);
	struct symjet_debuginfod options = {sizeof options, note, .timeout_ms = UINT64_MAX};
	RESTART(.debuginfod = &options, .threads = 1, .retry_ms = UINT32_MAX);
}

static void start(void)
{
	start_with(format("file://%s", path_of("server")));
}

// It takes connections, and never answers.
static const char *stalling_server(void)
{
	struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	REQUIRE(!bind(fd, (struct sockaddr *)&address, sizeof address) && !listen(fd, 16) &&
		!getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}));
	return format("http://127.0.0.1:%u", ntohs(address.sin_port));
}

Test(debuginfod, is_off_without_the_option)
{
	put_debug_file(SERVED(ID, "debuginfo"), ID);
	start();
	RESTART(0);
	EXPECT_TEXT(in_dso(open_id(ID), HIDDEN), "(no-file)");
}

Test(debuginfod, is_asked_only_for_what_local_files_lack)
{
	put_debug_file(SERVED(ID, "debuginfo"), ID);
	start();
	EXPECT_TEXT(chain_in_dso(open_dso(PUT_DWARF("b.so", .elf.build_id = "bb22")), HIDDEN),
		    SAMPLE_OTHER);
	EXPECT_TEXT(in_dso(open_dso(put_stripped("c.so", NULL)), HIDDEN), "(no-symbol)");
	EXPECT_TEXT(in_dso(open_id("hash:" ID), HIDDEN), "(no-file)");
	uint32_t dso = open_dso(put_unstripped("a.so", ID));
	EXPECT_TEXT(in_dso(dso, HIDDEN), "other");
	EXPECT_TEXT(asked, "");
	EXPECT_TEXT(chain_in_dso(dso, HIDDEN), SAMPLE_OTHER);
	EXPECT_TEXT(asked, "d");
}

Test(debuginfod, executable_comes_only_once_offsets_are_asked_for)
{
	put_debug_file(SERVED(ID, "debuginfo"), ID);
	put_stripped(SERVED(ID, "executable"), ID);
	for (size_t way = 0; way < 3; way++) {
		start();
		memset(asked, 0, sizeof asked);
		asked_count = 0;
		uint32_t dso = open_id(ID);
		MAP(.path = "/gone/a.so", .build_id = build_id(ID));
		EXPECT_TEXT(in_process(BASE), "outer");
		EXPECT_TEXT(in_dso(dso, HIDDEN), "other");
		EXPECT_TEXT(asked, "dd");
		struct symjet_batch batch = {
			sizeof batch,   1,         &(uint64_t){TEXT_OFFSET}, SYMJET_SPACE_OFFSET,
			SYMJET_NO_WAIT, .dso = dso};
		struct symjet_location location = {.addr = TEXT_ADDR};
		if (way == 1)
			OK(symjet_convert(engine, &batch, SYMJET_SPACE_OBJDUMP, &location));
		cr_expect_eq(location.addr, TEXT_ADDR);
		while (way == 2 && status_of_row(batch, TEXT_OFFSET))
			sched_yield();
		EXPECT_TEXT(NAME(TEXT_OFFSET, .space = SYMJET_SPACE_OFFSET, .dso = dso), "outer");
	}
	put_debug_file(SERVED("bb22", "debuginfo"), "bb22");
	EXPECT_TEXT(NAME(TEXT_OFFSET, .space = SYMJET_SPACE_OFFSET, .dso = open_id("bb22")),
		    "(no-file)");
}

Test(debuginfod, is_not_asked_while_the_caller_fetches)
{
	put_debug_file(SERVED(ID, "debuginfo"), ID);
	start();
	told.answers[true] = SYMJET_SUPPLY_LATER;
	RESTART(.supply = supply_as_told, .debuginfod = &(struct symjet_debuginfod){
						  .size = sizeof(struct symjet_debuginfod)});
	uint32_t dso = open_id(ID);
	EXPECT_TEXT(in_dso(dso, HIDDEN), "(pending)");
	told.answers[true] = SYMJET_SUPPLY_NONE;
	ask_again(ID);
	EXPECT_TEXT(in_dso(dso, HIDDEN), "other");
}

Test(debuginfod, vmlinux_and_modules_of_a_recording)
{
	PUT_ELF(SERVED("aaaa", "debuginfo"), .type = ET_EXEC, .build_id = "aaaa", .is_debug = true,
		.sections = SECTIONS(CODE(".text", K, 0x8000)),
		.symbols = SYMBOLS(LABEL("_text", K, 0), FUNC("schedule", K + 0x100, 0x100)));
	PUT_ELF(SERVED("bbbb", "debuginfo"), .type = ET_REL, .build_id = "bbbb", .is_debug = true,
		.sections = SECTIONS(CODE(".text", 0, 0x100)),
		.symbols = SYMBOLS(FUNC("probe", 0, 0x100, .section = ".text")));
	shell("mkdir server/buildid/cccc && cp server/buildid/aaaa/debuginfo server/buildid/cccc");
	start();
	for (size_t i = 0; i < 2; i++) {
		perf_kernel(&writer, "_text", K + 0x2000000);
		MMAP(.pid = UINT32_MAX, .mode = PERF_RECORD_MISC_KERNEL, .time = PERF_TIME_ZERO,
		     .path = "/gone/m.ko", .start = M, .length = 0x4000, .is_old = true);
		perf_build_id(&writer, "[kernel.kallsyms]", i ? "cccc" : "aaaa", false);
		perf_build_id(&writer, "/gone/m.ko", "bbbb", false);
		IN_KERNEL(K + 0x2000101);
		IN_KERNEL(M + 2);
		EXPECT_TEXT(REPLAY(0), i ? "(no-file) probe+0x2" : "schedule+0x1 probe+0x2");
	}
}

Test(debuginfod, cancelled_download_leaves_no_cached_miss)
{
	start_with(stalling_server());
	cancels = true;
	uint32_t dso = open_dso(put_stripped("a.so", ID));
	EXPECT_TEXT(in_dso(dso, HIDDEN), "(no-symbol)");
	EXPECT_TEXT(last_problem, "cancelled");
	EXPECT_MENTION(info_of(dso).problem, "debuginfod: cancelled");

	put_debug_file(SERVED(ID, "debuginfo"), ID);
	cancels = false;
	start();
	EXPECT_TEXT(in_dso(open_id(ID), HIDDEN), "other");
}

Test(debuginfod, stalled_download_delays_neither_another_nor_the_end)
{
	put_debug_file(SERVED(ID, "debuginfo"), ID);
	start_with(format("%s file://%s", stalling_server(), path_of("server")));
	struct symjet_batch batch = {
		.space = SYMJET_SPACE_OBJDUMP, .options = SYMJET_NO_WAIT, .dso = open_id("5555")};
	cr_expect_eq(frame_of(batch, HIDDEN).symbol, SYMJET_PENDING);
	sem_wait(&running);
	batch.dso = open_id(ID);
	while (status_of_row(batch, HIDDEN) == SYMJET_PENDING)
		sched_yield();
	EXPECT_TEXT(in_dso(batch.dso, HIDDEN), "other");
	RESTART(0);
}
