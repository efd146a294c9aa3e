#include "cli/labels.h"

#include "base/arithmetic.h"
#include "base/build_id.h"

enum symjet_result labels_render_in(const struct labels *labels, struct sj_arena *arena,
				    const char *text, size_t length, const struct label **out)
{
	// Allocate for the worst case, and give the unused end back to the arena.
	size_t most = sizeof(struct label) + _Alignof(struct label) + SJ_ESCAPED_MAX(length) +
		      DIGITS_SLACK;
	char *memory = sj_arena_alloc(arena, most);
	SJ_TRY_ALLOC(memory);
	size_t padding = sj_padding((uintptr_t)memory, _Alignof(struct label));
	struct label *label = (void *)(memory + padding);
	char *end = sj_escape(label->text, text, length, labels->style);
	label->length = (uint32_t)(end - label->text);
	sj_arena_give_back(arena, (size_t)(memory + most - end));
	*out = label;
	return SYMJET_OK;
}

static enum symjet_result describe(struct labels *labels, struct dso_labels *dso)
{
	struct symjet_dso_info *info = &dso->info;
	char hex[SJ_BUILD_ID_HEX];
	*info = (struct symjet_dso_info){
		.size = sizeof *info, .name = UNKNOWN_NAME, .kind = SYMJET_DSO_OTHER};
	if (dso->id)
		SJ_TRY(symjet_dso_info(labels->engine, dso->id, info));
	info->segments = NULL;
	SJ_TRY_ALLOC(info->name = sj_arena_copy(&dso->own_text, info->name, strlen(info->name)));
	if (*symjet_build_id_format(&info->build_id, hex))
		SJ_TRY(labels_render_in(labels, &dso->own_text, hex, strlen(hex), &dso->build_id));
	return labels_render_in(labels, &dso->own_text, info->name, strlen(info->name), &dso->name);
}

static void destroy(struct dso_labels **dso)
{
	if (!*dso)
		return;
	symjet_names_release((*dso)->names);
	free((*dso)->by_symbol);
	sj_arena_deinit(&(*dso)->own_text);
	sj_arena_deinit(&(*dso)->symbol_text);
	free(*dso);
}

static bool has_id(const void *dso, const void *id)
{
	return ((const struct dso_labels *)dso)->id == *(const uint32_t *)id;
}

enum symjet_result labels_find_dso(struct labels *labels, uint32_t id, struct dso_labels **dso)
{
	struct dso_labels *found = sj_set_find(&labels->by_id, id, has_id, &id);
	if (!found) {
		SJ_AUTO(destroy) struct dso_labels *made = calloc(1, sizeof *made);
		SJ_TRY_ALLOC(made);
		made->id = id;
		SJ_TRY(describe(labels, made));
		SJ_TRY_ALLOC(sj_vec_reserve(&labels->dsos, 1) &&
			     sj_set_add(&labels->by_id, id, made));
		found = labels->dsos.at[labels->dsos.count++] = SJ_TAKE(made);
	}
	found->is_used = true;
	*dso = labels->recent[id % RECENT_DSOS] = found;
	return SYMJET_OK;
}

void labels_start_period(struct labels *labels)
{
	SJ_EACH (dso, &labels->dsos)
		(*dso)->is_used = false;
	for (size_t i = 0; i < RECENT_DSOS; i++)
		labels->recent[i] = labels->dsos.at[0];
}

enum symjet_result labels_init(struct labels *labels, struct symjet_engine *engine,
			       enum sj_escape style, bool demangle)
{
	struct dso_labels *none;
	*labels = (struct labels){.engine = engine, .style = style, .demangle = demangle};
	SJ_TRY(labels_find_dso(labels, 0, &none));
	labels_start_period(labels);
	return SYMJET_OK;
}

void labels_deinit(struct labels *labels)
{
	SJ_EACH (dso, &labels->dsos)
		destroy(dso);
	free(labels->dsos.at);
	sj_set_deinit(&labels->by_id);
	sj_arena_deinit(&labels->arena);
}

static size_t symbol_bytes(const struct dso_labels *dso)
{
	return dso->symbol_limit * sizeof(struct label *) + dso->symbol_text.bytes;
}

void labels_release(struct labels *labels, struct dso_labels *dso)
{
	labels->symbol_bytes -= symbol_bytes(dso);
	symjet_names_release(SJ_TAKE(dso->names));
	free(SJ_TAKE(dso->by_symbol));
	dso->symbol_limit = 0;
	sj_arena_deinit(&dso->symbol_text);
}

void labels_drop(struct labels *labels, struct dso_labels *dso)
{
	labels_release(labels, dso);
	sj_set_remove(&labels->by_id, dso->id, dso);
	destroy(&dso);
}

enum symjet_result labels_make_room(struct labels *labels, struct dso_labels *dso, uint32_t symbol,
				    size_t size)
{
	// Hold the names now: they may not be fetched until the DSO has been retired.
	if (dso->id && !dso->names && !labels->without_names)
		SJ_TRY(symjet_names_acquire(labels->engine, dso->id, &dso->names));
	if (symbol < dso->symbol_limit)
		return SYMJET_OK;
	// Fresh zeroed memory, so that pages of symbols that nobody samples are never touched.
	size_t limit = SJ_MAX((size_t)symbol + 1,
			      SJ_MAX(2 * dso->symbol_limit,
				     dso->info.symbol_count + 2 * (size_t)SYMJET_FIRST_SYMBOL));
	void *grown = calloc(limit, size);
	SJ_TRY_ALLOC(grown);
	if (dso->by_symbol)
		memcpy(grown, dso->by_symbol, dso->symbol_limit * size);
	free(dso->by_symbol);
	dso->by_symbol = grown;
	dso->symbol_limit = limit;
	return SYMJET_OK;
}

enum symjet_result labels_fetch(struct labels *labels, struct dso_labels *dso, uint32_t symbol,
				struct symjet_symbol *out)
{
	if (symbol < SYMJET_FIRST_SYMBOL) {
		*out = (struct symjet_symbol){.name = UNKNOWN_NAME, .length = strlen(UNKNOWN_NAME)};
		return SYMJET_OK;
	}
	return symjet_names_get(dso->names, symbol, labels->demangle, out);
}

enum symjet_result labels_add_symbol(struct labels *labels, struct dso_labels *dso, uint32_t symbol)
{
	struct symjet_symbol plain;
	size_t before = symbol_bytes(dso);
	SJ_TRY(labels_make_room(labels, dso, symbol, sizeof(struct label *)));
	SJ_TRY(labels_fetch(labels, dso, symbol, &plain));
	SJ_TRY(labels_render_in(labels, &dso->symbol_text, plain.name, plain.length,
				(const struct label **)dso->by_symbol + symbol));
	labels->symbol_bytes += symbol_bytes(dso) - before;
	return SYMJET_OK;
}
