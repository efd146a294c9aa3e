// ELF files of any class and byte order. Only io/elf/ calls libelf. Files are read,
// never mapped, so one that is truncated meanwhile gives an error and no SIGBUS.
#pragma once

#include "base/symbol.h"
#include "io/elf/handle.h"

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

// Appends one file's .symtab and .dynsym, at their objdump addresses. Names live as long
// as `elf`. Of a relocatable file, only `section` is read. `code` is the file that holds
// the contents, which is `elf` unless that is a debug file; NULL if there is none.
enum symjet_result sj_elf_symbols(struct sj_elf *elf, struct sj_elf *code, const char *section,
				  sj_symbols *symbols);

// Looks for a GNU build-id among ELF notes.
bool sj_notes_build_id(const void *notes, size_t size, size_t align, bool swap,
		       struct symjet_build_id *id);
