// A file's segments and sections. libelf reads the headers; contents are read here, since
// it cannot inflate zstd. Each section is read once and kept as long as the handle.
#pragma once

#include "base/limits.h"
#include "io/cursor.h"
#include "io/elf/handle.h"

static inline bool sj_elf_is_64(const struct sj_elf *elf)
{
	return elf->header.elf_class == ELFCLASS64;
}

// A cursor in the file's byte order.
static inline struct sj_cursor sj_elf_cursor(const struct sj_elf *elf, const void *data,
					     size_t size)
{
	return sj_cursor_of(data, size, (elf->header.byte_order == ELFDATA2MSB) != SJ_HOST_IS_BIG);
}

// Takes a number as wide as an address.
static inline uint64_t sj_take_word(const struct sj_elf *elf, struct sj_cursor *cursor)
{
	return sj_elf_is_64(elf) ? sj_take_u64(cursor) : sj_take_u32(cursor);
}

// Fails with libelf's latest complaint. errno must have been 0 before the call.
enum symjet_result sj_elf_failure(const struct sj_elf *elf);

// How many bytes the file has from `offset` on.
uint64_t sj_elf_bytes_from(const struct sj_elf *elf, uint64_t offset);

// Cuts `*size` to what the file has.
enum symjet_result sj_elf_read(const struct sj_elf *elf, uint64_t offset, char *data, size_t *size);

// 0 if it has none.
uint64_t sj_elf_entry_point(const struct sj_elf *elf);

// An index past the last is not found.
enum symjet_result sj_segment_at(struct sj_elf *elf, size_t index, GElf_Phdr *segment, bool *found);

// These find a section by its index, or the first with a name or a type. If there is none,
// `section->index` is 0.
enum symjet_result sj_section_at(struct sj_elf *elf, size_t index, struct sj_section *section);
enum symjet_result sj_section_named(struct sj_elf *elf, const char *name,
				    struct sj_section *section);
enum symjet_result sj_section_of_type(struct sj_elf *elf, uint32_t type,
				      struct sj_section *section);

// The bytes that the file holds. None for a section that is absent or has no contents.
enum symjet_result sj_section_stored(struct sj_elf *elf, const struct sj_section *section,
				     struct sj_cursor *bytes);

// The same, inflated if they are compressed.
enum symjet_result sj_section_bytes(struct sj_elf *elf, const struct sj_section *section,
				    struct sj_cursor *bytes);

// Frees all that sj_section_stored() and sj_section_bytes() have read.
void sj_sections_release(struct sj_elf *elf);

// A compressed section, which is either flagged so or named .zdebug_*.
struct sj_packed {
	struct sj_cursor stream;
	uint64_t size; // once it is inflated
	bool is_zstd;
};

bool sj_section_is_packed(const struct sj_section *section);

// Reads the header of its stored bytes.
enum symjet_result sj_section_packed(const struct sj_elf *elf, const struct sj_section *section,
				     struct sj_cursor stored, struct sj_packed *packed);

// The caller frees `*inflated`.
enum symjet_result sj_section_inflate(const struct sj_elf *elf, const struct sj_section *section,
				      const struct sj_packed *packed, char **inflated);
