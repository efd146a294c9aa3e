#include "base/line_draft.h"

#include "base/limits.h"

void sj_line_draft_deinit(struct sj_line_draft *draft)
{
	sj_strings_deinit(&draft->texts);
	free(draft->nodes.at);
	free(draft->depths.at);
	free(draft->pieces.at);
	sj_map_deinit(&draft->known_nodes);
}

void sj_line_draft_clear(struct sj_line_draft *draft)
{
	sj_strings_deinit(&draft->texts);
	sj_map_clear(&draft->known_nodes);
	draft->nodes.count = draft->depths.count = draft->pieces.count = draft->text_bytes = 0;
}

enum symjet_result sj_line_draft_text(struct sj_line_draft *draft, const char *text, size_t length,
				      uint32_t *number)
{
	*number = 0;
	if (!length)
		return SYMJET_OK;
	// Repeats count too, since each costs the time to hash it.
	draft->text_bytes += length;
	if (length > SJ_MAX_NAME || draft->text_bytes > SJ_MAX_UNIT_TEXT)
		return sj_fail(SYMJET_TOO_LARGE, "a name exceeds %zu MiB, or all together %zu MiB",
			       SJ_MAX_NAME / SJ_MIB, SJ_MAX_UNIT_TEXT / SJ_MIB);
	const struct sj_string *string = sj_strings_intern(&draft->texts, text, length);
	SJ_TRY_ALLOC(string);
	*number = string->number + 1;
	return SYMJET_OK;
}

enum symjet_result sj_line_draft_reserve(struct sj_line_draft *draft, size_t count)
{
	if (count > SJ_MAX_UNIT_NODES - draft->nodes.count)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu places in the source",
			       SJ_MAX_UNIT_NODES);
	SJ_TRY_ALLOC(sj_vec_reserve(&draft->nodes, count) && sj_vec_reserve(&draft->depths, count));
	return SYMJET_OK;
}

static uint64_t hash_of(struct sj_line_node node)
{
	return sj_hash_mix(sj_hash_mix((uint64_t)node.function << 32 | node.file, node.caller),
			   (uint64_t)node.line << 32 | node.column);
}

enum symjet_result sj_line_draft_node(struct sj_line_draft *draft, struct sj_line_node node,
				      uint32_t *number)
{
	// Of two nodes with one hash, the second is merely stored again each time.
	uint64_t hash = hash_of(node), known = sj_map_get(&draft->known_nodes, hash);
	if (known && !memcmp(&draft->nodes.at[known - 1], &node, sizeof node)) {
		*number = (uint32_t)known;
		return SYMJET_OK;
	}
	SJ_TRY(sj_line_draft_reserve(draft, 1));
	if (!sj_line_draft_append(draft, node))
		return sj_fail(SYMJET_TOO_LARGE, "more than %d functions at one address",
			       SYMJET_MAX_DEPTH);
	SJ_TRY_ALLOC(known || sj_map_set(&draft->known_nodes, hash, draft->nodes.count));
	*number = (uint32_t)draft->nodes.count;
	return SYMJET_OK;
}

enum symjet_result sj_line_draft_piece(struct sj_line_draft *draft, uint64_t start, uint32_t node)
{
	size_t count = draft->pieces.count;
	if (count && start < draft->pieces.at[count - 1].start)
		return sj_fail(SYMJET_BAD_DATA, "its lines are out of order");
	if (count && start == draft->pieces.at[count - 1].start)
		count = --draft->pieces.count;
	if (node == (count ? draft->pieces.at[count - 1].node : 0))
		return SYMJET_OK;
	if (count == SJ_MAX_UNIT_ROWS)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu changes of line", SJ_MAX_UNIT_ROWS);
	SJ_TRY_ALLOC(sj_vec_push(&draft->pieces, (struct sj_line_piece){start, node, false}));
	return SYMJET_OK;
}

struct sj_stretch sj_even_unit(const sj_stretches *stretches, uint32_t shift, uint32_t unit)
{
	const struct sj_stretch *whole = SJ_FLOOR(stretches->at, stretches->count, unit, unit);
	uint64_t start = whole->start + ((uint64_t)(unit - whole->unit) << shift);
	return (struct sj_stretch){start, start + SJ_MIN(whole->end - start, (uint64_t)1 << shift),
				   unit};
}
