#include "engine/machine/draft.h"

#include "base/limits.h"
#include "engine/sync/threads.h"

struct sj_draft *sj_draft_create(struct sj_writers *writers, sj_public_tree *tree,
				 const struct sj_value_type *type)
{
	struct sj_draft *draft = malloc(sizeof *draft);
	if (draft)
		*draft = (struct sj_draft){.writers = writers,
					   .tree = tree,
					   .type = type,
					   .root = sj_tree_acquire(sj_published(tree))};
	return draft;
}

void sj_draft_destroy(struct sj_draft **draft)
{
	if (*draft)
		sj_tree_release((*draft)->root, (*draft)->type);
	free(SJ_TAKE(*draft));
}

static void release_old_root(struct sj_garbage *garbage)
{
	struct sj_draft *draft = SJ_CONTAINER(garbage, struct sj_draft, garbage);
	SJ_LOCKED(&draft->writers->lock);
	sj_draft_destroy(&draft);
}

void sj_publish(struct sj_draft **draft, size_t bytes)
{
	struct sj_draft *old = SJ_TAKE(*draft);
	old->root = atomic_exchange_explicit(old->tree, old->root, memory_order_release);
	old->garbage.release = release_old_root;
	sj_rcu_defer(&old->writers->reclaimer, &old->garbage, 2 * SJ_KIB + bytes);
}
