// The head of a stored index: what the build is, and where the rest lies. docs/index.md gives the
// format. Only io/stored/ knows it.
#pragma once

#include <stdatomic.h>

#include "base/line_draft.h"
#include "io/elf/handle.h"

#define SJ_STORED_MAGIC "\x89SYMJET\n"
#define SJ_STORED_VERSION 1
#define SJ_STORED_SUFFIX ".symjet"

// A span is the bytes that one symbol names without a break. They are stored in groups.
#define SJ_GROUP_SPANS 128

enum sj_stored_flag {
	SJ_STORED_ALL_SYMBOLS = 1 << 0, // it was made from a full symbol table
	SJ_STORED_NO_CODE = 1 << 1,     // and from a debug file alone, so PLT stubs have no names
	SJ_STORED_OFFSETS = 1 << 2,     // its segments have their file offsets
	SJ_STORED_ALL_LINES = 1 << 3,   // no unit of its DWARF was damaged or lacked a file
};

// A symbol that places a kernel, or one of its ends.
struct sj_stored_mark {
	const char *name;
	uint64_t addr;
};

struct sj_stored_head {
	struct sj_elf_header header;
	uint32_t flags;
	SJ_VEC(struct symjet_segment) segments;
	SJ_VEC(struct sj_stored_mark) marks;
	const char *release; // of a kernel
	const char *symbol_problem, *line_problem;

	uint32_t span_count, symbol_count;
	uint32_t code_first, code_end; // the spans, less than 4 GiB apart, that hold most code

	enum symjet_line_source line_source;
	// Each stretch is cut into units of 2^unit_shift bytes: see sj_even_unit().
	sj_stretches stretches;
	uint32_t unit_shift, unit_count;

	uint32_t seed;        // of the records' checksums, which tells them from another index's
	uint32_t body_crc;    // of all that follows, so that the head identifies the whole
	uint64_t record_size; // of all records together
	uint64_t string_size;
};

// An index whose head has been read. Immutable, and shared by whoever reads the rest.
struct sj_stored {
	struct sj_stored_head head;
	const char *name;
	uint64_t digest; // of the head
	uint64_t offsets_at, records_at, strings_at;
	atomic_uint refs;
	char bytes[];
};

static inline uint32_t sj_stored_group_count(const struct sj_stored_head *head)
{
	return (head->span_count + SJ_GROUP_SPANS - 1) / SJ_GROUP_SPANS;
}

// The records are the groups' starts, then the groups, then the units.
static inline uint32_t sj_stored_first_unit(const struct sj_stored_head *head)
{
	return 1 + sj_stored_group_count(head);
}

static inline uint64_t sj_units_in(uint64_t size, uint32_t shift)
{
	return ((size - 1) >> shift) + 1;
}

enum symjet_result sj_stored_read(int fd, const char *name, uint64_t file_size,
				  struct sj_stored **stored);
struct sj_stored *sj_stored_acquire(struct sj_stored *stored);
// Accepts NULL, and clears the pointer.
void sj_stored_release(struct sj_stored **stored);

// Fills the empty `out` with the start of a file.
enum symjet_result sj_stored_head_write(const struct sj_stored_head *head, sj_bytes *out);
void sj_stored_head_deinit(struct sj_stored_head *head);
