// The layout is: headers in the first page, the sections in order, and their headers.
#include "support/elf_writer.h"

#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "support/files.h"
#include "support/require.h"

enum {
	PAGE = 4096,
	MAX_SECTIONS = 32,
	// Without section headers, the tables are loaded at their offset plus this.
	TABLES_BIAS = 0x40000000,
};

struct writer {
	const struct elf_file *file;
	size_t word; // the size of an address
	struct blob body;
	Elf64_Shdr headers[MAX_SECTIONS];
	const char *names[MAX_SECTIONS];
	size_t count;
	const Elf64_Shdr *dynamic;
};

static struct blob empty_blob(const struct writer *writer)
{
	return (struct blob){.big_endian = writer->file->is_big_endian};
}

static Elf64_Shdr *add_section(struct writer *writer, const struct elf_section *section)
{
	REQUIRE(writer->count < MAX_SECTIONS);
	struct blob *body = &writer->body;
	bool is_loaded = section->flags & SHF_ALLOC, emptied = is_loaded && writer->file->is_debug;
	Elf64_Shdr header = {
		.sh_type = emptied         ? SHT_NOBITS
			   : section->type ? section->type
					   : SHT_PROGBITS,
		.sh_flags = section->flags,
		.sh_addr = section->addr,
		.sh_offset = body->size + (is_loaded ? (section->addr - body->size) % PAGE : 0),
		.sh_size = section->size,
		.sh_addralign = is_loaded ? 1 : 4,
	};
	if (section->offset)
		header.sh_offset = section->offset;
	if (header.sh_type != SHT_NOBITS && !section->is_hollow) {
		REQUIRE(header.sh_offset >= body->size);
		blob_append(body, NULL, header.sh_offset - body->size);
		blob_append(body, section->data, section->size);
	}
	writer->names[writer->count] = section->name;
	writer->headers[writer->count] = header;
	return &writer->headers[writer->count++];
}

// Frees `contents`.
static Elf64_Shdr *add_blob(struct writer *writer, const char *name, uint32_t type,
			    struct blob contents)
{
	blob_align(&writer->body, 8);
	Elf64_Shdr *header = add_section(writer, &(struct elf_section){.name = name,
								       .type = type,
								       .size = contents.size,
								       .data = contents.bytes});
	free(contents.bytes);
	return header;
}

static size_t section_of(const struct writer *writer, const struct elf_symbol *symbol)
{
	for (size_t i = 1; i < writer->count; i++)
		if (symbol->section ? !strcmp(symbol->section, writer->names[i])
				    : symbol->value - writer->headers[i].sh_addr <
					      writer->headers[i].sh_size)
			return i;
	REQUIRE(symbol->section && *symbol->section == '*');
	return strcmp(symbol->section, "*ABS*") ? SHN_UNDEF : SHN_ABS;
}

static void put_symbol(const struct writer *writer, const struct elf_symbol *symbol, size_t name,
		       struct blob *table)
{
	unsigned binding = symbol->is_local ? STB_LOCAL : symbol->is_weak ? STB_WEAK : STB_GLOBAL;
	blob_number(table, name, 4);
	if (writer->file->is_32_bit) {
		blob_number(table, symbol->value, 4);
		blob_number(table, symbol->size, 4);
	}
	blob_number(table, ELF64_ST_INFO(binding, symbol->type), 1);
	blob_number(table, STV_DEFAULT, 1);
	blob_number(table, section_of(writer, symbol), 2);
	if (!writer->file->is_32_bit) {
		blob_number(table, symbol->value, 8);
		blob_number(table, symbol->size, 8);
	}
}

// Frees `plain`. zlib's is stored rather than deflated, so that mutations reach the contents.
static struct blob compressed(const struct writer *writer, struct blob plain)
{
	struct blob out = empty_blob(writer);
	blob_number(&out, writer->file->compression, 4);
	blob_append(&out, NULL, writer->word - 4);
	blob_number(&out, plain.size, writer->word);
	blob_number(&out, writer->word, writer->word);
	size_t header = out.size;
	uLongf size = compressBound(plain.size) + ZSTD_compressBound(plain.size);
	blob_append(&out, NULL, size);
	if (writer->file->compression == ELFCOMPRESS_ZSTD)
		size = ZSTD_compress(out.bytes + header, size, plain.bytes, plain.size, 1);
	else
		REQUIRE(!compress2(out.bytes + header, &size, plain.bytes, plain.size, 0));
	out.size = header + size;
	free(plain.bytes);
	return out;
}

// An entry for each definition, with one name.
static struct blob version_definitions(const struct writer *writer, struct blob *strings)
{
	struct blob table = empty_blob(writer);
	for (const char *const *name = writer->file->defined_versions; name && *name; name++) {
		blob_append(&table, NULL, offsetof(Elf64_Verdef, vd_aux));
		blob_number(&table, sizeof(Elf64_Verdef), 4);
		blob_number(&table, name[1] ? sizeof(Elf64_Verdef) + sizeof(Elf64_Verdaux) : 0, 4);
		blob_number(&table, blob_string(strings, *name), 4);
		blob_number(&table, 0, 4);
	}
	return table;
}

// One entry, with a name for each need.
static struct blob version_needs(const struct writer *writer, struct blob *strings)
{
	struct blob table = empty_blob(writer);
	if (!writer->file->needed_versions)
		return table;
	blob_append(&table, NULL, offsetof(Elf64_Verneed, vn_aux));
	blob_number(&table, sizeof(Elf64_Verneed), 4);
	blob_number(&table, 0, 4);
	for (const char *const *name = writer->file->needed_versions; *name; name++) {
		blob_append(&table, NULL, offsetof(Elf64_Vernaux, vna_name));
		blob_number(&table, blob_string(strings, *name), 4);
		blob_number(&table, name[1] ? sizeof(Elf64_Vernaux) : 0, 4);
	}
	return table;
}

// Good for counting the symbols, not for finding them.
static struct blob hash_table(const struct writer *writer, size_t count)
{
	struct blob table = empty_blob(writer);
	if (writer->file->only_dynamic == DT_HASH) {
		size_t word = writer->file->machine == EM_S390 ? writer->word : 4;
		blob_number(&table, 1, word);
		blob_number(&table, count, word);
		blob_append(&table, NULL, (1 + count) * word);
		return table;
	}
	// Two buckets, of which the second is empty, and one word of filter.
	static const uint32_t header[] = {2, 1, 1, 0};
	for (size_t i = 0; i < sizeof header / sizeof *header; i++)
		blob_number(&table, header[i], 4);
	blob_number(&table, UINT64_MAX, writer->word);
	blob_number(&table, 1, 4);
	blob_number(&table, 0, 4);
	for (size_t i = 1; i < count; i++)
		blob_number(&table, i + 1 == count, 4);
	return table;
}

static void put_tag(const struct writer *writer, uint64_t tag, uint64_t value, struct blob *tags)
{
	blob_number(tags, tag, writer->word);
	blob_number(tags, value, writer->word);
}

// Frees `table`, and leaves it out if it is empty.
static void add_versions(struct writer *writer, bool needed, struct blob table, uint32_t strings,
			 struct blob *tags)
{
	if (!table.size)
		return;
	Elf64_Shdr *header = add_blob(writer, needed ? ".gnu.version_r" : ".gnu.version_d",
				      needed ? SHT_GNU_verneed : SHT_GNU_verdef, table);
	header->sh_link = strings;
	put_tag(writer, needed ? DT_VERNEED : DT_VERDEF, TABLES_BIAS + header->sh_offset, tags);
}

// Symbols keep the order given, although the format wants local ones first.
static struct blob symbol_table(const struct writer *writer, const struct elf_symbol *symbols,
				struct blob *strings)
{
	struct blob table = empty_blob(writer);
	blob_append(&table, NULL, writer->file->is_32_bit ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym));
	blob_string(strings, "");
	for (; symbols->name; symbols++)
		put_symbol(writer, symbols, blob_string(strings, symbols->name), &table);
	return table;
}

// Frees both blobs. The header of the strings follows the one returned.
static Elf64_Shdr *add_table(struct writer *writer, bool dynamic, struct blob table,
			     struct blob strings)
{
	Elf64_Shdr *header = add_blob(writer, dynamic ? ".dynsym" : ".symtab",
				      dynamic ? SHT_DYNSYM : SHT_SYMTAB, table);
	header->sh_link = (uint32_t)writer->count;
	header->sh_info = 1;
	header->sh_entsize = writer->file->is_32_bit ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
	add_blob(writer, dynamic ? ".dynstr" : ".strtab", SHT_STRTAB, strings);
	return header;
}

static void add_symbols(struct writer *writer)
{
	const struct elf_symbol *symbols = writer->file->symbols;
	struct blob strings = {0}, table = symbol_table(writer, symbols, &strings);
	if (writer->file->compression) {
		table = compressed(writer, table);
		strings = compressed(writer, strings);
	}
	Elf64_Shdr *header = add_table(writer, false, table, strings);
	header[0].sh_flags = header[1].sh_flags = writer->file->compression ? SHF_COMPRESSED : 0;
	for (; symbols->is_local; symbols++)
		header->sh_info++;
}

static void add_dynamic_symbols(struct writer *writer)
{
	struct blob strings = {0}, tags = empty_blob(writer);
	struct blob table = symbol_table(writer, writer->file->dynamic_symbols, &strings);
	struct blob definitions = version_definitions(writer, &strings);
	struct blob needs = version_needs(writer, &strings);
	const Elf64_Shdr *header = add_table(writer, true, table, strings);
	add_versions(writer, false, definitions, header->sh_link, &tags);
	add_versions(writer, true, needs, header->sh_link, &tags);
	if (!writer->file->only_dynamic) {
		free(tags.bytes);
		return;
	}
	const Elf64_Shdr *hash = add_blob(writer, ".hash", SHT_HASH,
					  hash_table(writer, header->sh_size / header->sh_entsize));
	put_tag(writer, writer->file->only_dynamic, TABLES_BIAS + hash->sh_offset, &tags);
	put_tag(writer, DT_SYMTAB, TABLES_BIAS + header[0].sh_offset, &tags);
	put_tag(writer, DT_STRTAB, TABLES_BIAS + header[1].sh_offset, &tags);
	put_tag(writer, DT_STRSZ, header[1].sh_size, &tags);
	put_tag(writer, DT_NULL, 0, &tags);
	writer->dynamic = add_blob(writer, ".dynamic", SHT_DYNAMIC, tags);
}

static void add_build_id(struct writer *writer, const char *hex)
{
	struct blob note = empty_blob(writer);
	blob_number(&note, sizeof "GNU", 4);
	blob_number(&note, strlen(hex) / 2, 4);
	blob_number(&note, NT_GNU_BUILD_ID, 4);
	blob_string(&note, "GNU");
	for (; hex[0] && hex[1]; hex += 2)
		blob_number(&note, strtoul((char[]){hex[0], hex[1], 0}, NULL, 16), 1);
	blob_align(&note, 4);
	add_blob(writer, ".note.gnu.build-id", SHT_NOTE, note);
}

static void add_debuglink(struct writer *writer)
{
	struct blob link = empty_blob(writer);
	blob_string(&link, writer->file->debuglink);
	blob_align(&link, 4);
	blob_number(&link, writer->file->debuglink_crc, 4);
	add_blob(writer, ".gnu_debuglink", SHT_PROGBITS, link);
}

// Returns the offset of the section headers.
static size_t finish_sections(struct writer *writer)
{
	struct blob names = {0}, *body = &writer->body;
	size_t offsets[MAX_SECTIONS + 1] = {0};
	for (size_t i = 0; i <= writer->count; i++)
		offsets[i] =
			blob_string(&names, i < writer->count ? writer->names[i] : ".shstrtab");
	add_blob(writer, ".shstrtab", SHT_STRTAB, names);
	blob_align(body, 8);
	size_t start = body->size;
	for (size_t i = 0; i < writer->count; i++) {
		const Elf64_Shdr *header = &writer->headers[i];
		blob_number(body, offsets[i], 4);
		blob_number(body, header->sh_type, 4);
		blob_number(body, header->sh_flags, writer->word);
		blob_number(body, header->sh_addr, writer->word);
		blob_number(body, header->sh_offset, writer->word);
		blob_number(body, header->sh_size, writer->word);
		blob_number(body, header->sh_link, 4);
		blob_number(body, header->sh_info, 4);
		blob_number(body, header->sh_addralign, writer->word);
		blob_number(body, header->sh_entsize, writer->word);
	}
	return start;
}

static void put_segment(const struct writer *writer, uint32_t type, struct elf_segment segment,
			struct blob *table)
{
	if (writer->file->is_debug)
		segment.offset = segment.file_size = 0;
	blob_number(table, type, 4);
	if (!writer->file->is_32_bit)
		blob_number(table, segment.flags, 4);
	blob_number(table, segment.offset, writer->word);
	blob_number(table, segment.addr, writer->word);
	blob_number(table, segment.addr, writer->word);
	blob_number(table, segment.file_size, writer->word);
	blob_number(table, segment.memory_size, writer->word);
	if (writer->file->is_32_bit)
		blob_number(table, segment.flags, 4);
	blob_number(table, PAGE, writer->word);
}

static struct blob segment_table(const struct writer *writer)
{
	const struct elf_file *file = writer->file;
	struct blob table = empty_blob(writer);
	for (const struct elf_segment *given = file->segments; given && given->flags; given++)
		put_segment(writer, PT_LOAD, *given, &table);
	for (size_t i = 1; i < writer->count && !file->segments && file->type != ET_REL; i++) {
		const Elf64_Shdr *header = &writer->headers[i];
		struct elf_segment segment = {
			.offset = header->sh_offset,
			.addr = header->sh_addr,
			.file_size = header->sh_type == SHT_NOBITS ? 0 : header->sh_size,
			.memory_size = header->sh_size,
			.flags = PF_R | (header->sh_flags & SHF_WRITE ? PF_W : 0) |
				 (header->sh_flags & SHF_EXECINSTR ? PF_X : 0),
		};
		if (header->sh_flags & SHF_ALLOC)
			put_segment(writer, PT_LOAD, segment, &table);
		if (header->sh_flags & SHF_ALLOC && header->sh_type == SHT_DYNAMIC)
			put_segment(writer, PT_DYNAMIC, segment, &table);
		if (header->sh_flags & SHF_ALLOC && header->sh_type == SHT_NOTE)
			put_segment(writer, PT_NOTE, segment, &table);
	}
	for (size_t i = 1; i < writer->count && writer->dynamic; i++) {
		const Elf64_Shdr *header = &writer->headers[i];
		uint64_t end = header->sh_type == SHT_DYNSYM
				       ? writer->dynamic->sh_offset + writer->dynamic->sh_size
				       : header->sh_offset + header->sh_size;
		struct elf_segment segment = {header->sh_offset, TABLES_BIAS + header->sh_offset,
					      end - header->sh_offset, end - header->sh_offset,
					      PF_R};
		uint32_t type = header->sh_type == SHT_DYNSYM    ? PT_LOAD
				: header->sh_type == SHT_DYNAMIC ? PT_DYNAMIC
				: header->sh_type == SHT_NOTE    ? PT_NOTE
								 : PT_NULL;
		if (type != PT_NULL)
			put_segment(writer, type, segment, &table);
	}
	return table;
}

static void fill_first_page(struct writer *writer, size_t section_headers)
{
	const struct elf_file *file = writer->file;
	size_t header_size = file->is_32_bit ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr),
	       segment_size = file->is_32_bit ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr);
	struct blob page = empty_blob(writer), segments = segment_table(writer);
	blob_append(&page, ELFMAG, SELFMAG);
	blob_number(&page, file->is_32_bit ? ELFCLASS32 : ELFCLASS64, 1);
	blob_number(&page, file->is_big_endian ? ELFDATA2MSB : ELFDATA2LSB, 1);
	blob_number(&page, EV_CURRENT, 1);
	blob_align(&page, EI_NIDENT);
	blob_number(&page, file->type ? file->type : ET_DYN, 2);
	blob_number(&page, file->machine ? file->machine : EM_X86_64, 2);
	blob_number(&page, EV_CURRENT, 4);
	blob_number(&page, 0, writer->word); // entry
	blob_number(&page, segments.size ? header_size : 0, writer->word);
	blob_number(&page, section_headers, writer->word);
	blob_number(&page, 0, 4); // flags
	blob_number(&page, header_size, 2);
	blob_number(&page, segment_size, 2);
	blob_number(&page, segments.size / segment_size, 2);
	blob_number(&page, file->is_32_bit ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr), 2);
	blob_number(&page, section_headers ? writer->count : 0, 2);
	blob_number(&page, section_headers ? writer->count - 1 : 0, 2);
	blob_append(&page, segments.bytes, segments.size);
	REQUIRE(page.size <= PAGE);
	memcpy(writer->body.bytes, page.bytes, page.size);
	free(page.bytes);
	free(segments.bytes);
}

struct blob elf_build(const struct elf_file *file)
{
	struct writer writer = {
		.file = file, .word = file->is_32_bit ? 4 : 8, .names = {""}, .count = 1};
	writer.body = empty_blob(&writer);
	blob_append(&writer.body, NULL, PAGE);
	const struct elf_section *section =
		file->sections ? file->sections : SECTIONS(CODE(".text", TEXT_ADDR, TEXT_SIZE));
	for (; section->name; section++)
		add_section(&writer, section);
	if (file->symbols)
		add_symbols(&writer);
	if (file->dynamic_symbols)
		add_dynamic_symbols(&writer);
	if (file->build_id)
		add_build_id(&writer, file->build_id);
	if (file->debuglink)
		add_debuglink(&writer);
	fill_first_page(&writer, file->only_dynamic ? 0 : finish_sections(&writer));
	return writer.body;
}

void elf_write(const char *path, const struct elf_file *file)
{
	struct blob image = elf_build(file);
	file_write(path, "w", image.bytes, image.size);
	free(image.bytes);
}
