// ELF files of any class and byte order. Only the elf*.c files see libelf.
// A handle belongs to one thread. Files are read, never mapped, so one that is
// truncated meanwhile gives an error and no SIGBUS.
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/symbol.h"

struct sj_elf_header {
	uint8_t elf_class, byte_order;
	uint16_t machine, type;
	struct symjet_build_id build_id;
};

struct sj_elf {
	struct sj_elf_header header;
	char *name;
	int fd; // -1 for an image that never was a file
	uint64_t file_size;
	uint64_t stamp; // changes with the file's identity, size and time
	sj_bytes image; // the whole file, if it is not read through `fd`
	bool has_symtab;
	bool is_debug; // a split debug file: its code is left out

	struct Elf *handle;
	size_t section_count;
	const char *section_names;
	size_t section_names_size;
	size_t bytes_read, bytes_inflated;
	struct sj_map counted;   // the sections in `bytes_read`
	struct sj_elf *embedded; // .gnu_debugdata, once read
	struct sj_arena names;   // of PLT stubs
};

// Both take over their second argument, even if they fail. A file may be
// compressed as modules are.
enum symjet_result sj_elf_from_fd(const char *name, int fd, struct sj_elf **elf);
enum symjet_result sj_elf_from_image(const char *name, sj_bytes *image, struct sj_elf **elf);

// As sj_open_regular().
enum symjet_result sj_elf_open(const char *root, const char *path, struct sj_elf **elf);

// Accepts NULL, and clears the pointer.
void sj_elf_close(struct sj_elf **elf);

typedef SJ_VEC(struct symjet_segment) sj_segments;

// The PT_LOAD segments, or for a relocatable file its `section` as one segment at
// address 0. `*has_offsets` is false if their file offsets have been rewritten.
enum symjet_result sj_elf_segments(struct sj_elf *elf, const char *section, sj_segments *segments,
				   bool *has_offsets);

// `*name` is NULL if there is no .gnu_debuglink.
enum symjet_result sj_elf_debuglink(struct sj_elf *elf, const char **name, uint32_t *crc);

// The three below append symbols at their objdump addresses. Names live as long
// as `elf`. Of a relocatable file, only `section` is read.

// .symtab and .dynsym. `code` is the file that holds the contents, which is `elf`
// unless that is a debug file; NULL if there is none.
enum symjet_result sj_elf_symbols(struct sj_elf *elf, struct sj_elf *code, const char *section,
				  sj_symbols *symbols);

// The table in .gnu_debugdata, if there is one.
enum symjet_result sj_elf_embedded_symbols(struct sj_elf *elf, const char *section,
					   sj_symbols *symbols);

// PLT stubs. Call it last: stubs of IFUNCs take their names from `symbols`.
enum symjet_result sj_elf_plt(struct sj_elf *elf, sj_symbols *symbols);

// Looks for a GNU build-id among ELF notes.
bool sj_notes_build_id(const void *notes, size_t size, size_t align, bool swap,
		       struct symjet_build_id *id);
