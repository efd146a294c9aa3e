// Full nodes are split on the way down, so the tree is valid at every point where
// memory can run out. Removal frees empty nodes and never merges: the height
// stays logarithmic in the number of insertions.
#include "index/tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"

static size_t item_size(const struct sj_node *node)
{
	return node->height ? sizeof(struct sj_node *) : sizeof(struct sj_value);
}

static char *item_at(struct sj_node *node, unsigned index)
{
	return (char *)node + offsetof(struct sj_node, values) + index * item_size(node);
}

static struct sj_node *create(unsigned height)
{
	size_t size = offsetof(struct sj_node, values) +
		      SJ_FANOUT * (height ? sizeof(struct sj_node *) : sizeof(struct sj_value));
	struct sj_node *node = aligned_alloc(64, sj_round_up(size, 64));
	if (node) {
		memset(node->keys, 0xff, sizeof node->keys);
		node->count = 0;
		node->height = (uint16_t)height;
		node->refs = 1;
	}
	return node;
}

struct sj_node *sj_tree_acquire(struct sj_node *root)
{
	if (root)
		root->refs++;
	return root;
}

void sj_tree_release(struct sj_node *root, const struct sj_value_type *type)
{
	if (!root || --root->refs)
		return;
	for (unsigned i = 0; i < root->count; i++)
		if (root->height)
			sj_tree_release(SJ_CHILDREN(root)[i], type);
		else if (type)
			type->count(type->context, &root->values[i], -1);
	free(root);
}

// How many keys are at most `key`.
static unsigned rank(const struct sj_node *node, uint64_t key)
{
	unsigned below = 0;
	for (unsigned i = 0; i < SJ_FANOUT; i++)
		below += node->keys[i] <= key;
	return below < node->count ? below : node->count;
}

struct sj_entry sj_tree_floor(const struct sj_node *root, uint64_t key)
{
	if (!root || key < root->keys[0])
		return (struct sj_entry){0};
	while (root->height)
		root = SJ_CHILDREN(root)[rank(root, key) - 1];
	unsigned index = rank(root, key) - 1;
	return (struct sj_entry){root->keys[index], &root->values[index]};
}

struct sj_entry sj_tree_ceiling(const struct sj_node *root, uint64_t key)
{
	if (!root)
		return (struct sj_entry){0};
	unsigned index = key ? rank(root, key - 1) : 0;
	if (!root->height)
		return index < root->count
			       ? (struct sj_entry){root->keys[index], &root->values[index]}
			       : (struct sj_entry){0};
	struct sj_entry entry = sj_tree_ceiling(index ? SJ_CHILDREN(root)[index - 1] : NULL, key);
	return entry.value || index == root->count ? entry
						   : sj_tree_ceiling(SJ_CHILDREN(root)[index], key);
}

// Makes `*link` a node that nobody else can reach.
static bool own(struct sj_node **link, const struct sj_value_type *type)
{
	struct sj_node *shared = *link;
	if (shared->refs == 1)
		return true;
	struct sj_node *copy = create(shared->height);
	if (!copy)
		return false;
	copy->count = shared->count;
	memcpy(copy->keys, shared->keys, sizeof copy->keys);
	memcpy(item_at(copy, 0), item_at(shared, 0), copy->count * item_size(copy));
	for (unsigned i = 0; i < copy->count; i++)
		if (copy->height)
			SJ_CHILDREN(copy)[i]->refs++;
		else if (type)
			type->count(type->context, &copy->values[i], 1);
	shared->refs--;
	*link = copy;
	return true;
}

static void insert_at(struct sj_node *node, unsigned index, uint64_t key, const void *item)
{
	size_t after = node->count++ - index;
	memmove(&node->keys[index + 1], &node->keys[index], after * sizeof key);
	memmove(item_at(node, index + 1), item_at(node, index), after * item_size(node));
	node->keys[index] = key;
	memcpy(item_at(node, index), item, item_size(node));
}

static void remove_at(struct sj_node *node, unsigned index)
{
	size_t after = --node->count - index;
	memmove(&node->keys[index], &node->keys[index + 1], after * sizeof(uint64_t));
	memmove(item_at(node, index), item_at(node, index + 1), after * item_size(node));
	node->keys[node->count] = UINT64_MAX;
}

// Moves all but `keep` items of an owned, full child into a new sibling.
static bool split(struct sj_node *parent, unsigned index, unsigned keep)
{
	struct sj_node *left = SJ_CHILDREN(parent)[index], *right = create(left->height);
	if (!right)
		return false;
	right->count = (uint16_t)(SJ_FANOUT - keep);
	left->count = (uint16_t)keep;
	memcpy(right->keys, &left->keys[keep], right->count * sizeof(uint64_t));
	memset(&left->keys[keep], 0xff, right->count * sizeof(uint64_t));
	memcpy(item_at(right, 0), item_at(left, keep), right->count * item_size(right));
	insert_at(parent, index + 1, right->keys[0], &right);
	return true;
}

static bool put(struct sj_node *node, const struct sj_value_type *type, uint64_t key,
		const struct sj_value *value, unsigned keep)
{
	unsigned index = rank(node, key);
	if (!node->height) {
		if (type)
			type->count(type->context, value, 1);
		if (keep) {
			insert_at(node, index, key, value);
			return true;
		}
		if (type)
			type->count(type->context, &node->values[index - 1], -1);
		node->values[index - 1] = *value;
		return true;
	}
	index -= index > 0;
	if (!own(&SJ_CHILDREN(node)[index], type))
		return false;
	if (keep && SJ_CHILDREN(node)[index]->count == SJ_FANOUT) {
		if (!split(node, index, keep))
			return false;
		index += key >= node->keys[index + 1];
	}
	bool done = put(SJ_CHILDREN(node)[index], type, key, value, keep);
	node->keys[index] = SJ_CHILDREN(node)[index]->keys[0];
	return done;
}

bool sj_tree_put(struct sj_node **root, const struct sj_value_type *type, uint64_t key,
		 const void *value, size_t size)
{
	// How much a split leaves on the left: 0 when replacing, which never splits,
	// and nearly all when appending, so that ascending keys fill their nodes.
	unsigned keep = sj_tree_get(*root, key)           ? 0
			: sj_tree_after(*root, key).value ? SJ_FANOUT / 2
							  : SJ_FANOUT - 1;
	if (*root ? !own(root, type) : !(*root = create(0)))
		return false;
	if (keep && (*root)->count == SJ_FANOUT) {
		struct sj_node *top = create((*root)->height + 1U);
		if (!top)
			return false;
		insert_at(top, 0, (*root)->keys[0], root);
		*root = top;
	}
	struct sj_value padded = {{0}};
	memcpy(&padded, value, size);
	return put(*root, type, key, &padded, keep);
}

static bool remove_key(struct sj_node **link, const struct sj_value_type *type, uint64_t key)
{
	if (!own(link, type))
		return false;
	struct sj_node *node = *link;
	unsigned index = rank(node, key) - 1;
	if (!node->height) {
		if (type)
			type->count(type->context, &node->values[index], -1);
		remove_at(node, index);
	} else if (!remove_key(&SJ_CHILDREN(node)[index], type, key)) {
		return false;
	} else if (SJ_CHILDREN(node)[index]) {
		node->keys[index] = SJ_CHILDREN(node)[index]->keys[0];
	} else {
		remove_at(node, index);
	}
	if (!node->count) {
		free(node);
		*link = NULL;
	}
	return true;
}

bool sj_tree_remove(struct sj_node **root, const struct sj_value_type *type, uint64_t key)
{
	if (!sj_tree_get(*root, key))
		return true;
	if (!remove_key(root, type, key))
		return false;
	while (*root && (*root)->height && (*root)->count == 1) {
		struct sj_node *top = *root;
		*root = sj_tree_acquire(SJ_CHILDREN(top)[0]);
		sj_tree_release(top, type);
	}
	return true;
}
