#include "io/dwarf/line_program.h"

struct header {
	struct sj_dwarf_format format;
	uint8_t step; // the bytes in one step of the address
	int8_t line_base;
	uint8_t line_range, opcode_base;
	const char *operand_counts; // of the standard opcodes, from 1 on
};

// The sequence that is being read.
struct machine {
	struct sj_line_program *program;
	const struct sj_code_map *code;
	struct sj_line_row row;
	size_t first_row;
	uint32_t first_file, first_line;
	bool goes_back;
};

void sj_line_program_deinit(struct sj_line_program *program)
{
	free(program->rows.at);
	free(program->sequences.at);
	free(program->directories.at);
	free(program->files.at);
	free(program->bytes.at);
}

static enum symjet_result damaged(void)
{
	return sj_fail(SYMJET_BAD_DATA, "its line table is damaged");
}

static struct sj_source_file named(const char *name)
{
	return (struct sj_source_file){.name = {.text = name, .form = DW_FORM_string}};
}

static struct sj_source_file take_old_file(struct sj_cursor *cursor, const char *name)
{
	struct sj_source_file file = named(name);
	file.directory = sj_take_uleb(cursor);
	sj_take_uleb(cursor); // its time
	sj_take_uleb(cursor); // its size
	return file;
}

static enum symjet_result take_old_lists(struct sj_line_program *program, struct sj_cursor *cursor)
{
	SJ_TRY_ALLOC(sj_vec_push(&program->directories, named("")) &&
		     sj_vec_push(&program->files, named("")));
	for (const char *name; *(name = sj_take_string(cursor));)
		SJ_TRY_ALLOC(sj_vec_push(&program->directories, named(name)));
	for (const char *name; *(name = sj_take_string(cursor));)
		SJ_TRY_ALLOC(sj_vec_push(&program->files, take_old_file(cursor, name)));
	return SYMJET_OK;
}

// From DWARF 5 on, a list says what each of its items holds.
static enum symjet_result take_list(struct sj_cursor *cursor, struct sj_dwarf_format format,
				    sj_source_files *list)
{
	struct {
		uint64_t content, form;
	} columns[8];
	size_t column_count = sj_take_u8(cursor);
	if (column_count > SJ_COUNT(columns))
		return damaged();
	for (size_t i = 0; i < column_count; i++) {
		columns[i].content = sj_take_uleb(cursor);
		columns[i].form = sj_take_uleb(cursor);
	}
	uint64_t count = sj_take_uleb(cursor);
	if (count > sj_cursor_left(cursor))
		return damaged();
	SJ_TRY_ALLOC(sj_vec_reserve(list, count));
	while (count--) {
		struct sj_source_file item = named("");
		for (size_t i = 0; i < column_count; i++) {
			struct sj_dwarf_value value =
				sj_take_value(cursor, format, columns[i].form);
			if (columns[i].content == DW_LNCT_path)
				item.name = value;
			if (columns[i].content == DW_LNCT_directory_index &&
			    value.form != DW_FORM_string)
				item.directory = value.number;
		}
		list->at[list->count++] = item;
	}
	return SYMJET_OK;
}

// Leaves the cursor at the first opcode.
static enum symjet_result take_header(struct sj_line_program *program, struct sj_cursor *table,
				      struct header *header)
{
	struct sj_dwarf_format *format = &header->format;
	uint16_t version = sj_take_u16(table);
	format->version = (uint8_t)version;
	sj_take(table, version >= 5 ? 2 : 0); // the sizes of addresses and of segments
	struct sj_cursor rest = sj_take_part(table, sj_take_sized(table, format->offset_size));
	header->step = sj_take_u8(&rest);
	sj_take(&rest, version >= 4 ? 2 : 1); // operations in an instruction, and is_stmt
	header->line_base = (int8_t)sj_take_u8(&rest);
	header->line_range = sj_take_u8(&rest);
	header->opcode_base = sj_take_u8(&rest);
	header->operand_counts = sj_take(&rest, header->opcode_base - (uint64_t)1);
	if (version < 2 || version > 5 || rest.overrun || !header->line_range)
		return damaged();
	if (version < 5) {
		SJ_TRY(take_old_lists(program, &rest));
	} else {
		SJ_TRY(take_list(&rest, *format, &program->directories));
		SJ_TRY(take_list(&rest, *format, &program->files));
	}
	return rest.overrun ? damaged() : SYMJET_OK;
}

static void begin_sequence(struct machine *machine)
{
	machine->row = (struct sj_line_row){.file = 1, .line = 1};
	machine->first_row = machine->program->rows.count;
	machine->goes_back = false;
}

// Of several rows at one address the last holds.
static inline enum symjet_result add_row(struct machine *machine)
{
	struct sj_line_program *program = machine->program;
	if (program->rows.count > machine->first_row) {
		uint64_t before = program->rows.at[program->rows.count - 1].addr;
		machine->goes_back |= machine->row.addr < before;
		program->rows.count -= machine->row.addr == before;
	} else {
		machine->first_file = machine->row.file;
		machine->first_line = machine->row.line;
	}
	if (program->rows.count == SJ_MAX_UNIT_ROWS)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu rows of lines", SJ_MAX_UNIT_ROWS);
	SJ_TRY_ALLOC(sj_vec_push(&program->rows, machine->row));
	return SYMJET_OK;
}

// A sequence that starts outside the code was discarded, however far it reaches.
static enum symjet_result end_sequence(struct machine *machine)
{
	struct sj_line_program *program = machine->program;
	SJ_TRY(add_row(machine));
	struct sj_line_row *rows = program->rows.at + machine->first_row;
	size_t count = --program->rows.count - machine->first_row;
	const struct sj_code_section *section = sj_code_section_at(machine->code, rows->addr);
	if (!section && !rows->addr)
		program->discarded_end = SJ_MAX(program->discarded_end, machine->row.addr);
	if (section && machine->goes_back)
		return damaged();
	if (count && section && section->is_placed) {
		uint64_t end = sj_code_end(machine->code, section, machine->row.addr);
		while (rows[count - 1].addr >= end - section->bias)
			count--;
		for (size_t i = 0; section->bias && i < count; i++)
			rows[i].addr += section->bias;
		SJ_TRY_ALLOC(sj_vec_push(&program->sequences,
					 (struct sj_sequence){rows->addr, end,
							      (uint32_t)machine->first_row,
							      (uint32_t)count, machine->first_file,
							      machine->first_line}));
	} else {
		program->rows.count = machine->first_row;
	}
	begin_sequence(machine);
	return SYMJET_OK;
}

static enum symjet_result run_extended(struct machine *machine, struct sj_cursor operation)
{
	switch (sj_take_u8(&operation)) {
	case DW_LNE_end_sequence:
		return end_sequence(machine);
	case DW_LNE_set_address:
		machine->row.addr = sj_take_sized(&operation, sj_cursor_left(&operation));
		return SYMJET_OK;
	case DW_LNE_define_file:
		SJ_TRY_ALLOC(sj_vec_push(&machine->program->files,
					 take_old_file(&operation, sj_take_string(&operation))));
		return SYMJET_OK;
	default:
		return SYMJET_OK;
	}
}

static uint32_t narrow(uint64_t number)
{
	return (uint32_t)SJ_MIN(number, UINT32_MAX);
}

static enum symjet_result run(struct machine *machine, const struct header *header,
			      struct sj_cursor cursor)
{
	struct sj_line_row *row = &machine->row;
	begin_sequence(machine);
	while (sj_cursor_left(&cursor)) {
		uint8_t opcode = sj_take_u8(&cursor);
		if (opcode >= header->opcode_base) {
			uint8_t special = opcode - header->opcode_base;
			row->addr += (uint64_t)(special / header->line_range) * header->step;
			row->line += (uint32_t)(header->line_base + special % header->line_range);
			SJ_TRY(add_row(machine));
			continue;
		}
		switch (opcode) {
		case DW_LNS_extended:
			SJ_TRY(run_extended(machine, sj_take_part(&cursor, sj_take_uleb(&cursor))));
			break;
		case DW_LNS_copy:
			SJ_TRY(add_row(machine));
			break;
		case DW_LNS_advance_pc:
			row->addr += sj_take_uleb(&cursor) * header->step;
			break;
		case DW_LNS_advance_line:
			row->line += (uint32_t)sj_take_sleb(&cursor);
			break;
		case DW_LNS_set_file:
			row->file = narrow(sj_take_uleb(&cursor));
			break;
		case DW_LNS_set_column:
			row->column = narrow(sj_take_uleb(&cursor));
			break;
		case DW_LNS_negate_stmt:
			break;
		case DW_LNS_const_add_pc:
			row->addr += (uint64_t)((255 - header->opcode_base) / header->line_range) *
				     header->step;
			break;
		case DW_LNS_fixed_advance_pc:
			row->addr += sj_take_u16(&cursor);
			break;
		default:
			for (uint8_t left = header->operand_counts[opcode - 1]; left; left--)
				sj_take_uleb(&cursor);
		}
	}
	return cursor.overrun || machine->program->rows.count > machine->first_row ? damaged()
										   : SYMJET_OK;
}

static int by_start(const void *a, const void *b)
{
	const struct sj_sequence *first = a, *second = b;
	return first->start != second->start ? SJ_ORDER(first->start, second->start)
					     : SJ_ORDER(first->first_row, second->first_row);
}

enum symjet_result sj_line_program_run(struct sj_line_program *program,
				       const struct sj_dwarf_unit *unit,
				       const struct sj_code_map *code, struct sj_effort *effort)
{
	program->unit = unit;
	program->rows.count = program->sequences.count = program->discarded_end = 0;
	program->directories.count = program->files.count = 0;
	if (!sj_entry_has(&unit->root, SJ_AT_STMT_LIST))
		return SYMJET_OK;
	const struct sj_paged *section = &unit->file->sections[SJ_DEBUG_LINE];
	uint64_t offset = sj_entry_number(&unit->root, SJ_AT_STMT_LIST);
	struct header header = {.format = unit->header.format};
	struct sj_cursor table;
	SJ_TRY(sj_paged_copy(section, offset, 12, &program->bytes, &table));
	uint64_t length = sj_take_length(&table, &header.format.offset_size);
	offset += header.format.offset_size == 4 ? 4 : 12;
	if (table.overrun || length > section->size - offset || length > SJ_MAX_UNIT_BYTES)
		return damaged();
	SJ_TRY(sj_effort_spend(effort, length));
	SJ_TRY(sj_paged_copy(section, offset, length, &program->bytes, &table));
	SJ_TRY(take_header(program, &table, &header));
	SJ_TRY(run(&(struct machine){.program = program, .code = code}, &header, table));
	sj_vec_sort(&program->sequences, by_start);
	return SYMJET_OK;
}

// An absolute part starts the path anew.
static enum symjet_result join(sj_bytes *path, struct sj_text part)
{
	if (!sj_text_length(part))
		return SYMJET_OK;
	if (*part.at == '/')
		path->count = 0;
	if (path->count && path->at[path->count - 1] != '/')
		SJ_TRY_ALLOC(sj_vec_push(path, '/'));
	SJ_TRY_ALLOC(sj_bytes_append(path, part.at, sj_text_length(part)));
	return SYMJET_OK;
}

enum symjet_result sj_line_program_path(const struct sj_line_program *program, uint64_t number,
					sj_bytes *path)
{
	const struct sj_dwarf_unit *unit = program->unit;
	path->count = 0;
	if (number >= program->files.count)
		return SYMJET_OK;
	const struct sj_source_file *file = &program->files.at[number];
	struct sj_text name, directory, home;
	SJ_TRY(sj_unit_string(unit, file->name, &name));
	if (!sj_text_length(name))
		return SYMJET_OK;
	if (file->directory >= program->directories.count)
		return damaged();
	// In DWARF 5 the first directory is where the compiler ran, and need not be absolute.
	SJ_TRY(sj_unit_string(unit, program->directories.at->name, &home));
	if (!sj_text_length(home))
		SJ_TRY(sj_unit_text_of(unit, &unit->root, SJ_AT_COMP_DIR, &home));
	SJ_TRY(sj_unit_string(unit, program->directories.at[file->directory].name, &directory));
	SJ_TRY(join(path, home));
	if (file->directory)
		SJ_TRY(join(path, directory));
	return join(path, name);
}
