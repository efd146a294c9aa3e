// An open ELF file. A handle belongs to one thread.
#pragma once

#include <gelf.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/symbol.h"

struct sj_elf_header {
	uint8_t elf_class, byte_order;
	uint16_t machine, type;
	struct symjet_build_id build_id;
};

struct sj_section {
	size_t index; // 0 if there is no such section
	const char *name;
	GElf_Shdr header;
};

struct sj_elf {
	struct sj_elf_header header;
	char *name;
	int fd; // -1 for an image that never was a file
	uint64_t file_size;
	uint64_t stamp; // changes with the file's identity, size and time
	sj_bytes image; // the whole file, if it is not read through `fd`
	// Also false for a .symtab without its local symbols, as `strip -x` leaves it, so that a
	// debug file is still looked for.
	bool has_symtab;
	bool is_debug;  // a split debug file: its code is left out
	bool has_dwarf; // for a stored index, whether it has all the lines that DWARF gave
	bool has_debug_frame;
	// A stored index serves in place of the files that it was made from. It has their header,
	// segments and symbols, and no sections. NULL for an ELF file.
	struct sj_stored *stored;
	struct sj_arena names; // of PLT stubs and Go functions
	// The functions in Go's own tables, which io/go/symbols.c fills in.
	struct {
		bool is_read;
		sj_symbols symbols;
		char problem[SJ_PROBLEM_MAX];
	} go;

	// The rest is for io/elf/ alone.
	Elf *handle;
	sj_bytes stored_names;
	size_t section_count;
	const char *section_names;
	size_t section_names_size;
	SJ_VEC(struct sj_section) stand_ins; // for the sections, if there are no headers
	struct sj_set contents;              // of the sections that have been read
	size_t bytes_read, bytes_inflated;
	struct sj_elf *embedded; // .gnu_debugdata, once read
};
