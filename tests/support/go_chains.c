#include "support/go_chains.h"

#include "io/elf/elf.h"

const char *put_go_image(const char *name, struct go_image image)
{
	file_write(name, "w", image.file.bytes, image.file.size);
	free(image.file.bytes);
	return path_of(name);
}

enum symjet_result open_go_lines(const char *path, struct sj_line_source **source)
{
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	OK(sj_elf_open(NULL, path, &elf));
	return sj_go_open_lines(elf, source);
}

static const char *text_of(const struct sj_line_draft *draft, uint32_t number)
{
	return number ? draft->texts.list.at[number - 1]->text : "?";
}

static const char *chain_of(const struct sj_line_draft *draft, uint32_t number)
{
	const struct sj_line_node *node = &draft->nodes.at[number - 1];
	return format("%s %s:%u%s%s", text_of(draft, node->function), text_of(draft, node->file),
		      node->line, node->caller ? " < " : "",
		      node->caller ? chain_of(draft, node->caller) : "");
}

const char *go_chain(struct sj_line_source *source, uint64_t addr)
{
	struct sj_line_reader reader = {0};
	const char *chain = "";
	SJ_EACH (stretch, &source->stretches) {
		if (addr < stretch->start || addr >= stretch->end)
			continue;
		if (source->type->read_unit(source, stretch->unit, (struct sj_symbol_finder){0},
					    &reader)) {
			chain = format("%s", symjet_last_error());
			break;
		}
		uint32_t node = 0;
		SJ_EACH (piece, &reader.draft.pieces)
			node = piece->start <= addr ? piece->node : node;
		chain = node ? chain_of(&reader.draft, node) : "";
	}
	sj_line_draft_deinit(&reader.draft);
	return chain;
}
