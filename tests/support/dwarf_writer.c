// The numbers are spelled out, so that a wrong one in the reader is not wrong here too.
#include "support/dwarf_writer.h"

#include <string.h>

#include "base/vec.h"
#include "support/files.h"
#include "support/require.h"

const char *const dwarf_files[4] = {NULL, "/build/a.c", "/build/inc/b.h", "/usr/include/c.h"};

const struct dwarf_unit dwarf_sample[] = {
	{(const struct dwarf_scope[]){FUNCTION("outer", 0, 0x40, .line = 10),
				      CALL(1, "middle", 0x10, 0x30, 1, 11, .column = 2),
				      CALL(2, "_ZN2ns5innerEv", 0x18, 0x20, 2, 21, .column = 4),
				      {0}},
	 (const struct dwarf_row[]){ROW(0, 1, 10, .column = 1),
				    ROW(0x10, 2, 20, .column = 5),
				    ROW(0x18, 3, 30, .column = 3),
				    ROW(0x20, 2, 22, .column = 5),
				    ROW(0x30, 1, 12, .column = 1),
				    END(0x40),
				    {0}}},
	{(const struct dwarf_scope[]){FUNCTION("other", 0x100, 0x140, .line = 50), {0}},
	 (const struct dwarf_row[]){ROW(0x100, 1, 50, .column = 1), END(0x140), {0}}},
	{0},
};

// The codes of the abbreviations. One is out of order.
enum {
	ROOT = 1,
	ORIGIN,
	PLAIN_FUNCTION,
	FUNCTION_IN_PARTS,
	PARTIAL_ROOT,
	INLINED_CALL = 300,
};

struct writer {
	const struct dwarf_program *program;
	struct dwarf_sections sections;
	unsigned version;
	size_t address_size, offset_size;
	SJ_VEC(size_t) origins; // of the calls, in order
	size_t origins_used;
};

static void put_uleb(struct blob *blob, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		blob_number(blob, value | 0x80, 1);
	blob_number(blob, value, 1);
}

static void put_sleb(struct blob *blob, int64_t value)
{
	for (; value < -0x40 || value >= 0x40; value >>= 7)
		blob_number(blob, (uint64_t)value | 0x80, 1);
	blob_number(blob, (uint64_t)value & 0x7f, 1);
}

static void put_ulebs(struct blob *blob, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put_uleb(blob, values[i]);
}

#define PUT(blob, ...) \
	put_ulebs(blob, (const uint64_t[]){__VA_ARGS__}, \
		  SJ_COUNT(((const uint64_t[]){__VA_ARGS__})))

// Leaves room for the size of what follows, and returns where that starts.
static size_t begin_part(const struct writer *writer, struct blob *blob, bool is_whole)
{
	if (is_whole && writer->offset_size == 8)
		blob_number(blob, UINT32_MAX, 4);
	blob_number(blob, 0, writer->offset_size);
	return blob->size;
}

static void end_part(const struct writer *writer, struct blob *blob, size_t start)
{
	struct blob length = {.big_endian = blob->big_endian};
	blob_number(&length, blob->size - start, writer->offset_size);
	memcpy(blob->bytes + start - length.size, length.bytes, length.size);
	free(length.bytes);
}

static void put_abbrevs(struct writer *writer)
{
	struct blob *blob = &writer->sections.of[DEBUG_ABBREV];
	uint64_t offset = writer->version >= 4       ? 0x17
			  : writer->offset_size == 8 ? 0x07
						     : 0x06,
		 high_pc = writer->version >= 4 ? 0x0f : 0x01,
		 reference = writer->program->shares_origins ? 0x10 : 0x13;
	PUT(blob, ROOT, 0x11, 1, 0x1b, 0x08, 0x10, offset, 0x55, offset, 0, 0);
	PUT(blob, ORIGIN, 0x2e, 0, 0x03, 0x0e, 0, 0);
	PUT(blob, PLAIN_FUNCTION, 0x2e, 1, 0x03, 0x08, 0x3b, 0x0f, 0x11, 0x01, 0x12, high_pc, 0, 0);
	PUT(blob, FUNCTION_IN_PARTS, 0x2e, 1, 0x03, 0x08, 0x3b, 0x0f, 0x55, offset, 0, 0);
	PUT(blob, PARTIAL_ROOT, 0x3c, 1, 0x02, 0x04, 0, 0);
	PUT(blob, INLINED_CALL, 0x1d, 1, 0x31, reference, 0x55, offset, 0x58, 0x0b, 0x59, 0x06,
	    0x57, 0x0f, 0, 0, 0);
}

static void put_range(struct writer *writer, struct blob *blob, const uint64_t *range,
		      bool has_kind)
{
	if (has_kind)
		blob_number(blob, 6, 1);
	blob_number(blob, range[0], writer->address_size);
	blob_number(blob, range[1], writer->address_size);
}

// Of `count` scopes, those at the depth of the first. The entry gets the list's offset.
static void put_ranges(struct writer *writer, const struct dwarf_scope *scopes, size_t count)
{
	struct blob *list = &writer->sections.of[DEBUG_RANGES];
	blob_number(&writer->sections.of[DEBUG_INFO], list->size, writer->offset_size);
	for (const struct dwarf_scope *scope = scopes; scope < scopes + count; scope++)
		for (size_t i = 0; scope->depth == scopes->depth && i < 3 && scope->ranges[i][1];
		     i++)
			put_range(writer, list, scope->ranges[i], writer->version == 5);
	blob_append(list, NULL, writer->version == 5 ? 1 : 2 * writer->address_size);
}

static void put_aranges(struct writer *writer, const struct dwarf_unit *unit, size_t offset)
{
	struct blob *blob = &writer->sections.of[DEBUG_ARANGES];
	size_t first = blob->size, start = begin_part(writer, blob, true);
	blob_number(blob, 2, 2);
	blob_number(blob, offset, writer->offset_size);
	PUT(blob, writer->address_size, 0);
	blob_append(blob, NULL, (first - blob->size) % (2 * writer->address_size));
	for (const struct dwarf_scope *scope = unit->scopes; scope->name; scope++)
		for (size_t i = 0; !scope->depth && i < 3 && scope->ranges[i][1]; i++) {
			const uint64_t *range = scope->ranges[i];
			put_range(writer, blob, (uint64_t[]){range[0], range[1] - range[0]}, false);
		}
	blob_append(blob, NULL, 2 * writer->address_size);
	end_part(writer, blob, start);
}

static void put_file_lists(const struct writer *writer, struct blob *blob)
{
	static const char *const directories[] = {"/build", "inc", "/usr/include"},
				 *const files[] = {"a.c", "a.c", "b.h", "c.h"};
	bool is_old = writer->version < 5;
	if (!is_old)
		PUT(blob, 1, 1, 0x08, SJ_COUNT(directories));
	for (size_t i = is_old; i < SJ_COUNT(directories); i++)
		blob_string(blob, directories[i]);
	if (is_old)
		PUT(blob, 0);
	else
		PUT(blob, 2, 1, 0x08, 2, 0x0f, SJ_COUNT(files));
	for (size_t i = is_old; i < SJ_COUNT(files); i++) {
		blob_string(blob, files[i]);
		PUT(blob, i ? i - 1 : 0);
		blob_append(blob, NULL, is_old ? 2 : 0);
	}
	blob_append(blob, NULL, is_old);
}

static void put_row(const struct writer *writer, struct blob *blob, struct dwarf_row *last,
		    const struct dwarf_row *row)
{
	if (last->ends) {
		PUT(blob, 0, 1 + writer->address_size, 2);
		blob_number(blob, row->addr, writer->address_size);
		*last = (struct dwarf_row){row->addr, 1, 1, 0, false};
	}
	uint64_t distance = row->addr - last->addr;
	int64_t lines = (int64_t)row->line - last->line;
	*last = *row;
	if (row->ends) {
		PUT(blob, 2, distance, 0, 1, 1);
		return;
	}
	PUT(blob, 4, row->file, 5, row->column);
	if (distance >= 17 && distance < 30) {
		PUT(blob, 8);
		distance -= 17;
	}
	if (distance < 17 && lines >= -5 && lines < 9) {
		blob_number(blob, 13 + (uint64_t)(lines + 5) + 14 * distance, 1);
		return;
	}
	PUT(blob, 2, distance, 3);
	put_sleb(blob, lines);
	PUT(blob, 1);
}

static void put_lines(struct writer *writer, const struct dwarf_unit *unit)
{
	struct blob *blob = &writer->sections.of[DEBUG_LINE];
	size_t start = begin_part(writer, blob, true);
	blob_number(blob, writer->version, 2);
	if (writer->version == 5)
		PUT(blob, writer->address_size, 0);
	size_t header = begin_part(writer, blob, false);
	blob_append(blob, "\1\1\1", writer->version >= 4 ? 3 : 2);
	blob_append(blob, "\xfb\x0e\x0d\0\1\1\1\1\0\0\0\1\0\0\1", 15);
	put_file_lists(writer, blob);
	end_part(writer, blob, header);
	struct dwarf_row last = {.ends = true};
	for (const struct dwarf_row *row = unit->rows; row->file || row->ends; row++)
		put_row(writer, blob, &last, row);
	end_part(writer, blob, start);
}

static size_t begin_unit(struct writer *writer, uint8_t type)
{
	struct blob *info = &writer->sections.of[DEBUG_INFO];
	size_t start = begin_part(writer, info, true);
	blob_number(info, writer->version, 2);
	if (writer->version == 5)
		PUT(info, type, writer->address_size);
	blob_number(info, 0, writer->offset_size);
	if (writer->version < 5)
		PUT(info, writer->address_size);
	return start;
}

static void put_origins(struct writer *writer, const struct dwarf_unit *unit, size_t base)
{
	struct blob *info = &writer->sections.of[DEBUG_INFO];
	for (const struct dwarf_scope *scope = unit->scopes; scope->name; scope++) {
		if (!scope->depth)
			continue;
		REQUIRE(sj_vec_push(&writer->origins, info->size - base));
		PUT(info, ORIGIN);
		blob_number(info, blob_string(&writer->sections.of[DEBUG_STR], scope->name),
			    writer->offset_size);
	}
}

static void put_partial_unit(struct writer *writer)
{
	struct blob *info = &writer->sections.of[DEBUG_INFO];
	size_t start = begin_unit(writer, 3), filler = writer->program->filler;
	PUT(info, PARTIAL_ROOT);
	blob_number(info, filler, 4);
	blob_append(info, NULL, filler);
	blob_append(&writer->sections.of[DEBUG_STR], NULL, filler);
	for (const struct dwarf_unit *unit = writer->program->units;
	     writer->program->shares_origins && unit->scopes; unit++)
		put_origins(writer, unit, 0);
	PUT(info, 0);
	end_part(writer, info, start);
}

static void put_scope(struct writer *writer, const struct dwarf_scope *scope)
{
	struct blob *info = &writer->sections.of[DEBUG_INFO];
	if (scope->depth) {
		size_t far = writer->version == 2 ? writer->address_size : writer->offset_size;
		PUT(info, INLINED_CALL);
		blob_number(info, writer->origins.at[writer->origins_used++],
			    writer->program->shares_origins ? far : 4);
		put_ranges(writer, scope, 1);
		blob_number(info, scope->file, 1);
		blob_number(info, scope->line, 4);
		PUT(info, scope->column);
		return;
	}
	PUT(info, scope->ranges[1][1] ? FUNCTION_IN_PARTS : PLAIN_FUNCTION);
	blob_string(info, scope->name);
	PUT(info, scope->line);
	if (scope->ranges[1][1]) {
		put_ranges(writer, scope, 1);
	} else if (writer->version < 4) {
		put_range(writer, info, scope->ranges[0], false);
	} else {
		blob_number(info, scope->ranges[0][0], writer->address_size);
		PUT(info, scope->ranges[0][1] - scope->ranges[0][0]);
	}
}

static void put_unit(struct writer *writer, const struct dwarf_unit *unit, size_t number)
{
	struct dwarf_sections *sections = &writer->sections;
	struct blob *info = &sections->of[DEBUG_INFO];
	size_t offset = info->size, start = begin_unit(writer, 1), count = 0;
	if (number < SJ_COUNT(sections->info_offsets)) {
		sections->info_offsets[number] = offset;
		sections->line_offsets[number] = sections->of[DEBUG_LINE].size;
	}
	while (unit->scopes[count].name)
		count++;
	PUT(info, ROOT);
	blob_string(info, "/build");
	blob_number(info, sections->of[DEBUG_LINE].size, writer->offset_size);
	put_ranges(writer, unit->scopes, count);
	if (!writer->program->shares_origins)
		put_origins(writer, unit, offset);
	for (const struct dwarf_scope *scope = unit->scopes; scope->name; scope++) {
		put_scope(writer, scope);
		blob_append(info, NULL, scope->depth + 1 - scope[1].depth);
	}
	PUT(info, 0);
	end_part(writer, info, start);
	put_lines(writer, unit);
	if (writer->program->has_aranges)
		put_aranges(writer, unit, offset);
}

struct dwarf_sections dwarf_encode(const struct dwarf_program *program)
{
	struct writer writer = {.program = program,
				.version = program->version ? program->version : 5,
				.address_size = program->elf.is_32_bit ? 4 : 8,
				.offset_size = program->is_dwarf64 ? 8 : 4};
	for (size_t i = 0; i < DEBUG_SECTIONS; i++)
		writer.sections.of[i].big_endian = program->elf.is_big_endian;
	put_abbrevs(&writer);
	put_partial_unit(&writer);
	for (size_t i = 0; program->units[i].scopes; i++)
		put_unit(&writer, &program->units[i], i);
	free(writer.origins.at);
	return writer.sections;
}

struct blob dwarf_elf(const struct dwarf_program *program, struct dwarf_sections sections)
{
	const char *ranges = program->version % 5 ? ".debug_ranges" : ".debug_rnglists",
		   *const names[DEBUG_SECTIONS] = {".debug_info", ".debug_abbrev",
						   ".debug_line", ".debug_str",
						   ranges,        ".debug_aranges"};
	struct elf_file elf = program->elf;
	const struct elf_section *given =
		elf.sections ? elf.sections
			     : SECTIONS(CODE(".text", TEXT_ADDR, TEXT_SIZE, .offset = TEXT_OFFSET));
	SJ_AUTO_VEC(struct elf_section) all = {0};
	for (; given->name; given++)
		REQUIRE(sj_vec_push(&all, *given));
	for (size_t i = 0; i < DEBUG_SECTIONS; i++)
		REQUIRE(sj_vec_push(&all,
				    (struct elf_section){names[i], .size = sections.of[i].size,
							 .data = sections.of[i].bytes}));
	SJ_AUTO_VEC(struct elf_symbol) symbols = {0};
	for (const struct dwarf_unit *unit = program->units; unit->scopes; unit++)
		for (const struct dwarf_scope *scope = unit->scopes; scope->name; scope++)
			for (size_t i = 0; !scope->depth && !scope->has_no_symbol && i < 3; i++) {
				const uint64_t *range = scope->ranges[i];
				struct elf_symbol symbol =
					FUNC(scope->name, range[0], range[1] - range[0]);
				REQUIRE(!range[1] || sj_vec_push(&symbols, symbol));
			}
	REQUIRE(sj_vec_push(&all, (struct elf_section){0}) &&
		sj_vec_push(&symbols, (struct elf_symbol){0}));
	elf.sections = all.at;
	elf.symbols = elf.symbols ? elf.symbols : symbols.at;
	struct blob file = elf_build(&elf);
	for (size_t i = 0; i < DEBUG_SECTIONS; i++)
		free(sections.of[i].bytes);
	return file;
}

void dwarf_write(const char *path, const struct dwarf_program *program)
{
	struct blob file = dwarf_elf(program, dwarf_encode(program));
	file_write(path, "w", file.bytes, file.size);
	free(file.bytes);
}
