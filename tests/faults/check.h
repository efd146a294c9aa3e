// What the programs here share. Each works in a scratch directory, which is its $HOME.
#pragma once

#include "base/result.h"
#include "support/elf_writer.h"
#include "support/files.h"

#include <string.h>

#define PID 5000000
#define BASE 0x7f0000000000
#define KERNEL 0xffffffff81000000

#define ELF(path, ...) elf_write(path, &(struct elf_file){__VA_ARGS__})

// What is being tried, for the message if it fails.
SJ_PRINTF(1) void now_trying(const char *format, ...);
_Noreturn void check_failed(const char *file, int line, const char *what, const char *seen);

#define CHECK_SEEING(condition, seen) \
	((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition, seen))
#define CHECK(condition) CHECK_SEEING(condition, symjet_last_error())
#define CHECK_MENTION(text, part) CHECK_SEEING(strstr(text, part), text)
#define OK(...) CHECK((__VA_ARGS__) == SYMJET_OK)

void scratch_enter(void);
void scratch_leave(void);
void put_text(const char *path, const char *text);
void put_blob(const char *path, struct blob blob); // and frees it

enum packing {
	GZIP,
	XZ,
	ZSTD,
};

// Compresses the blob, which it frees, and then `zeros` zero bytes.
struct blob pack(enum packing packing, struct blob blob, size_t zeros);

// The default .text of `path`, at BASE plus that many pages.
struct symjet_event map_event(uint32_t pid, uint64_t page, const char *path);

// Writes a name, or a status such as "(no-file)".
#define NAME_SIZE 128
enum symjet_result name_frame(struct symjet_engine *engine, struct symjet_frame frame, char *name);
enum symjet_result name_addr(struct symjet_engine *engine, uint32_t pid, uint64_t time,
			     uint64_t runtime_addr, char *name);

// A pipe that holds the whole of a small file, and then ends.
int pipe_of(const struct blob *bytes);
