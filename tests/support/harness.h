// What the Criterion tests share. Each test is a process of its own, which starts
// in an empty directory that is also its $HOME, with a default engine. Strings
// returned here last until the test ends.
#pragma once

#include <criterion/criterion.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/result.h"
#include "support/elf_writer.h"
#include "support/files.h"

#define SUITE(name) TestSuite(name, .init = set_up, .fini = tear_down)
void set_up(void);
void tear_down(void);

// Criterion does not tear down a test that it skips.
#define SKIP(...) \
	do { \
		remove_directory(); \
		cr_skip_test(__VA_ARGS__); \
	} while (0)
void remove_directory(void);

#define OK(...) cr_assert((__VA_ARGS__) == SYMJET_OK, "%s: %s", #__VA_ARGS__, symjet_last_error())

#define EXPECT_TEXT(actual, expected) expect_text(actual, expected, true, __FILE__, __LINE__)
#define EXPECT_MENTION(actual, part) expect_text(actual, part, false, __FILE__, __LINE__)
void expect_text(const char *actual, const char *expected, bool whole, const char *file, int line);

// ---- Files and tools ----

SJ_PRINTF(1) const char *format(const char *pattern, ...);

// The absolute path of a file in the test's directory. The put_ calls return it too.
const char *path_of(const char *name);
const char *put_text(const char *name, const char *text);
const char *put_elf(const char *name, const struct elf_file *file);
#define PUT_ELF(name, ...) put_elf(name, &(struct elf_file){__VA_ARGS__})

// A library whose .text starts with one function of 0x100 bytes. The id may be NULL.
const char *put_library(const char *name, const char *function, const char *build_id);

struct stat status_of(const char *path);

// Sets a file's mtime to that many seconds ago. Its ctime becomes now, as after `cp -p`.
void backdate(const char *path, time_t seconds);

// Runs a command that must succeed, and returns its output.
SJ_PRINTF(1) const char *shell(const char *pattern, ...);

// Skips the test unless the programs, separated by blanks, are installed.
void need_tools(const char *tools);

// A symbol's value according to readelf.
uint64_t readelf_value(const char *path, const char *symbol);

// ---- The engine ----

extern struct symjet_engine *engine;

// A pid above the kernel's limit, so no real process or /tmp/perf-PID.map has it.
#define PID 5000000
#define BASE 0x7f0000000000

void restart_engine(struct symjet_options options);
#define RESTART(...) restart_engine((struct symjet_options){__VA_ARGS__})

const struct symjet_build_id *build_id(const char *hex);
uint32_t open_dso(const char *path);
uint32_t open_id(const char *id);
struct symjet_dso_info info_of(uint32_t dso);
struct symjet_stats engine_stats(void);

// Applies one event, by default to PID. A map without a length is the default .text at BASE.
void apply_event(enum symjet_event_kind kind, struct symjet_event event);
#define EVENT(kind, ...) apply_event(SYMJET_EVENT_##kind, (struct symjet_event){__VA_ARGS__})
#define MAP(...) EVENT(MAP, __VA_ARGS__)

// Resolves one address, by default of PID.
struct symjet_frame frame_of(struct symjet_batch batch, uint64_t addr);
#define FRAME(addr, ...) frame_of((struct symjet_batch){__VA_ARGS__}, addr)

// "name", "name+0x10", or a status such as "(no-symbol)".
const char *describe(struct symjet_frame frame);
#define NAME(...) describe(FRAME(__VA_ARGS__))

const char *in_process(uint64_t runtime_addr);
const char *in_kernel(uint64_t runtime_addr);
const char *in_dso(uint32_t dso, uint64_t objdump_addr);

enum symjet_result add_kernel(struct symjet_kernel kernel);
#define ADD_KERNEL(...) add_kernel((struct symjet_kernel){__VA_ARGS__})

// ---- Live processes ----

// Starts a shell command that writes a line when it is ready, and then waits for its
// input to end. Returns its pid, or 0 if it failed. It is stopped when the test ends.
uint32_t start_child(const char *command, const char **line);
void stop_child(void);
