#include "support/jitdump_writer.h"

#include <elf.h>
#include <string.h>

enum {
	LOAD = 0,
	MOVE = 1,
};

static void put_header(struct blob *dump, uint32_t machine, uint32_t padding, uint32_t pid,
		       uint64_t flags)
{
	blob_number(dump, 0x4a695444, 4);
	blob_number(dump, 1, 4);  // version
	blob_number(dump, 40, 4); // this header's size
	blob_number(dump, machine, 4);
	blob_number(dump, padding, 4);
	blob_number(dump, pid, 4);
	blob_number(dump, 0, 8); // time
	blob_number(dump, flags, 8);
}

void jitdump_header(struct blob *dump, uint32_t pid, uint64_t flags)
{
	put_header(dump, EM_X86_64, 0, pid, flags);
}

void jitdump_v8_header(struct blob *dump, uint32_t pid, uint32_t machine)
{
	put_header(dump, machine, 0xdeadbeef, pid, 0);
}

static void begin_record(struct blob *dump, uint32_t type, uint64_t time, size_t body_size)
{
	blob_number(dump, type, 4);
	blob_number(dump, 16 + body_size, 4);
	blob_number(dump, time, 8);
}

// pid, tid, vma, code address, code size, code index, name, code
void jitdump_load(struct blob *dump, uint64_t time, uint64_t start, uint64_t size, const char *name)
{
	begin_record(dump, LOAD, time, 40 + strlen(name) + 1 + size);
	blob_append(dump, NULL, 8);
	blob_number(dump, start, 8);
	blob_number(dump, start, 8);
	blob_number(dump, size, 8);
	blob_number(dump, 0, 8);
	blob_string(dump, name);
	blob_append(dump, NULL, size);
}

// pid, tid, vma, old address, new address, code size, code index
void jitdump_move(struct blob *dump, uint64_t time, uint64_t from, uint64_t to, uint64_t size)
{
	begin_record(dump, MOVE, time, 48);
	blob_append(dump, NULL, 8);
	blob_number(dump, to, 8);
	blob_number(dump, from, 8);
	blob_number(dump, to, 8);
	blob_number(dump, size, 8);
	blob_number(dump, 0, 8);
}

// code address, count, and for each entry: address, line, column, file
void jitdump_lines(struct blob *dump, uint64_t start, const struct jitdump_line *lines)
{
	size_t count = 0, size = 16;
	for (; lines[count].file; count++)
		size += 16 + strlen(lines[count].file) + 1;
	size_t padding = -size % 8;
	begin_record(dump, JITDUMP_DEBUG_INFO, 0, size + padding);
	blob_number(dump, start, 8);
	blob_number(dump, count, 8);
	for (; lines->file; lines++) {
		blob_number(dump, start + lines->offset, 8);
		blob_number(dump, lines->line, 4);
		blob_number(dump, lines->column, 4);
		blob_string(dump, lines->file);
	}
	blob_append(dump, NULL, padding);
}

void jitdump_other(struct blob *dump, uint32_t type, uint64_t time, size_t size)
{
	begin_record(dump, type, time, size);
	blob_append(dump, NULL, size);
}
