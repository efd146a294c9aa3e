// Finding a Go program's tables. The runtime reaches them through a record in its data,
// `moduledata`, and so do we: no section marks them in every kind of link, and only that record
// tells where the code and the trees of inlined calls start.
#pragma once

#include "io/go/memory.h"

// Each is named for the first release that has it.
enum sj_go_layout {
	SJ_GO_1_16,
	SJ_GO_1_18,
	SJ_GO_1_20,
};

// In the order in which they follow the header.
enum sj_go_part {
	SJ_GO_NAMES,
	SJ_GO_FILE_LISTS, // for each package, offsets into the next part
	SJ_GO_FILE_NAMES,
	SJ_GO_VALUES,    // pc-value tables
	SJ_GO_FUNCTIONS, // an index by address, and then a record for each
	SJ_GO_PARTS,
};

// A text section. From Go 1.18, the tables give code as offsets, which this turns into addresses.
// An external linker may put gaps between the sections.
struct sj_go_text {
	uint64_t offset, addr;
};

struct sj_go_module {
	enum sj_go_layout layout;
	unsigned quantum; // the unit of distances in pc-value tables
	uint64_t function_count;
	uint64_t bounds[SJ_GO_PARTS + 1]; // where each part starts, and the last ends
	uint64_t code_start, code_end;
	// From Go 1.18.
	uint64_t data_base;              // what the offsets of functions' data count from
	SJ_VEC(struct sj_go_text) texts; // ascending, from offset 0
};

// Whether Go's linker has left its marks. This reads only headers and notes.
enum symjet_result sj_go_is_marked(struct sj_elf *elf, bool *is_marked);

// Fills a zeroed `module`; the caller frees `texts.at`, even on failure.
enum symjet_result sj_go_module_find(const struct sj_go_memory *memory,
				     struct sj_go_module *module);
