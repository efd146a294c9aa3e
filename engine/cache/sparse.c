#include "engine/cache/sparse.h"

#include "base/limits.h"

struct sj_sparse_group {
	char *names;
	uint32_t count;
	struct sj_stored_span spans[];
};

static const struct sj_sparse_group damaged_group;

void sj_sparse_destroy(struct sj_sparse **pointer)
{
	struct sj_sparse *sparse = SJ_TAKE(*pointer);
	if (!sparse)
		return;
	for (size_t i = 0; sparse->groups && i < sparse->group_count; i++) {
		const struct sj_sparse_group *group =
			atomic_load_explicit(&sparse->groups[i], memory_order_relaxed);
		if (group && group != &damaged_group) {
			free(group->names);
			free((void *)group);
		}
	}
	sj_stored_release(&sparse->stored);
	free(sparse->starts);
	free(sparse->groups);
	free(sparse->problem);
	free(sparse);
}

enum symjet_result sj_sparse_create(struct sj_stored *stored, int fd, struct sj_sparse **out,
				    size_t *bytes)
{
	SJ_AUTO(sj_sparse_destroy) struct sj_sparse *sparse = calloc(1, sizeof *sparse);
	SJ_TRY_ALLOC(sparse);
	sparse->stored = sj_stored_acquire(stored);
	size_t count = sparse->group_count = sj_stored_group_count(&stored->head);
	SJ_TRY_ALLOC(sparse->starts = reallocarray(NULL, count + 1, sizeof *sparse->starts));
	SJ_TRY_ALLOC(sparse->groups = calloc(count + 1, sizeof *sparse->groups));
	SJ_TRY(sj_stored_starts_read(stored, fd, sparse->starts));
	*bytes += sizeof *sparse + sizeof *stored + stored->offsets_at +
		  count * (sizeof *sparse->starts + sizeof *sparse->groups);
	*out = SJ_TAKE(sparse);
	return SYMJET_OK;
}

static enum symjet_status find_group(const struct sj_sparse *sparse, uint32_t number,
				     const struct sj_sparse_group **group)
{
	*group = atomic_load_explicit(&sparse->groups[number], memory_order_acquire);
	return !*group                    ? SYMJET_PENDING
	       : *group == &damaged_group ? SYMJET_BAD_FILE
					  : SYMJET_RESOLVED;
}

enum symjet_status sj_sparse_find(const struct sj_sparse *sparse, uint64_t addr, struct sj_hit *hit,
				  uint32_t *needed)
{
	if (!sparse->group_count || addr < *sparse->starts)
		return SYMJET_NO_SYMBOL;
	*needed = 0;
	for (uint32_t count = sparse->group_count; count > 1; count -= count / 2)
		if (sparse->starts[*needed + count / 2] <= addr)
			*needed += count / 2;
	const struct sj_sparse_group *group;
	enum symjet_status status = find_group(sparse, *needed, &group);
	if (status != SYMJET_RESOLVED)
		return status;
	const struct sj_stored_span *span = SJ_FLOOR(&*group->spans, group->count, start, addr);
	*hit = (struct sj_hit){sj_range_of_span(span->origin, sparse->stored->head.code_end),
			       span->symbol_start};
	return addr <= span->last ? SYMJET_RESOLVED : SYMJET_NO_SYMBOL;
}

enum symjet_status sj_sparse_symbol(const struct sj_sparse *sparse, uint32_t number,
				    struct symjet_symbol *symbol, uint32_t *needed)
{
	const struct sj_stored_head *head = &sparse->stored->head;
	uint32_t index = sj_span_of_range(number, head->code_end);
	if (index >= head->span_count || sj_range_of_span(index, head->code_end) != number)
		return SYMJET_NO_SYMBOL;
	const struct sj_sparse_group *group;
	enum symjet_status status = find_group(sparse, *needed = index / SJ_GROUP_SPANS, &group);
	if (status != SYMJET_RESOLVED)
		return status;
	const struct sj_stored_span *span = &group->spans[index % SJ_GROUP_SPANS];
	*symbol = (struct symjet_symbol){
		.name = span->name, .length = span->length, .objdump_addr = span->symbol_start};
	return span->name ? SYMJET_RESOLVED : SYMJET_NO_SYMBOL;
}

static bool install(struct sj_sparse *sparse, uint32_t number, const struct sj_sparse_group *group)
{
	const struct sj_sparse_group *absent = NULL;
	return atomic_compare_exchange_strong(&sparse->groups[number], &absent, group);
}

static enum symjet_result give_up(struct sj_sparse *sparse, uint32_t number)
{
	char *problem = strndup(symjet_last_error(), SJ_PROBLEM_MAX - 1), *none = NULL;
	SJ_TRY_ALLOC(problem);
	if (!atomic_compare_exchange_strong(&sparse->problem, &none, problem))
		free(problem);
	install(sparse, number, &damaged_group);
	return SYMJET_OK;
}

enum symjet_result sj_sparse_read(struct sj_sparse *sparse, int fd, uint32_t number, size_t *bytes)
{
	const struct sj_stored *stored = sparse->stored;
	if (sparse->groups[number])
		return SYMJET_OK;
	if (fd < 0)
		return give_up(sparse, number);
	// Damaged offsets could make every group as large as the file.
	if (sparse->record_bytes > 2 * stored->head.record_size + SJ_MIB) {
		sj_record_damaged(stored, 1 + number);
		return give_up(sparse, number);
	}
	uint32_t count = sj_stored_group_size(&stored->head, number);
	size_t size = sizeof(struct sj_sparse_group) + count * sizeof(struct sj_stored_span);
	SJ_AUTO_FREE struct sj_sparse_group *group = malloc(size);
	SJ_AUTO_FREE struct sj_records records = {0};
	SJ_TRY_ALLOC(group);
	enum symjet_result result = sj_stored_groups_read(stored, fd, sparse->starts, number, 1,
							  &records, group->spans);
	if (sj_is_passing(result))
		return result;
	group->names = records.bytes.at;
	group->count = count;
	if (result == SYMJET_OK && !install(sparse, number, group))
		return SYMJET_OK;
	sparse->record_bytes += records.bytes.count;
	if (result != SYMJET_OK)
		return give_up(sparse, number);
	*bytes += size + records.bytes.capacity;
	group = NULL;
	records.bytes.at = NULL;
	return SYMJET_OK;
}

enum symjet_result sj_sparse_read_whole(const struct sj_sparse *sparse, int fd,
					struct sj_table *table)
{
	const struct sj_stored_head *head = &sparse->stored->head;
	SJ_AUTO_FREE struct sj_records records = {0};
	SJ_AUTO_FREE struct sj_stored_span *stored = NULL;
	SJ_TRY(sj_stored_spans_read(sparse->stored, fd, &records, &stored));
	SJ_AUTO_LARGE sj_symbols symbols = {0};
	SJ_AUTO_LARGE sj_spans spans = {0};
	SJ_TRY_ALLOC(sj_large_reserve(&symbols, head->span_count) &&
		     sj_large_reserve(&spans, head->span_count));
	for (const struct sj_stored_span *span = stored; spans.count < head->span_count; span++) {
		symbols.at[spans.count] = (struct sj_symbol){
			.start = span->symbol_start, .name = span->name, .length = span->length};
		spans.at[spans.count++] =
			(struct sj_span){span->start, span->last, span->origin, span->origin};
	}
	return sj_table_init_settled(table, symbols.at, &spans, head->code_first, head->code_end);
}
