#include "engine/dso.h"

#include <string.h>

#include "engine/demangled.h"
#include "engine/engine.h"
#include "engine/jit.h"

struct sj_dso *sj_dso_create(struct symjet_engine *engine, const struct sj_identity *identity,
			     uint32_t id)
{
	size_t name = strlen(identity->name) + 1, section = strlen(identity->section) + 1;
	struct sj_dso *dso = sj_zeroed_lines(sizeof *dso + name + section);
	if (!dso)
		return NULL;
	char *strings = (char *)(dso + 1);
	dso->identity = *identity;
	dso->identity.name = memcpy(strings, identity->name, name);
	dso->identity.section = memcpy(strings + name, identity->section, section);
	dso->engine = engine;
	dso->id = id;
	dso->first_id = dso->next_id = SYMJET_FIRST_SYMBOL;
	atomic_init(&dso->refs, 1);
	for (uint32_t side = SJ_BY_OFFSET; side <= SJ_BY_OBJDUMP; side++) {
		atomic_init(&dso->slots[side], &sj_empty_view);
		dso->whole[side] = (struct sj_range){
			.last = UINT64_MAX, .slot = &dso->slots[side], .id = id, .flags = side};
	}
	return dso;
}

void sj_dso_release(struct sj_dso **dso)
{
	struct sj_dso *last = SJ_TAKE(*dso);
	if (!last || atomic_fetch_sub_explicit(&last->refs, 1, memory_order_acq_rel) != 1)
		return;
	struct sj_loaded *loaded = last->loaded;
	if (loaded)
		sj_budget_count(&last->engine->budget, loaded, -1);
	sj_loaded_destroy(&loaded);
	sj_jit_destroy(last->jit);
	sj_facts_destroy(last->facts);
	for (size_t i = 0; i < SJ_MAX_SIGHTINGS; i++)
		free((char *)last->sightings[i].path);
	free(last->problem);
	free(last);
}

enum symjet_status sj_dso_absence(const struct sj_dso *dso, uint64_t now_ms)
{
	enum symjet_status failure = atomic_load_explicit(&dso->failure, memory_order_acquire);
	return failure && now_ms < atomic_load_explicit(&dso->retry_at, memory_order_relaxed)
		       ? failure
		       : SYMJET_PENDING;
}

enum symjet_result sj_loaded_create(const struct sj_symbol *symbols, size_t count,
				    struct sj_loaded **loaded)
{
	SJ_AUTO(sj_loaded_destroy) struct sj_loaded *made = sj_zeroed_lines(sizeof *made);
	SJ_TRY_ALLOC(made);
	SJ_TRY(sj_table_init(&made->table, symbols, count));
	*loaded = SJ_TAKE(made);
	return SYMJET_OK;
}

// How much of the hot zone one difference maps to file offsets. Code may lie in
// several segments; the gaps between them do no harm if no symbol is there.
static uint64_t linear_span(const struct sj_table *table, const struct sj_facts *facts,
			    uint64_t base_offset)
{
	uint64_t base = table->hot.base, span = sj_facts_linear_span(facts, base);
	for (size_t i = 0; span && i < facts->segment_count; i++) {
		const struct symjet_segment *next = &facts->segments[i];
		uint64_t distance = next->objdump_addr - base;
		if (next->objdump_addr < base || distance < span || distance >= table->hot_span)
			continue;
		uint64_t more = sj_facts_linear_span(facts, next->objdump_addr);
		if (!more || next->file_offset - base_offset != distance ||
		    (distance > span &&
		     (sj_table_overlaps(table, base + span, next->objdump_addr - 1) ||
		      sj_facts_claim(facts, base_offset + span, next->file_offset - 1))))
			break;
		span = distance + SJ_MIN(more, table->hot_span);
	}
	return span;
}

void sj_loaded_bind(struct sj_loaded *loaded, const struct sj_facts *facts, uint32_t first_id,
		    uint32_t dso)
{
	const struct sj_table *table = &loaded->table;
	uint64_t base = table->hot.base, offset = 0;
	sj_objdump_to_offset(facts, base, &offset);
	loaded->facts = facts;
	loaded->first_id = first_id;
	loaded->asleep = sj_empty_view;
	loaded->views[SJ_BY_OBJDUMP] =
		sj_view_of(table, base, UINT64_MAX, first_id, dso, facts->is_identity);
	loaded->views[SJ_BY_OFFSET] =
		sj_view_of(table, offset, linear_span(table, facts, offset), first_id, dso, true);
}

void sj_loaded_destroy(struct sj_loaded **loaded)
{
	struct sj_loaded *ending = SJ_TAKE(*loaded);
	if (!ending)
		return;
	sj_demangled_destroy(ending->demangled);
	sj_table_deinit(&ending->table);
	free(ending);
}

size_t sj_loaded_bytes(const struct sj_loaded *loaded)
{
	return sizeof *loaded + loaded->table.bytes +
	       atomic_load_explicit(&loaded->demangled_bytes, memory_order_relaxed);
}
