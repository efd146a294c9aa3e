#include "io/stored/head.h"

#include "base/arithmetic.h"
#include "base/limits.h"
#include "io/file.h"
#include "io/inflate.h"
#include "io/stored/bytes.h"

enum {
	MAGIC_SIZE = sizeof SJ_STORED_MAGIC - 1,
	PREAMBLE = MAGIC_SIZE + 8, // with the version and the head's size
	LIKELY_SIZE = 1024,
	MOST_MARKS = 64,
	MOST_SHIFT = 31,
};

#define LARGEST_HEAD (32 * SJ_MIB)

void sj_stored_head_deinit(struct sj_stored_head *head)
{
	free(head->segments.at);
	free(head->marks.at);
	free(head->stretches.at);
}

static void put_string(struct sj_pen *pen, const char *string)
{
	sj_put(pen, string, strlen(string) + 1);
}

static void put_numbers(struct sj_pen *pen, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sj_put_uleb(pen, numbers[i]);
}

#define PUT(pen, ...) \
	put_numbers(pen, (const uint64_t[]){__VA_ARGS__}, \
		    SJ_COUNT(((const uint64_t[]){__VA_ARGS__})))

static void put_fields(struct sj_pen *pen, const struct sj_stored_head *head)
{
	const struct sj_elf_header *header = &head->header;
	PUT(pen, head->flags, header->elf_class, header->byte_order, header->machine, header->type,
	    header->build_id.length);
	sj_put(pen, header->build_id.bytes, header->build_id.length);
	PUT(pen, head->segments.count);
	SJ_EACH (segment, &head->segments)
		PUT(pen, segment->file_offset, segment->file_size, segment->objdump_addr,
		    segment->memory_size, segment->flags);
	PUT(pen, head->marks.count);
	SJ_EACH (mark, &head->marks) {
		put_string(pen, mark->name);
		PUT(pen, mark->addr);
	}
	put_string(pen, head->release);
	put_string(pen, head->symbol_problem);
	put_string(pen, head->line_problem);
	PUT(pen, head->span_count, head->symbol_count, head->code_first, head->code_end,
	    head->line_source, head->unit_shift, head->stretches.count);
	uint64_t end = 0;
	SJ_EACH (stretch, &head->stretches) {
		PUT(pen, stretch->start - end, stretch->end - stretch->start);
		end = stretch->end;
	}
	PUT(pen, head->seed, head->body_crc, head->record_size, head->string_size);
}

enum symjet_result sj_stored_head_write(const struct sj_stored_head *head, sj_bytes *out)
{
	SJ_AUTO_FREE sj_bytes fields = {0};
	struct sj_pen inner = {.bytes = &fields}, pen = {.bytes = out};
	put_fields(&inner, head);
	sj_put(&pen, SJ_STORED_MAGIC, MAGIC_SIZE);
	sj_put_fixed(&pen, SJ_STORED_VERSION, 4);
	sj_put_fixed(&pen, PREAMBLE + fields.count + 4, 4);
	sj_put(&pen, fields.at, fields.count);
	SJ_TRY_ALLOC(!inner.has_failed && !pen.has_failed);
	sj_put_fixed(&pen, sj_crc(0, out->at, out->count), 4);
	SJ_TRY_ALLOC(!pen.has_failed);
	return SYMJET_OK;
}

static bool take_build(struct sj_cursor *cursor, struct sj_stored_head *head)
{
	struct sj_elf_header *header = &head->header;
	head->flags = (uint32_t)sj_take_at_most(cursor, UINT32_MAX);
	header->elf_class = (uint8_t)sj_take_at_most(cursor, ELFCLASS64);
	header->byte_order = (uint8_t)sj_take_at_most(cursor, ELFDATA2MSB);
	header->machine = (uint16_t)sj_take_at_most(cursor, UINT16_MAX);
	header->type = (uint16_t)sj_take_at_most(cursor, UINT16_MAX);
	header->build_id.length = (uint32_t)sj_take_at_most(cursor, SYMJET_BUILD_ID_MAX);
	for (size_t i = 0; i < header->build_id.length; i++)
		header->build_id.bytes[i] = sj_take_u8(cursor);
	for (uint64_t left = sj_take_at_most(cursor, SJ_MAX_SEGMENTS); left; left--) {
		struct symjet_segment segment = {.file_offset = sj_take_uleb(cursor)};
		segment.file_size = sj_take_at_most(cursor, UINT64_MAX - segment.file_offset);
		segment.objdump_addr = sj_take_uleb(cursor);
		segment.memory_size = sj_take_uleb(cursor);
		segment.flags = (uint32_t)sj_take_at_most(cursor, UINT32_MAX);
		cursor->overrun |= segment.file_size > segment.memory_size ||
				   (segment.memory_size &&
				    sj_range_wraps(segment.objdump_addr, segment.memory_size));
		if (!sj_vec_push(&head->segments, segment))
			return false;
	}
	for (uint64_t left = sj_take_at_most(cursor, MOST_MARKS); left; left--) {
		const char *name = sj_take_string(cursor);
		if (!sj_vec_push(&head->marks, (struct sj_stored_mark){name, sj_take_uleb(cursor)}))
			return false;
	}
	head->release = sj_take_string(cursor);
	head->symbol_problem = sj_take_string(cursor);
	head->line_problem = sj_take_string(cursor);
	return true;
}

static bool take_stretches(struct sj_cursor *cursor, struct sj_stored_head *head)
{
	head->line_source = (enum symjet_line_source)sj_take_at_most(cursor, SYMJET_LINES_GO);
	head->unit_shift = (uint32_t)sj_take_at_most(cursor, MOST_SHIFT);
	cursor->overrun |= !head->unit_shift;
	uint64_t end = 0, units = 0;
	for (uint64_t left = sj_take_at_most(cursor, SJ_MAX_UNITS); left && !cursor->overrun;
	     left--) {
		uint64_t start = end + sj_take_at_most(cursor, UINT64_MAX - 1 - end),
			 size = sj_take_at_most(cursor, SJ_MIN(UINT64_MAX - 1 - start, INT32_MAX));
		end = start + size;
		if (!sj_vec_push(&head->stretches,
				 (struct sj_stretch){start, end, (uint32_t)units}))
			return false;
		units += size ? sj_units_in(size, head->unit_shift) : UINT32_MAX;
		cursor->overrun |= units > SJ_MAX_UNITS;
	}
	head->unit_count = (uint32_t)units;
	return true;
}

static enum symjet_result damaged(const char *name, const char *how)
{
	return sj_fail(SYMJET_BAD_DATA, "%s: an index that is %s", name, how);
}

static enum symjet_result parse(struct sj_stored *stored, size_t size, uint64_t file_size)
{
	struct sj_stored_head *head = &stored->head;
	struct sj_cursor cursor = sj_stored_cursor(stored->bytes + PREAMBLE, size - PREAMBLE - 4),
			 crc = sj_stored_cursor(cursor.end, 4);
	if (sj_take_u32(&crc) != sj_crc(0, stored->bytes, size - 4))
		return damaged(stored->name, "damaged");
	SJ_TRY_ALLOC(take_build(&cursor, head));
	head->span_count = (uint32_t)sj_take_at_most(&cursor, 2 * SJ_MAX_SYMBOLS);
	head->symbol_count = (uint32_t)sj_take_at_most(&cursor, head->span_count);
	head->code_first = (uint32_t)sj_take_at_most(&cursor, head->span_count);
	head->code_end = (uint32_t)sj_take_at_most(&cursor, head->span_count);
	SJ_TRY_ALLOC(take_stretches(&cursor, head));
	head->seed = (uint32_t)sj_take_at_most(&cursor, UINT32_MAX);
	head->body_crc = (uint32_t)sj_take_at_most(&cursor, UINT32_MAX);
	head->record_size = sj_take_at_most(&cursor, INT64_MAX / 2);
	head->string_size = sj_take_at_most(&cursor, INT64_MAX / 2);
	// A span takes at least three bytes.
	if (cursor.overrun || head->code_first > head->code_end ||
	    (head->code_end && head->code_first == head->code_end) ||
	    head->span_count > head->record_size / 3)
		return damaged(stored->name, "damaged");
	stored->digest = sj_hash_bytes(0, stored->bytes, size);
	stored->offsets_at = size;
	stored->records_at =
		size + 8 * (sj_stored_first_unit(head) + head->unit_count + (uint64_t)1);
	stored->strings_at = stored->records_at + head->record_size;
	return file_size < stored->strings_at + head->string_size
		       ? damaged(stored->name, "cut short")
		       : SYMJET_OK;
}

enum symjet_result sj_stored_read(int fd, const char *name, uint64_t file_size,
				  struct sj_stored **out)
{
	char start[LIKELY_SIZE];
	size_t known = SJ_MIN(sizeof start, file_size);
	SJ_TRY(sj_read_at(fd, name, 0, start, known));
	struct sj_cursor preamble = sj_stored_cursor(start, known);
	const char *magic = sj_take(&preamble, MAGIC_SIZE);
	uint32_t version = sj_take_u32(&preamble), size = sj_take_u32(&preamble);
	if (preamble.overrun || size > file_size)
		return damaged(name, "cut short");
	if (memcmp(magic, SJ_STORED_MAGIC, MAGIC_SIZE) != 0 || !version || size < PREAMBLE + 4 ||
	    size > LARGEST_HEAD)
		return damaged(name, "damaged");
	if (version > SJ_STORED_VERSION)
		return sj_fail(SYMJET_BAD_DATA,
			       "%s: an index of version %u, which needs a later symjet", name,
			       version);

	SJ_AUTO(sj_stored_release)
	struct sj_stored *stored = calloc(1, sizeof *stored + size + strlen(name) + 1);
	SJ_TRY_ALLOC(stored);
	atomic_init(&stored->refs, 1);
	stored->name = strcpy(stored->bytes + size, name);
	known = SJ_MIN(known, size);
	memcpy(stored->bytes, start, known);
	SJ_TRY(sj_read_at(fd, name, known, stored->bytes + known, size - known));
	SJ_TRY(parse(stored, size, file_size));
	*out = SJ_TAKE(stored);
	return SYMJET_OK;
}

struct sj_stored *sj_stored_acquire(struct sj_stored *stored)
{
	stored->refs++;
	return stored;
}

void sj_stored_release(struct sj_stored **pointer)
{
	struct sj_stored *stored = SJ_TAKE(*pointer);
	if (!stored || --stored->refs)
		return;
	sj_stored_head_deinit(&stored->head);
	free(stored);
}
