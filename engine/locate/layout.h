// A file's layout: where its segments lie in it and in memory, and the conversions that
// follow from that. Immutable.
#pragma once

#include "io/elf/elf.h"

// The spaces in which a table is reached.
enum sj_side {
	SJ_BY_OFFSET = 0,
	SJ_BY_OBJDUMP = 1,
};

struct sj_layout {
	struct sj_elf_header header;
	const struct symjet_segment *segments;
	size_t segment_count;
	bool has_offsets;
	bool is_of_debug_file;
	bool is_proven;   // of the very file that was mapped, so every map is of it
	bool is_identity; // no file: offset and objdump are one
};

extern const struct sj_layout sj_identity_layout;

// Needs deinit only if it succeeds.
enum symjet_result sj_layout_init(struct sj_layout *layout, struct sj_elf *elf,
				  const char *section);
void sj_layout_deinit(struct sj_layout *layout);

// Segments that a caller gives. The first fails unless a loader could map them, and the second
// unless a debug file has the same addresses.
enum symjet_result sj_segments_validate(const struct symjet_segment *given, size_t count);
enum symjet_result sj_segments_compare(const struct symjet_segment *given, size_t count,
				       struct sj_elf *debug);

// As sj_layout_init(), with such segments in place of the debug file's.
enum symjet_result sj_layout_init_given(struct sj_layout *layout, const struct sj_elf *debug,
					const sj_segments *given);

bool sj_layouts_equal(const struct sj_layout *a, const struct sj_layout *b);

// The part of a file that an executable map holds. A zeroed shape fits every file.
struct sj_shape {
	uint64_t pgoff, length;
	bool is_rough; // it is not the kernel's record, and its length may have been rounded up
};

static inline bool sj_shapes_equal(struct sj_shape a, struct sj_shape b)
{
	return a.pgoff == b.pgoff && a.length == b.length && a.is_rough == b.is_rough;
}

// Whether a loader could have made such a map of the file's code.
bool sj_layout_fits(const struct sj_layout *layout, struct sj_shape shape);

// What one map shows of a split debug file, which has lost its offsets.
struct sj_inferred_layout {
	struct sj_layout layout;
	struct symjet_segment code;
};

// The layout that places one map's offsets: the file's, or one made in `inferred`, which holds
// for that map alone. NULL if the map is not of this file.
const struct sj_layout *sj_layout_of_map(const struct sj_layout *layout, struct sj_shape shape,
					 struct sj_inferred_layout *inferred);

// The segment whose bytes in memory hold an address; else NULL.
const struct symjet_segment *sj_segment_of_objdump(const struct sj_layout *layout,
						   uint64_t objdump_addr);

// False if the address has no equal in the other space.
bool sj_offset_to_objdump(const struct sj_layout *layout, uint64_t file_offset,
			  uint64_t *objdump_addr);
bool sj_objdump_to_offset(const struct sj_layout *layout, uint64_t objdump_addr,
			  uint64_t *file_offset);

// Whether any segment holds part of the file's [first, last].
bool sj_layout_overlaps(const struct sj_layout *layout, uint64_t first, uint64_t last);

// How many bytes from `objdump_addr` on convert to offsets and back by one difference.
uint64_t sj_layout_linear_span(const struct sj_layout *layout, uint64_t objdump_addr);
