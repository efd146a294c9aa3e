// Opening a file, and what its headers say.
#include "io/elf/elf.h"

#include <pthread.h>

#include "base/arithmetic.h"
#include "io/elf/dynamic.h"
#include "io/elf/symtab.h"
#include "io/file.h"
#include "io/inflate.h"
#include "io/stored/head.h"

void sj_elf_close(struct sj_elf **elf)
{
	struct sj_elf *closing = SJ_TAKE(*elf);
	if (!closing)
		return;
	sj_elf_close(&closing->embedded);
	elf_end(closing->handle);
	sj_stored_release(&closing->stored);
	free(closing->stored_names.at);
	sj_close_at(&closing->fd);
	sj_sections_release(closing);
	free(closing->stand_ins.at);
	sj_large_free(closing->go.symbols.at);
	sj_arena_deinit(&closing->names);
	free(closing->image.at);
	free(closing->name);
	free(closing);
}

bool sj_notes_build_id(const void *notes, size_t size, size_t align, bool swap,
		       struct symjet_build_id *id)
{
	struct sj_cursor cursor = sj_cursor_of(notes, size, swap);
	size_t unit = align == 8 ? 8 : 4;
	while (!cursor.overrun) {
		uint32_t name_size = sj_take_u32(&cursor), length = sj_take_u32(&cursor),
			 type = sj_take_u32(&cursor);
		const char *name = sj_take(&cursor, name_size);
		sj_take(&cursor, sj_padding((size_t)(cursor.at - (const char *)notes), unit));
		const char *bytes = sj_take(&cursor, length);
		if (name && bytes && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name, "GNU", 4) && length) {
			*id = (struct symjet_build_id){.length =
							       SJ_MIN(length, SYMJET_BUILD_ID_MAX)};
			memcpy(id->bytes, bytes, id->length);
			return true;
		}
		sj_take(&cursor, sj_padding((size_t)(cursor.at - (const char *)notes), unit));
	}
	return false;
}

// Reads notes straight from the file, until one of them is the build-id.
static enum symjet_result read_notes(struct sj_elf *elf, uint64_t offset, uint64_t size,
				     size_t align)
{
	if (elf->header.build_id.length)
		return SYMJET_OK;
	char notes[4096];
	size_t count = SJ_MIN(size, sizeof notes);
	SJ_TRY(sj_elf_read(elf, offset, notes, &count));
	sj_notes_build_id(notes, count, align,
			  (elf->header.byte_order == ELFDATA2MSB) != SJ_HOST_IS_BIG,
			  &elf->header.build_id);
	return SYMJET_OK;
}

static enum symjet_result read_section_names(struct sj_elf *elf)
{
	size_t index;
	struct sj_section names;
	struct sj_cursor bytes;
	errno = 0;
	if (elf_getshdrstrndx(elf->handle, &index))
		return sj_elf_failure(elf);
	SJ_TRY(sj_section_at(elf, index, &names));
	SJ_TRY(sj_section_bytes(elf, &names, &bytes));
	const char *last = memrchr(bytes.at, '\0', sj_cursor_left(&bytes));
	elf->section_names = bytes.at;
	elf->section_names_size = last ? (size_t)(last - elf->section_names) : 0;
	return SYMJET_OK;
}

// Whether the section is named .NAME or .zNAME, and has contents.
static bool is_debug_section(const struct sj_section *section, const char *name)
{
	const char *own = section->name;
	return section->header.sh_type != SHT_NOBITS && section->header.sh_size && *own == '.' &&
	       !strcmp(own + (own[1] == 'z' ? 2 : 1), name);
}

static enum symjet_result read_sections(struct sj_elf *elf)
{
	SJ_TRY(read_section_names(elf));
	bool has_code = false, lacks_code = false, has_dynsym = false;
	struct sj_section symtab = {0};
	for (size_t i = 1; i < elf->section_count; i++) {
		struct sj_section section;
		SJ_TRY(sj_section_at(elf, i, &section));
		const GElf_Shdr *header = &section.header;
		has_dynsym |= header->sh_type == SHT_DYNSYM;
		if (header->sh_type == SHT_SYMTAB && !symtab.index)
			symtab = section;
		if (header->sh_flags & SHF_EXECINSTR)
			*(header->sh_type == SHT_NOBITS ? &lacks_code : &has_code) = true;
		elf->has_dwarf |= is_debug_section(&section, "debug_line");
		elf->has_debug_frame |= is_debug_section(&section, "debug_frame");
		if (header->sh_type == SHT_NOTE)
			SJ_TRY(read_notes(elf, header->sh_offset, header->sh_size,
					  header->sh_addralign));
	}
	elf->is_debug = lacks_code && !has_code;
	// `strip -x` leaves the names of source files, but no local symbols. A static program of
	// one source file may never have had a local symbol, so there it takes two names to show
	// stripping.
	size_t bare_files = 0;
	if (!elf->is_debug)
		SJ_TRY(sj_symtab_count_bare_files(elf, &symtab, &bare_files));
	elf->has_symtab = symtab.index && bare_files < (has_dynsym ? 1 : 2);
	return SYMJET_OK;
}

static uint64_t word_at(const char *bytes, bool is_64, bool swap)
{
	struct sj_cursor word = sj_cursor_of(bytes, sizeof(uint64_t), swap);
	return is_64 ? sj_take_u64(&word) : sj_take_u32(&word);
}

// libelf fills in some 200 bytes for each section as it opens a file, so the count is checked
// first. A count too large for the ELF header is stored as the size of section 0.
static enum symjet_result check_section_count(const struct sj_elf *elf)
{
#define PLACE(type, field) (is_64 ? offsetof(Elf64_##type, field) : offsetof(Elf32_##type, field))
	char header[sizeof(Elf64_Ehdr)] = {0}, first[sizeof(Elf64_Shdr)] = {0};
	SJ_TRY(sj_elf_read(elf, 0, header, &(size_t){sizeof header}));
	bool is_64 = header[EI_CLASS] == ELFCLASS64,
	     swap = (header[EI_DATA] == ELFDATA2MSB) != SJ_HOST_IS_BIG;
	uint64_t table = word_at(header + PLACE(Ehdr, e_shoff), is_64, swap);
	if (!table || memcmp(header + PLACE(Ehdr, e_shnum), "\0", 2) != 0)
		return SYMJET_OK;
	SJ_TRY(sj_elf_read(elf, table, first, &(size_t){sizeof first}));
	return word_at(first + PLACE(Shdr, sh_size), is_64, swap) > SJ_MAX_SECTIONS
		       ? sj_fail(SYMJET_TOO_LARGE, "%s: more than %zu sections", elf->name,
				 SJ_MAX_SECTIONS)
		       : SYMJET_OK;
#undef PLACE
}

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static enum symjet_result read_headers(struct sj_elf *elf)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, start_libelf);
	if (elf->image.at &&
	    (elf->image.count < SELFMAG || memcmp(elf->image.at, ELFMAG, SELFMAG) != 0))
		return sj_fail(SYMJET_BAD_DATA, "%s: not an ELF file", elf->name);
	SJ_TRY(check_section_count(elf));
	errno = 0;
	elf->handle = elf->image.at ? elf_memory(elf->image.at, elf->image.count)
				    : elf_begin(elf->fd, ELF_C_READ, NULL);
	GElf_Ehdr header;
	if (!elf->handle || !gelf_getehdr(elf->handle, &header) ||
	    elf_getshdrnum(elf->handle, &elf->section_count))
		return sj_elf_failure(elf);
	elf->header = (struct sj_elf_header){
		.elf_class = header.e_ident[EI_CLASS],
		.byte_order = header.e_ident[EI_DATA],
		.machine = header.e_machine,
		.type = header.e_type,
	};
	if (elf->section_count > 1)
		return read_sections(elf);
	if (!elf->section_count && header.e_shoff)
		return sj_fail(SYMJET_BAD_DATA, "%s: cut short: its section headers are missing",
			       elf->name);
	bool found = true;
	for (size_t i = 0; found; i++) {
		GElf_Phdr segment;
		SJ_TRY(sj_segment_at(elf, i, &segment, &found));
		if (found && segment.p_type == PT_NOTE)
			SJ_TRY(read_notes(elf, segment.p_offset, segment.p_filesz,
					  segment.p_align));
	}
	return sj_elf_add_stand_ins(elf);
}

static enum symjet_result read_compressed(struct sj_elf *elf)
{
	if (elf->file_size > SJ_MAX_INFLATED)
		return sj_fail(SYMJET_TOO_LARGE, "%s: compressed, and larger than %zu MiB",
			       elf->name, SJ_MAX_INFLATED / SJ_MIB);
	SJ_AUTO_FREE char *packed = malloc(elf->file_size);
	SJ_TRY_ALLOC(packed);
	SJ_TRY(sj_read_at(elf->fd, elf->name, 0, packed, elf->file_size));
	enum symjet_result result = sj_inflate(packed, elf->file_size, &elf->image);
	return result ? sj_fail(result, "%s: %s", elf->name, symjet_last_error()) : SYMJET_OK;
}

static enum symjet_result read_index(struct sj_elf *elf)
{
	SJ_TRY(sj_stored_read(elf->fd, elf->name, elf->file_size, &elf->stored));
	const struct sj_stored_head *head = &elf->stored->head;
	elf->header = head->header;
	elf->has_symtab = head->flags & SJ_STORED_ALL_SYMBOLS;
	elf->is_debug = head->flags & SJ_STORED_NO_CODE;
	elf->has_dwarf =
		head->flags & SJ_STORED_ALL_LINES && head->line_source == SYMJET_LINES_DWARF;
	return SYMJET_OK;
}

static enum symjet_result read_file(struct sj_elf *elf)
{
	struct stat status;
	if (fstat(elf->fd, &status))
		return sj_fail_errno(errno, elf->name);
	if (!S_ISREG(status.st_mode))
		return sj_fail(SYMJET_BAD_DATA, "%s: not a regular file", elf->name);
	elf->file_size = (uint64_t)status.st_size;
	elf->stamp = sj_file_stamp(&status);
	char magic[SJ_COMPRESSION_MAGIC] = {0};
	SJ_TRY(sj_read_at(elf->fd, elf->name, 0, magic, SJ_MIN(sizeof magic, elf->file_size)));
	if (!memcmp(magic, SJ_STORED_MAGIC, sizeof magic))
		return read_index(elf);
	if (sj_is_compressed(magic))
		return read_compressed(elf);
	return memcmp(magic, ELFMAG, SELFMAG)
		       ? sj_fail(SYMJET_BAD_DATA, "%s: not an ELF file", elf->name)
		       : SYMJET_OK;
}

static enum symjet_result create(const char *name, int fd, sj_bytes image, struct sj_elf **out)
{
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = calloc(1, sizeof *elf);
	if (!elf) {
		sj_close_at(&fd);
		free(image.at);
		return sj_no_memory();
	}
	elf->fd = fd;
	elf->image = image;
	SJ_TRY_ALLOC(elf->name = strdup(name));
	if (fd >= 0)
		SJ_TRY(read_file(elf));
	if (!elf->stored)
		SJ_TRY(read_headers(elf));
	*out = SJ_TAKE(elf);
	return SYMJET_OK;
}

enum symjet_result sj_elf_from_fd(const char *name, int fd, struct sj_elf **elf)
{
	return create(name, fd, (sj_bytes){0}, elf);
}

enum symjet_result sj_elf_from_image(const char *name, sj_bytes *image, struct sj_elf **elf)
{
	sj_bytes taken = *image;
	*image = (sj_bytes){0};
	return create(name, -1, taken, elf);
}

enum symjet_result sj_elf_open(const char *root, const char *path, struct sj_elf **elf)
{
	int fd;
	struct stat status;
	char whole[SJ_PATH_MAX];
	SJ_TRY(sj_open_regular(root, path, &fd, &status));
	return sj_elf_from_fd(sj_path(whole, "%s%s", root ? root : "", path), fd, elf);
}

static enum symjet_result section_as_segment(struct sj_elf *elf, const char *name,
					     sj_segments *segments)
{
	struct sj_section section;
	SJ_TRY(sj_section_named(elf, name, &section));
	const GElf_Shdr *header = &section.header;
	struct symjet_segment segment = {
		.file_offset = header->sh_offset,
		.file_size = header->sh_type == SHT_NOBITS ? 0 : header->sh_size,
		.memory_size = header->sh_size,
		.flags = PF_R | (header->sh_flags & SHF_EXECINSTR ? PF_X : 0) |
			 (header->sh_flags & SHF_WRITE ? PF_W : 0),
	};
	SJ_TRY_ALLOC(!section.index || sj_vec_push(segments, segment));
	return SYMJET_OK;
}

enum symjet_result sj_elf_segments(struct sj_elf *elf, const char *section, sj_segments *segments,
				   bool *has_offsets)
{
	if (elf->stored) {
		*has_offsets = elf->stored->head.flags & SJ_STORED_OFFSETS;
		SJ_EACH (segment, &elf->stored->head.segments)
			SJ_TRY_ALLOC(sj_vec_push(segments, *segment));
		return SYMJET_OK;
	}
	*has_offsets = !elf->is_debug;
	if (elf->header.type == ET_REL)
		return section_as_segment(elf, section, segments);
	// eu-strip leaves a debug file's program headers alone. objcopy moves them
	// and shrinks them to what is left, which shows in the read-only ones.
	bool shrunk = false, has_code = false;
	for (size_t i = 0;; i++) {
		GElf_Phdr at;
		bool found = false;
		SJ_TRY(sj_segment_at(elf, i, &at, &found));
		if (!found)
			break;
		if (at.p_type != PT_LOAD || !at.p_memsz)
			continue;
		if (at.p_offset + at.p_filesz < at.p_offset ||
		    sj_range_wraps(at.p_vaddr, at.p_memsz))
			return sj_fail(SYMJET_BAD_DATA, "%s: segment %zu wraps around", elf->name,
				       i);
		shrunk |= !at.p_filesz ||
			  (at.p_filesz != at.p_memsz && (at.p_flags & (PF_W | PF_X)) != PF_W);
		has_code |= at.p_flags & PF_X;
		SJ_TRY_ALLOC(sj_vec_push(
			segments,
			(struct symjet_segment){at.p_offset, SJ_MIN(at.p_filesz, at.p_memsz),
						at.p_vaddr, at.p_memsz, at.p_flags, 0}));
	}
	*has_offsets |= has_code && !shrunk;
	return SYMJET_OK;
}

enum symjet_result sj_elf_debuglink(struct sj_elf *elf, const char **name, uint32_t *crc)
{
	struct sj_section section;
	struct sj_cursor bytes;
	SJ_TRY(sj_section_named(elf, ".gnu_debuglink", &section));
	SJ_TRY(sj_section_bytes(elf, &section, &bytes));
	const char *link = sj_take_string(&bytes);
	sj_take(&bytes, sj_padding(strlen(link) + 1, 4));
	*crc = sj_take_u32(&bytes);
	*name = *link && !bytes.overrun ? link : NULL;
	return SYMJET_OK;
}
