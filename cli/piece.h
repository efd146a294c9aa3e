// Whole lines or records of an address stream, and the rows that they are parsed into.
#pragma once

#include "cli/chunk.h"
#include "cli/job.h"
#include "cli/named_files.h"
#include "cli/text/line.h"

enum {
	SAMPLE_SIZE = 16
};

// Zeroed at first, and used again for later parts of the stream.
struct piece {
	// The read stage sets these.
	_Alignas(64) sj_bytes bytes;
	sj_bytes line_above; // the last line of the previous piece
	size_t skip;         // bytes of the header, and of what is before it
	size_t lines;        // the lines in `skip`; after parsing, all lines
	struct address_syntax syntax;
	struct view view;
	uint64_t end_offset;
	bool is_unread; // `bytes` is yet to be read, by the worker
	bool parsed;

	// piece_parse() sets these.
	struct chunk chunk; // all its rows, but see piece_run()
	SJ_VEC(struct bad_row) bad;
	SJ_VEC(struct run) runs;
	SJ_VEC(uint64_t) addrs;
	SJ_VEC(uint32_t) given_pids, pids, dsos, flags;
	SJ_VEC(uint32_t) callers;          // rows that are return addresses
	struct sj_strings build_ids;       // as they were written, in any chunk so far
	const struct sj_string *latest_id; // one of `build_ids`; most others are as long
	SJ_VEC(uint32_t) builds;           // DSO ids, by the numbers in `build_ids`
};

void piece_deinit(struct piece *piece);

enum symjet_result piece_parse(struct piece *piece, const struct job *job,
			       struct named_files *files);

// A frame that names its file has an objdump address, whatever the other rows have. A batch holds
// only one kind, so the rows are cut into runs of one kind each.
struct chunk piece_run(const struct piece *piece, size_t index);
