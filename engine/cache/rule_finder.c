#include "engine/cache/rule_finder.h"

#include "engine/cache/rule_sources.h"
#include "engine/sync/threads.h"

static enum symjet_result open_part(struct sj_rule_set *set, enum sj_rule_origin origin)
{
	struct sj_rule_part *part = &set->parts[origin];
	SJ_LOCKED(&set->lock);
	if (part->is_open)
		return SYMJET_OK;
	const struct sj_rule_source *eh_frame = set->parts[SJ_FROM_EH_FRAME].source;
	SJ_AUTO(sj_rule_source_close) struct sj_rule_source *source = NULL;
	SJ_TRY(sj_rule_source_open(set->object, origin, eh_frame ? eh_frame->cfi : NULL, &source,
				   &part->lacks_file));
	if (source) {
		SJ_TRY_ALLOC(part->tables = calloc(source->units.count + 1, sizeof *part->tables));
		sj_rules_count_bytes(set, source->bytes +
						  source->units.count * (sizeof *part->tables +
									 sizeof *source->units.at));
	}
	part->source = SJ_TAKE(source);
	if (part->lacks_file || (origin == SJ_FROM_DEBUG_FRAME && !part->source))
		set->may_gain = true;
	atomic_store_explicit(&part->is_open, true, memory_order_release);
	return SYMJET_OK;
}

static enum symjet_result compile(struct sj_rule_set *set, struct sj_rule_part *part, size_t unit)
{
	SJ_LOCKED(&set->lock);
	if (part->tables[unit])
		return SYMJET_OK;
	SJ_AUTO_FREE sj_rule_draft draft = {0};
	struct sj_rule_table *table;
	SJ_TRY(part->source->type->read_unit(part->source, unit, &draft));
	SJ_TRY(sj_rule_table_create(&draft, &table));
	sj_rules_count_bytes(set, table->bytes);
	atomic_store_explicit(&part->tables[unit], table, memory_order_release);
	return SYMJET_OK;
}

static enum symjet_result find_in(struct sj_rule_set *set, struct sj_rule_part *part,
				  struct sj_code *code)
{
	const struct sj_rule_source *source = part->source;
	size_t rank = SJ_RANK(source->units.at, source->units.count, start, code->objdump_addr);
	if (!rank)
		return SYMJET_OK;
	_Atomic(struct sj_rule_table *) *table = &part->tables[rank - 1];
	if (!atomic_load_explicit(table, memory_order_acquire))
		SJ_TRY(compile(set, part, rank - 1));
	code->rule = sj_rule_table_find(atomic_load_explicit(table, memory_order_acquire),
					code->objdump_addr);
	code->cfi = source->cfi;
	return SYMJET_OK;
}

enum symjet_result sj_rules_find(struct sj_rule_set *set, uint64_t objdump_addr,
				 struct sj_code *code)
{
	*code = (struct sj_code){SJ_CODE_IN_FILE, code->dso, .objdump_addr = objdump_addr};
	bool lacks_file = false;
	for (enum sj_rule_origin origin = 0; origin < SJ_RULE_ORIGINS; origin++) {
		struct sj_rule_part *part = &set->parts[origin];
		if (!atomic_load_explicit(&part->is_open, memory_order_acquire))
			SJ_TRY(open_part(set, origin));
		if (part->source)
			SJ_TRY(find_in(set, part, code));
		if (code->rule.kind != SJ_RULE_ABSENT)
			return SYMJET_OK;
		lacks_file |= part->lacks_file;
	}
	code->kind = lacks_file ? SJ_CODE_WITHOUT_FILE : SJ_CODE_IN_FILE;
	return SYMJET_OK;
}

enum symjet_result sj_rules_find_function(struct sj_rule_set *set, uint64_t objdump_addr,
					  const struct sj_fde **fde)
{
	struct sj_rule_part *part = &set->parts[SJ_FROM_EH_FRAME];
	if (!atomic_load_explicit(&part->is_open, memory_order_acquire))
		SJ_TRY(open_part(set, SJ_FROM_EH_FRAME));
	*fde = part->source ? sj_cfi_find(part->source->cfi, objdump_addr) : NULL;
	return SYMJET_OK;
}
