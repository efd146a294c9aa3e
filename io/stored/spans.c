#include "io/stored/spans.h"

#include "base/limits.h"
#include "io/inflate.h"

// A span begins with the length of its name, above these two bits.
enum {
	RESUMES = 1,
	HAS_LEAD = 2, // its symbol starts before it
	KIND_BITS = 2,
};

static void put_span(struct sj_pen *pen, const struct sj_stored_span *span, uint64_t gap,
		     uint32_t number)
{
	uint64_t lead = span->start - span->symbol_start;
	sj_put_uleb(pen, (span->name ? 0 : RESUMES) | (lead ? HAS_LEAD : 0) |
				 (uint64_t)span->length << KIND_BITS);
	sj_put_uleb(pen, gap);
	sj_put_uleb(pen, span->last - span->start);
	if (lead)
		sj_put_uleb(pen, lead);
	if (span->name)
		sj_put(pen, span->name, span->length + (size_t)1);
	else
		sj_put_uleb(pen, number - span->origin);
}

enum symjet_result sj_stored_spans_write(const struct sj_stored_span *spans, size_t count,
					 struct sj_stored_body *body)
{
	struct sj_pen pen = {.bytes = &body->records};
	for (size_t i = 0; i < count; i += SJ_GROUP_SPANS)
		sj_put_fixed(&pen, spans[i].start, 8);
	body->seed = sj_crc(body->seed, body->records.at, body->records.count);
	SJ_TRY(sj_record_end(body, &pen));
	for (size_t i = 0; i < count; i++) {
		put_span(&pen, &spans[i],
			 i % SJ_GROUP_SPANS ? spans[i].start - spans[i - 1].last - 1 : 0,
			 (uint32_t)i);
		if ((i + 1) % SJ_GROUP_SPANS == 0 || i + 1 == count)
			SJ_TRY(sj_record_end(body, &pen));
	}
	return SYMJET_OK;
}

enum symjet_result sj_stored_starts_read(const struct sj_stored *stored, int fd, uint64_t *starts)
{
	size_t count = sj_stored_group_count(&stored->head);
	SJ_AUTO_FREE struct sj_records records = {0};
	struct sj_cursor bytes;
	SJ_TRY(sj_records_read(&records, stored, fd, 0, 1, 8 * count + 4));
	SJ_TRY(sj_record_at(&records, 0, &bytes));
	for (size_t i = 0; i < count; i++) {
		starts[i] = sj_take_u64(&bytes);
		bytes.overrun |= i && starts[i] <= starts[i - 1];
	}
	return bytes.overrun ? sj_record_damaged(stored, 0) : SYMJET_OK;
}

// Takes a span, which must lie within [first, last].
static struct sj_stored_span take_span(struct sj_cursor *cursor, uint64_t first, uint64_t last,
				       uint32_t number)
{
	uint64_t kind = sj_take_at_most(cursor, SJ_MAX_NAME << KIND_BITS | RESUMES | HAS_LEAD);
	struct sj_stored_span span = {.start = first + sj_take_at_most(cursor, last - first),
				      .origin = number};
	span.last = span.start + sj_take_at_most(cursor, last - span.start);
	span.symbol_start =
		span.start - (kind & HAS_LEAD ? sj_take_at_most(cursor, span.start) : 0);
	if (kind & RESUMES) {
		span.origin -= (uint32_t)sj_take_at_most(cursor, number);
		cursor->overrun |= span.origin == number || !(kind & HAS_LEAD);
		return span;
	}
	span.length = (uint32_t)(kind >> KIND_BITS);
	span.name = sj_take(cursor, span.length + (size_t)1);
	cursor->overrun |= !span.name || strnlen(span.name, span.length + (size_t)1) != span.length;
	return span;
}

enum symjet_result sj_stored_groups_read(const struct sj_stored *stored, int fd,
					 const uint64_t *starts, uint32_t first, uint32_t count,
					 struct sj_records *records, struct sj_stored_span *span)
{
	SJ_TRY(sj_records_read(records, stored, fd, 1 + first, count, 2 * SJ_MAX_NAME_BYTES));
	for (uint32_t group = first; group < first + count; group++) {
		struct sj_cursor bytes;
		SJ_TRY(sj_record_at(records, 1 + group, &bytes));
		uint64_t next = starts[group],
			 last = group + 1 < sj_stored_group_count(&stored->head)
					? starts[group + 1] - 1
					: UINT64_MAX;
		for (uint32_t i = 0, size = sj_stored_group_size(&stored->head, group); i < size;
		     i++, span++) {
			*span = take_span(&bytes, next, last, group * SJ_GROUP_SPANS + i);
			if (bytes.overrun || (!i && span->start != next) ||
			    (span->last == last && i + 1 < size))
				return sj_record_damaged(stored, 1 + group);
			next = span->last + 1;
		}
	}
	return SYMJET_OK;
}

enum symjet_result sj_stored_spans_read(const struct sj_stored *stored, int fd,
					struct sj_records *records, struct sj_stored_span **out)
{
	const struct sj_stored_head *head = &stored->head;
	uint32_t groups = sj_stored_group_count(head);
	SJ_AUTO_FREE uint64_t *starts = reallocarray(NULL, groups + (size_t)1, sizeof *starts);
	struct sj_stored_span *spans = *out =
		reallocarray(NULL, head->span_count + (size_t)1, sizeof *spans);
	SJ_TRY_ALLOC(starts && spans);
	SJ_TRY(sj_stored_starts_read(stored, fd, starts));
	SJ_TRY(sj_stored_groups_read(stored, fd, starts, 0, groups, records, spans));
	for (uint32_t i = 0; i < head->span_count; i++) {
		const struct sj_stored_span *origin = &spans[spans[i].origin];
		bool is_too_far = i + 1 == head->code_end &&
				  spans[i].start - spans[head->code_first].start >= UINT32_MAX - 1;
		if (!origin->name || origin->symbol_start != spans[i].symbol_start || is_too_far)
			return sj_record_damaged(stored, 1 + i / SJ_GROUP_SPANS);
	}
	return SYMJET_OK;
}

enum symjet_result sj_stored_symbols_read(const struct sj_stored *stored, int fd,
					  struct sj_records *records, sj_symbols *symbols)
{
	const struct sj_stored_head *head = &stored->head;
	SJ_AUTO_FREE struct sj_stored_span *spans = NULL;
	SJ_TRY(sj_stored_spans_read(stored, fd, records, &spans));
	SJ_TRY_ALLOC(sj_large_reserve(symbols, head->span_count + head->marks.count));
	// Each stored symbol was the best of its aliases. If the index was made from a full symbol
	// table, the symbol gets the highest rank, so that it beats them again.
	uint16_t flags =
		head->flags & SJ_STORED_ALL_SYMBOLS
			? SJ_SYMBOL_SIZED | SJ_SYMBOL_TYPED | SJ_SYMBOL_STRONG | SJ_SYMBOL_GLOBAL
			: SJ_SYMBOL_SIZED;
	for (uint32_t i = 0; i < head->span_count; i++)
		spans[spans[i].origin].last = spans[i].last;
	for (uint32_t i = 0; i < head->span_count; i++) {
		const struct sj_stored_span *span = &spans[i];
		bool is_code = i >= head->code_first && i < head->code_end;
		if (span->name)
			symbols->at[symbols->count++] = (struct sj_symbol){
				span->symbol_start,
				SJ_MIN(span->last - span->symbol_start, UINT64_MAX - 1) + 1,
				span->name,
				span->length,
				flags | (is_code ? SJ_SYMBOL_CODE : 0),
				0};
	}
	SJ_EACH (mark, &head->marks)
		symbols->at[symbols->count++] =
			(struct sj_symbol){.start = mark->addr,
					   .name = mark->name,
					   .length = (uint32_t)strlen(mark->name)};
	return SYMJET_OK;
}
