#include "io/unwind/start_up.h"

#include "io/go/memory.h"
#include "io/unwind/flow.h"

enum {
	MOST_ENTRIES = 32,
	// Where a function ends is not known, so its paths are followed within these bounds.
	MOST_BEFORE = 256,
	MOST_AFTER = 2048,
};

struct entries {
	const struct sj_cfi *covered;
	uint64_t at[MOST_ENTRIES];
	size_t count;
};

static void add(struct entries *entries, uint64_t addr)
{
	for (size_t i = 0; i < entries->count; i++)
		if (entries->at[i] == addr)
			return;
	if (addr && entries->count < MOST_ENTRIES &&
	    !(entries->covered && sj_cfi_find(entries->covered, addr)))
		entries->at[entries->count++] = addr;
}

// GNU ld stores the pointers as they are, and lld only in its relocations.
static enum symjet_result add_array(struct entries *entries, struct sj_elf *elf, uint32_t type)
{
	struct sj_section array = {0};
	SJ_TRY(sj_section_of_type(elf, type, &array));
	struct sj_cursor pointers;
	SJ_TRY(sj_section_stored(elf, &array, &pointers));
	SJ_AUTO(sj_go_memory_deinit) struct sj_go_memory memory = {0};
	SJ_AUTO_FREE sj_bytes relocated = {0};
	struct sj_cursor first = pointers;
	if (!sj_take_word(elf, &first) && !first.overrun) {
		SJ_TRY(sj_go_memory_init(&memory, elf));
		SJ_TRY(sj_go_memory_read(&memory, array.header.sh_addr, array.header.sh_size,
					 &relocated));
		pointers = sj_elf_cursor(elf, relocated.at, relocated.count);
	}
	while (sj_cursor_left(&pointers) && !pointers.overrun)
		add(entries, sj_take_word(elf, &pointers));
	return SYMJET_OK;
}

static enum symjet_result list_entries(struct entries *entries, struct sj_elf *elf)
{
	static const char *const names[] = {".init", ".fini"};
	for (size_t i = 0; i < SJ_COUNT(names); i++) {
		struct sj_section section = {0};
		SJ_TRY(sj_section_named(elf, names[i], &section));
		add(entries, section.header.sh_addr);
	}
	SJ_TRY(add_array(entries, elf, SHT_INIT_ARRAY));
	return add_array(entries, elf, SHT_FINI_ARRAY);
}

// The code around an entry that is in its segment, and between the same two FDEs.
static enum symjet_result read_around(struct sj_code_window *window, const struct sj_cfi *covered,
				      struct sj_function_code *function)
{
	uint64_t entry = function->entry, before = 0, after = MOST_AFTER;
	SJ_EACH (segment, &window->segments)
		if (entry - segment->objdump_addr < segment->file_size)
			before = SJ_MIN(entry - segment->objdump_addr, MOST_BEFORE);
	size_t count = covered ? covered->fdes.count : 0,
	       rank = SJ_RANK(covered->fdes.at, count, start, entry);
	if (rank)
		before = SJ_MIN(before, entry - covered->fdes.at[rank - 1].start -
						covered->fdes.at[rank - 1].size);
	if (rank < count)
		after = SJ_MIN(after, covered->fdes.at[rank].start - entry);
	before -= function->cpu == &sj_aarch64 ? before % 4 : 0;
	function->start = entry - before;
	return sj_code_at(window, function->start, before + after, &function->code);
}

enum symjet_result sj_start_up_rules(struct sj_code_window *window, const struct sj_cfi *covered,
				     const sj_symbols *more, sj_rule_ranges *ranges)
{
	struct entries entries = {.covered = covered};
	SJ_TRY(list_entries(&entries, window->elf));
	for (size_t i = 0; more && i < more->count; i++)
		add(&entries, more->at[i].start);
	SJ_AUTO(sj_flow_deinit) struct sj_flow flow = {0};
	for (size_t i = 0; i < entries.count; i++) {
		struct sj_function_code function = {sj_cpu_of(window->elf->header.machine),
						    .entry = entries.at[i]};
		SJ_TRY(read_around(window, covered, &function));
		SJ_TRY(sj_flow_follow(&flow, &function));
		SJ_EACH (range, &flow.rules)
			SJ_TRY_ALLOC(sj_vec_push(ranges, *range));
		SJ_EACH (callee, &flow.callees)
			add(&entries, *callee);
	}
	return SYMJET_OK;
}
