// Go's own tables: their symbols, and every unit of their unwind rules and lines.
#include "fuzz/target.h"
#include "io/elf/elf.h"
#include "io/go/lines.h"
#include "io/go/rules.h"
#include "io/go/symbols.h"
#include "io/unwind/cpu.h"

static void check_symbols(struct sj_elf *elf)
{
	OK(sj_go_read_symbols(elf));
	uint64_t reach = 0;
	SJ_EACH (symbol, &elf->go.symbols) {
		REQUIRE(symbol->length && strlen(symbol->name) == symbol->length);
		REQUIRE(symbol->start >= reach && symbol->start + symbol->size > symbol->start);
		reach = symbol->start + symbol->size;
	}
}

static void check_draft(const struct sj_line_draft *draft, struct sj_stretch stretch)
{
	SJ_EACH (node, &draft->nodes)
		REQUIRE(node->function <= draft->texts.list.count &&
			node->file <= draft->texts.list.count &&
			node->caller <= (size_t)(node - draft->nodes.at));
	SJ_EACH (piece, &draft->pieces) {
		REQUIRE(piece->start >= stretch.start && piece->start <= stretch.end);
		REQUIRE(piece->node <= draft->nodes.count);
		stretch.start = piece->start + 1;
	}
	REQUIRE(!draft->pieces.count || !draft->pieces.at[draft->pieces.count - 1].node);
}

static void check_rules(struct sj_elf *elf)
{
	SJ_AUTO(sj_rule_source_close) struct sj_rule_source *source = NULL;
	if (!sj_cpu_of(elf->header.machine) || !accepted(sj_go_open_rules(elf, &source)) || !source)
		return;
	for (size_t unit = 0; unit < source->units.count; unit++) {
		SJ_AUTO_FREE sj_rule_draft draft = {0};
		OK(source->type->read_unit(source, unit, &draft));
		for (size_t i = 0; i < draft.count; i++)
			REQUIRE(i ? draft.at[i].start > draft.at[i - 1].start
				  : draft.at->start >= source->units.at[unit].start);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	MEMORY_FILE(file, data, size);
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	SJ_AUTO(sj_line_source_close) struct sj_line_source *source = NULL;
	if (!accepted(sj_elf_from_fd("input", dup(file.fd), &elf)))
		return 0;
	check_symbols(elf);
	check_rules(elf);
	if (!accepted(sj_go_open_lines(elf, &source)) || !source)
		return 0;
	sj_elf_close(&elf);
	struct sj_line_reader reader = {0};
	SJ_EACH (stretch, &source->stretches) {
		REQUIRE(stretch->start < stretch->end && stretch->unit < source->unit_count);
		sj_line_draft_clear(&reader.draft);
		if (accepted(source->type->read_unit(source, stretch->unit,
						     (struct sj_symbol_finder){0}, &reader)))
			check_draft(&reader.draft, *stretch);
	}
	sj_line_draft_deinit(&reader.draft);
	return 0;
}
