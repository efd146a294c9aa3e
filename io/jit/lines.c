#include "io/jit/lines.h"

#include <elf.h>
#include <inttypes.h>

#include "base/limits.h"
#include "io/cursor.h"
#include "io/file.h"

enum {
	FIXED_SIZE = 32, // the record's header, the code's address and the number of entries
	MOST_PADDING = 7,
};

void sj_jit_line_reader_deinit(struct sj_jit_line_reader *reader)
{
	free(reader->record.at);
	free(reader->lines.at);
}

// V8 marks the names of its baseline tier with a caret. What it gives as their addresses are
// offsets in the bytecode.
static bool is_v8_baseline(const struct sj_jitdump_header *header, struct sj_text name)
{
	const char *colon = memchr(name.at, ':', sj_text_length(name));
	return header->is_v8 && colon && colon + 1 < name.end && colon[1] == '^';
}

static enum symjet_result read_entries(struct sj_jit_line_reader *reader, uint64_t offset,
				       struct sj_cursor *entries, uint64_t *count)
{
	char bytes[FIXED_SIZE];
	SJ_TRY(sj_read_at(reader->fd, "it", offset, bytes, sizeof bytes));
	struct sj_cursor fixed = sj_cursor_of(bytes, sizeof bytes, reader->header.swap);
	sj_take_u32(&fixed); // the type
	size_t size = sj_take_u32(&fixed);
	sj_take(&fixed, 8 + 8); // the time, and the code's address
	*count = sj_take_u64(&fixed);
	if (size > SJ_MAX_JIT_LINE_RECORD)
		return sj_fail(SYMJET_TOO_LARGE, "they exceed %zu MiB",
			       SJ_MAX_JIT_LINE_RECORD / SJ_MIB);
	size -= SJ_MIN(size, sizeof bytes);
	SJ_TRY_ALLOC(sj_vec_reserve(&reader->record, size));
	*entries = sj_cursor_of(reader->record.at, size, reader->header.swap);
	return sj_read_at(reader->fd, "it", offset + sizeof bytes, reader->record.at, size);
}

// Node 20 sometimes writes other memory in place of a file's name. The entries then come out of
// order, or end too early.
static enum symjet_result parse_entries(struct sj_jit_line_reader *reader, struct sj_cursor entries,
					uint64_t count, uint64_t code_start)
{
	struct sj_jit_line last = {0};
	for (; count; count--) {
		struct sj_jit_line line = {.offset = sj_take_u64(&entries) - code_start};
		line.line = sj_take_u32(&entries);
		// Other runtimes put a discriminator here, or an index into their bytecode.
		uint32_t column = sj_take_u32(&entries);
		line.column = reader->header.is_v8 ? column : 0;
		const char *file = sj_take_string(&entries);
		line.file = strcmp(file, "\xff") ? sj_text_of(file) : last.file;
		if (entries.overrun || !line.file.at || line.offset < last.offset)
			return sj_fail(SYMJET_BAD_DATA, "they are damaged");
		if (sj_text_length(line.file) > SJ_MAX_NAME)
			return sj_fail(SYMJET_TOO_LARGE, "a name exceeds %zu MiB",
				       SJ_MAX_NAME / SJ_MIB);
		SJ_TRY_ALLOC(sj_vec_push(&reader->lines, line));
		last = line;
	}
	return sj_cursor_left(&entries) > MOST_PADDING
		       ? sj_fail(SYMJET_BAD_DATA, "they are damaged")
		       : SYMJET_OK;
}

// `perf inject` puts an ELF header before the code, and some runtimes add its size to every
// address. V8 always does. LLVM does too, and is known by giving a line to its first instruction.
static enum symjet_result remove_shift(struct sj_jit_line_reader *reader, uint64_t code_size)
{
	const struct sj_jitdump_header *header = &reader->header;
	uint64_t first = reader->lines.at[0].offset,
		 last = reader->lines.at[reader->lines.count - 1].offset, shift = 0;
	if (header->is_v8) {
		bool is_32_bit = header->machine == EM_386 || header->machine == EM_ARM;
		shift = is_32_bit ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
	} else if (first == sizeof(Elf64_Ehdr)) {
		if (last <= code_size)
			return sj_fail(SYMJET_BAD_DATA,
				       "nothing tells whether their addresses count an ELF header");
		shift = first;
	}
	if (first < shift || last - shift > code_size)
		return sj_fail(SYMJET_BAD_DATA, "they lie outside their code");
	SJ_EACH (line, &reader->lines)
		line->offset -= shift;
	return SYMJET_OK;
}

static enum symjet_result read_lines(struct sj_jit_line_reader *reader, uint64_t offset,
				     const struct sj_jit_code *code)
{
	struct sj_cursor entries;
	uint64_t count;
	SJ_TRY(read_entries(reader, offset, &entries, &count));
	SJ_TRY(parse_entries(reader, entries, count, code->start));
	return count ? remove_shift(reader, code->size) : SYMJET_OK;
}

enum symjet_result sj_jit_lines_read(struct sj_jit_line_reader *reader, uint64_t offset,
				     const struct sj_jit_code *code)
{
	reader->lines.count = 0;
	if (is_v8_baseline(&reader->header, code->name))
		return SYMJET_OK;
	enum symjet_result result = read_lines(reader, offset, code);
	return result ? sj_fail(result, "%s: the lines at offset %" PRIu64 ": %s", reader->name,
				offset, symjet_last_error())
		      : SYMJET_OK;
}
