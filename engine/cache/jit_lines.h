// The source lines of one process's JIT code. While names are read from the jitdump, this module
// only notes where each function's lines are. It reads the lines once they are wanted. Rows are
// only ever added, so their ids and files last. It has no lock, and is empty when zeroed.
#pragma once

#include "base/strings.h"
#include "index/code_log.h"
#include "io/jit/files.h"

// A row applies from `offset` up to the next row of its function. Line 0 means no line.
struct sj_jit_row {
	uint32_t offset, file, line, column;
};

struct sj_unread_lines {
	uint64_t record;     // its offset in the jitdump
	uint32_t code, size; // the code's number, and its bytes
};

struct sj_jit_lines {
	// The offsets of records whose code has not come yet, by its address.
	struct sj_map announced;
	SJ_VEC(struct sj_unread_lines) unread;
	// By code number: the index of its first row times 2^32, plus one more than their count.
	struct sj_map spans;
	SJ_VEC(struct sj_jit_row) rows;
	struct sj_strings files;
	uint32_t damaged_count, lacking_count;
	char problem[SJ_PROBLEM_MAX];
};

void sj_jit_lines_deinit(struct sj_jit_lines *lines);

#define SJ_NO_CODE UINT32_MAX

// Takes in a record of the jitdump. `number` is that of the code that it loads, or SJ_NO_CODE.
// False when memory runs out, which for code cannot happen while `unread` has room.
bool sj_jit_lines_note(struct sj_jit_lines *lines, const struct sj_jit_code *record,
		       uint32_t number);

// Forgets what is unread, since the file is no longer the same.
void sj_jit_lines_forget(struct sj_jit_lines *lines);

// Reads all that is unread. A damaged record does not fail it. It can be repeated if it fails.
enum symjet_result sj_jit_lines_load(struct sj_jit_lines *lines, const struct sj_code_store *store,
				     int fd, const char *name);

// Counts all that is unread as lacking, for the reason in this thread's message.
void sj_jit_lines_give_up(struct sj_jit_lines *lines);

// The id of the row at so many bytes into a code; 0 if there is none.
uint64_t sj_jit_lines_find(const struct sj_jit_lines *lines, uint32_t code, uint64_t offset);

// Sets the file, the line and the column. False if there is no such row.
bool sj_jit_lines_get(const struct sj_jit_lines *lines, uint64_t id, struct symjet_level *level);

// Sets all but the path. A function counts as a unit.
void sj_jit_lines_describe(const struct sj_jit_lines *lines, struct symjet_line_info *info);

size_t sj_jit_lines_bytes(const struct sj_jit_lines *lines);
