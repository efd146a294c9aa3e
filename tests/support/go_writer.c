#include "support/go_writer.h"

#include <string.h>

#include "base/result.h"
#include "support/require.h"

const struct go_function go_sample[] = {
	{"main.fold", 0,
	 GO_RUNS({8, "/a/main.go", 10, 0}, {4, "/a/main.go", 11, 0}, {4, "/a/mix.go", 5, 1},
		 {12, "/a/bits.go", 300, 2}, {4, "/a/mix.go", 6, 1}, {4, "/a/main.go", 9, 0}),
	 GO_CALLS({"main.mix", 8}, {"main.rotate", 12})},
	{"in_c", 0x30, NULL, NULL},
	{"main.main", 0x40, GO_RUNS({0x14, "/a/main.go", 20, 0}), NULL},
	{0},
};

// Sections are packed in the file, which keeps it short, and far apart in memory.
enum {
	RODATA = 0x1000000,
	TABLES = 0x2000000,
	DATA_ADDR = 0x3000000,
	RELOCATIONS = 0x4000000,
	DYNAMIC = 0x5000000,
	NOTE = 0x6000000,
	BEFORE_MODULE = 24,
	HEADER_ROOM = 96,
};

enum part {
	NAMES,
	FILE_LISTS,
	FILE_NAMES,
	VALUES,
	FUNCTIONS,
	PARTS
};

struct writer {
	const struct go_program *program;
	const struct go_function *functions;
	size_t count, word, field;
	struct blob parts[PARTS], records, rodata, tables, data, relocations, dynamic, note;
	uint64_t starts[PARTS]; // their addresses
	uint32_t end;           // the offset of the end of the code
	struct go_image image;
};

static uint64_t addr_of(const struct writer *writer, uint32_t offset)
{
	return GO_TEXT + offset + (offset >= writer->program->split ? writer->program->gap : 0);
}

// `base` is the address of the blob's first byte.
static void put_pointer(struct writer *writer, struct blob *blob, uint64_t base, uint64_t value)
{
	const struct go_program *program = writer->program;
	if (program->is_relocated && value) {
		uint64_t symbol = program->uses_symbol;
		blob_number(&writer->relocations, base + blob->size, writer->word);
		blob_number(&writer->relocations, symbol << (program->is_32_bit ? 8 : 32) | 1,
			    writer->word);
		value -= symbol ? TEXT_ADDR : 0;
		// 32-bit machines keep the addend in place.
		if (!program->is_32_bit) {
			blob_number(&writer->relocations, value, writer->word);
			value = 0;
		}
	}
	blob_number(blob, value, writer->word);
}

static void put_code_addr(struct writer *writer, struct blob *blob, uint64_t base, uint32_t offset)
{
	if (writer->program->release < 18)
		put_pointer(writer, blob, base, addr_of(writer, offset));
	else
		blob_number(blob, offset, 4);
}

static void put_varint(struct blob *blob, uint32_t value)
{
	for (; value >= 0x80; value >>= 7)
		blob_number(blob, (value & 0x7f) | 0x80, 1);
	blob_number(blob, value, 1);
}

enum table {
	STACK,
	FILES,
	LINES,
	CALLS,
	TABLE_COUNT
};

// Each run gets an entry of its own in the function's list of files.
static int value_of(const struct writer *writer, const struct go_run *runs, int index,
		    enum table table)
{
	const int values[] = {index && writer->program->has_frames ? 8 : 0, index, runs[index].line,
			      runs[index].call - 1};
	return values[table];
}

static size_t put_table(struct writer *writer, const struct go_run *runs, enum table table)
{
	struct blob *values = &writer->parts[VALUES];
	size_t start = values->size;
	for (int i = 0, last = -1; runs[i].length;) {
		int value = value_of(writer, runs, i, table), change = value - last;
		uint32_t length = 0;
		while (runs[i].length && value_of(writer, runs, i, table) == value)
			length += runs[i++].length;
		put_varint(values, change < 0 ? (uint32_t)(-2 * change - 1) : 2 * (uint32_t)change);
		put_varint(values, length / SJ_MAX(writer->program->quantum, 1));
		last = value;
	}
	put_varint(values, 0);
	return start;
}

// What a function's record refers to.
struct places {
	size_t name, file_list, tables[TABLE_COUNT], calls;
};

static struct places put_function_data(struct writer *writer, const struct go_function *function)
{
	struct blob *parts = writer->parts, *rodata = &writer->rodata;
	struct places places = {.name = blob_string(&parts[NAMES], function->name),
				.file_list = parts[FILE_LISTS].size / 4,
				.calls = rodata->size};
	for (const struct go_run *run = function->runs; run && run->length; run++)
		blob_number(&parts[FILE_LISTS],
			    run->file ? blob_string(&parts[FILE_NAMES], run->file) : UINT32_MAX, 4);
	for (enum table table = 0; function->runs && table <= (function->calls ? CALLS : LINES);
	     table++)
		places.tables[table] = put_table(writer, function->runs, table);
	for (const struct go_call *call = function->calls; call && call->name; call++) {
		blob_append(rodata, NULL, writer->program->release < 20 ? 12 : 4);
		blob_number(rodata, blob_string(&parts[NAMES], call->name), 4);
		blob_number(rodata, call->site, 4);
		blob_append(rodata, NULL, writer->program->release < 20 ? 0 : 4);
	}
	return places;
}

static void put_record(struct writer *writer, const struct go_function *function,
		       const struct places *places, uint64_t base)
{
	struct blob *record = &writer->records;
	int release = writer->program->release;
	put_code_addr(writer, record, base, function->offset);
	blob_number(record, places->name, 4);
	blob_append(record, NULL, 8);
	for (enum table table = 0; table < CALLS; table++)
		blob_number(record, places->tables[table], 4);
	blob_number(record, function->calls ? 4 : 0, 4); // further tables; four need padding
	blob_number(record, places->file_list, 4);
	blob_append(record, NULL, release < 20 ? 3 : 7);
	blob_number(record, function->calls ? 4 : 0, 1); // items of data
	for (int i = 0; function->calls && i < 4; i++)
		blob_number(record, i == 2 ? places->tables[CALLS] : 0, 4);
	blob_align(record, writer->field);
	for (int i = 0; function->calls && i < 4; i++) {
		if (release < 18)
			put_pointer(writer, record, base, i == 3 ? RODATA + places->calls : 0);
		else
			blob_number(record, i == 3 ? places->calls : UINT32_MAX, 4);
	}
	blob_align(record, writer->word);
}

static void put_functions(struct writer *writer, const struct places *places)
{
	struct blob *index = &writer->parts[FUNCTIONS];
	uint64_t base = writer->starts[FUNCTIONS], size = 2 * writer->field * (writer->count + 1);
	for (size_t i = 0; i < writer->count; i++) {
		put_code_addr(writer, index, base, writer->functions[i].offset);
		blob_number(index, size + writer->records.size, writer->field);
		put_record(writer, &writer->functions[i], &places[i], base + size);
	}
	put_code_addr(writer, index, base, writer->end);
	blob_number(index, 0, writer->field);
	writer->image.first_record = base - TABLES + index->size;
	blob_append(index, writer->records.bytes, writer->records.size);
}

static void put_tables(struct writer *writer)
{
	struct places *places = calloc(writer->count + 1, sizeof *places);
	REQUIRE(places);
	blob_number(&writer->parts[VALUES], 0, 1); // offset 0 stands for no table
	for (size_t i = 0; i < writer->count; i++)
		places[i] = put_function_data(writer, &writer->functions[i]);
	int release = writer->program->release;
	struct blob *tables = &writer->tables;
	blob_number(tables, release < 18 ? 0xfffffffa : release < 20 ? 0xfffffff0 : 0xfffffff1, 4);
	blob_number(tables, 0, 2);
	blob_number(tables, SJ_MAX(writer->program->quantum, 1), 1);
	blob_number(tables, writer->word, 1);
	blob_number(tables, writer->count, writer->word);
	blob_number(tables, 0, writer->word); // files
	if (release >= 18)
		put_pointer(writer, tables, TABLES, release < 26 ? GO_TEXT : 0);
	for (size_t part = 0, offset = HEADER_ROOM; part < PARTS;
	     offset += writer->parts[part++].size) {
		blob_align(&writer->parts[part], 8);
		blob_number(tables, offset, writer->word);
		writer->starts[part] = TABLES + offset;
	}
	blob_append(tables, NULL, HEADER_ROOM - tables->size);
	put_functions(writer, places);
	for (size_t part = 0; part < PARTS; part++)
		blob_append(tables, writer->parts[part].bytes, writer->parts[part].size);
	writer->image.first_lines = writer->starts[VALUES] - TABLES + places->tables[LINES];
	free(places);
}

static void put_slice(struct writer *writer, uint64_t addr, size_t length)
{
	put_pointer(writer, &writer->data, DATA_ADDR, addr);
	blob_number(&writer->data, length, writer->word);
	blob_number(&writer->data, length, writer->word);
}

static void put_module(struct writer *writer)
{
	const struct go_program *program = writer->program;
	struct blob *data = &writer->data, *rodata = &writer->rodata;
	blob_align(rodata, 8);
	uint64_t texts = RODATA + rodata->size;
	size_t text_count = program->gap ? 2 : 1;
	for (uint32_t i = 0; i < text_count; i++) {
		blob_number(rodata, i * program->split, writer->word);
		blob_number(rodata, i + 1 < text_count ? program->split : writer->end,
			    writer->word);
		put_pointer(writer, rodata, RODATA, addr_of(writer, i * program->split));
	}
	blob_append(data, NULL, BEFORE_MODULE);
	put_pointer(writer, data, DATA_ADDR, TABLES);
	for (size_t part = 0; part < PARTS; part++)
		put_slice(writer, writer->starts[part], writer->parts[part].size);
	put_slice(writer, writer->starts[FUNCTIONS], writer->count + 1);
	put_pointer(writer, data, DATA_ADDR, RODATA);
	put_pointer(writer, data, DATA_ADDR, addr_of(writer, writer->functions->offset));
	put_pointer(writer, data, DATA_ADDR, addr_of(writer, writer->end));
	put_pointer(writer, data, DATA_ADDR, GO_TEXT);
	// The bounds of other sections.
	for (int i = program->release < 18 ? 14 : program->release < 20 ? 15 : 17; i; i--)
		put_pointer(writer, data, DATA_ADDR, DATA_ADDR);
	if (program->release >= 18)
		put_pointer(writer, data, DATA_ADDR, RODATA);
	if (program->release >= 26)
		put_pointer(writer, data, DATA_ADDR, TABLES + writer->tables.size);
	put_slice(writer, texts, text_count);
}

static void put_marks(struct writer *writer)
{
	bool is_32_bit = writer->program->is_32_bit;
	const uint64_t tags[] = {is_32_bit ? DT_REL : DT_RELA, RELOCATIONS,
				 is_32_bit ? DT_RELSZ : DT_RELASZ, writer->relocations.size,
				 DT_NULL};
	for (size_t i = 0; i < SJ_COUNT(tags); i++)
		blob_number(&writer->dynamic, tags[i], writer->word);
	for (int i = 0; i < 3; i++) // the sizes of its owner and its text, and its type
		blob_number(&writer->note, 4, 4);
	blob_append(&writer->note, "Go\0\0a/b/", 8);
}

static void put_file(struct writer *writer)
{
	const struct go_program *program = writer->program;
	bool is_odd = program->has_odd_names;
	const char *home = program->release < 26 ? ".noptrdata" : ".go.module";
	const struct {
		const char *name;
		uint64_t addr;
		const struct blob *blob;
		uint32_t type;
	} parts[] = {
		{".rodata", RODATA, &writer->rodata, SHT_PROGBITS},
		{".data.rel.ro", TABLES, &writer->tables, SHT_PROGBITS},
		{is_odd ? ".odd" : home, DATA_ADDR, &writer->data, SHT_PROGBITS},
		{".relocations", RELOCATIONS, &writer->relocations, SHT_PROGBITS},
		{".dynamic", DYNAMIC, &writer->dynamic, SHT_DYNAMIC},
		{is_odd ? ".note" : ".go.buildinfo", NOTE, &writer->note, is_odd ? SHT_NOTE : 0},
	};
	struct elf_section sections[SJ_COUNT(parts) + 2] = {
		CODE(".text", TEXT_ADDR, addr_of(writer, writer->end) - TEXT_ADDR + 0x20,
		     .offset = TEXT_OFFSET)};
	for (size_t i = 0; i < SJ_COUNT(parts); i++)
		sections[i + 1] = (struct elf_section){
			.name = parts[i].name,
			.addr = parts[i].addr,
			.size = parts[i].blob->size,
			.offset = sections[i].offset + sections[i].size,
			.type = parts[i].type,
			.flags = SHF_ALLOC | (i ? SHF_WRITE : 0),
			.data = parts[i].blob->bytes,
		};
	struct go_image *image = &writer->image;
	image->file = elf_build(&(struct elf_file){
		.is_32_bit = program->is_32_bit,
		.is_big_endian = program->is_big_endian,
		.sections = sections,
		.symbols = program->symbols,
		.dynamic_symbols = SYMBOLS(FUNC("exported", TEXT_ADDR, 0x10)),
		.build_id = program->build_id,
	});
	image->first_calls = sections[1].offset;
	image->header = sections[2].offset;
	image->module = sections[3].offset + BEFORE_MODULE;
	image->index = image->header + writer->starts[FUNCTIONS] - TABLES;
	image->first_record += image->header;
	image->first_lines += image->header;
}

struct go_image go_build(const struct go_program *program)
{
	struct writer writer = {.program = program,
				.functions = program->functions ? program->functions : go_sample,
				.word = program->is_32_bit ? 4 : 8};
	writer.field = program->release < 18 ? writer.word : 4;
	struct blob *blobs[PARTS + 7] = {&writer.records,    &writer.rodata,  &writer.tables,
					 &writer.data,       &writer.dynamic, &writer.note,
					 &writer.relocations};
	for (size_t part = 0; part < PARTS; part++)
		blobs[7 + part] = &writer.parts[part];
	for (size_t i = 0; i < SJ_COUNT(blobs); i++)
		blobs[i]->big_endian = program->is_big_endian;
	for (const struct go_function *at = writer.functions; at->name; at++, writer.count++) {
		writer.end = at->offset;
		for (const struct go_run *run = at->runs; run && run->length; run++)
			writer.end += run->length;
	}
	put_tables(&writer);
	put_module(&writer);
	put_marks(&writer);
	put_file(&writer);
	for (size_t i = 0; i < SJ_COUNT(blobs); i++)
		free(blobs[i]->bytes);
	return writer.image;
}
