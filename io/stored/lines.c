#include "io/stored/lines.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/arithmetic.h"
#include "io/effort.h"
#include "io/file.h"
#include "io/inflate.h"
#include "io/stored/records.h"

// Shared strings lie in the order of their first use, so a unit's are mostly in a few pages.
enum {
	PAGE = 4096,
	PAGES = 64,
};

struct stored_source {
	struct sj_line_source source;
	struct sj_stored *stored;
	int fd;
	_Atomic int64_t effort_left;
};

struct page {
	uint64_t start; // among the strings
	sj_bytes bytes;
};

// One thread's memory, reused from one unit to the next.
struct scratch {
	const struct stored_source *from;
	struct sj_effort effort;
	struct sj_records records;
	struct page pages[PAGES];
	sj_bytes text;
	SJ_VEC(uint32_t) texts; // from their numbers in the record to those in the draft
};

static struct stored_source *stored_of(const struct sj_line_source *source)
{
	return SJ_CONTAINER(source, struct stored_source, source);
}

static void free_scratch(void *memory)
{
	struct scratch *scratch = memory;
	for (size_t i = 0; i < PAGES; i++)
		free(scratch->pages[i].bytes.at);
	free(scratch->records.bytes.at);
	free(scratch->text.at);
	free(scratch->texts.at);
	free(scratch);
}

// Finds a shared string, and checks its CRC. A cached page is read past its usual end if the string
// runs on.
static enum symjet_result find_shared(struct scratch *scratch, uint64_t offset, size_t length,
				      const char **text)
{
	const struct sj_stored *stored = scratch->from->stored;
	uint64_t start = offset / PAGE * PAGE, end = offset + length + 4;
	if (end > stored->head.string_size)
		return SYMJET_BAD_DATA;
	struct page *page = &scratch->pages[offset / PAGE % PAGES];
	if (page->start != start || page->bytes.count < end - start) {
		size_t size = SJ_MAX(end, SJ_MIN(start + PAGE, stored->head.string_size)) - start;
		page->start = start;
		page->bytes.count = 0;
		SJ_TRY_ALLOC(sj_vec_reserve(&page->bytes, size));
		SJ_TRY(sj_read_at(scratch->from->fd, stored->name, stored->strings_at + start,
				  page->bytes.at, size));
		page->bytes.count = size;
	}
	*text = page->bytes.at + (offset - start);
	struct sj_cursor crc = sj_stored_cursor(*text + length, 4);
	return sj_take_u32(&crc) == sj_crc(stored->head.seed + (uint32_t)offset, *text, length)
		       ? SYMJET_OK
		       : SYMJET_BAD_DATA;
}

// This and the next three give SYMJET_BAD_DATA without a message.
static enum symjet_result take_text(struct scratch *scratch, struct sj_cursor *cursor,
				    struct sj_line_draft *draft, uint32_t *number)
{
	uint64_t kind = sj_take_uleb(cursor), length = kind >> 1, shared = 0, offset = 0;
	if (kind & 1) {
		shared = sj_take_at_most(cursor, SJ_MAX_NAME);
		offset = sj_take_at_most(cursor, scratch->from->stored->head.string_size);
	}
	const char *text = sj_take(cursor, length), *first_part;
	if (cursor->overrun)
		return SYMJET_BAD_DATA;
	if (shared) {
		SJ_TRY(sj_effort_spend(&scratch->effort, shared));
		SJ_TRY(find_shared(scratch, offset, shared, &first_part));
		scratch->text.count = 0;
		SJ_TRY_ALLOC(sj_bytes_append(&scratch->text, first_part, shared) &&
			     sj_bytes_append(&scratch->text, text, length));
		text = scratch->text.at;
	}
	return memchr(text, '\0', shared + length)
		       ? SYMJET_BAD_DATA
		       : sj_line_draft_text(draft, text, shared + length, number);
}

static enum symjet_result take_texts(struct scratch *scratch, struct sj_cursor *cursor,
				     struct sj_line_draft *draft)
{
	size_t count = sj_take_at_most(cursor, sj_cursor_left(cursor));
	scratch->texts.count = 0;
	SJ_TRY_ALLOC(sj_vec_reserve(&scratch->texts, count + 1));
	for (*scratch->texts.at = 0; scratch->texts.count < count;)
		SJ_TRY(take_text(scratch, cursor, draft,
				 &scratch->texts.at[++scratch->texts.count]));
	return SYMJET_OK;
}

static uint32_t add_difference(uint32_t before, uint64_t difference)
{
	return before + (uint32_t)sj_from_zigzag(difference);
}

static enum symjet_result take_nodes(const struct scratch *scratch, struct sj_cursor *from,
				     struct sj_line_draft *draft)
{
	struct sj_cursor cursor = *from;
	struct sj_line_node node = {0};
	size_t count = sj_take_at_most(&cursor, sj_cursor_left(&cursor));
	SJ_TRY(sj_line_draft_reserve(draft, count));
	for (uint32_t number = 1; number <= count; number++) {
		uint64_t kind = sj_take_uleb(&cursor);
		node.line = add_difference(node.line, kind >> 1);
		node.column = (uint32_t)sj_take_uleb(&cursor);
		if (kind & 1) {
			node.function =
				scratch->texts.at[sj_take_at_most(&cursor, scratch->texts.count)];
			node.file =
				scratch->texts.at[sj_take_at_most(&cursor, scratch->texts.count)];
			uint32_t back = (uint32_t)sj_take_at_most(&cursor, number - 1);
			node.caller = back ? number - back : 0;
		}
		if (!sj_line_draft_append(draft, node))
			return SYMJET_BAD_DATA;
	}
	*from = cursor;
	return SYMJET_OK;
}

// A unit also has a piece for the byte after its last, to record whether that address follows a
// call.
static enum symjet_result take_pieces(struct sj_cursor cursor, struct sj_stretch unit,
				      struct sj_line_draft *draft)
{
	size_t count = sj_take_at_most(&cursor, sj_cursor_left(&cursor));
	SJ_TRY_ALLOC(sj_vec_reserve(&draft->pieces, count));
	struct sj_line_piece piece = {.start = unit.start};
	for (size_t i = 0; i < count; i++) {
		uint64_t kind = sj_take_at_most(&cursor, (unit.end - piece.start) << 1 | 1);
		piece.start += kind >> 1;
		piece.follows_no_call = kind & 1;
		piece.node = add_difference(piece.node, sj_take_uleb(&cursor));
		if (piece.node > draft->nodes.count || (i && kind < 2))
			return SYMJET_BAD_DATA;
		draft->pieces.at[draft->pieces.count++] = piece;
	}
	return cursor.overrun ? SYMJET_BAD_DATA : SYMJET_OK;
}

static enum symjet_result read_unit(struct sj_line_source *source, uint32_t unit,
				    struct sj_symbol_finder symbols, struct sj_line_reader *reader)
{
	(void)symbols;
	struct stored_source *from = stored_of(source);
	if (!reader->scratch)
		SJ_TRY_ALLOC(reader->scratch = calloc(1, sizeof(struct scratch)));
	struct scratch *scratch = reader->scratch;
	scratch->from = from;
	scratch->effort.left = &from->effort_left;
	uint32_t number = sj_stored_first_unit(&from->stored->head) + unit;
	struct sj_cursor record;
	SJ_TRY(sj_effort_book(&scratch->effort));
	SJ_TRY(sj_records_read(&scratch->records, from->stored, from->fd, number, 1,
			       SJ_MAX_UNIT_BYTES));
	SJ_TRY(sj_effort_spend(&scratch->effort, scratch->records.bytes.count));
	SJ_TRY(sj_record_at(&scratch->records, number, &record));
	enum symjet_result result = take_texts(scratch, &record, &reader->draft);
	result = result ? result : take_nodes(scratch, &record, &reader->draft);
	result = result ? result
			: take_pieces(record,
				      sj_even_unit(&source->stretches, source->unit_shift, unit),
				      &reader->draft);
	return result == SYMJET_BAD_DATA ? sj_record_damaged(from->stored, number) : result;
}

static size_t bytes(const struct sj_line_source *source)
{
	return sizeof(struct stored_source) + stored_of(source)->stored->offsets_at;
}

static void destroy(struct sj_line_source *source)
{
	struct stored_source *from = stored_of(source);
	sj_close_at(&from->fd);
	sj_stored_release(&from->stored);
	free(from);
}

static const struct sj_line_source_type stored_type = {SYMJET_LINES_INDEX, read_unit, free_scratch,
						       bytes, destroy};

enum symjet_result sj_stored_open_lines(struct sj_stored *stored, int fd, uint64_t bias,
					struct sj_line_source **out)
{
	const struct sj_stored_head *head = &stored->head;
	if (!head->unit_count)
		return SYMJET_OK;
	struct stored_source *from = malloc(sizeof *from);
	SJ_TRY_ALLOC(from);
	*from = (struct stored_source){.source = {.type = &stored_type,
						  .unit_count = head->unit_count,
						  .unit_shift = head->unit_shift,
						  .keeps_descriptors = true},
				       .stored = sj_stored_acquire(stored),
				       .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0),
				       .effort_left = SJ_LEAST_EFFORT};
	SJ_AUTO(sj_line_source_close) struct sj_line_source *source = &from->source;
	if (from->fd < 0)
		return sj_fail_errno(errno, stored->name);
	// A unit can name a long string in a few bytes.
	sj_effort_allow(&(struct sj_effort){.left = &from->effort_left},
			4 * (head->record_size + head->string_size));
	snprintf(source->problem, sizeof source->problem, "%s", head->line_problem);
	uint64_t end = 0;
	SJ_EACH (stretch, &head->stretches) {
		struct sj_stretch moved = {stretch->start + bias, stretch->end + bias,
					   stretch->unit};
		bool wraps = moved.end < moved.start || moved.end == UINT64_MAX;
		if (moved.start < end || wraps)
			return sj_fail(SYMJET_BAD_DATA, "%s: its code does not fit there",
				       stored->name);
		SJ_TRY_ALLOC(sj_vec_push(&source->stretches, moved));
		end = moved.end;
	}
	*out = SJ_TAKE(source);
	return SYMJET_OK;
}
