// Telling return addresses from interrupted instructions, since a kernel's stacks hold both. An
// interrupted instruction has its own line, but a return address has the line of the call before
// it. An address that follows no call must be an interrupted instruction.
#pragma once

#include "base/line_draft.h"
#include "io/dwarf/code_map.h"
#include "io/elf/paged.h"

// The instructions of a file. A zeroed one is empty.
struct sj_instructions {
	struct sj_pager pager;
	uint16_t machine;
	bool is_indexed; // no code is at hand, but a stored index's lines tell where calls end
	SJ_VEC(struct sj_instruction_part) parts; // by address
};

// `elf` is the file that holds the code; may be NULL. Needs deinit even if it fails.
enum symjet_result sj_instructions_init(struct sj_instructions *instructions,
					const struct sj_code_map *code, struct sj_elf *elf);
void sj_instructions_deinit(struct sj_instructions *instructions);

// The same as init, at the objdump addresses of a linked file or of one section of a module.
enum symjet_result sj_instructions_read(struct sj_instructions *instructions, struct sj_elf *elf,
					const char *section);

// Deinitialises and frees a struct on the heap. Accepts NULL, and clears the pointer.
void sj_instructions_destroy(struct sj_instructions **instructions);

// Fails only on a passing fault.
enum symjet_result sj_caller_kind(const struct sj_instructions *instructions, uint64_t addr,
				  enum symjet_caller_kind *kind);

// Sets `follows_no_call` of the draft's pieces.
enum symjet_result sj_mark_calls(const struct sj_instructions *instructions, sj_bytes *buffer,
				 struct sj_line_draft *draft);
