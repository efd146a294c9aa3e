// A Go program's tables of functions (its pclntab), in memory. They need no file once they are
// read, and never change.
#pragma once

#include "base/text.h"
#include "io/go/module.h"

struct sj_go_tables {
	struct sj_go_module module;
	sj_bytes bytes; // all the parts
	bool swap, is_64;
};

// Fills zeroed `tables`, which need their deinit even on failure. On success the functions are
// known to be in order, and to cover no more code than the file has.
enum symjet_result sj_go_tables_init(struct sj_go_tables *tables,
				     const struct sj_go_memory *memory);
void sj_go_tables_deinit(struct sj_go_tables *tables);

// Names the file and the tables in the message of a failure.
enum symjet_result sj_go_explain(const struct sj_elf *elf, enum symjet_result result);

// Where a function starts. One past the last gives the end of the code.
uint64_t sj_go_function_start(const struct sj_go_tables *tables, size_t index);

// From Go 1.17.
enum sj_go_function_flag {
	SJ_GO_IS_OUTERMOST = 1 << 0,
	SJ_GO_WRITES_SP = 1 << 1, // in a way that `stack_depths` does not follow
};

// The linker also lists marks, stubs and some C functions. Those have no pc-value tables.
struct sj_go_function {
	uint64_t start, room; // up to the next one
	uint32_t name, file_list;
	uint8_t flags;
	uint32_t stack_depths, files, lines, calls; // pc-value tables; 0 if absent
	uint64_t call_tree;                         // the address of its inlined calls; 0 if absent
};

// False if its record is damaged.
bool sj_go_function_at(const struct sj_go_tables *tables, size_t index,
		       struct sj_go_function *function);

// The text at an offset into one of the two parts of names. False if none starts there.
bool sj_go_text_at(const struct sj_go_tables *tables, enum sj_go_part part, uint32_t offset,
		   struct sj_text *text);

#define SJ_GO_NO_FILE UINT32_MAX

// Gives the offset of the name of one of a function's files. False if there is no such entry.
bool sj_go_file_at(const struct sj_go_tables *tables, const struct sj_go_function *function,
		   int32_t number, uint32_t *offset);

// A walk through a pc-value table, which gives a value to each byte of a function.
struct sj_go_walk {
	struct sj_cursor steps;
	uint64_t room;
	unsigned quantum;
	uint64_t end; // `value` holds from the last step's end to this offset in the function
	int32_t value;
	bool is_damaged;
};

struct sj_go_walk sj_go_walk_of(const struct sj_go_tables *tables,
				const struct sj_go_function *function, uint32_t table);

// False at the end, or at damage. Every step moves on, and stays in the function's room.
bool sj_go_walk_next(struct sj_go_walk *walk);
