#include "io/elf/sizeless.h"

#include "base/sort.h"
#include "io/elf/plt.h"
#include "io/elf/sections.h"

// .eh_frame_hdr lists where each function with unwind rules starts, in order. Gives its
// pairs of 32-bit distances from `*base`, or none if it is not as linkers write it.
static enum symjet_result read_function_starts(struct sj_elf *code, struct sj_cursor *pairs,
					       uint64_t *base)
{
	static const char usual[] = {1, 0x1b, 0x03, 0x3b}; // the version, and three encodings
	struct sj_section section;
	SJ_TRY(sj_section_named(code, ".eh_frame_hdr", &section));
	SJ_TRY(sj_section_bytes(code, &section, pairs));
	*base = section.header.sh_addr;
	const char *header = sj_take(pairs, 8);
	uint64_t size = 8 * (uint64_t)sj_take_u32(pairs);
	bool is_usual = header && !memcmp(header, usual, sizeof usual);
	pairs->end = pairs->at + (is_usual ? SJ_MIN(size, sj_cursor_left(pairs)) : 0);
	return SYMJET_OK;
}

static enum symjet_result find_unlisted(struct sj_elf *code, const struct sj_symbol *symbols,
					size_t count, bool *found)
{
	struct sj_cursor pairs;
	struct sj_plt_ranges plts;
	uint64_t base, reach = 0;
	SJ_TRY(read_function_starts(code, &pairs, &base));
	if (!sj_cursor_left(&pairs))
		return SYMJET_OK;
	SJ_TRY(sj_plt_ranges_read(code, &plts));
	SJ_AUTO_FREE uint32_t *order = sj_sorted_order(symbols, count, sizeof *symbols);
	SJ_TRY_ALLOC(order);
	for (size_t next = 0; sj_cursor_left(&pairs) && !*found; sj_take(&pairs, 4)) {
		uint64_t start = base + (uint64_t)(int32_t)sj_take_u32(&pairs);
		// The rules of a signal trampoline begin one byte before it.
		for (; next < count && symbols[order[next]].start <= start + 1; next++) {
			const struct sj_symbol *symbol = &symbols[order[next]];
			uint64_t size = symbol->flags & SJ_SYMBOL_SIZED ? symbol->size : 1;
			reach = SJ_MAX(reach, symbol->start + size);
		}
		*found = start >= reach && !sj_plt_ranges_hold(&plts, start);
	}
	return SYMJET_OK;
}

// Where the first function after `addr` starts; else UINT64_MAX.
static uint64_t next_function(struct sj_cursor pairs, uint64_t base, uint64_t addr)
{
	uint64_t next = UINT64_MAX;
	for (size_t low = 0, high = sj_cursor_left(&pairs) / 8; low < high;) {
		size_t middle = low + (high - low) / 2;
		struct sj_cursor pair = pairs;
		sj_take(&pair, 8 * middle);
		uint64_t start = base + (uint64_t)(int32_t)sj_take_u32(&pair);
		if (start > addr) {
			next = start;
			high = middle;
		} else {
			low = middle + 1;
		}
	}
	return next;
}

// A table that looks whole may still lack a function: that of an object that was stripped before
// it was linked, say.
static enum symjet_result stop_at_functions(struct sj_elf *code, struct sj_symbol *symbols,
					    size_t count)
{
	struct sj_cursor pairs;
	uint64_t base;
	SJ_TRY(read_function_starts(code, &pairs, &base));
	for (struct sj_symbol *at = symbols; sj_cursor_left(&pairs) && at < symbols + count; at++)
		if (!(at->flags & SJ_SYMBOL_SIZED))
			at->size =
				SJ_MIN(at->size, next_function(pairs, base, at->start) - at->start);
	return SYMJET_OK;
}

enum symjet_result sj_sizeless_judge(struct sj_elf *code, struct sj_census census,
				     struct sj_symbol *symbols, size_t count)
{
	bool is_partial = census.locals == SJ_LOCALS_ABSENT || census.lost_descriptors;
	if (!is_partial && code && count) {
		enum symjet_result result =
			census.locals == SJ_LOCALS_DOUBTFUL
				? find_unlisted(code, symbols, count, &is_partial)
				: stop_at_functions(code, symbols, count);
		if (sj_is_passing(result))
			return result;
		is_partial |= result != SYMJET_OK;
	}
	for (size_t i = 0; is_partial && i < count; i++)
		if (!(symbols[i].flags & SJ_SYMBOL_SIZED))
			symbols[i].size = 0;
	return SYMJET_OK;
}
