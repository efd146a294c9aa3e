#include "io/go/module.h"

#include "base/arithmetic.h"

// The words of moduledata. A slice is a pointer, a length and a capacity.
enum {
	HEADER_WORD = 0,
	FUNCTIONS_LENGTH_WORD = 14,
	CODE_START_WORD = 20,
	CODE_END_WORD = 21,
	TEXT_WORD = 22,
	// What follows moves between releases. The slice of text sections is somewhere in it.
	FIRST_MOVING_WORD = 36,
	MODULE_WORDS = 56,
};

enum {
	MOST_HEADER_BYTES = 8 + 8 * 8,
	MOST_SEARCHED_SEGMENTS = 8,
	GO_BUILD_ID_NOTE = 4,
};

// Looks for Go's build-id note, which marks a Go program even if its section names are lost. Go's
// notes are aligned to 4 bytes.
static enum symjet_result has_go_note(struct sj_elf *elf, const GElf_Phdr *segment, bool *found)
{
	char bytes[512];
	size_t size = SJ_MIN(segment->p_filesz, sizeof bytes);
	SJ_TRY(sj_elf_read(elf, segment->p_offset, bytes, &size));
	for (struct sj_cursor notes = sj_elf_cursor(elf, bytes, size); !notes.overrun && !*found;) {
		uint64_t name_size = sj_take_u32(&notes), length = sj_take_u32(&notes),
			 type = sj_take_u32(&notes);
		const char *name = sj_take(&notes, sj_round_up(name_size, 4));
		*found = name && type == GO_BUILD_ID_NOTE && name_size && !memcmp(name, "Go", 3);
		sj_take(&notes, sj_round_up(length, 4));
	}
	return SYMJET_OK;
}

enum symjet_result sj_go_is_marked(struct sj_elf *elf, bool *is_marked)
{
	*is_marked = false;
	if (elf->is_debug || elf->header.type == ET_REL)
		return SYMJET_OK;
	for (size_t i = 1; i < elf->section_count && !*is_marked; i++) {
		struct sj_section section;
		SJ_TRY(sj_section_at(elf, i, &section));
		*is_marked = !strcmp(section.name, ".go.buildinfo") ||
			     !strcmp(section.name, ".noptrdata");
	}
	bool found = true;
	for (size_t i = 0; found && !*is_marked; i++) {
		GElf_Phdr segment;
		SJ_TRY(sj_segment_at(elf, i, &segment, &found));
		if (found && segment.p_type == PT_NOTE)
			SJ_TRY(has_go_note(elf, &segment, is_marked));
	}
	return SYMJET_OK;
}

struct search {
	const struct sj_go_memory *memory;
	size_t word_size;
	struct sj_go_module *module;
	uint64_t words[MODULE_WORDS]; // of the candidate
	bool found;
};

// Whether the candidate begins with slices that follow each other, just after a header.
static bool take_slices(struct search *search, struct sj_cursor data)
{
	const struct sj_elf *elf = search->memory->elf;
	uint64_t header = sj_take_word(elf, &data), last = header;
	for (size_t part = 0; part < SJ_GO_PARTS; part++) {
		uint64_t start = sj_take_word(elf, &data), length = sj_take_word(elf, &data);
		if (start <= last || !length || length != sj_take_word(elf, &data))
			return false;
		search->module->bounds[part] = last = start;
	}
	return true;
}

static bool take_layout(struct sj_cursor *header, enum sj_go_layout *layout)
{
	static const uint32_t magics[] = {
		[SJ_GO_1_16] = 0xfffffffa, [SJ_GO_1_18] = 0xfffffff0, [SJ_GO_1_20] = 0xfffffff1};
	uint32_t magic = sj_take_u32(header);
	for (*layout = 0; *layout < SJ_COUNT(magics); ++*layout)
		if (magic == magics[*layout])
			return true;
	return false;
}

// The header must agree with the slices. That rules out the record of another Go program,
// which this one may carry as data.
static enum symjet_result check_header(struct search *search)
{
	const struct sj_elf *elf = search->memory->elf;
	struct sj_go_module *module = search->module;
	uint64_t addr = search->words[HEADER_WORD];
	SJ_AUTO_FREE sj_bytes bytes = {0};
	SJ_TRY(sj_go_memory_stored(search->memory, addr, MOST_HEADER_BYTES, &bytes));
	struct sj_cursor header = sj_elf_cursor(elf, bytes.at, bytes.count);
	if (!take_layout(&header, &module->layout) || sj_take_u16(&header))
		return SYMJET_OK;
	module->quantum = sj_take_u8(&header);
	if (!module->quantum || sj_take_u8(&header) != search->word_size)
		return SYMJET_OK;
	module->function_count = sj_take_word(elf, &header);
	// The number of files, and from Go 1.18 the start of the code.
	sj_take(&header, search->word_size * (module->layout == SJ_GO_1_16 ? 1 : 2));
	for (size_t part = 0; part < SJ_GO_PARTS; part++)
		if (addr + sj_take_word(elf, &header) != module->bounds[part])
			return SYMJET_OK;
	search->found = true;
	return SYMJET_OK;
}

static enum symjet_result search_in(struct search *search, uint64_t addr, uint64_t size)
{
	const struct sj_elf *elf = search->memory->elf;
	if (search->found || !size)
		return SYMJET_OK;
	SJ_AUTO_FREE sj_bytes bytes = {0};
	SJ_TRY(sj_go_memory_read(search->memory, addr, size, &bytes));
	struct sj_cursor data = sj_elf_cursor(elf, bytes.at, bytes.count);
	sj_take(&data, sj_padding(addr, search->word_size));
	for (; sj_cursor_left(&data) && !search->found; sj_take(&data, search->word_size)) {
		if (!take_slices(search, data))
			continue;
		struct sj_cursor record = data;
		for (size_t i = 0; i < MODULE_WORDS; i++)
			search->words[i] = sj_take_word(elf, &record);
		SJ_TRY(check_header(search));
	}
	return SYMJET_OK;
}

static enum symjet_result search_all(struct search *search)
{
	static const char *const homes[] = {".go.module", ".noptrdata"}; // from and before Go 1.26
	for (size_t i = 0; i < SJ_COUNT(homes); i++) {
		struct sj_section section;
		SJ_TRY(sj_section_named(search->memory->elf, homes[i], &section));
		SJ_TRY(search_in(search, section.header.sh_addr, section.header.sh_size));
	}
	size_t searched = 0;
	SJ_EACH (load, &search->memory->loads)
		if (load->p_flags & PF_W && searched++ < MOST_SEARCHED_SEGMENTS)
			SJ_TRY(search_in(search, load->p_vaddr, load->p_filesz));
	return SYMJET_OK;
}

// Leaves the list empty unless the slice at `word` is that of the text sections.
static enum symjet_result try_texts(struct search *search, size_t word)
{
	const struct sj_elf *elf = search->memory->elf;
	struct sj_go_module *module = search->module;
	uint64_t count = search->words[word + 1];
	if (!count || count > SJ_MAX_GO_TEXTS || count != search->words[word + 2])
		return SYMJET_OK;
	SJ_AUTO_FREE sj_bytes bytes = {0};
	SJ_TRY(sj_go_memory_read(search->memory, search->words[word], count * 3 * search->word_size,
				 &bytes));
	struct sj_cursor entries = sj_elf_cursor(elf, bytes.at, bytes.count);
	SJ_TRY_ALLOC(sj_vec_reserve(&module->texts, count));
	for (struct sj_go_text *text = module->texts.at; text < module->texts.at + count; text++) {
		text->offset = sj_take_word(elf, &entries);
		sj_take_word(elf, &entries); // where it ends
		text->addr = sj_take_word(elf, &entries);
		bool is_right = text == module->texts.at
					? !text->offset && text->addr == search->words[TEXT_WORD]
					: text->offset > text[-1].offset;
		if (!is_right || entries.overrun)
			return SYMJET_OK;
	}
	module->texts.count = count;
	return SYMJET_OK;
}

// The base of functions' data comes just before the text sections. Go 1.26 puts one word between
// them, and is known by no longer giving the start of the code in the header.
static enum symjet_result read_moving_words(struct search *search)
{
	struct sj_go_module *module = search->module;
	SJ_AUTO_FREE sj_bytes bytes = {0};
	SJ_TRY(sj_go_memory_read(search->memory,
				 search->words[HEADER_WORD] + 8 + 2 * search->word_size,
				 search->word_size, &bytes));
	struct sj_cursor start = sj_elf_cursor(search->memory->elf, bytes.at, bytes.count);
	size_t distance = sj_take_word(search->memory->elf, &start) ? 1 : 2;
	for (size_t word = FIRST_MOVING_WORD; word + 2 < MODULE_WORDS; word++) {
		SJ_TRY(try_texts(search, word));
		if (module->texts.count) {
			module->data_base = search->words[word - distance];
			return SYMJET_OK;
		}
	}
	return sj_fail(SYMJET_BAD_DATA, "they list no text section");
}

enum symjet_result sj_go_module_find(const struct sj_go_memory *memory, struct sj_go_module *module)
{
	struct search search = {
		.memory = memory, .word_size = sj_elf_is_64(memory->elf) ? 8 : 4, .module = module};
	SJ_TRY(search_all(&search));
	if (!search.found)
		return sj_fail(SYMJET_BAD_DATA, "none were found of Go 1.16 or later");
	if (__builtin_add_overflow(module->bounds[SJ_GO_FUNCTIONS],
				   search.words[FUNCTIONS_LENGTH_WORD],
				   &module->bounds[SJ_GO_PARTS]))
		return sj_fail(SYMJET_BAD_DATA, "they wrap around");
	module->code_start = search.words[CODE_START_WORD];
	module->code_end = search.words[CODE_END_WORD];
	return module->layout == SJ_GO_1_16 ? SYMJET_OK : read_moving_words(&search);
}
