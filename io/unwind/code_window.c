#include "io/unwind/code_window.h"

#include "io/elf/sections.h"

enum symjet_result sj_code_window_init(struct sj_code_window *window, struct sj_elf *elf)
{
	*window = (struct sj_code_window){.elf = elf};
	sj_segments *segments = &window->segments;
	bool has_offsets;
	SJ_TRY(sj_elf_segments(elf, ".text", segments, &has_offsets));
	// Keep no more code than the file has bytes. Otherwise overlapping segments could have the
	// same bytes read again and again.
	size_t kept = 0;
	uint64_t bytes_left = sj_elf_bytes_from(elf, 0);
	SJ_EACH (segment, segments)
		if (has_offsets && segment->flags & PF_X && segment->file_size <= bytes_left) {
			bytes_left -= segment->file_size;
			segments->at[kept++] = *segment;
		}
	segments->count = kept;
	SJ_TRY_ALLOC(sj_vec_reserve(&window->bytes, SJ_CODE_WINDOW));
	return SYMJET_OK;
}

void sj_code_window_deinit(struct sj_code_window *window)
{
	free(window->segments.at);
	free(window->bytes.at);
}

static enum symjet_result move_to(struct sj_code_window *window, uint64_t addr, uint64_t size)
{
	window->start = addr;
	window->bytes.count = 0;
	SJ_EACH (segment, &window->segments) {
		uint64_t distance = addr - segment->objdump_addr;
		if (distance >= segment->file_size)
			continue;
		size_t count = SJ_MIN(segment->file_size - distance, SJ_MAX(size, 4 * SJ_KIB));
		SJ_TRY(sj_elf_read(window->elf, segment->file_offset + distance, window->bytes.at,
				   &count));
		window->bytes.count = count;
		break;
	}
	return SYMJET_OK;
}

enum symjet_result sj_code_at(struct sj_code_window *window, uint64_t addr, uint64_t size,
			      struct sj_text *code)
{
	size = SJ_MIN(size, SJ_CODE_WINDOW);
	if (size > window->bytes.count || addr - window->start > window->bytes.count - size)
		SJ_TRY(move_to(window, addr, size));
	const char *at = window->bytes.at + (addr - window->start);
	*code = (struct sj_text){at, at + SJ_MIN(size, window->bytes.count)};
	return SYMJET_OK;
}
