#include "io/elf/sections.h"

#include "base/text.h"
#include "io/file.h"
#include "io/inflate.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

struct contents {
	size_t index;
	const char *stored; // `copy`, or part of the file's image
	char *copy, *inflated;
	size_t inflated_size;
};

static void contents_destroy(struct contents **contents)
{
	if (*contents) {
		sj_large_free((*contents)->copy);
		free((*contents)->inflated);
	}
	free(SJ_TAKE(*contents));
}

void sj_sections_release(struct sj_elf *elf)
{
	for (size_t i = 0; i < elf->contents.map.capacity; i++) {
		struct contents *contents = elf->contents.map.entries[i].item;
		contents_destroy(&contents);
	}
	sj_set_deinit(&elf->contents);
}

enum symjet_result sj_elf_failure(const struct sj_elf *elf)
{
	if (errno == ENOMEM)
		return sj_no_memory();
	return sj_fail(SYMJET_BAD_DATA, "%s: damaged ELF file: %s", elf->name, elf_errmsg(-1));
}

uint64_t sj_elf_bytes_from(const struct sj_elf *elf, uint64_t offset)
{
	uint64_t whole = elf->image.at ? elf->image.count : elf->file_size;
	return whole - SJ_MIN(offset, whole);
}

enum symjet_result sj_elf_read(const struct sj_elf *elf, uint64_t offset, char *data, size_t *size)
{
	*size = SJ_MIN(*size, sj_elf_bytes_from(elf, offset));
	if (!elf->image.at)
		return sj_read_at(elf->fd, elf->name, offset, data, *size);
	if (*size)
		memcpy(data, elf->image.at + offset, *size);
	return SYMJET_OK;
}

uint64_t sj_elf_entry_point(const struct sj_elf *elf)
{
	GElf_Ehdr header;
	return gelf_getehdr(elf->handle, &header) ? header.e_entry : 0;
}

enum symjet_result sj_segment_at(struct sj_elf *elf, size_t index, GElf_Phdr *segment, bool *found)
{
	size_t count = 0;
	errno = 0;
	if (elf->handle && elf_getphdrnum(elf->handle, &count))
		return sj_elf_failure(elf);
	if (count > SJ_MAX_SEGMENTS)
		return sj_fail(SYMJET_TOO_LARGE, "%s: more than %d segments", elf->name,
			       SJ_MAX_SEGMENTS);
	*found = index < count;
	return !*found || gelf_getphdr(elf->handle, (int)index, segment) ? SYMJET_OK
									 : sj_elf_failure(elf);
}

enum symjet_result sj_section_at(struct sj_elf *elf, size_t index, struct sj_section *section)
{
	*section = (struct sj_section){.name = ""};
	if (!index || index >= elf->section_count)
		return SYMJET_OK;
	if (elf->stand_ins.count) {
		*section = elf->stand_ins.at[index];
		return SYMJET_OK;
	}
	errno = 0;
	if (!gelf_getshdr(elf_getscn(elf->handle, index), &section->header))
		return sj_elf_failure(elf);
	section->index = index;
	size_t name = section->header.sh_name;
	if (name < elf->section_names_size)
		section->name = elf->section_names + name;
	return SYMJET_OK;
}

enum symjet_result sj_section_named(struct sj_elf *elf, const char *name,
				    struct sj_section *section)
{
	for (size_t i = 1;; i++) {
		SJ_TRY(sj_section_at(elf, i, section));
		if (!section->index || !strcmp(section->name, name))
			return SYMJET_OK;
	}
}

enum symjet_result sj_section_of_type(struct sj_elf *elf, uint32_t type, struct sj_section *section)
{
	for (size_t i = 1;; i++) {
		SJ_TRY(sj_section_at(elf, i, section));
		if (!section->index || section->header.sh_type == type)
			return SYMJET_OK;
	}
}

static enum symjet_result too_large(const struct sj_elf *elf, const struct sj_section *section,
				    size_t limit)
{
	return sj_fail(SYMJET_TOO_LARGE, "%s: at section %zu, what must be read exceeds %zu MiB",
		       elf->name, section->index, limit / SJ_MIB);
}

static bool has_index(const void *contents, const void *index)
{
	return ((const struct contents *)contents)->index == *(const size_t *)index;
}

static enum symjet_result read_contents(struct sj_elf *elf, const struct sj_section *section,
					struct contents **out)
{
	uint64_t offset = section->header.sh_offset, size = section->header.sh_size;
	// Sections may overlap, so the limit is on their sum.
	if (size > SJ_MAX_SECTION_BYTES - elf->bytes_read)
		return too_large(elf, section, SJ_MAX_SECTION_BYTES);
	if (size > sj_elf_bytes_from(elf, offset))
		return sj_fail(SYMJET_BAD_DATA, "%s: cut short: section %zu runs past its end",
			       elf->name, section->index);
	SJ_AUTO(contents_destroy) struct contents *contents = calloc(1, sizeof *contents);
	SJ_TRY_ALLOC(contents);
	contents->index = section->index;
	if (elf->image.at) {
		contents->stored = elf->image.at + offset;
	} else {
		SJ_TRY_ALLOC(contents->stored = contents->copy = sj_large_alloc(size));
		SJ_TRY(sj_read_at(elf->fd, elf->name, offset, contents->copy, size));
	}
	SJ_TRY_ALLOC(sj_set_add(&elf->contents, section->index, contents));
	elf->bytes_read += size;
	*out = SJ_TAKE(contents);
	return SYMJET_OK;
}

// `*contents` is NULL if the section has none.
static enum symjet_result find_contents(struct sj_elf *elf, const struct sj_section *section,
					struct contents **contents, struct sj_cursor *stored)
{
	*contents = NULL;
	*stored = sj_elf_cursor(elf, "", 0);
	if (!section->index || section->header.sh_type == SHT_NOBITS || !section->header.sh_size)
		return SYMJET_OK;
	*contents = sj_set_find(&elf->contents, section->index, has_index, &section->index);
	if (!*contents)
		SJ_TRY(read_contents(elf, section, contents));
	*stored = sj_elf_cursor(elf, (*contents)->stored, section->header.sh_size);
	return SYMJET_OK;
}

enum symjet_result sj_section_stored(struct sj_elf *elf, const struct sj_section *section,
				     struct sj_cursor *bytes)
{
	struct contents *contents;
	return find_contents(elf, section, &contents, bytes);
}

static bool is_packed_the_old_way(const struct sj_section *section)
{
	return !(section->header.sh_flags & SHF_COMPRESSED) &&
	       sj_starts_with(section->name, ".zdebug_");
}

bool sj_section_is_packed(const struct sj_section *section)
{
	return section->header.sh_flags & SHF_COMPRESSED || is_packed_the_old_way(section);
}

enum symjet_result sj_section_packed(const struct sj_elf *elf, const struct sj_section *section,
				     struct sj_cursor stored, struct sj_packed *packed)
{
	uint32_t method;
	if (is_packed_the_old_way(section)) {
		const char *magic = sj_take(&stored, 4);
		method = magic && !memcmp(magic, "ZLIB", 4) ? ELFCOMPRESS_ZLIB : 0;
		stored.swap = !SJ_HOST_IS_BIG;
		packed->size = sj_take_u64(&stored);
	} else {
		method = sj_take_u32(&stored);
		sj_take(&stored, sj_elf_is_64(elf) ? 4 : 0); // reserved
		packed->size = sj_take_word(elf, &stored);
		sj_take_word(elf, &stored); // alignment
	}
	if (stored.overrun || (method != ELFCOMPRESS_ZLIB && method != ELFCOMPRESS_ZSTD))
		return sj_fail(SYMJET_BAD_DATA, "%s: section %zu is compressed in an unknown way",
			       elf->name, section->index);
	packed->is_zstd = method == ELFCOMPRESS_ZSTD;
	packed->stream = stored;
	return SYMJET_OK;
}

enum symjet_result sj_section_inflate(const struct sj_elf *elf, const struct sj_section *section,
				      const struct sj_packed *packed, char **out)
{
	SJ_AUTO_FREE char *inflated = malloc(packed->size + 1);
	SJ_TRY_ALLOC(inflated);
	enum symjet_result result =
		sj_inflate_exactly(packed->is_zstd ? SJ_ZSTD : SJ_ZLIB, packed->stream.at,
				   sj_cursor_left(&packed->stream), inflated, packed->size);
	if (result != SYMJET_OK)
		return sj_fail(result, "%s: section %zu: %s", elf->name, section->index,
			       symjet_last_error());
	*out = SJ_TAKE(inflated);
	return SYMJET_OK;
}

static enum symjet_result inflate_contents(struct sj_elf *elf, const struct sj_section *section,
					   struct sj_cursor stored, struct contents *contents)
{
	struct sj_packed packed;
	SJ_TRY(sj_section_packed(elf, section, stored, &packed));
	if (packed.size > SJ_MAX_INFLATED - elf->bytes_inflated)
		return too_large(elf, section, SJ_MAX_INFLATED);
	elf->bytes_inflated += contents->inflated_size = packed.size;
	return sj_section_inflate(elf, section, &packed, &contents->inflated);
}

enum symjet_result sj_section_bytes(struct sj_elf *elf, const struct sj_section *section,
				    struct sj_cursor *bytes)
{
	struct contents *contents;
	SJ_TRY(find_contents(elf, section, &contents, bytes));
	if (!contents || !sj_section_is_packed(section))
		return SYMJET_OK;
	if (!contents->inflated)
		SJ_TRY(inflate_contents(elf, section, *bytes, contents));
	*bytes = sj_elf_cursor(elf, contents->inflated, contents->inflated_size);
	return SYMJET_OK;
}
