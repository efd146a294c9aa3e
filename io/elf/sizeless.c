#include "io/elf/sizeless.h"

#include "base/sort.h"
#include "io/elf/plt.h"
#include "io/elf/sections.h"
#include "io/unwind/cfi.h"

// Where the functions that have unwind rules start, in order. They are either in `pairs` or in
// `cfi`, never in both.
struct starts {
	struct sj_cursor pairs; // of .eh_frame_hdr: 32-bit distances from `base`
	uint64_t base;
	struct sj_cfi cfi;
};

static void starts_deinit(struct starts *starts)
{
	sj_cfi_deinit(&starts->cfi);
}

static size_t count_of(const struct starts *starts)
{
	return starts->cfi.fdes.count + sj_cursor_left(&starts->pairs) / 8;
}

static uint64_t start_at(const struct starts *starts, size_t index)
{
	if (starts->cfi.fdes.count)
		return starts->cfi.fdes.at[index].start;
	struct sj_cursor pair = starts->pairs;
	sj_take(&pair, 8 * index);
	return starts->base + (uint64_t)(int32_t)sj_take_u32(&pair);
}

// Finds none if the header is not as linkers write it.
static enum symjet_result read_header(struct sj_elf *code, struct starts *starts)
{
	static const char usual[] = {1, 0x1b, 0x03, 0x3b}; // the version, and three encodings
	struct sj_cursor *pairs = &starts->pairs;
	struct sj_section section;
	SJ_TRY(sj_section_named(code, ".eh_frame_hdr", &section));
	SJ_TRY(sj_section_bytes(code, &section, pairs));
	starts->base = section.header.sh_addr;
	const char *header = sj_take(pairs, 8);
	uint64_t size = 8 * (uint64_t)sj_take_u32(pairs);
	bool is_usual = header && !memcmp(header, usual, sizeof usual);
	pairs->end = pairs->at + (is_usual ? SJ_MIN(size, sj_cursor_left(pairs)) : 0);
	return SYMJET_OK;
}

// The rules of a relocatable file have no addresses yet.
static enum symjet_result read_rules(struct sj_elf *elf, const char *name, struct sj_cfi *cfi)
{
	struct sj_section section;
	SJ_TRY(sj_section_named(elf, name, &section));
	if (!section.index || elf->header.type == ET_REL)
		return SYMJET_OK;
	SJ_TRY(sj_section_bytes(elf, &section, &cfi->section));
	cfi->addr = section.header.sh_addr;
	cfi->addr_size = sj_elf_is_64(elf) ? 8 : 4;
	cfi->is_eh_frame = !strcmp(name, ".eh_frame");
	return sj_cursor_left(&cfi->section) > SJ_MAX_CFI ? SYMJET_OK : sj_cfi_read(cfi);
}

// Falls back on .eh_frame itself, since static programs have no .eh_frame_hdr.
static enum symjet_result read_eh_frame(struct sj_elf *code, struct starts *starts)
{
	SJ_TRY(read_header(code, starts));
	return count_of(starts) ? SYMJET_OK : read_rules(code, ".eh_frame", &starts->cfi);
}

// Skips .debug_frame in Linux and in Go programs, where it is large and lists nothing new: the
// kernel needs all its symbols for kallsyms, and Go has its own table of functions.
static enum symjet_result read_debug_frame(struct sj_elf *elf, enum sj_locals locals,
					   struct starts *starts)
{
	struct sj_section kernel, go;
	SJ_TRY(sj_section_named(elf, ".init.text", &kernel));
	SJ_TRY(sj_section_named(elf, ".gopclntab", &go));
	return go.index || (kernel.index && locals == SJ_LOCALS_LISTED)
		       ? SYMJET_OK
		       : read_rules(elf, ".debug_frame", &starts->cfi);
}

static enum symjet_result find_unlisted(struct sj_elf *elf, const struct starts *starts,
					const struct sj_symbol *symbols, size_t count, bool *found)
{
	struct sj_plt_ranges plts;
	uint64_t reach = 0;
	SJ_TRY(sj_plt_ranges_read(elf, &plts));
	SJ_AUTO_FREE uint32_t *order = sj_sorted_order(symbols, count, sizeof *symbols);
	SJ_TRY_ALLOC(order);
	for (size_t i = 0, next = 0; i < count_of(starts) && !*found; i++) {
		uint64_t start = start_at(starts, i);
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
static uint64_t next_function(const struct starts *starts, uint64_t addr)
{
	uint64_t next = UINT64_MAX;
	for (size_t low = 0, high = count_of(starts); low < high;) {
		size_t middle = low + (high - low) / 2;
		uint64_t start = start_at(starts, middle);
		if (start > addr) {
			next = start;
			high = middle;
		} else {
			low = middle + 1;
		}
	}
	return next;
}

// Ends each sizeless symbol where the next function with unwind rules starts. Even a symbol table
// that looks whole may lack a function, such as one from an object file that was stripped before
// linking.
static void stop_at_functions(const struct starts *starts, struct sj_symbol *symbols, size_t count)
{
	for (struct sj_symbol *at = symbols; at < symbols + count; at++)
		if (!(at->flags & SJ_SYMBOL_SIZED))
			at->size = SJ_MIN(at->size, next_function(starts, at->start) - at->start);
}

// Checks both .eh_frame and .debug_frame, since one program may have some functions in each.
static enum symjet_result judge_by_rules(struct sj_elf *code, struct sj_elf *debug,
					 enum sj_locals locals, struct sj_symbol *symbols,
					 size_t count, bool *is_partial)
{
	SJ_AUTO(starts_deinit) struct starts loaded = {.pairs = sj_cursor_of("", 0, false)};
	SJ_AUTO(starts_deinit) struct starts unloaded = loaded;
	struct sj_elf *elf = debug && debug->has_debug_frame ? debug : code;
	if (code)
		SJ_TRY(read_eh_frame(code, &loaded));
	if (elf && elf->has_debug_frame)
		SJ_TRY(read_debug_frame(elf, locals, &unloaded));
	const struct starts *lists[] = {&loaded, &unloaded};
	for (size_t i = 0; i < SJ_COUNT(lists); i++) {
		if (!count_of(lists[i]))
			continue;
		if (locals == SJ_LOCALS_DOUBTFUL)
			SJ_TRY(find_unlisted(i ? elf : code, lists[i], symbols, count, is_partial));
		else
			stop_at_functions(lists[i], symbols, count);
	}
	return SYMJET_OK;
}

enum symjet_result sj_sizeless_judge(struct sj_elf *code, struct sj_elf *debug,
				     struct sj_census census, struct sj_symbol *symbols,
				     size_t count)
{
	bool is_partial = census.locals == SJ_LOCALS_ABSENT || census.lost_descriptors;
	if (!is_partial && count) {
		enum symjet_result result =
			judge_by_rules(code, debug, census.locals, symbols, count, &is_partial);
		if (sj_is_passing(result))
			return result;
		is_partial |= result != SYMJET_OK;
	}
	for (size_t i = 0; is_partial && i < count; i++)
		if (!(symbols[i].flags & SJ_SYMBOL_SIZED))
			symbols[i].size = 0;
	return SYMJET_OK;
}
