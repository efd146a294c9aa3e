// Changing a tree that readers see through one pointer: change a private copy, then publish it.
// All but reading needs the writers' lock, which also guards the counts of the tree's nodes.
#pragma once

#include "engine/sync/rcu.h"
#include "index/tree.h"

// What the trees of one engine share.
struct sj_writers {
	pthread_mutex_t lock;
	struct sj_reclaimer reclaimer;
};

// The release store in sj_publish() pairs with the acquire load in sj_published().
typedef _Atomic(struct sj_node *) sj_public_tree;

// Inside a read-side section, or under the writers' lock.
static inline struct sj_node *sj_published(sj_public_tree *tree)
{
	return atomic_load_explicit(tree, memory_order_acquire);
}

struct sj_draft {
	struct sj_writers *writers;
	sj_public_tree *tree;
	const struct sj_value_type *type;
	struct sj_node *root;
	struct sj_garbage garbage;
};

// NULL when memory runs out.
struct sj_draft *sj_draft_create(struct sj_writers *writers, sj_public_tree *tree,
				 const struct sj_value_type *type);

// Discards the changes. Accepts NULL, and clears the pointer.
void sj_draft_destroy(struct sj_draft **draft);

// A change replaces a few leaves and the paths to them, which its neighbours share.
#define SJ_BYTES_PER_CHANGE 256

// Cannot fail. Takes over the draft, to carry the old root through its grace period.
// `bytes` estimates what that will free, beyond one path.
void sj_publish(struct sj_draft **draft, size_t bytes);
