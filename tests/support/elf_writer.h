// Writes the ELF file that a struct describes. A zeroed description is a 64-bit,
// little-endian x86-64 library with one page of code and no symbols.
#pragma once

#include <elf.h>

#include "support/blob.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

// The default .text, whose offset and address differ so that mixing them up shows.
enum {
	TEXT_ADDR = 0x11000,
	TEXT_OFFSET = 0x1000,
	TEXT_SIZE = 0x1000,
};

struct elf_section {
	const char *name;
	uint64_t addr, size;
	uint64_t offset; // 0 places it next, equal to `addr` modulo the page size
	uint32_t type;   // 0 is SHT_PROGBITS
	uint64_t flags;
	const void *data; // NULL is zeros
	bool is_hollow;   // the headers claim bytes that are not written, so it may be huge
};

struct elf_segment {
	uint64_t offset, addr, file_size, memory_size;
	uint32_t flags;
};

struct elf_symbol {
	const char *name;
	uint64_t value, size;
	// A section's name, "*UND*" or "*ABS*". NULL is the first that holds `value`.
	const char *section;
	uint8_t type;
	bool is_local, is_weak;
};

struct elf_file {
	bool is_32_bit, is_big_endian;
	uint16_t type;    // 0 is ET_DYN
	uint16_t machine; // 0 is EM_X86_64
	// Each list ends with a zeroed item, and may be NULL.
	const struct elf_section *sections;
	const struct elf_segment *segments; // NULL is a PT_LOAD for each allocated section
	const struct elf_symbol *symbols, *dynamic_symbols;
	const char *build_id; // in hex
	const char *debuglink;
	uint32_t debuglink_crc;
	// As objcopy --only-keep-debug leaves it: no contents, and file offsets lost.
	bool is_debug;
	// Names, ended by NULL, for .gnu.version_d and .gnu.version_r. They need dynamic symbols.
	const char *const *defined_versions, *const *needed_versions;
	// ELFCOMPRESS_ZLIB or ELFCOMPRESS_ZSTD, for .symtab and .strtab.
	uint32_t compression;
	// DT_HASH or DT_GNU_HASH: there are no section headers, and PT_DYNAMIC leads to the
	// dynamic symbols, which a table of this kind counts.
	uint32_t only_dynamic;
};

#define SECTIONS(...) ((const struct elf_section[]){__VA_ARGS__, {0}})
#define SEGMENTS(...) ((const struct elf_segment[]){__VA_ARGS__, {0}})
#define VERSIONS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SYMBOLS(...) ((const struct elf_symbol[]){__VA_ARGS__, {0}})

// Each takes a name, an address and a size, and then any other fields by name.
// clang-format off
#define CODE(n, a, ...) {.name = n, .flags = SHF_ALLOC | SHF_EXECINSTR, .addr = a, .size = __VA_ARGS__}
#define DATA(n, a, ...) {.name = n, .flags = SHF_ALLOC | SHF_WRITE, .addr = a, .size = __VA_ARGS__}
#define SYMBOL(t, n, a, ...) {.name = n, .type = t, .value = a, .size = __VA_ARGS__}
// clang-format on
#define FUNC(...) SYMBOL(STT_FUNC, __VA_ARGS__)
#define OBJECT(...) SYMBOL(STT_OBJECT, __VA_ARGS__)
#define LABEL(...) SYMBOL(STT_NOTYPE, __VA_ARGS__)
#define SOURCE_FILE(n) SYMBOL(STT_FILE, n, 0, 0, .section = "*ABS*", .is_local = true)

struct blob elf_build(const struct elf_file *file);
void elf_write(const char *path, const struct elf_file *file);
