#include "io/elf/dynamic.h"

#include "io/elf/symtab.h"

enum {
	// Far beyond real files. PT_DYNAMIC does not say how long the version tables are.
	MOST_DYNAMIC_BYTES = 1 << 20,
	MOST_VERSION_BYTES = 1 << 20,
	LONGEST_HASH_CHAIN = 1 << 16,
};

// Addresses, but for `string_bytes`; 0 if absent.
struct tags {
	uint64_t symbols, strings, string_bytes, hash, gnu_hash, definitions, needs;
};

// Bytes of the file.
struct extent {
	uint64_t offset, size;
};

struct image {
	struct sj_elf *elf;
	SJ_VEC(GElf_Phdr) loads;
	struct extent dynamic;
	sj_bytes buffer;
};

static void image_deinit(struct image *image)
{
	free(image->loads.at);
	free(image->buffer.at);
}

// From an address to the end of its segment. Empty if no segment loads it from the file.
static struct extent extent_at(const struct image *image, uint64_t addr)
{
	SJ_EACH (load, &image->loads) {
		uint64_t into = addr - load->p_vaddr,
			 size = SJ_MIN(load->p_filesz,
				       sj_elf_bytes_from(image->elf, load->p_offset));
		if (addr && into < size)
			return (struct extent){load->p_offset + into, size - into};
	}
	return (struct extent){0};
}

// Reads at most `most` bytes, which last until the next call.
static enum symjet_result read_extent(struct image *image, struct extent extent, size_t most,
				      struct sj_cursor *bytes)
{
	size_t size = SJ_MIN(extent.size, most);
	SJ_TRY_ALLOC(sj_vec_reserve(&image->buffer, size));
	SJ_TRY(sj_elf_read(image->elf, extent.offset, image->buffer.at, &size));
	*bytes = sj_elf_cursor(image->elf, image->buffer.at, size);
	return SYMJET_OK;
}

static enum symjet_result read_segments(struct image *image)
{
	for (size_t i = 0;; i++) {
		GElf_Phdr segment;
		bool found = false;
		SJ_TRY(sj_segment_at(image->elf, i, &segment, &found));
		if (!found)
			return SYMJET_OK;
		if (segment.p_type == PT_DYNAMIC)
			image->dynamic = (struct extent){segment.p_offset, segment.p_filesz};
		SJ_TRY_ALLOC(segment.p_type != PT_LOAD || sj_vec_push(&image->loads, segment));
	}
}

static uint64_t *field_for(struct tags *tags, uint64_t tag)
{
	switch (tag) {
	case DT_SYMTAB:
		return &tags->symbols;
	case DT_STRTAB:
		return &tags->strings;
	case DT_STRSZ:
		return &tags->string_bytes;
	case DT_HASH:
		return &tags->hash;
	case DT_GNU_HASH:
		return &tags->gnu_hash;
	case DT_VERDEF:
		return &tags->definitions;
	case DT_VERNEED:
		return &tags->needs;
	default:
		return NULL;
	}
}

static enum symjet_result read_tags(struct image *image, struct tags *tags)
{
	struct sj_cursor entries;
	SJ_TRY(read_extent(image, image->dynamic, MOST_DYNAMIC_BYTES, &entries));
	for (uint64_t tag; (tag = sj_take_word(image->elf, &entries)) != DT_NULL;) {
		uint64_t value = sj_take_word(image->elf, &entries), *field = field_for(tags, tag);
		if (field)
			*field = value;
	}
	return SYMJET_OK;
}

// Counts the symbols by DT_HASH, whose second word is the count. Words have 32 bits, except on
// Alpha and s390x.
static enum symjet_result count_by_hash(struct image *image, uint64_t addr, uint64_t *count)
{
	const struct sj_elf *elf = image->elf;
	bool is_wide = sj_elf_is_64(elf) &&
		       (elf->header.machine == EM_S390 || elf->header.machine == EM_ALPHA);
	struct sj_cursor header;
	SJ_TRY(read_extent(image, extent_at(image, addr), 16, &header));
	sj_take(&header, is_wide ? 8 : 4);
	*count = is_wide ? sj_take_u64(&header) : sj_take_u32(&header);
	return SYMJET_OK;
}

// A header and a Bloom filter are followed by buckets, each the number of its first
// symbol, and then by a word for each hashed symbol, which is odd for a bucket's last.
static enum symjet_result count_by_gnu_hash(struct image *image, uint64_t addr, uint64_t *count)
{
	struct sj_cursor words;
	SJ_TRY(read_extent(image, extent_at(image, addr), 16, &words));
	uint64_t bucket_count = sj_take_u32(&words), first_hashed = sj_take_u32(&words),
		 filter_words = sj_take_u32(&words),
		 buckets = addr + 16 + filter_words * (sj_elf_is_64(image->elf) ? 8 : 4), last = 0;
	if (bucket_count > SJ_MAX_SYMBOLS)
		return SYMJET_OK;
	SJ_TRY(read_extent(image, extent_at(image, buckets), 4 * bucket_count, &words));
	while (sj_cursor_left(&words)) {
		uint64_t first = sj_take_u32(&words);
		last = SJ_MAX(last, first);
	}
	if (!last || last < first_hashed) // nothing is exported
		return SYMJET_OK;
	uint64_t chain = buckets + 4 * (bucket_count + last - first_hashed);
	SJ_TRY(read_extent(image, extent_at(image, chain), (size_t)4 * LONGEST_HASH_CHAIN, &words));
	for (; sj_cursor_left(&words) && !*count; last++)
		if (sj_take_u32(&words) & 1)
			*count = last + 1;
	return SYMJET_OK;
}

static bool add(struct sj_elf *elf, const char *name, GElf_Shdr header)
{
	struct sj_section section = {elf->stand_ins.count, name, header};
	return sj_vec_push(&elf->stand_ins, section);
}

static bool add_table(struct sj_elf *elf, const char *name, uint32_t type, struct extent extent,
		      uint64_t most, size_t strings)
{
	return add(elf, name,
		   (GElf_Shdr){.sh_type = type,
			       .sh_offset = extent.offset,
			       .sh_size = SJ_MIN(extent.size, most),
			       .sh_link = (uint32_t)strings});
}

static enum symjet_result add_tables(struct image *image)
{
	struct sj_elf *elf = image->elf;
	struct tags tags = {0};
	uint64_t count = 0;
	SJ_TRY(read_tags(image, &tags));
	SJ_TRY(count_by_hash(image, tags.hash, &count));
	if (!count)
		SJ_TRY(count_by_gnu_hash(image, tags.gnu_hash, &count));
	struct extent symbols = extent_at(image, tags.symbols),
		      strings = extent_at(image, tags.strings);
	size_t link = elf->stand_ins.count, entry_size = sj_symtab_entry_size(elf);
	if (count > symbols.size / entry_size || tags.string_bytes > strings.size)
		return SYMJET_OK;
	SJ_TRY_ALLOC(add_table(elf, ".dynstr", SHT_STRTAB, strings, tags.string_bytes, 0) &&
		     add_table(elf, ".dynsym", SHT_DYNSYM, symbols, count * entry_size, link) &&
		     add_table(elf, ".gnu.version_d", SHT_GNU_verdef,
			       extent_at(image, tags.definitions), MOST_VERSION_BYTES, link) &&
		     add_table(elf, ".gnu.version_r", SHT_GNU_verneed, extent_at(image, tags.needs),
			       MOST_VERSION_BYTES, link));
	return SYMJET_OK;
}

static bool add_load(struct sj_elf *elf, const GElf_Phdr *load)
{
	GElf_Shdr header = {.sh_type = SHT_NOBITS,
			    .sh_flags = SHF_ALLOC | (load->p_flags & PF_X ? SHF_EXECINSTR : 0),
			    .sh_addr = load->p_vaddr,
			    .sh_size = load->p_memsz};
	// ppc64 keeps its function descriptors somewhere among the writable data.
	GElf_Shdr descriptors = {.sh_type = SHT_PROGBITS,
				 .sh_flags = SHF_ALLOC,
				 .sh_addr = load->p_vaddr,
				 .sh_offset = load->p_offset,
				 .sh_size = load->p_filesz};
	if (elf->header.machine == EM_PPC64 && (load->p_flags & (PF_W | PF_X)) == PF_W &&
	    !add(elf, ".opd", descriptors))
		return false;
	return add(elf, load->p_flags & PF_X ? ".text" : ".data", header);
}

enum symjet_result sj_elf_add_stand_ins(struct sj_elf *elf)
{
	SJ_AUTO(image_deinit) struct image image = {.elf = elf};
	SJ_TRY(read_segments(&image));
	SJ_TRY_ALLOC(add(elf, "", (GElf_Shdr){0}));
	SJ_EACH (load, &image.loads)
		SJ_TRY_ALLOC(add_load(elf, load));
	SJ_TRY(add_tables(&image));
	elf->section_count = elf->stand_ins.count;
	return SYMJET_OK;
}
