#include "io/stored/records.h"

#include "io/file.h"
#include "io/inflate.h"

enum symjet_result sj_record_damaged(const struct sj_stored *stored, uint32_t number)
{
	return sj_fail(SYMJET_BAD_DATA, "%s: record %u is damaged", stored->name, number);
}

static uint64_t offset_at(const struct sj_records *records, size_t index)
{
	struct sj_cursor offset = sj_stored_cursor(records->bytes.at + 8 * index, 8);
	return sj_take_u64(&offset);
}

enum symjet_result sj_records_read(struct sj_records *records, const struct sj_stored *stored,
				   int fd, uint32_t first, uint32_t count, uint64_t most)
{
	size_t table = 8 * (count + (size_t)1);
	*records = (struct sj_records){records->bytes, stored, first, count};
	records->bytes.count = 0;
	SJ_TRY_ALLOC(sj_vec_reserve(&records->bytes, table));
	SJ_TRY(sj_read_at(fd, stored->name, stored->offsets_at + 8 * (uint64_t)first,
			  records->bytes.at, table));
	uint64_t start = offset_at(records, 0), end = offset_at(records, count);
	if (start > end || end > stored->head.record_size || end - start > most)
		return sj_record_damaged(stored, first);
	SJ_TRY_ALLOC(sj_vec_reserve(&records->bytes, table + (end - start)));
	records->bytes.count = table + (end - start);
	return sj_read_at(fd, stored->name, stored->records_at + start, records->bytes.at + table,
			  end - start);
}

enum symjet_result sj_record_at(const struct sj_records *records, uint32_t number,
				struct sj_cursor *bytes)
{
	size_t index = number - records->first;
	uint64_t base = offset_at(records, 0), start = offset_at(records, index),
		 end = offset_at(records, index + 1);
	if (start < base || end > offset_at(records, records->count) || start > end ||
	    end - start < 4)
		return sj_record_damaged(records->stored, number);
	*bytes = sj_stored_cursor(records->bytes.at + 8 * (records->count + (size_t)1) +
					  (start - base),
				  end - start - 4);
	struct sj_cursor crc = sj_stored_cursor(bytes->end, 4);
	// The checksum starts from the record's number, so even an empty record has its own.
	uint32_t sum =
		sj_crc(records->stored->head.seed + number, bytes->at, sj_cursor_left(bytes));
	return sj_take_u32(&crc) == sum ? SYMJET_OK : sj_record_damaged(records->stored, number);
}

void sj_stored_body_deinit(struct sj_stored_body *body)
{
	free(body->offsets.at);
	free(body->records.at);
	free(body->strings.at);
}

enum symjet_result sj_record_end(struct sj_stored_body *body, struct sj_pen *pen)
{
	SJ_TRY_ALLOC(!pen->has_failed && sj_vec_reserve(&body->records, 4));
	uint32_t number = (uint32_t)(body->offsets.count / 8);
	sj_put_fixed(pen,
		     sj_crc(body->seed + number, body->records.at + body->record_start,
			    body->records.count - body->record_start),
		     4);
	struct sj_pen offsets = {.bytes = &body->offsets};
	sj_put_fixed(&offsets, body->record_start = body->records.count, 8);
	SJ_TRY_ALLOC(!offsets.has_failed);
	return SYMJET_OK;
}

enum symjet_result sj_stored_assemble(struct sj_stored_head *head,
				      const struct sj_stored_body *body, sj_bytes *file)
{
	head->seed = body->seed;
	head->record_size = body->records.count;
	head->string_size = body->strings.count;
	head->body_crc = sj_crc(sj_crc(0, body->records.at, body->records.count), body->strings.at,
				body->strings.count);
	SJ_TRY(sj_stored_head_write(head, file));
	SJ_TRY_ALLOC(sj_vec_reserve(file, 8 + body->offsets.count + body->records.count +
						  body->strings.count));
	struct sj_pen pen = {.bytes = file};
	sj_put_fixed(&pen, 0, 8);
	sj_put(&pen, body->offsets.at, body->offsets.count);
	sj_put(&pen, body->records.at, body->records.count);
	sj_put(&pen, body->strings.at, body->strings.count);
	return SYMJET_OK;
}
