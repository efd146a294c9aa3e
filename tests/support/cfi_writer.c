#include "support/cfi_writer.h"

#include <stdlib.h>
#include <string.h>

enum {
	SECTION_ADDR = TEXT_ADDR + 0x1400,
	FROM_ITSELF = 0x10,
};

static size_t word_of(const struct cfi_file *file)
{
	return file->elf.is_32_bit ? 4 : 8;
}

static uint8_t encoding_of(const struct cfi_file *file)
{
	return file->is_debug_frame ? 0 : file->encoding ? file->encoding : 0x1b;
}

static size_t length_size(const struct cfi_file *file)
{
	return file->has_long_lengths ? 12 : 4;
}

static size_t id_size(const struct cfi_file *file)
{
	return file->has_long_lengths && file->is_debug_frame ? 8 : 4;
}

static void put_record(struct blob *section, const struct cfi_file *file, struct blob body)
{
	if (file->has_long_lengths)
		blob_number(section, UINT32_MAX, 4);
	blob_number(section, body.size, file->has_long_lengths ? 8 : 4);
	blob_append(section, body.bytes, body.size);
	free(body.bytes);
}

static void put_cie(struct blob *section, const struct cfi_file *file)
{
	static const struct cfi_bytes x86_64 = CFI("\x10\x0c\x07\x08\x90\x01"),
				      i386 = CFI("\x08\x0c\x04\x04\x88\x01"),
				      aarch64 = CFI("\x1e\x0c\x1f\x00");
	uint16_t machine = file->elf.machine;
	struct cfi_bytes start = machine == EM_386       ? i386
				 : machine == EM_AARCH64 ? aarch64
							 : x86_64;
	struct blob body = {.big_endian = section->big_endian};
	blob_number(&body, file->is_debug_frame ? UINT64_MAX : 0, id_size(file));
	blob_number(&body, file->version ? file->version : 1, 1);
	blob_string(&body, file->is_debug_frame ? "" : file->is_signal ? "zPLRS" : "zPLR");
	if (file->version == 4)
		blob_append(&body, (uint8_t[]){(uint8_t)word_of(file), 0}, 2);
	blob_append(&body, (uint8_t[]){1, (uint8_t)(0x80 - word_of(file)), (uint8_t)*start.at}, 3);
	if (!file->is_debug_frame)
		blob_append(&body, (uint8_t[]){7, 0x9b, 1, 2, 3, 4, 0x1b, encoding_of(file)}, 8);
	blob_append(&body, start.at + 1, start.size - 1);
	put_record(section, file, body);
}

static void put_fde(struct blob *section, const struct cfi_file *file,
		    const struct cfi_function *function)
{
	uint8_t encoding = encoding_of(file);
	size_t id_at = section->size + length_size(file),
	       size = encoding & 7 ? (size_t)1 << ((encoding & 7) - 1) : word_of(file);
	struct blob body = {.big_endian = section->big_endian};
	blob_number(&body, file->is_debug_frame ? 0 : id_at, id_size(file));
	uint64_t base = encoding & FROM_ITSELF ? SECTION_ADDR + id_at + body.size : 0;
	blob_number(&body, function->start - base, size);
	blob_number(&body, function->size, size);
	if (!file->is_debug_frame)
		blob_append(&body, "\x04\xff\xff\xff\xff", 5);
	if (function->program.size)
		blob_append(&body, function->program.at, function->program.size);
	put_record(section, file, body);
}

struct blob cfi_build(const struct cfi_file *file)
{
	struct blob section = {.big_endian = file->elf.is_big_endian};
	put_cie(&section, file);
	for (const struct cfi_function *function = file->functions; function->size; function++)
		put_fde(&section, file, function);
	char code[CFI_CODE_SIZE] = {0}, *plt = code + (CFI_PLT_ADDR - TEXT_ADDR);
	if (file->text.size)
		memcpy(code, file->text.at, file->text.size);
	if (file->plt.size)
		memcpy(plt, file->plt.at, file->plt.size);
	struct elf_file elf = file->elf;
	elf.sections = SECTIONS(
		CODE(".text", TEXT_ADDR, (uint64_t)(plt - code), .offset = TEXT_OFFSET,
		     .data = code),
		CODE(".plt", CFI_PLT_ADDR, (uint64_t)(code + sizeof code - plt), .data = plt),
		{.name = file->is_debug_frame ? ".debug_frame" : ".eh_frame",
		 .addr = file->is_debug_frame ? 0 : SECTION_ADDR,
		 .size = section.size,
		 .flags = file->is_debug_frame ? 0 : SHF_ALLOC,
		 .data = section.bytes});
	elf.segments =
		SEGMENTS({TEXT_OFFSET, TEXT_ADDR, CFI_CODE_SIZE, CFI_CODE_SIZE, PF_R | PF_X});
	struct blob built = elf_build(&elf);
	free(section.bytes);
	return built;
}
