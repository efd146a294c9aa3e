#include "io/jit/files.h"

#include <inttypes.h>

#include "base/limits.h"
#include "io/cursor.h"
#include "io/file.h"
#include "io/reader.h"

#define V8_PADDING 0xdeadbeef

enum {
	DUMP_MAGIC = 0x4a695444,
	DUMP_HEADER_SIZE = 40,
	DUMP_ARCH_TIMESTAMP = 1,
	RECORD_HEADER_SIZE = 16,
	RECORD_LOAD = 0,
	RECORD_MOVE = 1,
	RECORD_LINES = 2,
	LOAD_FIXED_SIZE = 56,
};

enum symjet_result sj_perf_map_read(int fd, const char *name, uint64_t *offset, sj_jit_code_fn *add,
				    void *context)
{
	SJ_AUTO(sj_reader_deinit) struct sj_reader reader = {.fd = fd, .name = name};
	SJ_TRY(sj_reader_skip(&reader, *offset));
	for (;; *offset = reader.offset) {
		struct sj_jit_code code = {0};
		struct sj_text line;
		SJ_TRY(sj_reader_line(&reader, false, &line));
		if (!line.at)
			return SYMJET_OK;
		if (!sj_text_hex(&line, &code.start) || !sj_text_blanks(&line) ||
		    !sj_text_hex(&line, &code.size) || !sj_text_blanks(&line))
			continue;
		code.name =
			(struct sj_text){line.at, line.at + strnlen(line.at, sj_text_length(line))};
		SJ_TRY(add(context, &code));
	}
}

// Parses what follows a record's header. False if it does not fit.
static bool parse_code(uint32_t type, struct sj_cursor record, struct sj_jit_code *code)
{
	sj_take(&record, 4 + 4 + 8); // pid, tid, vma
	code->moved = type == RECORD_MOVE;
	if (code->moved)
		code->old_start = sj_take_u64(&record);
	code->start = sj_take_u64(&record);
	code->size = sj_take_u64(&record);
	sj_take_u64(&record); // a serial number
	if (!code->moved)
		code->name = sj_text_of(sj_take_string(&record));
	return !record.overrun;
}

static enum symjet_result read_records(struct sj_reader *reader, uint64_t file_size, bool swap,
				       bool counts_cycles, uint64_t *offset, sj_jit_code_fn *add,
				       void *context)
{
	for (;; *offset = reader->offset) {
		struct sj_text bytes;
		SJ_TRY(sj_reader_peek(reader, RECORD_HEADER_SIZE + sizeof(uint64_t), &bytes));
		struct sj_cursor record = sj_cursor_of(bytes.at, sj_text_length(bytes), swap);
		uint32_t type = sj_take_u32(&record), size = sj_take_u32(&record);
		struct sj_jit_code code = {.time = sj_take_u64(&record),
					   .counts_cycles = counts_cycles};
		if (record.overrun || reader->offset + size > file_size)
			return SYMJET_OK;
		bool sound = size >= RECORD_HEADER_SIZE;
		if (sound && (type == RECORD_LOAD || type == RECORD_MOVE)) {
			size_t wanted = SJ_MIN(size, LOAD_FIXED_SIZE + SJ_MAX_NAME + 1);
			SJ_TRY(sj_reader_peek(reader, wanted, &bytes));
			record =
				sj_cursor_of(bytes.at, SJ_MIN(wanted, sj_text_length(bytes)), swap);
			sj_take(&record, RECORD_HEADER_SIZE);
			if ((sound = parse_code(type, record, &code)))
				SJ_TRY(add(context, &code));
			else if (size > wanted && sj_text_length(bytes) >= wanted)
				return sj_fail(SYMJET_TOO_LARGE,
					       "%s: the name at offset %" PRIu64
					       " is longer than %zu MiB",
					       reader->name, reader->offset, SJ_MAX_NAME / SJ_MIB);
		} else if (type == RECORD_LINES && size >= RECORD_HEADER_SIZE + sizeof(uint64_t)) {
			code.start = sj_take_u64(&record);
			code.name = sj_text_of("");
			code.lines_at = reader->offset;
			SJ_TRY(add(context, &code));
		}
		if (!sound)
			return sj_fail(SYMJET_BAD_DATA, "%s: damaged record at offset %" PRIu64,
				       reader->name, reader->offset);
		SJ_TRY(sj_reader_skip(reader, size));
	}
}

bool sj_is_jitdump(const void *magic)
{
	uint32_t number;
	memcpy(&number, magic, sizeof number);
	return number == DUMP_MAGIC || __builtin_bswap32(number) == DUMP_MAGIC;
}

enum symjet_result sj_jitdump_header_read(int fd, const char *name,
					  struct sj_jitdump_header *header)
{
	char bytes[DUMP_HEADER_SIZE];
	SJ_TRY(sj_read_at(fd, name, 0, bytes, sizeof bytes));
	struct sj_cursor fields = sj_cursor_of(bytes, sizeof bytes, false);
	header->swap = fields.swap = sj_take_u32(&fields) != DUMP_MAGIC;
	sj_take_u32(&fields); // version
	header->size = sj_take_u32(&fields);
	header->machine = sj_take_u32(&fields);
	header->is_v8 = sj_take_u32(&fields) == V8_PADDING;
	sj_take(&fields, 4 + 8); // pid, time
	header->counts_cycles = sj_take_u64(&fields) & DUMP_ARCH_TIMESTAMP;
	if (!sj_is_jitdump(bytes) || header->size < DUMP_HEADER_SIZE)
		return sj_fail(SYMJET_BAD_DATA, "%s: not a jitdump file", name);
	return SYMJET_OK;
}

enum symjet_result sj_jitdump_read(int fd, const char *name, uint64_t *offset, sj_jit_code_fn *add,
				   void *context)
{
	struct stat status;
	if (fstat(fd, &status))
		return sj_fail_errno(errno, name);
	if (status.st_size < DUMP_HEADER_SIZE)
		return SYMJET_OK;
	struct sj_jitdump_header header;
	SJ_TRY(sj_jitdump_header_read(fd, name, &header));
	SJ_AUTO(sj_reader_deinit) struct sj_reader reader = {.fd = fd, .name = name};
	SJ_TRY(sj_reader_skip(&reader, SJ_MAX(*offset, header.size)));
	return read_records(&reader, (uint64_t)status.st_size, header.swap, header.counts_cycles,
			    offset, add, context);
}

bool sj_is_jitdump_path(const char *path, uint32_t *pid)
{
	struct sj_text name = sj_text_of(sj_base_name(path));
	uint64_t number;
	if (!sj_text_take(&name, "jit-") || !sj_text_drop(&name, ".dump") ||
	    !sj_text_decimal(&name, &number))
		return false;
	*pid = (uint32_t)number;
	return true;
}
