// The records of a stored index, each with a checksum. The file is read, never mapped, so one that
// is cut short meanwhile gives an error and no SIGBUS.
#pragma once

#include "io/stored/bytes.h"
#include "io/stored/head.h"

// Some records in a row, read at once. A zeroed one is empty; free(bytes.at) ends it.
struct sj_records {
	sj_bytes bytes; // their offsets, and then the records
	const struct sj_stored *stored;
	uint32_t first, count;
};

// Replaces its contents. `most` bounds their size.
enum symjet_result sj_records_read(struct sj_records *records, const struct sj_stored *stored,
				   int fd, uint32_t first, uint32_t count, uint64_t most);

// One of the records that have been read, with its checksum verified. The offsets need no checksum,
// since a wrong offset fails the record's.
enum symjet_result sj_record_at(const struct sj_records *records, uint32_t number,
				struct sj_cursor *bytes);

enum symjet_result sj_record_damaged(const struct sj_stored *stored, uint32_t number);

// The records and strings of an index that is being made. Zeroed at first, but for the seed.
struct sj_stored_body {
	sj_bytes offsets, records, strings;
	uint32_t seed;
	uint64_t record_start;
};

void sj_stored_body_deinit(struct sj_stored_body *body);

// Ends the record that has been appended to `records` through this pen.
enum symjet_result sj_record_end(struct sj_stored_body *body, struct sj_pen *pen);

// Sets the head's last fields, and fills the empty `file`.
enum symjet_result sj_stored_assemble(struct sj_stored_head *head,
				      const struct sj_stored_body *body, sj_bytes *file);
