// The source lines that a jitdump gives for one function.
#pragma once

#include "base/vec.h"
#include "io/jit/files.h"

// A line holds up to the offset of the next line.
struct sj_jit_line {
	uint64_t offset; // in the code
	uint32_t line, column;
	struct sj_text file;
};

// Set the first three fields, and zero the rest.
struct sj_jit_line_reader {
	int fd; // borrowed
	const char *name;
	struct sj_jitdump_header header;
	sj_bytes record;
	SJ_VEC(struct sj_jit_line) lines; // from `record`, in order. Their files point into it
};

void sj_jit_line_reader_deinit(struct sj_jit_line_reader *reader);

// Reads the record at `offset`, which is about the code of this name, start and size. Lines that
// are known to be false are left out.
enum symjet_result sj_jit_lines_read(struct sj_jit_line_reader *reader, uint64_t offset,
				     const struct sj_jit_code *code);
