#include "engine/indexing/encode.h"

#include "engine/indexing/encode_lines.h"
#include "engine/locate/kernel_files.h"
#include "io/elf/marks.h"
#include "io/elf/sections.h"
#include "io/inflate.h"

static enum symjet_result encode_symbols(const struct sj_table *table, struct sj_stored_head *head,
					 struct sj_stored_body *body)
{
	head->span_count = table->range_count - SJ_WINDOW;
	head->symbol_count = table->symbol_count;
	head->code_first = table->hot.first;
	head->code_end = table->hot.first + table->hot.count;
	SJ_AUTO_FREE struct sj_stored_span *spans = calloc(head->span_count + 1, sizeof *spans);
	SJ_TRY_ALLOC(spans);
	for (uint32_t i = 0; i < head->span_count; i++) {
		struct sj_span span = sj_table_span(table, i);
		struct symjet_symbol symbol;
		sj_table_symbol(table, span.symbol, &symbol);
		bool is_first = span.origin == i;
		spans[i] = (struct sj_stored_span){span.start,
						   span.last,
						   symbol.objdump_addr,
						   is_first ? symbol.name : NULL,
						   is_first ? symbol.length : 0,
						   span.origin};
	}
	return sj_stored_spans_write(spans, head->span_count, body);
}

// If the file is a vmlinux, notes the marks and the release by which a recording's kernel is placed
// and checked.
static enum symjet_result note_kernel(struct sj_found *found, struct sj_stored_head *head,
				      char release[SJ_RELEASE_MAX])
{
	struct sj_elf **elf = found->main && found->main->has_symtab ? &found->main : &found->debug;
	struct sj_section init = {0};
	if (*elf && (*elf)->header.type != ET_REL)
		SJ_TRY(sj_section_named(*elf, ".init.text", &init));
	if (!init.index)
		return SYMJET_OK;
	uint64_t addrs[SJ_KERNEL_MARKS];
	SJ_TRY(sj_elf_marks(*elf, sj_kernel_marks, SJ_KERNEL_MARKS, addrs));
	for (size_t i = 0; i < SJ_KERNEL_MARKS; i++)
		SJ_TRY_ALLOC(!addrs[i] ||
			     sj_vec_push(&head->marks,
					 (struct sj_stored_mark){sj_kernel_marks[i], addrs[i]}));
	SJ_AUTO(sj_kernel_files_deinit) struct sj_kernel_files files = {0};
	SJ_TRY(sj_vmlinux_read(elf, &files.vmlinux));
	return sj_kernel_files_release(&files, release);
}

struct narrowing {
	struct sj_audience *audience;
	const char *store;
};

static enum symjet_result narrow_by_link(void *context, const struct sj_dwarf_link *link,
					 const struct sj_elf *elf)
{
	(void)link;
	const struct narrowing *narrowing = context;
	sj_audience_narrow(narrowing->audience, elf->fd, narrowing->store);
	return SYMJET_OK;
}

static enum symjet_result find_audience(const struct sj_found *found,
					const struct sj_line_files *lines, bool has_links,
					struct narrowing narrowing)
{
	const struct sj_elf *files[] = {found->main, found->debug, lines->found.main,
					lines->found.debug};
	*narrowing.audience = SJ_EVERYONE;
	for (size_t i = 0; i < SJ_COUNT(files); i++)
		if (files[i])
			sj_audience_narrow(narrowing.audience, files[i]->fd, narrowing.store);
	if (!has_links || !sj_dwarf_of(lines))
		return SYMJET_OK;
	char problem[SJ_PROBLEM_MAX];
	return sj_line_files_list_links(lines, &(struct sj_link_report){narrow_by_link, &narrowing},
					problem);
}

// The debug file's segments get the offsets of those that were given.
static enum symjet_result add_offsets(const struct symjet_indexing *indexing, struct sj_elf *debug,
				      struct sj_stored_head *head)
{
	const struct symjet_segment *first = indexing->segments,
				    *end = first + indexing->segment_count;
	SJ_TRY(sj_segments_compare(first, indexing->segment_count, debug));
	SJ_EACH (segment, &head->segments)
		for (const struct symjet_segment *given = first; given < end; given++)
			if (given->objdump_addr == segment->objdump_addr) {
				*segment = *given;
				head->flags |= SJ_STORED_OFFSETS;
			}
	return SYMJET_OK;
}

static enum symjet_result look_at_files(const struct sj_line_hold *hold,
					const struct symjet_indexing *indexing,
					struct sj_stored_head *head, char release[SJ_RELEASE_MAX],
					struct sj_audience *audience)
{
	struct sj_object *object = hold->object;
	SJ_AUTO(sj_found_deinit) struct sj_found found = {0};
	SJ_AUTO(sj_line_files_deinit) struct sj_line_files lines = {0};
	SJ_TRY(object->type->find_files(object, &found));
	SJ_TRY(object->type->find_lines(object, NULL, &lines));
	SJ_TRY(find_audience(&found, &lines, hold->set->has_links,
			     (struct narrowing){audience, indexing->directory}));
	if (indexing->segment_count && !found.main && found.debug &&
	    found.debug->header.type != ET_REL)
		SJ_TRY(add_offsets(indexing, found.debug, head));
	return note_kernel(&found, head, release);
}

static enum symjet_result describe(const struct sj_binding *binding,
				   const struct symjet_line_info *lines,
				   struct sj_stored_head *head)
{
	const struct sj_layout *layout = &binding->headers->layout;
	const struct sj_build *build = binding->build;
	head->header = layout->header;
	head->flags = (build->is_stripped ? 0 : SJ_STORED_ALL_SYMBOLS) |
		      (layout->is_of_debug_file ? SJ_STORED_NO_CODE : 0) |
		      (layout->has_offsets ? SJ_STORED_OFFSETS : 0) |
		      (lines->source && !*lines->problem ? SJ_STORED_ALL_LINES : 0);
	head->symbol_problem = build->problem;
	head->line_problem = lines->source ? lines->problem : "";
	head->line_source = lines->source;
	for (size_t i = 0; i < layout->segment_count; i++)
		SJ_TRY_ALLOC(sj_vec_push(&head->segments, layout->segments[i]));
	return SYMJET_OK;
}

enum symjet_result sj_encode(const struct sj_line_hold *hold, const struct symjet_build_id *id,
			     const struct symjet_indexing *indexing, struct sj_encoded *encoded)
{
	char release[SJ_RELEASE_MAX] = "";
	SJ_AUTO(sj_stored_head_deinit) struct sj_stored_head head = {.release = release};
	sj_line_set_describe(hold->set, &encoded->lines);
	SJ_TRY(describe(hold->binding, &encoded->lines, &head));
	head.header.build_id = *id;
	SJ_TRY(look_at_files(hold, indexing, &head, release, &encoded->audience));
	SJ_AUTO(sj_stored_body_deinit)
	struct sj_stored_body body = {.seed = sj_crc(head.flags, id->bytes, id->length)};
	SJ_TRY(encode_symbols(sj_build_table(hold->binding->build), &head, &body));
	SJ_TRY(sj_encode_lines(hold->set, &head, &body));
	encoded->flags = head.flags;
	encoded->symbol_count = head.symbol_count;
	return sj_stored_assemble(&head, &body, &encoded->file);
}
