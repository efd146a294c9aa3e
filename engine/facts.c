#include "engine/facts.h"

#include <elf.h>
#include <string.h>

enum {
	PAGE = 4096
};

enum symjet_result sj_facts_of_elf(struct sj_elf *elf, const char *section, struct sj_facts **facts)
{
	SJ_AUTO_FREE sj_segments segments = {0};
	bool has_offsets;
	SJ_TRY(sj_elf_segments(elf, section, &segments, &has_offsets));
	struct sj_facts *made = calloc(1, sizeof *made + segments.count * sizeof *segments.at);
	SJ_TRY_ALLOC(made);
	made->header = elf->header;
	made->stamp = elf->stamp;
	made->has_offsets = has_offsets;
	SJ_EACH (segment, &segments) {
		if (!has_offsets)
			segment->file_offset = segment->file_size = 0;
		made->segments[made->segment_count++] = *segment;
	}
	*facts = made;
	return SYMJET_OK;
}

enum symjet_result sj_facts_of_identity(struct sj_facts **facts)
{
	SJ_TRY_ALLOC(*facts = calloc(1, sizeof **facts));
	(*facts)->has_offsets = (*facts)->is_identity = true;
	return SYMJET_OK;
}

void sj_facts_destroy(struct sj_facts *facts)
{
	if (facts)
		sj_facts_destroy(facts->previous);
	free(facts);
}

bool sj_facts_same_layout(const struct sj_facts *a, const struct sj_facts *b)
{
	return a->segment_count == b->segment_count &&
	       !memcmp(a->segments, b->segments, a->segment_count * sizeof *a->segments);
}

static uint64_t whole_pages(uint64_t size)
{
	return (size + PAGE - 1) / PAGE * PAGE;
}

void sj_facts_infer_offsets(struct sj_facts *facts, uint64_t pgoff, uint64_t length)
{
	struct symjet_segment *code = NULL;
	for (size_t i = 0; i < facts->segment_count; i++) {
		if (!(facts->segments[i].flags & PF_X))
			continue;
		if (code)
			return;
		code = &facts->segments[i];
	}
	if (!code || facts->header.type == ET_REL)
		return;
	uint64_t lead = code->objdump_addr % PAGE;
	// The dynamic linker first maps the whole image as it would its first segment.
	const struct symjet_segment *last = &facts->segments[facts->segment_count - 1];
	bool is_whole = code == facts->segments && !pgoff &&
			length == whole_pages(lead + last->objdump_addr + last->memory_size -
					      code->objdump_addr);
	if (!is_whole && length != whole_pages(lead + code->memory_size))
		return;
	code->file_offset = pgoff + lead;
	code->file_size = code->memory_size;
	facts->has_offsets = true;
}

const struct symjet_segment *sj_segment_of_offset(const struct sj_facts *facts,
						  uint64_t file_offset)
{
	for (size_t i = 0; i < facts->segment_count; i++)
		if (file_offset - facts->segments[i].file_offset < facts->segments[i].file_size)
			return &facts->segments[i];
	return NULL;
}

const struct symjet_segment *sj_segment_of_objdump(const struct sj_facts *facts,
						   uint64_t objdump_addr)
{
	for (size_t i = 0; i < facts->segment_count; i++)
		if (objdump_addr - facts->segments[i].objdump_addr < facts->segments[i].memory_size)
			return &facts->segments[i];
	return NULL;
}

bool sj_offset_to_objdump(const struct sj_facts *facts, uint64_t file_offset,
			  uint64_t *objdump_addr)
{
	const struct symjet_segment *segment = sj_segment_of_offset(facts, file_offset);
	if (!segment && !facts->is_identity)
		return false;
	*objdump_addr =
		segment ? file_offset - segment->file_offset + segment->objdump_addr : file_offset;
	return true;
}

bool sj_objdump_to_offset(const struct sj_facts *facts, uint64_t objdump_addr,
			  uint64_t *file_offset)
{
	const struct symjet_segment *segment = sj_segment_of_objdump(facts, objdump_addr);
	if (segment ? objdump_addr - segment->objdump_addr >= segment->file_size
		    : !facts->is_identity)
		return false;
	*file_offset = segment ? objdump_addr - segment->objdump_addr + segment->file_offset
			       : objdump_addr;
	return true;
}

bool sj_facts_claim(const struct sj_facts *facts, uint64_t first, uint64_t last)
{
	for (const struct symjet_segment *at = facts->segments;
	     at < facts->segments + facts->segment_count; at++)
		if (at->file_size && at->file_offset <= last &&
		    at->file_offset + at->file_size > first)
			return true;
	return false;
}

uint64_t sj_facts_linear_span(const struct sj_facts *facts, uint64_t objdump_addr)
{
	uint64_t offset;
	if (!sj_objdump_to_offset(facts, objdump_addr, &offset))
		return 0;
	const struct symjet_segment *segment = sj_segment_of_objdump(facts, objdump_addr);
	if (!segment)
		return UINT64_MAX;
	if (segment != sj_segment_of_offset(facts, offset))
		return 0;
	// An earlier segment that claims some of the same bytes takes precedence.
	uint64_t span = segment->file_offset + segment->file_size - offset;
	for (const struct symjet_segment *earlier = facts->segments; earlier < segment; earlier++)
		if (earlier->file_size && earlier->file_offset > offset)
			span = SJ_MIN(span, earlier->file_offset - offset);
	return span;
}
