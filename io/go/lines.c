#include "io/go/lines.h"

#include <inttypes.h>

#include "io/go/function_lines.h"

enum {
	UNIT_FUNCTIONS = 256
};

struct go_source {
	struct sj_line_source source;
	struct sj_go_tables tables;
	struct sj_go_calls calls;
};

static struct go_source *go_of(const struct sj_line_source *source)
{
	return SJ_CONTAINER(source, struct go_source, source);
}

// The index of its first function. One past the last unit gives the count.
static size_t first_of(const struct go_source *go, size_t unit)
{
	return SJ_MIN(unit * UNIT_FUNCTIONS, go->tables.module.function_count);
}

static struct sj_stretch stretch_of(const struct go_source *go, uint32_t unit)
{
	return (struct sj_stretch){sj_go_function_start(&go->tables, first_of(go, unit)),
				   sj_go_function_start(&go->tables, first_of(go, unit + 1)), unit};
}

static enum symjet_result read_unit(struct sj_line_source *source, uint32_t unit,
				    struct sj_symbol_finder symbols, struct sj_line_reader *reader)
{
	(void)symbols;
	const struct go_source *go = go_of(source);
	struct sj_stretch stretch = stretch_of(go, unit);
	SJ_AUTO(sj_go_drafter_deinit)
	struct sj_go_drafter drafter = {
		.tables = &go->tables,
		.calls = &go->calls,
		.draft = &reader->draft,
		.text_budget = SJ_MAX_GO_UNIT_TEXT +
			       SJ_MAX_GO_TEXT_PER_BYTE * (stretch.end - stretch.start),
	};
	for (size_t i = first_of(go, unit); i < first_of(go, unit + 1); i++) {
		enum symjet_result result = sj_go_draft_function(&drafter, i);
		if (result != SYMJET_OK)
			return sj_fail(result, "the Go function at %#" PRIx64 ": %s",
				       sj_go_function_start(&go->tables, i), symjet_last_error());
	}
	return SYMJET_OK;
}

static size_t count_bytes(const struct sj_line_source *source)
{
	const struct go_source *go = go_of(source);
	return sizeof *go + go->tables.bytes.capacity + go->calls.bytes.capacity;
}

static void destroy(struct sj_line_source *source)
{
	struct go_source *go = go_of(source);
	sj_go_tables_deinit(&go->tables);
	free(go->calls.bytes.at);
	free(go);
}

static const struct sj_line_source_type go_type = {
	.kind = SYMJET_LINES_GO,
	.read_unit = read_unit,
	.bytes = count_bytes,
	.destroy = destroy,
};

static enum symjet_result fill(struct go_source *go, struct sj_elf *elf)
{
	SJ_AUTO(sj_go_memory_deinit) struct sj_go_memory memory = {0};
	SJ_TRY(sj_go_memory_init(&memory, elf));
	SJ_TRY(sj_go_tables_init(&go->tables, &memory));
	SJ_TRY(sj_go_calls_read(&go->calls, &go->tables, &memory));
	struct sj_line_source *source = &go->source;
	for (; first_of(go, source->unit_count) < go->tables.module.function_count;
	     source->unit_count++) {
		struct sj_stretch stretch = stretch_of(go, source->unit_count);
		SJ_TRY_ALLOC(stretch.start == stretch.end ||
			     sj_vec_push(&source->stretches, stretch));
	}
	return SYMJET_OK;
}

enum symjet_result sj_go_open_lines(struct sj_elf *elf, struct sj_line_source **source)
{
	*source = NULL;
	bool is_marked = false;
	SJ_TRY(sj_go_is_marked(elf, &is_marked));
	if (!is_marked)
		return SYMJET_OK;
	struct go_source *go = calloc(1, sizeof *go);
	SJ_TRY_ALLOC(go);
	go->source.type = &go_type;
	SJ_AUTO(sj_line_source_close) struct sj_line_source *made = &go->source;
	SJ_TRY(sj_go_explain(elf, fill(go, elf)));
	*source = SJ_TAKE(made);
	return SYMJET_OK;
}
