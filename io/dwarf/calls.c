#include "io/dwarf/calls.h"

#include "io/unwind/stub_source.h"

enum {
	LONGEST_CALL = 7, // without prefixes
	WINDOW = 16 * 1024,
};

struct sj_instruction_part {
	uint64_t addr; // a symbol address: see code_map.h
	struct sj_paged bytes;
};

void sj_instructions_deinit(struct sj_instructions *instructions)
{
	SJ_EACH (part, &instructions->parts)
		sj_paged_deinit(&part->bytes);
	free(instructions->parts.at);
	sj_pager_deinit(&instructions->pager);
}

static int by_addr(const void *a, const void *b)
{
	return SJ_ORDER(((const struct sj_instruction_part *)a)->addr,
			((const struct sj_instruction_part *)b)->addr);
}

enum symjet_result sj_instructions_init(struct sj_instructions *instructions,
					const struct sj_code_map *code, struct sj_elf *elf)
{
	uint16_t machine = instructions->machine = elf ? elf->header.machine : EM_NONE;
	if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
		return SYMJET_OK;
	SJ_TRY(sj_pager_init(&instructions->pager, elf));
	uint64_t room = sj_elf_bytes_from(elf, 0);
	SJ_EACH (place, &code->sections) {
		// `code` may come from a debug file, but stripping does not renumber code sections.
		struct sj_section section;
		SJ_TRY(sj_section_at(elf, place->index, &section));
		if (!place->is_placed || section.header.sh_size != place->size ||
		    !(section.header.sh_flags & SHF_EXECINSTR) || sj_section_is_packed(&section) ||
		    place->size > SJ_MIN(room, sj_elf_bytes_from(elf, section.header.sh_offset)))
			continue;
		room -= place->size;
		SJ_TRY_ALLOC(sj_vec_push(
			&instructions->parts,
			(struct sj_instruction_part){.addr = place->start + place->bias}));
		SJ_TRY(sj_paged_init(&instructions->parts.at[instructions->parts.count - 1].bytes,
				     &instructions->pager, elf, &section, false));
	}
	sj_vec_sort(&instructions->parts, by_addr);
	return SYMJET_OK;
}

enum symjet_result sj_instructions_read(struct sj_instructions *instructions, struct sj_elf *elf,
					const char *section)
{
	SJ_AUTO(sj_code_map_deinit) struct sj_code_map code = {0};
	SJ_TRY(sj_code_map_init(&code, elf, section, NULL));
	enum symjet_result result = sj_instructions_init(instructions, &code, elf);
	if (result != SYMJET_OK) {
		sj_instructions_deinit(instructions);
		*instructions = (struct sj_instructions){0};
	}
	return result;
}

void sj_instructions_destroy(struct sj_instructions **instructions)
{
	if (*instructions)
		sj_instructions_deinit(*instructions);
	free(SJ_TAKE(*instructions));
}

// x86 cannot be decoded backwards, so any bytes that would be a call count as one. An indirect
// call is ff, a byte with 2 in its middle bits, and up to five more.
static bool may_follow_x86_call(const uint8_t *end)
{
	static const uint8_t lengths[] = {2, 3, 4, 6, 7};
	bool may = end[-5] == 0xe8;
	for (size_t i = 0; i < SJ_COUNT(lengths); i++)
		may |= (end[-lengths[i]] == 0xff) & ((end[1 - lengths[i]] & 0x38) == 0x10);
	return may;
}

// bl, and blr with or without authentication.
static bool follows_aarch64_call(const uint8_t *end)
{
	return (end[-1] & 0xfc) == 0x94 || ((end[-1] & 0xfe) == 0xd6 && end[-2] == 0x3f);
}

static bool may_end_a_call(const struct sj_instructions *instructions, const uint8_t *end)
{
	return instructions->machine == EM_AARCH64 ? follows_aarch64_call(end)
						   : may_follow_x86_call(end);
}

static const struct sj_instruction_part *part_at(const struct sj_instructions *instructions,
						 uint64_t addr)
{
	const struct sj_instruction_part *part =
		SJ_FLOOR(instructions->parts.at, instructions->parts.count, addr, addr);
	return addr - part->addr < part->bytes.size ? part : NULL;
}

enum symjet_result sj_caller_kind(const struct sj_instructions *instructions, uint64_t addr,
				  enum symjet_caller_kind *kind)
{
	const struct sj_instruction_part *part =
		instructions->parts.count ? part_at(instructions, addr) : NULL;
	*kind = SYMJET_CALLER_RETURN;
	if (!part || addr - part->addr < LONGEST_CALL)
		return SYMJET_OK;
	struct sj_cursor around;
	enum symjet_result result = sj_paged_bytes(&part->bytes, addr - part->addr - LONGEST_CALL,
						   LONGEST_CALL + SJ_LONGEST_TRAMPOLINE, &around);
	if (result != SYMJET_OK)
		return sj_is_passing(result) ? result : SYMJET_OK;
	struct sj_text code = {around.at + LONGEST_CALL, around.end};
	if (sj_starts_with_trampoline(instructions->machine, code))
		*kind = SYMJET_CALLER_TRAMPOLINE;
	else if (!may_end_a_call(instructions, (const uint8_t *)code.at))
		*kind = SYMJET_CALLER_INTERRUPTED;
	return SYMJET_OK;
}

enum symjet_result sj_mark_calls(const struct sj_instructions *instructions, sj_bytes *buffer,
				 struct sj_line_draft *draft)
{
	struct sj_cursor window = sj_cursor_of("", 0, false);
	uint64_t window_addr = 0;
	for (size_t i = 0; instructions->parts.count && i < draft->pieces.count; i++) {
		struct sj_line_piece *piece = &draft->pieces.at[i];
		if (piece->start - window_addr > sj_cursor_left(&window)) {
			const struct sj_instruction_part *part =
				part_at(instructions, piece->start);
			if (!part || piece->start - part->addr < LONGEST_CALL)
				continue;
			window_addr = piece->start - LONGEST_CALL;
			SJ_TRY(sj_paged_copy(&part->bytes, window_addr - part->addr, WINDOW, buffer,
					     &window));
		}
		if (piece->start - window_addr < LONGEST_CALL)
			continue;
		const uint8_t *end = (const uint8_t *)window.at + (piece->start - window_addr);
		piece->follows_no_call = !may_end_a_call(instructions, end);
	}
	return SYMJET_OK;
}
