#include "engine/locate/layout.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/limits.h"

enum {
	SMALLEST_PAGE = 4096,
	LARGEST_PAGE = 65536,
};

const struct sj_layout sj_identity_layout = {
	.has_offsets = true, .is_proven = true, .is_identity = true};

enum symjet_result sj_layout_init(struct sj_layout *layout, struct sj_elf *elf, const char *section)
{
	SJ_AUTO_FREE sj_segments segments = {0};
	bool has_offsets;
	SJ_TRY(sj_elf_segments(elf, section, &segments, &has_offsets));
	SJ_EACH (segment, &segments)
		if (!has_offsets)
			segment->file_offset = segment->file_size = 0;
	*layout = (struct sj_layout){.header = elf->header,
				     .segments = SJ_TAKE(segments.at),
				     .segment_count = segments.count,
				     .has_offsets = has_offsets,
				     .is_of_debug_file = elf->is_debug};
	return SYMJET_OK;
}

void sj_layout_deinit(struct sj_layout *layout)
{
	free((void *)layout->segments);
}

// Whether either range starts inside the other. If a start is below the other, the difference wraps
// around, and so fails the comparison.
static bool overlap(uint64_t a, uint64_t a_size, uint64_t b, uint64_t b_size)
{
	return a_size && b_size && (a - b < b_size || b - a < a_size);
}

static const char *flaw_of(const struct symjet_segment *at, const struct symjet_segment *first)
{
	if (!at->memory_size || at->file_size > at->memory_size || at->reserved)
		return "is empty, is larger in the file than in memory, or sets `reserved`";
	if (at->file_offset + at->file_size < at->file_offset ||
	    sj_range_wraps(at->objdump_addr, at->memory_size))
		return "wraps around";
	if ((at->objdump_addr - at->file_offset) % SMALLEST_PAGE)
		return "has an offset and an address at different places in a page";
	for (const struct symjet_segment *other = first; other < at; other++)
		if (at->objdump_addr < other->objdump_addr ||
		    at->objdump_addr - other->objdump_addr < other->memory_size ||
		    ((at->flags | other->flags) & PF_X &&
		     overlap(at->file_offset, at->file_size, other->file_offset, other->file_size)))
			return "overlaps an earlier one, or has a lower address";
	return NULL;
}

enum symjet_result sj_segments_validate(const struct symjet_segment *given, size_t count)
{
	if (!given || !count || count > SJ_MAX_SEGMENTS)
		return sj_fail(SYMJET_INVALID, "a layout must have 1 to %d segments",
			       SJ_MAX_SEGMENTS);
	for (size_t i = 0; i < count; i++) {
		const char *flaw = flaw_of(&given[i], given);
		if (flaw)
			return sj_fail(SYMJET_INVALID, "segment %zu of the layout %s", i, flaw);
	}
	return SYMJET_OK;
}

// Splitting a debug file off keeps the addresses and sizes in memory. The size of data is not
// compared, since it moves no symbol.
static bool is_same_segment(const struct symjet_segment *given, const struct symjet_segment *own)
{
	return given->objdump_addr == own->objdump_addr && !((given->flags ^ own->flags) & PF_X) &&
	       (!(own->flags & PF_X) || given->memory_size == own->memory_size);
}

enum symjet_result sj_segments_compare(const struct symjet_segment *given, size_t count,
				       struct sj_elf *debug)
{
	SJ_AUTO_FREE sj_segments own = {0};
	bool has_offsets;
	SJ_TRY(sj_elf_segments(debug, ".text", &own, &has_offsets));
	for (const struct symjet_segment *at = given; own.count && at < given + count; at++) {
		bool is_there = false;
		SJ_EACH (segment, &own)
			is_there |= is_same_segment(at, segment);
		if (!is_there)
			return sj_fail(SYMJET_BAD_DATA,
				       "the debug file has no %s segment of %#" PRIx64
				       " bytes at %#" PRIx64,
				       at->flags & PF_X ? "code" : "data", at->memory_size,
				       at->objdump_addr);
	}
	return SYMJET_OK;
}

enum symjet_result sj_layout_init_given(struct sj_layout *layout, const struct sj_elf *debug,
					const sj_segments *given)
{
	size_t bytes = given->count * sizeof *given->at;
	struct symjet_segment *segments = malloc(bytes);
	SJ_TRY_ALLOC(segments);
	*layout = (struct sj_layout){.header = debug->header,
				     .segments = memcpy(segments, given->at, bytes),
				     .segment_count = given->count,
				     .has_offsets = true};
	return SYMJET_OK;
}

bool sj_layouts_equal(const struct sj_layout *a, const struct sj_layout *b)
{
	return a->segment_count == b->segment_count &&
	       (!a->segment_count ||
		!memcmp(a->segments, b->segments, a->segment_count * sizeof *a->segments));
}

static uint64_t round_up(uint64_t size, uint64_t page)
{
	return (size + page - 1) / page * page;
}

// The largest page size that the machine and the map's alignment allow.
static uint64_t page_size(const struct sj_layout *layout, struct sj_shape shape)
{
	bool is_x86 = layout->header.machine == EM_X86_64 || layout->header.machine == EM_386;
	uint64_t page = is_x86 ? SMALLEST_PAGE : LARGEST_PAGE;
	while (page > SMALLEST_PAGE && (shape.pgoff % page || shape.length % page))
		page /= 2;
	return page;
}

// A map fits if it lies within the pages of the code, or holds all of some code and begins
// and ends where segments do. The dynamic linker first maps a whole image as it would its
// first segment, and the kernel merges neighbours that have the same permissions.
bool sj_layout_fits(const struct sj_layout *layout, struct sj_shape shape)
{
	if (!shape.length || layout->is_proven || layout->header.type == ET_REL)
		return true;
	const uint64_t page = page_size(layout, shape), start = shape.pgoff,
		       end = start + SJ_MIN(shape.length, UINT64_MAX - start);
	bool starts_well = !start, ends_well = shape.is_rough, holds_code = false;
	uint64_t code_start = 0, code_end = 0;
	for (size_t i = 0; i < layout->segment_count; i++) {
		const struct symjet_segment *segment = &layout->segments[i];
		bool is_code = segment->flags & PF_X, is_last = i + 1 == layout->segment_count;
		uint64_t first = segment->file_offset / page * page,
			 past = round_up(segment->file_offset + segment->file_size, page);
		starts_well |= start >= first && start <= segment->file_offset;
		ends_well |= end == past || (is_last && end > past && (!start || is_code));
		if (!is_code)
			continue;
		// Code segments that adjoin count as one.
		code_start = first > code_end || first < code_start ? first : code_start;
		code_end = past;
		if (start >= code_start && end <= code_end)
			return true;
		holds_code |= start <= segment->file_offset && end >= past;
	}
	return starts_well && ends_well && holds_code;
}

static const struct symjet_segment *only_code(const struct sj_layout *layout)
{
	const struct symjet_segment *code = NULL;
	for (size_t i = 0; i < layout->segment_count; i++) {
		if (!(layout->segments[i].flags & PF_X))
			continue;
		if (code)
			return NULL;
		code = &layout->segments[i];
	}
	return code;
}

// A debug file has no file offsets. If it has one code segment, a map shows where that segment lay
// in the file, provided that the map has exactly the segment's pages, or those of a whole image
// that starts with the segment.
static bool infer(const struct sj_layout *layout, struct sj_shape shape,
		  struct sj_inferred_layout *inferred)
{
	const struct symjet_segment *code = only_code(layout);
	if (!code || layout->header.type == ET_REL)
		return false;
	const struct symjet_segment *last = &layout->segments[layout->segment_count - 1];
	uint64_t lead = code->objdump_addr % SMALLEST_PAGE,
		 image = last->objdump_addr + last->memory_size - code->objdump_addr;
	bool is_whole = code == layout->segments && !shape.pgoff &&
			shape.length == round_up(lead + image, SMALLEST_PAGE);
	if (!is_whole && shape.length != round_up(lead + code->memory_size, SMALLEST_PAGE))
		return false;
	// A file begins with its header, so only its first segment can lie at offset 0.
	if (!shape.pgoff && !lead && code != layout->segments)
		return false;
	*inferred = (struct sj_inferred_layout){*layout, *code};
	inferred->code.file_offset = shape.pgoff + lead;
	inferred->code.file_size = code->memory_size;
	inferred->layout.segments = &inferred->code;
	inferred->layout.segment_count = 1;
	inferred->layout.has_offsets = true;
	return true;
}

const struct sj_layout *sj_layout_of_map(const struct sj_layout *layout, struct sj_shape shape,
					 struct sj_inferred_layout *inferred)
{
	if (!shape.length || (layout->has_offsets && sj_layout_fits(layout, shape)))
		return layout;
	if (layout->is_of_debug_file && infer(layout, shape, inferred))
		return &inferred->layout;
	return layout->has_offsets ? NULL : layout;
}

static const struct symjet_segment *segment_of_offset(const struct sj_layout *layout,
						      uint64_t file_offset)
{
	for (size_t i = 0; i < layout->segment_count; i++)
		if (file_offset - layout->segments[i].file_offset < layout->segments[i].file_size)
			return &layout->segments[i];
	return NULL;
}

const struct symjet_segment *sj_segment_of_objdump(const struct sj_layout *layout,
						   uint64_t objdump_addr)
{
	for (size_t i = 0; i < layout->segment_count; i++)
		if (objdump_addr - layout->segments[i].objdump_addr <
		    layout->segments[i].memory_size)
			return &layout->segments[i];
	return NULL;
}

bool sj_offset_to_objdump(const struct sj_layout *layout, uint64_t file_offset,
			  uint64_t *objdump_addr)
{
	const struct symjet_segment *segment = segment_of_offset(layout, file_offset);
	if (!segment && !layout->is_identity)
		return false;
	*objdump_addr =
		segment ? file_offset - segment->file_offset + segment->objdump_addr : file_offset;
	return true;
}

bool sj_objdump_to_offset(const struct sj_layout *layout, uint64_t objdump_addr,
			  uint64_t *file_offset)
{
	const struct symjet_segment *segment = sj_segment_of_objdump(layout, objdump_addr);
	if (segment ? objdump_addr - segment->objdump_addr >= segment->file_size
		    : !layout->is_identity)
		return false;
	*file_offset = segment ? objdump_addr - segment->objdump_addr + segment->file_offset
			       : objdump_addr;
	return true;
}

bool sj_layout_overlaps(const struct sj_layout *layout, uint64_t first, uint64_t last)
{
	for (const struct symjet_segment *at = layout->segments;
	     at < layout->segments + layout->segment_count; at++)
		if (at->file_size && at->file_offset <= last &&
		    at->file_offset + at->file_size > first)
			return true;
	return false;
}

uint64_t sj_layout_linear_span(const struct sj_layout *layout, uint64_t objdump_addr)
{
	uint64_t offset;
	if (!sj_objdump_to_offset(layout, objdump_addr, &offset))
		return 0;
	const struct symjet_segment *segment = sj_segment_of_objdump(layout, objdump_addr);
	if (!segment)
		return UINT64_MAX;
	if (segment != segment_of_offset(layout, offset))
		return 0;
	// An earlier segment that claims some of the same bytes takes precedence.
	uint64_t span = segment->file_offset + segment->file_size - offset;
	for (const struct symjet_segment *earlier = layout->segments; earlier < segment; earlier++)
		if (earlier->file_size && earlier->file_offset > offset)
			span = SJ_MIN(span, earlier->file_offset - offset);
	return span;
}
