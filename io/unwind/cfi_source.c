#include "io/unwind/cfi_source.h"

#include "io/elf/paged.h"
#include "io/unwind/code_window.h"
#include "io/unwind/lax_cfi.h"
#include "io/unwind/step.h"

// Compiling this many FDEs takes a few microseconds.
enum {
	UNIT_FDES = 8
};

struct cfi_source {
	struct sj_rule_source source;
	const struct sj_cpu *cpu;
	struct sj_pager pager;
	struct sj_paged section;
	struct sj_cfi cfi;
	struct sj_paged text; // only for AArch64
	uint64_t text_addr;
};

static struct cfi_source *cfi_of(const struct sj_rule_source *source)
{
	return SJ_CONTAINER(source, struct cfi_source, source);
}

// Puts rules from the function's code in `flow` if its FDE is lax (see lax_cfi.h). Leaves `flow`
// without rules if the FDE is to be used as it is.
static enum symjet_result mend(const struct cfi_source *from, const struct sj_fde *fde,
			       struct sj_flow *flow)
{
	flow->rules.count = 0;
	enum sj_laxity laxity = from->text.size ? sj_laxity_of(&from->cfi, fde) : SJ_EXACT;
	if (laxity == SJ_EXACT || fde->size > SJ_CODE_WINDOW)
		return SYMJET_OK;
	SJ_AUTO_FREE sj_bytes buffer = {0};
	struct sj_cursor code;
	enum symjet_result result =
		sj_paged_copy(&from->text, fde->start - from->text_addr, fde->size, &buffer, &code);
	result = result ? result : sj_pager_unchanged(&from->pager);
	if (result != SYMJET_OK || sj_cursor_left(&code) != fde->size)
		return sj_is_passing(result) ? result : SYMJET_OK;
	return sj_mend_fde(&from->cfi, fde, laxity, (struct sj_text){code.at, code.at + fde->size},
			   flow);
}

static enum symjet_result add_function(const struct cfi_source *from, const struct sj_fde *fde,
				       struct sj_flow *flow, sj_rule_draft *draft)
{
	SJ_TRY(mend(from, fde, flow));
	SJ_EACH (range, &flow->rules)
		SJ_TRY(sj_rule_draft_add(draft, range->start, range->end, range->rule));
	if (flow->rules.count)
		return SYMJET_OK;
	struct sj_cfi_rows rows;
	for (sj_cfi_rows_begin(&rows, &from->cfi, fde); sj_cfi_rows_next(&rows);)
		SJ_TRY(sj_rule_draft_add(draft, rows.row.start, rows.row.end,
					 sj_rule_of_row(&rows.row, from->cpu)));
	return SYMJET_OK;
}

static enum symjet_result read_unit(const struct sj_rule_source *source, size_t unit,
				    sj_rule_draft *draft)
{
	const struct sj_cfi *cfi = source->cfi;
	SJ_AUTO(sj_flow_deinit) struct sj_flow flow = {0};
	for (size_t i = unit * UNIT_FDES; i < SJ_MIN((unit + 1) * UNIT_FDES, cfi->fdes.count); i++)
		SJ_TRY(add_function(cfi_of(source), &cfi->fdes.at[i], &flow, draft));
	return SYMJET_OK;
}

static void destroy(struct sj_rule_source *source)
{
	struct cfi_source *from = cfi_of(source);
	sj_cfi_deinit(&from->cfi);
	sj_paged_deinit(&from->section);
	sj_paged_deinit(&from->text);
	sj_pager_deinit(&from->pager);
	free(from);
}

static const struct sj_rule_source_type cfi_type = {read_unit, destroy};

// A file whose code is damaged still has its rules.
static enum symjet_result open_text(struct cfi_source *from, struct sj_elf *elf)
{
	struct sj_section text = {0};
	SJ_TRY(sj_section_named(elf, ".text", &text));
	from->text_addr = text.header.sh_addr;
	return sj_section_is_packed(&text) ||
			       text.header.sh_size > sj_elf_bytes_from(elf, text.header.sh_offset)
		       ? SYMJET_OK
		       : sj_paged_init(&from->text, &from->pager, elf, &text, false);
}

// `kind` has only `is_eh_frame` and `is_unbounded` set.
static enum symjet_result open_section(struct sj_elf *elf, const struct sj_section *section,
				       struct sj_cfi kind, struct sj_rule_source **out)
{
	if (!section->header.sh_size || section->header.sh_type == SHT_NOBITS)
		return SYMJET_OK;
	if (section->header.sh_size > SJ_MAX_CFI)
		return sj_fail(SYMJET_TOO_LARGE, "%s: its %s exceeds %zu MiB", elf->name,
			       section->name, SJ_MAX_CFI / SJ_MIB);
	struct cfi_source *from = calloc(1, sizeof *from);
	SJ_TRY_ALLOC(from);
	SJ_AUTO(sj_rule_source_close) struct sj_rule_source *source = &from->source;
	struct sj_cfi *cfi = &from->cfi;
	*source = (struct sj_rule_source){.type = &cfi_type, .cfi = cfi};
	from->cpu = sj_cpu_of(elf->header.machine);
	*cfi = kind;
	cfi->addr = section->header.sh_addr;
	cfi->addr_size = sj_elf_is_64(elf) ? 8 : 4;
	SJ_TRY(sj_pager_init(&from->pager, elf));
	SJ_TRY(sj_paged_init(&from->section, &from->pager, elf, section, true));
	SJ_TRY(sj_paged_bytes(&from->section, 0, SJ_MAX_CFI, &cfi->section));
	SJ_TRY(sj_cfi_read(cfi));
	if (from->cpu == &sj_aarch64)
		SJ_TRY(open_text(from, elf));
	for (size_t i = 0; i < cfi->fdes.count; i += UNIT_FDES)
		SJ_TRY_ALLOC(
			sj_vec_push(&source->units, (struct sj_rule_unit){cfi->fdes.at[i].start}));
	source->bytes = sizeof *from + from->pager.bytes +
			cfi->cies.capacity * sizeof *cfi->cies.at +
			cfi->fdes.capacity * sizeof *cfi->fdes.at;
	*out = SJ_TAKE(source);
	return SYMJET_OK;
}

// .eh_frame_hdr begins with a version, three encodings, and the address of .eh_frame.
static enum symjet_result read_header(struct sj_elf *elf, uint64_t *addr)
{
	GElf_Phdr segment = {0};
	bool is_there = true;
	for (size_t i = 0; is_there && segment.p_type != PT_GNU_EH_FRAME; i++)
		SJ_TRY(sj_segment_at(elf, i, &segment, &is_there));
	char bytes[16];
	size_t size = is_there ? sizeof bytes : 0;
	SJ_TRY(sj_elf_read(elf, segment.p_offset, bytes, &size));
	struct sj_cfi header = {.section = sj_elf_cursor(elf, bytes, size),
				.addr = segment.p_vaddr};
	struct sj_cursor rest = header.section;
	uint8_t version = sj_take_u8(&rest), encoding = sj_take_u8(&rest);
	sj_take(&rest, 2);
	*addr = sj_cfi_take_addr(&header, &(struct sj_cie){.addr_size = sj_elf_is_64(elf) ? 8 : 4},
				 &rest, encoding);
	*addr = version == 1 && !rest.overrun ? *addr : 0;
	return SYMJET_OK;
}

// Makes up .eh_frame for a file without section headers. Its size is unknown, so it runs to the end
// of its segment.
static enum symjet_result make_up_section(struct sj_elf *elf, struct sj_section *section)
{
	uint64_t addr;
	SJ_TRY(read_header(elf, &addr));
	GElf_Phdr load;
	bool is_there = addr;
	for (size_t i = 0; is_there; i++) {
		SJ_TRY(sj_segment_at(elf, i, &load, &is_there));
		uint64_t distance = addr - load.p_vaddr;
		if (is_there && load.p_type == PT_LOAD && distance < load.p_filesz)
			*section = (struct sj_section){
				.index = 1,
				.name = ".eh_frame",
				.header = {.sh_type = SHT_PROGBITS,
					   .sh_addr = addr,
					   .sh_offset = load.p_offset + distance,
					   .sh_size =
						   SJ_MIN(load.p_filesz - distance, SJ_MAX_CFI)}};
	}
	return SYMJET_OK;
}

enum symjet_result sj_eh_frame_open(struct sj_elf *elf, struct sj_rule_source **source)
{
	struct sj_section section = {0};
	SJ_TRY(sj_section_named(elf, ".eh_frame", &section));
	struct sj_cfi kind = {.is_eh_frame = true, .is_unbounded = !section.index};
	if (!section.index)
		SJ_TRY(make_up_section(elf, &section));
	return open_section(elf, &section, kind, source);
}

enum symjet_result sj_debug_frame_open(struct sj_elf *elf, struct sj_rule_source **source)
{
	struct sj_section section = {0};
	SJ_TRY(sj_section_named(elf, ".debug_frame", &section));
	if (!section.index)
		SJ_TRY(sj_section_named(elf, ".zdebug_frame", &section));
	return open_section(elf, &section, (struct sj_cfi){0}, source);
}
